//! Plans the `[kernel]`s: whether and how often each runs, and each of its dispatches or transfers.

use super::evaluate::{choice, flag, optional};
use super::job::{Action, Pass, Separation};
use super::planner::{Phase, Planner};
use super::{launch, transfer};
use crate::experiment::{self, Body, Loop, WorkKind};
use crate::expr::{Layered, Value};
use crate::support::error::{Error, Kind, Result};

/// Each dispatch is recorded, and may be planned, by itself.
const MOST_DISPATCHES: u64 = 100_000;

const SEPARATIONS: [(&str, Separation); 3] =
    [("barrier", Separation::Barrier), ("none", Separation::None), ("submit", Separation::Submit)];

/// All the passes of a point in the order in which they run, with each loop unrolled.
pub fn plan_all(planner: &mut Planner) -> Result<Vec<Pass>> {
    let all_written = &planner.point.space.experiment.passes;
    let name_of = |written: &experiment::Pass| written.within.as_ref().map(|within| within.name.clone());
    let mut passes = Vec::new();
    let mut first = 0;
    for neighbours in all_written.chunk_by(|one, next| name_of(one) == name_of(next)) {
        let within = neighbours[0].within.as_ref();
        let mut dispatches = 0;
        for round in 0..rounds_of(within, planner)? {
            for (position, written) in (first..).zip(neighbours) {
                let pass = plan(planner, position, round, written).map_err(|error| placed(error, written, round))?;
                dispatches += pass.as_ref().map_or(0, |pass| pass.repeat);
                passes.extend(pass);
            }
            if let Some(Loop { name, rounds }) = within
                && dispatches > MOST_DISPATCHES
            {
                return Err(rounds.place.error(format!("the loop `{name}` is past the limit of 100,000 dispatches")));
            }
        }
        first += neighbours.len();
    }
    if !passes.iter().any(|pass| pass.timed) {
        let error = all_written[0].place.error("the point has no timed pass");
        return Err(error.help("check `when`, `repeat` and `timed`"));
    }
    Ok(passes)
}

fn rounds_of(within: Option<&Loop>, planner: &mut Planner) -> Result<u64> {
    let Some(within) = within else { return Ok(1) };
    let rounds = within.rounds.eval_as(planner.point, dispatch_count)?;
    planner.identity.put(&within.name).put(&rounds);
    Ok(rounds)
}

fn placed(error: Error, written: &experiment::Pass, round: u64) -> Error {
    let error = match &written.within {
        Some(within) if round > 0 => error.context(format_args!("at {} = {round}", within.name)),
        _ => error,
    };
    // The compiler and the device's limits name their own causes.
    if error.kind() == Kind::Invalid { error.at(&written.place) } else { error }
}

/// The name that counts the rounds of a pass's loop, if it is in one.
pub fn loop_counter(written: &experiment::Pass, round: u64) -> Vec<(&str, Value)> {
    Vec::from_iter(written.within.as_ref().map(|within| (within.name.as_str(), Value::from(round))))
}

/// None if the point leaves the pass out.
fn plan(planner: &mut Planner, position: usize, round: u64, written: &experiment::Pass) -> Result<Option<Pass>> {
    let loop_counter = loop_counter(written, round);
    let point = &Layered(planner.point, &loop_counter);
    if flag(&written.when, point)? == Some(false) {
        return Ok(None);
    }
    let repeat = optional(&written.repeat, point, dispatch_count)?.unwrap_or(1);
    let separation = choice(&written.sync, point, "`sync`", &SEPARATIONS)?.unwrap_or(Separation::Barrier);
    let timed = flag(&written.timed, point)?.unwrap_or(true);
    planner.identity.put(&repeat).put(&separation).put(&timed).put(&written.name);
    for (kind, amount) in &written.work {
        planner.identity.variant(work_tag(kind));
        if let Some(amount) = amount {
            planner.identify_later(amount);
        }
    }
    if repeat == 0 {
        return Ok(None);
    }
    let phase = if timed { Phase::Timed } else { Phase::SetUp };
    let distinct_actions = if written.varies { repeat } else { 1 };
    let mut actions = Vec::new();
    for number in 0..distinct_actions {
        let counter = vec![("pass", Value::from(number))];
        let names = Layered(point, &counter);
        actions.push(match &written.body {
            Body::Copy { from, to } => transfer::copy(planner, from, to, &names, phase)?,
            Body::Fill(table) => transfer::fill(planner, table, &names, phase)?,
            Body::File(_) | Body::Inline(_) => Action::Launch(Box::new(launch::plan(planner, written, &names, phase)?)),
        });
    }
    Ok(Some(Pass { position, round, name: written.name.clone(), timed, separation, repeat, actions }))
}

fn dispatch_count(repeat: &Value) -> Result<u64> {
    let count = repeat.count(0)?;
    if count > MOST_DISPATCHES {
        return Err(format!("{count} dispatches are past the limit of 100,000").into());
    }
    Ok(count)
}

/// What stands for a kind of work in the point's identity.
fn work_tag(kind: WorkKind) -> u64 {
    match kind {
        WorkKind::Flops => 0,
        WorkKind::Ops => 1,
        WorkKind::Bytes => 2,
    }
}
