//! Finds races on shared memory in a trace.
//!
//! Two accesses race if they come from different invocations, touch a common byte, are neither both loads nor both
//! atomics, and have no control barrier between them: the workgroup's, or within a subgroup its own. By the Vulkan memory
//! model a memory barrier alone makes no invocation wait for another, and a subgroup operation orders no memory, so
//! neither counts.
//!
//! Three things are excused, as honest shaders do them:
//! - Storing the value that the other access stores too, or that its invocation has just stored there itself.
//! - An access that a shared atomic follows, against one that follows a shared atomic whose result is used. With
//!   memory barriers that is a release and an acquire, and a trace does not show those.
//! - Overwriting what another invocation of the subgroup has loaded for a shuffle or a quad operation.

mod race;
mod search;
#[cfg(test)]
mod tests;
mod touch;

use crate::shader::instrument::trace::Trace;
pub use race::Race;

/// The earliest race of the first traced workgroup that has any.
pub fn find_race(trace: &Trace) -> Option<Race> {
    for workgroup in &trace.workgroups {
        let mut touches = touch::touches(&trace.sites, workgroup);
        // A stable sort, so each subgroup's touches stay in program order.
        touches.sort_by_key(|touch| (touch.lane.barriers, touch.cell));
        for of_cell in touches.chunk_by_mut(|a, b| a.cell == b.cell && a.lane.barriers == b.lane.barriers) {
            if let Some(pair) = search::racing_pair(of_cell) {
                return Some(Race::between(pair, &trace.sites, workgroup));
            }
        }
    }
    None
}
