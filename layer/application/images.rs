//! A dispatch that samples the levels of one image, and stores to another.

use crate::context::Context;
use crate::kernel::Kernel;
use ash::vk::{self, DescriptorType as Kind, ImageLayout as Layout, ImageUsageFlags as Usage};

const WIDTH: u32 = 40;
const HEIGHT: u32 = 8;
const LEVELS: u32 = 3;

struct Image {
    handle: vk::Image,
    view: vk::ImageView,
    range: vk::ImageSubresourceRange,
}

impl Image {
    /// Its view starts at `first_level`.
    fn new(context: &Context, format: vk::Format, usage: Usage, first_level: u32) -> Self {
        let extent = vk::Extent3D { width: WIDTH << first_level, height: HEIGHT << first_level, depth: 1 };
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(format).extent(extent);
        let info = info.mip_levels(LEVELS).array_layers(1).samples(vk::SampleCountFlags::TYPE_1).usage(usage);
        let range = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let range = range.base_mip_level(first_level).level_count(vk::REMAINING_MIP_LEVELS);
        let device = &context.device;
        // SAFETY: each object is new, and every device has these formats.
        unsafe {
            let handle = device.create_image(&info, None).unwrap();
            let memory =
                context.allocate(device.get_image_memory_requirements(handle), vk::MemoryPropertyFlags::empty());
            device.bind_image_memory(handle, memory, 0).unwrap();
            let info =
                vk::ImageViewCreateInfo::default().image(handle).view_type(vk::ImageViewType::TYPE_2D).format(format);
            Self { handle, view: device.create_image_view(&info.subresource_range(range), None).unwrap(), range }
        }
    }

    fn moved(&self, old: Layout, new: Layout) -> vk::ImageMemoryBarrier<'_> {
        let barrier = vk::ImageMemoryBarrier::default().image(self.handle).subresource_range(self.range);
        let barrier = barrier.src_access_mask(vk::AccessFlags::MEMORY_WRITE).old_layout(old).new_layout(new);
        barrier.dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
    }
}

/// From or to the start of a buffer.
fn region(level: u32, halvings: u32) -> vk::BufferImageCopy {
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
    let extent = vk::Extent3D { width: WIDTH >> halvings, height: HEIGHT >> halvings, depth: 1 };
    vk::BufferImageCopy::default().image_subresource(layers.mip_level(level)).image_extent(extent)
}

pub fn scene(context: &Context) -> Vec<u8> {
    let device = &context.device;
    let kernel =
        Kernel::new(context, "sample", &[Kind::COMBINED_IMAGE_SAMPLER, Kind::STORAGE_IMAGE], Default::default());
    let source = Image::new(context, vk::Format::R8G8B8A8_SRGB, Usage::SAMPLED | Usage::TRANSFER_DST, 0);
    let target = Image::new(context, vk::Format::R32_SFLOAT, Usage::STORAGE | Usage::TRANSFER_SRC, LEVELS - 1);
    let noise: Vec<u8> = (0..4 * WIDTH * HEIGHT).map(|index| (index * index % 251) as u8).collect();
    let staging = context.buffer(&noise, vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST);
    let info = vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
    let info = info.mipmap_mode(vk::SamplerMipmapMode::LINEAR).max_lod(vk::LOD_CLAMP_NONE);
    let set = kernel.empty_set();
    // SAFETY: the descriptors match the layout, and each image is in the layout that its use names.
    context.run(|commands| unsafe {
        let sampler = device.create_sampler(&info, None).unwrap();
        let sampled = [vk::DescriptorImageInfo {
            sampler,
            image_view: source.view,
            image_layout: Layout::SHADER_READ_ONLY_OPTIMAL,
        }];
        let stored = [vk::DescriptorImageInfo::default().image_view(target.view).image_layout(Layout::GENERAL)];
        let write = vk::WriteDescriptorSet::default().dst_set(set);
        let writes = [
            write.descriptor_type(Kind::COMBINED_IMAGE_SAMPLER).image_info(&sampled),
            write.dst_binding(1).descriptor_type(Kind::STORAGE_IMAGE).image_info(&stored),
        ];
        device.update_descriptor_sets(&writes, &[]);
        context.barrier(commands, &[&source, &target].map(|image| image.moved(Layout::UNDEFINED, Layout::GENERAL)));
        let levels: Vec<_> = (0..LEVELS).map(|level| region(level, level)).collect();
        device.cmd_copy_buffer_to_image(commands, staging.handle, source.handle, Layout::GENERAL, &levels);
        context.barrier(commands, &[source.moved(Layout::GENERAL, Layout::SHADER_READ_ONLY_OPTIMAL)]);
        kernel.bind(commands, set, &[]);
        kernel.dispatch(commands, &[0; 16], 10);
        device.cmd_copy_image_to_buffer(
            commands,
            target.handle,
            Layout::GENERAL,
            staging.handle,
            &[region(LEVELS - 1, 0)],
        );
        context.barrier(commands, &[]);
    });
    staging.bytes()
}
