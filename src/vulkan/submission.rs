//! How a job's passes are divided into submissions, and the commands that one run records.

use super::buffer::Buffer;
use super::descriptors::BoundLaunch;
use super::pool::Allocation;
use super::recorder::Recorder;
use crate::plan::{Action, Job, Resource, Separation};
use ash::vk::PipelineStageFlags as Stages;
use std::ops::Range;

/// The dispatches of each pass that share one submission.
pub type Submission = Vec<(usize, Range<u64>)>;

pub fn submissions(job: &Job, timed: bool) -> Vec<Submission> {
    let (mut all, mut open) = (Vec::new(), Submission::new());
    for (position, pass) in job.passes.iter().enumerate().filter(|(_, pass)| pass.timed == timed) {
        let at_once = if pass.separation == Separation::Submit { 1 } else { pass.repeat };
        for first in (0..pass.repeat).step_by(at_once as usize) {
            open.push((position, first..first + at_once));
            if pass.separation == Separation::Submit {
                all.push(std::mem::take(&mut open));
            }
        }
    }
    all.extend((!open.is_empty()).then_some(open));
    all
}

/// What recording needs, apart from the queue that it is lent.
pub struct RunCommands<'a> {
    pub job: &'a Job,
    pub bound: &'a [Vec<Option<BoundLaunch>>],
    pub held: &'a [Allocation],
    pub eviction: Option<&'a Buffer>,
    pub auto: [u32; 3],
}

/// The word that a `reset` writes, where it needs no snapshot.
pub fn reset_word(resource: &Resource) -> Option<u32> {
    resource.contents.repeated_word().filter(|_| !resource.written_in_set_up)
}

pub fn is_reset(resource: &Resource) -> bool {
    resource.reset && resource.written
}

impl RunCommands<'_> {
    pub fn prepares(&self) -> bool {
        self.job.settings.cold || self.job.resources.iter().any(is_reset)
    }

    pub fn prepare(&self, recorder: &Recorder) {
        for (resource, held) in self.job.resources.iter().zip(self.held).filter(|(resource, _)| is_reset(resource)) {
            held.restore(recorder, reset_word(resource));
        }
        if let Some(eviction) = self.eviction.filter(|_| self.job.settings.cold) {
            recorder.barrier();
            recorder.fill(eviction, 0x9e37_79b9);
        }
    }

    /// Writes one timestamp before the first pass, and one after each.
    pub fn record(&self, recorder: &mut Recorder, submission: &Submission) {
        let mut separated = true;
        for (order, (position, dispatches)) in submission.iter().enumerate() {
            let pass = &self.job.passes[*position];
            if separated {
                recorder.barrier();
            }
            separated = pass.separation != Separation::None;
            for number in dispatches.clone() {
                let (variant, is_first) = (number as usize % pass.actions.len(), number == dispatches.start);
                let launch = match (&pass.actions[variant], &self.bound[*position][variant]) {
                    (Action::Launch(launch), Some(bound)) => Some((launch, bound)),
                    _ => None,
                };
                if !is_first && separated {
                    let computes = launch.is_some_and(|(launch, _)| launch.program.is_compute());
                    let stages = if computes { Stages::COMPUTE_SHADER } else { Stages::ALL_COMMANDS };
                    recorder.barrier_between(stages, stages);
                }
                launch
                    .filter(|_| is_first || pass.actions.len() > 1)
                    .into_iter()
                    .for_each(|(launch, bound)| bound.bind(recorder, launch));
                if is_first && order == 0 {
                    recorder.timestamp();
                }
                match (launch, &pass.actions[variant]) {
                    (Some((launch, bound)), _) => bound.launch(recorder, launch.groups(self.auto)),
                    (None, Action::Copy { from, to }) => copy(recorder, &self.held[*from], &self.held[*to]),
                    (None, Action::Launch(_)) => {}
                }
            }
            recorder.timestamp();
        }
    }
}

fn copy(recorder: &Recorder, from: &Allocation, to: &Allocation) {
    match (&from.image, &to.image) {
        (None, None) => recorder.copy((&from.buffer, 0), (&to.buffer, 0)),
        (Some(image), None) => recorder.copy_image(image, &to.buffer, false),
        (_, Some(image)) => {
            from.synchronise(recorder, false);
            recorder.copy_image(image, &from.buffer, true);
        }
    }
}
