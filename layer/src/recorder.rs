//! All that the layer knows of one device, and the way of a dispatch from being recorded to being written down.

use crate::Result;
use crate::claims::{Claim, Claims};
use crate::commands::{Commands, Recorded, RecordedDispatch, SparePages};
use crate::copies::{Copies, Inserter};
use crate::gpu::{Fence, Gpu};
use crate::harvest::{Executed, Harvest, over_limit};
use crate::journal::{self, Journal};
use crate::objects::Objects;
use crate::pipelines::Pipelines;
use crate::plan::Plan;
use crate::recording::{Event, Launch};
use crate::sets::Sets;
use ash::vk;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A buffer for one submission is hardly recorded more submissions ahead than this.
const FURTHEST_AHEAD: u64 = 64;
/// Of copies that are yet to be written. Beyond it, a later dispatch is waited for.
const MOST_WAITING_BYTES: u64 = 4 << 30;
/// How long the layer's fence may trail a semaphore that the application has seen.
pub const FENCE_LAG: Duration = Duration::from_millis(2);

/// Those of this process, on all its devices.
static SUBMISSIONS: AtomicU64 = AtomicU64::new(0);

pub struct Recorder {
    gpu: Arc<Gpu>,
    pub journal: Journal,
    pub objects: Objects,
    pub pipelines: Pipelines,
    pub sets: Sets,
    /// The queue family of each pool. A protected one is not here, as it can neither be timed nor read.
    pub pools: HashMap<vk::CommandPool, vk::QueueFamilyProperties>,
    pub commands: HashMap<vk::CommandBuffer, Commands>,
    claims: Claims,
    pending: Vec<Submission>,
    spare_pages: SparePages,
    has_skipped: bool,
}

/// How a dispatch is given its size.
#[derive(Clone, Copy)]
pub enum Grid {
    Groups([u32; 3]),
    /// It starts at a workgroup other than the first.
    Shifted([u32; 3]),
    Indirect(vk::Buffer, u64),
}

/// One with dispatches, which has the layer's fence.
pub struct Submission {
    pub fence: Fence,
    executed: Vec<Executed>,
    is_skipped: bool,
}

impl Recorder {
    pub fn start(gpu: &Arc<Gpu>) -> Option<Self> {
        Some(Self {
            gpu: gpu.clone(),
            journal: Journal::open(gpu).inspect_err(|reason| journal::warn(reason)).ok()?,
            objects: Objects::default(),
            pipelines: Pipelines::default(),
            sets: Sets::default(),
            pools: HashMap::new(),
            commands: HashMap::new(),
            claims: Claims::default(),
            pending: Vec::new(),
            spare_pages: SparePages::default(),
            has_skipped: false,
        })
    }

    /// Whether [`Self::after_dispatch`] must follow.
    pub fn before_dispatch(&mut self, handle: vk::CommandBuffer, grid: Grid) -> Result<bool> {
        let Some(commands) = self.commands.get(&handle) else { return Ok(false) };
        let Some(&family) = self.pools.get(&commands.pool) else { return Ok(false) };
        if commands.is_one_time && SUBMISSIONS.load(Relaxed) + FURTHEST_AHEAD < self.journal.skipped_submissions {
            return self.note_skip().map(|()| false);
        }
        let (groups, indirect) = match grid {
            Grid::Groups(groups) | Grid::Shifted(groups) => (groups, None),
            Grid::Indirect(buffer, offset) => ([0; 3], Some((buffer, offset))),
        };
        if indirect
            .is_some_and(|(buffer, _)| !self.objects.buffers.get(&buffer).is_some_and(|known| known.can_be_copied))
        {
            return Err("an indirect dispatch has its counts in a buffer that cannot be copied".into());
        }
        let pipeline = commands.bound.pipeline.clone();
        let push = commands.bound.visible_push();
        let launch = Launch {
            program: pipeline.program.clone(),
            push,
            groups,
            is_indirect: indirect.is_some(),
            on_compute_queue: !family.queue_flags.contains(vk::QueueFlags::GRAPHICS),
        };
        let saving = self.saving(handle, &launch, grid);

        let commands = self.commands.entry(handle).or_default();
        if saving.is_some() && !launch.is_indirect {
            commands.saving.insert(launch.clone());
        }
        let recorded =
            commands.open.get_or_insert_with(|| Recorded::new(family.timestamp_valid_bits, &self.spare_pages));
        recorded.reserve(&self.gpu)?;
        recorded.dispatches.push(RecordedDispatch { launch, pipeline, saving });
        Inserter { gpu: &self.gpu, commands: handle }.before(recorded, indirect);
        Ok(true)
    }

    pub fn after_dispatch(&mut self, handle: vk::CommandBuffer) {
        if let Some(recorded) = self.commands.get(&handle).and_then(|commands| commands.open.as_ref()) {
            Inserter { gpu: &self.gpu, commands: handle }.after(recorded);
        }
    }

    fn saving(&mut self, handle: vk::CommandBuffer, launch: &Launch, grid: Grid) -> Option<(Claim, Result<Copies>)> {
        let commands = &self.commands[&handle];
        if commands.saving.contains(launch) || !self.gpu.has_allocations_to_spare() {
            return None;
        }
        let claim = self.claims.claim(launch)?;
        let plan = match (grid, Plan::new(&commands.bound, &self.sets, &self.objects)) {
            (Grid::Shifted(_), _) => return Some((claim, Err("its first workgroup is not 0".into()))),
            (_, Err(reason)) => return Some((claim, Err(reason))),
            (_, Ok(plan)) => plan,
        };
        let bytes = Copies::bytes_for(&plan);
        // What is written is copied twice.
        if bytes / 2 > self.journal.most_bytes {
            return Some((claim, Err(over_limit(self.journal.most_bytes))));
        }
        let waiting = self.gpu.allocated_bytes();
        if waiting > bytes.min(MOST_WAITING_BYTES) && waiting + bytes > MOST_WAITING_BYTES {
            return None;
        }
        Some((claim, Copies::new(&self.gpu, plan)))
    }

    fn note_skip(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.has_skipped, true) { Ok(()) } else { self.journal.write(&Event::Skipped) }
    }

    /// None if the buffers have no dispatches.
    pub fn before_submit(&mut self, handles: &[vk::CommandBuffer]) -> Result<Option<Submission>> {
        let is_skipped = SUBMISSIONS.fetch_add(1, Relaxed) < self.journal.skipped_submissions;
        let mut executed = Vec::new();
        for handle in handles {
            executed.extend(self.commands.get(handle).into_iter().flat_map(|commands| commands.closed.clone()));
        }
        let again: HashSet<*const Recorded> = executed.iter().map(Arc::as_ptr).collect();
        let is_again = |run: &Executed| again.contains(&Arc::as_ptr(&run.recorded));
        let is_resubmitted = self.pending.iter().flat_map(|earlier| &earlier.executed).any(is_again);
        self.collect(if is_resubmitted { FENCE_LAG } else { Duration::ZERO })?;
        if executed.is_empty() {
            return Ok(None);
        }
        for run in self.pending.iter_mut().flat_map(|earlier| &mut earlier.executed) {
            run.is_overtaken |= is_again(run);
        }
        if is_skipped {
            self.note_skip()?;
        }
        let executed = executed.into_iter().map(|recorded| Executed { recorded, is_overtaken: false }).collect();
        Ok(Some(Submission { fence: Fence::new(&self.gpu)?, executed, is_skipped }))
    }

    /// Takes a submission that the driver has accepted.
    pub fn after_submit(&mut self, submission: Submission, handles: &[vk::CommandBuffer]) {
        self.pending.push(submission);
        for handle in handles {
            // It cannot be submitted again, so its copies need not wait for a reset.
            if let Some(commands) = self.commands.get_mut(handle).filter(|commands| commands.is_one_time) {
                commands.closed.clear();
            }
        }
    }

    /// Writes down the submissions that have finished, or that do within `patience`.
    pub fn collect(&mut self, mut patience: Duration) -> Result<()> {
        let mut position = 0;
        while let Some(submission) = self.pending.get(position) {
            if !submission.fence.is_signalled_within(patience)? {
                patience = Duration::ZERO;
                position += 1;
                continue;
            }
            let submission = self.pending.remove(position);
            if !submission.is_skipped {
                Harvest { gpu: &self.gpu, journal: &mut self.journal, claims: &mut self.claims }
                    .take(&submission.executed)?;
            }
        }
        Ok(())
    }

    /// For before the layer's objects are destroyed, after a recording that ended early.
    pub fn wait_for_all(&self, patience: Duration) {
        for submission in &self.pending {
            let _ = submission.fence.is_signalled_within(patience);
        }
    }
}
