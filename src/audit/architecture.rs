//! What Vulkan does not report of a core: how it deals its room out to workgroups.

use crate::device::{Cores, Device, Simds};
use std::ops::RangeInclusive;

/// A generation of NVIDIA's, with the figures of CUDA's occupancy calculator.
struct Generation {
    device_ids: &'static [RangeInclusive<u32>],
    most_groups: u64,
    schedulers: u64,
}

/// The first match counts.
#[rustfmt::skip]
const GENERATIONS: &[Generation] = &[
    // Pascal GP100
    Generation { device_ids: &[0x15c0..=0x15ff, 0x1725..=0x173f], most_groups: 32, schedulers: 2 },
    // Maxwell
    Generation { device_ids: &[0x1340..=0x17ff], most_groups: 32, schedulers: 4 },
    // Pascal GP10x, and Volta
    Generation { device_ids: &[0x1b00..=0x1dff], most_groups: 32, schedulers: 4 },
    // Ampere GA100
    Generation { device_ids: &[0x2080..=0x20ff], most_groups: 32, schedulers: 4 },
    // Turing
    Generation { device_ids: &[0x1e00..=0x1fff, 0x2180..=0x21ff], most_groups: 16, schedulers: 4 },
    // Hopper
    Generation { device_ids: &[0x2300..=0x23ff], most_groups: 32, schedulers: 4 },
    // Ampere GA10x
    Generation { device_ids: &[0x2200..=0x25ff], most_groups: 16, schedulers: 4 },
    // Ada
    Generation { device_ids: &[0x2680..=0x28ff], most_groups: 24, schedulers: 4 },
    // Blackwell GB10x and GB110
    Generation { device_ids: &[0x2900..=0x29ff, 0x3180..=0x31ff], most_groups: 32, schedulers: 4 },
    // Blackwell GB20x
    Generation { device_ids: &[0x2b80..=0x2fff], most_groups: 24, schedulers: 4 },
];

/// Every generation above has these.
const NVIDIA_REGISTERS: u64 = 65536;
const NVIDIA_REGISTER_STEP: u64 = 8;
const NVIDIA_SHARED_STEP: u64 = 128;

/// For one compute unit, whatever the driver allows one workgroup.
const AMD_SHARED_BYTES: u64 = 64 << 10;
/// Workgroups of more than one subgroup each take one of a compute unit's barriers.
const AMD_BARRIERS: u64 = 16;
const AMD_SHARED_STEP: u64 = 512;
/// The drivers report these too, but RADV's null device as 0, and RADV as 4 where the hardware takes 8 or 12.
const AMD_REGISTER_STEP: u64 = 4;
const AMD_SCALAR_STEP: u64 = 16;
/// From RDNA 2 on a SIMD holds so many subgroups, and hands its registers out in so many parts.
const RDNA2_SUBGROUPS: u32 = 16;
const RDNA2_REGISTER_PARTS: u64 = 64;
const RDNA2_SHARED_STEP: u64 = 1024;

/// The part of a device that a workgroup lives in: a core, or on RDNA a pair of them.
pub struct Unit {
    pub cores: u64,
    /// Each has its own subgroups and registers.
    pub schedulers: u64,
    pub subgroups_per_scheduler: u64,
    /// For each lane of a subgroup.
    pub registers: Supply,
    /// Where they can run out.
    pub scalar_registers: Option<Supply>,
    /// For the whole unit.
    pub shared_bytes: Supply,
    /// None where nothing limits their number.
    pub most_groups: Option<u64>,
}

/// Room that is handed out in steps.
#[derive(Clone, Copy)]
pub struct Supply {
    total: u64,
    step: u64,
}

impl Supply {
    /// How many can have `each` at once. None if they want nothing.
    pub fn serves(self, each: u64) -> Option<u64> {
        self.total.checked_div(each.checked_next_multiple_of(self.step)?)
    }
}

impl Unit {
    /// As it is for workgroups of so many subgroups of this size. None for a device that is not known.
    pub fn of(device: &Device, subgroup_size: u64, subgroups: u64) -> Option<Self> {
        let cores = device.cores?;
        match cores.simds {
            Some(simds) => Some(Self::of_amd(simds, subgroup_size, subgroups)),
            None if device.vendor == "nvidia" => Self::of_nvidia(device, &cores, subgroup_size),
            None => None,
        }
    }

    fn of_nvidia(device: &Device, cores: &Cores, subgroup_size: u64) -> Option<Self> {
        let has_id = |known: &&Generation| known.device_ids.iter().any(|ids| ids.contains(&device.device_id));
        let &Generation { most_groups, schedulers, .. } = GENERATIONS.iter().find(has_id)?;
        let lanes = schedulers * subgroup_size;
        Some(Self {
            cores: 1,
            schedulers,
            subgroups_per_scheduler: u64::from(cores.resident_invocations) / lanes,
            registers: Supply { total: NVIDIA_REGISTERS / lanes, step: NVIDIA_REGISTER_STEP },
            scalar_registers: None,
            // Under Vulkan a core's workgroups share what one may have, though CUDA can give them several times that.
            shared_bytes: Supply { total: device.max_shared_bytes.into(), step: NVIDIA_SHARED_STEP },
            most_groups: Some(most_groups),
        })
    }

    fn of_amd(simds: Simds, subgroup_size: u64, subgroups: u64) -> Self {
        let cores = if simds.is_rdna() { 2 } else { 1 };
        let wave64_registers = u64::from(simds.vector_registers);
        let (register_step, shared_step) = if simds.is_rdna() && simds.subgroups == RDNA2_SUBGROUPS {
            (wave64_registers / RDNA2_REGISTER_PARTS, RDNA2_SHARED_STEP)
        } else {
            (AMD_REGISTER_STEP, AMD_SHARED_STEP)
        };
        let narrowing = (64 / subgroup_size).max(1);
        let scalar_registers = Supply { total: simds.scalar_registers.into(), step: AMD_SCALAR_STEP };
        Self {
            cores,
            schedulers: cores * u64::from(simds.count),
            subgroups_per_scheduler: simds.subgroups.into(),
            registers: Supply { total: wave64_registers * narrowing, step: register_step * narrowing },
            scalar_registers: (!simds.is_rdna()).then_some(scalar_registers),
            shared_bytes: Supply { total: cores * AMD_SHARED_BYTES, step: shared_step },
            most_groups: (subgroups > 1).then_some(cores * AMD_BARRIERS),
        }
    }
}
