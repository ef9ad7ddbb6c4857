//! What measuring needs of a device, apart from the point itself.

use super::backend::VulkanKernels;
use crate::measure::{Calibration, Gauge, Pacer, Telemetry};
use crate::support::error::Result;
use crate::vulkan::Gpu;
use crate::worker::prepare::Preparer;
use std::sync::Arc;

/// The reference kernels, all that has been learnt by running them, and the sensors.
pub struct Instruments {
    pub kernels: VulkanKernels,
    pub pacer: Pacer,
    pub gauge: Gauge,
    pub calibration: Calibration,
    pub telemetry: Telemetry,
}

impl Instruments {
    pub fn new(gpu: &Arc<Gpu>, preparer: &Preparer, telemetry: Telemetry) -> Result<Self> {
        let kernels = VulkanKernels::new(gpu, preparer.inputs.clone(), preparer.device.clone())?;
        Ok(Self {
            pacer: Pacer::new(&kernels),
            kernels,
            gauge: Gauge::default(),
            calibration: Calibration::default(),
            telemetry,
        })
    }
}
