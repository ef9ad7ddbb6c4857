//! `runner peak`: searches the shipped peak experiments for each of a device's ceilings.

use super::costs;
use super::observer::Progress;
use super::rows::{Origin, layout};
use super::saved;
use super::workers::{Session, Workers};
use crate::analysis::Goal;
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings, Figures, Unit};
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Point, Space};
use crate::expr::Names;
use crate::protocol::{Effort, Options, Setup, Task};
use crate::results::{Cell, Column, FileKind, Header, Row, Status, describe_axes};
use crate::support::error::{Result, unknown};
use crate::support::files;
use crate::support::text::readable;
use indexmap::IndexMap;
use std::path::Path;
use std::sync::Arc;
use strum::IntoEnumIterator;

/// Candidates this near the best of the coarse round are timed in full, up to so many.
const NEAR: f64 = 0.03;
const MOST_FINALISTS: usize = 2;
/// Leads the names of the tests that exist only where a device lists their matrix type.
const MATRIX_PREFIX: &str = "matrix_";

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
        let higher_is_better = self.unit != Unit::Microseconds;
        Goal { heading: Column::Value.name().into(), own: Some(Column::Value), higher_is_better }
    }

    fn cost(&self) -> Option<f64> {
        self.goal().cost(&self.row)
    }
}

pub fn check_names(only: &[String]) -> Result<()> {
    for name in only {
        if !name.starts_with(MATRIX_PREFIX) && name.parse::<Ceiling>().is_err() {
            return Err(unknown("test", name, Ceiling::iter().map(Ceiling::name)));
        }
    }
    Ok(())
}

/// Measures the tests in `only`, or all, saves the ceilings, and returns a row for each test.
pub fn find(workers: &mut Workers, device: &Device, only: &[String], options: Options) -> Result<Vec<Row>> {
    let rows = measure_tests(workers, device, only, options)?;
    if only.is_empty() {
        costs::forget(device);
    }
    saved::save(workers, device, &figures(&rows));
    saved::warn_of_refused(workers, device, &Ceilings::load(device));
    Ok(rows)
}

/// What is saved of these rows. A test that failed is tried again another time.
pub(super) fn figures(rows: &[Row]) -> Figures {
    let mut figures = Figures::new();
    for row in rows {
        if row.is_ok() || row.status() == Status::Skipped {
            figures.insert(row.text(Column::Test).into(), row.number(Column::Value));
        }
    }
    figures
}

pub(super) fn measure_tests(
    workers: &mut Workers,
    device: &Device,
    only: &[String],
    options: Options,
) -> Result<Vec<Row>> {
    let origin = Origin::now();
    let spaces = peak_spaces(device)?;
    let mut candidates = candidates(&spaces, only, &origin);
    let sources = spaces.iter().map(|space| space.experiment.source.clone()).collect();
    let mut session =
        Session::new(workers, Setup { device: device.clone(), sources, options, ceilings: Ceilings::default() });
    measure(&mut session, &mut candidates, &Effort::Coarse, &format!("searching {}", device.title()))?;
    let mut finalists = finalists(&candidates);
    measure(&mut session, &mut finalists, &Effort::Full, "timing the winners")?;
    session.close()?;

    let header = Header::of_peaks();
    let mut rows = Vec::new();
    for (test, unit) in tests(only, &candidates) {
        let mut row = match most_telling(&test, &finalists, &candidates) {
            Some(candidate) => row_of(candidate, &header),
            None => unlisted_matrix_row(origin.row(&header, &spaces[0].point(0))),
        };
        row.set(Column::Experiment, "peak");
        row.set(Column::Test, test.as_str());
        row.set(Column::Unit, unit.to_string());
        row.set(Column::Axes, Column::Test.name());
        row.set(Column::Plot, "x=test y=value facet=unit");
        rows.push(row);
    }
    Ok(rows)
}

fn peak_spaces(device: &Device) -> Result<Vec<Space>> {
    let device = Arc::new(device.clone());
    let mut spaces = Vec::new();
    for (path, _) in files::shipped() {
        if path.starts_with("experiments/peak") {
            let experiment = Experiment::parse(ExperimentFile::read(&Path::new(files::SHIPPED_ROOT).join(path))?)?;
            spaces.push(Space::new(Arc::new(experiment), device.clone(), MOST_SWEPT_POINTS)?);
        }
    }
    Ok(spaces)
}

fn is_wanted(test: &str, only: &[String]) -> bool {
    only.is_empty() || only.iter().any(|name| name == test)
}

/// Each point names its test and its unit. One that stands for an axis which the device leaves empty cannot.
fn test_of(point: &Point) -> Option<(String, Unit)> {
    let text = |column: Column| Some(point.get(column.name())?.ok()?.to_string());
    Some((text(Column::Test)?, text(Column::Unit)?.parse().ok()?))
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

/// The tests that get a row, in order: a device's other matrix types follow the usual ones.
fn tests(only: &[String], candidates: &[Candidate]) -> IndexMap<String, Unit> {
    let mut tests = IndexMap::new();
    for ceiling in Ceiling::iter().filter(|ceiling| is_wanted(ceiling.name(), only)) {
        tests.insert(ceiling.name().to_owned(), ceiling.unit());
    }
    for name in only {
        tests.entry(name.clone()).or_insert(Unit::Gflops);
    }
    for Candidate { test, unit, .. } in candidates {
        let after_matrices = tests.get_index_of(Ceiling::MemoryRead.name()).unwrap_or(tests.len());
        tests.shift_insert(tests.get_index_of(test).unwrap_or(after_matrices), test.clone(), *unit);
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

pub fn value_or_status(row: &Row) -> String {
    match row.number(Column::Value) {
        Some(value) => readable(value),
        None => row.status().name().into(),
    }
}

/// In the order of the candidates, so that neighbours still share their buffers.
fn finalists(candidates: &[Candidate]) -> Vec<Candidate> {
    let mut finalists = Vec::new();
    for candidate in candidates {
        let Some(cost) = candidate.cost() else { continue };
        let rivals = candidates.iter().filter(|rival| rival.test == candidate.test);
        let better: Vec<f64> = rivals.filter_map(Candidate::cost).filter(|rival| *rival < cost).collect();
        if better.len() < MOST_FINALISTS && better.iter().all(|rival| (cost - rival).abs() <= NEAR * rival.abs()) {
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

fn row_of(candidate: &Candidate, header: &Header) -> Row {
    let mut row = candidate.row.under(header);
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

fn unlisted_matrix_row(mut blank: Row) -> Row {
    blank.set(Column::Status, Status::Skipped);
    blank.set(Column::Reason, "the device lists no cooperative matrix of this type");
    blank
}
