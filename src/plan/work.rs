//! Adds up the work that a job's passes declare.

use super::job::{Action, Job};
use super::pass::loop_counter;
use crate::experiment::{DeclaredWork, Point};
use crate::expr::{Layered, Operator, Value, binary};
use crate::support::error::Result;

/// Leaves a float room for the sum over all dispatches.
const LARGEST_AMOUNT: f64 = 1e300;

/// The declared `flops`, `ops` and `bytes` of one run, with `auto` as the automatic group count.
pub fn work(point: &Point, job: &Job, auto: [u32; 3]) -> Result<DeclaredWork<Value>> {
    let mut totals = DeclaredWork::default();
    for pass in job.timed() {
        let written = &point.space.experiment.passes[pass.position];
        let declared = &written.work;
        if declared.values().all(Option::is_none) {
            continue;
        }
        for (number, action) in (0..).zip(&pass.actions) {
            let mut dispatch = loop_counter(written, pass.round);
            dispatch.extend(dispatch_names(number, action, auto));
            let names = Layered(point, &dispatch);
            for (kind, amount) in declared {
                let Some(amount) = amount else { continue };
                let earlier = totals[kind].take().unwrap_or(Value::Int(0));
                totals[kind] = Some(amount.eval_as(&names, |amount| add(&earlier, amount, pass.times()))?);
            }
        }
    }
    Ok(totals)
}

/// What an amount of work can know of the dispatch that does it.
fn dispatch_names(number: u64, action: &Action, auto: [u32; 3]) -> Vec<(&'static str, Value)> {
    let mut names = vec![("pass", Value::from(number))];
    if let Action::Launch(launch) = action {
        names.push(("invocations", Value::Int(launch.invocations(auto) as i128)));
        names.push(("workgroup", Value::list(launch.interface.workgroup)));
        if let Some(groups) = launch.groups(auto) {
            names.push(("groups", Value::list(groups)));
        }
    }
    names
}

/// `total + amount * times`, which stays exact for integers.
fn add(total: &Value, amount: &Value, times: u64) -> Result<Value> {
    if !(0.0..LARGEST_AMOUNT).contains(&amount.number()?) {
        return Err(amount.mismatch("an amount of work, 0 or more"));
    }
    binary(Operator::Add, total, &binary(Operator::Multiply, amount, &times.into())?)
}
