//! Puts the rows of a resumed file in the order that one whole run would have written.

use crate::results::{Column, Row};
use std::collections::{HashMap, HashSet};

/// The rows of one experiment on one device.
#[derive(Default)]
struct Group {
    position: usize,
    point_counts: HashSet<String>,
    numbers: HashSet<u64>,
    has_number_twice: bool,
}

impl Group {
    /// Runs that the command line narrowed each number their own points.
    fn is_one_sweep(&self) -> bool {
        self.point_counts.len() == 1 && !self.has_number_twice
    }
}

fn group_of(row: &Row) -> (String, String) {
    (row.text(Column::Experiment).into(), row.text(Column::Device).into())
}

/// None for a row that is of no sweep, as a search's are.
fn number_in_sweep(row: &Row) -> Option<u64> {
    row.number(Column::PointCount)?;
    Some(row.number(Column::PointNumber)? as u64)
}

/// Rows that have no place in one sweep come after it, in the order in which they were written.
pub fn sort(rows: &mut [Row]) {
    let mut groups = HashMap::new();
    for row in rows.iter() {
        let position = groups.len();
        let group = groups.entry(group_of(row)).or_insert_with(|| Group { position, ..Group::default() });
        if let Some(number) = number_in_sweep(row) {
            group.point_counts.insert(row.text(Column::PointCount).into());
            group.has_number_twice |= !group.numbers.insert(number);
        }
    }
    rows.sort_by_cached_key(|row| {
        let group = &groups[&group_of(row)];
        let number = if group.is_one_sweep() { number_in_sweep(row) } else { None };
        (group.position, number.unwrap_or(u64::MAX))
    });
}
