//! What the driver says of a compiled pipeline.

use super::gpu::Gpu;
use super::properties::text_of;
use ash::khr::pipeline_executable_properties;
use ash::vk;

// Each vendor has names of its own for these.
const REGISTER_NAMES: [&str; 5] = ["register count", "vgprs", "numusedvgprs", "gpr count", "max live registers"];
const BINARY_SIZE_NAMES: [&str; 2] = ["binary size", "code size"];

/// The figures that the driver gives for one stage's machine code.
#[derive(Default)]
pub struct Statistics {
    pub registers: Option<u64>,
    pub binary_bytes: Option<u64>,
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
        Self { registers: find(&all, &REGISTER_NAMES), binary_bytes: find(&all, &BINARY_SIZE_NAMES) }
    }
}

/// The first count that goes by one of `names`.
fn find(statistics: &[vk::PipelineExecutableStatisticKHR], names: &[&str]) -> Option<u64> {
    for statistic in statistics {
        let name = text_of(statistic.name_as_c_str()).to_lowercase();
        if names.contains(&name.as_str())
            && let Some(count) = count_of(statistic)
        {
            return Some(count);
        }
    }
    None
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
