//! Text that has to fit a chart.

use crate::support::text::readable;

/// About the width of a character at the charts' font size.
const CHARACTER_WIDTH: f64 = 7.5;
/// In characters. A longer label beside a plot would leave it too little of the width.
pub const LONGEST_SIDE_LABEL: usize = 44;
const SIDE_LABEL_PADDING: f64 = 16.0;

const BINARY_PREFIXES: [(f64, &str); 3] = [(1073741824.0, "Gi"), (1048576.0, "Mi"), (1024.0, "Ki")];
const DECIMAL_PREFIXES: [(f64, &str); 3] = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
/// Below this, an exponent is shorter than the zeros.
const SMALLEST_DECIMAL: f64 = 1e-3;

pub fn text_width(characters: usize) -> f64 {
    CHARACTER_WIDTH * characters as f64
}

/// The room that the longest of `labels` needs.
pub fn widest_label<'a>(labels: impl IntoIterator<Item = &'a String>) -> f64 {
    let longest = labels.into_iter().map(|label| label.chars().count()).max().unwrap_or(0);
    SIDE_LABEL_PADDING + text_width(longest.min(LONGEST_SIDE_LABEL))
}

/// At most `most` characters, the last an ellipsis if any were cut.
pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() > most { text.chars().take(most - 1).chain(['…']).collect() } else { text.into() }
}

/// Short enough for an axis: `64Ki`, `1.5M`, `2e-5`.
pub fn short_number(value: f64) -> String {
    let is_binary = value >= 1024.0 && value.log2().fract() == 0.0;
    let prefixes = if is_binary { BINARY_PREFIXES } else { DECIMAL_PREFIXES };
    for (factor, prefix) in prefixes {
        if value.abs() >= factor {
            return format!("{}{prefix}", readable(value / factor));
        }
    }
    if value != 0.0 && value.abs() < SMALLEST_DECIMAL {
        return format!("{value:.1e}").replace(".0e", "e");
    }
    readable(value)
}
