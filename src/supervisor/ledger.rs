//! Turns outcomes into rows, and writes them with their samples and lines.

use crate::cli::terminal;
use crate::device::ceilings::Ceilings;
use crate::experiment::{Point, Space, WorkKind};
use crate::protocol::Outcome;
use crate::results::{AUDIT, Columns, Destination, Header, MIX, Output, ROOF, Row, Status};
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::text::{decimal, joined};
use crate::worker::RATES;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use strum::IntoEnumIterator;

/// The most rows that wait while every point so far is invalid.
const MOST_HELD: usize = 1000;

pub fn columns<'a>(spaces: impl IntoIterator<Item = &'a Space>, is_audit: bool) -> Columns {
    let mut columns = Columns::default();
    for space in spaces {
        let experiment = &space.experiment;
        columns.axes.extend(space.point(0).cells().into_iter().map(|(name, _)| name));
        columns.metrics.extend(experiment.metrics.iter().map(|(name, _)| name.clone()));
        columns.passes.extend(experiment.pass_columns());
        columns.optional.extend((!experiment.plot.is_empty()).then_some("plot"));
        for kind in WorkKind::iter().filter(|kind| experiment.passes.iter().any(|pass| pass.work[*kind].is_some())) {
            columns.optional.extend([kind.key(), RATES[kind as usize]]);
            columns.optional.extend(ROOF.into_iter().filter(|_| !Ceilings::load(&space.device).is_empty()));
        }
    }
    columns.optional.extend([&ROOF[..], &AUDIT, &MIX].concat().into_iter().filter(|_| is_audit));
    columns
}

/// Where and when a run took place.
pub struct Origin {
    host: String,
    started_at: String,
}

impl Origin {
    pub fn now() -> Self {
        let started_at = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        Self { host: gethostname::gethostname().to_string_lossy().into(), started_at }
    }

    /// A row that says which point it is, and nothing of how it went.
    pub fn row(&self, header: &Header, point: &Point) -> Row {
        let (experiment, device, cells) = (&point.space.experiment, &point.space.device, point.cells());
        let mut row = header.empty_row();
        row.set("axes", joined(cells.iter().map(|(name, _)| name), " "));
        cells.into_iter().for_each(|(name, cell)| row.set(&name, cell));
        for (column, cell) in [
            ("experiment", experiment.name.as_str()),
            ("device", &device.name),
            ("device_type", device.kind.name()),
            ("device_uuid", &device.uuid),
            ("driver", &device.driver),
            ("host", &self.host),
            ("runner_version", env!("CARGO_PKG_VERSION")),
            ("started_at", &self.started_at),
            ("plot", &experiment.plot),
        ] {
            row.set_own(column, cell);
        }
        row
    }
}

impl Outcome {
    pub fn fill(&self, row: &mut Row) {
        row.set("status", self.status.name());
        row.set("reason", joined(self.reason.lines(), " "));
        row.set("notes", self.notes.join("; "));
        row.set("point_id", &self.id);
        self.cells.iter().for_each(|(column, cell)| row.set_own(column, cell));
        self.metrics.iter().for_each(|(column, cell)| row.set(column, cell));
    }
}

/// The files of `--samples` and `--lines`.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub samples: Option<PathBuf>,
    pub lines: Option<PathBuf>,
}

pub struct Ledger {
    pub output: Output,
    pub origin: Origin,
    samples: Option<Output>,
    lines: Option<Output>,
    sources: HashMap<String, Vec<String>>,
    /// The first rows, while the experiment is at fault in all of them. If it stays so, no file is touched.
    held: Option<Vec<Row>>,
    first_diagnostic: Option<String>,
    pub has_superseded: bool,
}

impl Ledger {
    pub fn open(destination: &Destination, columns: &Columns, extras: &Extras) -> Result<Self> {
        let extra = |path: &Option<PathBuf>, own: &[&str]| {
            let renamed = own
                .iter()
                .map(|name| if columns.axes.contains(*name) { format!("result.{name}") } else { name.to_string() });
            let names = ["experiment", "device"]
                .map(String::from)
                .into_iter()
                .chain(columns.axes.iter().cloned())
                .chain(renamed);
            let header = Header::new(names.chain(["axes", "point_id"].map(String::from)));
            path.clone()
                .map(|path| Output::open(&Destination { path, resume: false, ..*destination }, header))
                .transpose()
        };
        let ledger = Self {
            output: Output::open(destination, columns.header())?,
            samples: extra(&extras.samples, &["sample", "time_ms"])?,
            lines: extra(&extras.lines, &["file", "line", "executions", "lane_use_pct", "work_pct", "source"])?,
            origin: Origin::now(),
            sources: HashMap::new(),
            held: Some(Vec::new()),
            first_diagnostic: None,
            has_superseded: false,
        };
        let takes_stdout =
            [&ledger.samples, &ledger.lines].into_iter().flatten().chain([&ledger.output]).any(Output::is_stdout);
        terminal::STDOUT_IS_TAKEN.store(takes_stdout, std::sync::atomic::Ordering::Relaxed);
        Ok(ledger)
    }

    pub fn blank(&self, point: &Point, number: u64, count: u64) -> Row {
        let mut row = self.origin.row(&self.output.header, point);
        row.set_own("point_number", number.to_string());
        row.set_own("point_count", count.to_string());
        row
    }

    /// The row that a resumed file has for the same point.
    pub fn earlier(&self, blank: &Row) -> Option<&Row> {
        Some(&self.output.earlier).filter(|earlier| !earlier.is_empty()).and_then(|earlier| earlier.get(&blank.key()))
    }

    /// Makes a point's row from its outcome, or takes its earlier one, and writes it if it is new or `review` changes it.
    pub fn settle(&mut self, mut row: Row, outcome: Option<&Outcome>, review: impl FnOnce(&mut Row)) -> Result<Row> {
        match outcome {
            Some(outcome) => outcome.fill(&mut row),
            None => row = self.earlier(&row).cloned().unwrap_or(row),
        }
        review(&mut row);
        match outcome {
            None if self.earlier(&row) == Some(&row) => self.release()?,
            _ => self.write(&row, outcome.unwrap_or(&Outcome::default()))?,
        }
        Ok(row)
    }

    fn write(&mut self, row: &Row, outcome: &Outcome) -> Result<()> {
        self.has_superseded |= self.earlier(row).is_some();
        if let Some(held) = &mut self.held {
            self.first_diagnostic = self.first_diagnostic.take().or_else(|| outcome.diagnostic.clone());
            let could_all_be_invalid = outcome.diagnostic.is_some() || outcome.status == Status::Skipped;
            if could_all_be_invalid && held.len() < MOST_HELD {
                held.push(row.clone());
                return Ok(());
            }
            if could_all_be_invalid {
                self.refuse_if_invalid()?;
            }
        }
        self.release()?;
        self.output.push(row)?;
        self.output.warnings.drain(..).for_each(|warning| terminal::warn(&warning));
        self.write_extras(row, outcome)
    }

    /// Whether the experiment was at fault in every point that could be tried so far.
    pub fn seems_invalid(&self) -> bool {
        self.held.is_some() && self.first_diagnostic.is_some()
    }

    fn refuse_if_invalid(&self) -> Result<()> {
        match self.first_diagnostic.as_ref().filter(|_| self.seems_invalid()) {
            Some(diagnostic) => Err(Error::rendered(diagnostic)),
            None => Ok(()),
        }
    }

    /// Ends the holding back, because a point is known to be valid.
    fn release(&mut self) -> Result<()> {
        self.held.take().into_iter().flatten().try_for_each(|row| self.output.push(&row))
    }

    fn write_extras(&mut self, row: &Row, outcome: &Outcome) -> Result<()> {
        let write = |output: &mut Output, cells: &[(&str, String)]| {
            let mut extra = row.under(&output.header);
            cells.iter().for_each(|(column, cell)| extra.set_own(column, cell));
            output.push(&extra)
        };
        if let Some(output) = &mut self.samples {
            (1..).zip(&outcome.samples).try_for_each(|(number, time): (u64, _)| {
                write(output, &[("sample", number.to_string()), ("time_ms", decimal(*time, 9))])
            })?;
        }
        let Some(output) = &mut self.lines else { return Ok(()) };
        for line in &outcome.lines {
            let read = || {
                files::read_text(Path::new(&line.file), 64 << 20)
                    .unwrap_or_default()
                    .lines()
                    .map(String::from)
                    .collect()
            };
            let source =
                self.sources.entry(line.file.clone()).or_insert_with(read).get((line.line as usize).wrapping_sub(1));
            let numbers =
                [("executions", line.executions), ("lane_use_pct", line.lane_use_pct), ("work_pct", line.work_pct)];
            let texts = [
                ("file", line.file.clone()),
                ("line", line.line.to_string()),
                ("source", source.map_or(String::new(), |text| text.chars().take(300).collect())),
            ];
            write(output, &[texts, numbers.map(|(column, number)| (column, decimal(number, 4)))].concat())?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.refuse_if_invalid()?;
        self.release()?;
        if std::mem::take(&mut self.has_superseded) {
            self.output.drop_superseded()?;
        }
        [&mut self.samples, &mut self.lines]
            .into_iter()
            .flatten()
            .chain([&mut self.output])
            .try_for_each(Output::finish)?;
        self.output.warnings.drain(..).for_each(|warning| terminal::warn(&warning));
        Ok(())
    }
}
