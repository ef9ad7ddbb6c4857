//! Tells apart rows that share a key.
//!
//! A key folds what a spreadsheet may respell, so rows with one key are nearly always of one point. But an axis may
//! truly hold both `TRUE` and `true`, or floats that differ only past the digits that a key keeps.

use crate::results::{Column, PointId, Row, RowKey};
use std::collections::HashMap;

/// Whether two rows with one key are known to be of different points.
pub fn are_different_points(a: &Row, b: &Row) -> bool {
    if have_same_id(a, b) {
        return false;
    }
    if are_spelt_alike(a, b) {
        // A spreadsheet may have levelled the cells of one run. Between runs, another id is only another version.
        return a.text(Column::PointId) != b.text(Column::PointId) && are_of_one_run(a, b) && have_other_places(a, b);
    }
    // A spreadsheet respells a whole file at once. Shards are several files, but number their points alike.
    a.header.is_shared_with(&b.header) || have_other_places(a, b)
}

fn have_same_id(a: &Row, b: &Row) -> bool {
    let id = a.text(Column::PointId);
    !id.is_empty() && id != PointId::TRY_AGAIN && id == b.text(Column::PointId)
}

fn are_spelt_alike(a: &Row, b: &Row) -> bool {
    a.axes().all(|(heading, cell)| b.text_under(heading) == cell)
}

fn are_of_one_run(a: &Row, b: &Row) -> bool {
    a.text(Column::StartedAt) == b.text(Column::StartedAt)
}

/// Whether they stand at different places in sweeps of one size.
fn have_other_places(a: &Row, b: &Row) -> bool {
    a.text(Column::PointCount) == b.text(Column::PointCount)
        && a.text(Column::PointNumber) != b.text(Column::PointNumber)
}

/// Stands for one point on one device among some rows: the position of its first row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointHandle(usize);

/// The point of each row.
pub fn points_of(rows: &[Row]) -> Vec<PointHandle> {
    let mut positions_by_key = HashMap::<RowKey, Vec<usize>>::new();
    for (position, row) in rows.iter().enumerate() {
        positions_by_key.entry(row.key()).or_default().push(position);
    }
    let mut points: Vec<PointHandle> = (0..rows.len()).map(PointHandle).collect();
    for positions in positions_by_key.values() {
        let namesakes: Vec<&Row> = positions.iter().map(|position| &rows[*position]).collect();
        let is_one_point = !holds_different_points(&namesakes);
        for (index, row) in namesakes.iter().enumerate() {
            let earlier = if is_one_point { Some(0) } else { surely_same_point(&namesakes[..index], row) };
            if let Some(earlier) = earlier {
                points[positions[index]] = points[positions[earlier]];
            }
        }
    }
    points
}

fn holds_different_points(namesakes: &[&Row]) -> bool {
    for (index, row) in namesakes.iter().enumerate() {
        if namesakes[..index].iter().any(|earlier| are_different_points(earlier, row)) {
            return true;
        }
    }
    false
}

/// Which of the `earlier` rows is of the same point as `row`, where their key does not say.
fn surely_same_point(earlier: &[&Row], row: &Row) -> Option<usize> {
    if let Some(index) = earlier.iter().position(|other| have_same_id(other, row)) {
        return Some(index);
    }
    // Cells that two points share cannot say which of them this is, and a row too many is better than one lost.
    if earlier.iter().any(|other| are_spelt_alike(other, row) && are_different_points(other, row)) {
        return None;
    }
    earlier.iter().position(|other| are_spelt_alike(other, row))
}

/// Takes from `old` a partner for each of `new`, where all have one key. The surest matches are made first.
pub fn take_partners<'a>(old: &mut Vec<&'a Row>, new: &[&Row]) -> Vec<Option<&'a Row>> {
    let mut partners = vec![None; new.len()];
    let any_row = |_: &Row, _: &Row| true;
    for is_match in [have_same_id, are_spelt_alike, any_row] {
        for (row, partner) in new.iter().zip(&mut partners) {
            if partner.is_none()
                && let Some(index) = old.iter().position(|candidate| is_match(candidate, row))
            {
                *partner = Some(old.remove(index));
            }
        }
    }
    partners
}
