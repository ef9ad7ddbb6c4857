//! Turns items into expressions, checking at once that every name in them will have a value.

use super::item::{Entry, Item};
use crate::device::Speed;
use crate::expr::{Expr, is_name};
use crate::results::FileKind;
use crate::support::error::{Result, unknown};
use std::collections::BTreeSet;

/// The name that every expression has besides the axes and parameters.
pub const DEVICE: &str = "device";

/// The names of an experiment, and what is learnt of it while its sections are read.
///
/// The `locals` of each method are the names that only this expression has, such as `i`.
#[derive(Default)]
pub struct Reader {
    /// Parameters and axes.
    pub names: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// Whether an expression so far calls `address()`.
    pub uses_addresses: bool,
    /// Whether one names the speed of the device.
    pub uses_speed: bool,
}

impl Reader {
    pub fn checked(&mut self, expr: Expr, locals: &[&str]) -> Result<Expr> {
        for name in &expr.uses.names {
            if name != DEVICE && !self.names.contains(name) && !locals.contains(&name.as_str()) {
                let known = self.names.iter().map(String::as_str).chain(locals.iter().copied()).chain([DEVICE]);
                return Err(unknown("name", name, known).at(&expr.place));
            }
        }
        self.uses_addresses |= expr.calls("address");
        self.uses_speed |= Speed::NAMES.iter().any(|key| expr.uses_field(DEVICE, key));
        Ok(expr)
    }

    /// The item with every string taken as an expression.
    pub fn formula(&mut self, item: &Item, locals: &[&str]) -> Result<Expr> {
        self.checked(item.formula()?, locals)
    }

    /// The item with every string taken as text with `${…}` in it.
    pub fn template(&mut self, item: &Item, locals: &[&str]) -> Result<Expr> {
        self.checked(item.template()?, locals)
    }

    pub fn optional_formula(&mut self, table: &Item, key: &str, locals: &[&str]) -> Result<Option<Expr>> {
        let Some(item) = table.get(key) else { return Ok(None) };
        Ok(Some(self.formula(item, locals)?))
    }

    pub fn optional_template(&mut self, table: &Item, key: &str, locals: &[&str]) -> Result<Option<Expr>> {
        let Some(item) = table.get(key) else { return Ok(None) };
        Ok(Some(self.template(item, locals)?))
    }

    pub fn warn(&mut self, item: &Item, warning: &str) {
        self.warnings.push(format!("{}:{}: {warning}", item.place.file.name, item.place.line()));
    }
}

/// The entry's key, if expressions could refer to it.
pub fn name_of(entry: &Entry) -> Result<String> {
    if is_name(&entry.key) && entry.key != DEVICE {
        return Ok(entry.key.clone());
    }
    let error = entry.key_place.error(format!("`{}` cannot be used as a name", entry.key));
    Err(error.help("use letters, digits and `_`, and avoid `device` and Python's keywords"))
}

/// The entry's key, if it may also head a column.
pub fn column_name_of(entry: &Entry) -> Result<String> {
    if FileKind::Results.column_named(&entry.key).is_some_and(|column| column.is_reserved()) {
        return Err(entry.key_place.error(format!("`{}` is a reserved column", entry.key)).help("choose another name"));
    }
    name_of(entry)
}
