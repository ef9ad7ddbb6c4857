//! Making a program's pipeline.

use super::gpu::{Gpu, Owned};
use super::graphics;
use super::layout::Layout;
use super::messages::validated;
use super::pipeline_cache::PipelineCache;
use super::shader_module::shader_module;
use super::statistics::{Capture, Executable};
use crate::device::statistics::Statistics;
use crate::plan::{PipelineKind, Program};
use crate::shader::Module;
use crate::support::cache::{Cost, DiskCache};
use crate::support::digest::Digest;
use crate::support::error::{Error, Result};
use ash::vk;
use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::sync::Arc;
use std::time::Instant;

/// Pipelines by [`crate::plan::Job::pipeline_key`].
pub type Pipelines = HashMap<Digest, Arc<Pipeline>>;

/// A program that the driver has compiled, with what that cost and gave.
pub struct Pipeline {
    pub(super) raw: Owned<vk::Pipeline>,
    pub(super) layout: Layout,
    /// None for a compute pipeline.
    pub(super) render_pass: Option<Owned<vk::RenderPass>>,
    pub creation_ms: Cost,
    pub statistics: Statistics,
    /// Where it was asked for, and the driver gives it.
    pub machine_code: Option<String>,
}

/// What making a pipeline takes, apart from its program.
#[derive(Clone, Copy)]
pub struct Build<'a> {
    /// The compiled [`super::VERTEX_SHADER`], for a fragment program.
    pub vertex: Option<&'a Module>,
    pub disk: Option<&'a DiskCache>,
    pub capture: Capture,
}

impl Pipeline {
    /// Pipelines are made in parallel, so what the validation layer says of this one is returned as its error.
    pub fn new(gpu: &Arc<Gpu>, program: &Program, build: Build) -> Result<Self> {
        validated(|| Self::create(gpu, program, build))
    }

    fn create(gpu: &Arc<Gpu>, program: &Program, Build { vertex, disk, capture }: Build) -> Result<Self> {
        let flags = capture.flags(gpu);
        let wants_machine_code = capture == Capture::MachineCodeToo;
        let layout = Layout::new(gpu, program)?;
        // A driver keeps no listing in its cache.
        let cache = PipelineCache::load(gpu, program, if wants_machine_code { None } else { disk })?;
        let constants = Constants::of(program);
        let specialisation = vk::SpecializationInfo::default().map_entries(&constants.entries).data(&constants.data);
        let entry = CString::new(program.module.reflection.entry.as_str())
            .map_err(|_| Error::invalid("the entry point's name holds a NUL byte"))?;

        let started = Instant::now();
        let module = shader_module(gpu, &program.module)?;
        let mut subgroup_size = required_subgroup_size(gpu, program);
        let mut shader = vk::PipelineShaderStageCreateInfo::default()
            .flags(stage_flags(gpu, program))
            .stage(layout.stage)
            .module(module.handle)
            .name(&entry)
            .specialization_info(&specialisation);
        if let Some(subgroup_size) = &mut subgroup_size {
            shader = shader.push_next(subgroup_size);
        }
        let mut render_pass = None;
        let raw = match &program.kind {
            PipelineKind::Compute => compute_pipeline(gpu, &layout, &cache, shader, flags)?,
            PipelineKind::Graphics { color } => {
                let vertex = vertex.ok_or_else(|| Error::runtime("a fragment program needs a vertex shader"))?;
                let pass = render_pass.insert(graphics::render_pass(gpu, color)?);
                graphics::pipeline(pass, &layout, &cache, vertex, shader, flags)?
            }
        };
        let elapsed_ms = started.elapsed().as_secs_f64() * 1e3;

        let creation_ms = Cost::of(if cache.was_on_disk { None } else { Some(elapsed_ms) });
        cache.save();
        let mut pipeline =
            Self { raw, layout, render_pass, creation_ms, statistics: Statistics::default(), machine_code: None };
        let variants = Executable::all_of(gpu, pipeline.raw.handle, pipeline.layout.stage);
        if let (Some(narrowest), Some(widest)) = (variants.first(), variants.last()) {
            pipeline.statistics =
                Statistics { least_subgroup_size: narrowest.statistics().subgroup_size, ..widest.statistics() };
            if wants_machine_code {
                pipeline.machine_code = widest.machine_code();
            }
        }
        Ok(pipeline)
    }
}

/// The values of a program's specialisation constants, laid out for the driver.
#[derive(Default)]
struct Constants {
    entries: Vec<vk::SpecializationMapEntry>,
    data: Vec<u8>,
}

impl Constants {
    fn of(program: &Program) -> Self {
        let declared = &program.module.reflection.constants;
        let sizes: BTreeMap<u32, usize> =
            declared.iter().map(|constant| (constant.id, constant.scalar.size())).collect();
        let mut constants = Self::default();
        for (&constant_id, bits) in &program.values {
            // The instrumented copy of an optimised module lacks the constants that nothing used.
            let Some(&size) = sizes.get(&constant_id) else { continue };
            let offset = constants.data.len() as u32;
            constants.entries.push(vk::SpecializationMapEntry { constant_id, offset, size });
            constants.data.extend(bits.to_le_bytes());
        }
        constants
    }
}

/// None where the program asks for no size, or the device cannot be asked for one.
fn required_subgroup_size(
    gpu: &Gpu,
    program: &Program,
) -> Option<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>> {
    if !gpu.adapter().controls_subgroup_size {
        return None;
    }
    Some(
        vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(program.subgroup_size?),
    )
}

fn stage_flags(gpu: &Gpu, program: &Program) -> vk::PipelineShaderStageCreateFlags {
    if program.full_subgroups && gpu.device().has("computeFullSubgroups") {
        vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS
    } else {
        vk::PipelineShaderStageCreateFlags::empty()
    }
}

fn compute_pipeline(
    gpu: &Arc<Gpu>,
    layout: &Layout,
    cache: &PipelineCache,
    shader: vk::PipelineShaderStageCreateInfo,
    flags: vk::PipelineCreateFlags,
) -> Result<Owned<vk::Pipeline>> {
    let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(shader).layout(layout.raw.handle);
    // SAFETY: the layout comes from the shader's own reflection, and the plan has checked the limits.
    let created = unsafe { gpu.raw.create_compute_pipelines(cache.raw.handle, &[info], None) };
    gpu.own("vkCreateComputePipelines", created.map(|all| all[0]).map_err(|(_, code)| code))
}
