//! The commands that the layer puts around a dispatch: copies outside, and timestamps inside.

use crate::Result;
use crate::commands::{COUNTS_OFFSET, RESULT_BYTES, Recorded};
use crate::gpu::{Gpu, HostBuffer};
use crate::plan::{ImageSource, Plan, Source};
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stages};
use std::sync::Arc;

/// That of the largest texel.
const ALIGNMENT: u64 = 16;

/// A plan, with the memory that its pieces are copied to.
pub struct Copies {
    pub plan: Plan,
    /// For each piece.
    places: Vec<Place>,
    buffer: HostBuffer,
}

/// Offsets in the buffer.
struct Place {
    before: u64,
    after: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Before,
    After,
}

impl Copies {
    pub fn bytes_for(plan: &Plan) -> u64 {
        let room = |source: Source| source.bytes().next_multiple_of(ALIGNMENT);
        plan.pieces.iter().map(|piece| room(piece.source) * (1 + u64::from(piece.is_writable))).sum()
    }

    pub fn new(gpu: &Arc<Gpu>, plan: Plan) -> Result<Self> {
        let mut places = Vec::new();
        let mut end = 0;
        for piece in &plan.pieces {
            let room = piece.source.bytes().next_multiple_of(ALIGNMENT);
            places.push(Place { before: end, after: piece.is_writable.then_some(end + room) });
            end += room * (1 + u64::from(piece.is_writable));
        }
        Ok(Self { plan, places, buffer: HostBuffer::new(gpu, end.max(ALIGNMENT))? })
    }

    fn offset_of(&self, piece: usize, moment: Moment) -> Option<u64> {
        let place = &self.places[piece];
        if moment == Moment::Before { Some(place.before) } else { place.after }
    }

    /// None after the dispatch for a piece that it cannot write.
    pub fn contents(&self, piece: usize, moment: Moment) -> Option<&[u8]> {
        Some(self.buffer.bytes(self.offset_of(piece, moment)?, self.plan.pieces[piece].source.bytes()))
    }
}

/// Adds to a command buffer that is about to dispatch, or just has. It is outside any render pass then.
pub struct Inserter<'a> {
    pub gpu: &'a Gpu,
    pub commands: vk::CommandBuffer,
}

impl Inserter<'_> {
    /// `indirect` is where the dispatch takes its counts from.
    pub fn before(&self, recorded: &Recorded, indirect: Option<(vk::Buffer, u64)>) {
        let position = recorded.dispatches.len() - 1;
        let (block, place) = recorded.place_of(position);
        // Dispatches that overlapped could not be told apart.
        self.barrier(&[]);
        if let Some((buffer, src_offset)) = indirect {
            let dst_offset = u64::from(place) * RESULT_BYTES + COUNTS_OFFSET;
            let region = vk::BufferCopy { src_offset, dst_offset, size: size_of::<[u32; 3]>() as u64 };
            // SAFETY: the counts are there, in a buffer that the layer let be copied.
            unsafe { self.gpu.raw.cmd_copy_buffer(self.commands, buffer, block.results.handle, &[region]) };
        }
        if let Some((_, Ok(copies))) = &recorded.dispatches[position].saving {
            self.copy(copies, Moment::Before);
        }
        if recorded.timestamp_bits > 0 {
            // SAFETY: both queries are this dispatch's own.
            unsafe { self.gpu.raw.cmd_reset_query_pool(self.commands, block.queries.handle, 2 * place, 2) };
        }
        self.barrier(&[]);
        self.timestamp(recorded, 2 * place);
    }

    pub fn after(&self, recorded: &Recorded) {
        let position = recorded.dispatches.len() - 1;
        let (block, place) = recorded.place_of(position);
        self.timestamp(recorded, 2 * place + 1);
        self.barrier(&[]);
        // Asking the driver for them later would make lavapipe wait for every queue.
        if recorded.timestamp_bits > 0 {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            let (queries, results) = (block.queries.handle, block.results.handle);
            let (offset, stride) = (u64::from(place) * RESULT_BYTES, size_of::<u64>() as u64);
            // SAFETY: both queries have been written, and the buffer has room for them.
            unsafe {
                self.gpu.raw.cmd_copy_query_pool_results(
                    self.commands,
                    queries,
                    2 * place,
                    2,
                    results,
                    offset,
                    stride,
                    flags,
                );
            }
        }
        if let Some((_, Ok(copies))) = &recorded.dispatches[position].saving {
            self.copy(copies, Moment::After);
        }
        self.barrier_to(Stages::ALL_COMMANDS | Stages::HOST, &[]);
    }

    fn timestamp(&self, recorded: &Recorded, query: u32) {
        if recorded.timestamp_bits == 0 {
            return;
        }
        let (block, _) = recorded.place_of(recorded.dispatches.len() - 1);
        // A software rasteriser queues timestamps among its tiles, where they miss the work; a barrier flushes them.
        if self.gpu.is_software {
            self.barrier(&[]);
        }
        // SAFETY: the query has just been reset, on a queue that has timestamps.
        unsafe { self.gpu.raw.cmd_write_timestamp(self.commands, Stages::BOTTOM_OF_PIPE, block.queries.handle, query) };
        if self.gpu.is_software {
            self.barrier(&[]);
        }
    }

    fn barrier(&self, images: &[vk::ImageMemoryBarrier]) {
        self.barrier_to(Stages::ALL_COMMANDS, images);
    }

    fn barrier_to(&self, later: Stages, images: &[vk::ImageMemoryBarrier]) {
        let all = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording, outside a render pass, and the images are in their old layouts.
        unsafe {
            self.gpu.raw.cmd_pipeline_barrier(self.commands, Stages::ALL_COMMANDS, later, flags, &[all], &[], images);
        };
    }

    fn copy(&self, copies: &Copies, moment: Moment) {
        for (position, piece) in copies.plan.pieces.iter().enumerate() {
            let Some(dst_offset) = copies.offset_of(position, moment) else { continue };
            match piece.source {
                Source::Buffer { handle, offset, size } => {
                    let region = vk::BufferCopy { src_offset: offset, dst_offset, size };
                    // SAFETY: the dispatch uses that range, of a buffer that the layer let be copied.
                    unsafe { self.gpu.raw.cmd_copy_buffer(self.commands, handle, copies.buffer.handle, &[region]) };
                }
                Source::Image(image) => self.copy_image(&image, copies.buffer.handle, dst_offset),
            }
        }
    }

    fn copy_image(&self, image: &ImageSource, target: vk::Buffer, mut offset: u64) {
        let mut regions = Vec::new();
        for level in 0..image.levels {
            let [width, height, depth] = image.extent_of(level);
            let layers = vk::ImageSubresourceLayers {
                aspect_mask: image.aspect,
                mip_level: image.first_level + level,
                base_array_layer: image.first_layer,
                layer_count: image.layers,
            };
            let region = vk::BufferImageCopy::default().buffer_offset(offset).image_subresource(layers);
            regions.push(region.image_extent(vk::Extent3D { width, height, depth }));
            offset += image.bytes_of(level);
        }
        let is_general = image.layout == vk::ImageLayout::GENERAL;
        let copied = if is_general { image.layout } else { vk::ImageLayout::TRANSFER_SRC_OPTIMAL };
        if !is_general {
            self.change_layout(image, image.layout, copied);
        }
        // SAFETY: the dispatch uses those levels, of an image that the layer let be copied, and the buffer has room.
        unsafe { self.gpu.raw.cmd_copy_image_to_buffer(self.commands, image.handle, copied, target, &regions) };
        if !is_general {
            self.change_layout(image, copied, image.layout);
        }
    }

    fn change_layout(&self, image: &ImageSource, old: vk::ImageLayout, new: vk::ImageLayout) {
        let range = vk::ImageSubresourceRange {
            aspect_mask: image.aspect,
            base_mip_level: image.first_level,
            level_count: image.levels,
            base_array_layer: image.first_layer,
            layer_count: image.layers,
        };
        self.barrier(&[vk::ImageMemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
            .old_layout(old)
            .new_layout(new)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.handle)
            .subresource_range(range)]);
    }
}
