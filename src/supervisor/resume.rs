//! `--resume`: decides which rows of the earlier file still hold, before anything is measured.

use super::ledger::Ledger;
use super::pending::awaits_judgement;
use super::rows::RowId;
use super::target::Target;
use super::workers::{Session, Workers};
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::experiment::{Located, Locator, MOST_SEARCHED_POINTS, Space};
use crate::protocol::{AxisCells, Options, Setup};
use crate::results::{Column, PointId, Row};
use crate::support::error::Result;
use crate::support::text::counted;
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

/// Marks a row of a device that this machine lacks, if the experiment gives its point another id here.
const UNCHECKED_NOTE: &str = "may be of another version of the experiment, as its device was not there to tell";
/// Marks a row that still holds, at a value that its axis does not list.
const UNLISTED_NOTE: &str = "not among the points that the experiment file lists";

/// An earlier row of a point that the run wants, and whose `point_id` still holds.
#[derive(Clone)]
pub struct Kept {
    pub row: Rc<Row>,
    /// If not, the point is measured again, and this row stands until then.
    pub is_complete: bool,
}

/// A target's kept rows by the index of their point, in the order of the file.
pub type KeptRows = IndexMap<u64, Kept>;

/// What becomes of an earlier row.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    /// Of another experiment, or of a point or a device that the command line leaves out.
    Stays,
    /// Stays, but outside the numbering of the sweep.
    Unlisted,
    /// The row of a target's point.
    Kept { target: usize, index: u64 },
    /// Of another version of the experiment.
    Outdated,
    /// Its point was not tried, or has a later row.
    Superseded,
}

struct Review<'a, 'w> {
    workers: &'a mut Workers<'w>,
    options: &'a Options,
    rows: Vec<Row>,
    fates: Vec<Fate>,
}

/// Tells `ledger` which of its earlier rows stay, and returns those of each target. No file is changed here.
pub fn review(
    targets: &[Target],
    ledger: &mut Ledger,
    workers: &mut Workers,
    options: &Options,
) -> Result<Vec<KeptRows>> {
    let rows = ledger.take_earlier();
    let mut review = Review { fates: vec![Fate::Stays; rows.len()], rows, workers, options };
    for (position, target) in targets.iter().enumerate() {
        review.judge_target(position, target)?;
        let is_first_of_experiment =
            targets[..position].iter().all(|other| other.space.experiment.name != target.space.experiment.name);
        if is_first_of_experiment {
            review.judge_other_devices(target, targets)?;
        }
    }
    review.drop_duplicates();
    Ok(review.conclude(targets.len(), ledger))
}

fn axis_cells(row: &Row) -> AxisCells {
    row.axes().map(|(name, cell)| (name.into(), cell.into())).collect()
}

fn was_tried(row: &Row) -> bool {
    row.text(Column::PointId) != PointId::TRY_AGAIN
}

fn mark_unlisted(row: &mut Row) {
    row.add_note(UNLISTED_NOTE);
    row.set(Column::PointNumber, "");
    row.set(Column::PointCount, "");
}

impl Review<'_, '_> {
    fn positions(&self, is_wanted: impl Fn(&Row) -> bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|position| is_wanted(&self.rows[*position])).collect()
    }

    /// Those of the rows at `positions` whose point has another id on the device of `space`, or is no longer there.
    fn changed(&mut self, positions: &[usize], space: &Space, options: Options) -> Result<Vec<usize>> {
        let points: Vec<AxisCells> = positions.iter().map(|position| axis_cells(&self.rows[*position])).collect();
        let setup = Setup {
            device: Device::clone(&space.device),
            sources: vec![space.experiment.source.clone()],
            options,
            ceilings: Ceilings::default(),
        };
        let mut session = Session::new(self.workers, setup);
        let ids = session.identify(&points).map_err(|error| error.context("cannot tell which rows still hold"))?;
        session.close()?;
        let mut changed = Vec::new();
        for (position, id) in positions.iter().zip(ids) {
            if id.as_ref().map(PointId::as_str) != Some(self.rows[*position].text(Column::PointId)) {
                changed.push(*position);
            }
        }
        Ok(changed)
    }

    fn judge_target(&mut self, target_position: usize, target: &Target) -> Result<()> {
        let positions = self.positions(|row| target.owns(row));
        if positions.is_empty() {
            return Ok(());
        }
        let locator = Locator::new(target.space);
        let mut to_identify = Vec::new();
        for &position in &positions {
            let row = &self.rows[position];
            self.fates[position] = match locator.locate(&axis_cells(row)) {
                Located::InSweep(index) => Fate::Kept { target: target_position, index },
                Located::LeftOut => Fate::Stays,
                Located::Unlisted if was_tried(row) => Fate::Unlisted,
                Located::Unlisted => Fate::Superseded,
                Located::Gone => Fate::Outdated,
            };
            if was_tried(row) && self.fates[position] != Fate::Outdated {
                to_identify.push(position);
            }
        }
        for position in self.changed(&to_identify, target.space, self.options.clone())? {
            self.fates[position] = Fate::Outdated;
        }
        for &position in &positions {
            let row = &mut self.rows[position];
            row.remove_note(UNCHECKED_NOTE);
            match self.fates[position] {
                Fate::Unlisted => mark_unlisted(row),
                Fate::Kept { .. } => row.remove_note(UNLISTED_NOTE),
                Fate::Stays | Fate::Outdated | Fate::Superseded => {}
            }
        }
        self.place_in_target(&positions, target);
        Ok(())
    }

    /// Numbers the kept rows as this run would, leaves other shards' rows alone, and drops those to be tried again.
    fn place_in_target(&mut self, positions: &[usize], target: &Target) {
        let mut by_index = IndexMap::<u64, Vec<usize>>::new();
        for &position in positions {
            if let Fate::Kept { index, .. } = self.fates[position] {
                by_index.entry(index).or_default().push(position);
            }
        }
        // A run that the command line narrows must not pass its numbers off as the whole sweep's.
        let is_narrowed = positions.iter().any(|position| self.fates[*position] == Fate::Stays);
        let points: Vec<_> = match target.sweep {
            Some(_) => target.selected().filter(|point| by_index.contains_key(&point.index)).collect(),
            None => by_index.keys().map(|index| Target::searched_point(*index)).collect(),
        };
        for point in points {
            for &position in &by_index[&point.index] {
                if !is_narrowed {
                    target.number(&mut self.rows[position], point);
                }
                if !point.in_shard {
                    self.fates[position] = Fate::Stays;
                } else if !was_tried(&self.rows[position]) {
                    self.fates[position] = Fate::Superseded;
                }
            }
        }
    }

    /// The experiment's rows on devices that this run does not use must not stay behind as an older version.
    fn judge_other_devices(&mut self, target: &Target, targets: &[Target]) -> Result<()> {
        let experiment = &target.space.experiment;
        let is_elsewhere = |row: &Row| {
            row.text(Column::Experiment) == experiment.name
                && was_tried(row)
                && !targets.iter().any(|any| any.owns(row))
        };
        let elsewhere = self.positions(is_elsewhere);
        let names: IndexSet<String> = elsewhere.iter().map(|at| self.rows[*at].text(Column::Device).into()).collect();
        let options = Options { no_cache: self.options.no_cache, ..Options::default() };
        for name in names {
            let positions = self.positions(|row| is_elsewhere(row) && row.text(Column::Device) == name);
            let device = self.workers.all_devices.iter().find(|device| device.name == name).cloned();
            let space =
                device.and_then(|device| Space::new(experiment.clone(), Arc::new(device), MOST_SEARCHED_POINTS).ok());
            let changed = self.changed(&positions, space.as_ref().unwrap_or(target.space), options.clone())?;
            // The note reaches the file only if something is measured.
            if space.is_none() && !changed.is_empty() {
                let rows = counted(changed.len() as u64, "row");
                self.workers.observer.warn(&format!("{name}: {rows} {UNCHECKED_NOTE}"));
            }
            for position in changed {
                match space {
                    Some(_) => self.fates[position] = Fate::Outdated,
                    None => self.rows[position].add_note(UNCHECKED_NOTE),
                }
            }
        }
        Ok(())
    }

    /// Files of format 1 can hold a point twice, after a kill. The later row is the newer.
    fn drop_duplicates(&mut self) {
        let mut seen = HashSet::new();
        for (row, fate) in self.rows.iter().zip(&mut self.fates).rev() {
            if matches!(fate, Fate::Kept { .. }) && !seen.insert(RowId::of(row)) {
                *fate = Fate::Superseded;
            }
        }
    }

    fn conclude(self, target_count: usize, ledger: &mut Ledger) -> Vec<KeptRows> {
        let total = self.rows.len();
        let mut staying = Vec::new();
        let mut wanted = Vec::new();
        for (row, fate) in self.rows.into_iter().map(Rc::new).zip(&self.fates) {
            match *fate {
                Fate::Stays | Fate::Unlisted => staying.push(row),
                Fate::Kept { target, index } => {
                    staying.push(row.clone());
                    wanted.push((target, index, row));
                }
                Fate::Outdated | Fate::Superseded => {}
            }
        }
        let drops_rows = staying.len() < total;
        ledger.keep(staying, drops_rows);

        let mut kept: Vec<KeptRows> = (0..target_count).map(|_| KeptRows::new()).collect();
        let mut incomplete = 0;
        for (target, index, row) in wanted {
            let is_complete = ledger.is_complete(&row) && !(self.options.audit && awaits_judgement(&row));
            incomplete += u64::from(!is_complete);
            kept[target].insert(index, Kept { row, is_complete });
        }
        let observer = self.workers.observer;
        let outdated = self.fates.iter().filter(|fate| **fate == Fate::Outdated).count() as u64;
        if outdated > 0 {
            observer.warn(&format!(
                "of another version of the experiment, and left to history/: {}",
                counted(outdated, "row")
            ));
        }
        let unlisted = self.fates.iter().filter(|fate| **fate == Fate::Unlisted).count() as u64;
        if unlisted > 0 {
            observer.inform(&format!("kept, though {UNLISTED_NOTE}: {}", counted(unlisted, "row")));
        }
        if incomplete > 0 {
            observer.inform(&format!(
                "measured again for their samples, counts, lines or ceilings: {}",
                counted(incomplete, "point")
            ));
        }
        kept
    }
}
