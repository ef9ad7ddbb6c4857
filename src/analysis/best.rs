//! Ranks rows by a column, and finds those that tie with the best.

use super::goal::Goal;
use super::group::{SweepName, grouped};
use crate::results::{Interval, Row};
use crate::support::error::Result;
use crate::support::text::{plain_table, printable, readable};

/// About a screenful.
const MOST_TIES_SHOWN: usize = 20;

/// An `ok` row with a number in the goal's column.
struct Ranked<'a> {
    row: &'a Row,
    value: f64,
    interval: Interval,
}

/// The best `ok` point of each experiment on each device, with its ties. None if there is no such point at all.
pub fn best(rows: &[Row], by: Option<&str>) -> Result<Option<String>> {
    let mut sections = Vec::new();
    let mut has_winner = false;
    for (sweep, rows) in grouped(rows, SweepName::of) {
        let goal = match by {
            Some(by) => Goal::named(by, &rows[0].header)?,
            None => Goal::default_for(rows.iter().copied()),
        };
        let title = printable(&sweep.to_string());
        let leaders = best_and_ties(rows, &goal);
        match leaders.first() {
            Some(winner) => {
                has_winner = true;
                let criterion = printable(&goal.describe(winner.row));
                sections.push(format!("{title}, by {criterion}:\n{}", leaders_table(&leaders, &goal)));
            }
            None => sections.push(format!("{title}: no `ok` point has a number in `{}`", printable(&goal.heading))),
        }
    }
    Ok(has_winner.then(|| sections.join("\n\n")))
}

/// The best row, and after it those whose intervals overlap its own.
fn best_and_ties<'a>(mut rows: Vec<&'a Row>, goal: &Goal) -> Vec<Ranked<'a>> {
    rows.sort_by(|a, b| goal.order(a, b));
    let mut leaders = Vec::<Ranked>::new();
    for row in rows {
        if row.is_ok()
            && let Some(value) = goal.value(row)
            && let Some(interval) = goal.interval(row)
            && leaders.first().is_none_or(|winner| overlap(winner.interval, interval))
        {
            leaders.push(Ranked { row, value, interval });
        }
    }
    leaders
}

fn overlap(a: Interval, b: Interval) -> bool {
    a.low <= b.high && b.low <= a.high
}

fn leaders_table(leaders: &[Ranked], goal: &Goal) -> String {
    let mut lines = Vec::new();
    for (position, leader) in leaders.iter().enumerate().take(MOST_TIES_SHOWN) {
        let rank = if position == 0 { "best" } else { "tie" };
        let Interval { low, high } = leader.interval;
        let interval = if low < high { format!("{} to {}", readable(low), readable(high)) } else { String::new() };
        lines.push(vec![rank.into(), leader.row.describe(), readable(leader.value), interval]);
    }
    let mut text = plain_table(&["", "point", &goal.heading, "95% interval"], lines);
    if leaders.len() > MOST_TIES_SHOWN {
        text += &format!("\n… and {} more ties", leaders.len() - MOST_TIES_SHOWN);
    }
    text
}
