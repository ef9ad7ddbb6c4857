//! The commands that the layer hooks, and their functions in the layer below.

use ash::vk;
use std::ffi::{CStr, c_void};

/// Calls `$then!` with each command: its hook's module and name, its type, and its names. An extension's name comes first,
/// as some layers answer to a core name that the device's version lacks.
macro_rules! with_commands {
    ($then:ident) => {
        $then! {
            resources::allocate_memory: PFN_vkAllocateMemory = c"vkAllocateMemory";
            resources::free_memory: PFN_vkFreeMemory = c"vkFreeMemory";
            resources::create_buffer: PFN_vkCreateBuffer = c"vkCreateBuffer";
            resources::destroy_buffer: PFN_vkDestroyBuffer = c"vkDestroyBuffer";
            resources::bind_buffer: PFN_vkBindBufferMemory = c"vkBindBufferMemory";
            resources::bind_buffers: PFN_vkBindBufferMemory2 = c"vkBindBufferMemory2KHR", c"vkBindBufferMemory2";
            resources::buffer_address: PFN_vkGetBufferDeviceAddress =
                c"vkGetBufferDeviceAddressKHR", c"vkGetBufferDeviceAddressEXT", c"vkGetBufferDeviceAddress";
            resources::buffer_needs: PFN_vkGetDeviceBufferMemoryRequirements =
                c"vkGetDeviceBufferMemoryRequirementsKHR", c"vkGetDeviceBufferMemoryRequirements";
            resources::create_texels: PFN_vkCreateBufferView = c"vkCreateBufferView";
            resources::destroy_texels: PFN_vkDestroyBufferView = c"vkDestroyBufferView";
            images::create_image: PFN_vkCreateImage = c"vkCreateImage";
            images::destroy_image: PFN_vkDestroyImage = c"vkDestroyImage";
            images::image_needs: PFN_vkGetDeviceImageMemoryRequirements =
                c"vkGetDeviceImageMemoryRequirementsKHR", c"vkGetDeviceImageMemoryRequirements";
            images::create_view: PFN_vkCreateImageView = c"vkCreateImageView";
            images::destroy_view: PFN_vkDestroyImageView = c"vkDestroyImageView";
            images::create_sampler: PFN_vkCreateSampler = c"vkCreateSampler";
            images::destroy_sampler: PFN_vkDestroySampler = c"vkDestroySampler";
            pipelines::create_module: PFN_vkCreateShaderModule = c"vkCreateShaderModule";
            pipelines::destroy_module: PFN_vkDestroyShaderModule = c"vkDestroyShaderModule";
            pipelines::create_layout: PFN_vkCreatePipelineLayout = c"vkCreatePipelineLayout";
            pipelines::destroy_layout: PFN_vkDestroyPipelineLayout = c"vkDestroyPipelineLayout";
            pipelines::create_pipelines: PFN_vkCreateComputePipelines = c"vkCreateComputePipelines";
            pipelines::destroy_pipeline: PFN_vkDestroyPipeline = c"vkDestroyPipeline";
            pipelines::set_name: PFN_vkSetDebugUtilsObjectNameEXT = c"vkSetDebugUtilsObjectNameEXT";
            sets::create_set_layout: PFN_vkCreateDescriptorSetLayout = c"vkCreateDescriptorSetLayout";
            sets::destroy_set_layout: PFN_vkDestroyDescriptorSetLayout = c"vkDestroyDescriptorSetLayout";
            sets::allocate_sets: PFN_vkAllocateDescriptorSets = c"vkAllocateDescriptorSets";
            sets::free_sets: PFN_vkFreeDescriptorSets = c"vkFreeDescriptorSets";
            sets::reset_set_pool: PFN_vkResetDescriptorPool = c"vkResetDescriptorPool";
            sets::destroy_set_pool: PFN_vkDestroyDescriptorPool = c"vkDestroyDescriptorPool";
            sets::update_sets: PFN_vkUpdateDescriptorSets = c"vkUpdateDescriptorSets";
            sets::create_template: PFN_vkCreateDescriptorUpdateTemplate =
                c"vkCreateDescriptorUpdateTemplateKHR", c"vkCreateDescriptorUpdateTemplate";
            sets::destroy_template: PFN_vkDestroyDescriptorUpdateTemplate =
                c"vkDestroyDescriptorUpdateTemplateKHR", c"vkDestroyDescriptorUpdateTemplate";
            sets::update_by_template: PFN_vkUpdateDescriptorSetWithTemplate =
                c"vkUpdateDescriptorSetWithTemplateKHR", c"vkUpdateDescriptorSetWithTemplate";
            pools::create_pool: PFN_vkCreateCommandPool = c"vkCreateCommandPool";
            pools::reset_pool: PFN_vkResetCommandPool = c"vkResetCommandPool";
            pools::destroy_pool: PFN_vkDestroyCommandPool = c"vkDestroyCommandPool";
            pools::allocate: PFN_vkAllocateCommandBuffers = c"vkAllocateCommandBuffers";
            pools::free: PFN_vkFreeCommandBuffers = c"vkFreeCommandBuffers";
            pools::reset: PFN_vkResetCommandBuffer = c"vkResetCommandBuffer";
            pools::begin: PFN_vkBeginCommandBuffer = c"vkBeginCommandBuffer";
            pools::end: PFN_vkEndCommandBuffer = c"vkEndCommandBuffer";
            binding::bind_pipeline: PFN_vkCmdBindPipeline = c"vkCmdBindPipeline";
            binding::bind_shaders: PFN_vkCmdBindShadersEXT = c"vkCmdBindShadersEXT";
            binding::bind_sets: PFN_vkCmdBindDescriptorSets = c"vkCmdBindDescriptorSets";
            binding::bind_sets_2: PFN_vkCmdBindDescriptorSets2KHR =
                c"vkCmdBindDescriptorSets2KHR", c"vkCmdBindDescriptorSets2";
            binding::push_constants: PFN_vkCmdPushConstants = c"vkCmdPushConstants";
            binding::push_constants_2: PFN_vkCmdPushConstants2KHR = c"vkCmdPushConstants2KHR", c"vkCmdPushConstants2";
            binding::push_set: PFN_vkCmdPushDescriptorSetKHR = c"vkCmdPushDescriptorSetKHR", c"vkCmdPushDescriptorSet";
            binding::push_set_2: PFN_vkCmdPushDescriptorSet2KHR =
                c"vkCmdPushDescriptorSet2KHR", c"vkCmdPushDescriptorSet2";
            binding::push_by_template: PFN_vkCmdPushDescriptorSetWithTemplateKHR =
                c"vkCmdPushDescriptorSetWithTemplateKHR", c"vkCmdPushDescriptorSetWithTemplate";
            binding::push_by_template_2: PFN_vkCmdPushDescriptorSetWithTemplate2KHR =
                c"vkCmdPushDescriptorSetWithTemplate2KHR", c"vkCmdPushDescriptorSetWithTemplate2";
            dispatches::dispatch: PFN_vkCmdDispatch = c"vkCmdDispatch";
            dispatches::dispatch_base: PFN_vkCmdDispatchBase = c"vkCmdDispatchBaseKHR", c"vkCmdDispatchBase";
            dispatches::dispatch_indirect: PFN_vkCmdDispatchIndirect = c"vkCmdDispatchIndirect";
            dispatches::execute: PFN_vkCmdExecuteCommands = c"vkCmdExecuteCommands";
            dispatches::begin_condition: PFN_vkCmdBeginConditionalRenderingEXT = c"vkCmdBeginConditionalRenderingEXT";
            dispatches::end_condition: PFN_vkCmdEndConditionalRenderingEXT = c"vkCmdEndConditionalRenderingEXT";
            queues::submit: PFN_vkQueueSubmit = c"vkQueueSubmit";
            queues::submit_2: PFN_vkQueueSubmit2 = c"vkQueueSubmit2KHR", c"vkQueueSubmit2";
            queues::wait_for_queue: PFN_vkQueueWaitIdle = c"vkQueueWaitIdle";
            queues::wait_for_device: PFN_vkDeviceWaitIdle = c"vkDeviceWaitIdle";
            queues::wait_for_fences: PFN_vkWaitForFences = c"vkWaitForFences";
            queues::query_results: PFN_vkGetQueryPoolResults = c"vkGetQueryPoolResults";
            queues::fence_status: PFN_vkGetFenceStatus = c"vkGetFenceStatus";
            queues::wait_for_semaphores: PFN_vkWaitSemaphores = c"vkWaitSemaphoresKHR", c"vkWaitSemaphores";
            queues::semaphore_value: PFN_vkGetSemaphoreCounterValue =
                c"vkGetSemaphoreCounterValueKHR", c"vkGetSemaphoreCounterValue";
        }
    };
}
pub(crate) use with_commands;

macro_rules! define_next {
    ($($module:ident::$hook:ident: $function:ident = $($name:literal),+;)*) => {
        /// The layer below, under the names of the hooks.
        pub struct Next {
            $(pub $hook: vk::$function,)*
        }

        impl Next {
            /// # Safety
            /// `find` gives null, or the function of that name.
            pub unsafe fn load(find: impl Fn(&CStr) -> *const c_void) -> Self {
                let first = |names: &[&CStr]| {
                    names.iter().map(|name| find(name)).find(|found| !found.is_null()).unwrap_or(missing as *const c_void)
                };
                // SAFETY: the caller's promise.
                unsafe { Self { $($hook: std::mem::transmute::<*const c_void, vk::$function>(first(&[$($name),+])),)* } }
            }
        }
    };
}
with_commands!(define_next);

impl Next {
    /// It belongs to an instance's extension, so loaders look it up through the instance.
    pub const NAMING: &CStr = c"vkSetDebugUtilsObjectNameEXT";
}

/// Never called: a hook is handed out only if the layer below has the command.
extern "system" fn missing() {
    std::process::abort();
}
