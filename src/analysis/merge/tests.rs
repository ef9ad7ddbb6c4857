use super::*;
use crate::analysis::fixture::{AXIS, With, file, row};

/// Pairs of cells that have one key.
const NAMESAKES: [[&str; 2]; 2] = [["TRUE", "true"], ["0.1000000000000001", "0.1000000000000002"]];

/// The `ok` row at a place in a sweep of two points.
fn point(axis_cell: &str, id: &str, number: u32) -> Row {
    row(axis_cell, Status::Ok)
        .with(Column::PointId, id)
        .with(Column::PointNumber, number)
        .with(Column::PointCount, 2u32)
}

fn ids(merged: &Merged) -> Vec<&str> {
    merged.rows.iter().map(|row| row.text(Column::PointId)).collect()
}

#[test]
fn points_whose_keys_fold_together_are_both_kept() {
    for [first, second] in NAMESAKES {
        let shards = vec![point(first, "pa", 1), point(second, "pb", 2)];
        let unnumbered = file(shards.iter().map(|row| row.clone().with(Column::PointNumber, "")));
        let not_tried = file(shards.iter().map(|row| row.clone().with(Column::PointId, PointId::TRY_AGAIN)));
        for rows in [file(shards.clone()), shards, unnumbered, not_tried] {
            assert_eq!(rows[0].key(), rows[1].key());
            let merged = merge(rows);
            let cells: Vec<&str> = merged.rows.iter().map(|row| row.text_under(AXIS)).collect();
            assert_eq!(cells, [first, second]);
            assert!(merged.duplicates.is_empty());
        }
    }
}

#[test]
fn each_of_two_such_points_meets_its_own_duplicate() {
    for [first, second] in NAMESAKES {
        let old = file([point(second, "pb", 2)]);
        let new = file([point(first, "pc", 1), point(second, "pd", 2)]);
        let merged = merge([old, new].concat());
        assert_eq!(ids(&merged), ["pc", "pd"]);
        assert_eq!(merged.duplicates, [format!("e n={second} on gpu, with another point_id")]);
    }
}

#[test]
fn such_points_outlive_a_spreadsheet_that_levels_their_cells() {
    let original = file([point("TRUE", "pa", 1), point("true", "pb", 2)]);
    let saved = file([point("TRUE", "pa", 1), point("TRUE", "pb", 2)]);
    assert_eq!(ids(&merge(saved.clone())), ["pa", "pb"]);
    assert_eq!(ids(&merge([saved.clone(), original.clone()].concat())), ["pa", "pb"]);
    assert_eq!(ids(&merge([original, saved].concat())), ["pa", "pb"]);
}

#[test]
fn a_point_that_a_spreadsheet_respelt_is_still_one_point() {
    let pasted_together = file([point("true", "pa", 1), point("TRUE", "pa", 1)]);
    assert_eq!(merge(pasted_together).duplicates, ["e n=TRUE on gpu"]);
    let two_versions = vec![point("TRUE", "pa", 1), point("true", "pb", 1)];
    assert_eq!(ids(&merge(two_versions)), ["pb"]);
}

#[test]
fn a_point_that_moved_between_two_runs_is_still_one_point() {
    let later = point("1", "pb", 2).with(Column::StartedAt, "2026");
    assert_eq!(ids(&merge(file([point("1", "pa", 1), later]))), ["pb"]);
}

fn tried(status: Status, year: &str) -> Row {
    point("1", "pa", 1).with(Column::Status, status).with(Column::StartedAt, year)
}

fn not_tried(year: &str) -> Row {
    tried(Status::Error, year).with(Column::PointId, PointId::TRY_AGAIN)
}

/// Checks that the first row wins, in whichever order the files are given.
#[track_caller]
fn assert_first_wins(rows: &[Row]) {
    let mut order = rows.to_vec();
    for _ in 0..2 {
        for _ in rows {
            assert_eq!(merge(order.clone()).rows, rows[..1]);
            order.rotate_left(1);
        }
        order.reverse();
    }
}

#[test]
fn a_measured_row_wins_over_one_that_was_not_tried() {
    for status in [Status::Ok, Status::Suspect, Status::Wrong] {
        assert_first_wins(&[tried(status, "2025"), not_tried("2026")]);
        assert_first_wins(&[tried(status, "2025").with(Column::PointId, PointId::TRY_AGAIN), not_tried("2026")]);
    }
    assert_first_wins(&[tried(Status::Crashed, "2025"), tried(Status::Suspect, "2024"), not_tried("2026")]);
}

#[test]
fn otherwise_an_ok_row_wins_and_then_the_later() {
    assert_first_wins(&[tried(Status::Ok, "2025"), tried(Status::Suspect, "2026")]);
    assert_first_wins(&[tried(Status::Ok, "2026"), tried(Status::Ok, "2025")]);
    assert_first_wins(&[tried(Status::Wrong, "2026"), tried(Status::Suspect, "2025")]);
    assert_first_wins(&[not_tried("2026"), tried(Status::Crashed, "2025")]);
}
