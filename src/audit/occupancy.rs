//! How many workgroups one core can hold at a time, in theory.

use crate::device::Device;
use std::ops::RangeInclusive;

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

const DEFAULT_REGISTERS: u32 = 65536;
/// Each of a core's schedulers has its own part of the registers, handed out in steps for each lane.
const SCHEDULERS: u64 = 4;
const REGISTER_STEP: u64 = 8;
const SHARED_STEP: u64 = 128;

pub struct Demand {
    pub invocations: u64,
    pub subgroup_size: u64,
    pub registers: Option<u64>,
    pub shared_bytes: u64,
}

#[derive(Debug, PartialEq)]
pub struct Occupancy {
    pub groups_per_core: u64,
    pub cores: u64,
    pub percent: f64,
    pub limit: &'static str,
}

/// None where the device's cores are not known.
pub fn occupancy(device: &Device, demand: &Demand) -> Option<Occupancy> {
    let cores = device.cores?;
    let matches = |known: &&Architecture| {
        known.vendor == device.vendor && known.device_ids.iter().any(|ids| ids.contains(&device.device_id))
    };
    let architecture = ARCHITECTURES.iter().find(matches)?;
    let subgroups = demand.invocations.div_ceil(demand.subgroup_size);
    let resident_subgroups = u64::from(cores.resident_invocations) / demand.subgroup_size;
    let by_registers = demand.registers.filter(|registers| *registers > 0).map(|registers| {
        let per_scheduler = u64::from(cores.registers.unwrap_or(DEFAULT_REGISTERS)) / SCHEDULERS;
        per_scheduler / (registers.next_multiple_of(REGISTER_STEP) * demand.subgroup_size) * SCHEDULERS / subgroups
    });
    // Under Vulkan a core's workgroups share what one may have, though CUDA can give them several times that.
    let limits = [
        (Some(resident_subgroups / subgroups), "invocations"),
        (Some(architecture.most_groups), "the most workgroups that a core takes"),
        (by_registers, "registers"),
        (
            u64::from(device.max_shared_bytes).checked_div(demand.shared_bytes.next_multiple_of(SHARED_STEP)),
            "shared memory",
        ),
    ];
    let (groups_per_core, limit) = limits
        .into_iter()
        .filter_map(|(groups, limit)| Some((groups?.max(1), limit)))
        .min_by_key(|(groups, _)| *groups)?;
    let percent = 100.0 * (groups_per_core * subgroups) as f64 / resident_subgroups as f64;
    Some(Occupancy { groups_per_core, cores: cores.count.into(), percent, limit })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Cores;

    #[test]
    fn each_resource_can_be_the_limit() {
        let cores = Some(Cores { count: 132, resident_invocations: 2048, registers: None });
        let hopper =
            Device { vendor: "nvidia".into(), device_id: 0x2330, max_shared_bytes: 49152, cores, ..Device::default() };
        let of = |invocations, registers, shared_bytes| {
            let found = occupancy(
                &hopper,
                &Demand { invocations, subgroup_size: 32, registers: Some(registers), shared_bytes },
            )
            .unwrap();
            (found.groups_per_core, found.limit)
        };
        assert_eq!(of(256, 16, 0), (8, "invocations"));
        assert_eq!(of(32, 16, 0).0, 32);
        assert_eq!(of(256, 72, 0), (3, "registers"));
        assert_eq!(of(128, 16, 8192), (6, "shared memory"));
        let unknown = Device { device_id: 0xffff, ..hopper.clone() };
        assert_eq!(
            occupancy(&unknown, &Demand { invocations: 1, subgroup_size: 32, registers: None, shared_bytes: 0 }),
            None
        );
    }
}
