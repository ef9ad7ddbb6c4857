//! `scales_with`: follows each series of a sweep, doubts the rows that fail to grow, and fits the rest.

mod fit;
mod growth;
mod visits;

use crate::experiment::{Point, Space};
use crate::expr::Names;
use crate::results::{Column, Row, Status, describe_axes};
use crate::support::error::Result;
pub use fit::Fit;
use fit::Timing;
use growth::{Step, is_doubtful, stalled};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use visits::Visits;

/// Judging a series takes time with its length, so a longer one waits for the end.
const LONGEST_JUDGED_AT_ONCE: usize = 64;
/// A time of more than so many empty dispatches is the kernel's own, and must grow with its work.
const CLEAR_OF_FLOOR: f64 = 10.0;

/// One timed point of a series.
struct Entry {
    /// In the experiment's space.
    index: u64,
    point_id: String,
    timing: Timing,
    is_marked: bool,
    /// Whether its row is of an earlier run, which may have seen less of the series.
    is_kept: bool,
}

/// The ids of the rows that the whole of their series shows in another light.
#[derive(Default)]
pub struct Revisions {
    pub suspect: HashSet<String>,
    /// Marked when less of the series was known.
    pub sound: HashSet<String>,
}

/// Times the points with these indices again, and gives their rows in that order.
pub type Revisit<'a> = dyn FnMut(&[u64]) -> Result<Vec<Row>> + 'a;

/// The series of one sweep.
pub struct Series {
    name: String,
    /// The reason of a row that fails to grow.
    reason: String,
    /// The axes that the name changes with; the others tell the series apart.
    along: Vec<String>,
    /// Each series under the values of those other axes, with its entries sorted by amount.
    all: IndexMap<String, Vec<Entry>>,
    /// For each series, the largest amount that has a row, timed or not.
    furthest: HashMap<String, f64>,
    /// The time of an empty dispatch. Rows do not hold it, so it is known only once this run has timed a point.
    floor_ms: Option<f64>,
}

impl Series {
    /// None unless the experiment has `scales_with`.
    pub fn new(space: &Space) -> Option<Self> {
        let experiment = &space.experiment;
        let name = experiment.measure.scales_with.clone()?;
        let depends = experiment.slots.get(name.split('.').next()?)?;
        let along = depends.axes.iter().map(|axis| experiment.axes[*axis].name.clone()).collect();
        let reason = format!(
            "time does not grow with `{name}`: the driver may cut loops short, or the compiler may fold the work; \
             make each step depend on the last and use the result, or sweep further"
        );
        Some(Self { name, reason, along, all: IndexMap::new(), furthest: HashMap::new(), floor_ms: None })
    }

    pub fn mark(&self, row: &mut Row) {
        row.set(Column::Status, Status::Suspect);
        row.set(Column::Reason, self.reason.as_str());
    }

    pub fn clear_mark(row: &mut Row) {
        row.set(Column::Status, Status::Ok);
        row.set(Column::Reason, "");
    }

    /// Takes in a row of a resumed file as it stands.
    pub fn add_kept(&mut self, index: u64, point: &Point, row: &Row) {
        self.note_reach(point);
        if row.is_ok() || row.text(Column::Reason) == self.reason {
            let Some((entries, position)) = self.insert(index, point, row) else { return };
            entries[position].is_kept = true;
        }
    }

    /// Takes in a new row, and marks it if the rows before it show it to be suspect.
    pub fn add(&mut self, index: u64, point: &Point, row: &mut Row, floor_ms: Option<f64>) {
        self.floor_ms = floor_ms.or(self.floor_ms);
        self.note_reach(point);
        if !row.is_ok() {
            return;
        }
        let floor_ms = self.floor_ms;
        let Some((entries, position)) = self.insert(index, point, row) else { return };
        if entries.len() <= LONGEST_JUDGED_AT_ONCE && stalled(&steps(entries, floor_ms), false)[position] {
            entries[position].is_marked = true;
            self.mark(row);
        }
    }

    /// Returns the row's series, and its place there.
    fn insert(&mut self, index: u64, point: &Point, row: &Row) -> Option<(&mut Vec<Entry>, usize)> {
        let timing = Timing::of(row, self.amount(point)?)?;
        let label = self.label(point);
        let entries = self.all.entry(label).or_default();
        let position = entries.partition_point(|entry| entry.timing.amount <= timing.amount);
        entries.insert(
            position,
            Entry {
                index,
                point_id: row.text(Column::PointId).into(),
                timing,
                is_marked: !row.is_ok(),
                is_kept: false,
            },
        );
        Some((entries, position))
    }

    fn label(&self, point: &Point) -> String {
        let is_along = |heading: &str| self.along.iter().any(|axis| heading.split('.').next() == Some(axis));
        describe_axes(point.cells().into_iter().filter(|(heading, _)| !is_along(heading)))
    }

    fn note_reach(&mut self, point: &Point) {
        if let Some(amount) = self.amount(point) {
            let furthest = self.furthest.entry(self.label(point)).or_insert(amount);
            *furthest = furthest.max(amount);
        }
    }

    /// The value of the name at this point, if it is a number.
    fn amount(&self, point: &Point) -> Option<f64> {
        let mut path = self.name.split('.');
        let mut value = point.get(path.next()?)?.ok()?;
        for key in path {
            value = value.field(key).ok()?.clone();
        }
        value.number().ok()
    }

    /// Judges each series as a whole, after timing it again if it is in doubt.
    pub fn conclude(&mut self, is_whole_sweep: bool, revisit: &mut Revisit) -> Result<Revisions> {
        let mut revisions = Revisions::default();
        for (label, entries) in &mut self.all {
            let furthest = self.furthest[label];
            let is_complete = is_whole_sweep && entries.last().is_some_and(|last| last.timing.amount >= furthest);
            let mut steps = steps(entries, self.floor_ms);
            if is_doubtful(&steps, is_complete) {
                steps = confirmed(entries, steps, revisit)?;
            }
            let can_lift_kept = is_complete && self.floor_ms.is_some();
            for (entry, is_suspect) in entries.iter_mut().zip(stalled(&steps, is_complete)) {
                if is_suspect && !entry.is_marked {
                    entry.is_marked = true;
                    revisions.suspect.insert(entry.point_id.clone());
                } else if !is_suspect && entry.is_marked && (can_lift_kept || !entry.is_kept) {
                    entry.is_marked = false;
                    revisions.sound.insert(entry.point_id.clone());
                }
            }
        }
        Ok(revisions)
    }

    /// A line through the sound points of each series.
    pub fn fits(&self) -> Vec<Fit> {
        let mut fits = Vec::new();
        for (label, entries) in &self.all {
            let sound: Vec<&Timing> =
                entries.iter().filter(|entry| !entry.is_marked).map(|entry| &entry.timing).collect();
            let label = if self.all.len() > 1 { Some(label.clone()) } else { None };
            fits.extend(Fit::through(&sound, &self.name, label));
        }
        fits
    }
}

/// The steps after enough visits to their rungs, or after as many as gave the same points `ok` again.
fn confirmed(entries: &[Entry], steps: Vec<Step>, revisit: &mut Revisit) -> Result<Vec<Step>> {
    let mut visits = Visits::new(steps);
    let rungs: Vec<&Entry> = visits.rungs.iter().map(|position| &entries[*position]).collect();
    let indices: Vec<u64> = rungs.iter().map(|entry| entry.index).collect();
    while !visits.are_enough() {
        let mut times = Vec::new();
        for (entry, row) in rungs.iter().zip(revisit(&indices)?) {
            if row.is_ok() && row.text(Column::PointId) == entry.point_id {
                times.extend(Timing::of(&row, entry.timing.amount).map(|timing| timing.least_ms / timing.divisor));
            }
        }
        if times.len() < rungs.len() {
            break;
        }
        visits.add(times);
    }
    Ok(visits.steps())
}

fn steps(entries: &[Entry], floor_ms: Option<f64>) -> Vec<Step> {
    let mut steps = Vec::new();
    for Entry { timing, .. } in entries {
        steps.push(Step {
            amount: timing.amount,
            time: timing.least_ms / timing.divisor,
            is_clear_of_floor: floor_ms.is_some_and(|floor_ms| timing.least_ms > CLEAR_OF_FLOOR * floor_ms),
            noise: 0.0,
        });
    }
    steps
}
