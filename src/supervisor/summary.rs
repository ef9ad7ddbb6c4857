//! What is said of one experiment on one device at the end. It keeps few rows, however many pass through.

use crate::analysis::{Goal, RATES};
use crate::results::Column;
use crate::results::{Row, Status, StatusCounts};
use crate::support::text::{duration, joined, printable, readable, table};

const MOST_ROWS_SHOWN: usize = 12;
const MOST_ROWS_KEPT: usize = 256;
const MOST_PROBLEMS_SHOWN: usize = 6;

#[derive(Default)]
pub struct Summary {
    pub counts: StatusCounts,
    /// The best `ok` rows, with more than are shown in case some turn out suspect.
    kept: Vec<Row>,
    problems: Vec<(Status, String)>,
    metrics: Vec<String>,
}

/// A row's result in a few words.
pub fn outcome_text(row: &Row) -> String {
    let rates =
        RATES.into_iter().filter_map(|column| Some(format!("{} {}", readable(row.number(column)?), column.unit())));
    let figures = row.number(Column::TimeMs).map(duration).into_iter().chain(rates);
    format!(
        "{}: {}",
        row.describe(),
        joined((!row.is_ok()).then(|| row.text(Column::Status).to_owned()).into_iter().chain(figures), ", ")
    )
}

impl Summary {
    pub fn new(metrics: Vec<String>) -> Self {
        Self { metrics, ..Self::default() }
    }

    pub fn add(&mut self, row: &Row) {
        let status = row.status();
        self.counts.add(status);
        if status == Status::Ok {
            self.kept.push(row.clone());
        } else if self.counts.of(status) <= MOST_PROBLEMS_SHOWN as u64 / 2 {
            self.problems
                .push((status, format!("{}: {}: {}", status.name(), row.describe(), row.text(Column::Reason))));
        }
        if self.kept.len() >= 2 * MOST_ROWS_KEPT {
            self.rank();
            self.kept.truncate(MOST_ROWS_KEPT);
        }
    }

    /// Counts a row again that was `ok` when it was added.
    pub fn demote(&mut self, row: &Row) {
        self.kept.retain(|kept| kept.key() != row.key());
        self.counts.remove(Status::Ok);
        self.add(row);
    }

    fn rank(&mut self) {
        let goal = Goal::default_for(self.kept.iter());
        self.kept.sort_by(|a, b| goal.order(a, b));
    }

    /// The exit status is 1 if a point failed or nothing was measured.
    pub fn failed(all: &[Self], strict: bool) -> bool {
        let mut counts = StatusCounts::default();
        all.iter().for_each(|summary| counts.add_all(&summary.counts));
        counts.matching(Status::is_failure) > 0
            || (strict && counts.of(Status::Suspect) > 0)
            || counts.matching(Status::is_timed) == 0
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
            Column::TimeMs,
            Column::Gflops,
            Column::Gops,
            Column::GbPerS,
            Column::UploadMs,
            Column::DownloadMs,
            Column::Bound,
            Column::RoofPct,
            Column::LaneUsePct,
            Column::OccupancyPct,
        ];
        let own = own.into_iter().filter_map(|column| best.header.heading(column));
        let figures: Vec<&str> = own
            .chain(self.metrics.iter().map(String::as_str).take(4))
            .filter(|column| shown.iter().any(|row| !row.text_under(column).is_empty()))
            .collect();
        let header: Vec<&str> = best.axes().map(|(name, _)| name).chain(figures.iter().copied()).collect();
        let cells = |row: &Row| {
            let figures = figures
                .iter()
                .map(|column| row.number_under(column).map_or_else(|| row.text_under(column).into(), readable));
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
