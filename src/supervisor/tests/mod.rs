//! Whole runs against scripted workers.

mod ceilings;
mod edits;
mod faults;
mod judging;
mod losses;
mod problems;
mod resuming;
mod rounds;
mod winners;

use super::scripted::{Act, Script};
use super::{Files, Ledger, Run, Target, Tuning, Workers, layout};
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Shard, Space};
use crate::protocol::Options;
use crate::results::{Column, Destination, Layout, Row, StatusCounts, Table};
use crate::support::error::Result;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// A command line.
#[derive(Clone, Debug, Default)]
struct Command {
    /// The experiment's `[sweep]` table, and whatever follows it.
    sweep: String,
    /// An expression that stands for the shader: a point's id changes with it.
    version: String,
    settings: Vec<String>,
    filters: Vec<String>,
    devices: Vec<String>,
    shard: Option<Shard>,
    /// Makes it a search.
    budget: Option<usize>,
    problem: Vec<String>,
    rounds: Option<u32>,
    samples: bool,
    audit: bool,
    /// The results are written as to a pipe.
    streams: bool,
    /// The name of a second experiment, which is the same but for that.
    twin: Option<String>,
    resume: bool,
}

impl Command {
    fn sweeping(sweep: &str) -> Self {
        Self { sweep: sweep.into(), version: "1".into(), ..Self::default() }
    }

    fn resumed(&self) -> Self {
        Self { resume: true, ..self.clone() }
    }

    fn experiment(&self, name: &str) -> Arc<Experiment> {
        let Self { sweep, version, settings, filters, .. } = self.clone();
        let text = format!("[kernel]\ncode = ''\n[params]\nversion = '{version}'\n[sweep]\n{sweep}");
        let file = ExperimentFile { path: format!("{name}.toml").into(), text, settings, filters };
        Arc::new(Experiment::parse(file).unwrap().with_problem(&self.problem).unwrap())
    }
}

/// A folder of results.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn results(&self, is_stream: bool) -> Destination {
        let name = self.path("e.csv");
        if !is_stream {
            return Destination::File(name);
        }
        Destination::Stream { writer: Box::new(std::fs::File::create(&name).unwrap()), name }
    }

    fn run(&self, command: &Command, script: &Rc<Script>) -> Result<StatusCounts> {
        let mut workers = Workers::find(script, &**script, &command.devices)?;
        let mut spaces = Vec::new();
        for name in ["e"].into_iter().chain(command.twin.as_deref()) {
            for device in &workers.devices {
                spaces.push(Space::new(command.experiment(name), Arc::new(device.clone()), MOST_SWEPT_POINTS)?);
            }
        }
        let mut targets = Vec::new();
        for space in &spaces {
            targets.push(if command.budget.is_some() {
                Target::searched(space)?
            } else {
                Target::swept(space, command.shard)?
            });
        }
        let files = Files {
            results: self.results(command.streams),
            samples: command.samples.then(|| Destination::File(self.path("samples.csv"))),
            lines: None,
            preset: None,
            resume: command.resume,
        };
        let layout = Layout { rounds: command.rounds, ..layout(&spaces, command.audit) };
        let mut ledger = Ledger::open(files, &layout, &**script)?;
        let options = Options { audit: command.audit, ..Options::default() };
        let mut run = Run { workers: &mut workers, ledger: &mut ledger, options: &options };
        let mut counts = StatusCounts::default();
        match command.budget {
            Some(budget) => run.tune(&targets, &Tuning { budget, seed: 0, by: None }, &mut |tuned| {
                counts.add_all(&tuned.summary.counts);
                *script.winner.borrow_mut() = tuned.solved.first().map(|solved| solved.finalists[0].describe());
                Ok(())
            })?,
            None => run.sweep(&targets, &mut |swept| {
                counts.add_all(&swept.summary.counts);
                Ok(())
            })?,
        }
        Ok(counts)
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.path("e.csv")).unwrap_or_default()
    }

    fn rows(&self) -> Vec<Row> {
        rows_of(&self.path("e.csv"))
    }

    /// The rows of every earlier version of the results.
    fn history(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for entry in std::fs::read_dir(self.path("history")).into_iter().flatten() {
            let entry = entry.unwrap();
            if entry.file_name().to_string_lossy().starts_with("e.") {
                rows.extend(rows_of(&entry.path()));
            }
        }
        rows
    }

    /// Each row as `n status`.
    fn statuses(&self) -> Vec<String> {
        self.rows().iter().map(|row| format!("{} {}", row.text_under("n"), row.text(Column::Status))).collect()
    }
}

fn rows_of(path: &Path) -> Vec<Row> {
    if path.exists() { Table::read(path).unwrap().rows } else { Vec::new() }
}

/// Every point takes a millisecond.
fn steady() -> Rc<Script> {
    Script::new(|_| Act::Time(1.0))
}

/// For a run that must find all that it needs in the file.
fn forbidden() -> Rc<Script> {
    Script::new(|point| panic!("{} was measured", point.describe()))
}
