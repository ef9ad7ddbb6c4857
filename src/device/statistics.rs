//! What a driver says of a compiled shader. Each has names and units of its own.

/// NVIDIA's, RADV's, AMD's own, NVK's and Honeykrisp's, Turnip's and Panfrost's, and Intel's.
const REGISTER_NAMES: [&str; 7] =
    ["register count", "vgprs", "numusedvgprs", "number of gprs", "gpr count", "registers used", "max live registers"];
const SCALAR_REGISTER_NAMES: [&str; 2] = ["sgprs", "numusedsgprs"];
const BINARY_SIZE_NAMES: [&str; 2] = ["binary size", "code size"];
/// AMD's drivers may put more there than the shader declares.
const SHARED_SIZE_NAMES: [&str; 2] = ["lds size", "ldsusagesizeinbytes"];
/// Scratch memory in bytes for each invocation: NVIDIA's two, NVK's, and that of AMD's own drivers.
const SCRATCH_NAMES: [&str; 4] = ["local memory size", "stack size", "slm size", "scratchmemusageinbytes"];
/// The same for a whole subgroup: RADV's and Intel's.
const SUBGROUP_SCRATCH_NAMES: [&str; 2] = ["scratch size", "scratch memory size"];
/// RADV may spill registers to shared memory, and then has no scratch memory to show for them.
const SPILLED_REGISTERS_NAME: &str = "spilled vgprs";
const WORD_BYTES: u64 = 4;

/// One figure, as the driver gave it.
#[derive(Clone, Debug)]
pub struct Statistic {
    pub name: String,
    pub description: String,
    pub figure: Figure,
}

/// The value of a [`Statistic`]. A truth counts 0 or 1.
#[derive(Clone, Copy, Debug)]
pub enum Figure {
    Count(i128),
    Fraction(f64),
}

impl Statistic {
    fn is_called(&self, names: &[&str]) -> bool {
        names.iter().any(|name| name.eq_ignore_ascii_case(&self.name))
    }

    fn count(&self) -> Option<u64> {
        match self.figure {
            Figure::Count(count) => count.try_into().ok(),
            Figure::Fraction(_) => None,
        }
    }

    /// Turnip gives words under the name by which others give bytes.
    fn bytes(&self) -> Option<u64> {
        let unit = if self.description.to_lowercase().contains("dwords") { WORD_BYTES } else { 1 };
        self.count()?.checked_mul(unit)
    }
}

/// The figures for one stage's machine code. Each is none where the driver does not tell.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    pub registers: Option<u64>,
    /// Those that a whole subgroup shares.
    pub scalar_registers: Option<u64>,
    pub binary_bytes: Option<u64>,
    /// The scratch memory of each invocation, for spilled registers and indexed arrays.
    pub spill_bytes: Option<u64>,
    pub shared_bytes: Option<u64>,
    /// What the driver chose, which need not be what the device reports.
    pub subgroup_size: Option<u32>,
    /// Less than that where it built several variants for the hardware to choose from. The rest is the widest's.
    pub least_subgroup_size: Option<u32>,
    pub all: Vec<Statistic>,
}

impl Statistics {
    /// A `subgroup_size` of 0 is one that the driver does not tell.
    pub fn new(all: Vec<Statistic>, subgroup_size: u32) -> Self {
        let called = |names: &[&str]| all.iter().find(|statistic| statistic.is_called(names));
        let told_size = (subgroup_size > 0).then_some(subgroup_size);
        Self {
            registers: called(&REGISTER_NAMES).and_then(Statistic::count),
            scalar_registers: called(&SCALAR_REGISTER_NAMES).and_then(Statistic::count),
            binary_bytes: called(&BINARY_SIZE_NAMES).and_then(Statistic::bytes),
            spill_bytes: spill_bytes(&all, subgroup_size),
            shared_bytes: called(&SHARED_SIZE_NAMES).and_then(Statistic::bytes),
            subgroup_size: told_size,
            least_subgroup_size: told_size,
            all,
        }
    }
}

/// The largest figure for an invocation's scratch memory, as one may include another.
fn spill_bytes(all: &[Statistic], subgroup_size: u32) -> Option<u64> {
    let mut most = None;
    for statistic in all {
        let Some(count) = statistic.count() else { continue };
        // NVIDIA fills only the low half: it gives 2^36 for a kernel that has no local memory.
        let count = count & u64::from(u32::MAX);
        if statistic.is_called(&SCRATCH_NAMES) {
            most = most.max(Some(count));
        } else if statistic.is_called(&SUBGROUP_SCRATCH_NAMES) && subgroup_size > 0 {
            most = most.max(Some(count.div_ceil(subgroup_size.into())));
        }
    }
    // The count is of spills, which share their places, so it stands in only for scratch memory that is not there.
    let spilled = all.iter().find(|statistic| statistic.is_called(&[SPILLED_REGISTERS_NAME]));
    match spilled.and_then(Statistic::count) {
        Some(count) if most.unwrap_or(0) == 0 => Some(count * WORD_BYTES),
        _ => most,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A name may be followed by a colon and a description.
    fn told(counts: &[(&str, u64)], subgroup_size: u32) -> Statistics {
        let statistic = |&(text, count): &(&str, u64)| {
            let (name, description) = text.split_once(':').unwrap_or((text, ""));
            Statistic { name: name.into(), description: description.into(), figure: Figure::Count(count.into()) }
        };
        Statistics::new(counts.iter().map(statistic).collect(), subgroup_size)
    }

    #[test]
    fn each_drivers_registers_and_code_size_are_found() {
        for (counts, registers, binary_bytes) in [
            (&[("Register Count", 40), ("Binary Size", 640)][..], 40, 640),
            (&[("SGPRs", 108), ("VGPRs", 24), ("Code size: in bytes", 640)], 24, 640),
            (&[("Code Size: in bytes", 640), ("Number of GPRs", 16)], 16, 640),
            (&[("Code size: the number of dwords", 160), ("Half-registers used", 2), ("Registers used", 5)], 5, 640),
        ] {
            let found = told(counts, 32);
            assert_eq!((found.registers, found.binary_bytes), (Some(registers), Some(binary_bytes)), "{counts:?}");
        }
    }

    #[test]
    fn each_drivers_scratch_memory_is_given_for_one_invocation() {
        let spilled = |counts: &[(&str, u64)], subgroup_size| told(counts, subgroup_size).spill_bytes;
        assert_eq!(spilled(&[("Stack Size", 0), ("Local Memory Size", 1 << 36)], 32), Some(0));
        assert_eq!(spilled(&[("Stack Size", 0), ("Local Memory Size", (1 << 36) + 256)], 32), Some(256));
        assert_eq!(spilled(&[("Stack Size", 512), ("Local Memory Size", 1 << 36)], 32), Some(512));
        assert_eq!(spilled(&[("Spilled SGPRs", 9), ("Spilled VGPRs", 0), ("Scratch size", 0)], 64), Some(0));
        assert_eq!(spilled(&[("Spilled VGPRs", 10), ("Scratch size", 16384)], 64), Some(256));
        assert_eq!(spilled(&[("Spilled VGPRs", 10), ("Scratch size", 0)], 32), Some(40));
        assert_eq!(spilled(&[("Spilled VGPRs", 783), ("Scratch size", 138240)], 64), Some(2160));
        assert_eq!(spilled(&[("scratchMemUsageInBytes", 132)], 64), Some(132));
        assert_eq!(spilled(&[("Spill Count", 3), ("Scratch Memory Size", 2048)], 16), Some(128));
        assert_eq!(spilled(&[("Number of GPRs", 40), ("SLM size", 64)], 32), Some(64));
        assert_eq!(spilled(&[("Scratch size", 1024)], 0), None);
        assert_eq!(spilled(&[("Register Count", 255), ("Shared Memory Size", 4096)], 32), None);
    }
}
