//! How far the state of the device, and not the kernels, could set two rows apart.

use crate::results::{Column, Row};

/// The pace of an idle device moves by this much.
const USUAL_WANDER: f64 = 1.03;

/// What to tell someone whose rows are too unsteady to decide from.
pub const UNSTEADY_ADVICE: &str =
    "The device was not steady. `runner ab` times two kernels in turns, and can decide on a busy machine too.";

/// A factor of 1 or more, by which the ratio of the two times could be off either way.
pub fn doubt_between(one: &Row, other: &Row) -> f64 {
    // What slows the fixed kernel can slow another one more.
    (unsteadiness(one) * unsteadiness(other) * change_of_pace(one, other)).powi(2)
}

fn beyond_usual(factor: f64) -> f64 {
    (factor / USUAL_WANDER).max(1.0)
}

fn unsteadiness(row: &Row) -> f64 {
    beyond_usual(1.0 + row.number(Column::UnsteadyPct).unwrap_or(0.0) / 100.0)
}

/// Another device or driver has another pace by right.
fn change_of_pace(one: &Row, other: &Row) -> f64 {
    let is_alike = [Column::Device, Column::Driver].into_iter().all(|column| one.text(column) == other.text(column));
    match (one.number(Column::PaceMs), other.number(Column::PaceMs)) {
        (Some(one), Some(other)) if is_alike && one > 0.0 && other > 0.0 => {
            beyond_usual((one / other).max(other / one))
        }
        _ => 1.0,
    }
}
