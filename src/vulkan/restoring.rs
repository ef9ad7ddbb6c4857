//! Puts data back before a run.

use super::allocation::Allocation;
use super::buffer::Buffer;
use super::pool::ResourcePool;
use super::recorder::Recorder;
use crate::measure::Start;
use crate::plan::{Job, Memory, Resource};
use crate::support::error::Result;

/// Which of a job's resources are restored before each run, and with what. All are named by their positions.
pub struct Restoring {
    /// Those with `reset = true`.
    always: Vec<usize>,
    /// Those that follow `start`.
    optional: Vec<usize>,
    pub start: Start,
    /// For each optional one, a copy of what an earlier run left, once one is asked for.
    leftovers: Vec<Buffer>,
}

/// The word that fresh contents repeat, where they need no snapshot.
fn fresh_word(resource: &Resource) -> Option<u32> {
    if resource.written_in_set_up { None } else { resource.contents.repeated_word() }
}

impl Restoring {
    pub fn of(job: &Job) -> Self {
        let mut always = Vec::new();
        for (position, resource) in job.resources.iter().enumerate() {
            if resource.reset == Some(true) && resource.written {
                always.push(position);
            }
        }
        Self { always, optional: Vec::new(), start: Start::AsLeft, leftovers: Vec::new() }
    }

    /// Returns whether their fresh contents are at hand. If not, [`Self::keep_fresh`] must come before a run.
    pub fn set_optional(&mut self, positions: Vec<usize>, job: &Job, pool: &ResourcePool) -> bool {
        self.optional = positions;
        self.leftovers.clear();
        self.optional.iter().all(|&position| {
            let resource = &job.resources[position];
            fresh_word(resource).is_some() || pool.has_fresh_snapshot(position, resource)
        })
    }

    pub fn is_needed(&self) -> bool {
        !self.always.is_empty() || (self.start != Start::AsLeft && !self.optional.is_empty())
    }

    /// Takes the snapshots that are missing, right after `init` and set-up.
    pub fn keep_fresh(&self, job: &Job, pool: &mut ResourcePool) -> Result<()> {
        for &position in self.always.iter().chain(&self.optional) {
            let resource = &job.resources[position];
            if fresh_word(resource).is_none() && !pool.has_fresh_snapshot(position, resource) {
                pool.allocations[position].take_snapshot(&pool.gpu, &mut pool.queue)?;
            }
        }
        Ok(())
    }

    pub fn keep_leftovers(&mut self, pool: &mut ResourcePool) -> Result<()> {
        self.leftovers.clear();
        for &position in &self.optional {
            let allocation = &pool.allocations[position];
            let copy = Buffer::new(&pool.gpu, allocation.buffer.bytes, Memory::Device)?;
            pool.queue.execute(|recorder| allocation.save_to(recorder, &copy))?;
            self.leftovers.push(copy);
        }
        Ok(())
    }

    pub fn record(&self, recorder: &Recorder, job: &Job, allocations: &[Allocation]) {
        record_fresh(recorder, &self.always, job, allocations);
        match self.start {
            Start::AsLeft => {}
            Start::Fresh => record_fresh(recorder, &self.optional, job, allocations),
            Start::FreshOverKept => {
                self.record_leftovers(recorder, allocations);
                recorder.barrier();
                record_fresh(recorder, &self.optional, job, allocations);
            }
            Start::KeptOverFresh => {
                record_fresh(recorder, &self.optional, job, allocations);
                recorder.barrier();
                self.record_leftovers(recorder, allocations);
            }
        }
    }

    fn record_leftovers(&self, recorder: &Recorder, allocations: &[Allocation]) {
        for (&position, copy) in self.optional.iter().zip(&self.leftovers) {
            recorder.copy(copy, &allocations[position].buffer);
            allocations[position].update_image(recorder);
        }
    }
}

fn record_fresh(recorder: &Recorder, positions: &[usize], job: &Job, allocations: &[Allocation]) {
    for &position in positions {
        allocations[position].restore(recorder, fresh_word(&job.resources[position]));
    }
}
