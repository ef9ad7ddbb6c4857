//! What a fragment pass needs beyond a compute pass: a render pass, a vertex stage and a draw.

use super::gpu::{Gpu, Owned};
use super::image::Image;
use super::layout::Layout;
use super::pipeline_cache::PipelineCache;
use super::recorder::Recorder;
use super::shader_module::shader_module;
use crate::data::scalar::Format;
use crate::plan::Part;
use crate::shader::Module;
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

/// The source of the vertex stage, which covers the target with any number of triangles.
pub const VERTEX_SHADER: &str = include_str!("cover.vert");

pub fn render_pass(gpu: &Arc<Gpu>, color: &Format) -> Result<Owned<vk::RenderPass>> {
    let general = vk::ImageLayout::GENERAL;
    // Loading keeps `init` in the pixels that are discarded.
    let attachments = [vk::AttachmentDescription::default()
        .format(vk::Format::from_raw(color.vulkan))
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::LOAD)
        .store_op(vk::AttachmentStoreOp::STORE)
        .initial_layout(general)
        .final_layout(general)];
    let references = [vk::AttachmentReference { attachment: 0, layout: general }];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&references)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: the one subpass refers to the one attachment.
    gpu.own("vkCreateRenderPass", unsafe { gpu.raw.create_render_pass(&info, None) })
}

pub fn pipeline(
    pass: &Owned<vk::RenderPass>,
    layout: &Layout,
    cache: &PipelineCache,
    vertex: &Module,
    fragment: vk::PipelineShaderStageCreateInfo,
    flags: vk::PipelineCreateFlags,
) -> Result<Owned<vk::Pipeline>> {
    let gpu = &pass.gpu;
    let vertex = shader_module(gpu, vertex)?;
    let stages = [
        vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::VERTEX)
            .module(vertex.handle)
            .name(c"main"),
        fragment,
    ];
    let no_inputs = vk::PipelineVertexInputStateCreateInfo::default();
    let triangles = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let filled = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let one_sample =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let unblended = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&unblended);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .flags(flags)
        .layout(layout.raw.handle)
        .stages(&stages)
        .vertex_input_state(&no_inputs)
        .input_assembly_state(&triangles)
        .viewport_state(&viewport)
        .rasterization_state(&filled)
        .multisample_state(&one_sample)
        .color_blend_state(&blending)
        .dynamic_state(&dynamic)
        .render_pass(pass.handle);
    // SAFETY: all that `info` points to outlives the call, and the plan has checked the fragment shader's inputs.
    let created = unsafe { gpu.raw.create_graphics_pipelines(cache.raw.handle, &[info], None) };
    gpu.own("vkCreateGraphicsPipelines", created.map(|all| all[0]).map_err(|(_, code)| code))
}

/// The image that a fragment pass draws into, and the triangles that cover it.
pub struct Target {
    framebuffer: Owned<vk::Framebuffer>,
    _view: Owned<vk::ImageView>,
    pass: vk::RenderPass,
    area: vk::Rect2D,
    triangles: u32,
}

impl Target {
    /// `pass` must outlive the target.
    pub fn new(pass: &Owned<vk::RenderPass>, image: &Image, [width, height]: [u32; 2], triangles: u32) -> Result<Self> {
        let view = image.view(Part::Level(0), vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
        let views = [view.handle];
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass.handle)
            .attachments(&views)
            .width(width)
            .height(height)
            .layers(1);
        // SAFETY: the image has the pass's format and colour usage, and is at least this large.
        let framebuffer =
            pass.gpu.own("vkCreateFramebuffer", unsafe { pass.gpu.raw.create_framebuffer(&info, None) })?;
        Ok(Self { framebuffer, _view: view, pass: pass.handle, area: vk::Extent2D { width, height }.into(), triangles })
    }

    pub fn draw(&self, recorder: &Recorder) {
        let Recorder { device, commands, .. } = *recorder;
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.pass)
            .framebuffer(self.framebuffer.handle)
            .render_area(self.area);
        let viewport = vk::Viewport::default()
            .width(self.area.extent.width as f32)
            .height(self.area.extent.height as f32)
            .max_depth(1.0);
        // The first instance tells the vertex shader how many triangles there are.
        let first_instance = self.triangles;
        // SAFETY: the caller has bound this pass's pipeline, with its descriptors and push constants.
        unsafe {
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[self.area]);
            device.cmd_draw(commands, 3 * self.triangles, 1, 0, first_instance);
            device.cmd_end_render_pass(commands);
        }
    }
}
