//! Figures in the unit that people would say them in: `22.0 TFLOPS`.

use crate::analysis::Goal;
use crate::results::{Column, Row};
use crate::support::text::readable;

/// Units of one kind, each a thousand times the one before.
const LADDERS: [&[&str]; 4] = [
    &["MFLOPS", "GFLOPS", "TFLOPS", "PFLOPS"],
    &["MOPS", "GOPS", "TOPS", "POPS"],
    &["MB/s", "GB/s", "TB/s"],
    &["fs", "ps", "ns", "µs", "ms", "s"],
];
const STEP: f64 = 1000.0;

/// A unit, and what turns a column's values into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// Empty for a column whose unit is not known.
    pub name: String,
    pub factor: f64,
}

impl Unit {
    /// The one in which `largest`, given in `base`, is from 1 to 1,000.
    pub fn suiting(base: &str, largest: f64) -> Self {
        let base = if base == "us" { "µs" } else { base };
        for ladder in LADDERS {
            let Some(start) = ladder.iter().position(|name| *name == base) else { continue };
            let steps = if largest > 0.0 { largest.log(STEP).floor() } else { 0.0 };
            let position = (start as f64 + steps).clamp(0.0, (ladder.len() - 1) as f64);
            return Self { name: ladder[position as usize].into(), factor: STEP.powf(start as f64 - position) };
        }
        Self { name: base.into(), factor: 1.0 }
    }

    /// For the values that `goal` has in `rows`.
    pub fn of(goal: &Goal, rows: &[&Row]) -> Self {
        let largest = rows.iter().filter_map(|row| goal.value(row)).fold(0.0, f64::max);
        let base = match (goal.own, rows.first()) {
            (Some(column), _) => column.unit(),
            (None, Some(row)) if row.header.is_of_peaks() => {
                let unit = row.text(Column::Unit);
                if rows.iter().all(|row| row.text(Column::Unit) == unit) { unit } else { "" }
            }
            (None, _) if goal.heading.ends_with("_ms") && !goal.higher_is_better => Column::TimeMs.unit(),
            (None, _) => "",
        };
        Self::suiting(base, largest)
    }

    /// `value` is in this unit already, but is shown in the one that suits it.
    pub fn label(&self, value: f64) -> String {
        if self.name.is_empty() {
            return readable(value);
        }
        let Self { name, factor } = Self::suiting(&self.name, value);
        let value = value * factor;
        match value.abs() {
            1.0..9.995 => format!("{value:.2} {name}"),
            9.995..99.95 => format!("{value:.1} {name}"),
            99.95..999.5 => format!("{value:.0} {name}"),
            _ => format!("{} {name}", readable(value)),
        }
    }
}

/// One value of a column, such as `22.0 TFLOPS`.
pub fn with_unit(value: f64, column: Column) -> String {
    let unit = Unit::suiting(column.unit(), value);
    unit.label(value * unit.factor)
}

/// Such as `22.0 TFLOPS`, `3.10 ps per invocation` or `hits 7`.
pub fn figure(goal: &Goal, row: &Row) -> String {
    let unit = Unit::of(goal, &[row]);
    let value = unit.label(goal.value(row).unwrap_or(0.0) * unit.factor);
    let quantity = goal.quantity(row);
    match quantity.strip_prefix(&goal.heading) {
        Some(per) if !unit.name.is_empty() => format!("{value}{per}"),
        _ => format!("{quantity} {value}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_gets_three_digits_and_the_unit_that_suits_it() {
        for (base, value, expected) in [
            ("GFLOPS", 22_010.0, "22.0 TFLOPS"),
            ("GB/s", 312.4, "312 GB/s"),
            ("GB/s", 0.5, "500 MB/s"),
            ("ms", 0.0036, "3.60 µs"),
            ("ms", 4e6, "4,000 s"),
            ("ms", 0.0, "0 ms"),
            ("", 22_010.0, "22,010"),
        ] {
            let unit = Unit::suiting(base, value);
            assert_eq!(unit.label(value * unit.factor), expected);
        }
    }
}
