//! Measures the size and the latency of each of a device's caches.

use super::built_in::{self, number_at};
use super::observer::Progress;
use super::rows::{Origin, layout};
use super::workers::Session;
use crate::device::caches::{Level, Rung, capacity_kib, levels};
use crate::device::ceilings::{Ceiling, Unit};
use crate::experiment::Space;
use crate::protocol::Task;
use crate::results::{Column, FileKind, Header, Row, Status};
use crate::support::error::Result;
use crate::support::text::size;
use std::collections::BTreeMap;

const EXPERIMENT: &str = "experiments/device/ladder.toml";
/// Leads the names of the tests of a cache between the first and the last, as in `cache_2_size`.
const MIDDLE_PREFIX: &str = "cache_";
const ROUGH_ON_CPU: &str = "rough, as a CPU shares its caches and its driver's own work hides the smallest";
/// The tests that every device has a row for.
pub const TESTS: [Ceiling; 5] = [
    Ceiling::FirstCacheSize,
    Ceiling::FirstCacheLatency,
    Ceiling::LastCacheSize,
    Ceiling::LastCacheLatency,
    Ceiling::MemoryLatency,
];

/// A cache, under the name with which its tests begin.
#[derive(Clone, Debug)]
pub struct Cache {
    pub name: String,
    pub kib: u64,
}

/// What the ladder found.
#[derive(Default)]
pub struct Hierarchy {
    /// The nearest first. A device's only cache is there twice, as the first and as the last.
    pub caches: Vec<Cache>,
    /// One for each size and each latency, with the headings of `peak`.
    pub rows: Vec<Row>,
    /// A rung that failed. Without it a cache could pass for the memory, so then nothing is found.
    pub failure: Option<Row>,
}

/// The rows of the working sets that have been timed, by their sizes in KiB.
struct Ladder<'a> {
    space: &'a Space,
    origin: &'a Origin,
    timed: BTreeMap<u64, Row>,
}

pub fn measure(session: &mut Session, origin: &Origin) -> Result<Hierarchy> {
    let space = &built_in::space(EXPERIMENT, Vec::new(), session.device())?;
    session.change_sources(vec![space.experiment.source.clone()])?;
    let mut ladder = Ladder { space, origin, timed: BTreeMap::new() };
    ladder.time(session, "finding the caches", u64::is_power_of_two)?;
    let rungs = ladder.rungs();
    let levels = levels(&rungs);
    let octaves: Vec<u64> = levels.windows(2).map(|pair| capacity_kib(pair[0], pair[1], &rungs)).collect();
    let is_at_an_edge = |kib: u64| octaves.iter().any(|octave| *octave < kib && kib < 2 * octave);
    ladder.time(session, "finding where they end", is_at_an_edge)?;
    Ok(ladder.hierarchy(&levels))
}

impl Ladder<'_> {
    fn time(&mut self, session: &mut Session, title: &str, is_wanted: impl Fn(u64) -> bool) -> Result<()> {
        let mut sizes = Vec::new();
        let mut tasks = Vec::new();
        for selected in self.space.selected(None).flatten() {
            let kib = number_at(&self.space.point(selected.index), "kib").unwrap_or_default() as u64;
            if is_wanted(kib) {
                sizes.push(kib);
                tasks.push(Task { index: selected.index, ..Task::default() });
            }
        }
        let header = layout([self.space], false).header(FileKind::Results);
        let progress = Progress::start(session.observer(), title, tasks.len() as u64);
        session.measure(&tasks, &mut |position, outcome| {
            let mut row = self.origin.row(&header, &self.space.point(tasks[position].index));
            outcome.fill(&mut row);
            progress.step(&format!("{}: {}", size(sizes[position] << 10), built_in::value_or_status(&row)));
            self.timed.insert(sizes[position], row);
            Ok(())
        })
    }

    /// A latency is a difference of two times, which a disturbance can make negative.
    fn rungs(&self) -> Vec<Rung> {
        let mut rungs = Vec::new();
        for (&kib, row) in &self.timed {
            if let Some(ns) = row.number(Column::Value).filter(|ns| row.is_ok() && *ns > 0.0) {
                rungs.push(Rung { kib, ns });
            }
        }
        rungs
    }

    fn hierarchy(&self, levels: &[Level]) -> Hierarchy {
        let mut found = Hierarchy::default();
        if let Some(failed) = self.timed.values().find(|row| !row.is_ok() || row.number(Column::Value).is_none()) {
            let cause = if failed.is_ok() { failed.text(Column::Notes) } else { failed.text(Column::Reason) };
            let mut row = self.origin.row(&Header::of_peaks(), &self.space.point(0));
            row.set(
                Column::Status,
                if failed.is_ok() || failed.status() == Status::Skipped { Status::Skipped } else { Status::Error },
            );
            row.set(Column::Reason, format!("the caches were not measured: at {}: {cause}", failed.describe()));
            return Hierarchy { failure: Some(row), ..found };
        }
        let rungs = self.rungs();
        for (position, pair) in levels.windows(2).enumerate() {
            let kib = capacity_kib(pair[0], pair[1], &rungs);
            for name in names_of(position, levels.len() - 1) {
                found.rows.push(self.row(&format!("{name}_size"), Unit::Kibibytes, kib, kib as f64));
                found.rows.push(self.row(&format!("{name}_latency"), Unit::Nanoseconds, pair[0].kib, pair[0].ns));
                found.caches.push(Cache { name, kib });
            }
        }
        if let Some(memory) = levels.last() {
            found.rows.push(self.row(Ceiling::MemoryLatency.name(), Unit::Nanoseconds, memory.kib, memory.ns));
        }
        found
    }

    fn row(&self, test: &str, unit: Unit, kib: u64, value: f64) -> Row {
        let mut row = self.timed[&kib].under(&Header::of_peaks());
        row.set(Column::Test, test);
        row.set(Column::Unit, unit.to_string());
        row.set(Column::Value, value);
        row.set(Column::Notes, if self.space.device.is_cpu() { ROUGH_ON_CPU } else { "" });
        row.set(Column::Point, format!("ladder kib={kib}"));
        row
    }
}

/// None unless this names a test of a cache between the first and the last.
pub fn unit_of_middle_test(test: &str) -> Option<Unit> {
    let (number, quantity) = test.strip_prefix(MIDDLE_PREFIX)?.split_once('_')?;
    number.parse::<u8>().ok()?;
    match quantity {
        "size" => Some(Unit::Kibibytes),
        "latency" => Some(Unit::Nanoseconds),
        "read" => Some(Unit::GbPerS),
        _ => None,
    }
}

fn names_of(position: usize, caches: usize) -> Vec<String> {
    let mut names = Vec::new();
    if position == 0 {
        names.push("first_cache".into());
    }
    if position + 1 == caches {
        names.push("last_cache".into());
    }
    if names.is_empty() {
        names.push(format!("{MIDDLE_PREFIX}{}", position + 1));
    }
    names
}
