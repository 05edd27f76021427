//! Medians and other quantiles.

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5).unwrap_or(f64::NAN)
}

/// The value below which this share of them lies.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied()
}
