//! Typed cells. They become text only when they are put in a row.

use super::columns::{Column, ColumnKind};
use crate::support::digest::{self, Digest};
use crate::support::text::decimal;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Far more than any timer resolves, and few enough to read.
const USUAL_DIGITS: i32 = 6;

/// The value of one cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    /// Not measured, or not finite.
    Empty,
    Integer(i128),
    Number(f64),
    Text(String),
}

impl Cell {
    /// As it stands in a column of this kind.
    pub fn spelt_as(&self, kind: ColumnKind) -> String {
        match (self, kind) {
            (Self::Empty, _) => String::new(),
            (Self::Integer(integer), _) => integer.to_string(),
            (Self::Text(text), _) => text.clone(),
            (Self::Number(number), ColumnKind::Exact) => number.to_string(),
            (Self::Number(number), ColumnKind::Number(digits)) => decimal(*number, digits),
            (Self::Number(number), _) => decimal(*number, USUAL_DIGITS),
        }
    }

    /// As it stands in the column of a metric or a pass.
    pub fn spelt(&self) -> String {
        self.spelt_as(ColumnKind::Number(USUAL_DIGITS))
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Empty }
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Cell {
            fn from(integer: $integer) -> Self {
                Self::Integer(integer as i128)
            }
        }
    )*};
}
from_integers!(u32, u64, usize, u128);

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// Values for some of the runner's columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cells(BTreeMap<Column, Cell>);

impl Cells {
    pub fn set(&mut self, column: Column, value: impl Into<Cell>) {
        match value.into() {
            Cell::Empty => self.0.remove(&column),
            cell => self.0.insert(column, cell),
        };
    }

    pub fn get(&self, column: Column) -> &Cell {
        self.0.get(&column).unwrap_or(&Cell::Empty)
    }

    pub fn number(&self, column: Column) -> Option<f64> {
        match *self.get(column) {
            Cell::Integer(integer) => Some(integer as f64),
            Cell::Number(number) => Some(number),
            Cell::Empty | Cell::Text(_) => None,
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Column, &Cell)> {
        self.0.iter().map(|(column, cell)| (*column, cell))
    }
}

/// How a point's group counts were chosen: the `sizing` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Sizing {
    Auto,
    Fixed,
}

impl From<Sizing> for Cell {
    fn from(sizing: Sizing) -> Self {
        <&str>::from(sizing).into()
    }
}

/// Names all that a point's result depends on, so that `--resume` can tell whether a row still holds.
///
/// The letter in front stands for version 1 of `support::encoding`, and keeps spreadsheets from seeing a number.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PointId(String);

impl PointId {
    pub const LENGTH: usize = 17;
    /// Stands in the row of a point that is to be tried again, as no point has it.
    pub const TRY_AGAIN: &str = "p0000000000000000";

    pub fn of(identity: &Digest) -> Self {
        Self(format!("p{}", digest::hex(&identity[..Self::LENGTH / 2])))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
