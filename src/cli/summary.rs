//! What is printed when a sweep, a search or `peak` is done with a device.

use super::terminal::Terminal;
use crate::analysis::{Question, Standings, Style};
use crate::device::Device;
use crate::expr::Value;
use crate::results::{Column, Row, Status, StatusCounts};
use crate::supervisor::{Fit, Observer, Solved, Summary, Swept, Tuned, headline, value_or_status};
use crate::support::error::Result;
use crate::support::text::{counted, joined, plain_table, printable, readable, shell_word};

/// A sweep with more `ok` rows shows only its best.
const MOST_ROWS_IN_ORDER: usize = 12;
const BEST_ROWS_SHOWN: usize = 10;
const MOST_WINNERS_SHOWN: usize = 40;
const MOST_METRICS_SHOWN: usize = 4;
const MOST_FITS_SHOWN: usize = 16;
const LONGEST_AXIS_CELL: usize = 40;
const LONGEST_REMARK: usize = 110;
const SHOWN_COLUMNS: [Column; 12] = [
    Column::TimeMs,
    Column::InvocationNs,
    Column::Gflops,
    Column::Gops,
    Column::GbPerS,
    Column::UploadMs,
    Column::DownloadMs,
    Column::Bound,
    Column::Cause,
    Column::RoofPct,
    Column::LaneUsePct,
    Column::OccupancyPct,
];

const MOST_COMPILED_SHOWN: usize = 20;
const COMPILED_COLUMNS: [Column; 6] = [
    Column::Registers,
    Column::SpillBytes,
    Column::BinaryBytes,
    Column::OccupancyPct,
    Column::OccupancyLimit,
    Column::SubgroupSize,
];

/// Prints the summary of each target of a run, and counts their rows.
pub struct Summaries<'a> {
    terminal: &'a Terminal,
    pub counts: StatusCounts,
    /// An experiment is at fault in the same way on every device.
    printed_errors: Vec<String>,
}

impl<'a> Summaries<'a> {
    pub fn new(terminal: &'a Terminal) -> Self {
        Self { terminal, counts: StatusCounts::default(), printed_errors: Vec::new() }
    }

    /// Prints the problems and the tally. For an invalid experiment it prints the error alone, and returns false.
    fn open(&mut self, title: &str, summary: &Summary) -> bool {
        self.counts.add_all(&summary.counts);
        if let Some(error) = summary.invalidity() {
            if !self.printed_errors.iter().any(|printed| printed == error) {
                self.terminal.print_error(error);
                self.printed_errors.push(error.into());
            }
            return false;
        }
        for row in &summary.problems {
            self.print_problem(row);
        }
        self.terminal.summarise(&format!("\n{title}: {}", summary.counts));
        true
    }

    fn print_problem(&self, row: &Row) {
        let text = format!("{}: {}: {}", row.status().name(), row.describe(), row.text(Column::Reason));
        if row.status() == Status::Skipped {
            self.terminal.inform(&text);
        } else {
            self.terminal.warn(&text);
        }
    }

    pub fn print_sweep(&mut self, swept: &Swept) {
        if !self.open(&swept.title, &swept.summary) {
            return;
        }
        if let Some(table) = table_of_rows(&swept.summary, &swept.metrics) {
            self.terminal.summarise(&table);
        }
        self.print_fits(&swept.fits);
        for verdict in &swept.verdicts {
            let lines: String = verdict.lines.iter().map(|line| format!("\n  {}", printable(line))).collect();
            self.terminal.summarise(&format!("\n{}{lines}", printable(&verdict.headline)));
        }
    }

    fn print_fits(&self, fits: &[Fit]) {
        for fit in fits.iter().take(MOST_FITS_SHOWN) {
            self.terminal.summarise(&fit.to_string());
        }
        if fits.len() > MOST_FITS_SHOWN {
            self.terminal.summarise(&format!("… and {} more series", fits.len() - MOST_FITS_SHOWN));
        }
    }

    /// Ends with a line of flags for each problem.
    pub fn print_search(&mut self, tuned: &Tuned, by: Option<&str>) -> Result<()> {
        if !self.open(&tuned.title, &tuned.summary) {
            return Ok(());
        }
        let all = Standings::of_each_sweep(&tuned.rows, Question { by, per: &[] })?;
        match (&tuned.solved[..], all.first()) {
            ([], _) => {}
            ([_, ..], Some(standings)) if !standings.problem.is_empty() => {
                self.terminal.summarise(&format!("{}\nthe winners:", standings.render(Style::Plain)));
            }
            ([Solved { finalists, .. }, ..], _) => {
                let listing = joined(finalists.iter().map(|row| format!("  {}", printable(&headline(row)))), "\n");
                let goal = printable(&tuned.goal.describe(&finalists[0]));
                self.terminal.summarise(&format!("the finalists, by {goal}:\n{listing}\nthe winner:"));
            }
        }
        for solved in &tuned.solved {
            self.terminal.answer(&joined(solved.winner.iter().map(|(name, value)| set_flag(name, value)), " "))?;
        }
        Ok(())
    }

    /// `rows` are those of one device, and not empty.
    pub fn print_compiled(&mut self, rows: &[Row]) {
        let mut counts = StatusCounts::default();
        for row in rows {
            counts.add(row.status());
        }
        self.counts.add_all(&counts);
        for row in rows.iter().filter(|row| !row.is_ok()).take(MOST_ROWS_IN_ORDER) {
            self.print_problem(row);
        }
        let title = format!("{} for {}", rows[0].text(Column::Experiment), rows[0].text(Column::Device));
        self.terminal.summarise(&format!("\n{}: {counts}", printable(&title)));
        let built: Vec<&Row> = rows.iter().filter(|row| row.is_ok()).collect();
        let Some(first) = built.first() else { return };
        self.terminal.summarise(&table(&built[..built.len().min(MOST_COMPILED_SHOWN)], &COMPILED_COLUMNS, &[]));
        if built.len() > MOST_COMPILED_SHOWN {
            self.terminal.summarise(&format!("… and {} more", built.len() - MOST_COMPILED_SHOWN));
        }
        if !first.text(Column::Notes).is_empty() {
            self.terminal.summarise(&printable(first.text(Column::Notes)));
        }
    }

    pub fn print_peaks(&mut self, device: &Device, rows: &[Row]) {
        for row in rows {
            self.counts.add(row.status());
        }
        let table = plain_table(&["test", "value", "unit", "winning point"], rows.iter().map(peak_cells));
        self.terminal.summarise(&format!("\n{}\n{table}", printable(&device.title())));
    }
}

fn set_flag(name: &str, value: &Value) -> String {
    let value = match value {
        // A lone list would be taken for several values of the axis.
        Value::List(_) | Value::Table(_) => format!("[{}]", value.toml()),
        _ => value.toml(),
    };
    format!("--set {}", shell_word(&format!("{name}={value}")))
}

fn peak_cells(row: &Row) -> Vec<String> {
    let unit = if row.is_ok() { row.text(Column::Unit) } else { "" };
    let remark = match row.text(Column::Point).split_once(' ') {
        Some((_experiment, axes)) => axes,
        None => row.text(Column::Reason),
    };
    let remark = remark.chars().take(LONGEST_REMARK).collect();
    vec![row.text(Column::Test).into(), value_or_status(row), unit.into(), remark]
}

/// None if no row is `ok`.
fn table_of_rows(summary: &Summary, metrics: &[String]) -> Option<String> {
    let ranked = summary.ranked();
    let best = ranked.first()?;
    let standings = summary.standings();
    let has_problems = !best.text(Column::Problem).is_empty();
    let mut shown: Vec<&Row> = summary.ok_rows.iter().collect();
    let mut parts = Vec::new();
    if has_problems && standings.is_none() {
        return Some("there are too many points to rank here: use `runner best`".into());
    }
    let winners = standings.as_ref().map_or(&[][..], |standings| &standings.winners);
    if shown.len() > MOST_ROWS_IN_ORDER && has_problems {
        shown = winners.iter().take(MOST_WINNERS_SHOWN).map(|winner| winner.row).collect();
        parts.push(format!(
            "the best of each problem{}:",
            if shown.len() < winners.len() { ", for the first of them" } else { "" }
        ));
    } else if shown.len() > MOST_ROWS_IN_ORDER {
        shown = ranked.iter().take(BEST_ROWS_SHOWN).collect();
        parts.push(format!("the best {}:", shown.len()));
    }
    parts.push(table(&shown, &SHOWN_COLUMNS, metrics));
    if !has_problems {
        let ties = winners.first().map_or(0, |winner| winner.ties.len());
        parts.push(format!("best: {}{}", printable(&headline(best)), tied_with(ties)));
    } else if summary.ok_rows.len() <= MOST_ROWS_IN_ORDER && winners.len() < shown.len() {
        for winner in winners {
            parts.push(format!("best: {}{}", printable(&headline(winner.row)), tied_with(winner.ties.len())));
        }
    }
    parts.extend(standings.iter().flat_map(Standings::remarks).map(|remark| printable(&remark)));
    Some(parts.join("\n"))
}

fn tied_with(others: usize) -> String {
    if others == 0 { String::new() } else { format!("; it ties with {}", counted(others as u64, "other")) }
}

/// `rows` is not empty.
fn table(rows: &[&Row], columns: &[Column], metrics: &[String]) -> String {
    let mut figures: Vec<&str> = columns.iter().filter_map(|column| rows[0].header.heading(*column)).collect();
    figures.extend(metrics.iter().take(MOST_METRICS_SHOWN).map(String::as_str));
    figures.retain(|heading| rows.iter().any(|row| !row.text_under(heading).is_empty()));
    let mut header: Vec<&str> = rows[0].axes().map(|(name, _)| name).collect();
    header.extend(&figures);
    plain_table(&header, rows.iter().map(|row| cells_of(row, &figures)))
}

fn cells_of(row: &Row, figures: &[&str]) -> Vec<String> {
    let mut cells: Vec<String> = row.axes().map(|(_, cell)| cell.chars().take(LONGEST_AXIS_CELL).collect()).collect();
    for heading in figures {
        cells.push(match row.number_under(heading) {
            Some(number) => readable(number),
            None => row.text_under(heading).into(),
        });
    }
    cells
}
