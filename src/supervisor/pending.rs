//! The notes of a row that is still to be judged again, by which `--resume` finishes what a kill has cut short.

use crate::results::Row;

pub const ABOVE_CEILING_NOTE: &str = "above a ceiling that is yet to be measured again, which `audit --resume` does";
pub const LOW_CEILING_NOTE: &str = "held against a ceiling that was then found to be low, which `audit --resume` mends";

pub fn awaits_judgement(row: &Row) -> bool {
    row.has_note(ABOVE_CEILING_NOTE) || row.has_note(LOW_CEILING_NOTE)
}
