//! Buffers and images that stay on the device from point to point, and the transfers that fill and read them.

use super::allocation::{Allocation, shape_of};
use super::buffer::Buffer;
use super::gpu::Gpu;
use super::queue::Queue;
use super::sampler::Samplers;
use crate::plan::{INDIRECT_BYTES, Job, Memory, Resource};
use crate::support::digest::Digest;
use crate::support::error::Result;
use std::sync::Arc;

/// Transfers go in pieces of at most this size, which bounds the host's memory.
pub const STAGING_BYTES: u64 = 32 << 20;
/// Lets one staging buffer serve all small resources.
const LEAST_STAGING_BYTES: u64 = 64 << 10;
/// Several times the largest last-level cache.
const EVICTION_BYTES: u64 = 512 << 20;
/// The eviction buffer takes at most one part in this many of the device's memory, and leaves the rest to the job.
const EVICTION_MEMORY_DIVISOR: u64 = 8;
/// Snapshots can double a job's memory, so optional ones are for jobs within one part in this many of the device's.
const SNAPSHOT_MEMORY_DIVISOR: u64 = 4;

/// The allocations of the last job, which the next one reuses where it can, and the queue that works on them.
pub struct ResourcePool {
    /// The device as it was opened. `gpu` is the one that the last job runs on.
    opened: Arc<Gpu>,
    pub(super) gpu: Arc<Gpu>,
    pub(super) queue: Queue,
    /// In the order of the last allocated job's resources.
    pub(super) allocations: Vec<Allocation>,
    pub(super) samplers: Samplers,
    staging: Option<Buffer>,
    /// Written to push everything else out of the device's caches.
    pub(super) eviction: Option<Buffer>,
}

impl ResourcePool {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Self::on(gpu.clone(), gpu.clone())
    }

    fn on(opened: Arc<Gpu>, gpu: Arc<Gpu>) -> Result<Self> {
        Ok(Self {
            opened,
            queue: Queue::new(&gpu)?,
            gpu,
            allocations: Vec::new(),
            samplers: Samplers::default(),
            staging: None,
            eviction: None,
        })
    }

    pub fn is_stuck(&self) -> bool {
        self.gpu.is_stuck()
    }

    /// Makes room for a job's resources, reusing the last job's where they fit. Returns their addresses.
    pub fn allocate(&mut self, job: &Job) -> Result<Vec<u64>> {
        if job.settings.opening() != self.gpu.opening {
            *self = Self::on(self.opened.clone(), self.opened.for_job(job)?)?;
        }
        let shapes: Vec<Digest> = job.resources.iter().map(shape_of).collect();
        let mut reusable = std::mem::take(&mut self.allocations);
        reusable.retain(|allocation| shapes.contains(&allocation.shape));
        for (resource, shape) in job.resources.iter().zip(shapes) {
            let allocation = match reusable.iter().position(|allocation| allocation.shape == shape) {
                Some(position) => reusable.swap_remove(position),
                None => Allocation::new(&self.gpu, &mut self.queue, resource)
                    .map_err(|error| error.context(format_args!("`{}`", resource.name)))?,
            };
            self.allocations.push(allocation);
        }
        Ok(self.allocations.iter().map(|allocation| allocation.buffer.address).collect())
    }

    pub(super) fn allocate_eviction_buffer(&mut self) -> Result<()> {
        if self.eviction.is_none() {
            let device = self.gpu.device();
            let room = (device.memory_bytes / EVICTION_MEMORY_DIVISOR).min(device.max_allocation_bytes);
            self.eviction = Some(Buffer::new(&self.gpu, EVICTION_BYTES.min(room), Memory::Device)?);
        }
        Ok(())
    }

    /// Gives the resource its initial contents, unless it still has them.
    pub(super) fn initialise(&mut self, position: usize, resource: &Resource, job_bytes: u64) -> Result<()> {
        let wanted = Some(resource.contents.digest());
        let word = resource.contents.repeated_word();
        let allocation = &mut self.allocations[position];
        if allocation.contents != wanted {
            if word.is_some() || allocation.snapshot_contents == wanted {
                self.queue.execute(|recorder| allocation.restore(recorder, word))?;
            } else {
                allocation.contents = None;
                self.write(position, |offset, piece| resource.contents.write(offset, piece))?;
            }
        }

        // A copy on the device spares the next point from computing the contents again, if there is room for it.
        let allocation = &mut self.allocations[position];
        let has_room = job_bytes <= self.gpu.device().memory_bytes / SNAPSHOT_MEMORY_DIVISOR;
        if resource.written && word.is_none() && has_room && allocation.snapshot_contents != wanted {
            let taken = allocation.take_snapshot(&self.gpu, &mut self.queue);
            if taken.is_ok() {
                allocation.snapshot_contents = wanted;
            }
        }
        allocation.contents = if resource.written { None } else { wanted };
        Ok(())
    }

    /// Whether the snapshot is known to hold the resource's state after `init` and set-up.
    pub(super) fn has_fresh_snapshot(&self, position: usize, resource: &Resource) -> bool {
        !resource.written_in_set_up && self.allocations[position].snapshot_contents == Some(resource.contents.digest())
    }

    /// Has `produce` make the resource's contents, piece by piece with each one's offset.
    pub(super) fn write(
        &mut self,
        position: usize,
        mut produce: impl FnMut(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let allocation = &self.allocations[position];
        let bytes = allocation.buffer.bytes;
        let staging = staging_buffer(&self.gpu, &mut self.staging, piece_bytes(bytes))?;
        for Piece { offset, length } in pieces(bytes) {
            produce(offset, &mut staging.mapped()[..length as usize])?;
            self.queue.execute(|recorder| {
                recorder.copy_at(staging, 0, &allocation.buffer, offset);
                if offset + length == bytes {
                    allocation.update_image(recorder);
                }
            })?;
        }
        Ok(())
    }

    /// The three words at `offset` of a buffer.
    pub(super) fn read_counts(&mut self, position: usize, offset: u64) -> Result<[u32; 3]> {
        let staging = staging_buffer(&self.gpu, &mut self.staging, LEAST_STAGING_BYTES)?;
        let buffer = &self.allocations[position].buffer;
        self.queue.execute(|recorder| recorder.copy_bytes(buffer, offset, staging, 0, INDIRECT_BYTES))?;
        let (words, _) = staging.mapped().as_chunks();
        Ok([0, 1, 2].map(|axis| u32::from_le_bytes(words[axis])))
    }

    /// Hands `consume` the resource's contents, piece by piece with each one's offset.
    pub(super) fn read(&mut self, position: usize, mut consume: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let allocation = &self.allocations[position];
        let bytes = allocation.buffer.bytes;
        let staging = staging_buffer(&self.gpu, &mut self.staging, piece_bytes(bytes))?;
        for Piece { offset, length } in pieces(bytes) {
            self.queue.execute(|recorder| {
                if offset == 0 {
                    allocation.update_buffer(recorder);
                }
                recorder.copy_at(&allocation.buffer, offset, staging, 0);
            })?;
            consume(offset, &staging.mapped()[..length as usize])?;
        }
        Ok(())
    }
}

/// The part of a resource that one submission transfers.
struct Piece {
    offset: u64,
    length: u64,
}

fn pieces(bytes: u64) -> impl Iterator<Item = Piece> {
    let step = piece_bytes(bytes);
    (0..bytes).step_by(step as usize).map(move |offset| Piece { offset, length: step.min(bytes - offset) })
}

/// The size of the pieces in which a resource of `bytes` is transferred.
fn piece_bytes(bytes: u64) -> u64 {
    bytes.next_power_of_two().clamp(LEAST_STAGING_BYTES, STAGING_BYTES)
}

/// The buffer in `slot`, which is first replaced if it holds less than `bytes`.
fn staging_buffer<'a>(gpu: &Arc<Gpu>, slot: &'a mut Option<Buffer>, bytes: u64) -> Result<&'a mut Buffer> {
    let large_enough = slot.take().filter(|staging| staging.bytes >= bytes);
    let staging = match large_enough {
        Some(staging) => staging,
        None => Buffer::new(gpu, bytes, Memory::HostCached).or_else(|_| Buffer::new(gpu, bytes, Memory::Host))?,
    };
    Ok(slot.insert(staging))
}
