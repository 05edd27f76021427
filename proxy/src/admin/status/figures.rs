//! Numbers as the page prints them.

use minijinja::Environment;

use crate::words::percent;

type Print = fn(f64) -> String;

/// Each filter prints a dash for a figure that is not known yet.
pub(super) fn add_filters(templates: &mut Environment<'_>) {
    let filters: [(_, Print); 5] = [
        ("count", |n| {
            scaled(n, &[(1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, "")])
        }),
        ("size", |n| {
            scaled(n, &[(1_048_576.0, " MB"), (1024.0, " KB"), (1.0, " B")])
        }),
        ("time", |n| {
            scaled(
                n,
                &[
                    (3600.0, " h"),
                    (60.0, " min"),
                    (1.0, " s"),
                    (1e-3, " ms"),
                    (1e-6, " µs"),
                ],
            )
        }),
        ("dollars", |n| format!("${}", digits(n))),
        ("percent", percent),
    ];
    for (name, print) in filters {
        templates.add_filter(name, move |figure: Option<f64>| {
            figure.map_or("–".into(), print)
        });
    }
}

/// In the largest of `units` that it reaches.
fn scaled(figure: f64, units: &[(f64, &str)]) -> String {
    let reached = units.iter().find(|(size, _)| figure >= size * 0.9995);
    let (size, unit) = reached.unwrap_or(&units[units.len() - 1]);
    format!("{}{unit}", digits(figure / size))
}

/// Three that are significant, with no zeros after the point.
fn digits(figure: f64) -> String {
    let scale = 10f64.powf((2.0 - figure.log10().floor()).clamp(0.0, 9.0));
    ((figure * scale).round() / scale).to_string()
}
