//! `runner peak`: searches the shipped peak experiments for each of a device's ceilings.

use super::built_in::{self, text_at, value_or_status};
use super::costs;
use super::ladder::{self, Cache, Hierarchy, unit_of_middle_test};
use super::observer::Progress;
use super::rows::{Origin, layout};
use super::saved;
use super::workers::{Session, Workers};
use crate::analysis::Goal;
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings, Figures, Unit};
use crate::experiment::{Point, Space};
use crate::protocol::{Effort, Options, Setup, Task};
use crate::results::{Cell, Column, FileKind, Header, Row, Status, describe_axes};
use crate::support::error::{Result, unknown};
use crate::support::text::joined;
use indexmap::IndexMap;
use strum::IntoEnumIterator;

/// The experiments in `experiments/peak` that need to know nothing of the device,
const FIRST_EXPERIMENTS: [&str; 6] = ["arithmetic", "functions", "shared", "latency", "subgroup", "transfer"];
/// and the tests of the others, which are sized by its caches.
const SIZED_BY_CACHES: [Ceiling; 6] = [
    Ceiling::FirstCacheRead,
    Ceiling::LastCacheRead,
    Ceiling::MemoryRead,
    Ceiling::MemoryWrite,
    Ceiling::MemoryCopy,
    Ceiling::ImageRead,
];
const ON_GPU: Final = Final { near: 0.03, most: 2, visits: 1 };
/// A CPU shares its cores, and a moment in which one of two is taken halves a figure.
const ON_CPU: Final = Final { near: 0.5, most: 2, visits: 2 };
/// Leads the names of the tests that exist only where a device lists their matrix type.
const MATRIX_PREFIX: &str = "matrix_";

/// Which candidates are timed in full: those so `near` the best of the coarse round, up to the `most`, so many times.
struct Final {
    near: f64,
    most: usize,
    visits: usize,
}

/// One point of the peak experiments.
#[derive(Clone)]
struct Candidate {
    test: String,
    unit: Unit,
    task: Task,
    row: Row,
}

impl Candidate {
    fn goal(&self) -> Goal {
        let higher_is_better = !self.unit.is_time();
        Goal { heading: Column::Value.name().into(), own: Some(Column::Value), higher_is_better }
    }

    fn cost(&self) -> Option<f64> {
        self.goal().cost(&self.row)
    }
}

pub fn check_names(only: &[String]) -> Result<()> {
    for name in only {
        if !name.starts_with(MATRIX_PREFIX) && unit_of_middle_test(name).is_none() && name.parse::<Ceiling>().is_err() {
            return Err(unknown("test", name, Ceiling::iter().map(Ceiling::name)));
        }
    }
    Ok(())
}

/// What a search for some tests found.
pub(super) struct Found {
    /// One for each test that was asked for.
    pub rows: Vec<Row>,
    /// What is to be saved, with the sizes of the caches if the tests needed them. One that failed is left out.
    pub figures: Figures,
}

/// Measures the tests in `only`, or all, saves the ceilings, and returns a row for each test.
pub fn find(workers: &mut Workers, device: &Device, only: &[String], options: Options) -> Result<Vec<Row>> {
    let Found { rows, figures } = measure_tests(workers, device, only, options)?;
    if only.is_empty() {
        costs::forget(device);
    }
    saved::save(workers, device, &figures);
    saved::warn_of_refused(workers, device, &Ceilings::load(device));
    Ok(rows)
}

pub(super) fn measure_tests(
    workers: &mut Workers,
    device: &Device,
    only: &[String],
    options: Options,
) -> Result<Found> {
    let origin = Origin::now();
    let setup = Setup { device: device.clone(), sources: Vec::new(), options, ceilings: Ceilings::default() };
    let mut session = Session::new(workers, setup);
    let spaces = FIRST_EXPERIMENTS.iter().map(|name| peak_space(name, None, device)).collect::<Result<Vec<_>>>()?;
    let mut measured = search(&mut session, &spaces, only, &origin, &format!("searching {}", device.title()))?;
    let Hierarchy { caches, rows, failure } = hierarchy(&mut session, only, &origin)?;
    measured.extend(search(&mut session, &spaces_sized_by(&caches, device)?, only, &origin, "searching its memory")?);
    // Last of all: for a moment after these, an H100 runs everything 5% faster than it can keep up.
    let matrices = [peak_space("matrix", None, device)?];
    measured.extend(search(&mut session, &matrices, only, &origin, "searching its matrices")?);
    measured.extend(rows.into_iter().map(|row| (row.text(Column::Test).to_owned(), row)));
    session.pass_worker_on()?;

    let mut found = Found { rows: Vec::new(), figures: Figures::new() };
    for (test, unit) in tests(only, &measured) {
        let mut row = match (measured.get(&test), &failure) {
            (Some(row), _) => row.clone(),
            (None, Some(failure)) if !test.starts_with(MATRIX_PREFIX) => failure.clone(),
            (None, _) => row_of_absent(&test, origin.row(&Header::of_peaks(), &spaces[0].point(0))),
        };
        row.set(Column::Experiment, "peak");
        row.set(Column::Test, test.as_str());
        row.set(Column::Unit, unit.to_string());
        row.set(Column::Axes, Column::Test.name());
        row.set(Column::Plot, "x=test y=value facet=unit");
        found.rows.push(row);
    }
    for row in measured.values().chain(&found.rows) {
        if row.is_ok() || row.status() == Status::Skipped {
            found.figures.insert(row.text(Column::Test).into(), row.number(Column::Value));
        }
    }
    Ok(found)
}

fn peak_space(name: &str, setting: Option<String>, device: &Device) -> Result<Space> {
    built_in::space(format!("experiments/peak/{name}.toml"), Vec::from_iter(setting), device)
}

/// Measures the caches if they are asked for, or are needed and not saved.
fn hierarchy(session: &mut Session, only: &[String], origin: &Origin) -> Result<Hierarchy> {
    let saved = Ceilings::load(session.device());
    let wants_any = |tests: &[Ceiling]| tests.iter().any(|test| is_wanted(test.name(), only));
    if wants_any(&ladder::TESTS)
        || only.iter().any(|test| unit_of_middle_test(test).is_some())
        || (wants_any(&SIZED_BY_CACHES) && !saved.was_tried(Ceiling::LastCacheSize))
    {
        return ladder::measure(session, origin);
    }
    let mut hierarchy = Hierarchy::default();
    for test in [Ceiling::FirstCacheSize, Ceiling::LastCacheSize] {
        let name = test.name().trim_end_matches("_size").into();
        hierarchy.caches.extend(saved.get(test).map(|kib| Cache { name, kib: kib as u64 }));
    }
    Ok(hierarchy)
}

fn spaces_sized_by(caches: &[Cache], device: &Device) -> Result<Vec<Space>> {
    let last = caches.last().map(|cache| format!("last_cache_kib={}", cache.kib));
    let mut spaces = vec![peak_space("image", last.clone(), device)?, peak_space("memory", last, device)?];
    if !caches.is_empty() {
        let tables = caches.iter().map(|Cache { name, kib }| format!("{{ test = '{name}_read', size_kib = {kib} }}"));
        spaces.insert(0, peak_space("caches", Some(format!("cache=[{}]", joined(tables, ", "))), device)?);
    }
    Ok(spaces)
}

/// Times every candidate briefly and the best in full. Returns the row of each test that has any.
fn search(
    session: &mut Session,
    spaces: &[Space],
    only: &[String],
    origin: &Origin,
    title: &str,
) -> Result<IndexMap<String, Row>> {
    let mut rows = IndexMap::new();
    let mut candidates = candidates(spaces, only, origin);
    if candidates.is_empty() {
        return Ok(rows);
    }
    session.change_sources(spaces.iter().map(|space| space.experiment.source.clone()).collect())?;
    measure(session, &mut candidates, &Effort::Coarse, title)?;
    let rules = if session.device().is_cpu() { ON_CPU } else { ON_GPU };
    let mut finalists = vec![finalists(&candidates, &rules); rules.visits].concat();
    measure(session, &mut finalists, &Effort::Full, "timing the winners")?;
    for Candidate { test, .. } in &candidates {
        if !rows.contains_key(test)
            && let Some(best) = most_telling(test, &finalists, &candidates)
        {
            rows.insert(test.clone(), row_of(best));
        }
    }
    Ok(rows)
}

fn is_wanted(test: &str, only: &[String]) -> bool {
    only.is_empty() || only.iter().any(|name| name == test)
}

/// Each point names its test and its unit. One that stands for an axis which the device leaves empty cannot.
fn test_of(point: &Point) -> Option<(String, Unit)> {
    Some((text_at(point, Column::Test.name())?, text_at(point, Column::Unit.name())?.parse().ok()?))
}

fn candidates(spaces: &[Space], only: &[String], origin: &Origin) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (experiment, space) in spaces.iter().enumerate() {
        let header = layout([space], false).header(FileKind::Results);
        for selected in space.selected(None).flatten() {
            let point = space.point(selected.index);
            if let Some((test, unit)) = test_of(&point)
                && is_wanted(&test, only)
            {
                let task = Task { experiment, index: selected.index, ..Task::default() };
                candidates.push(Candidate { test, unit, task, row: origin.row(&header, &point) });
            }
        }
    }
    candidates
}

/// The tests that get a row, in order: a device's other matrix types follow the usual ones, and its middle caches the first.
fn tests(only: &[String], measured: &IndexMap<String, Row>) -> IndexMap<String, Unit> {
    let mut tests = IndexMap::new();
    for ceiling in Ceiling::iter().filter(|ceiling| is_wanted(ceiling.name(), only)) {
        tests.insert(ceiling.name().to_owned(), ceiling.unit());
    }
    for name in only {
        tests.entry(name.clone()).or_insert(unit_of_middle_test(name).unwrap_or(Unit::Gflops));
    }
    for (test, row) in measured.iter().filter(|(test, _)| is_wanted(test, only)) {
        let Ok(unit) = row.text(Column::Unit).parse() else { continue };
        let next = match unit {
            Unit::Gflops | Unit::Gops => Ceiling::MemoryRead,
            Unit::GbPerS => Ceiling::FirstCacheRead,
            _ => Ceiling::LastCacheSize,
        };
        let place = tests.get_index_of(test).or(tests.get_index_of(next.name())).unwrap_or(tests.len());
        tests.shift_insert(place, test.clone(), unit);
    }
    tests
}

fn measure(session: &mut Session, candidates: &mut [Candidate], effort: &Effort, title: &str) -> Result<()> {
    let progress = Progress::start(session.observer(), title, candidates.len() as u64);
    let tasks: Vec<Task> =
        candidates.iter().map(|candidate| Task { effort: effort.clone(), ..candidate.task.clone() }).collect();
    session.measure(&tasks, &mut |position, outcome| {
        let Candidate { row, test, .. } = &mut candidates[position];
        row.set(Column::Value, Cell::Empty);
        outcome.fill(row);
        progress.step(&format!("{test} {}: {}", row.describe(), value_or_status(row)));
        Ok(())
    })
}

/// In the order of the candidates, so that neighbours still share their buffers.
fn finalists(candidates: &[Candidate], rules: &Final) -> Vec<Candidate> {
    let mut finalists = Vec::new();
    for candidate in candidates {
        let Some(cost) = candidate.cost() else { continue };
        let rivals = candidates.iter().filter(|rival| rival.test == candidate.test);
        let better: Vec<f64> = rivals.filter_map(Candidate::cost).filter(|rival| *rival < cost).collect();
        if better.len() < rules.most && better.iter().all(|rival| (cost - rival).abs() <= rules.near * rival.abs()) {
            finalists.push(candidate.clone());
        }
    }
    finalists
}

/// The test's best finalist. With none, a failure says more than a skip.
fn most_telling<'a>(test: &str, finalists: &'a [Candidate], candidates: &'a [Candidate]) -> Option<&'a Candidate> {
    let of_test = |candidate: &&Candidate| candidate.test == test;
    let best = finalists.iter().filter(of_test).min_by(|a, b| a.goal().order(&a.row, &b.row));
    best.or_else(|| candidates.iter().filter(of_test).min_by_key(|candidate| candidate.row.status() == Status::Skipped))
}

fn row_of(candidate: &Candidate) -> Row {
    let mut row = candidate.row.under(&Header::of_peaks());
    row.set(Column::Test, candidate.test.as_str());
    row.set(Column::Unit, candidate.unit.to_string());
    if !row.is_ok() {
        row.set(Column::Value, Cell::Empty);
        return row;
    }
    let mut axes = Vec::new();
    for (heading, cell) in candidate.row.axes() {
        let unlinked = heading.rsplit('.').next().unwrap_or(heading);
        if unlinked != Column::Test.name() {
            axes.push((unlinked, cell));
        }
    }
    row.set(Column::Point, format!("{} {}", candidate.row.text(Column::Experiment), describe_axes(axes)));
    row
}

fn row_of_absent(test: &str, mut blank: Row) -> Row {
    let reason = if test.starts_with(MATRIX_PREFIX) {
        "the device lists no cooperative matrix of this type"
    } else {
        "no such cache was found"
    };
    blank.set(Column::Status, Status::Skipped);
    blank.set(Column::Reason, reason);
    blank
}
