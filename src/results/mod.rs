//! Rows, and the CSV files that hold them.

mod cells;
mod columns;
mod output;
mod read;
mod row;
#[cfg(test)]
mod tests;

pub use cells::{Preset, RowWriter, canonical};
pub use columns::{AUDIT, Columns, MIX, RESERVED, ROOF, is_own_column, own_columns};
pub use output::{Destination, Output};
pub use read::{Sheet, read};
pub use row::{Header, Row, Status, describe_axes};

const POINT_ID_LENGTH: usize = 17;

/// The `point_id` cell. Its letter names version 1 of the encoding, and keeps a spreadsheet from taking it for a number.
pub fn point_id(identity: &crate::support::digest::Digest) -> String {
    format!("p{}", crate::support::digest::hex(&identity[..POINT_ID_LENGTH / 2]))
}
