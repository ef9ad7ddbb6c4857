//! Copies from a buffer to shared memory that a workgroup waits for, as it has nothing to do while they are under way.

use super::frequency::{Frequencies, ratio};
use super::lookups::Lookups;
use super::price::Price;
use super::program::{Code, Id, Line, Program, Space};
use super::selection::Selection;
use super::tally::homes;
use crate::shader::mix::Operation;

/// With this share of all the arithmetic between a load and its barrier, the load was made ahead on purpose.
const OVERLAPPED: f64 = 0.1;
/// A load that is further than this from what is stored is computed with, and not copied.
const MOST_STEPS: usize = 4;

/// The line of the load, and how many barriers of one run wait for such a copy.
pub fn waits(
    program: &Program,
    selection: &Selection,
    lookups: &Lookups,
    frequencies: &Frequencies,
) -> Option<(Line, f64)> {
    let homes = homes(program, frequencies);
    let runs = |id: Id| homes[id].map_or(0.0, |home| ratio(home.runs, frequencies.at(0)));
    let live = selection.live();
    // Values are numbered in the order of the code.
    let mut work_before = vec![0.0; program.values.len()];
    let mut work = 0.0;
    for &id in &live {
        work_before[id] = work;
        work += runs(id) * Price::of(program, id, selection.role(id)).arithmetic_instructions();
    }
    let mut pending: Option<Id> = None;
    let mut busiest: Option<(Id, f64)> = None;
    let mut waits = 0.0;
    for &id in &live {
        let Code::Effect(space) = program.value(id).code else { continue };
        if Price::of(program, id, selection.role(id)).mix[Operation::Barrier] > 0.0 {
            let Some(load) = pending.take() else { continue };
            if work_before[id] - work_before[load] >= OVERLAPPED * work {
                continue;
            }
            // A copy before a loop is waited for once, by the first of its barriers.
            let count = runs(id).min(runs(load));
            waits += count;
            if busiest.is_none_or(|(_, most)| count > most) {
                busiest = Some((load, count));
            }
        } else if matches!(space, Space::Shared(_))
            && let [_place, stored @ .., _guard] = program.operands(id)
            && let Some(load) = copied_load(program, stored, MOST_STEPS)
            // Such a load may not be possible a round earlier.
            && !lookups.includes(load)
            && pending.is_none_or(|other| runs(load) > runs(other))
        {
            pending = Some(load);
        }
    }
    Some((homes[busiest?.0]?.mention.line, waits))
}

/// A value that an earlier round has left is not followed: that load has had a whole round to arrive.
fn copied_load(program: &Program, values: &[Id], steps: usize) -> Option<Id> {
    for &id in values {
        let found = match program.value(id).code {
            Code::Load(Space::Buffer) => Some(id),
            Code::Part(_) | Code::Apply(_) | Code::Opaque(_) if steps > 0 => {
                copied_load(program, program.operands(id), steps - 1)
            }
            _ => None,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}
