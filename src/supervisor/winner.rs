//! Checks a search's winner for races, since leaving a barrier out is an easy way to win.

use super::ledger::Ledger;
use super::observer::Observer;
use super::target::Target;
use super::workers::Session;
use crate::protocol::{Outcome, Purpose, RaceCheck, Task};
use crate::results::{Column, Row, Status};
use crate::support::error::Result;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

const RACE_FREE_NOTE: &str = "a trace shows no race on shared memory";

/// The points of one target that have been checked, so that none is traced twice.
pub struct WinnerCheck<'a> {
    target: &'a Target<'a>,
    /// None where the check failed.
    findings: HashMap<u64, Option<RaceCheck>>,
}

impl<'a> WinnerCheck<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Self { target, findings: HashMap::new() }
    }

    /// Makes an `ok` row suspect if its point races, here and in the file.
    pub fn check(&mut self, index: u64, row: &mut Row, session: &mut Session, ledger: &mut Ledger) -> Result<()> {
        if row.has_note(RACE_FREE_NOTE) || !self.may_use_shared_memory(row) {
            return Ok(());
        }
        let finding = match self.findings.entry(index) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(trace(index, row, session)?),
        };
        match finding {
            None | Some(RaceCheck::NoSharedMemory) => return Ok(()),
            Some(RaceCheck::NoneFound) => row.add_note(RACE_FREE_NOTE),
            Some(RaceCheck::Found(reason)) => {
                row.set(Column::Status, Status::Suspect);
                row.set(Column::Reason, reason.as_str());
            }
        }
        ledger.amend(|written, _| {
            if self.target.owns(written) && written.text(Column::PointId) == row.text(Column::PointId) {
                written.clone_from(row);
            }
        })
    }

    /// A row tells of its leading pass only.
    fn may_use_shared_memory(&self, row: &Row) -> bool {
        self.target.space.experiment.passes.len() > 1
            || row.number(Column::SharedBytes).is_some_and(|bytes| bytes > 0.0)
    }
}

fn trace(index: u64, row: &Row, session: &mut Session) -> Result<Option<RaceCheck>> {
    let observer = session.observer();
    let mut finding = None;
    session.measure(&[Task { index, purpose: Purpose::FindRaces, ..Task::default() }], &mut |_, outcome| {
        finding = finding_for(row, outcome, observer);
        Ok(())
    })?;
    Ok(finding)
}

/// None, with a warning, if the outcome says nothing of the row.
fn finding_for(row: &Row, outcome: Outcome, observer: &dyn Observer) -> Option<RaceCheck> {
    let is_same_version = outcome.id.as_ref().is_some_and(|id| id.as_str() == row.text(Column::PointId));
    let why = match outcome.races {
        Some(_) if is_same_version => return outcome.races,
        Some(_) => "its files have changed since it was timed",
        None => &outcome.reason,
    };
    observer.warn(&format!("{} is not checked for races: {why}", row.describe()));
    None
}
