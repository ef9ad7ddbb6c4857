//! Spells TOML by hand, as a starter has comments and an order that a serialiser would not keep.

use crate::support::text::joined;
use std::path::Path;

pub fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// With forward slashes, which every platform reads.
pub fn quoted_path(path: &Path) -> String {
    quoted(&path.to_string_lossy().replace('\\', "/"))
}

/// Quoted only where it has to be.
pub fn key(name: &str) -> String {
    let is_bare = name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if is_bare { name.into() } else { quoted(name) }
}

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", joined(items, ", "))
}
