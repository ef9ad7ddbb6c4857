//! What a run remembers about ceilings.

use crate::device::Device;
use crate::device::ceilings::Ceiling;
use std::collections::{BTreeSet, HashMap};

/// What a run has done about each device's ceilings, so that it does nothing twice.
#[derive(Default)]
pub struct CeilingLog {
    by_device: HashMap<String, DeviceLog>,
}

/// The part for one device.
#[derive(Default)]
pub struct DeviceLog {
    pub measured_again: BTreeSet<Ceiling>,
    pub warned_of: BTreeSet<Ceiling>,
}

impl CeilingLog {
    pub fn of(&mut self, device: &Device) -> &mut DeviceLog {
        self.by_device.entry(device.name.clone()).or_default()
    }
}
