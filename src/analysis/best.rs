//! Ranks rows by a column, and finds those that tie with the best.

use crate::results::Row;
use crate::support::error::{Result, unknown};
use crate::support::text::{joined, printable, readable, table};
use indexmap::IndexMap;
use std::cmp::Ordering;

const MOST_TIES_SHOWN: usize = 20;

#[derive(Clone, Debug)]
pub struct Goal {
    pub column: String,
    pub higher_is_better: bool,
}

impl Goal {
    /// The first declared rate that every timed row has, or else the time.
    pub fn default_for<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Self {
        let timed = rows.filter(|row| row.number("time_ms").is_some());
        let has_rate = |rate: &&str| timed.clone().all(|row| row.own_number(rate).is_some_and(|rate| rate > 0.0));
        let heading =
            |rate| timed.clone().next().and_then(|row| row.header.names.get_index(row.header.own(rate)?).cloned());
        let rate = ["gflops", "gops", "gb_per_s"].into_iter().find(has_rate).and_then(heading);
        Self { higher_is_better: rate.is_some(), column: rate.unwrap_or("time_ms".into()) }
    }

    /// `COLUMN`, `min:COLUMN` or `max:COLUMN`. Without a prefix, less is better for times, sizes and noise.
    pub fn named<S: AsRef<str>>(by: &str, columns: impl IntoIterator<Item = S> + Clone) -> Result<Self> {
        const COSTS: &str =
            "ms us ns s time latency cycles noise registers error errors power temperature binary shared cost";
        let (direction, column) =
            by.split_once(':').filter(|(direction, _)| ["min", "max"].contains(direction)).unwrap_or(("", by));
        if !columns.clone().into_iter().any(|known| known.as_ref() == column) {
            return Err(unknown("column", column, columns));
        }
        let numerator = column.split("_per_").next().unwrap_or(column);
        let is_cost = numerator.split(['_', '.']).any(|word| COSTS.split(' ').any(|cost| cost == word));
        Ok(Self {
            column: column.into(),
            higher_is_better: if direction.is_empty() { !is_cost } else { direction == "max" },
        })
    }

    /// Whether the column grows with the group count that `"auto"` chose, and is taken per invocation.
    pub fn is_device_time(&self) -> bool {
        self.column.starts_with("time_") && self.column.ends_with("_ms")
    }

    pub fn value(&self, row: &Row) -> Option<f64> {
        Some(row.number(&self.column)? / if self.is_device_time() { row.time_divisor() } else { 1.0 })
    }

    /// Lower is better. A row that is not `ok` has none.
    pub fn cost(&self, row: &Row) -> Option<f64> {
        self.value(row).filter(|_| row.is_ok()).map(|value| if self.higher_is_better { -value } else { value })
    }

    pub fn order(&self, a: &Row, b: &Row) -> Ordering {
        self.cost(a).unwrap_or(f64::INFINITY).total_cmp(&self.cost(b).unwrap_or(f64::INFINITY))
    }

    /// The value's 95% interval, where the value follows from the time; else the value twice.
    pub fn interval(&self, row: &Row) -> Option<(f64, f64)> {
        let (value, (low, high), name) =
            (self.value(row)?, row.relative_interval(), self.column.trim_start_matches("result."));
        let is_rate = ["gflops", "gops", "gb_per_s", "roof_pct"].contains(&name) || name.ends_with("_per_s");
        Some(match name {
            _ if is_rate => (value / high, value / low),
            _ if name == "time_ms"
                || ["ns_per_", "us_per_", "ms_per_"].iter().any(|prefix| name.starts_with(prefix)) =>
            {
                (value * low, value * high)
            }
            _ => (value, value),
        })
    }

    pub fn describe(&self, row: &Row) -> String {
        let per_invocation = if self.is_device_time() && row.time_divisor() != 1.0 { " per invocation" } else { "" };
        format!("{} {}{per_invocation}", if self.higher_is_better { "highest" } else { "lowest" }, self.column)
    }
}

/// The best `ok` point of each experiment on each device, with its ties. None if there is no such point at all.
pub fn best(rows: &[Row], by: Option<&str>) -> Result<Option<String>> {
    let mut groups = IndexMap::<_, Vec<&Row>>::new();
    rows.iter().for_each(|row| groups.entry((row.get("experiment"), row.get("device"))).or_default().push(row));
    let (mut sections, mut found) = (Vec::new(), false);
    for ((experiment, device), mut rows) in groups {
        let goal = by.map_or_else(
            || Ok(Goal::default_for(rows.iter().copied())),
            |by| Goal::named(by, rows[0].header.names.iter()),
        )?;
        rows.sort_by(|a, b| goal.order(a, b));
        let title = printable(&format!("{experiment} on {device}"));
        let Some((low, high)) = goal.cost(rows[0]).and(goal.interval(rows[0])) else {
            sections.push(format!("{title}: no `ok` point has a number in `{}`", printable(&goal.column)));
            continue;
        };
        found = true;
        let ties: Vec<_> = rows
            .iter()
            .filter(|row| row.is_ok() && goal.interval(row).is_some_and(|other| other.0 <= high && low <= other.1))
            .collect();
        let line = |(rank, row): (usize, &&&Row)| {
            let (low, high) = goal.interval(row).unwrap_or_default();
            let interval = if low < high { format!("{} to {}", readable(low), readable(high)) } else { String::new() };
            vec![
                if rank == 0 { "best" } else { "tie" }.into(),
                row.describe(),
                goal.value(row).map_or(String::new(), readable),
                interval,
            ]
        };
        let shown = table(
            &["", "point", &goal.column, "95% interval"],
            ties.iter().enumerate().take(MOST_TIES_SHOWN).map(line),
            false,
        );
        let more = if ties.len() > MOST_TIES_SHOWN {
            format!("\n… and {} more ties", ties.len() - MOST_TIES_SHOWN)
        } else {
            String::new()
        };
        sections.push(format!("{title}, by {}:\n{shown}{more}", printable(&goal.describe(rows[0]))));
    }
    Ok(found.then(|| joined(sections, "\n\n")))
}
