//! The layer's side of the loader's protocol: being found, and joining the chains of instances and devices.

use crate::chain::{self, links};
use crate::device::{Device, Features, dispatch_key};
use crate::gpu::Gpu;
use crate::next::Next;
use crate::{hooks, journal};
use ash::vk;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::ptr::null;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const INTERFACE_VERSION: u32 = 2;
/// The `function` of the structure that leads to the next layer.
const LINK_INFO: u32 = 0;

static INSTANCES: Mutex<BTreeMap<usize, Arc<Instance>>> = Mutex::new(BTreeMap::new());

struct Instance {
    raw: ash::Instance,
    find_below: vk::PFN_vkGetInstanceProcAddr,
}

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub struct Negotiation {
    s_type: u32,
    next: *mut c_void,
    version: u32,
    find_for_instance: Option<vk::PFN_vkGetInstanceProcAddr>,
    find_for_device: Option<vk::PFN_vkGetDeviceProcAddr>,
    find_for_physical_device: *const c_void,
}

/// The start of `VkLayerInstanceCreateInfo` and of `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LinkInfo {
    s_type: vk::StructureType,
    next: *const c_void,
    function: u32,
    link: *const Link,
}

/// `VkLayerDeviceLink`. That of an instance has another function in the last place.
#[repr(C)]
struct Link {
    next: *const Link,
    find_for_instance: vk::PFN_vkGetInstanceProcAddr,
    find_for_device: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// # Safety
/// Only the loader calls it.
#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
pub unsafe extern "system" fn negotiate(negotiation: &mut Negotiation) -> vk::Result {
    if negotiation.version < INTERFACE_VERSION {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    negotiation.version = INTERFACE_VERSION;
    negotiation.find_for_instance = Some(find_for_instance);
    negotiation.find_for_device = Some(find_for_device);
    negotiation.find_for_physical_device = null();
    vk::Result::SUCCESS
}

fn instances() -> MutexGuard<'static, BTreeMap<usize, Arc<Instance>>> {
    INSTANCES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the link to the layer below, and leaves the next one for that layer.
unsafe fn take_link<'a>(chain: *const c_void, s_type: vk::StructureType) -> Option<&'a Link> {
    // SAFETY: the loader puts its own, writable structures of this type in the chain.
    unsafe {
        let infos = links(chain).filter(|link| link.s_type == s_type);
        let mut infos = infos.map(|link| std::ptr::from_ref(link).cast::<LinkInfo>().cast_mut());
        let info = infos.find(|info| (**info).function == LINK_INFO)?;
        let link = (*info).link.as_ref()?;
        (*info).link = link.next;
        Some(link)
    }
}

fn untyped(function: *const ()) -> vk::PFN_vkVoidFunction {
    // SAFETY: it is null or a function, which its caller casts back to the type that the name stands for.
    unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(function) }
}

fn as_pointer(function: vk::PFN_vkVoidFunction) -> *const c_void {
    function.map_or(null(), |function| function as *const c_void)
}

unsafe extern "system" fn find_for_instance(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a C string, and an instance that is null or alive.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetInstanceProcAddr" => untyped(find_for_instance as *const ()),
            b"vkCreateInstance" => untyped(create_instance as *const ()),
            b"vkDestroyInstance" => untyped(destroy_instance as *const ()),
            b"vkCreateDevice" => untyped(create_device as *const ()),
            b"vkGetDeviceProcAddr" => untyped(find_for_device as *const ()),
            _ if instance == vk::Instance::null() => None,
            other => {
                let known = instances().get(&dispatch_key(instance))?.clone();
                let below = (known.find_below)(instance, name)?;
                if other == Next::NAMING.to_bytes() { untyped(hooks::named(Next::NAMING)?) } else { Some(below) }
            }
        }
    }
}

unsafe extern "system" fn find_for_device(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a C string, and a device that was created through this layer.
    unsafe {
        let below = (Device::of(device).find_below)(device, name)?;
        let name = CStr::from_ptr(name);
        match name.to_bytes() {
            b"vkGetDeviceProcAddr" => untyped(find_for_device as *const ()),
            b"vkDestroyDevice" => untyped(destroy_device as *const ()),
            _ => hooks::named(name).map_or(Some(below), untyped),
        }
    }
}

unsafe extern "system" fn create_instance(
    info: &vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    instance: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the arguments are the application's, and the link's functions those of the layer below.
    unsafe {
        let Some(link) = take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let find_below = link.find_for_instance;
        let Some(create) = find_below(vk::Instance::null(), c"vkCreateInstance".as_ptr()) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let create = transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create);
        let result = create(info, allocator, instance);
        if result == vk::Result::SUCCESS {
            let raw = ash::Instance::load_with(|name| as_pointer(find_below(*instance, name.as_ptr())), *instance);
            instances().insert(dispatch_key(*instance), Arc::new(Instance { raw, find_below }));
            journal::mark_instance();
        }
        result
    }
}

unsafe extern "system" fn destroy_instance(instance: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    if instance == vk::Instance::null() {
        return;
    }
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = instances().remove(&dispatch_key(instance));
        if let Some(known) = known {
            known.raw.destroy_instance(allocator.as_ref());
        }
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the arguments are the application's, and the link's functions those of the layer below. A physical device
    // has its instance's key.
    unsafe {
        let instance = instances().get(&dispatch_key(physical)).cloned();
        let link = take_link(info.p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let (Some(instance), Some(&Link { find_for_instance, find_for_device: Some(find_below), .. })) =
            (instance, link)
        else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let Some(create) = find_for_instance(instance.raw.handle(), c"vkCreateDevice".as_ptr()) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let create = transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateDevice>(create);
        let result = create(physical, info, allocator, device);
        if result != vk::Result::SUCCESS {
            return result;
        }
        let find = |name: &CStr| {
            if name == Next::NAMING {
                return as_pointer(find_for_instance(instance.raw.handle(), name.as_ptr()));
            }
            as_pointer(find_below(*device, name.as_ptr()))
        };
        let gpu = Gpu::new(&instance.raw, physical, ash::Device::load_with(find, *device));
        Device::register(*device, Device::new(gpu, Next::load(find), find_below, features(info)));
        result
    }
}

unsafe fn features(info: &vk::DeviceCreateInfo) -> Features {
    // SAFETY: the structure is valid, with its chain.
    unsafe {
        let chained = chain::find::<vk::PhysicalDeviceFeatures2>(info.p_next).map(|all| &all.features);
        let of_1_2 = chain::find::<vk::PhysicalDeviceVulkan12Features>(info.p_next);
        let imageless = chain::find::<vk::PhysicalDeviceImagelessFramebufferFeatures>(info.p_next);
        Features {
            is_robust: chained.or(info.p_enabled_features.as_ref()).is_some_and(|core| core.robust_buffer_access != 0),
            has_imageless_framebuffers: of_1_2.is_some_and(|all| all.imageless_framebuffer != 0)
                || imageless.is_some_and(|own| own.imageless_framebuffer != 0),
        }
    }
}

unsafe extern "system" fn destroy_device(device: vk::Device, allocator: *const vk::AllocationCallbacks) {
    if device == vk::Device::null() {
        return;
    }
    // SAFETY: the arguments are the application's, whose work has finished. The layer's own objects go first.
    unsafe {
        let known = Device::of(device);
        known.close();
        Device::forget(device);
        known.gpu.raw.destroy_device(allocator.as_ref());
    }
}
