//! Recording barriers, timestamps and transfers.

use super::buffer::Buffer;
use super::image::Image;
use ash::vk;

/// A command buffer that is being recorded.
pub struct Recorder<'a> {
    pub device: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    pub queries: vk::QueryPool,
    pub unwritten: std::ops::Range<u32>,
    pub is_software: bool,
}

impl Recorder<'_> {
    pub fn barrier(&self) {
        self.barrier_between(vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::ALL_COMMANDS);
    }

    pub fn barrier_between(&self, before: vk::PipelineStageFlags, after: vk::PipelineStageFlags) {
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let barrier =
            vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(access);
        // SAFETY: the buffer is recording, outside a render pass.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                before,
                after,
                vk::DependencyFlags::empty(),
                &[barrier],
                &[],
                &[],
            )
        };
    }

    /// Notes the time at which all earlier commands have finished.
    pub fn timestamp(&mut self) {
        if let Some(query) = self.unwritten.next() {
            self.fence_timestamp();
            // SAFETY: the query was reset in this command buffer, and is written once.
            unsafe {
                self.device.cmd_write_timestamp(
                    self.commands,
                    vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                    self.queries,
                    query,
                )
            };
            self.fence_timestamp();
        }
    }

    /// A software rasteriser queues timestamps among its tiles, where they miss the work; a barrier flushes them.
    fn fence_timestamp(&self) {
        if self.is_software {
            self.barrier();
        }
    }

    pub fn fill(&self, buffer: &Buffer, word: u32) {
        // SAFETY: the buffer's size is a multiple of four, and it may be a transfer's target.
        unsafe {
            self.device.cmd_fill_buffer(self.commands, buffer.raw.handle, 0, buffer.bytes.next_multiple_of(4), word)
        };
    }

    /// Copies as much as both buffers hold from their offsets on.
    pub fn copy(&self, (from, src_offset): (&Buffer, u64), (to, dst_offset): (&Buffer, u64)) {
        let region =
            vk::BufferCopy { src_offset, dst_offset, size: (from.bytes - src_offset).min(to.bytes - dst_offset) };
        // SAFETY: the region lies inside both buffers, which are distinct.
        unsafe { self.device.cmd_copy_buffer(self.commands, from.raw.handle, to.raw.handle, &[region]) };
    }

    pub fn make_general(&self, image: &Image) {
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.raw.handle)
            .subresource_range(image.range);
        // SAFETY: the range is the whole image, whose contents are not needed.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                all,
                all,
                vk::DependencyFlags::empty(),
                &[],
                &[],
                &[barrier],
            )
        };
    }

    /// Copies a whole image from or to the start of a buffer that is at least as large.
    pub fn copy_image(&self, image: &Image, buffer: &Buffer, into_image: bool) {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(image.range.aspect_mask)
            .layer_count(image.range.layer_count);
        let region = [vk::BufferImageCopy::default().image_subresource(layers).image_extent(image.extent)];
        let (image, buffer, layout) = (image.raw.handle, buffer.raw.handle, vk::ImageLayout::GENERAL);
        // SAFETY: the image is in the general layout, and the plan has checked the sizes.
        unsafe {
            match into_image {
                true => self.device.cmd_copy_buffer_to_image(self.commands, buffer, image, layout, &region),
                false => self.device.cmd_copy_image_to_buffer(self.commands, image, layout, buffer, &region),
            }
        }
    }
}
