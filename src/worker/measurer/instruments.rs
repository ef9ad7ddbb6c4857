//! What measuring needs of a device, apart from the point itself.

use super::backend::VulkanKernels;
use crate::measure::{Calibration, Pacer, Telemetry, size_automatically};
use crate::support::error::Result;
use crate::vulkan::{Gpu, LoadedJob};
use crate::worker::prepare::Preparer;
use std::sync::Arc;

/// The reference kernels, all that has been learnt by running them, and the sensors.
pub struct Instruments {
    pub kernels: VulkanKernels,
    pub pacer: Pacer,
    pub calibration: Calibration,
    pub telemetry: Telemetry,
}

impl Instruments {
    pub fn new(gpu: &Arc<Gpu>, preparer: &Preparer, telemetry: Telemetry) -> Result<Self> {
        let kernels = VulkanKernels::new(gpu, preparer.inputs.clone(), preparer.device.clone())?;
        Ok(Self { pacer: Pacer::new(&kernels), kernels, calibration: Calibration::default(), telemetry })
    }

    /// Settles `groups = "auto"` on a warm device, and leaves the data fresh.
    ///
    /// Returns the host's time for the first run.
    pub fn size_if_auto(&mut self, loaded: &mut LoadedJob, target_ms: f64) -> Result<Option<f64>> {
        if !loaded.job.is_auto() {
            return Ok(None);
        }
        self.pacer.warm_up(&mut self.kernels)?;
        let size = size_automatically(loaded, target_ms)?;
        self.pacer.note_work(&self.kernels);
        loaded.refresh()?;
        Ok(Some(size.first_run_ms))
    }
}
