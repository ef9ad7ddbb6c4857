//! How many workgroups one core can hold at a time, in theory.

use super::architecture::Unit;
use crate::device::Device;
use crate::device::statistics::Statistics;
use crate::plan::{Launch, Settings, product};
use strum::IntoEnumIterator;

/// What one workgroup needs of a core, and how many workgroups there are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub invocations: u64,
    pub subgroup_size: u64,
    /// For each invocation, where the driver tells.
    pub registers: Option<u64>,
    /// For each subgroup, likewise.
    pub scalar_registers: Option<u64>,
    pub shared_bytes: u64,
    /// None for a draw.
    pub groups: Option<u128>,
    pub on_compute_queue: bool,
}

impl Demand {
    pub fn of(launch: &Launch, settings: &Settings, auto: [u32; 3], statistics: &Statistics, device: &Device) -> Self {
        Self {
            invocations: product(launch.interface.workgroup) as u64,
            subgroup_size: statistics.subgroup_size.unwrap_or(launch.subgroup_size(device)).max(1).into(),
            registers: statistics.registers,
            scalar_registers: statistics.scalar_registers,
            shared_bytes: statistics.shared_bytes.unwrap_or(launch.interface.shared_bytes),
            groups: launch.groups(auto).map(product),
            on_compute_queue: settings.on_compute_queue,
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
    #[strum(to_string = "scalar registers")]
    ScalarRegisters,
    #[strum(to_string = "shared memory")]
    SharedMemory,
}

impl Limit {
    /// As the column `occupancy_limit` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invocations => "invocations",
            Self::Workgroups => "workgroups",
            Self::Registers => "registers",
            Self::ScalarRegisters => "scalar_registers",
            Self::SharedMemory => "shared_memory",
        }
    }
}

/// How full a core can be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    /// It can end in a half, where two cores share their workgroups.
    pub groups_per_core: f64,
    /// Of the subgroups that a core can hold.
    pub percent: f64,
    pub limit: Limit,
}

/// None where the device's cores are not known.
pub fn occupancy(device: &Device, demand: &Demand) -> Option<Occupancy> {
    let subgroups = demand.subgroups().max(1);
    let unit = Unit::of(device, demand.subgroup_size, subgroups)?;
    let in_groups = |per_scheduler: u64| per_scheduler * unit.schedulers / subgroups;
    let mut tightest: Option<(u64, Limit)> = None;
    for limit in Limit::iter() {
        let allowed = match limit {
            Limit::Invocations => Some(in_groups(unit.subgroups_per_scheduler)),
            Limit::Workgroups => unit.most_groups,
            Limit::Registers => unit.registers.serves(demand.registers.unwrap_or(0)).map(in_groups),
            Limit::ScalarRegisters => {
                let wanted = demand.scalar_registers.unwrap_or(0);
                unit.scalar_registers.and_then(|supply| supply.serves(wanted)).map(in_groups)
            }
            Limit::SharedMemory => unit.shared_bytes.serves(demand.shared_bytes),
        };
        // The driver built it, so one fits.
        let Some(groups) = allowed.map(|allowed| allowed.max(1)) else { continue };
        if tightest.is_none_or(|(fewest, _)| groups < fewest) {
            tightest = Some((groups, limit));
        }
    }
    let (groups, limit) = tightest?;
    // NVIDIA's cores have more shared memory on that queue, and Vulkan does not tell how much.
    if limit == Limit::SharedMemory && demand.on_compute_queue && device.vendor == "nvidia" {
        return None;
    }
    let percent = 100.0 * (groups * subgroups) as f64 / (unit.schedulers * unit.subgroups_per_scheduler) as f64;
    Some(Occupancy { groups_per_core: groups as f64 / unit.cores as f64, percent, limit })
}

/// The workgroups that a core holds or, where its shared memory is not known, those that the other limits allow.
pub fn most_groups_per_core(device: &Device, demand: &Demand) -> Option<f64> {
    let known = occupancy(device, demand).or_else(|| occupancy(device, &Demand { shared_bytes: 0, ..*demand }))?;
    Some(known.groups_per_core)
}

/// How many workgroups the whole device runs at once, as far as is known.
pub fn groups_at_once(device: &Device, occupancy: Option<Occupancy>) -> Option<u64> {
    if let Some(cores) = device.core_count() {
        let groups_per_core = occupancy.map_or(1.0, |occupancy| occupancy.groups_per_core);
        Some((f64::from(cores) * groups_per_core) as u64)
    } else {
        device.host_threads().map(u64::from)
    }
}
