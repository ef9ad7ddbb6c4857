//! `problem`: the axes that choose what is solved, and not how.

use super::axis::Axis;
use super::item::Item;
use crate::support::error::{Result, unknown};

/// Each is an axis, or a field of a linked one such as `case.n`.
pub fn read_problem(top: &Item, axes: &[Axis]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for item in top.items_of("problem") {
        let name = item.text()?;
        check_name(name, axes).map_err(|error| error.at(&item.place))?;
        names.push(name.to_owned());
    }
    Ok(names)
}

pub fn check_name(name: &str, axes: &[Axis]) -> Result<()> {
    if axes.iter().any(|axis| is_part_of(name, &axis.name)) && !name.contains(char::is_whitespace) {
        return Ok(());
    }
    Err(unknown("axis", name, axes.iter().map(|axis| &axis.name)))
}

/// Whether `name` is `axis`, or a field of it.
pub fn is_part_of(name: &str, axis: &str) -> bool {
    name.strip_prefix(axis).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
