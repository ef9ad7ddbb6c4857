//! The resources through which one run of a job can reach the next.

use super::job::{Action, Grid, Job, Launch};
use crate::shader::ContentUse;

/// The resources that the timed passes both read and write, and whose `reset` is left to the runner.
#[derive(Debug, Default, PartialEq)]
pub struct Carried {
    /// Among the job's resources.
    pub positions: Vec<usize>,
    /// Whether anything that the passes write can come to decide a branch or a loop,
    pub steers_control: bool,
    /// or an index or an address.
    pub steers_address: bool,
}

/// What the timed passes, in their order, do to one resource.
#[derive(Clone, Default)]
struct History {
    all: ContentUse,
    /// Whether a copy or a fill replaces all of it before any pass reads it. A shader that writes first may write only a part.
    is_replaced_first: bool,
}

impl History {
    /// `action` writes to the resource, which is at `position`.
    fn add_transfer(&mut self, action: &Action, position: usize, job: &Job) {
        let is_whole = action.transferred(&job.resources).written >= job.resources[position].contents.bytes();
        self.is_replaced_first |= is_whole && !self.all.is_read;
        self.all.is_written = true;
    }
}

impl Carried {
    pub fn of(job: &Job) -> Self {
        let mut carried = Self::default();
        for (position, History { all, is_replaced_first }) in histories(job).into_iter().enumerate() {
            let resource = &job.resources[position];
            if !(all.is_read && all.is_written && resource.written) {
                continue;
            }
            // What is carried can reach this one on the way, whatever its own `reset` says.
            carried.steers_control |= all.steers_control;
            carried.steers_address |= all.steers_address;
            if resource.reset.is_none() && !is_replaced_first {
                carried.positions.push(position);
            }
        }
        carried
    }

    /// Whether what a run leaves can change which instructions the next one runs, or where they access memory.
    pub fn can_steer(&self) -> bool {
        !self.positions.is_empty() && (self.steers_control || self.steers_address)
    }
}

/// Whether the timed passes store to a resource. One that is only not declared `readonly` does not count.
pub fn stores_to(job: &Job, name: &str) -> bool {
    let mut resources = job.resources.iter().zip(histories(job));
    resources.any(|(resource, history)| resource.name == name && resource.written && history.all.is_written)
}

/// For each of the job's resources.
fn histories(job: &Job) -> Vec<History> {
    let mut histories = vec![History::default(); job.resources.len()];
    for action in job.timed().flat_map(|pass| &pass.actions) {
        match action {
            Action::Copy { from, to } => {
                histories[*from].all.is_read = true;
                histories[*to].add_transfer(action, *to, job);
            }
            Action::Fill { target, .. } => histories[target.position].add_transfer(action, target.position, job),
            Action::Launch(launch) => {
                for (history, next) in histories.iter_mut().zip(uses_by(launch, job)) {
                    history.all.add(next);
                }
            }
        }
    }
    histories
}

/// For each of the job's resources.
fn uses_by(launch: &Launch, job: &Job) -> Vec<ContentUse> {
    let flow = launch.program.module.reflection.flow(&launch.program.values);
    let mut uses = vec![ContentUse::default(); job.resources.len()];
    for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
        for portion in portions.iter().flatten() {
            uses[portion.position].add(flow.use_of(slot.set, slot.binding));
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
    if let Grid::Indirect { buffer, .. } = launch.grid {
        uses[buffer].add(ContentUse { is_read: true, is_written: false, steers_control: true, steers_address: true });
    }
    uses
}
