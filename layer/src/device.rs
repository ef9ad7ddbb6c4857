//! What the layer keeps for each device, and the guard around all its bookkeeping.

use crate::Result;
use crate::gpu::Gpu;
use crate::next::Next;
use crate::recorder::{Recorder, Submission};
use ash::vk::{self, Handle};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Duration;

/// The application has waited for its work, so the layer's fences are about to follow.
const LAST_WAIT: Duration = Duration::from_secs(5);

static DEVICES: RwLock<BTreeMap<usize, Arc<Device>>> = RwLock::new(BTreeMap::new());

/// What the application switched on.
#[derive(Clone, Copy)]
pub struct Features {
    pub is_robust: bool,
    pub has_imageless_framebuffers: bool,
}

/// One of the application's devices.
pub struct Device {
    pub gpu: Arc<Gpu>,
    pub next: Next,
    pub find_below: vk::PFN_vkGetDeviceProcAddr,
    pub features: Features,
    /// None if the recording could not start, and once the device is closed.
    recorder: Mutex<Option<Recorder>>,
}

/// The loader's table, which an object shares with the instance or the device that it belongs to.
///
/// # Safety
/// `handle` is a living instance, device, queue or command buffer.
pub unsafe fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: such an object starts with that pointer.
    unsafe { *(handle.as_raw() as *const usize) }
}

impl Device {
    pub fn new(gpu: Gpu, next: Next, find_below: vk::PFN_vkGetDeviceProcAddr, features: Features) -> Self {
        let gpu = Arc::new(gpu);
        Self { recorder: Mutex::new(Recorder::start(&gpu)), gpu, next, find_below, features }
    }

    /// # Safety
    /// `handle` is alive.
    pub unsafe fn register(handle: vk::Device, device: Self) {
        // SAFETY: the caller's promise.
        let key = unsafe { dispatch_key(handle) };
        DEVICES.write().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::new(device));
    }

    /// # Safety
    /// `handle` is alive.
    pub unsafe fn forget(handle: vk::Device) {
        // SAFETY: the caller's promise.
        let key = unsafe { dispatch_key(handle) };
        DEVICES.write().unwrap_or_else(PoisonError::into_inner).remove(&key);
    }

    /// # Safety
    /// `handle` is a registered device, or a queue or a command buffer of one.
    pub unsafe fn of(handle: impl Handle) -> Arc<Self> {
        // SAFETY: the caller's promise.
        let key = unsafe { dispatch_key(handle) };
        DEVICES.read().unwrap_or_else(PoisonError::into_inner)[&key].clone()
    }

    fn recorder(&self) -> MutexGuard<'_, Option<Recorder>> {
        self.recorder.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `step` unless the recording has ended. An error or a panic ends it.
    pub fn attempt<T>(&self, step: impl FnOnce(&mut Recorder) -> Result<T>) -> Option<T> {
        let mut recorder = self.recorder();
        let recorder = recorder.as_mut().filter(|recorder| !recorder.journal.has_ended())?;
        let outcome = catch_unwind(AssertUnwindSafe(|| step(recorder)));
        match outcome.unwrap_or_else(|_| Err("the layer has a fault, which is worth reporting".into())) {
            Ok(value) => Some(value),
            Err(reason) => {
                // Its objects stay until the device is closed, as command buffers may still use them.
                recorder.journal.end(&reason);
                None
            }
        }
    }

    /// The same for a step that has no error.
    pub fn observe(&self, step: impl FnOnce(&mut Recorder)) {
        self.attempt(|recorder| {
            step(recorder);
            Ok(())
        });
    }

    /// Takes a submission that the driver has accepted, even if the recording has just ended: its objects are in use.
    pub fn keep(&self, submission: Submission, buffers: &[vk::CommandBuffer]) {
        if let Some(recorder) = self.recorder().as_mut() {
            recorder.after_submit(submission, buffers);
        }
    }

    /// Writes what is left, and destroys the layer's objects.
    pub fn close(&self) {
        self.attempt(|recorder| recorder.collect(LAST_WAIT));
        if let Some(recorder) = self.recorder().take() {
            recorder.wait_for_all(LAST_WAIT);
        }
    }
}
