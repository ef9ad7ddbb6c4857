//! Asks the driver what it made of a pipeline.

use super::gpu::Gpu;
use super::properties::text_of;
use crate::device::statistics::{Figure, Statistic, Statistics};
use ash::khr::pipeline_executable_properties;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format};

/// A representation with one of these words in its name is machine code, and not a compiler's own language.
const MACHINE_CODE_WORDS: [&str; 4] = ["assembly", "disassembly", "isa", "qpu"];

/// What the driver is to keep of a pipeline.
#[derive(Clone, Copy, PartialEq)]
pub enum Capture {
    Statistics,
    MachineCodeToo,
}

impl Capture {
    /// Empty where the driver keeps nothing.
    pub(super) fn flags(self, gpu: &Gpu) -> vk::PipelineCreateFlags {
        use vk::PipelineCreateFlags as Flags;
        match self {
            _ if !gpu.device().has("pipelineExecutableInfo") => Flags::empty(),
            Self::Statistics => Flags::CAPTURE_STATISTICS_KHR,
            Self::MachineCodeToo => Flags::CAPTURE_STATISTICS_KHR | Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR,
        }
    }
}

/// The code of one stage of a pipeline.
pub struct Executable {
    extension: pipeline_executable_properties::Device,
    info: vk::PipelineExecutableInfoKHR<'static>,
    subgroup_size: u32,
}

impl Executable {
    /// The narrowest first: Intel builds a fragment shader for several widths. Empty where the driver tells nothing.
    ///
    /// The pipeline must have [`Capture::flags`], and outlive the answer.
    pub fn all_of(gpu: &Gpu, pipeline: vk::Pipeline, stage: vk::ShaderStageFlags) -> Vec<Self> {
        let mut all = Vec::new();
        if Capture::Statistics.flags(gpu).is_empty() {
            return all;
        }
        let extension = pipeline_executable_properties::Device::new(&gpu.instance.raw, &gpu.raw);
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: the feature is on, and the pipeline is this device's.
        let executables = unsafe { extension.get_pipeline_executable_properties(&info) }.unwrap_or_default();
        for (index, executable) in (0..).zip(executables).filter(|(_, executable)| executable.stages.contains(stage)) {
            let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
            all.push(Self { extension: extension.clone(), info, subgroup_size: executable.subgroup_size });
        }
        all.sort_by_key(|executable| executable.subgroup_size);
        all.dedup_by_key(|executable| executable.subgroup_size);
        all
    }

    pub fn statistics(&self) -> Statistics {
        // SAFETY: the pipeline captured its statistics, and has this executable.
        let all = unsafe { self.extension.get_pipeline_executable_statistics(&self.info) }.unwrap_or_default();
        Statistics::new(all.iter().filter_map(plain).collect(), self.subgroup_size)
    }

    /// The pipeline must have been made with [`Capture::MachineCodeToo`].
    pub fn machine_code(&self) -> Option<String> {
        // SAFETY: the pipeline captured its representations. With no data pointers the driver only gives sizes.
        let mut all = unsafe { self.extension.get_pipeline_executable_internal_representations(&self.info) }.ok()?;
        let position = all.iter().position(is_machine_code)?;
        let mut text = vec![0u8; all[position].data_size];
        all[position].p_data = text.as_mut_ptr().cast();
        let mut count = all.len() as u32;
        let fill = self.extension.fp().get_pipeline_executable_internal_representations_khr;
        // SAFETY: `all` has `count` entries, and the one pointer in them leads to as many bytes as its entry says.
        unsafe { fill(self.extension.device(), &self.info, &mut count, all.as_mut_ptr()) }.result().ok()?;
        let text = String::from_utf8_lossy(&text).trim_end_matches('\0').to_owned();
        (!text.trim().is_empty()).then_some(text)
    }
}

fn is_machine_code(representation: &vk::PipelineExecutableInternalRepresentationKHR) -> bool {
    let name = text_of(representation.name_as_c_str()).to_lowercase();
    name.split(|letter: char| !letter.is_alphanumeric()).any(|word| MACHINE_CODE_WORDS.contains(&word))
}

fn plain(statistic: &vk::PipelineExecutableStatisticKHR) -> Option<Statistic> {
    // SAFETY: the union is read as its format says.
    let figure = unsafe {
        match statistic.format {
            Format::UINT64 => Figure::Count(statistic.value.u64.into()),
            Format::INT64 => Figure::Count(statistic.value.i64.into()),
            Format::BOOL32 => Figure::Count(statistic.value.b32.into()),
            Format::FLOAT64 => Figure::Fraction(statistic.value.f64),
            _ => return None,
        }
    };
    let name = text_of(statistic.name_as_c_str());
    Some(Statistic { name, description: text_of(statistic.description_as_c_str()), figure })
}
