//! Whether a row that was read can be used.

use crate::results::columns::Column;
use crate::results::row::Row;
use crate::support::error::{Error, Result};

/// A median this many times outside its own interval was misread, as when the other locale takes 7.673 for 7673.
const MISREAD_FACTOR: f64 = 100.0;

/// Empty rows, totals and remarks have no device or no status; a pasted header repeats the headings.
pub fn is_remark(row: &Row) -> bool {
    let is_blank = |column| row.text(column).trim().is_empty();
    let has_no_point =
        row.header.has(Column::Status) && [Column::Status, Column::PointId, Column::Axes].into_iter().all(is_blank);
    is_blank(Column::Device) || row.text(Column::Device).trim() == Column::Device.name() || has_no_point
}

pub fn check(row: &Row) -> Result<()> {
    if row.header.is_of_compiled() {
        return Err(Error::invalid("`runner compile` wrote this, so it has no times").help("open it in a spreadsheet"));
    }
    if row.header.has(Column::Status) {
        for needed in [Column::Experiment, Column::Axes, Column::TimeMs] {
            if !row.header.has(needed) {
                return Err(Error::invalid(format!("the column `{}` is missing", needed.name())).help("restore it"));
            }
        }
    }
    for (axis, _) in row.axes() {
        if !row.header.names().contains(axis) {
            return Err(Error::invalid(format!("the column of the axis `{axis}` is missing")).help("restore it"));
        }
    }
    let interval = row.relative_interval();
    let has_time = row.number(Column::TimeMs).is_some_and(|time| time > 0.0);
    let is_misread = interval.low > MISREAD_FACTOR || interval.high < 1.0 / MISREAD_FACTOR;
    if row.is_ok() && (!has_time || is_misread) {
        let time = row.text(Column::TimeMs);
        return Err(Error::invalid(format!("`time_ms` is `{time}`, which does not fit the row")).help(
            "a spreadsheet may have rounded it, or read it in another locale: use the original, or `--csv excel-eu`",
        ));
    }
    Ok(())
}
