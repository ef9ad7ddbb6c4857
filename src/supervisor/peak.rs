//! `runner peak`: searches the shipped peak experiments for each of a device's ceilings.

use crate::analysis::Goal;
use crate::cli::terminal::{self, Progress};
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space};
use crate::expr::Names;
use crate::protocol::{Effort, Options, Task};
use crate::results::Column;
use crate::results::{Header, Row, Status, describe_axes};
use crate::supervisor::{Origin, Session, Workers, columns};
use crate::support::error::{Result, unknown};
use crate::support::files;
use crate::support::text::{printable, readable, table};
use indexmap::IndexMap;
use std::path::Path;
use std::sync::Arc;
use strum::IntoEnumIterator;

/// Candidates this near the best of the coarse round are timed in full, up to so many.
const NEAR: f64 = 0.03;
const MOST_FINALISTS: usize = 2;

pub fn header() -> Header {
    Header::of_peaks()
}

pub fn check_names(only: &[String]) -> Result<()> {
    let stray = only.iter().find(|name| !name.starts_with("matrix_") && name.parse::<Ceiling>().is_err());
    stray.map_or(Ok(()), |name| Err(unknown("test", name, Ceiling::iter().map(Ceiling::name))))
}

struct Candidate {
    task: Task,
    row: Row,
    test: String,
    goal: Goal,
}

fn measure(session: &mut Session, candidates: &mut [Candidate], effort: &Effort, title: &str) -> Result<()> {
    let mut progress = Progress::start(title, candidates.len() as u64);
    let tasks: Vec<Task> =
        candidates.iter().map(|candidate| Task { effort: effort.clone(), ..candidate.task.clone() }).collect();
    session.measure(&tasks, &mut |position, outcome| {
        let Candidate { row, test, .. } = &mut candidates[position];
        outcome.iter().for_each(|outcome| outcome.fill(row));
        progress.step(&format!(
            "{test} {}: {}",
            row.describe(),
            row.number(Column::Value).map_or_else(|| row.text(Column::Status).into(), readable)
        ));
        Ok(())
    })
}

/// Measures the tests in `only`, or all, saves the ceilings, and returns a row for each test.
pub fn find(workers: &mut Workers, device: &Device, only: &[String], options: Options) -> Result<Vec<Row>> {
    let paths = files::shipped().into_iter().map(|(path, _)| path).filter(|path| path.starts_with("experiments/peak"));
    let sources = paths
        .map(|path| ExperimentFile::read(&Path::new(files::SHIPPED_ROOT).join(path)))
        .collect::<Result<Vec<_>>>()?;
    let space = |source: &ExperimentFile| {
        Space::new(Arc::new(Experiment::parse(source.clone())?), Arc::new(device.clone()), MOST_SWEPT_POINTS)
    };
    let spaces = sources.iter().map(space).collect::<Result<Vec<_>>>()?;
    let is_wanted = |test: &str| only.is_empty() || only.iter().any(|name| name == test);
    let extra =
        only.iter().map(|name| (name.as_str(), "GFLOPS".into())).filter(|(name, _)| name.parse::<Ceiling>().is_err());
    let mut units: IndexMap<String, String> = Ceiling::iter()
        .map(|test| (test.name(), test.unit().to_string()))
        .chain(extra)
        .filter(|(test, _)| is_wanted(test))
        .map(|(test, unit)| (test.into(), unit))
        .collect();
    let (origin, mut candidates) = (Origin::now(), Vec::new());
    for (experiment, space) in spaces.iter().enumerate() {
        let header = columns([space], false).header(crate::results::FileKind::Results);
        for index in space.selected(None).flatten().map(|point| point.index) {
            let point = space.point(index);
            let [Some(Ok(test)), Some(Ok(unit))] =
                ["test", "unit"].map(|name| point.get(name).map(|value| value.map(|value| value.to_string())))
            else {
                continue;
            };
            if is_wanted(&test) {
                let goal = Goal {
                    heading: Column::Value.name().into(),
                    own: Some(Column::Value),
                    higher_is_better: unit != "us",
                };
                let position = units.get_index_of(&test).or(units.get_index_of("memory_read")).unwrap_or(units.len());
                units.shift_insert(position, test.clone(), unit);
                candidates.push(Candidate {
                    task: Task { experiment, index, ..Task::default() },
                    row: origin.row(&header, &point),
                    test,
                    goal,
                });
            }
        }
    }

    let mut session = workers.session(device, sources, options, Ceilings::default());
    measure(&mut session, &mut candidates, &Effort::Coarse, &format!("searching {}", device.title()))?;
    let mut finalists = choose_finalists(&candidates);
    measure(&mut session, &mut finalists, &Effort::Full, "timing the winners")?;
    session.close()?;

    let (mut ceilings, mut rows) = (Ceilings::load(device), Vec::new());
    for (test, unit) in &units {
        let best =
            finalists.iter().filter(|finalist| finalist.test == *test).min_by(|a, b| a.goal.order(&a.row, &b.row));
        // With no winner, a failure says more than a skip.
        let telling = || {
            candidates
                .iter()
                .filter(|candidate| candidate.test == *test)
                .min_by_key(|candidate| candidate.row.status() == Status::Skipped)
        };
        let row = result_row(
            best.or_else(telling).map(|candidate| &candidate.row),
            origin.row(&header(), &spaces[0].point(0)),
            test,
            unit,
        );
        if row.is_ok() || row.status() == Status::Skipped {
            ceilings.set(test, row.number(Column::Value));
        }
        rows.push(row);
    }
    ceilings.save(device).unwrap_or_else(|error| terminal::warn(&format!("the ceilings are not saved: {error}")));
    Ok(rows)
}

/// In the order of the candidates, so that neighbours still share their buffers.
fn choose_finalists(candidates: &[Candidate]) -> Vec<Candidate> {
    let is_finalist = |candidate: &&Candidate| {
        let Some(cost) = candidate.goal.cost(&candidate.row) else { return false };
        let rivals = candidates
            .iter()
            .filter(|rival| rival.test == candidate.test)
            .filter_map(|rival| rival.goal.cost(&rival.row));
        let better: Vec<f64> = rivals.filter(|rival| *rival < cost).collect();
        better.len() < MOST_FINALISTS && better.iter().all(|rival| (cost - rival).abs() <= NEAR * rival.abs())
    };
    let unmeasured = |Candidate { task, row, test, goal }: &Candidate| {
        let mut row = row.clone();
        row.set(Column::Value, "");
        Candidate { task: task.clone(), row, test: test.clone(), goal: goal.clone() }
    };
    candidates.iter().filter(is_finalist).map(unmeasured).collect()
}

fn unlinked<'a>((name, cell): (&'a str, &'a str)) -> (&'a str, &'a str) {
    (name.rsplit('.').next().unwrap_or(name), cell)
}

fn result_row(winner: Option<&Row>, blank: Row, test: &str, unit: &str) -> Row {
    let mut row = winner.map_or(blank, |winner| winner.under(&header()));
    match winner {
        Some(winner) if winner.is_ok() => row.set(
            Column::Point,
            format!(
                "{} {}",
                winner.text(Column::Experiment),
                describe_axes(winner.axes().map(unlinked).filter(|(name, _)| *name != "test"))
            ),
        ),
        Some(_) => row.set(Column::Value, ""),
        None => {
            row.set(Column::Status, Status::Skipped.name());
            row.set(Column::Reason, "the device lists no cooperative matrix of this type");
        }
    }
    for (column, cell) in [
        (Column::Experiment, "peak"),
        (Column::Test, test),
        (Column::Unit, unit),
        (Column::Axes, "test"),
        (Column::Plot, "x=test y=value facet=unit"),
    ] {
        row.set(column, cell);
    }
    row
}

pub fn summary(device: &Device, rows: &[Row]) -> String {
    let cells = |row: &Row| {
        let value = row.number(Column::Value).map_or_else(|| row.text(Column::Status).into(), readable);
        let remark = if row.is_ok() {
            row.text(Column::Point).split_once(' ').map_or("", |(_, axes)| axes)
        } else {
            row.text(Column::Reason)
        };
        vec![
            row.text(Column::Test).into(),
            value,
            if row.is_ok() { row.text(Column::Unit) } else { "" }.into(),
            remark.chars().take(110).collect(),
        ]
    };
    format!(
        "\n{}\n{}",
        printable(&device.title()),
        table(&["test", "value", "unit", "winning point"], rows.iter().map(cells), false)
    )
}
