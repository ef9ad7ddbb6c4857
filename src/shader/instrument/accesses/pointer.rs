//! Follows a pointer back to where it starts, and lists the indices on the way.

use super::listing::Listing;
use crate::data::scalar::Scalar;
use crate::shader::layout::{Shape, Type};
use crate::shader::spirv::{self, malformed, word};
use crate::shader::types::Resolver;
use crate::support::error::{Error, Result};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};
use std::sync::Arc;

/// Bounds each walk, as a damaged module can define a value by itself.
pub const LONGEST_WALK: usize = 64;

/// The memory that a pointer leads into.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Binding {
        set: u32,
        binding: u32,
    },
    /// With the variable's name, where the SPIR-V has it.
    Shared(Option<String>),
    PushConstants,
    Address,
    /// A parameter that is given different variables, with its own name.
    Parameter(Option<String>),
}

/// An integer of the shader's.
#[derive(Clone, Copy, Debug)]
pub struct Integer {
    pub id: Word,
    pub scalar: Scalar,
}

impl Integer {
    pub fn of(id: Option<Word>, listing: &Listing, resolver: &Resolver) -> Result<Self> {
        let id = id.ok_or_else(|| malformed("an operand is missing"))?;
        Ok(Self { id, scalar: resolver.scalar(listing.definition(id).and_then(|value| value.result_type))? })
    }
}

/// How many elements an index chooses from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Fixed(u64),
    /// An array of descriptors; none where it is as long as the list that is bound to it.
    Descriptors(Option<u64>),
    /// As many as fit in the buffer from `offset` on. The array is that `member` of a block of the type `block`.
    RestOfBuffer {
        block: Word,
        member: u32,
        offset: u64,
    },
    /// An array without a length that is reached by address.
    Open,
}

/// The choice of an element of an array, a matrix or a vector.
#[derive(Clone, Debug)]
pub struct Step {
    /// Among the pointer's indices.
    pub position: usize,
    pub index: Integer,
    pub length: Length,
    pub stride: u64,
    /// The name of the innermost struct member that it is in.
    pub member: Option<String>,
}

/// A pointer as one chain of indices from a variable, a parameter or an address.
#[derive(Clone, Debug)]
pub struct Pointer {
    pub id: Word,
    pub ty: Word,
    pub class: StorageClass,
    pub root: Word,
    pub origin: Origin,
    /// Whether the root is a parameter, whose caller may have chosen an element already.
    pub is_inherited: bool,
    /// With those that choose a struct's member.
    pub indices: Vec<Word>,
    pub steps: Vec<Step>,
    /// What the structs' members add to the address.
    pub offset: u64,
    /// The size of what it points at.
    pub bytes: u64,
}

impl Pointer {
    pub fn follow(id: Word, listing: &Listing, resolver: &mut Resolver) -> Result<Self> {
        let unknown = || Error::unsupported("the shader chooses between pointers, or computes them");
        let (root, indices) = chain_of(id, listing);
        let class = listing.class_of(id).ok_or_else(unknown)?;
        let origin = match class {
            StorageClass::PhysicalStorageBuffer => Origin::Address,
            _ => origin_of(root, listing, 0).ok_or_else(unknown)?,
        };
        let is_parameter = listing.definition(root).is_some_and(|root| root.class.opcode == Op::FunctionParameter);
        let is_inherited = is_parameter && origin != Origin::Address;
        let ty = listing.definition(id).and_then(|pointer| pointer.result_type).ok_or_else(unknown)?;
        let pointee = listing.type_of(root).and_then(|pointer| word(pointer, 1)).ok_or_else(unknown)?;
        let mut pointer =
            Self { id, ty, class, root, origin, is_inherited, indices, steps: Vec::new(), offset: 0, bytes: 0 };
        pointer.walk(pointee, listing, resolver)?;
        Ok(pointer)
    }

    /// Fills in the steps, the offset and the size.
    fn walk(&mut self, pointee: Word, listing: &Listing, resolver: &mut Resolver) -> Result<()> {
        let mut current = resolver.resolve(Some(pointee))?;
        let descriptor = self.descriptor_in(pointee, listing);
        let block_position = usize::from(descriptor.is_some());
        let mut member = None;
        let mut member_name = None;
        for (position, &id) in self.indices.iter().enumerate() {
            if let Shape::Struct(members) = &current.shape {
                let number = resolver.constant(Some(id))? as u32;
                let chosen = members.get(number as usize).ok_or_else(|| malformed("a struct lacks a member"))?;
                self.offset = self.offset.saturating_add(chosen.offset);
                member = if position == block_position { Some(number) } else { None };
                member_name = chosen.name.clone();
                current = chosen.ty.clone();
                continue;
            }
            let Elements { element, length, stride } = Elements::of(&current)?;
            let length = match (length, member) {
                _ if position < block_position => Length::Descriptors(length),
                (Some(length), _) => Length::Fixed(length),
                (None, _) if self.origin == Origin::Address => Length::Open,
                (None, Some(member)) => {
                    Length::RestOfBuffer { block: descriptor.unwrap_or(pointee), member, offset: self.offset }
                }
                (None, None) => return Err(Error::unsupported("an array without a length is passed to a function")),
            };
            let index = Integer::of(Some(id), listing, resolver)?;
            self.steps.push(Step { position, index, length, stride, member: member_name.clone() });
            current = element;
        }
        self.bytes = current.size;
        Ok(())
    }

    /// The type of one descriptor, if `pointee` is an array of them.
    fn descriptor_in(&self, pointee: Word, listing: &Listing) -> Option<Word> {
        let array = listing.definition(pointee)?;
        if !matches!(array.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
            return None;
        }
        let element = word(array, 0)?;
        let globals = listing.globals;
        let is_block = globals.has(element, Decoration::Block) || globals.has(element, Decoration::BufferBlock);
        match self.class {
            StorageClass::UniformConstant => Some(element),
            StorageClass::Uniform | StorageClass::StorageBuffer if is_block => Some(element),
            _ => None,
        }
    }

    /// The step that chooses among an array of descriptors.
    pub fn descriptor_step(&self) -> Option<&Step> {
        self.steps.first().filter(|step| matches!(step.length, Length::Descriptors(_)))
    }
}

/// An array, a matrix or a vector, seen as an array.
struct Elements {
    element: Arc<Type>,
    length: Option<u64>,
    stride: u64,
}

impl Elements {
    fn of(ty: &Type) -> Result<Self> {
        let number = |scalar| Arc::new(Type::new(Shape::Scalar(scalar)));
        match ty.shape {
            Shape::Array { ref element, length, stride } => Ok(Self { element: element.clone(), length, stride }),
            Shape::Vector(scalar, count) => {
                Ok(Self { element: number(scalar), length: Some(count.into()), stride: scalar.size() as u64 })
            }
            Shape::Matrix { scalar, columns, rows, stride, row_major } => {
                let size = scalar.size() as u64;
                let (between_rows, between_columns) = if row_major { (stride, size) } else { (size, stride) };
                let column = Shape::Array { element: number(scalar), length: Some(rows.into()), stride: between_rows };
                Ok(Self { element: Arc::new(Type::new(column)), length: Some(columns.into()), stride: between_columns })
            }
            _ => Err(malformed("an index is applied to a type without elements")),
        }
    }
}

/// The pointer that a run of access chains starts from, and all their indices.
pub fn chain_of(mut pointer: Word, listing: &Listing) -> (Word, Vec<Word>) {
    let mut indices = Vec::new();
    for _ in 0..LONGEST_WALK {
        let Some(definition) = listing.definition(pointer) else { break };
        if !matches!(definition.class.opcode, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject) {
            break;
        }
        indices.splice(0..0, spirv::ids(definition).skip(1));
        pointer = word(definition, 0).unwrap_or(0);
    }
    (pointer, indices)
}

/// None unless `root` is a variable or a parameter.
fn origin_of(root: Word, listing: &Listing, depth: usize) -> Option<Origin> {
    let globals = listing.globals;
    let name = globals.name(root).map(String::from);
    let definition = listing.definition(root)?;
    if definition.class.opcode == Op::FunctionParameter {
        let mut roots: Vec<Word> = listing.arguments(root).into_iter().map(|id| chain_of(id, listing).0).collect();
        roots.dedup();
        let passed = match roots[..] {
            [only] if depth < LONGEST_WALK => origin_of(only, listing, depth + 1),
            _ => None,
        };
        return Some(passed.unwrap_or(Origin::Parameter(name)));
    }
    Some(match spirv::variable_class(definition)? {
        StorageClass::Workgroup => Origin::Shared(name),
        StorageClass::PushConstant => Origin::PushConstants,
        _ => Origin::Binding {
            set: globals.number(root, Decoration::DescriptorSet).unwrap_or(0),
            binding: globals.number(root, Decoration::Binding)?,
        },
    })
}
