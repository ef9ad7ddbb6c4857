//! The files of `--samples` and `--lines`, which follow the results point for point.

use crate::protocol::{NO_LINES_NOTE, Outcome};
use crate::results::{Column, FileKind, Output, Preset, Row};
use crate::supervisor::rows::RowId;
use crate::support::error::Result;
use crate::support::files;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

const LARGEST_SOURCE: u64 = 64 << 20;
const LONGEST_SOURCE_LINE: usize = 300;
/// A row has six digits of a time, and a sample nine.
const ROUNDING: f64 = 1e-5;

/// A file with several rows for each timed point.
pub struct Details {
    pub output: Output,
    /// The rows of a resumed file, until it is known which stay.
    earlier: Vec<Row>,
    /// The rows that stay, for each point.
    kept: HashMap<RowId, Vec<Rc<Row>>>,
    /// The points that a stream has been given. It cannot take them back, so it gets none twice.
    streamed: HashSet<RowId>,
    /// The lines of each source file.
    sources: HashMap<String, Vec<String>>,
}

impl Details {
    pub fn new(output: Output) -> Self {
        Self { output, earlier: Vec::new(), kept: HashMap::new(), streamed: HashSet::new(), sources: HashMap::new() }
    }

    pub fn resume(&mut self, preset: Option<Preset>) -> Result<()> {
        if let Some(file) = self.output.file_mut() {
            self.earlier = file.resume(preset)?;
        }
        Ok(())
    }

    /// Keeps the rows of those points whose results stay.
    pub fn keep(&mut self, staying: &HashSet<RowId>) {
        let mut rows = Vec::new();
        let mut drops_rows = false;
        for row in std::mem::take(&mut self.earlier) {
            let id = RowId::of(&row);
            if staying.contains(&id) {
                let row = Rc::new(row);
                self.kept.entry(id).or_default().push(row.clone());
                rows.push(row);
            } else {
                drops_rows = true;
            }
        }
        if let Some(file) = self.output.file_mut() {
            file.keep(rows, drops_rows);
        }
    }

    /// Whether the resumed file has all that belongs to this timed row.
    pub fn covers(&self, result: &Row) -> bool {
        let kept = self.kept.get(&RowId::of(result)).map_or(&[][..], Vec::as_slice);
        if self.output.header().kind() == FileKind::Samples {
            return are_samples_of(result, kept);
        }
        !kept.is_empty() || result.number(Column::LaneUsePct).is_none() || result.has_note(NO_LINES_NOTE)
    }

    pub fn add(&mut self, result: &Row, outcome: &Outcome) -> Result<()> {
        if self.output.file().is_none() && !self.streamed.insert(RowId::of(result)) {
            return Ok(());
        }
        let blank = result.under(self.output.header());
        let mut rows = Vec::new();
        if self.output.header().kind() == FileKind::Samples {
            for (number, milliseconds) in (1u64..).zip(&outcome.samples) {
                let mut row = blank.clone();
                row.set(Column::Sample, number);
                row.set(Column::SampleTimeMs, *milliseconds);
                rows.push(row);
            }
        } else {
            for cells in &outcome.lines {
                let mut row = blank.clone();
                // These share their headings with the point's own figures, which a line must not inherit.
                for column in [Column::LineCoalescingPct, Column::LineBankWays, Column::LineAtomicWays] {
                    row.set(column, None::<f64>);
                }
                row.set_all(cells);
                row.set(Column::Source, self.source_of(&row));
                rows.push(row);
            }
        }
        if rows.is_empty() { Ok(()) } else { self.output.push(&rows) }
    }

    fn source_of(&mut self, line: &Row) -> Option<String> {
        let file = line.text(Column::File);
        let lines = self.sources.entry(file.into()).or_insert_with(|| read_lines(file));
        let position = (line.number(Column::Line)? as usize).checked_sub(1)?;
        Some(lines.get(position)?.chars().take(LONGEST_SOURCE_LINE).collect())
    }

    pub fn remove(&mut self, is_removed: impl Fn(&RowId) -> bool) -> Result<()> {
        match self.output.file_mut() {
            Some(file) => file.amend(|row| if is_removed(&RowId::of(&row)) { None } else { Some(row) }),
            None => Ok(()),
        }
    }
}

/// Another run of the same point may have left the samples, so they must agree with the row.
fn are_samples_of(result: &Row, samples: &[Rc<Row>]) -> bool {
    let least = samples.iter().filter_map(|sample| sample.number(Column::SampleTimeMs)).fold(f64::MAX, f64::min);
    result.number(Column::Samples) == Some(samples.len() as f64)
        && result.number(Column::TimeMinMs).is_some_and(|fastest| (least - fastest).abs() <= ROUNDING * fastest)
}

/// Ready SPIR-V may name a file that is not there.
fn read_lines(file: &str) -> Vec<String> {
    files::read_text(Path::new(file), LARGEST_SOURCE).unwrap_or_default().lines().map(String::from).collect()
}
