//! What the driver says of a compiled pipeline.

use super::gpu::Gpu;
use super::properties::text_of;
use ash::khr::pipeline_executable_properties;
use ash::vk;

// Each vendor has names of its own for these.
const REGISTER_NAMES: [&str; 5] = ["register count", "vgprs", "numusedvgprs", "gpr count", "max live registers"];
const BINARY_SIZE_NAMES: [&str; 2] = ["binary size", "code size"];
/// Scratch memory in bytes for each invocation: NVIDIA's two, NVK's, and that of AMD's own drivers.
const SCRATCH_NAMES: [&str; 4] = ["local memory size", "stack size", "slm size", "scratchmemusageinbytes"];
/// The same for a whole subgroup: RADV's and Intel's.
const SUBGROUP_SCRATCH_NAMES: [&str; 2] = ["scratch size", "scratch memory size"];
/// RADV may spill registers to shared memory, and then has no scratch memory to show for them.
const SPILLED_REGISTERS_NAME: &str = "spilled vgprs";
const REGISTER_BYTES: u64 = 4;

/// The figures that the driver gives for one stage's machine code.
#[derive(Default)]
pub struct Statistics {
    pub registers: Option<u64>,
    pub binary_bytes: Option<u64>,
    /// For each invocation.
    pub spill_bytes: Option<u64>,
}

impl Statistics {
    /// The flags with which a pipeline must be made for [`Self::of`]; empty where the driver keeps no statistics.
    pub fn capture_flags(gpu: &Gpu) -> vk::PipelineCreateFlags {
        if gpu.device().has("pipelineExecutableInfo") {
            vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
        } else {
            vk::PipelineCreateFlags::empty()
        }
    }

    pub fn of(gpu: &Gpu, pipeline: vk::Pipeline, stage: vk::ShaderStageFlags) -> Self {
        if Self::capture_flags(gpu).is_empty() {
            return Self::default();
        }
        let extension = pipeline_executable_properties::Device::new(&gpu.instance.raw, &gpu.raw);
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: the feature is on, and the pipeline is this device's.
        let executables = unsafe { extension.get_pipeline_executable_properties(&info) }.unwrap_or_default();
        let Some(index) = executables.iter().position(|executable| executable.stages.contains(stage)) else {
            return Self::default();
        };
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index as u32);
        // SAFETY: the pipeline captured its statistics, and has this executable.
        let all = unsafe { extension.get_pipeline_executable_statistics(&info) }.unwrap_or_default();
        let named = |statistic: &vk::PipelineExecutableStatisticKHR| {
            Some((text_of(statistic.name_as_c_str()).to_lowercase(), count_of(statistic)?))
        };
        let counts: Vec<_> = all.iter().filter_map(named).collect();
        Self {
            registers: find(&counts, &REGISTER_NAMES),
            binary_bytes: find(&counts, &BINARY_SIZE_NAMES),
            spill_bytes: spill_bytes(&counts, executables[index].subgroup_size),
        }
    }
}

/// The first count that goes by one of `names`.
fn find(counts: &[(String, u64)], names: &[&str]) -> Option<u64> {
    counts.iter().find(|(name, _)| names.contains(&name.as_str())).map(|(_, count)| *count)
}

/// The largest figure for an invocation's scratch memory, as one may include another. The names are in lower case.
fn spill_bytes(counts: &[(String, u64)], subgroup_size: u32) -> Option<u64> {
    let mut most = None;
    for (name, count) in counts {
        // NVIDIA fills only the low half: it gives 2^36 for a kernel that has no local memory.
        let count = count & u64::from(u32::MAX);
        let bytes = match name.as_str() {
            name if SCRATCH_NAMES.contains(&name) => count,
            name if SUBGROUP_SCRATCH_NAMES.contains(&name) && subgroup_size > 0 => count.div_ceil(subgroup_size.into()),
            SPILLED_REGISTERS_NAME => count * REGISTER_BYTES,
            _ => continue,
        };
        most = most.max(Some(bytes));
    }
    most
}

fn count_of(statistic: &vk::PipelineExecutableStatisticKHR) -> Option<u64> {
    // SAFETY: the union is read as its format says.
    unsafe {
        match statistic.format {
            vk::PipelineExecutableStatisticFormatKHR::UINT64 => Some(statistic.value.u64),
            vk::PipelineExecutableStatisticFormatKHR::INT64 => statistic.value.i64.try_into().ok(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::spill_bytes;

    #[test]
    fn each_drivers_scratch_memory_is_given_for_one_invocation() {
        let spilled = |counts: &[(&str, u64)], subgroup_size| {
            let counts: Vec<_> = counts.iter().map(|(name, count)| (name.to_lowercase(), *count)).collect();
            spill_bytes(&counts, subgroup_size)
        };
        assert_eq!(spilled(&[("Stack Size", 0), ("Local Memory Size", 1 << 36)], 32), Some(0));
        assert_eq!(spilled(&[("Stack Size", 0), ("Local Memory Size", (1 << 36) + 256)], 32), Some(256));
        assert_eq!(spilled(&[("Stack Size", 512), ("Local Memory Size", 1 << 36)], 32), Some(512));
        assert_eq!(spilled(&[("Spilled SGPRs", 9), ("Spilled VGPRs", 0), ("Scratch size", 0)], 64), Some(0));
        assert_eq!(spilled(&[("Spilled VGPRs", 10), ("Scratch size", 16384)], 64), Some(256));
        assert_eq!(spilled(&[("Spilled VGPRs", 10), ("Scratch size", 0)], 32), Some(40));
        assert_eq!(spilled(&[("scratchMemUsageInBytes", 132)], 64), Some(132));
        assert_eq!(spilled(&[("Spill Count", 3), ("Scratch Memory Size", 2048)], 16), Some(128));
        assert_eq!(spilled(&[("Number of GPRs", 40), ("SLM size", 64)], 32), Some(64));
        assert_eq!(spilled(&[("Scratch size", 1024)], 0), None);
        assert_eq!(spilled(&[("Register Count", 255), ("Shared Memory Size", 4096)], 32), None);
    }
}
