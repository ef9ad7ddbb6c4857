//! What is said of one experiment on one device at the end. It keeps few rows, however many pass through.

use crate::analysis::Goal;
use crate::results::{Row, Status};
use crate::support::text::{duration, joined, printable, readable, table};
use std::collections::BTreeMap;

const MOST_ROWS_SHOWN: usize = 12;
const MOST_ROWS_KEPT: usize = 256;
const MOST_PROBLEMS_SHOWN: usize = 6;

#[derive(Default)]
pub struct Summary {
    pub counts: BTreeMap<Status, u64>,
    /// The best `ok` rows, with more than are shown in case some turn out suspect.
    kept: Vec<Row>,
    problems: Vec<(Status, String)>,
    metrics: Vec<String>,
}

/// A row's result in a few words.
pub fn outcome_text(row: &Row) -> String {
    let rates = [("gflops", "GFLOPS"), ("gops", "GOPS"), ("gb_per_s", "GB/s")];
    let rates =
        rates.into_iter().filter_map(|(column, unit)| Some(format!("{} {unit}", readable(row.own_number(column)?))));
    let figures = row.number("time_ms").map(duration).into_iter().chain(rates);
    format!(
        "{}: {}",
        row.describe(),
        joined((!row.is_ok()).then(|| row.get("status").to_owned()).into_iter().chain(figures), ", ")
    )
}

impl Summary {
    pub fn new(metrics: Vec<String>) -> Self {
        Self { metrics, ..Self::default() }
    }

    pub fn add(&mut self, row: &Row) {
        let status = row.status();
        *self.counts.entry(status).or_default() += 1;
        if status == Status::Ok {
            self.kept.push(row.clone());
        } else if self.counts[&status] <= MOST_PROBLEMS_SHOWN as u64 / 2 {
            self.problems.push((status, format!("{}: {}: {}", status.name(), row.describe(), row.get("reason"))));
        }
        if self.kept.len() >= 2 * MOST_ROWS_KEPT {
            self.rank();
            self.kept.truncate(MOST_ROWS_KEPT);
        }
    }

    /// Counts a row again that was `ok` when it was added.
    pub fn demote(&mut self, row: &Row) {
        self.kept.retain(|kept| kept.key() != row.key());
        self.counts.entry(Status::Ok).and_modify(|count| *count -= 1);
        self.add(row);
    }

    fn rank(&mut self) {
        let goal = Goal::default_for(self.kept.iter());
        self.kept.sort_by(|a, b| goal.order(a, b));
    }

    pub fn count(&self, wanted: impl Fn(Status) -> bool) -> u64 {
        self.counts.iter().filter(|(status, _)| wanted(**status)).map(|(_, count)| count).sum()
    }

    /// The exit status is 1 if a point failed or nothing was measured.
    pub fn failed(all: &[Self], strict: bool) -> bool {
        let count = |wanted: &dyn Fn(Status) -> bool| all.iter().map(|summary| summary.count(wanted)).sum::<u64>();
        count(&|status| status.is_failure() || (strict && status == Status::Suspect)) > 0
            || count(&|status| status <= Status::Suspect) == 0
    }

    pub fn tally(&self) -> String {
        let counts = self
            .counts
            .iter()
            .filter(|(_, count)| **count > 0)
            .map(|(status, count)| format!("{} {}", readable(*count as f64), status.name()));
        if self.counts.is_empty() { "no points".into() } else { joined(counts, ", ") }
    }

    /// The first rows of each status other than `ok`, with their reasons.
    pub fn warn(&self) {
        let line = |(status, text): &(Status, String)| {
            if *status == Status::Skipped {
                crate::cli::terminal::inform(text)
            } else {
                crate::cli::terminal::warn(text)
            }
        };
        self.problems.iter().for_each(line);
    }

    pub fn table(&mut self) -> Option<String> {
        let in_order = self.kept.clone();
        self.rank();
        let best = self.kept.first()?;
        let shows_all = in_order.len() <= MOST_ROWS_SHOWN;
        let shown = if shows_all { &in_order } else { &self.kept[..MOST_ROWS_SHOWN - 2] };
        let own = [
            "time_ms",
            "gflops",
            "gops",
            "gb_per_s",
            "upload_ms",
            "download_ms",
            "bound",
            "roof_pct",
            "lane_use_pct",
            "occupancy_pct",
        ];
        let own = own
            .into_iter()
            .filter_map(|column| best.header.names.get_index(best.header.own(column)?))
            .map(String::as_str);
        let figures: Vec<&str> = own
            .chain(self.metrics.iter().map(String::as_str).take(4))
            .filter(|column| shown.iter().any(|row| !row.get(column).is_empty()))
            .collect();
        let header: Vec<&str> = best.axes().map(|(name, _)| name).chain(figures.iter().copied()).collect();
        let cells = |row: &Row| {
            let figures =
                figures.iter().map(|column| row.number(column).map_or_else(|| row.get(column).into(), readable));
            row.axes().map(|(_, cell)| cell.chars().take(40).collect()).chain(figures).collect()
        };
        let caption = if shows_all { String::new() } else { format!("the best {}:\n", shown.len()) };
        Some(format!(
            "{caption}{}\nbest: {}",
            table(&header, shown.iter().map(cells), false),
            printable(&outcome_text(best))
        ))
    }
}
