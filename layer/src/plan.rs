//! Works out what to copy for one dispatch, or why it cannot be saved.

use crate::Result;
use crate::commands::{Bound, BoundSet};
use crate::objects::{Objects, as_colour, texel_bytes};
use crate::recording::{Binding, Descriptor, Image, Placement, PushedAddress, Range, Sampler, Snapshot};
use crate::sets::{Held, Set, Sets, Slot};
use crate::usage::Use;
use ash::vk::{self, DescriptorType as Kind, Handle};

/// More would not make a readable experiment.
const LONGEST_ARRAY: u32 = 256;

/// What one copy reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Buffer { handle: vk::Buffer, offset: u64, size: u64 },
    Image(ImageSource),
}

/// Some levels and layers of an image.
#[derive(Clone, Copy, PartialEq)]
pub struct ImageSource {
    pub handle: vk::Image,
    pub layout: vk::ImageLayout,
    pub aspect: vk::ImageAspectFlags,
    pub first_level: u32,
    pub levels: u32,
    pub first_layer: u32,
    pub layers: u32,
    /// Of the first of those levels.
    pub extent: [u32; 3],
    pub texel_bytes: u64,
}

impl ImageSource {
    /// `level` counts from the first.
    pub fn extent_of(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| (size >> level).max(1))
    }

    fn contradicts(&self, other: &Self) -> bool {
        let meet = |a: u32, a_count: u32, b: u32, b_count: u32| a < b + b_count && b < a + a_count;
        self.handle == other.handle
            && self.layout != other.layout
            && meet(self.first_level, self.levels, other.first_level, other.levels)
            && meet(self.first_layer, self.layers, other.first_layer, other.layers)
    }

    pub fn bytes_of(&self, level: u32) -> u64 {
        self.extent_of(level).map(u64::from).iter().product::<u64>() * u64::from(self.layers) * self.texel_bytes
    }
}

impl Source {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Buffer { size, .. } => *size,
            Self::Image(image) => (0..image.levels).map(|level| image.bytes_of(level)).sum(),
        }
    }
}

pub struct PlannedPiece {
    pub source: Source,
    pub is_writable: bool,
}

#[derive(Default)]
pub struct Plan {
    /// Its pieces are yet to be filled in.
    pub snapshot: Snapshot,
    pub pieces: Vec<PlannedPiece>,
    /// The addresses of all buffers, if the shader follows any: none of them may be in the data.
    pub addresses: Vec<std::ops::Range<u64>>,
}

struct Planner<'a> {
    objects: &'a Objects,
    plan: Plan,
}

impl Plan {
    pub fn new(bound: &Bound, sets: &Sets, objects: &Objects) -> Result<Self> {
        if bound.is_conditional {
            return Err("it runs under conditional rendering".into());
        }
        if bound.pipeline.has_descriptor_buffers {
            return Err("its descriptors are in a descriptor buffer".into());
        }
        let usage = bound.pipeline.usage()?;
        let mut planner = Planner { objects, plan: Self::default() };
        for (&(number, binding), &used) in &usage.bindings {
            let (set, dynamic_offsets) = match bound.sets.get(&number) {
                Some(BoundSet::Allocated { handle, dynamic_offsets }) => {
                    (sets.allocated.get(handle), &dynamic_offsets[..])
                }
                Some(BoundSet::Pushed(set)) => (Some(set), &[][..]),
                None => (None, &[][..]),
            };
            let set = set.ok_or_else(|| format!("set {number} was bound in a way that the layer does not follow"))?;
            let descriptors = planner.descriptors(set, binding, used, dynamic_offsets);
            let descriptors = descriptors.map_err(|reason| format!("binding {number}.{binding} {reason}"))?;
            planner.plan.snapshot.bindings.push(Binding { set: number, binding, descriptors });
        }
        if usage.has_addresses {
            planner.add_addresses(&bound.visible_push())?;
        }
        Ok(planner.plan)
    }
}

impl Planner<'_> {
    fn descriptors(&mut self, set: &Set, binding: u32, used: Use, dynamic_offsets: &[u32]) -> Result<Vec<Descriptor>> {
        let slot = set.layout.get(&binding).ok_or("is not in the set's layout")?;
        match slot.kind {
            Kind::ACCELERATION_STRUCTURE_KHR | Kind::ACCELERATION_STRUCTURE_NV => Err("is an acceleration structure")?,
            Kind::INLINE_UNIFORM_BLOCK => Err("is an inline uniform block")?,
            Kind::MUTABLE_EXT => Err("is a mutable descriptor")?,
            _ if slot.is_unsettled => Err("is partly bound, or may be updated after it is bound")?,
            _ => {}
        }
        let count = slot.count.min(used.count);
        if count > LONGEST_ARRAY {
            return Err(format!("is an array of over {LONGEST_ARRAY} descriptors"));
        }
        let earlier = set.layout.range(..binding).map(|(_, slot)| slot);
        let first_dynamic: u32 = earlier.filter(|slot| slot.is_dynamic()).map(|slot| slot.count).sum();
        let mut descriptors = Vec::new();
        for element in 0..count {
            let mut held = set.held.get(&(binding, element)).copied();
            if slot.is_dynamic()
                && let Some(Held::Buffer(range)) = &mut held
                && let Some(dynamic) = dynamic_offsets.get((first_dynamic + element) as usize)
            {
                range.offset += u64::from(*dynamic);
            }
            // One that the shader passes over may be in any layout, and changing that would spoil it.
            if let Some(Held::Image(info)) = held
                && count > 1
                && slot.kind != Kind::SAMPLER
                && info.image_layout != vk::ImageLayout::GENERAL
            {
                return Err("is an array of images whose layouts the layer cannot be sure of".into());
            }
            descriptors.push(self.descriptor(slot, element, held, used)?);
        }
        Ok(descriptors)
    }

    fn descriptor(&mut self, slot: &Slot, element: u32, held: Option<Held>, used: Use) -> Result<Descriptor> {
        let storing =
            [Kind::STORAGE_BUFFER, Kind::STORAGE_BUFFER_DYNAMIC, Kind::STORAGE_IMAGE, Kind::STORAGE_TEXEL_BUFFER];
        let is_writable = used.is_writable && storing.contains(&slot.kind);
        let immutable = slot.samplers.get(element as usize).copied();
        match (slot.kind, held, immutable) {
            (Kind::SAMPLER, _, Some(sampler)) => Ok(Descriptor::Sampler(self.sampler(sampler)?)),
            (Kind::SAMPLER, Some(Held::Image(info)), _) => Ok(Descriptor::Sampler(self.sampler(info.sampler)?)),
            (kind, Some(Held::Image(info)), _) => {
                let has_sampler = kind == Kind::COMBINED_IMAGE_SAMPLER;
                let sampler = if has_sampler { Some(self.sampler(immutable.unwrap_or(info.sampler))?) } else { None };
                Ok(Descriptor::Image { image: self.image(&info, is_writable)?, sampler })
            }
            (_, Some(Held::Buffer(range)), _) => Ok(Descriptor::Buffer(self.range(&range, is_writable)?)),
            (_, Some(Held::Texels(view)), _) => {
                let texels = self.objects.texels.get(&view).ok_or("is a null descriptor")?;
                Ok(Descriptor::Texels {
                    range: self.range(&texels.range, is_writable)?,
                    format: texels.format.as_raw(),
                })
            }
            (_, None, _) => Err("was not written in any way that the layer follows".into()),
        }
    }

    fn sampler(&self, handle: vk::Sampler) -> Result<Sampler> {
        Ok(*self.objects.samplers.get(&handle).ok_or("has no sampler")?)
    }

    fn piece(&mut self, source: Source, is_writable: bool) -> usize {
        let pieces = &mut self.plan.pieces;
        let position = pieces.iter().position(|piece| piece.source == source).unwrap_or(pieces.len());
        if position == pieces.len() {
            pieces.push(PlannedPiece { source, is_writable });
        }
        pieces[position].is_writable |= is_writable;
        position
    }

    fn range(&mut self, range: &vk::DescriptorBufferInfo, is_writable: bool) -> Result<Range> {
        let buffer = self.objects.buffers.get(&range.buffer).ok_or("is a null descriptor")?;
        let (memory, start) = buffer.memory.ok_or("is a sparse buffer")?;
        let size = range.range.min(buffer.size.saturating_sub(range.offset));
        if !buffer.can_be_copied || size == 0 {
            return Err("is a buffer that cannot be copied".into());
        }
        let piece = self.piece(Source::Buffer { handle: range.buffer, offset: range.offset, size }, is_writable);
        let placement = self.objects.memories.get(&memory).copied().unwrap_or(Placement::Device);
        Ok(Range { piece, memory: memory.as_raw(), placement, offset: start + range.offset, size })
    }

    fn image(&mut self, info: &vk::DescriptorImageInfo, is_writable: bool) -> Result<Image> {
        let view = self.objects.views.get(&info.image_view).ok_or("is a null descriptor")?;
        let image = self.objects.images.get(&view.image).ok_or("is an image of a swapchain")?;
        let Some(texel_bytes) = texel_bytes(image.format) else {
            return Err(format!("has the format {:?}, which an experiment cannot have", image.format));
        };
        if view.is_swizzled || view.is_3d != image.is_3d {
            return Err("is a view that swizzles its image, or takes slices of it".into());
        }
        if !image.can_be_copied {
            return Err("is an image that cannot be copied".into());
        }
        let range = view.range;
        let source = ImageSource {
            handle: view.image,
            layout: info.image_layout,
            aspect: range.aspect_mask,
            first_level: range.base_mip_level,
            levels: range.level_count.min(image.levels - range.base_mip_level),
            first_layer: range.base_array_layer,
            layers: range.layer_count.min(image.layers - range.base_array_layer),
            extent: image.extent.map(|size| (size >> range.base_mip_level).max(1)),
            texel_bytes,
        };
        if self
            .plan
            .pieces
            .iter()
            .any(|piece| matches!(piece.source, Source::Image(other) if other.contradicts(&source)))
        {
            return Err("shows part of an image that another binding has in another layout".into());
        }
        let ImageSource { extent, layers, levels, .. } = source;
        let piece = self.piece(Source::Image(source), is_writable);
        Ok(Image { piece, format: as_colour(view.format).as_raw(), extent, layers, levels })
    }

    /// An address may lead anywhere in its buffer.
    fn add_addresses(&mut self, push: &[u8]) -> Result<()> {
        let buffers = self.objects.buffers.iter();
        let addressed: Vec<_> = buffers
            .filter_map(|(handle, buffer)| Some((*handle, buffer.address?..buffer.address? + buffer.size)))
            .collect();
        for (offset, bytes) in push.windows(size_of::<u64>()).enumerate().step_by(size_of::<u32>()) {
            let address = u64::from_ne_bytes(bytes.try_into().unwrap_or_default());
            let inside = addressed.iter().find(|(_, range)| range.contains(&address));
            if let Some((handle, range)) = inside.or(addressed.iter().find(|(_, range)| range.end == address)) {
                let whole = vk::DescriptorBufferInfo { buffer: *handle, offset: 0, range: vk::WHOLE_SIZE };
                let buffer = self.range(&whole, true).map_err(|reason| format!("an address {reason}"))?;
                let found = PushedAddress { push_offset: offset as u64, buffer, within: address - range.start };
                self.plan.snapshot.addresses.push(found);
            }
        }
        self.plan.addresses = addressed.into_iter().map(|(_, range)| range).collect();
        if self.plan.snapshot.addresses.is_empty() {
            return Err(HOLDS_ADDRESSES.into());
        }
        self.plan.addresses.sort_by_key(|range| range.start);
        Ok(())
    }
}

pub const HOLDS_ADDRESSES: &str =
    "it follows device addresses that are held inside buffers, which would be others in a replay";
