//! The driver's compiled code for one program, kept on disk from run to run.

use super::gpu::{Gpu, Owned};
use crate::plan::Program;
use crate::support::cache::DiskCache;
use crate::support::digest::{self, Digest};
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

/// A driver that caches nothing still writes a header, of no more than this.
const EMPTY_CACHE_BYTES: usize = 64;

/// A `VkPipelineCache` for a single pipeline, which starts with what an earlier run saved.
pub struct PipelineCache<'a> {
    pub raw: Owned<vk::PipelineCache>,
    pub was_on_disk: bool,
    disk: Option<&'a DiskCache>,
    key: Digest,
}

impl<'a> PipelineCache<'a> {
    pub fn load(gpu: &Arc<Gpu>, program: &Program, disk: Option<&'a DiskCache>) -> Result<Self> {
        let device = gpu.device();
        let uuid = gpu.adapter().pipeline_cache_uuid;
        let key = digest::of(&(program.key(), gpu.opening.is_robust, &device.driver, device.device_id, uuid));
        let stored = disk.and_then(|disk| disk.get(&key));
        let info = vk::PipelineCacheCreateInfo::default().initial_data(stored.as_deref().unwrap_or_default());
        // SAFETY: the data, if any, came from this driver, and its checksum held.
        let raw = gpu.own("vkCreatePipelineCache", unsafe { gpu.raw.create_pipeline_cache(&info, None) })?;
        Ok(Self { raw, was_on_disk: stored.is_some(), disk, key })
    }

    /// Writes the cache to disk, unless it came from there or is empty.
    pub fn save(&self) {
        let Some(disk) = self.disk else { return };
        if self.was_on_disk {
            return;
        }
        // SAFETY: the cache is alive and no other thread has it.
        let data = unsafe { self.raw.gpu.raw.get_pipeline_cache_data(self.raw.handle) }.unwrap_or_default();
        if data.len() > EMPTY_CACHE_BYTES {
            disk.put(&self.key, &data);
        }
    }
}
