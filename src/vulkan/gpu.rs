//! The logical device, and ownership of the objects made on it.

use super::adapter::Adapter;
use super::error::failed;
use super::features::ROBUST_ACCESS;
use super::instance::Instance;
use crate::device::Device;
use crate::plan::{Job, Opening};
use crate::support::error::{Error, Result};
use ash::{prelude::VkResult, vk};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// An open device with its one queue, kept alive by every object that is made on it.
pub struct Gpu {
    pub(super) instance: Arc<Instance>,
    /// Among the instance's adapters.
    position: usize,
    pub(super) raw: ash::Device,
    pub(super) queue: Mutex<vk::Queue>,
    /// Set once a submission fails to finish. The queue may still run, so objects leak from then on.
    stuck: Arc<AtomicBool>,
    pub(super) opening: Opening,
    pub(super) queue_family: u32,
    /// The same device, opened in other ways. They are stuck when this one is.
    twins: Mutex<HashMap<Opening, Result<Arc<Gpu>>>>,
}

impl Gpu {
    pub fn open(instance: &Arc<Instance>, wanted: &Device) -> Result<Arc<Self>> {
        let found = instance.devices().position(|device| device.is_same_as(wanted));
        let Some(position) = found else {
            return Err(Error::runtime(format!("{} is no longer there", wanted.name)));
        };
        Self::create(instance, position, Opening::default(), Arc::default())
    }

    /// The logical device that a job runs on: this one, or a twin, which is opened when it is first needed.
    pub fn for_job(self: &Arc<Self>, job: &Job) -> Result<Arc<Self>> {
        let opening = job.settings.opening();
        if opening == self.opening {
            return Ok(self.clone());
        }
        let create = || Self::create(&self.instance, self.position, opening, self.stuck.clone());
        self.twins.lock().unwrap_or_else(PoisonError::into_inner).entry(opening).or_insert_with(create).clone()
    }

    fn create(
        instance: &Arc<Instance>,
        position: usize,
        opening: Opening,
        stuck: Arc<AtomicBool>,
    ) -> Result<Arc<Self>> {
        let adapter = &instance.adapters[position];
        let Opening { is_robust, on_compute_queue } = opening;
        let queue_family = if on_compute_queue { adapter.compute_family } else { adapter.queue_family };
        if is_robust && !adapter.device.has(ROBUST_ACCESS) {
            return Err(Error::unsupported(format!("the device lacks {ROBUST_ACCESS}")));
        }
        let extensions: Vec<_> = adapter.features.extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        let created = adapter.features.enable(is_robust, |p_next| {
            // SAFETY: the chain and the names are alive, and hold only what the device reported.
            unsafe { instance.raw.create_device(adapter.physical, &vk::DeviceCreateInfo { p_next, ..info }, None) }
        });
        let raw = created.map_err(failed("vkCreateDevice"))?;
        // SAFETY: the device was created with this queue.
        let queue = Mutex::new(unsafe { raw.get_device_queue(queue_family, 0) });
        let twins = Mutex::default();
        Ok(Arc::new(Self { instance: instance.clone(), position, raw, queue, stuck, opening, queue_family, twins }))
    }

    pub(super) fn adapter(&self) -> &Adapter {
        &self.instance.adapters[self.position]
    }

    pub fn device(&self) -> &Device {
        &self.adapter().device
    }

    /// Whether a submission never finished, after which only a new process can go on.
    pub fn is_stuck(&self) -> bool {
        self.stuck.load(Ordering::SeqCst)
    }

    pub(super) fn mark_stuck(&self) {
        self.stuck.store(true, Ordering::SeqCst);
    }

    /// Takes ownership of what `call` created.
    pub(super) fn own<T: Handle>(self: &Arc<Self>, call: &'static str, created: VkResult<T>) -> Result<Owned<T>> {
        Ok(Owned { handle: created.map_err(failed(call))?, gpu: self.clone() })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self.is_stuck() {
            // The device leaks, so its instance must too.
            std::mem::forget(self.instance.clone());
            return;
        }
        // SAFETY: the queue is idle, and every object holds this device, so none is left.
        unsafe { self.raw.destroy_device(None) };
    }
}

/// A Vulkan object that its device destroys.
pub trait Handle: Copy {
    /// # Safety
    /// The handle belongs to `device`, no queue uses it, and it is not used again.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! handles {
    ($($kind:ident => $destroy:ident,)*) => {$(
        impl Handle for vk::$kind {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise is what Vulkan asks for.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

handles! {
    Buffer => destroy_buffer,
    BufferView => destroy_buffer_view,
    CommandPool => destroy_command_pool,
    DescriptorPool => destroy_descriptor_pool,
    DescriptorSetLayout => destroy_descriptor_set_layout,
    DeviceMemory => free_memory,
    Fence => destroy_fence,
    Framebuffer => destroy_framebuffer,
    Image => destroy_image,
    ImageView => destroy_image_view,
    Pipeline => destroy_pipeline,
    PipelineCache => destroy_pipeline_cache,
    PipelineLayout => destroy_pipeline_layout,
    QueryPool => destroy_query_pool,
    RenderPass => destroy_render_pass,
    Sampler => destroy_sampler,
    ShaderModule => destroy_shader_module,
}

/// A handle that is destroyed when it is dropped.
pub struct Owned<T: Handle> {
    pub handle: T,
    pub gpu: Arc<Gpu>,
}

impl<T: Handle> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.gpu.is_stuck() {
            // SAFETY: this is the handle's one owner, and every submission was waited for.
            unsafe { self.handle.destroy(&self.gpu.raw) };
        }
    }
}
