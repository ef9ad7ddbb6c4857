//! The descriptors that a shader declares.

use super::globals::{Globals, Subject};
use super::layout::{Member, Shape, Type};
use super::spirv::{malformed, word};
use super::types::Resolver;
use crate::data::scalar::Sampled;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
use crate::support::error::{Error, Result};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, ImageFormat, Op, StorageClass, Word};
use std::sync::Arc;

/// A type of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Descriptor {
    StorageBuffer,
    UniformBuffer,
    StorageImage,
    SampledImage,
    CombinedImage,
    Sampler,
    StorageTexels,
    UniformTexels,
}

encode_as_tags!(Descriptor {
    StorageBuffer = 0,
    UniformBuffer = 1,
    StorageImage = 2,
    SampledImage = 3,
    CombinedImage = 4,
    Sampler = 5,
    StorageTexels = 6,
    UniformTexels = 7,
});

impl Descriptor {
    pub fn takes_buffer(self) -> bool {
        matches!(self, Self::StorageBuffer | Self::UniformBuffer | Self::StorageTexels | Self::UniformTexels)
    }

    /// The name of its kind, and of the device limit that counts it.
    pub fn name(self) -> &'static str {
        match self {
            Self::StorageBuffer => "storage buffer",
            Self::UniformBuffer => "uniform buffer",
            Self::StorageImage | Self::StorageTexels => "storage image",
            Self::SampledImage | Self::CombinedImage | Self::UniformTexels => "sampled image",
            Self::Sampler => "sampler",
        }
    }

    fn is_storage(self) -> bool {
        matches!(self, Self::StorageBuffer | Self::StorageImage | Self::StorageTexels)
    }
}

/// How a shader views an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub dimensions: usize,
    pub layered: bool,
    pub cube: bool,
}

impl Encode for View {
    fn encode(&self, out: &mut Encoder) {
        let Self { dimensions, layered, cube } = self;
        out.put(dimensions).put(layered).put(cube);
    }
}

/// What a shader expects of an image, or of a buffer of texels.
#[derive(Clone, Debug)]
pub struct ImageUse {
    pub view: View,
    pub sampled: Sampled,
    /// As GLSL spells it, where the shader declares one.
    pub format: Option<String>,
}

/// A variable that the host supplies through a descriptor.
#[derive(Clone, Debug)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// The instance's, the block's and a sole member's name, as far as they exist.
    pub names: Vec<String>,
    pub descriptor: Descriptor,
    /// None for an array that is as long as the list bound to it.
    pub count: Option<u32>,
    pub block: Arc<Type>,
    pub image: Option<ImageUse>,
    pub writable: bool,
    /// Whether the entry point touches it.
    pub used: bool,
}

/// A variable outside any function.
pub struct Variable {
    pub id: Word,
    pub class: StorageClass,
    /// The type that it holds.
    pub pointee: Option<Word>,
    /// Whether the entry point touches it.
    pub used: bool,
}

impl Binding {
    pub(super) fn of(variable: &Variable, resolver: &mut Resolver) -> Result<Self> {
        let globals = resolver.globals;
        let mut element = variable.pointee;
        let mut count = Some(1);
        if let Shape::Array { length, .. } = resolver.resolve(variable.pointee)?.shape {
            element = word(globals.definition(variable.pointee)?, 0);
            count = length.map(|length| u32::try_from(length).unwrap_or(u32::MAX));
        }
        let definition = globals.definition(element)?;
        let block = named_after(resolver.resolve(element)?, globals.name(variable.id));
        let element = element.unwrap_or(0);
        let image = match definition.class.opcode {
            Op::TypeImage => Some(ImageType::read(definition)?),
            Op::TypeSampledImage => Some(ImageType::read(globals.definition(word(definition, 0))?)?),
            _ => None,
        };
        let is_storage = variable.class == StorageClass::StorageBuffer || globals.has(element, Decoration::BufferBlock);
        let descriptor = match (definition.class.opcode, &image) {
            (opcode, Some(image)) => image.descriptor(opcode),
            (Op::TypeStruct, _) if is_storage => Descriptor::StorageBuffer,
            (Op::TypeStruct, _) => Descriptor::UniformBuffer,
            (Op::TypeSampler, _) => Descriptor::Sampler,
            (other, _) => {
                return Err(Error::unsupported(format!("the runner cannot supply a descriptor of Op{other:?}")));
            }
        };
        let image = match image {
            Some(image) => Some(image.usage(resolver)?),
            None => None,
        };
        let Some(binding) = globals.number(variable.id, Decoration::Binding) else {
            return Err(malformed("a descriptor has no binding"));
        };
        let members = block.members().len() as u32;
        Ok(Self {
            set: globals.number(variable.id, Decoration::DescriptorSet).unwrap_or(0),
            binding,
            names: names(globals, variable.id, element, members),
            descriptor,
            count,
            block,
            image,
            writable: descriptor.is_storage() && !is_read_only(globals, variable.id, element, members),
            used: variable.used,
        })
    }
}

/// naga puts a variable that is no struct in a block without names. This gives its member the variable's.
pub fn named_after(block: Arc<Type>, variable: Option<&str>) -> Arc<Type> {
    match (block.members(), variable) {
        ([Member { name: None, offset, ty, is_wrapped: false }], Some(name)) => {
            let member = Member { name: Some(name.into()), offset: *offset, ty: ty.clone(), is_wrapped: false };
            Arc::new(Type::new(Shape::Struct(vec![member])))
        }
        _ => block,
    }
}

fn names(globals: &Globals, variable: Word, block: Word, members: u32) -> Vec<String> {
    let mut subjects = vec![Subject::Id(variable), Subject::Id(block)];
    if members == 1 {
        subjects.push(Subject::Member { of: block, position: 0 });
    }
    let mut names = Vec::new();
    // glslang makes up names such as `@data` for HLSL's buffers.
    for name in subjects.into_iter().filter_map(|subject| globals.name(subject)).filter(|name| !name.starts_with('@')) {
        names.push(name.to_owned());
        // Slang gives the path to a parameter of the entry point, or to a member of a parameter block.
        names.extend(name.rsplit_once('.').map(|(_, last)| last.to_owned()));
    }
    names
}

fn is_read_only(globals: &Globals, variable: Word, block: Word, members: u32) -> bool {
    let member_is = |position| globals.has(Subject::Member { of: block, position }, Decoration::NonWritable);
    globals.has(variable, Decoration::NonWritable) || (members > 0 && (0..members).all(member_is))
}

/// The operands of an `OpTypeImage` that the runner can supply.
struct ImageType {
    component: Option<Word>,
    view: View,
    is_buffer: bool,
    is_storage: bool,
    format: ImageFormat,
}

impl ImageType {
    fn read(image: &Instruction) -> Result<Self> {
        let [_, Operand::Dim(dim), _depth, layered, multisampled, sampled, Operand::ImageFormat(format), ..] =
            image.operands.as_slice()
        else {
            return Err(malformed("an image type is incomplete"));
        };
        if *multisampled == Operand::LiteralBit32(1) {
            return Err(Error::unsupported("the runner cannot supply a multisampled image"));
        }
        let dimensions = match dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim2D | Dim::DimCube => 2,
            Dim::Dim3D => 3,
            other => return Err(Error::unsupported(format!("the runner cannot supply an image of {other:?}"))),
        };
        Ok(Self {
            component: word(image, 0),
            view: View { dimensions, layered: *layered == Operand::LiteralBit32(1), cube: *dim == Dim::DimCube },
            is_buffer: *dim == Dim::DimBuffer,
            // SPIR-V's 2 means that it is never sampled.
            is_storage: *sampled == Operand::LiteralBit32(2),
            format: *format,
        })
    }

    /// `declared_by` tells whether the variable holds a sampler too.
    fn descriptor(&self, declared_by: Op) -> Descriptor {
        match self {
            Self { is_buffer: true, is_storage: true, .. } => Descriptor::StorageTexels,
            Self { is_buffer: true, .. } => Descriptor::UniformTexels,
            Self { is_storage: true, .. } => Descriptor::StorageImage,
            _ if declared_by == Op::TypeSampledImage => Descriptor::CombinedImage,
            _ => Descriptor::SampledImage,
        }
    }

    fn usage(&self, resolver: &Resolver) -> Result<ImageUse> {
        let format = match self.format {
            ImageFormat::Unknown => None,
            ImageFormat::R11fG11fB10f => Some("rg11b10f".into()),
            format => Some(format!("{format:?}").replace("Snorm", "_snorm").to_lowercase()),
        };
        Ok(ImageUse { view: self.view, sampled: Sampled::of(resolver.scalar(self.component)?), format })
    }
}
