//! Turns outcomes into rows, and writes them with their samples and lines.

use crate::cli::terminal;
use crate::device::ceilings::Ceilings;
use crate::experiment::{Point, Space, WorkKind};
use crate::protocol::Outcome;
use crate::results::Column;
use crate::results::{Cell, Destination, FileKind, Header, Layout, Output, PointId, Presence, Row, Status};
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::text::joined;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use strum::IntoEnumIterator;

/// The most rows that wait while every point so far is invalid.
const MOST_HELD: usize = 1000;

pub fn columns<'a>(spaces: impl IntoIterator<Item = &'a Space>, is_audit: bool) -> Layout {
    let mut columns = Layout::default();
    for space in spaces {
        let experiment = &space.experiment;
        columns.axes.extend(space.point(0).cells().into_iter().map(|(name, _)| name));
        columns.metrics.extend(experiment.metrics.iter().map(|(name, _)| name.clone()));
        columns.passes.extend(experiment.pass_columns());
        columns.conditions.extend((!experiment.plot.is_empty()).then_some(Presence::IfPlot));
        for kind in WorkKind::iter().filter(|kind| experiment.passes.iter().any(|pass| pass.work[*kind].is_some())) {
            columns.conditions.insert(kind.amount_column().definition().presence);
            columns
                .conditions
                .extend([Presence::IfRoof].into_iter().filter(|_| !Ceilings::load(&space.device).is_empty()));
        }
    }
    columns.conditions.extend([Presence::IfRoof, Presence::IfAudit].into_iter().filter(|_| is_audit));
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
        let mut row = Row::empty(header);
        row.set(Column::Axes, joined(cells.iter().map(|(name, _)| name), " "));
        cells.into_iter().for_each(|(name, cell)| row.set_under(&name, cell));
        for (column, cell) in [
            (Column::Experiment, experiment.name.as_str()),
            (Column::Device, &device.name),
            (Column::DeviceType, device.kind.name()),
            (Column::DeviceUuid, &device.uuid),
            (Column::Driver, &device.driver),
            (Column::Host, &self.host),
            (Column::RunnerVersion, env!("CARGO_PKG_VERSION")),
            (Column::StartedAt, &self.started_at),
            (Column::Plot, &experiment.plot),
        ] {
            row.set(column, cell);
        }
        row
    }
}

impl Outcome {
    pub fn fill(&self, row: &mut Row) {
        row.set(Column::Status, self.status.name());
        row.set(Column::Reason, joined(self.reason.lines(), " "));
        row.set(Column::Notes, self.notes.join("; "));
        row.set(Column::PointId, self.id.as_ref().map_or(PointId::TRY_AGAIN, PointId::as_str));
        row.set_all(&self.cells);
        self.pass_ms.iter().for_each(|(pass, time)| row.set_pass_time(pass, *time));
        self.metrics.iter().for_each(|(column, cell)| row.set_under(column, cell.spelt()));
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
    pub fn open(destination: &Destination, columns: &Layout, extras: &Extras) -> Result<Self> {
        let extra = |path: &Option<PathBuf>, kind| {
            let header = columns.header(kind);
            path.clone()
                .map(|path| Output::open(&Destination { path, resume: false, ..*destination }, header))
                .transpose()
        };
        let ledger = Self {
            output: Output::open(destination, columns.header(FileKind::Results))?,
            samples: extra(&extras.samples, FileKind::Samples)?,
            lines: extra(&extras.lines, FileKind::Lines)?,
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
        row.set(Column::PointNumber, number.to_string());
        row.set(Column::PointCount, count.to_string());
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
        if let Some(output) = &mut self.samples {
            for (number, time) in (1u64..).zip(&outcome.samples) {
                let mut sample = row.under(&output.header);
                sample.set(Column::Sample, number);
                sample.set(Column::SampleTimeMs, *time);
                output.push(&sample)?;
            }
        }
        let Some(output) = &mut self.lines else { return Ok(()) };
        for cells in &outcome.lines {
            let mut line = row.under(&output.header);
            line.set_all(cells);
            if let (Cell::Text(file), Cell::Integer(number)) = (cells.get(Column::File), cells.get(Column::Line)) {
                let read = || {
                    files::read_text(Path::new(file), 64 << 20).unwrap_or_default().lines().map(String::from).collect()
                };
                let source =
                    self.sources.entry(file.clone()).or_insert_with(read).get((*number as usize).wrapping_sub(1));
                line.set(Column::Source, source.map(|text| text.chars().take(300).collect::<String>()));
            }
            output.push(&line)?;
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
