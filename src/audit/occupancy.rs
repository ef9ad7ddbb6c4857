//! How many workgroups one core can hold at a time, in theory.

use crate::device::{Cores, Device};
use crate::plan::{Launch, product};
use std::ops::RangeInclusive;
use strum::IntoEnumIterator;

/// What Vulkan does not report of a core.
struct Architecture {
    vendor: &'static str,
    device_ids: &'static [RangeInclusive<u32>],
    most_groups: u64,
}

/// NVIDIA's figures are those of the CUDA programming guide's table of compute capabilities. The first match counts.
#[rustfmt::skip]
const ARCHITECTURES: &[Architecture] = &[
    // Volta
    Architecture { vendor: "nvidia", device_ids: &[0x1d81..=0x1dff], most_groups: 32 },
    // Ampere GA100
    Architecture { vendor: "nvidia", device_ids: &[0x2080..=0x20ff], most_groups: 32 },
    // Turing
    Architecture { vendor: "nvidia", device_ids: &[0x1e00..=0x1fff, 0x2180..=0x21ff], most_groups: 16 },
    // Hopper
    Architecture { vendor: "nvidia", device_ids: &[0x2300..=0x237f], most_groups: 32 },
    // Ampere GA10x
    Architecture { vendor: "nvidia", device_ids: &[0x2200..=0x25ff], most_groups: 16 },
    // Ada
    Architecture { vendor: "nvidia", device_ids: &[0x2680..=0x28ff], most_groups: 24 },
    // GCN and RDNA, for one compute unit
    Architecture { vendor: "amd", device_ids: &[0..=u32::MAX], most_groups: 16 },
];

/// A core's registers where the driver does not tell: those of every NVIDIA architecture above.
const DEFAULT_REGISTERS: u32 = 65536;
/// Each of a core's schedulers has its own part of the registers,
const SCHEDULERS: u64 = 4;
/// which it hands out in steps of this many for each lane.
const REGISTER_STEP: u64 = 8;
/// Shared memory is handed out in steps of this many bytes.
const SHARED_STEP: u64 = 128;

/// What one workgroup needs of a core, and how many workgroups there are.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub invocations: u64,
    pub subgroup_size: u64,
    /// For each invocation, where the driver tells.
    pub registers: Option<u64>,
    pub shared_bytes: u64,
    /// None for a draw.
    pub groups: Option<u128>,
}

impl Demand {
    pub fn of(launch: &Launch, auto: [u32; 3], registers: Option<u64>, device: &Device) -> Self {
        Self {
            invocations: product(launch.interface.workgroup) as u64,
            subgroup_size: launch.subgroup_size(device).max(1).into(),
            registers,
            shared_bytes: launch.interface.shared_bytes,
            groups: launch.groups(auto).map(product),
        }
    }

    fn subgroups(&self) -> u64 {
        self.invocations.div_ceil(self.subgroup_size)
    }
}

/// What keeps a core from holding more workgroups. Of two that allow the same, the first is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
pub enum Limit {
    #[strum(to_string = "invocations")]
    Invocations,
    #[strum(to_string = "the most workgroups that a core takes")]
    Workgroups,
    #[strum(to_string = "registers")]
    Registers,
    #[strum(to_string = "shared memory")]
    SharedMemory,
}

/// How full a core can be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub groups_per_core: u64,
    /// Of the invocations that a core can hold.
    pub percent: f64,
    pub limit: Limit,
}

/// None where the device's cores are not known.
pub fn occupancy(device: &Device, demand: &Demand) -> Option<Occupancy> {
    let cores = device.cores?;
    let architecture = architecture_of(device)?;
    let resident_subgroups = u64::from(cores.resident_invocations) / demand.subgroup_size;
    let mut tightest: Option<Occupancy> = None;
    for limit in Limit::iter() {
        let allowed = match limit {
            Limit::Invocations => resident_subgroups.checked_div(demand.subgroups()),
            Limit::Workgroups => Some(architecture.most_groups),
            Limit::Registers => groups_by_registers(&cores, demand),
            // Under Vulkan a core's workgroups share what one may have, though CUDA can give them several times that.
            Limit::SharedMemory => {
                u64::from(device.max_shared_bytes).checked_div(demand.shared_bytes.next_multiple_of(SHARED_STEP))
            }
        };
        let Some(allowed) = allowed else { continue };
        // It ran, so one fits.
        let groups_per_core = allowed.max(1);
        if tightest.is_none_or(|known| groups_per_core < known.groups_per_core) {
            let percent = 100.0 * (groups_per_core * demand.subgroups()) as f64 / resident_subgroups as f64;
            tightest = Some(Occupancy { groups_per_core, percent, limit });
        }
    }
    tightest
}

fn architecture_of(device: &Device) -> Option<&'static Architecture> {
    let has_id = |known: &Architecture| known.device_ids.iter().any(|ids| ids.contains(&device.device_id));
    ARCHITECTURES.iter().find(|known| known.vendor == device.vendor && has_id(known))
}

fn groups_by_registers(cores: &Cores, demand: &Demand) -> Option<u64> {
    let per_scheduler = u64::from(cores.registers.unwrap_or(DEFAULT_REGISTERS)) / SCHEDULERS;
    let per_subgroup = demand.registers?.next_multiple_of(REGISTER_STEP) * demand.subgroup_size;
    let subgroups = per_scheduler.checked_div(per_subgroup)? * SCHEDULERS;
    subgroups.checked_div(demand.subgroups())
}

/// How many workgroups the whole device runs at once, as far as is known.
pub fn groups_at_once(device: &Device, occupancy: Option<Occupancy>) -> Option<u64> {
    if let Some(cores) = device.cores {
        let groups_per_core = occupancy.map_or(1, |occupancy| occupancy.groups_per_core);
        Some(u64::from(cores.count) * groups_per_core)
    } else if device.is_cpu() {
        Some(std::thread::available_parallelism().map_or(1, |threads| threads.get() as u64))
    } else {
        None
    }
}
