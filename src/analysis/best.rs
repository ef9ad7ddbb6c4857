//! Ranks rows by a column, and finds those that tie with the best.

use super::Goal;
use crate::results::Column;
use crate::results::{Interval, Row};
use crate::support::error::Result;
use crate::support::text::{joined, printable, readable, table};
use indexmap::IndexMap;

const MOST_TIES_SHOWN: usize = 20;

/// The best `ok` point of each experiment on each device, with its ties. None if there is no such point at all.
pub fn best(rows: &[Row], by: Option<&str>) -> Result<Option<String>> {
    let mut groups = IndexMap::<_, Vec<&Row>>::new();
    rows.iter()
        .for_each(|row| groups.entry((row.text(Column::Experiment), row.text(Column::Device))).or_default().push(row));
    let (mut sections, mut found) = (Vec::new(), false);
    for ((experiment, device), mut rows) in groups {
        let goal =
            by.map_or_else(|| Ok(Goal::default_for(rows.iter().copied())), |by| Goal::named(by, &rows[0].header))?;
        rows.sort_by(|a, b| goal.order(a, b));
        let title = printable(&format!("{experiment} on {device}"));
        let Some(Interval { low, high }) = goal.cost(rows[0]).and(goal.interval(rows[0])) else {
            sections.push(format!("{title}: no `ok` point has a number in `{}`", printable(&goal.heading)));
            continue;
        };
        found = true;
        let ties: Vec<_> = rows
            .iter()
            .filter(|row| row.is_ok() && goal.interval(row).is_some_and(|other| other.low <= high && low <= other.high))
            .collect();
        let line = |(rank, row): (usize, &&&Row)| {
            let Interval { low, high } = goal.interval(row).unwrap_or_default();
            let interval = if low < high { format!("{} to {}", readable(low), readable(high)) } else { String::new() };
            vec![
                if rank == 0 { "best" } else { "tie" }.into(),
                row.describe(),
                goal.value(row).map_or(String::new(), readable),
                interval,
            ]
        };
        let shown = table(
            &["", "point", &goal.heading, "95% interval"],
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
