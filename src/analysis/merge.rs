//! Joins shards, or the results of several machines.

use crate::results::Column;
use crate::results::{Header, Row};
use crate::support::text::{counted, joined};
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;

const MOST_LISTED: usize = 10;

pub struct Merged {
    pub header: Header,
    pub rows: Vec<Row>,
    pub duplicates: Vec<String>,
    pub gaps: Vec<String>,
}

/// Each file's new columns go where that file has them.
fn united(rows: &[Row]) -> Header {
    let mut names = IndexSet::<String>::new();
    for rows in rows.chunk_by(|a, b| a.header.is_shared_with(&b.header)) {
        let mut next = 0;
        for name in rows[0].header.names().iter() {
            next = 1 + names.get_index_of(name).unwrap_or_else(|| names.insert_before(next, name.clone()).0);
        }
    }
    Header::new(names)
}

/// Of two rows for one point on one device, an `ok` one wins, and then the later.
pub fn merge(rows: Vec<Row>) -> Merged {
    let header = united(&rows);
    let (mut kept, mut duplicates) = (IndexMap::<_, Row>::new(), Vec::new());
    for row in &rows {
        let united = row.under(&header);
        let rank = |row: &Row| (row.is_ok(), row.text(Column::StartedAt).to_owned());
        match kept.entry(row.key()) {
            indexmap::map::Entry::Vacant(slot) => drop(slot.insert(united)),
            indexmap::map::Entry::Occupied(mut slot) => {
                let differs = if slot.get().text(Column::PointId) == row.text(Column::PointId) {
                    ""
                } else {
                    ", with another point_id"
                };
                duplicates.push(format!(
                    "{} {} on {}{differs}",
                    row.text(Column::Experiment),
                    row.describe(),
                    row.text(Column::Device)
                ));
                if rank(row) >= rank(slot.get()) {
                    slot.insert(united);
                }
            }
        }
    }
    let mut groups = IndexMap::<(String, String), Vec<Row>>::new();
    kept.into_values().for_each(|row| {
        groups.entry((row.text(Column::Experiment).into(), row.text(Column::Device).into())).or_default().push(row)
    });
    let number = |row: &Row, column| row.number(column).map(|number| number as u64);
    let mut gaps = Vec::new();
    for ((experiment, device), rows) in &mut groups {
        rows.sort_by_key(|row| number(row, Column::PointNumber));
        let counts: BTreeSet<u64> = rows.iter().filter_map(|row| number(row, Column::PointCount)).collect();
        let present: BTreeSet<u64> = rows.iter().filter_map(|row| number(row, Column::PointNumber)).collect();
        match Vec::from_iter(counts).as_slice() {
            [count] if *count > present.len() as u64 => {
                let (missing, listed) = (
                    count - present.len() as u64,
                    (1..=*count).filter(|number| !present.contains(number)).take(MOST_LISTED),
                );
                let more = if missing > MOST_LISTED as u64 { ", …" } else { "" };
                gaps.push(format!(
                    "{experiment} on {device} lacks {} of {count}: point_number {}{more}",
                    counted(missing, "point"),
                    joined(listed, ", ")
                ));
            }
            [_, _, ..] => gaps
                .push(format!("{experiment} on {device} comes from sweeps of different sizes, so gaps cannot be told")),
            _ => {}
        }
    }
    Merged { header, rows: groups.into_values().flatten().collect(), duplicates, gaps }
}
