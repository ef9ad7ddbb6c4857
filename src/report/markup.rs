//! Users' text inside HTML and SVG.

use crate::support::text::printable;

/// Safe in an element and in a quoted attribute. What XML forbids even as an entity is spelt out by [`printable`].
pub fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Nothing, if there are no items.
pub fn list(class: &str, items: &[impl AsRef<str>]) -> String {
    let items: String = items.iter().map(|item| format!("<li>{}</li>", escape(item.as_ref()))).collect();
    if items.is_empty() { items } else { format!("<ul class=\"{class}\">{items}</ul>") }
}

pub fn table(headings: &[&str], lines: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut html: String = headings.iter().map(|heading| format!("<th>{}</th>", escape(heading))).collect();
    for line in lines {
        html += "</tr><tr>";
        html.extend(line.iter().map(|cell| format!("<td>{}</td>", escape(cell))));
    }
    format!("<div class=\"answers\"><table><tr>{html}</tr></table></div>")
}
