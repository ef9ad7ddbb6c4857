//! Joins shards, or the results of several machines.

use super::circumstances::mixed_speeds;
use super::group::{SweepName, grouped, point_name_with_device};
use super::namesakes::{PointHandle, points_of};
use crate::results::{Column, Header, PointId, Row, Status};
use crate::support::text::{counted, joined};
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeSet, HashSet};

/// Enough missing points to show which shard is absent.
const MOST_GAPS_LISTED: usize = 10;

/// The rows of several files as one file, with what was amiss.
pub struct Merged {
    pub header: Header,
    pub rows: Vec<Row>,
    /// A line for each row that met another of the same point.
    pub duplicates: Vec<String>,
    /// A line for each sweep that lacks points.
    pub gaps: Vec<String>,
    /// A line for each sweep whose rows may be of different problems.
    pub caveats: Vec<String>,
}

/// Keeps one row for each point on each device, in the order of the sweep.
pub fn merge(rows: Vec<Row>) -> Merged {
    let Winners { kept, duplicates } = winners(&rows);
    let mut merged =
        Merged { header: united_header(&rows), rows: Vec::new(), duplicates, gaps: Vec::new(), caveats: Vec::new() };
    for (sweep, mut rows) in grouped(kept, SweepName::of) {
        rows.sort_by_key(|row| whole_number(row, Column::PointNumber));
        merged.caveats.extend(mixed_speeds(&rows).map(|caveat| format!("{sweep}: {caveat}")));
        if let Some(gap) = gap(sweep, &rows) {
            merged.gaps.push(gap);
        }
        for row in rows {
            merged.rows.push(row.under(&merged.header));
        }
    }
    merged
}

/// Each file's new columns go where that file has them.
fn united_header(rows: &[Row]) -> Header {
    let mut names = IndexSet::<String>::new();
    for file in rows.chunk_by(|a, b| a.header.is_shared_with(&b.header)) {
        let mut next = 0;
        for name in file[0].header.names() {
            match names.get_index_of(name) {
                Some(position) => next = position,
                None => _ = names.insert_before(next, name.clone()),
            }
            next += 1;
        }
    }
    Header::new(names)
}

struct Winners<'a> {
    kept: Vec<&'a Row>,
    duplicates: Vec<String>,
}

/// Of the rows for one point on one device, an `ok` one wins, and then the later.
///
/// A row that was not tried is out of the running once the point has been measured, whatever its date.
fn winners(rows: &[Row]) -> Winners<'_> {
    let points = points_of(rows);
    let measured: HashSet<PointHandle> =
        rows.iter().zip(&points).filter(|(row, _)| is_measured(row)).map(|(_, point)| *point).collect();
    let mut kept = IndexMap::<PointHandle, &Row>::new();
    let mut duplicates = Vec::new();
    for (row, point) in rows.iter().zip(points) {
        let Some(rival) = kept.get_mut(&point) else {
            kept.insert(point, row);
            continue;
        };
        duplicates.push(describe_duplicate(row, rival));
        let rank = if measured.contains(&point) { Rank::at_measured_point } else { Rank::of };
        if rank(row) >= rank(rival) {
            *rival = row;
        }
    }
    Winners { kept: kept.into_values().collect(), duplicates }
}

/// A row's claim to stand for its point. The fields are compared in their order.
#[derive(PartialEq, PartialOrd)]
struct Rank<'a> {
    is_in_the_running: bool,
    is_ok: bool,
    started_at: &'a str,
}

impl<'a> Rank<'a> {
    fn of(row: &'a Row) -> Self {
        Self { is_in_the_running: true, is_ok: row.is_ok(), started_at: row.text(Column::StartedAt) }
    }

    fn at_measured_point(row: &'a Row) -> Self {
        let was_tried = is_measured(row) || row.text(Column::PointId) != PointId::TRY_AGAIN;
        Self { is_in_the_running: was_tried, ..Self::of(row) }
    }
}

fn is_measured(row: &Row) -> bool {
    matches!(row.status(), Status::Ok | Status::Suspect | Status::Wrong)
}

fn describe_duplicate(row: &Row, rival: &Row) -> String {
    let name = point_name_with_device(row);
    if row.text(Column::PointId) == rival.text(Column::PointId) {
        name
    } else {
        format!("{name}, with another {}", Column::PointId.name())
    }
}

fn whole_number(row: &Row, column: Column) -> Option<u64> {
    Some(row.number(column)? as u64)
}

/// Says which points of the sweep have no row, if any.
fn gap(sweep: SweepName, rows: &[&Row]) -> Option<String> {
    let sizes: BTreeSet<u64> = rows.iter().filter_map(|row| whole_number(row, Column::PointCount)).collect();
    if sizes.len() > 1 {
        return Some(format!("{sweep} comes from sweeps of different sizes, so gaps cannot be told"));
    }
    let size = *sizes.first()?;
    let present: BTreeSet<u64> = rows.iter().filter_map(|row| whole_number(row, Column::PointNumber)).collect();
    let missing = size.saturating_sub(present.len() as u64);
    if missing == 0 {
        return None;
    }
    let listed = joined((1..=size).filter(|number| !present.contains(number)).take(MOST_GAPS_LISTED), ", ");
    let more = if missing > MOST_GAPS_LISTED as u64 { ", …" } else { "" };
    let heading = Column::PointNumber.name();
    Some(format!("{sweep} lacks {} of {size}: {heading} {listed}{more}", counted(missing, "point")))
}

#[cfg(test)]
mod tests;
