//! Gathers rows that belong together.

use crate::results::{Column, Row};
use indexmap::IndexMap;
use std::hash::Hash;

/// The rows under each key. Keys and rows both stay in the order in which they came.
pub fn grouped<'a, K: Eq + Hash>(
    rows: impl IntoIterator<Item = &'a Row>,
    key: impl Fn(&'a Row) -> K,
) -> IndexMap<K, Vec<&'a Row>> {
    let mut groups = IndexMap::<K, Vec<&Row>>::new();
    for row in rows {
        groups.entry(key(row)).or_default().push(row);
    }
    groups
}

/// One experiment on one device. It displays as `saxpy on NVIDIA H100`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SweepName<'a> {
    experiment: &'a str,
    device: &'a str,
}

impl<'a> SweepName<'a> {
    pub fn of(row: &'a Row) -> Self {
        Self { experiment: row.text(Column::Experiment), device: row.text(Column::Device) }
    }
}

impl std::fmt::Display for SweepName<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} on {}", self.experiment, self.device)
    }
}

/// Such as `saxpy size=64`.
pub fn point_name(row: &Row) -> String {
    format!("{} {}", row.text(Column::Experiment), row.describe())
}

/// Such as `saxpy size=64 on NVIDIA H100`.
pub fn point_name_with_device(row: &Row) -> String {
    format!("{} on {}", point_name(row), row.text(Column::Device))
}
