//! The resources through which one run of a job can reach the next.

use super::job::{Action, Grid, Job, Launch};
use crate::shader::ContentUse;

/// The resources that the timed passes both read and write, and whose `reset` is left to the runner.
#[derive(Debug, Default, PartialEq)]
pub struct Carried {
    /// Among the job's resources.
    pub positions: Vec<usize>,
    /// Those of them that are read before any pass has written them, so that a run surely meets what the last left.
    pub read_first: Vec<usize>,
    /// Whether anything that the passes write can come to decide a branch or a loop,
    pub steers_control: bool,
    /// or an index or an address.
    pub steers_address: bool,
}

/// What the timed passes, in their order, do to one resource.
#[derive(Clone, Default)]
struct History {
    all: ContentUse,
    is_read_first: bool,
}

impl History {
    fn add(&mut self, next: ContentUse) {
        self.is_read_first |= next.is_read && !self.all.is_written;
        self.all.add(next);
    }
}

impl Carried {
    pub fn of(job: &Job) -> Self {
        let mut histories = vec![History::default(); job.resources.len()];
        for action in job.timed().flat_map(|pass| &pass.actions) {
            match action {
                Action::Copy { from, to } => {
                    histories[*from].add(ContentUse { is_read: true, ..ContentUse::default() });
                    histories[*to].add(ContentUse { is_written: true, ..ContentUse::default() });
                }
                Action::Launch(launch) => {
                    for (history, next) in histories.iter_mut().zip(uses_by(launch, job)) {
                        history.add(next);
                    }
                }
            }
        }
        let mut carried = Self::default();
        for (position, History { all, is_read_first }) in histories.into_iter().enumerate() {
            let resource = &job.resources[position];
            if !(all.is_read && all.is_written && resource.written) {
                continue;
            }
            // What is carried can reach this one on the way, whatever its own `reset` says.
            carried.steers_control |= all.steers_control;
            carried.steers_address |= all.steers_address;
            if resource.reset.is_none() {
                carried.positions.push(position);
                if is_read_first {
                    carried.read_first.push(position);
                }
            }
        }
        carried
    }

    /// Whether what a run leaves can change which instructions the next one runs, or where they access memory.
    pub fn can_steer(&self) -> bool {
        !self.positions.is_empty() && (self.steers_control || self.steers_address)
    }
}

/// For each of the job's resources.
fn uses_by(launch: &Launch, job: &Job) -> Vec<ContentUse> {
    let flow = launch.program.module.reflection.flow(&launch.program.values);
    let mut uses = vec![ContentUse::default(); job.resources.len()];
    for (slot, positions) in launch.program.slots.iter().zip(&launch.bound) {
        for &position in positions.iter().flatten() {
            uses[position].add(flow.use_of(slot.set, slot.binding));
        }
    }
    for (position, resource) in job.resources.iter().enumerate() {
        if resource.image().is_none() {
            uses[position].add(flow.addressed);
        }
    }
    if let Grid::Draw { color, .. } = launch.grid {
        uses[color].is_written = true;
    }
    uses
}
