//! The objects on the device that stand for one resource, and the commands that move its contents.

use super::buffer::Buffer;
use super::gpu::Gpu;
use super::image::Image;
use super::queue::Queue;
use super::recorder::Recorder;
use crate::plan::{FillValue, Memory, Part, Resource};
use crate::support::digest::{self, Digest};
use crate::support::error::Result;
use std::sync::Arc;

/// A buffer or an image on the device, with what is known of its contents.
pub struct Allocation {
    /// For an image, the linear copy that transfers pass through.
    pub buffer: Buffer,
    pub image: Option<Image>,
    /// A copy to restore the contents from.
    snapshot: Option<Buffer>,
    /// See [`shape_of`].
    pub shape: Digest,
    /// The initial contents that the resource is known to hold.
    pub contents: Option<Digest>,
    /// The initial contents that the snapshot is known to hold.
    pub snapshot_contents: Option<Digest>,
}

/// Equal for resources that can take over each other's allocation.
pub fn shape_of(resource: &Resource) -> Digest {
    digest::of(&(&resource.name, resource.contents.bytes(), resource.memory, &resource.kind))
}

impl Allocation {
    pub fn new(gpu: &Arc<Gpu>, queue: &mut Queue, resource: &Resource) -> Result<Self> {
        let image = match resource.image() {
            Some(wanted) => Some(Image::new(gpu, wanted)?),
            None => None,
        };
        let buffer = Buffer::new(gpu, resource.contents.bytes(), resource.memory)?;
        if let Some(image) = &image {
            queue.execute(|recorder| recorder.make_general(image))?;
        }
        let shape = shape_of(resource);
        Ok(Self { buffer, image, snapshot: None, shape, contents: None, snapshot_contents: None })
    }

    /// Brings the image, if this is one, up to date with its linear copy.
    pub fn update_image(&self, recorder: &Recorder) {
        if let Some(image) = &self.image {
            recorder.barrier();
            recorder.copy_buffer_to_image(&self.buffer, image, Part::Whole);
            recorder.barrier();
        }
    }

    /// Brings the linear copy up to date with the image, if this is one.
    pub fn update_buffer(&self, recorder: &Recorder) {
        if let Some(image) = &self.image {
            recorder.barrier();
            recorder.copy_image_to_buffer(image, Part::Whole, &self.buffer);
            recorder.barrier();
        }
    }

    /// What a copy pass does, which takes the first level of an image.
    pub fn copy_to(&self, recorder: &Recorder, to: &Self) {
        let first = Part::Level(0);
        match (&self.image, &to.image) {
            (Some(source), Some(target)) => {
                recorder.barrier();
                recorder.copy_image_to_buffer(source, first, &self.buffer);
                recorder.barrier();
                recorder.copy_buffer_to_image(&self.buffer, target, first);
            }
            (Some(source), None) => recorder.copy_image_to_buffer(source, first, &to.buffer),
            (None, Some(target)) => recorder.copy_buffer_to_image(&self.buffer, target, first),
            (None, None) => recorder.copy(&self.buffer, &to.buffer),
        }
    }

    /// What a fill pass does.
    pub fn fill(&self, recorder: &Recorder, part: Part, value: FillValue) {
        match (value, &self.image, part) {
            (FillValue::Color(color), Some(image), _) => recorder.clear(image, part, color),
            (FillValue::Word(word), _, Part::Bytes { offset, size }) => {
                recorder.fill_at(&self.buffer, offset, size, word);
            }
            (FillValue::Word(word), ..) => recorder.fill(&self.buffer, word),
            (FillValue::Color(_), None, _) => {}
        }
    }

    /// Keeps a copy of the present contents for [`Self::restore`].
    pub fn take_snapshot(&mut self, gpu: &Arc<Gpu>, queue: &mut Queue) -> Result<()> {
        self.snapshot_contents = None;
        let snapshot = match self.snapshot.take() {
            Some(snapshot) => snapshot,
            None => Buffer::new(gpu, self.buffer.bytes, Memory::Device)?,
        };
        queue.execute(|recorder| self.save_to(recorder, &snapshot))?;
        self.snapshot = Some(snapshot);
        Ok(())
    }

    pub fn save_to(&self, recorder: &Recorder, copy: &Buffer) {
        self.update_buffer(recorder);
        recorder.copy(&self.buffer, copy);
    }

    pub fn restore_from(&self, recorder: &Recorder, copy: &Buffer) {
        recorder.copy(copy, &self.buffer);
        self.update_image(recorder);
    }

    /// Fills the resource with `word`, or without one from its snapshot.
    pub fn restore(&self, recorder: &Recorder, word: Option<u32>) {
        if let Some(word) = word {
            recorder.fill(&self.buffer, word);
        } else if let Some(snapshot) = &self.snapshot {
            recorder.copy(snapshot, &self.buffer);
        }
        self.update_image(recorder);
    }
}
