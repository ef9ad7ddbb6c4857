//! A command buffer: what is bound in it, and the dispatches that it holds.

use crate::Result;
use crate::claims::Claim;
use crate::copies::Copies;
use crate::gpu::{Gpu, HostBuffer, Queries};
use crate::pipelines::{Layout, Pipeline};
use crate::recording::Launch;
use crate::sets::{Set, Sets};
use ash::vk;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

/// A command buffer takes room for so many dispatches at a time,
const PAGE_DISPATCHES: u32 = 32;
/// out of one allocation for so many: some programs have thousands of buffers, with one dispatch in each.
const BLOCK_DISPATCHES: u32 = 4096;
/// Two timestamps, and then the three counts of an indirect dispatch.
pub const RESULT_BYTES: u64 = 32;
pub const COUNTS_OFFSET: u64 = 16;

/// One of the application's command buffers, since it last began.
#[derive(Default)]
pub struct Commands {
    pub pool: vk::CommandPool,
    pub is_one_time: bool,
    pub bound: Bound,
    /// The launches of which it saves a dispatch.
    pub saving: HashSet<Launch>,
    pub open: Option<Recorded>,
    /// Its own dispatches once it has ended, and those of the secondary buffers that it executes.
    pub closed: Vec<Arc<Recorded>>,
}

/// The state that a dispatch takes.
#[derive(Default)]
pub struct Bound {
    pub pipeline: Arc<Pipeline>,
    pub sets: HashMap<u32, BoundSet>,
    pub push: Vec<u8>,
    pub is_conditional: bool,
}

pub enum BoundSet {
    Allocated { handle: vk::DescriptorSet, dynamic_offsets: Vec<u32> },
    Pushed(Set),
}

impl Commands {
    pub fn of(pool: vk::CommandPool) -> Self {
        Self { pool, ..Self::default() }
    }

    pub fn reset(&mut self) {
        *self = Self::of(self.pool);
    }
}

impl Bound {
    pub fn bind_sets(&mut self, first: u32, handles: &[vk::DescriptorSet], mut offsets: &[u32], sets: &Sets) {
        for (number, &handle) in (first..).zip(handles) {
            let slots = sets.allocated.get(&handle).into_iter().flat_map(|set| set.layout.values());
            let dynamic: u32 = slots.filter(|slot| slot.is_dynamic()).map(|slot| slot.count).sum();
            let (own, rest) = offsets.split_at(offsets.len().min(dynamic as usize));
            offsets = rest;
            self.sets.insert(number, BoundSet::Allocated { handle, dynamic_offsets: own.into() });
        }
    }

    /// The set that push descriptors are written to, which keeps what earlier pushes of its layout left.
    pub fn pushed_set(&mut self, layout: &Layout, number: u32) -> Option<&mut Set> {
        let layout = layout.sets.get(number as usize)?.as_ref()?;
        let bound = self.sets.entry(number).or_insert_with(|| BoundSet::Pushed(Set::new(layout.clone())));
        if let BoundSet::Allocated { .. } = bound {
            *bound = BoundSet::Pushed(Set::new(layout.clone()));
        }
        let BoundSet::Pushed(set) = bound else { return None };
        set.layout = layout.clone();
        Some(set)
    }

    pub fn push_constants(&mut self, offset: usize, values: &[u8]) {
        let end = offset + values.len();
        self.push.resize(self.push.len().max(end), 0);
        self.push[offset..end].copy_from_slice(values);
    }

    /// With zeros where the pipeline cannot look, as what earlier ones left there must not tell launches apart.
    pub fn visible_push(&self) -> Vec<u8> {
        let mut visible = self.push.clone();
        visible.resize(self.pipeline.push.end, 0);
        visible[..self.pipeline.push.start].fill(0);
        visible
    }
}

/// Where dispatches leave their timestamps and counts.
pub struct Block {
    pub queries: Queries,
    pub results: HostBuffer,
}

/// The places in a block from `first` on.
pub struct Page {
    block: Arc<Block>,
    first: u32,
}

/// Those that no command buffer uses. Allocating takes a driver longer than many a dispatch.
pub type SparePages = Arc<Mutex<Vec<Page>>>;

/// The dispatches of one command buffer. It lasts until that is reset, and its last submission has been read.
pub struct Recorded {
    pub dispatches: Vec<RecordedDispatch>,
    /// 0 on a queue without timestamps.
    pub timestamp_bits: u32,
    pages: Vec<Page>,
    spare: SparePages,
}

pub struct RecordedDispatch {
    /// With no groups if it is indirect.
    pub launch: Launch,
    pub pipeline: Arc<Pipeline>,
    /// For a dispatch that is to be saved: its copies, or why it cannot be.
    pub saving: Option<(Claim, Result<Copies>)>,
}

impl Recorded {
    pub fn new(timestamp_bits: u32, spare: &SparePages) -> Self {
        Self { dispatches: Vec::new(), timestamp_bits, pages: Vec::new(), spare: spare.clone() }
    }

    /// Makes sure that the next dispatch has a page.
    pub fn reserve(&mut self, gpu: &Arc<Gpu>) -> Result<()> {
        if self.dispatches.len() < self.pages.len() * PAGE_DISPATCHES as usize {
            return Ok(());
        }
        let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        if spare.is_empty() {
            let block = Arc::new(Block {
                queries: Queries::new(gpu, 2 * BLOCK_DISPATCHES)?,
                results: HostBuffer::new(gpu, RESULT_BYTES * u64::from(BLOCK_DISPATCHES))?,
            });
            let firsts = (0..BLOCK_DISPATCHES).step_by(PAGE_DISPATCHES as usize);
            spare.extend(firsts.map(|first| Page { block: block.clone(), first }));
        }
        self.pages.extend(spare.pop());
        Ok(())
    }

    /// The block of the dispatch at `position`, and its place there.
    pub fn place_of(&self, position: usize) -> (&Block, u32) {
        let page = &self.pages[position / PAGE_DISPATCHES as usize];
        (&page.block, page.first + position as u32 % PAGE_DISPATCHES)
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).append(&mut self.pages);
    }
}
