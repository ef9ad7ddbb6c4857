//! Columns, rows, and the CSV files that hold them.

mod columns;
mod header;
#[cfg(test)]
mod manual;
mod output;
mod read;
mod row;
mod spelling;
mod status;
#[cfg(test)]
mod tests;
mod value;
mod verdict;

pub use columns::{Better, Column, ColumnKind, DRIVER_PREFIX, FileKind, Presence};
pub use header::{Header, Layout, MOVED_ASIDE};
pub use output::{CsvFile, Destination, Output, copy_to_history};
pub use read::Table;
pub use row::{Interval, PARAM_SEPARATOR, Row, RowKey, VERDICT_SEPARATOR, describe_axes};
pub use spelling::{Preset, canonical};
pub use status::{Status, StatusCounts};
pub use value::{Cell, Cells, PointId, Sizing};
pub use verdict::{Outputs, Verdict};
