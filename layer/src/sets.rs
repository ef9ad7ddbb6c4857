//! The application's descriptor sets, and all the ways of writing to one.

use crate::chain::array;
use ash::vk::{self, DescriptorType as Kind};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::c_void;
use std::sync::Arc;

/// Each by its handle.
#[derive(Default)]
pub struct Sets {
    pub layouts: HashMap<vk::DescriptorSetLayout, Arc<SetLayout>>,
    pub allocated: HashMap<vk::DescriptorSet, Set>,
    pub by_pool: HashMap<vk::DescriptorPool, HashSet<vk::DescriptorSet>>,
    pub templates: HashMap<vk::DescriptorUpdateTemplate, Template>,
}

/// By binding.
pub type SetLayout = BTreeMap<u32, Slot>;

/// One binding of a layout.
pub struct Slot {
    pub kind: Kind,
    pub count: u32,
    /// Empty unless they are immutable.
    pub samplers: Vec<vk::Sampler>,
    /// Whether it may be changed or destroyed after a dispatch is recorded, which a recorded copy would not survive.
    pub is_unsettled: bool,
}

impl Slot {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.kind, Kind::STORAGE_BUFFER_DYNAMIC | Kind::UNIFORM_BUFFER_DYNAMIC)
    }
}

pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Only for push descriptors.
    pub is_for_compute: bool,
}

/// The handles in one descriptor.
#[derive(Clone, Copy)]
pub enum Held {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
}

/// Which of a write's arrays a type of descriptor takes.
enum Family {
    Buffers,
    Images,
    Texels,
}

fn family_of(kind: Kind) -> Option<Family> {
    match kind {
        Kind::STORAGE_BUFFER | Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER_DYNAMIC | Kind::UNIFORM_BUFFER_DYNAMIC => {
            Some(Family::Buffers)
        }
        Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER | Kind::SAMPLED_IMAGE | Kind::STORAGE_IMAGE => {
            Some(Family::Images)
        }
        Kind::STORAGE_TEXEL_BUFFER | Kind::UNIFORM_TEXEL_BUFFER => Some(Family::Texels),
        _ => None,
    }
}

pub struct Set {
    pub layout: Arc<SetLayout>,
    /// By binding and element.
    pub held: HashMap<(u32, u32), Held>,
}

/// The bindings and elements from a first one on: a write that is too long for one binding goes on in the next.
fn places(layout: &SetLayout, binding: u32, element: u32) -> impl Iterator<Item = (u32, u32)> {
    let all = layout.range(binding..).flat_map(|(&binding, slot)| (0..slot.count).map(move |index| (binding, index)));
    all.skip(element as usize)
}

impl Set {
    pub fn new(layout: Arc<SetLayout>) -> Self {
        Self { layout, held: HashMap::new() }
    }

    /// `read` gives the descriptor at each position from 0.
    fn put(&mut self, binding: u32, element: u32, count: u32, read: impl Fn(usize) -> Option<Held>) {
        // Such arrays can be huge, and are never read here.
        if self.layout.get(&binding).is_some_and(|slot| slot.is_unsettled) {
            return;
        }
        for (position, place) in places(&self.layout, binding, element).take(count as usize).enumerate() {
            match read(position) {
                Some(held) => self.held.insert(place, held),
                None => self.held.remove(&place),
            };
        }
    }

    /// # Safety
    /// `write` is valid for this set.
    pub unsafe fn write(&mut self, write: &vk::WriteDescriptorSet) {
        let count = write.descriptor_count;
        let Some(family) = family_of(write.descriptor_type) else { return };
        let is_ignored = |slot: &Slot| slot.kind == Kind::SAMPLER && !slot.samplers.is_empty();
        if self.layout.get(&write.dst_binding).is_some_and(is_ignored) {
            return;
        }
        // SAFETY: the array of the write's type has so many elements.
        self.put(write.dst_binding, write.dst_array_element, count, |position| unsafe {
            match family {
                Family::Buffers => array(write.p_buffer_info, count).get(position).copied().map(Held::Buffer),
                Family::Images => array(write.p_image_info, count).get(position).copied().map(Held::Image),
                Family::Texels => array(write.p_texel_buffer_view, count).get(position).copied().map(Held::Texels),
            }
        });
    }

    /// # Safety
    /// `data` is laid out as `template` says.
    pub unsafe fn write_by(&mut self, template: &Template, data: *const c_void) {
        for entry in &template.entries {
            let Some(family) = family_of(entry.descriptor_type) else { continue };
            // SAFETY: the caller's promise. Vulkan asks for no alignment.
            self.put(entry.dst_binding, entry.dst_array_element, entry.descriptor_count, |position| unsafe {
                let at = data.byte_add(entry.offset + position * entry.stride);
                Some(match family {
                    Family::Buffers => Held::Buffer(std::ptr::read_unaligned(at.cast())),
                    Family::Images => Held::Image(std::ptr::read_unaligned(at.cast())),
                    Family::Texels => Held::Texels(std::ptr::read_unaligned(at.cast())),
                })
            });
        }
    }
}

impl Sets {
    pub fn copy(&mut self, copy: &vk::CopyDescriptorSet) {
        let Some(source) = self.allocated.get(&copy.src_set) else { return };
        let places = places(&source.layout, copy.src_binding, copy.src_array_element);
        let copied: Vec<Option<Held>> =
            places.take(copy.descriptor_count as usize).map(|place| source.held.get(&place).copied()).collect();
        if let Some(target) = self.allocated.get_mut(&copy.dst_set) {
            target.put(copy.dst_binding, copy.dst_array_element, copied.len() as u32, |position| copied[position]);
        }
    }

    pub fn empty_pool(&mut self, pool: vk::DescriptorPool) {
        for set in self.by_pool.remove(&pool).unwrap_or_default() {
            self.allocated.remove(&set);
        }
    }
}
