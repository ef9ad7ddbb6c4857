//! Turns items into expressions, checking at once that every name in them will have a value.

use super::item::{Entry, Item};
use crate::expr::{Expr, is_name};
use crate::support::error::{Result, unknown};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Reader {
    /// Parameters and axes.
    pub names: BTreeSet<String>,
    pub warnings: RefCell<Vec<String>>,
    pub uses_addresses: Cell<bool>,
    /// Set when an expression uses `pass`; each pass takes it back.
    pub uses_pass: Cell<bool>,
}

impl Reader {
    pub fn checked(&self, expr: Expr, also: &[&str]) -> Result<Expr> {
        let is_known = |name: &str| name == "device" || self.names.contains(name) || also.contains(&name);
        if let Some(name) = expr.uses.names.iter().find(|name| !is_known(name)) {
            let known = self.names.iter().map(String::as_str).chain(also.iter().copied()).chain(["device"]);
            return Err(unknown("name", name, known).at(&expr.place));
        }
        self.uses_addresses.set(self.uses_addresses.get() || expr.calls("address"));
        self.uses_pass.set(self.uses_pass.get() || expr.uses_name("pass"));
        Ok(expr)
    }

    pub fn formula(&self, table: &Item, key: &str, also: &[&str]) -> Result<Option<Expr>> {
        table.get(key).map(|item| self.checked(item.formula()?, also)).transpose()
    }

    pub fn template(&self, table: &Item, key: &str, also: &[&str]) -> Result<Option<Expr>> {
        table.get(key).map(|item| self.checked(item.template()?, also)).transpose()
    }

    pub fn warn(&self, item: &Item, warning: &str) {
        self.warnings.borrow_mut().push(format!("{}:{}: {warning}", item.place.file.name, item.place.line()));
    }
}

/// The entry's key, if expressions could refer to it.
pub fn name_of(entry: &Entry) -> Result<String> {
    if is_name(&entry.key) && entry.key != "device" {
        return Ok(entry.key.clone());
    }
    let error = entry.key_place.error(format!("`{}` cannot be used as a name", entry.key));
    Err(error.help("use letters, digits and `_`, and avoid `device` and Python's keywords"))
}

/// The entry's key, if it may also head a column.
pub fn column_name_of(entry: &Entry) -> Result<String> {
    if crate::results::FileKind::Results.column_named(&entry.key).is_some_and(|column| column.is_reserved()) {
        return Err(entry.key_place.error(format!("`{}` is a reserved column", entry.key)).help("choose another name"));
    }
    name_of(entry)
}
