//! What the driver says of a compiled pipeline.

use super::describe::owned;
use super::gpu::Gpu;
use ash::vk;

pub fn statistics(gpu: &Gpu, pipeline: vk::Pipeline, stage: vk::ShaderStageFlags) -> Vec<(String, u64)> {
    let extension = ash::khr::pipeline_executable_properties::Device::new(&gpu.instance.raw, &gpu.raw);
    // SAFETY: the feature is on, the pipeline captured its statistics, and each union is read as its format says.
    unsafe {
        let executables = extension
            .get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline))
            .unwrap_or_default();
        let Some(index) = executables.iter().position(|executable| executable.stages.contains(stage)) else {
            return Vec::new();
        };
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index as u32);
        let read = |statistic: &vk::PipelineExecutableStatisticKHR| {
            let value = match statistic.format {
                vk::PipelineExecutableStatisticFormatKHR::UINT64 => statistic.value.u64,
                vk::PipelineExecutableStatisticFormatKHR::INT64 => statistic.value.i64.try_into().ok()?,
                _ => return None,
            };
            Some((owned(statistic.name_as_c_str()).to_lowercase(), value))
        };
        extension.get_pipeline_executable_statistics(&info).unwrap_or_default().iter().filter_map(read).collect()
    }
}
