//! The files that a run writes.
//!
//! Whenever the process is killed, the results hold at most one row for each point, and rows of one version of the
//! experiment: outdated rows leave before the first new one arrives, and a row is replaced only by rewriting the
//! file in one step. A point's samples and lines are written before its row, so a row vouches for them.

mod details;
mod order;

use super::observer::Observer;
use super::rows::{Origin, RowId};
use crate::protocol::{NOT_COUNTED_NOTE, Outcome};
use crate::results::{Column, CsvFile, Destination, FileKind, Header, Layout, Output, Presence, Preset, Row, Status};
use crate::support::error::{Error, Kind, Result};
use details::Details;
use indexmap::IndexMap;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Instant;

/// The most rows that wait while every point so far is invalid.
const MOST_HELD: usize = 1000;
/// Replacements wait until this many times the last rewrite has passed, so that a large file is not rewritten for each.
const PAUSE_BETWEEN_REWRITES: u32 = 10;

/// Where a run's rows go.
pub struct Files {
    pub results: Destination,
    pub samples: Option<Destination>,
    pub lines: Option<Destination>,
    /// None keeps a resumed file's own.
    pub preset: Option<Preset>,
    pub resume: bool,
}

/// A newer timing of a point whose row is in the file, and still holds.
struct Replacement {
    row: Row,
    outcome: Outcome,
}

/// The first rows, while the experiment is at fault in all that were tried. If it stays so, no file is touched.
#[derive(Default)]
struct Held {
    rows: Vec<Row>,
    first_diagnostic: Option<String>,
}

/// Owns the results of a run, and their samples and lines.
pub struct Ledger<'a> {
    pub origin: Origin,
    results: Output,
    details: Vec<Details>,
    observer: &'a dyn Observer,
    is_audit: bool,
    /// The visits that each point gets, where there are several.
    pub(super) rounds: Option<u32>,
    /// The rows of a resumed file, until it is known which stay.
    earlier: Vec<Row>,
    held: Option<Held>,
    replacements: IndexMap<RowId, Replacement>,
    next_rewrite: Instant,
    /// As a CSV of their own, the rows that did not fit in the file.
    pub unwritten: Vec<u8>,
}

impl<'a> Ledger<'a> {
    pub fn open(files: Files, layout: &Layout, observer: &'a dyn Observer) -> Result<Self> {
        let preset = files.preset.unwrap_or_default();
        let mut results = Output::open(files.results, layout.header(FileKind::Results), preset)?;
        let mut earlier = Vec::new();
        if files.resume {
            let needs_file = || Error::invalid("--resume needs a file").help("name one with --out");
            earlier = results.file_mut().ok_or_else(needs_file)?.resume(files.preset)?;
        }
        let mut details = Vec::new();
        for (kind, destination) in [(FileKind::Samples, files.samples), (FileKind::Lines, files.lines)] {
            let Some(destination) = destination else { continue };
            let mut opened = Details::new(Output::open(destination, layout.header(kind), preset)?);
            if files.resume {
                opened.resume(files.preset)?;
            }
            details.push(opened);
        }
        Ok(Self {
            origin: Origin::now(),
            results,
            details,
            observer,
            is_audit: layout.conditions.contains(&Presence::IfAudit),
            rounds: layout.rounds,
            earlier,
            held: Some(Held::default()),
            replacements: IndexMap::new(),
            next_rewrite: Instant::now(),
            unwritten: Vec::new(),
        })
    }

    pub fn header(&self) -> &Header {
        self.results.header()
    }

    /// None if the results go to a stream.
    pub fn file(&self) -> Option<&CsvFile> {
        self.results.file()
    }

    /// The rows of a resumed file. [`Self::keep`] must follow.
    pub(super) fn take_earlier(&mut self) -> Vec<Row> {
        std::mem::take(&mut self.earlier)
    }

    /// Sets the earlier rows that stay. The file changes only once there is something to add to it.
    pub(super) fn keep(&mut self, rows: Vec<Rc<Row>>, drops_rows: bool) {
        if !self.details.is_empty() {
            let staying: HashSet<RowId> =
                rows.iter().filter(|row| row.status().is_timed()).map(|row| RowId::of(row)).collect();
            for details in &mut self.details {
                details.keep(&staying);
            }
        }
        if let Some(file) = self.results.file_mut() {
            file.keep(rows, drops_rows);
        }
    }

    /// Whether an earlier row comes with all that this run asks for: its rounds, samples, counts and lines.
    pub(super) fn is_complete(&self, row: &Row) -> bool {
        if !row.status().is_timed() {
            return true;
        }
        let was_audited = row.number(Column::CountedFlops).is_some() || row.has_note(NOT_COUNTED_NOTE);
        let has_rounds = row.number(Column::Rounds).unwrap_or(1.0) >= self.rounds.unwrap_or(1).into();
        (was_audited || !self.is_audit) && has_rounds && self.details.iter().all(|details| details.covers(row))
    }

    /// Writes a point's row. `replaces` is the row that the file has for it, which only a real result displaces.
    pub(super) fn record(&mut self, row: &Row, outcome: &Outcome, replaces: Option<&Row>) -> Result<()> {
        if let Some(old) = replaces {
            if outcome.id.is_some() && self.file().is_some() {
                self.replacements.insert(RowId::of(old), Replacement { row: row.clone(), outcome: outcome.clone() });
            }
            return if Instant::now() >= self.next_rewrite { self.flush() } else { Ok(()) };
        }
        if self.hold(row, outcome)? {
            return Ok(());
        }
        self.release()?;
        // A measured row is worth writing even if its details are not.
        let detailed = self.add_details(row, outcome);
        self.push(std::slice::from_ref(row))?;
        detailed
    }

    fn hold(&mut self, row: &Row, outcome: &Outcome) -> Result<bool> {
        let Some(held) = &mut self.held else { return Ok(false) };
        if outcome.diagnostic.is_none() && outcome.status != Status::Skipped {
            return Ok(false);
        }
        if held.first_diagnostic.is_none() {
            held.first_diagnostic.clone_from(&outcome.diagnostic);
        }
        if held.rows.len() < MOST_HELD {
            held.rows.push(row.clone());
            return Ok(true);
        }
        match &held.first_diagnostic {
            Some(diagnostic) => Err(Error::rendered(diagnostic)),
            None => Ok(false),
        }
    }

    /// Ends the holding back, because a point is known to be valid.
    pub(super) fn release(&mut self) -> Result<()> {
        match self.held.take() {
            Some(held) if !held.rows.is_empty() => self.push(&held.rows),
            _ => Ok(()),
        }
    }

    fn add_details(&mut self, row: &Row, outcome: &Outcome) -> Result<()> {
        for details in &mut self.details {
            details.add(row, outcome)?;
        }
        Ok(())
    }

    fn push(&mut self, rows: &[Row]) -> Result<()> {
        let pushed = self.results.push(rows);
        self.pass_on_warnings();
        pushed.map_err(|error| self.rescue(rows, error))
    }

    fn rescue(&mut self, rows: &[Row], error: Error) -> Error {
        if error.kind() == Kind::ClosedPipe {
            return error;
        }
        self.unwritten.extend(self.results.as_whole_csv(rows));
        error
    }

    fn pass_on_warnings(&mut self) {
        let details = self.details.iter_mut().map(|details| &mut details.output);
        for warning in details.chain([&mut self.results]).flat_map(Output::take_warnings) {
            self.observer.warn(&warning);
        }
    }

    /// Writes the replacements that are waiting.
    pub fn flush(&mut self) -> Result<()> {
        let replacements = std::mem::take(&mut self.replacements);
        if replacements.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        if let Err(error) = self.write_replacements(&replacements) {
            let rows: Vec<Row> = replacements.into_values().map(|replacement| replacement.row).collect();
            return Err(self.rescue(&rows, error));
        }
        self.next_rewrite = Instant::now() + PAUSE_BETWEEN_REWRITES * started.elapsed();
        Ok(())
    }

    fn write_replacements(&mut self, replacements: &IndexMap<RowId, Replacement>) -> Result<()> {
        self.release()?;
        for details in &mut self.details {
            details.remove(|id| replacements.contains_key(id))?;
            for Replacement { row, outcome } in replacements.values() {
                details.add(row, outcome)?;
            }
        }
        let Some(file) = self.results.file_mut() else { return Ok(()) };
        file.archive()?;
        file.amend(|row| match replacements.get(&RowId::of(&row)) {
            Some(replacement) => Some(replacement.row.clone()),
            None => Some(row),
        })
    }

    /// Changes rows that are written already. A stream's are out of reach.
    pub(super) fn amend(&mut self, mut change: impl FnMut(&mut Row, &Origin)) -> Result<()> {
        self.flush()?;
        let Some(file) = self.results.file_mut() else { return Ok(()) };
        file.amend(|mut row| {
            change(&mut row, &self.origin);
            Some(row)
        })
    }

    /// Whether the experiment was at fault in every point that was tried, so that no file is touched.
    pub fn is_invalid(&self) -> bool {
        self.held.as_ref().is_some_and(|held| held.first_diagnostic.is_some())
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.is_invalid() {
            return Ok(());
        }
        self.release()?;
        self.flush()?;
        for details in &mut self.details {
            details.output.finish()?;
        }
        self.results.finish()?;
        if let Some(file) = self.results.file_mut()
            && file.is_resumed()
            && file.is_written()
        {
            file.reorder(order::sort)?;
        }
        self.pass_on_warnings();
        Ok(())
    }
}
