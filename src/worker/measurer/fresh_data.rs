//! Times a point on the data that was checked, wherever other data would give another time.

use crate::measure::{ReferenceKernels, Settled, Start, Stopwatch, Timing};
use crate::plan::{Carried, Job};
use crate::support::error::{Error, Kind, Result};
use crate::support::text::{duration, joined};
use crate::vulkan::LoadedJob;

/// Reading back a resource of up to this size costs less than the few runs that it may spare.
const LARGEST_COMPARED_BYTES: u64 = 1 << 20;

const HOW_TO_CHOOSE: &str = "set `reset` to true or false to choose";

/// A timing, with what its row must say of the data.
pub struct NotedTiming {
    pub timing: Timing,
    pub note: Option<String>,
    pub is_fresh: bool,
}

/// `loaded` is as the checked run left it.
pub fn time(loaded: &mut LoadedJob, stopwatch: &mut Stopwatch<impl ReferenceKernels>) -> Result<NotedTiming> {
    let job = loaded.job;
    let carried = Carried::of(job);
    let changed = may_have_changed(&carried.positions, loaded)?;
    if changed.is_empty() {
        return Ok(NotedTiming { timing: stopwatch.time(loaded, Start::AsLeft)?, note: None, is_fresh: false });
    }
    let names = names_of(&changed, job);
    // A second run could then go out of bounds, as when a list is appended to, and the bounds were checked for one.
    if carried.steers_address {
        loaded.make_restorable(carried.positions).map_err(|error| error.context(format_args!("restoring {names}")))?;
        let note = format!("timed on fresh data, as what a run leaves in {names} may move the next one's accesses");
        let timing = stopwatch.time(loaded, Start::Fresh)?;
        return Ok(NotedTiming { timing, note: Some(format!("{note}; {HOW_TO_CHOOSE}")), is_fresh: true });
    }
    match loaded.make_restorable(carried.positions).and_then(|()| stopwatch.time_what_was_checked(loaded)) {
        Ok(Settled { timing, leftover_ms }) => {
            let note = leftover_ms.map(|leftover_ms| {
                let other = duration(leftover_ms);
                format!(
                    "timed on fresh data, as runs on what the last one left in {names} take {other}; {HOW_TO_CHOOSE}"
                )
            });
            Ok(NotedTiming { timing, is_fresh: note.is_some(), note })
        }
        Err(error) if error.kind() == Kind::Host => {
            let note = format!("no memory was left to try whether fresh data in {names} changes the time");
            Ok(NotedTiming { timing: stopwatch.time(loaded, Start::AsLeft)?, note: Some(note), is_fresh: false })
        }
        Err(error) => Err(blame_leftovers(error, &names)),
    }
}

fn blame_leftovers(error: Error, names: &str) -> Error {
    if error.kind() != Kind::Timeout && error.kind() != Kind::DeviceLost {
        return error;
    }
    error.help(format!("the first run ended, but later ones start from what it left in {names}: set `reset = true`"))
}

fn names_of(positions: &[usize], job: &Job) -> String {
    joined(positions.iter().map(|&position| format!("`{}`", job.resources[position].name)), ", ")
}

/// If none has, every run finds what the first did.
fn may_have_changed(positions: &[usize], loaded: &mut LoadedJob) -> Result<Vec<usize>> {
    let mut changed = Vec::new();
    for &position in positions {
        if !is_known_as_fresh(position, loaded)? {
            changed.push(position);
        }
    }
    Ok(changed)
}

fn is_known_as_fresh(position: usize, loaded: &mut LoadedJob) -> Result<bool> {
    let resource = &loaded.job.resources[position];
    if resource.written_in_set_up || resource.contents.bytes() > LARGEST_COMPARED_BYTES {
        return Ok(false);
    }
    let mut fresh = vec![0; resource.contents.bytes() as usize];
    resource.contents.write(0, &mut fresh)?;
    Ok(loaded.bytes(position)? == fresh)
}
