//! Holds a file against the table of keys, before any section is read.

use super::item::Item;
use super::keys::{Key, Shape};
use crate::support::error::{Result, unknown};

/// Fails unless `table` has only these keys, each with its shape.
pub fn check_keys(table: &Item, keys: &[Key]) -> Result<()> {
    for entry in table.entries()? {
        let Some(key) = keys.iter().find(|key| key.name == entry.key) else {
            return Err(unknown("key", &entry.key, keys.iter().map(|key| key.name)).at(&entry.key_place));
        };
        check_shape(&entry.item, key.shape)?;
    }
    Ok(())
}

fn check_shape(item: &Item, shape: Shape) -> Result<()> {
    match shape {
        Shape::Any => {}
        Shape::Formula => {
            if item.is_table() {
                return Err(item.mismatch("a value or an expression"));
            }
        }
        Shape::Choice(choices) => {
            let text = item.text()?;
            let is_computed = text.contains("${");
            if !is_computed && !choices.contains(&text) {
                return Err(unknown("value", text, choices).at(&item.place));
            }
        }
        Shape::Table(keys) => check_keys(item, keys)?,
        Shape::TextOr(keys) if item.is_table() => check_keys(item, keys)?,
        Shape::Text | Shape::TextOr(_) => {
            item.text()?;
        }
        Shape::Named(inner) => {
            for entry in item.entries()? {
                check_shape(&entry.item, *inner)?;
            }
        }
        Shape::OneOrMany(inner) => {
            for one in item.one_or_many() {
                check_shape(one, *inner)?;
            }
        }
    }
    Ok(())
}
