//! Puts the rows of a resumed file in the order that one whole run would have written.

use crate::results::{Column, Row};
use std::collections::HashMap;

/// The rows of one experiment on one device.
struct Group {
    position: usize,
    point_count: String,
    /// Whether all are numbered within one and the same sweep. A search's rows stay in the order of trying.
    is_one_sweep: bool,
}

fn group_of(row: &Row) -> (String, String) {
    (row.text(Column::Experiment).into(), row.text(Column::Device).into())
}

pub fn sort(rows: &mut [Row]) {
    let mut groups = HashMap::new();
    for row in rows.iter() {
        let position = groups.len();
        let point_count = row.text(Column::PointCount);
        let first = || Group { position, point_count: point_count.into(), is_one_sweep: !point_count.is_empty() };
        let group = groups.entry(group_of(row)).or_insert_with(first);
        group.is_one_sweep &= group.point_count == point_count;
    }
    rows.sort_by_cached_key(|row| {
        let group = &groups[&group_of(row)];
        let number = if group.is_one_sweep { row.number(Column::PointNumber) } else { None };
        (group.position, number.map(|number| number as u64))
    });
}
