//! Pipelines: their layout, their cache on disk, and what the driver says of them.

use super::gpu::{Gpu, Owned};
use super::graphics;
use super::layout::layouts;
use super::shader_module::shader_module;
use super::statistics::statistics;
use crate::plan::{PipelineKind, Program};
use crate::shader::Module;
use crate::support::cache::{Cost, DiskCache};
use crate::support::digest::{self, Digest};
use crate::support::error::{Error, Result};
use ash::vk;
use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::sync::Arc;
use std::time::Instant;

/// Pipelines by [`Program::key`].
pub type Pipelines = HashMap<Digest, Arc<Pipeline>>;

pub struct Pipeline {
    pub(super) raw: Owned<vk::Pipeline>,
    pub(super) layout: Owned<vk::PipelineLayout>,
    pub(super) set_layouts: Vec<Owned<vk::DescriptorSetLayout>>,
    pub(super) render_pass: Option<Owned<vk::RenderPass>>,
    pub(super) stage: vk::ShaderStageFlags,
    pub creation_ms: Cost,
    pub registers: Option<u64>,
    pub binary_bytes: Option<u64>,
}

impl Pipeline {
    /// `vertex` is the compiled [`super::VERTEX_SHADER`], for a fragment program.
    pub fn new(gpu: &Arc<Gpu>, program: &Program, vertex: Option<&Module>, disk: Option<&DiskCache>) -> Result<Self> {
        let (device, adapter) = (&gpu.raw, gpu.adapter());
        let stage = if vertex.is_some() { vk::ShaderStageFlags::FRAGMENT } else { vk::ShaderStageFlags::COMPUTE };
        let (set_layouts, layout) = layouts(gpu, program, stage)?;
        let key =
            digest::of(&(program.key(), &adapter.device.driver, adapter.device.device_id, adapter.pipeline_cache_uuid));
        let stored = disk.and_then(|disk| disk.get(&key));
        let cache_info = vk::PipelineCacheCreateInfo::default().initial_data(stored.as_deref().unwrap_or_default());
        // SAFETY: the data, if any, came from this driver, and its checksum held.
        let cache = gpu.own("vkCreatePipelineCache", unsafe { device.create_pipeline_cache(&cache_info, None) })?;

        let sizes: BTreeMap<u32, usize> =
            program.module.reflection.constants.iter().map(|constant| (constant.id, constant.scalar.size())).collect();
        let entry = |(position, id): (u32, &u32)| vk::SpecializationMapEntry {
            constant_id: *id,
            offset: 8 * position,
            size: sizes[id],
        };
        let entries: Vec<_> = (0..).zip(program.values.keys()).map(entry).collect();
        let data: Vec<u8> = program.values.values().flat_map(|bits| bits.to_le_bytes()).collect();
        let specialisation = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let name = CString::new(program.module.reflection.entry.as_str())
            .map_err(|_| Error::invalid("the entry point's name holds a NUL byte"))?;

        let started = Instant::now();
        let module = shader_module(gpu, &program.module)?;
        let mut shader = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module.handle)
            .name(&name)
            .specialization_info(&specialisation);
        let required = program.subgroup_size.filter(|_| adapter.controls_subgroup_size);
        let mut subgroup_size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(required.unwrap_or(0));
        if required.is_some() {
            shader = shader.push_next(&mut subgroup_size);
        }
        if program.full_subgroups && adapter.device.has("computeFullSubgroups") {
            shader = shader.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let has_statistics = adapter.device.has("pipelineExecutableInfo");
        let flags = if has_statistics {
            vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
        } else {
            vk::PipelineCreateFlags::empty()
        };
        let (raw, render_pass) = match (vertex, &program.kind) {
            (Some(vertex), PipelineKind::Graphics { color }) => {
                let info = vk::GraphicsPipelineCreateInfo::default().flags(flags).layout(layout.handle);
                graphics::pipeline(gpu, info, vertex, shader, color, cache.handle)
                    .map(|(raw, pass)| (raw, Some(pass)))?
            }
            _ => {
                let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(shader).layout(layout.handle);
                // SAFETY: the layout comes from the shader's own reflection, and the plan has checked the limits.
                let created = unsafe { device.create_compute_pipelines(cache.handle, &[info], None) };
                (gpu.own("vkCreateComputePipelines", created.map(|all| all[0]).map_err(|(_, code)| code))?, None)
            }
        };
        let creation_ms = Cost::of(stored.is_none().then(|| started.elapsed().as_secs_f64() * 1e3));
        if let (Some(disk), None) = (disk, &stored) {
            const EMPTY_CACHE_BYTES: usize = 64;
            // SAFETY: the cache is alive and no other thread has it.
            let data = unsafe { device.get_pipeline_cache_data(cache.handle) }.unwrap_or_default();
            if data.len() > EMPTY_CACHE_BYTES {
                disk.put(&key, &data);
            }
        }
        let statistics = if has_statistics { statistics(gpu, raw.handle, stage) } else { Vec::new() };
        // Each vendor has names of its own for these.
        let find = |names: &[&str]| {
            statistics.iter().find(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| *value)
        };
        let registers = find(&["register count", "vgprs", "numusedvgprs", "gpr count", "max live registers"]);
        let binary_bytes = find(&["binary size", "code size"]);
        Ok(Self { raw, layout, set_layouts, render_pass, stage, creation_ms, registers, binary_bytes })
    }
}
