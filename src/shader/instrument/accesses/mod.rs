//! Finds where a shader touches buffers, shared memory and push constants, for any probe that watches that.

mod listing;
mod pointer;
mod selection;

use super::splice::Place;
use crate::shader::location::Location;
use crate::shader::spirv::{self, malformed, word};
use crate::shader::types::Resolver;
use crate::support::error::{Error, Result};
pub use listing::Listing;
pub use pointer::{Integer, LONGEST_WALK, Length, Origin, Pointer, Step, chain_of};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{CooperativeMatrixLayout, Dim, Op, StorageClass, Word};
pub use selection::Condition;

/// What an instruction does with a pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Load,
    /// An atomic that may write is one too.
    Store,
    /// Hands it to a function, as this parameter.
    Pass(Word),
}

/// How much lies behind the pointer.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// What its type says.
    Pointee,
    /// A cooperative matrix: rows or columns of `line_bytes`, which start `stride` pointees apart.
    Tile { lines: u32, line_bytes: u64, stride: Integer },
    /// One texel of the buffer whose descriptor it points at. `image` has the type `image_type`; an atomic has none.
    Texel { index: Integer, image: Option<Word>, image_type: Word },
}

/// One use of a pointer.
#[derive(Clone, Debug)]
pub struct Access {
    pub place: Place,
    pub location: Option<Location>,
    pub effect: Effect,
    pub pointer: Pointer,
    pub extent: Extent,
    /// What a load's result is thrown away without.
    pub conditions: Vec<Condition>,
}

/// All that an entry point does with memory.
#[derive(Default)]
pub struct Accesses {
    pub followed: Vec<Access>,
    /// Why the first access that is missing from the list could not be followed.
    pub gap: Option<Error>,
}

impl Accesses {
    pub fn of(listing: &Listing, resolver: &mut Resolver) -> Self {
        let mut finder = Finder { listing, resolver, followed: Vec::new() };
        let mut gap = None;
        for position in 0..listing.code.len() {
            if let Err(error) = finder.add_instruction(position) {
                gap.get_or_insert(error);
            }
        }
        Self { followed: finder.followed, gap }
    }
}

struct Finder<'a, 'b> {
    listing: &'a Listing<'a>,
    resolver: &'a mut Resolver<'b>,
    followed: Vec<Access>,
}

impl Finder<'_, '_> {
    fn add_instruction(&mut self, position: usize) -> Result<()> {
        let listing = self.listing;
        let instruction = listing.code[position].instruction;
        let opcode = instruction.class.opcode;
        if matches!(opcode, Op::ImageFetch | Op::ImageRead | Op::ImageWrite) {
            let effect = if opcode == Op::ImageWrite { Effect::Store } else { Effect::Load };
            return self.add_texel(position, effect, instruction);
        }
        for (operand, value) in instruction.operands.iter().enumerate() {
            let Some(pointer) = value.id_ref_any() else { continue };
            let Some(class) = listing.class_of(pointer) else { continue };
            if !is_watched(class) {
                continue;
            }
            let Some(effect) = self.effect_of(instruction, operand, class)? else { continue };
            if class != StorageClass::Image {
                let extent = self.extent_of(instruction)?;
                self.add(position, effect, pointer, extent)?;
            } else if let Some(texel) = listing.definition(pointer)
                && texel.class.opcode == Op::ImageTexelPointer
            {
                self.add_texel(position, effect, texel)?;
            }
        }
        Ok(())
    }

    /// None where the instruction touches no memory through that operand.
    fn effect_of(&self, instruction: &Instruction, operand: usize, class: StorageClass) -> Result<Option<Effect>> {
        let name = instruction.class.opname;
        Ok(match (instruction.class.opcode, operand) {
            (Op::Load | Op::AtomicLoad | Op::CooperativeMatrixLoadKHR, 0) | (Op::CopyMemory, 1) => Some(Effect::Load),
            // `modf` and `frexp` store their second result.
            (Op::Store | Op::CooperativeMatrixStoreKHR | Op::CopyMemory, 0) | (Op::ExtInst, _) => Some(Effect::Store),
            (_, 0) if name.starts_with("Atomic") => Some(Effect::Store),
            // An address is a value, which says all there is to know wherever it goes.
            (Op::FunctionCall, 1..) if class != StorageClass::PhysicalStorageBuffer => {
                let parameter = self.listing.parameter(word(instruction, 0).unwrap_or(0), operand - 1);
                parameter.and_then(|parameter| parameter.result_id).map(Effect::Pass)
            }
            (_, 0) if name.contains("Load") || name.contains("Store") || name.starts_with("CopyMemory") => {
                return Err(Error::unsupported(format!("the extent of Op{name} is not known")));
            }
            _ => None,
        })
    }

    fn extent_of(&mut self, instruction: &Instruction) -> Result<Extent> {
        let (matrix, layout_operand) = match instruction.class.opcode {
            Op::CooperativeMatrixLoadKHR => (Some(instruction), 1),
            Op::CooperativeMatrixStoreKHR => (self.listing.operand(instruction, 1), 2),
            _ => return Ok(Extent::Pointee),
        };
        let ty = matrix.and_then(|matrix| matrix.result_type);
        let tile = self.resolver.tile(ty)?.ok_or_else(|| malformed("a cooperative matrix was expected"))?;
        let component = self.resolver.scalar(word(self.listing.globals.definition(ty)?, 0))?;
        let layout = self.resolver.constant(word(instruction, layout_operand))?;
        let (lines, line_length) = match CooperativeMatrixLayout::from_u32(layout as u32) {
            Some(CooperativeMatrixLayout::RowMajorKHR) => (tile.rows, tile.columns),
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => (tile.columns, tile.rows),
            _ => return Err(Error::unsupported("a cooperative matrix has a vendor's layout")),
        };
        let stride = Integer::of(word(instruction, layout_operand + 1), self.listing, self.resolver)?;
        Ok(Extent::Tile { lines, line_bytes: u64::from(line_length) * component.size() as u64, stride })
    }

    /// `addressing` has the image, or for an atomic a pointer to it, and then the coordinate.
    /// Only a texel buffer counts, as Vulkan defines what happens past the edge of an image.
    fn add_texel(&mut self, position: usize, effect: Effect, addressing: &Instruction) -> Result<()> {
        let listing = self.listing;
        let Some(first) = word(addressing, 0) else { return Ok(()) };
        let is_atomic = addressing.class.opcode == Op::ImageTexelPointer;
        let mut ty = listing.type_of(first);
        if is_atomic {
            ty = ty.and_then(|pointer| listing.operand(pointer, 1));
        }
        let Some(ty) = ty.filter(|ty| ty.operands.get(1) == Some(&Operand::Dim(Dim::DimBuffer))) else { return Ok(()) };
        let index = Integer::of(word(addressing, 1), listing, self.resolver)?;
        let image = if is_atomic { None } else { Some(first) };
        let pointer = if is_atomic { first } else { loaded_from(first, listing)? };
        self.add(position, effect, pointer, Extent::Texel { index, image, image_type: ty.result_id.unwrap_or(0) })
    }

    fn add(&mut self, position: usize, effect: Effect, pointer: Word, extent: Extent) -> Result<()> {
        let listed = &self.listing.code[position];
        let pointer = Pointer::follow(pointer, self.listing, self.resolver)?;
        let conditions =
            if effect == Effect::Load { selection::conditions(position, self.listing) } else { Vec::new() };
        let location = listed.location.clone();
        self.followed.push(Access { place: listed.place, location, effect, pointer, extent, conditions });
        Ok(())
    }
}

/// The variable that an image's descriptor was loaded from.
fn loaded_from(mut image: Word, listing: &Listing) -> Result<Word> {
    for _ in 0..LONGEST_WALK {
        let Some(definition) = listing.definition(image) else { break };
        let Some(source) = spirv::ids(definition).next() else { break };
        match definition.class.opcode {
            Op::Load if listing.class_of(source) == Some(StorageClass::UniformConstant) => return Ok(source),
            Op::Image | Op::SampledImage | Op::CopyObject => image = source,
            _ => break,
        }
    }
    Err(Error::unsupported("a texel buffer is handed on as a value"))
}

fn is_watched(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(
        class,
        StorageBuffer | Uniform | UniformConstant | PhysicalStorageBuffer | Workgroup | PushConstant | Image
    )
}
