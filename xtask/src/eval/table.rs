//! Results as a Markdown table.

use serde_json::Value;

/// Each column's heading, place in a result, scale and decimals.
const COLUMNS: [(&str, &str, f64, usize); 8] = [
    ("Accuracy", "/accuracy", 100.0, 1),
    ("Range from", "/accuracy_range/0", 100.0, 0),
    ("to", "/accuracy_range/1", 100.0, 0),
    ("Macro F1", "/macro_f1", 100.0, 1),
    ("Worst share error", "/share_error", 100.0, 1),
    ("Calibration error", "/calibration_error", 1.0, 3),
    ("Ranking", "/ranking", 1.0, 3),
    ("Seconds", "/seconds", 1.0, 1),
];

pub fn print_heading(group: &str) {
    println!("\n| {group} | Run | {} |", COLUMNS.map(|column| column.0).join(" | "));
    println!("|---|---|{}", "--:|".repeat(COLUMNS.len()));
}

/// One line, with the mean of `results`. A cell is empty unless all of them have its figure.
pub fn print_line(set: &str, run: &str, results: &[Value]) {
    let cell = |(_, place, scale, decimals): (&str, &str, f64, usize)| {
        let sum: Option<f64> = results.iter().map(|it| it.pointer(place)?.as_f64()).sum();
        sum.map_or(String::new(), |sum| {
            format!("{:.decimals$}", scale * sum / results.len() as f64)
        })
    };
    println!("| {set} | {run} | {} |", COLUMNS.map(cell).join(" | "));
}
