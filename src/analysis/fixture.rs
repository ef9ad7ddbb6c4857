//! Rows for the tests of this folder.

use crate::results::{Cell, Column, Header, Row, Status};

/// The heading of the only axis.
pub const AXIS: &str = "n";

const COLUMNS: [Column; 23] = {
    use Column::*;
    [
        Experiment,
        Device,
        Status,
        Reason,
        TimeMs,
        TimeLowMs,
        TimeHighMs,
        Flops,
        Ops,
        Bytes,
        Invocations,
        Sizing,
        StartedAt,
        PointNumber,
        PointCount,
        Axes,
        PointId,
        HostMs,
        PaceMs,
        UnsteadyPct,
        Driver,
        Params,
        Compiler,
    ]
};

fn header() -> Header {
    Header::new(COLUMNS.map(Column::name).into_iter().chain([AXIS]))
}

/// A row of the experiment `e` on the device `gpu`, which took 1 ms. It is in a file of its own.
pub fn row(axis_cell: &str, status: Status) -> Row {
    let mut row = Row::empty(&header());
    row.set_under(AXIS, axis_cell);
    row.with(Column::Experiment, "e")
        .with(Column::Device, "gpu")
        .with(Column::Axes, AXIS)
        .with(Column::Status, status)
        .with(Column::TimeMs, 1.0)
}

/// Puts `rows` in one file.
pub fn file(rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
    let header = header();
    rows.into_iter().map(|row| row.under(&header)).collect()
}

/// Lets a test spell a row in one expression.
pub trait With {
    fn with(self, column: Column, value: impl Into<Cell>) -> Self;
}

impl With for Row {
    fn with(mut self, column: Column, value: impl Into<Cell>) -> Self {
        self.set(column, value);
        self
    }
}
