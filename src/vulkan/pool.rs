//! Buffers and images that stay on the device from point to point, and the transfers that fill and read them.

use super::buffer::Buffer;
use super::gpu::{Gpu, Owned};
use super::image::Image;
use super::queue::Queue;
use super::recorder::Recorder;
use crate::plan::{Job, Memory, Resource};
use crate::support::digest::{self, Digest};
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

/// Transfers go in pieces of this size, which bounds the host's memory.
pub const STAGING_BYTES: u64 = 32 << 20;

pub struct Allocation {
    pub texels: Option<Owned<vk::BufferView>>,
    /// For an image, the linear copy that transfers pass through.
    pub buffer: Buffer,
    pub image: Option<Image>,
    /// A copy to restore the contents from.
    snapshot: Option<Buffer>,
    shape: Digest,
    /// The initial contents that the resource, and that its snapshot, are known to hold.
    pub holds: Option<Digest>,
    snapshot_holds: Option<Digest>,
}

fn shape_of(resource: &Resource) -> Digest {
    digest::of(&(&resource.name, resource.contents.bytes(), resource.memory, &resource.kind))
}

impl Allocation {
    /// Brings the linear copy up to date, or the image with it.
    pub fn synchronise(&self, recorder: &Recorder, into_image: bool) {
        if let Some(image) = &self.image {
            recorder.barrier();
            recorder.copy_image(image, &self.buffer, into_image);
            recorder.barrier();
        }
    }

    /// Restores the state that the last [`ResourcePool::initialise`] or [`ResourcePool::keep_for_reset`] left.
    pub fn restore(&self, recorder: &Recorder, word: Option<u32>) {
        match (word, &self.snapshot) {
            (Some(word), _) => recorder.fill(&self.buffer, word),
            (None, Some(snapshot)) => recorder.copy((snapshot, 0), (&self.buffer, 0)),
            (None, None) => {}
        }
        self.synchronise(recorder, true);
    }
}

pub struct ResourcePool {
    pub(super) gpu: Arc<Gpu>,
    pub(super) queue: Queue,
    /// In the order of the last allocated job's resources.
    pub(super) held: Vec<Allocation>,
    staging: Option<Buffer>,
    /// Written to push everything else out of the device's caches.
    pub(super) eviction: Option<Buffer>,
}

impl ResourcePool {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self { gpu: gpu.clone(), queue: Queue::new(gpu)?, held: Vec::new(), staging: None, eviction: None })
    }

    /// Makes room for a job's resources, reusing the last job's where they fit. Returns their addresses.
    pub fn allocate(&mut self, job: &Job) -> Result<Vec<u64>> {
        let shapes: Vec<Digest> = job.resources.iter().map(shape_of).collect();
        let mut reusable = std::mem::take(&mut self.held);
        reusable.retain(|held| shapes.contains(&held.shape));
        for (resource, shape) in job.resources.iter().zip(shapes) {
            let held = match reusable.iter().position(|held| held.shape == shape) {
                Some(position) => reusable.swap_remove(position),
                None => {
                    self.create(resource, shape).map_err(|error| error.context(format_args!("`{}`", resource.name)))?
                }
            };
            self.held.push(held);
        }
        Ok(self.held.iter().map(|held| held.buffer.address).collect())
    }

    fn create(&mut self, resource: &Resource, shape: Digest) -> Result<Allocation> {
        let image = resource.image().map(|image| Image::new(&self.gpu, image)).transpose()?;
        let buffer = Buffer::new(&self.gpu, resource.contents.bytes(), resource.memory)?;
        if let Some(image) = &image {
            self.queue.execute(|recorder| recorder.make_general(image))?;
        }
        let texels = resource.texels().map(|format| buffer.texel_view(format)).transpose()?;
        Ok(Allocation { texels, buffer, image, snapshot: None, shape, holds: None, snapshot_holds: None })
    }

    /// Gives the resource its initial contents, unless it still has them.
    pub(super) fn initialise(&mut self, position: usize, resource: &Resource, job_bytes: u64) -> Result<()> {
        let (contents, held) = (&resource.contents, &self.held[position]);
        let (wanted, word) = (Some(contents.digest()), contents.repeated_word());
        let is_stale = held.holds != wanted;
        if is_stale && (word.is_some() || held.snapshot_holds == wanted) {
            self.queue.execute(|recorder| held.restore(recorder, word))?;
        } else if is_stale {
            self.held[position].holds = None;
            self.write(position, |offset, piece| contents.write(offset, piece))?;
        }
        // A copy on the device spares the next point from computing the contents again, if there is room for it.
        let worth_keeping = resource.written && word.is_none() && job_bytes <= self.gpu.device().memory_bytes / 4;
        if worth_keeping && self.held[position].snapshot_holds != wanted && self.take_snapshot(position).is_ok() {
            self.held[position].snapshot_holds = wanted;
        }
        self.held[position].holds = wanted.filter(|_| !resource.written);
        Ok(())
    }

    /// Makes sure that the snapshot holds the resource's present state, right after `init` and set-up.
    pub(super) fn keep_for_reset(&mut self, position: usize, resource: &Resource) -> Result<()> {
        let is_kept =
            !resource.written_in_set_up && self.held[position].snapshot_holds == Some(resource.contents.digest());
        if is_kept { Ok(()) } else { self.take_snapshot(position) }
    }

    fn take_snapshot(&mut self, position: usize) -> Result<()> {
        let held = &mut self.held[position];
        held.snapshot_holds = None;
        let snapshot =
            held.snapshot.take().map_or_else(|| Buffer::new(&self.gpu, held.buffer.bytes, Memory::Device), Ok)?;
        self.queue.execute(|recorder| {
            held.synchronise(recorder, false);
            recorder.copy((&held.buffer, 0), (&snapshot, 0));
        })?;
        held.snapshot = Some(snapshot);
        Ok(())
    }

    /// Runs `transfer` for each piece of a resource, with the staging buffer and the piece's offset and length.
    fn in_pieces(
        &mut self,
        position: usize,
        mut transfer: impl FnMut(&mut Queue, &Allocation, &mut Buffer, u64, usize) -> Result<()>,
    ) -> Result<()> {
        let held = &self.held[position];
        let (bytes, piece) = (held.buffer.bytes, held.buffer.bytes.next_power_of_two().clamp(1 << 16, STAGING_BYTES));
        let create = || {
            Buffer::new(&self.gpu, piece, Memory::HostCached).or_else(|_| Buffer::new(&self.gpu, piece, Memory::Host))
        };
        let staging = self.staging.take().filter(|staging| staging.bytes >= piece).map_or_else(create, Ok)?;
        let staging = self.staging.insert(staging);
        (0..bytes)
            .step_by(piece as usize)
            .try_for_each(|offset| transfer(&mut self.queue, held, staging, offset, piece.min(bytes - offset) as usize))
    }

    pub(super) fn write(
        &mut self,
        position: usize,
        mut produce: impl FnMut(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        self.in_pieces(position, |queue, held, staging, offset, length| {
            produce(offset, &mut staging.mapped()[..length])?;
            queue.execute(|recorder| {
                recorder.copy((staging, 0), (&held.buffer, offset));
                if offset + length as u64 == held.buffer.bytes {
                    held.synchronise(recorder, true);
                }
            })
        })
    }

    /// Hands `consume` the resource's contents, piece by piece with each one's offset.
    pub(super) fn read(&mut self, position: usize, mut consume: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.in_pieces(position, |queue, held, staging, offset, length| {
            queue.execute(|recorder| {
                if offset == 0 {
                    held.synchronise(recorder, false);
                }
                recorder.copy((&held.buffer, offset), (staging, 0));
            })?;
            consume(offset, &staging.mapped()[..length])
        })
    }
}
