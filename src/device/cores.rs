//! A GPU's multiprocessors or compute units.

use serde::{Deserialize, Serialize};

/// The lanes of the subgroups in which AMD's registers are counted here.
const WAVE64: u32 = 64;
/// No AMD SIMD has more registers for 64 lanes. A driver that says more counts them for 32, as AMD's own do on RDNA.
const MOST_WAVE64_REGISTERS: u32 = 768;
/// A GCN compute unit has four SIMDs.
const RDNA_SIMDS: u32 = 2;

/// How many cores a device has, and what each can hold.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cores {
    /// 0 for a device that only compiles.
    pub count: u32,
    pub resident_invocations: u32,
    /// 32-bit registers in one core, where the driver tells.
    pub registers: Option<u32>,
    /// Only on AMD.
    pub simds: Option<Simds>,
}

/// The SIMDs of one of AMD's compute units, and what each can hold.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Simds {
    pub count: u32,
    pub subgroups: u32,
    /// For each of 64 lanes, or as the driver says them before [`Cores::of_amd`].
    pub vector_registers: u32,
    pub scalar_registers: u32,
}

impl Simds {
    pub fn is_rdna(&self) -> bool {
        self.count == RDNA_SIMDS
    }
}

impl Cores {
    pub fn of_amd(count: u32, mut simds: Simds) -> Self {
        if simds.vector_registers > MOST_WAVE64_REGISTERS {
            simds.vector_registers /= 2;
        }
        let lanes = simds.count * WAVE64;
        Self {
            count,
            resident_invocations: lanes * simds.subgroups,
            registers: Some(lanes * simds.vector_registers),
            simds: Some(simds),
        }
    }
}
