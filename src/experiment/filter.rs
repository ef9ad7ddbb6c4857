//! The conditions of `[sweep]`: `where` leaves a point out, and `requires` makes it a skipped row.

use super::item::Item;
use super::params::{Depends, Slots};
use super::reader::Reader;
use crate::expr::Expr;
use crate::support::error::{Place, Result};

const WHERE: &str = "where";
const REQUIRES: &str = "requires";
/// The keys of `[sweep]` that are not axes.
pub const CONDITION_KEYS: [&str; 2] = [WHERE, REQUIRES];

/// One `where`.
#[derive(Debug)]
pub struct Filter {
    pub condition: Expr,
    pub origin: Origin,
    pub scope: Scope,
}

/// Where a filter was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    File,
    CommandLine,
}

/// Whether a filter leaves out the same points on every device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    EveryDevice,
    ThisDevice,
}

impl Filter {
    fn new(condition: Expr, origin: Origin, slots: &Slots) -> Self {
        let scope = if Depends::of(&condition, slots).device { Scope::ThisDevice } else { Scope::EveryDevice };
        Self { condition, origin, scope }
    }
}

/// The file's filters, then those of `--where`.
pub fn read_filters(top: &Item, command_line: &[String], slots: &Slots, reader: &mut Reader) -> Result<Vec<Filter>> {
    let mut filters = Vec::new();
    for condition in read_conditions(top, WHERE, reader)? {
        filters.push(Filter::new(condition, Origin::File, slots));
    }
    for text in command_line {
        let condition = reader.checked(Expr::parse(text, &Place::whole("--where", text))?, &[])?;
        filters.push(Filter::new(condition, Origin::CommandLine, slots));
    }
    Ok(filters)
}

pub fn read_requirements(top: &Item, reader: &mut Reader) -> Result<Vec<Expr>> {
    read_conditions(top, REQUIRES, reader)
}

fn read_conditions(top: &Item, key: &str, reader: &mut Reader) -> Result<Vec<Expr>> {
    let mut conditions = Vec::new();
    if let Some(sweep) = top.get("sweep") {
        for item in sweep.items_of(key) {
            conditions.push(reader.formula(item, &[])?);
        }
    }
    Ok(conditions)
}
