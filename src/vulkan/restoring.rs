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
    /// For each optional one, once they are asked for.
    copies: Vec<Copies>,
}

/// What one resource is restored from, when fresh data and leftovers take turns.
struct Copies {
    /// None where the resource's snapshot serves.
    fresh: Option<Buffer>,
    leftovers: Buffer,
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
        Self { always, optional: Vec::new(), start: Start::AsLeft, copies: Vec::new() }
    }

    /// Returns whether their fresh contents are at hand. If not, [`Self::keep_fresh`] must come before a run.
    pub fn set_optional(&mut self, positions: Vec<usize>, job: &Job, pool: &ResourcePool) -> bool {
        self.optional = positions;
        self.copies.clear();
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

    pub fn keep_leftovers(&mut self, job: &Job, pool: &mut ResourcePool) -> Result<()> {
        self.copies.clear();
        for &position in &self.optional {
            let allocation = &pool.allocations[position];
            let new_buffer = || Buffer::new(&pool.gpu, allocation.buffer.bytes, Memory::Device);
            let mut copies = Copies { fresh: None, leftovers: new_buffer()? };
            pool.queue.execute(|recorder| allocation.save_to(recorder, &copies.leftovers))?;
            if let Some(word) = fresh_word(&job.resources[position]) {
                let fresh = copies.fresh.insert(new_buffer()?);
                pool.queue.execute(|recorder| recorder.fill(fresh, word))?;
            }
            self.copies.push(copies);
        }
        Ok(())
    }

    pub fn record(&self, recorder: &Recorder, job: &Job, allocations: &[Allocation]) {
        record_fresh(recorder, &self.always, job, allocations);
        match self.start {
            Start::AsLeft => {}
            Start::Fresh => record_fresh(recorder, &self.optional, job, allocations),
            Start::CopiedFresh | Start::CopiedLeftovers => {
                for (&position, copies) in self.optional.iter().zip(&self.copies) {
                    let is_fresh = self.start == Start::CopiedFresh;
                    match if is_fresh { copies.fresh.as_ref() } else { Some(&copies.leftovers) } {
                        Some(copy) => allocations[position].restore_from(recorder, copy),
                        None => allocations[position].restore(recorder, None),
                    }
                }
            }
        }
    }
}

fn record_fresh(recorder: &Recorder, positions: &[usize], job: &Job, allocations: &[Allocation]) {
    for &position in positions {
        allocations[position].restore(recorder, fresh_word(&job.resources[position]));
    }
}
