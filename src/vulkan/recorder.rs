//! Recording barriers, timestamps and transfers.

use super::buffer::Buffer;
use super::gpu::Gpu;
use super::image::Image;
use crate::data::Color;
use crate::data::scalar::Sampled;
use crate::plan::Part;
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stages};
use std::ops::Range;

/// A command buffer that is being recorded.
pub struct Recorder<'a> {
    pub device: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    queries: vk::QueryPool,
    unwritten_queries: Range<u32>,
    is_software: bool,
}

impl<'a> Recorder<'a> {
    /// `commands` has begun, and has reset the first `timestamps` of `queries`.
    pub fn new(gpu: &'a Gpu, commands: vk::CommandBuffer, queries: vk::QueryPool, timestamps: u32) -> Self {
        let is_software = gpu.device().is_cpu();
        Self { device: &gpu.raw, commands, queries, unwritten_queries: 0..timestamps, is_software }
    }

    /// Makes all later commands wait for all earlier ones, and see what they wrote.
    pub fn barrier(&self) {
        self.barrier_between(Stages::ALL_COMMANDS, Stages::ALL_COMMANDS);
    }

    pub fn barrier_between(&self, before: Stages, after: Stages) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe { self.device.cmd_pipeline_barrier(self.commands, before, after, flags, &[barrier], &[], &[]) };
    }

    /// Notes the time at which all earlier commands have finished, if the submission takes timestamps.
    pub fn timestamp(&mut self) {
        let Some(query) = self.unwritten_queries.next() else { return };
        self.flush_software_rasteriser();
        // SAFETY: the query was reset in this command buffer, and is written once.
        unsafe { self.device.cmd_write_timestamp(self.commands, Stages::BOTTOM_OF_PIPE, self.queries, query) };
        self.flush_software_rasteriser();
    }

    /// A software rasteriser queues timestamps among its tiles, where they miss the work; a barrier flushes them.
    fn flush_software_rasteriser(&self) {
        if self.is_software {
            self.barrier();
        }
    }

    pub fn fill(&self, buffer: &Buffer, word: u32) {
        self.fill_at(buffer, 0, buffer.padded_bytes(), word);
    }

    pub fn fill_at(&self, buffer: &Buffer, offset: u64, size: u64, word: u32) {
        // SAFETY: the range lies in the buffer, in whole words, and that may be a transfer's target.
        unsafe { self.device.cmd_fill_buffer(self.commands, buffer.raw.handle, offset, size, word) };
    }

    pub fn clear(&self, image: &Image, part: Part, color: Color) {
        let value = match image.levels.format.sampled {
            Sampled::Float => vk::ClearColorValue { float32: color.map(|component| component as f32) },
            Sampled::Unsigned => vk::ClearColorValue { uint32: color.map(|component| component as u32) },
            Sampled::Signed => vk::ClearColorValue { int32: color.map(|component| component as i32) },
        };
        let layout = vk::ImageLayout::GENERAL;
        // SAFETY: the image is in the general layout, has that level, and may be a transfer's target.
        unsafe {
            self.device.cmd_clear_color_image(self.commands, image.raw.handle, layout, &value, &[image.range(part)]);
        };
    }

    /// Copies as much as both buffers hold.
    pub fn copy(&self, from: &Buffer, to: &Buffer) {
        self.copy_at(from, 0, to, 0);
    }

    /// Copies as much as both buffers hold from their offsets on.
    pub fn copy_at(&self, from: &Buffer, src_offset: u64, to: &Buffer, dst_offset: u64) {
        self.copy_bytes(from, src_offset, to, dst_offset, (from.bytes - src_offset).min(to.bytes - dst_offset));
    }

    pub fn copy_bytes(&self, from: &Buffer, src_offset: u64, to: &Buffer, dst_offset: u64, size: u64) {
        let region = vk::BufferCopy { src_offset, dst_offset, size };
        // SAFETY: the region lies inside both buffers, which are distinct.
        unsafe { self.device.cmd_copy_buffer(self.commands, from.raw.handle, to.raw.handle, &[region]) };
    }

    /// Moves a new image to the general layout.
    pub fn make_general(&self, image: &Image) {
        let barrier = vk::ImageMemoryBarrier::default()
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.raw.handle)
            .subresource_range(image.range(Part::Whole));
        let all = Stages::ALL_COMMANDS;
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the range is the whole image, whose contents are not needed.
        unsafe { self.device.cmd_pipeline_barrier(self.commands, all, all, flags, &[], &[], &[barrier]) };
    }

    /// Fills a part of an image from where that lies in a buffer of its contents.
    pub fn copy_buffer_to_image(&self, from: &Buffer, to: &Image, part: Part) {
        let layout = vk::ImageLayout::GENERAL;
        let regions = to.regions(part);
        // SAFETY: the image is in the general layout, and the plan has checked the sizes.
        unsafe {
            self.device.cmd_copy_buffer_to_image(self.commands, from.raw.handle, to.raw.handle, layout, &regions);
        }
    }

    /// The reverse.
    pub fn copy_image_to_buffer(&self, from: &Image, part: Part, to: &Buffer) {
        let layout = vk::ImageLayout::GENERAL;
        let regions = from.regions(part);
        // SAFETY: the image is in the general layout, and the plan has checked the sizes.
        unsafe {
            self.device.cmd_copy_image_to_buffer(self.commands, from.raw.handle, layout, to.raw.handle, &regions);
        }
    }
}
