//! How a job's passes are divided into submissions, and the commands that one run records.

use super::allocation::Allocation;
use super::launch::BoundLaunch;
use super::pipeline::Pipelines;
use super::pool::ResourcePool;
use super::recorder::Recorder;
use crate::plan::{Action, FillValue, Job, Pass, Portion, Separation};
use crate::support::error::{Error, Result};
use ash::vk::PipelineStageFlags as Stages;
use std::ops::Range;

/// The work of one run that shares a submission.
#[derive(Default)]
pub struct Submission {
    pub spans: Vec<Span>,
}

/// Successive dispatches of one pass.
pub struct Span {
    /// The position among the job's passes.
    pub pass: usize,
    dispatches: Range<u64>,
    /// Whether a timestamp follows it. One between passes costs time, so only a change of `name` gets one.
    is_stamped: bool,
}

impl Submission {
    /// The submissions of one run, in order.
    pub fn of_timed_passes(job: &Job) -> Vec<Self> {
        Self::divide(job, |pass| pass.timed)
    }

    pub fn of_set_up_passes(job: &Job) -> Vec<Self> {
        Self::divide(job, |pass| !pass.timed)
    }

    fn divide(job: &Job, is_included: fn(&Pass) -> bool) -> Vec<Self> {
        let mut all = Vec::new();
        let mut open = Self::default();
        for (position, pass) in job.passes.iter().enumerate() {
            if !is_included(pass) {
                continue;
            }
            if pass.separation == Separation::Submit {
                for number in 0..pass.repeat {
                    open.add(job, position, number..number + 1);
                    all.push(std::mem::take(&mut open));
                }
            } else {
                open.add(job, position, 0..pass.repeat);
            }
        }
        if !open.spans.is_empty() {
            all.push(open);
        }
        all
    }

    /// Adds some dispatches of the pass at that position.
    pub fn add(&mut self, job: &Job, pass: usize, dispatches: Range<u64>) {
        if dispatches.is_empty() {
            return;
        }
        if let Some(last) = self.spans.last_mut() {
            last.is_stamped = job.passes[last.pass].name != job.passes[pass].name;
        }
        self.spans.push(Span { pass, dispatches, is_stamped: true });
    }

    pub fn stamped_spans(&self) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(|span| span.is_stamped)
    }

    /// With the one before the first span.
    pub fn timestamps(&self) -> usize {
        self.stamped_spans().count() + 1
    }
}

/// A pass's action, with the Vulkan objects that recording it takes.
enum BoundAction<'a> {
    Launch(BoundLaunch<'a>),
    Copy { from: usize, to: usize },
    Fill { target: Portion, value: FillValue },
}

impl<'a> BoundAction<'a> {
    fn new(pool: &ResourcePool, job: &Job, action: &'a Action, pipelines: &Pipelines) -> Result<Self> {
        match action {
            Action::Copy { from, to } => Ok(Self::Copy { from: *from, to: *to }),
            Action::Fill { target, value } => Ok(Self::Fill { target: *target, value: *value }),
            Action::Launch(launch) => {
                let Some(pipeline) = pipelines.get(&job.pipeline_key(launch)) else {
                    let error = Error::invalid("a shader cannot depend on `address()`");
                    return Err(error.help("pass it in `push` or `fields`"));
                };
                Ok(Self::Launch(BoundLaunch::new(pool, job, launch, pipeline.clone())?))
            }
        }
    }

    /// The stages that a barrier between two dispatches of a pass must cover.
    fn stages(&self) -> Stages {
        match self {
            Self::Launch(launch) if launch.is_compute() && !launch.is_indirect() => Stages::COMPUTE_SHADER,
            _ => Stages::ALL_COMMANDS,
        }
    }
}

/// A pass whose actions are ready to be recorded.
pub struct BoundPass<'a> {
    /// Whether a barrier follows each dispatch.
    is_separated: bool,
    /// One for each dispatch, or a single one if all are alike.
    actions: Vec<BoundAction<'a>>,
}

impl<'a> BoundPass<'a> {
    pub fn new(pool: &ResourcePool, job: &Job, pass: &'a Pass, pipelines: &Pipelines) -> Result<Self> {
        let mut actions = Vec::new();
        for action in &pass.actions {
            actions.push(BoundAction::new(pool, job, action, pipelines)?);
        }
        Ok(Self { is_separated: pass.separation != Separation::None, actions })
    }
}

/// What recording a run needs, apart from the queue that it is lent.
pub struct RunCommands<'a> {
    pub passes: &'a [BoundPass<'a>],
    pub allocations: &'a [Allocation],
    /// The group counts that `"auto"` stands for.
    pub auto: [u32; 3],
}

impl RunCommands<'_> {
    /// Records one run's share of `submission`, with its [`Submission::timestamps`].
    pub fn record(&self, recorder: &mut Recorder, submission: &Submission) {
        let mut needs_barrier = true;
        for (order, span) in submission.spans.iter().enumerate() {
            let pass = &self.passes[span.pass];
            if needs_barrier {
                recorder.barrier();
            }
            for number in span.dispatches.clone() {
                let action = &pass.actions[number as usize % pass.actions.len()];
                let is_first = number == span.dispatches.start;
                if !is_first && pass.is_separated {
                    recorder.barrier_between(action.stages(), action.stages());
                }
                if let BoundAction::Launch(launch) = action
                    && (is_first || pass.actions.len() > 1)
                {
                    launch.bind(recorder);
                }
                // The clock starts after the first binding, which is no part of the work.
                if is_first && order == 0 {
                    recorder.timestamp();
                }
                match action {
                    BoundAction::Launch(launch) => launch.launch(recorder, self.allocations, self.auto),
                    BoundAction::Fill { target, value } => {
                        self.allocations[target.position].fill(recorder, target.part, *value);
                    }
                    BoundAction::Copy { from, to } => self.allocations[*from].copy_to(recorder, &self.allocations[*to]),
                }
            }
            if span.is_stamped {
                recorder.timestamp();
            }
            needs_barrier = pass.is_separated;
        }
    }
}
