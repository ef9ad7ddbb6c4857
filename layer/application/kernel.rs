//! A pipeline with one descriptor set.

use crate::context::Context;
use ash::vk::{self, PipelineBindPoint as Point, ShaderStageFlags as Stages};

/// The shaders' two specialisation constants: what they add, and their workgroup's size.
const CONSTANTS: [u32; 2] = [3, 32];
const PUSH_BYTES: u32 = 16;

pub struct Kernel<'a> {
    context: &'a Context,
    kinds: Vec<vk::DescriptorType>,
    set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl<'a> Kernel<'a> {
    pub fn new(
        context: &'a Context,
        name: &str,
        kinds: &[vk::DescriptorType],
        flags: vk::DescriptorSetLayoutCreateFlags,
    ) -> Self {
        let device = &context.device;
        let code = ash::util::read_spv(&mut std::fs::File::open(context.shaders.join(format!("{name}.spv"))).unwrap())
            .unwrap();
        let mut bindings = Vec::new();
        for (number, kind) in (0..).zip(kinds) {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(*kind);
            bindings.push(binding.descriptor_count(1).stage_flags(Stages::COMPUTE));
        }
        let entries = [0, 1].map(|id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 });
        let data = CONSTANTS.map(u32::to_ne_bytes).concat();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(context.subgroup_size);
        let push = [vk::PushConstantRange { stage_flags: Stages::COMPUTE, offset: 0, size: PUSH_BYTES }];
        // SAFETY: the structures are valid, and the module is destroyed once the pipeline is made.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&info, None).unwrap()];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
            let layout = device.create_pipeline_layout(&info, None).unwrap();
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None).unwrap();
            let stage =
                vk::PipelineShaderStageCreateInfo::default().stage(Stages::COMPUTE).module(module).name(c"main");
            let stage = stage.specialization_info(&constants).push_next(&mut size);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipeline = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0];
            device.destroy_shader_module(module, None);
            Self { context, kinds: kinds.into(), set_layout: sets[0], layout, pipeline }
        }
    }

    pub fn empty_set(&self) -> vk::DescriptorSet {
        let sizes: Vec<_> = self.kinds.iter().map(|&ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 }).collect();
        let layouts = [self.set_layout];
        // SAFETY: the pool has room for the set.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.context.device.create_descriptor_pool(&info, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            self.context.device.allocate_descriptor_sets(&info).unwrap()[0]
        }
    }

    /// One write, which runs on through the bindings.
    pub fn set_of(&self, buffers: &[vk::DescriptorBufferInfo]) -> vk::DescriptorSet {
        let set = self.empty_set();
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(self.kinds[0]).buffer_info(buffers);
        // SAFETY: the set has so many bindings of that type.
        unsafe { self.context.device.update_descriptor_sets(&[write], &[]) };
        set
    }

    /// For a slice of buffers, one for each binding.
    pub fn template(&self, kind: vk::DescriptorUpdateTemplateType) -> vk::DescriptorUpdateTemplate {
        let mut entries = Vec::new();
        for (position, kind) in self.kinds.iter().enumerate() {
            let entry = vk::DescriptorUpdateTemplateEntry::default().dst_binding(position as u32).descriptor_count(1);
            entries.push(entry.descriptor_type(*kind).offset(position * size_of::<vk::DescriptorBufferInfo>()));
        }
        let info =
            vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries).template_type(kind);
        let info = info
            .descriptor_set_layout(self.set_layout)
            .pipeline_bind_point(Point::COMPUTE)
            .pipeline_layout(self.layout);
        // SAFETY: the entries match the layout.
        unsafe { self.context.device.create_descriptor_update_template(&info, None) }.unwrap()
    }

    pub fn bind(&self, commands: vk::CommandBuffer, set: vk::DescriptorSet, offsets: &[u32]) {
        // SAFETY: the buffer is recording, and the set is of this layout.
        unsafe {
            self.context.device.cmd_bind_descriptor_sets(commands, Point::COMPUTE, self.layout, 0, &[set], offsets);
        };
    }

    pub fn prepare(&self, commands: vk::CommandBuffer, push: &[u8]) {
        // SAFETY: the buffer is recording, and the constants are within the layout's range.
        unsafe {
            self.context.device.cmd_bind_pipeline(commands, Point::COMPUTE, self.pipeline);
            self.context.device.cmd_push_constants(commands, self.layout, Stages::COMPUTE, 0, push);
        }
    }

    pub fn dispatch(&self, commands: vk::CommandBuffer, push: &[u8], groups: u32) {
        self.prepare(commands, push);
        // SAFETY: the caller has bound the descriptors.
        unsafe { self.context.device.cmd_dispatch(commands, groups, 1, 1) };
        self.context.barrier(commands, &[]);
    }
}
