//! How much of a heap this process may use. Past that a driver may move memory to the host in silence.

use super::gpu::Gpu;
use crate::support::error::{Error, Kind, Result};
use crate::support::text::size;
use ash::{ext::memory_budget, vk};

/// One heap's budget at one moment, in bytes.
pub struct Budget {
    allowed: u64,
    used: u64,
}

impl Budget {
    /// None where the driver does not tell.
    pub fn of_memory_type(gpu: &Gpu, index: u32) -> Option<Self> {
        let adapter = gpu.adapter();
        if !adapter.device.extensions.contains(memory_budget::NAME.to_str().ok()?) {
            return None;
        }
        let mut budgets = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut chain = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budgets);
        // SAFETY: the device offers the extension that defines the chained structure.
        unsafe { gpu.instance.raw.get_physical_device_memory_properties2(adapter.physical, &mut chain) };
        let heap = adapter.memory.memory_types[index as usize].heap_index as usize;
        let allowed = budgets.heap_budget[heap];
        (allowed > 0).then_some(Self { allowed, used: budgets.heap_usage[heap] })
    }

    /// Other programs may give memory back, so a refusal is the host's fault and the point is worth another try.
    pub fn admit(&self, bytes: u64) -> Result<()> {
        let free = self.allowed.saturating_sub(self.used);
        if bytes <= free {
            return Ok(());
        }
        let message = format!("out of memory: {} is past the {} left of the heap's budget", size(bytes), size(free));
        Err(Error::new(Kind::Host, message).help("make the point smaller, or close other programs"))
    }
}

#[test]
fn what_would_be_paged_out_is_refused_until_there_is_room() {
    let budget = Budget { allowed: 6 << 30, used: 4 << 30 };
    assert!(budget.admit(2 << 30).is_ok());
    let error = budget.admit(3 << 30).unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("3 GiB is past the 2 GiB left"), "{error}");
}
