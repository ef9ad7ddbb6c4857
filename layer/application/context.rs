//! A device, its buffers and its command buffers.

use ash::vk;
use std::path::PathBuf;
use std::sync::Mutex;

pub struct Context {
    pub shaders: PathBuf,
    pub device: ash::Device,
    pub pushing: ash::khr::push_descriptor::Device,
    pub subgroup_size: u32,
    pub queue: Mutex<vk::Queue>,
    memory: vk::PhysicalDeviceMemoryProperties,
}

/// It stays mapped.
pub struct Buffer {
    pub handle: vk::Buffer,
    mapped: usize,
    size: usize,
}

impl Buffer {
    pub fn bytes(&self) -> Vec<u8> {
        // SAFETY: the mapping has this size, and the device has finished with it.
        unsafe { std::slice::from_raw_parts(self.mapped as *const u8, self.size) }.into()
    }

    pub fn range(&self, offset: u64, range: u64) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset, range }
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        self.range(0, vk::WHOLE_SIZE)
    }
}

impl Context {
    pub fn new(shaders: PathBuf) -> Self {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let core = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
        let mut of_1_2 =
            vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true).timeline_semaphore(true);
        let mut of_1_3 =
            vk::PhysicalDeviceVulkan13Features::default().subgroup_size_control(true).synchronization2(true);
        let extensions = [ash::khr::push_descriptor::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        let info = info.enabled_features(&core).push_next(&mut of_1_2).push_next(&mut of_1_3);
        // SAFETY: the structures are valid, and the loader is never unloaded.
        unsafe {
            let entry = Box::leak(Box::new(ash::Entry::load().unwrap()));
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
            instance.get_physical_device_properties2(
                physical,
                &mut vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups),
            );
            let device = instance.create_device(physical, &info, None).unwrap();
            Self {
                shaders,
                pushing: ash::khr::push_descriptor::Device::new(&instance, &device),
                subgroup_size: subgroups.subgroup_size,
                queue: Mutex::new(device.get_device_queue(0, 0)),
                memory: instance.get_physical_device_memory_properties(physical),
                device,
            }
        }
    }

    pub fn allocate(&self, needs: vk::MemoryRequirements, wanted: vk::MemoryPropertyFlags) -> vk::DeviceMemory {
        let suits = |kind: &u32| {
            needs.memory_type_bits & 1 << kind != 0
                && self.memory.memory_types[*kind as usize].property_flags.contains(wanted)
        };
        let kind = (0..self.memory.memory_type_count).find(suits).unwrap();
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
        // SAFETY: the device has addresses.
        unsafe { self.device.allocate_memory(&info.push_next(&mut flags), None) }.unwrap()
    }

    /// It holds `count` floats, from `first` on.
    pub fn ramp(&self, first: f32, count: usize) -> Buffer {
        let bytes: Vec<u8> = (0..count).flat_map(|index| (first + index as f32).to_ne_bytes()).collect();
        self.buffer(&bytes, vk::BufferUsageFlags::empty())
    }

    /// Unless `more` says so it cannot be copied from, which the layer must mend.
    pub fn buffer(&self, contents: &[u8], more: vk::BufferUsageFlags) -> Buffer {
        use vk::BufferUsageFlags as Usage;
        let size = contents.len();
        let info = vk::BufferCreateInfo::default()
            .size(size as u64)
            .usage(Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | more);
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: each object is new, and the mapping has room for the contents.
        unsafe {
            let handle = self.device.create_buffer(&info, None).unwrap();
            let memory = self.allocate(self.device.get_buffer_memory_requirements(handle), visible);
            self.device.bind_buffer_memory(handle, memory, 0).unwrap();
            let mapped = self.device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()).unwrap();
            std::ptr::copy_nonoverlapping(contents.as_ptr(), mapped.cast(), size);
            Buffer { handle, mapped: mapped as usize, size }
        }
    }

    /// In a pool of its own, so that any thread may record.
    pub fn record(
        &self,
        level: vk::CommandBufferLevel,
        flags: vk::CommandBufferUsageFlags,
        fill: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let begin = vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inheritance);
        // SAFETY: each object is new.
        unsafe {
            let pool = self.device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None).unwrap();
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
            let commands = self.device.allocate_command_buffers(&info).unwrap()[0];
            self.device.begin_command_buffer(commands, &begin).unwrap();
            fill(commands);
            self.device.end_command_buffer(commands).unwrap();
            commands
        }
    }

    pub fn barrier(&self, commands: vk::CommandBuffer, images: &[vk::ImageMemoryBarrier]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let all = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let (later, flags) = (Stages::ALL_COMMANDS | Stages::HOST, vk::DependencyFlags::empty());
        // SAFETY: the buffer is recording.
        unsafe { self.device.cmd_pipeline_barrier(commands, Stages::ALL_COMMANDS, later, flags, &[all], &[], images) };
    }

    pub fn submit(&self, commands: vk::CommandBuffer) {
        // SAFETY: the buffer has been recorded, and the queue is locked.
        unsafe {
            let fence = self.device.create_fence(&vk::FenceCreateInfo::default(), None).unwrap();
            let buffers = [commands];
            let batch = vk::SubmitInfo::default().command_buffers(&buffers);
            self.device.queue_submit(*self.queue.lock().unwrap(), &[batch], fence).unwrap();
            self.device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        }
    }

    pub fn run(&self, fill: impl FnOnce(vk::CommandBuffer)) {
        self.submit(self.record(vk::CommandBufferLevel::PRIMARY, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT, fill));
    }
}
