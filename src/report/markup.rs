//! Users' text inside HTML and SVG.

use crate::support::text::printable;

/// Safe in an element and in a quoted attribute. What XML forbids even as an entity is spelt out by [`printable`].
pub fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
