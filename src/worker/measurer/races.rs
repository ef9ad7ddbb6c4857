//! Looks for races in a point that is not timed: a search's winner, or one whose output is wrong.

use super::allocated::AllocatedPoint;
use super::trace::trace;
use crate::audit::races::{Race, find_race};
use crate::protocol::RaceCheck;
use crate::support::error::Result;
use crate::vulkan::ResourcePool;
use crate::worker::prepare::ReadyJob;

/// None for a job without a tracing copy. Leaves the data overwritten.
fn first_race(
    allocated: &AllocatedPoint,
    ready: &ReadyJob,
    auto: [u32; 3],
    pool: &mut ResourcePool,
) -> Result<Option<Race>> {
    let Some(tracing) = &ready.tracing else { return Ok(None) };
    let traces = trace(allocated, tracing.as_ref().map_err(Clone::clone)?, auto, pool)?;
    Ok(traces.by_program.values().find_map(find_race))
}

pub fn check(
    allocated: &AllocatedPoint,
    ready: &ReadyJob,
    auto: [u32; 3],
    pool: &mut ResourcePool,
) -> Result<RaceCheck> {
    Ok(match first_race(allocated, ready, auto, pool)? {
        Some(race) => RaceCheck::Found(race.to_string()),
        None => RaceCheck::NoneFound,
    })
}

/// The likely cause of a wrong output, in an audit. The row stands if there is no trace, unless it is to be tried again.
pub fn behind_mismatch(
    allocated: &AllocatedPoint,
    ready: &ReadyJob,
    auto: [u32; 3],
    pool: &mut ResourcePool,
) -> Result<Option<Race>> {
    if !ready.uses_shared_memory() {
        return Ok(None);
    }
    match first_race(allocated, ready, auto, pool) {
        Err(error) if !error.is_transient() => Ok(None),
        found => found,
    }
}
