//! Plans one `[kernel]`: whether and how often it runs, and each of its dispatches or copies.

use super::evaluate::{choice, flag, optional};
use super::job::{Action, Pass, Separation};
use super::planner::{Access, Phase, Planner};
use super::{bind, launch};
use crate::experiment::{self, Body, WorkKind};
use crate::expr::{Expr, Layered, Names, Value};
use crate::support::error::{Error, Result};

/// Each dispatch is recorded, and may be planned, by itself.
const MOST_DISPATCHES: u64 = 100_000;

const SEPARATIONS: [(&str, Separation); 3] =
    [("barrier", Separation::Barrier), ("none", Separation::None), ("submit", Separation::Submit)];

/// None if the point leaves the pass out.
pub fn plan(planner: &mut Planner, position: usize, written: &experiment::Pass) -> Result<Option<Pass>> {
    let point = planner.point;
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
            Body::Copy { from, to } => plan_copy(planner, from, to, &names, phase)?,
            Body::File(_) | Body::Inline(_) => Action::Launch(Box::new(launch::plan(planner, written, &names, phase)?)),
        });
    }
    Ok(Some(Pass { position, timed, separation, repeat, actions }))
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

fn plan_copy(planner: &mut Planner, from: &Expr, to: &Expr, names: &dyn Names, phase: Phase) -> Result<Action> {
    let from = bind::named_position(from, names, &planner.resources)?;
    let to = bind::named_position(to, names, &planner.resources)?;
    let source = &planner.resources[from];
    let target = &planner.resources[to];
    let source_bytes = source.contents.bytes();
    let target_bytes = target.contents.bytes();
    let fits = if target.image().is_some() { source_bytes == target_bytes } else { source_bytes <= target_bytes };
    if from == to || source_bytes == 0 || !fits {
        let error = Error::invalid(format!(
            "cannot copy `{}` ({source_bytes} bytes) to `{}` ({target_bytes} bytes)",
            source.name, target.name
        ));
        return Err(error.help("the target must be another buffer that is large enough, or an image of that size"));
    }
    planner.identity.put(&from).put(&to);
    planner.touch(from, Access::Read, phase);
    planner.touch(to, Access::Write, phase);
    Ok(Action::Copy { from, to })
}
