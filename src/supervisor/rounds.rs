//! `--rounds`: the visits to each point, and the one outcome that they come to.

use crate::protocol::Outcome;
use crate::results::{Column, Status};
use crate::support::stats::interval_of_repeats;
use std::collections::HashMap;

/// Only a point's first visit builds its shaders.
const COSTS_OF_BUILDING: [Column; 2] = [Column::CompileMs, Column::PipelineMs];

/// The outcomes of the points that have no row yet, by their indices.
#[derive(Default)]
pub struct Visits(HashMap<u64, Vec<Outcome>>);

impl Visits {
    pub fn add(&mut self, index: u64, outcome: Outcome) {
        let visits = self.0.entry(index).or_default();
        // A fault of the machine says nothing against the earlier visits. An edit makes them those of another point.
        if outcome.id.is_none() && !visits.is_empty() {
            return;
        }
        visits.retain(|earlier| earlier.id == outcome.id);
        visits.push(outcome);
    }

    /// Whether the point has failed, so that another visit would be of no use.
    pub fn is_settled(&self, index: u64) -> bool {
        let last = self.0.get(&index).and_then(|visits| visits.last());
        last.is_some_and(|outcome| outcome.id.is_some() && !outcome.status.is_timed())
    }

    /// The middle visit, with an interval that covers the spread of all; or any visit that was not `ok`.
    pub fn take(&mut self, index: u64) -> Option<Outcome> {
        let mut visits = self.0.remove(&index)?;
        if visits.last()?.status.is_timed() {
            let first = visits[0].cells.clone();
            let count = visits.len();
            let mut chosen = match visits.iter().position(|visit| visit.status != Status::Ok) {
                Some(position) => visits.swap_remove(position),
                None => middle(visits),
            };
            for column in COSTS_OF_BUILDING {
                chosen.cells.set(column, first.get(column).clone());
            }
            chosen.cells.set(Column::Rounds, count);
            return Some(chosen);
        }
        visits.pop()
    }
}

/// Under `groups = "auto"`, two visits may have run other numbers of invocations.
fn comparable_time(visit: &Outcome) -> f64 {
    visit.cells.number(Column::InvocationNs).or(visit.cells.number(Column::TimeMs)).unwrap_or(0.0)
}

fn middle(mut visits: Vec<Outcome>) -> Outcome {
    visits.sort_by(|a, b| comparable_time(a).total_cmp(&comparable_time(b)));
    let times: Vec<f64> = visits.iter().map(comparable_time).collect();
    let mut chosen = visits.swap_remove(times.len() / 2);
    if let Some([low, high]) = interval_of_repeats(&times) {
        let to_ms = chosen.cells.number(Column::TimeMs).unwrap_or(0.0) / comparable_time(&chosen);
        let cells = &mut chosen.cells;
        cells.set(Column::TimeLowMs, cells.number(Column::TimeLowMs).map(|own| own.min(low * to_ms)));
        cells.set(Column::TimeHighMs, cells.number(Column::TimeHighMs).map(|own| own.max(high * to_ms)));
    }
    chosen
}
