//! The workloads that have a target, as bars in SVG.

use crate::figures::Row;

const WIDTH: f64 = 760.0;
const LEFT: f64 = 270.0;
const TOP: f64 = 76.0;
const ROW_HEIGHT: f64 = 32.0;
const BARS: [(&str, &str); 2] = [("shapegate", "#1f6feb"), ("bare relay", "#afb8c1")];

pub fn svg(rows: &[Row]) -> String {
    let rows = Vec::from_iter(rows.iter().filter(|row| row.workload.target.is_some()));
    let ratio = |row: &Row, contender| row.cpu_ratio(row.of(contender)?);
    let longest = (rows.iter())
        .flat_map(|row| [ratio(row, BARS[0].0), row.workload.target])
        .flatten()
        .fold(1.0, f64::max);
    let length = |ratio: f64| (ratio / longest * (WIDTH - LEFT - 60.0)).round();
    let (haproxy, bottom) = (LEFT + length(1.0), TOP + ROW_HEIGHT * rows.len() as f64);

    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {}" font-family="sans-serif" font-size="13">"#,
            bottom + 8.0
        ),
        rectangle(0.0, 0.0, WIDTH, bottom + 8.0, "white"),
        text(
            12.0,
            24.0,
            r#"font-weight="bold""#,
            "CPU per request, as a multiple of HAProxy's. Shorter is better.",
        ),
        rectangle(haproxy, TOP - 6.0, 1.0, bottom - TOP + 6.0, "#57606a"),
        text(haproxy, TOP - 10.0, r#"text-anchor="middle""#, "HAProxy"),
    ];
    for (x, (name, colour)) in
        [12.0, 122.0, 232.0]
            .into_iter()
            .zip([BARS[0], BARS[1], ("target", "#cf222e")])
    {
        parts.extend([
            rectangle(x, 36.0, 11.0, 11.0, colour),
            text(x + 16.0, 46.0, "", name),
        ]);
    }
    for (position, row) in rows.iter().enumerate() {
        let y = TOP + ROW_HEIGHT * position as f64;
        let [own, floor] = BARS.map(|(contender, _)| ratio(row, contender).unwrap_or_default());
        let target = row.workload.target.unwrap_or_default();
        parts.extend([
            text(
                LEFT - 8.0,
                y + 15.0,
                r#"text-anchor="end""#,
                &row.workload.name,
            ),
            rectangle(LEFT, y, length(own), 15.0, BARS[0].1),
            rectangle(LEFT, y + 16.0, length(floor), 7.0, BARS[1].1),
            rectangle(LEFT + length(target) - 1.0, y - 2.0, 2.0, 27.0, "#cf222e"),
            text(
                LEFT + 4.0,
                y + 12.0,
                r#"fill="white""#,
                &format!("{own:.2}"),
            ),
        ]);
    }
    parts.join("\n") + "\n</svg>\n"
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> String {
    format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour}"/>"#)
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!(r#"<text x="{x}" y="{y}" {style}>{words}</text>"#)
}
