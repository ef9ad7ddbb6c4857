//! What a module asks of the host: descriptors, constants, workgroup size and features.

use super::layout::{Shape, Type};
use super::mix::Facts;
use super::options::Stage;
use super::spirv::{self, Globals, malformed, word};
use super::types::{Resolver, Specialisation, Tile};
use crate::data::scalar::{Sampled, Scalar};
use crate::support::cache::Memo;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
use crate::support::error::{Error, Result, unknown};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat, Op, StorageClass, Word,
};
use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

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

encode_as_tags!(Descriptor { StorageBuffer = 0, UniformBuffer = 1, StorageImage = 2, SampledImage = 3, CombinedImage = 4, Sampler = 5, StorageTexels = 6, UniformTexels = 7 });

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

#[derive(Clone, Debug)]
pub struct ImageUse {
    pub view: View,
    pub sampled: Sampled,
    /// As GLSL spells it, where the shader declares one.
    pub format: Option<String>,
}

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

#[derive(Clone, Debug)]
pub struct SpecConstant {
    pub id: u32,
    pub name: Option<String>,
    pub scalar: Scalar,
    pub is_bool: bool,
    pub default_bits: u64,
}

/// The part of the reflection that can change with specialisation constants.
#[derive(Debug, Default)]
pub struct Interface {
    pub bindings: Vec<Binding>,
    pub push: Option<Arc<Type>>,
    pub uses_push: bool,
    pub workgroup: [u32; 3],
    pub shared_bytes: u64,
    pub tiles: Vec<Tile>,
}

#[derive(Clone, Copy, Debug)]
enum Size {
    Literal(u32),
    Constant(Option<Word>),
}

pub struct Reflection {
    pub stage: Stage,
    pub entry: String,
    pub spirv_version: (u8, u8),
    pub capabilities: Vec<Capability>,
    pub extensions: Vec<String>,
    pub constants: Vec<SpecConstant>,
    /// The specialisation constant behind each workgroup size, where there is one.
    pub workgroup_ids: [Option<u32>; 3],
    pub facts: Facts,
    globals: Globals,
    used: HashSet<Word>,
    workgroup: [Size; 3],
    consulted: OnceLock<BTreeSet<u32>>,
    interfaces: Memo<Specialisation, Result<Arc<Interface>>>,
}

/// The compute or fragment entry point called `name`, or the only one.
pub fn entry_point<'a>(module: &'a dr::Module, name: Option<&str>) -> Result<&'a Instruction> {
    let name_of = |entry: &'a Instruction| spirv::string(entry, 2).unwrap_or("");
    let named = |name| module.entry_points.iter().find(|entry| name_of(entry) == name);
    match (named(name.unwrap_or("main")), module.entry_points.as_slice()) {
        (Some(entry), _) => Ok(entry),
        (None, [only]) if name.is_none() => Ok(only),
        (None, all) => Err(unknown("entry point", name.unwrap_or("main"), all.iter().map(name_of))),
    }
}

impl Reflection {
    pub fn new(module: &dr::Module, entry: Option<&str>) -> Result<Self> {
        let entry = entry_point(module, entry)?;
        let function = word(entry, 1).unwrap_or(0);
        let stage = match entry.operands.first() {
            Some(Operand::ExecutionModel(ExecutionModel::GLCompute)) => Stage::Compute,
            Some(Operand::ExecutionModel(ExecutionModel::Fragment)) => Stage::Fragment,
            Some(Operand::ExecutionModel(ExecutionModel::Vertex)) => Stage::Vertex,
            _ => return Err("only compute and fragment shaders can run".into()),
        };
        let globals = Globals::of(module);
        let functions = spirv::reachable(module, function);
        let used = functions.iter().flat_map(|function| function.all_inst_iter()).flat_map(spirv::ids);
        let used = used.filter(|id| globals.definitions.contains_key(id)).collect();
        let workgroup = workgroup_sizes(module, function, &globals);
        let spec_id = |id: Word| globals.number((id, None), Decoration::SpecId);
        let defaults = Specialisation::new();
        let resolver = Resolver::new(&globals, &defaults);
        let mut constants = Vec::new();
        for (&result, definition) in &globals.definitions {
            let Some(id) = spec_id(result) else { continue };
            constants.push(SpecConstant {
                id,
                name: globals.name((result, None)).map(String::from),
                scalar: resolver.scalar(definition.result_type)?,
                is_bool: definition.class.opcode != Op::SpecConstant,
                default_bits: Resolver::default_bits(definition),
            });
        }
        let capability = |instruction: &Instruction| match instruction.operands.first() {
            Some(Operand::Capability(capability)) => Some(*capability),
            _ => None,
        };
        Ok(Self {
            stage,
            entry: spirv::string(entry, 2).unwrap_or("main").into(),
            spirv_version: module.header.as_ref().map_or((1, 0), dr::ModuleHeader::version),
            capabilities: module.capabilities.iter().filter_map(capability).collect(),
            extensions: module
                .extensions
                .iter()
                .filter_map(|extension| spirv::string(extension, 0))
                .map(String::from)
                .collect(),
            constants,
            workgroup_ids: workgroup
                .map(|size| if let Size::Constant(id) = size { id.and_then(spec_id) } else { None }),
            facts: Facts::of(module, &functions, &globals),
            globals,
            used,
            workgroup,
            consulted: OnceLock::new(),
            interfaces: Memo::new(64),
        })
    }

    pub fn shares_bindings(&self) -> bool {
        let mut seen = HashSet::new();
        let slot = |id: &Word| {
            Some((
                self.globals.number((*id, None), Decoration::DescriptorSet),
                self.globals.number((*id, None), Decoration::Binding)?,
            ))
        };
        !self.used.iter().filter_map(slot).all(|slot| seen.insert(slot))
    }

    /// The locations of the inputs that the entry point reads.
    pub fn input_locations(&self) -> impl Iterator<Item = u32> {
        let inputs =
            self.used.iter().filter(|id| storage_class(&self.globals.definitions[*id]) == Some(StorageClass::Input));
        inputs.filter_map(|id| self.globals.number((*id, None), Decoration::Location))
    }

    pub fn interface(&self, values: &Specialisation) -> Result<Arc<Interface>> {
        let matters = |id: &u32| self.consulted.get().is_none_or(|consulted| consulted.contains(id));
        let key = values.iter().filter(|(id, _)| matters(id)).map(|(id, bits)| (*id, *bits)).collect();
        self.interfaces.get(key, || {
            let mut resolver = Resolver::new(&self.globals, values);
            let interface = self.resolve(&mut resolver)?;
            self.consulted.get_or_init(|| resolver.consulted);
            Ok(Arc::new(interface))
        })
    }

    fn resolve(&self, resolver: &mut Resolver) -> Result<Interface> {
        let mut interface = Interface::default();
        for (size, written) in interface.workgroup.iter_mut().zip(self.workgroup) {
            *size = match written {
                Size::Literal(size) => size,
                Size::Constant(id) => resolver.constant(id)? as u32,
            };
        }
        let mut explicit_shared_bytes = 0;
        for (&id, definition) in &self.globals.definitions {
            interface.tiles.extend(resolver.tile(Some(id))?);
            let Some(class) = storage_class(definition) else { continue };
            let pointee = word(self.globals.definition(definition.result_type)?, 1);
            let used = self.used.contains(&id);
            match class {
                StorageClass::PushConstant if used || interface.push.is_none() => {
                    (interface.push, interface.uses_push) = (Some(resolver.resolve(pointee)?), used);
                }
                // Blocks in shared memory alias each other.
                StorageClass::Workgroup
                    if used && self.globals.has((pointee.unwrap_or(0), None), Decoration::Block) =>
                {
                    explicit_shared_bytes = resolver.resolve(pointee)?.size.max(explicit_shared_bytes);
                }
                StorageClass::Workgroup if used => {
                    interface.shared_bytes = interface.shared_bytes.saturating_add(resolver.resolve(pointee)?.size);
                }
                StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer => {
                    match self.binding(id, class, pointee, resolver) {
                        Ok(binding) => interface.bindings.push(binding),
                        Err(error) if used => return Err(error),
                        Err(_) => {}
                    }
                }
                _ => {}
            }
        }
        interface.shared_bytes = interface.shared_bytes.max(explicit_shared_bytes);
        interface.bindings.sort_by_key(|binding| (binding.set, binding.binding));
        Ok(interface)
    }

    fn binding(
        &self,
        variable: Word,
        class: StorageClass,
        pointee: Option<Word>,
        resolver: &mut Resolver,
    ) -> Result<Binding> {
        let globals = &self.globals;
        let (count, inner) = match resolver.resolve(pointee)?.shape {
            Shape::Array { length, .. } => {
                (length.map(|length| length.min(u32::MAX.into()) as u32), word(globals.definition(pointee)?, 0))
            }
            _ => (Some(1), pointee),
        };
        let (definition, block) = (globals.definition(inner)?, resolver.resolve(inner)?);
        let inner = inner.unwrap_or(0);
        let is_storage = class == StorageClass::StorageBuffer || globals.has((inner, None), Decoration::BufferBlock);
        let (descriptor, image) = match definition.class.opcode {
            Op::TypeStruct => (if is_storage { Descriptor::StorageBuffer } else { Descriptor::UniformBuffer }, None),
            Op::TypeSampler => (Descriptor::Sampler, None),
            Op::TypeImage => image_use(definition, false, resolver)?,
            Op::TypeSampledImage => image_use(globals.definition(word(definition, 0))?, true, resolver)?,
            other => return Err(Error::unsupported(format!("the runner cannot supply a descriptor of Op{other:?}"))),
        };
        let sole_member = globals.name((inner, Some(0))).filter(|_| block.members().len() == 1);
        let names = [globals.name((variable, None)), globals.name((inner, None)), sole_member];
        let mut members = 0..block.members().len() as u32;
        let read_only = globals.has((variable, None), Decoration::NonWritable)
            || (!members.is_empty()
                && members.all(|member| globals.has((inner, Some(member)), Decoration::NonWritable)));
        Ok(Binding {
            set: globals.number((variable, None), Decoration::DescriptorSet).unwrap_or(0),
            binding: globals
                .number((variable, None), Decoration::Binding)
                .ok_or_else(|| malformed("a descriptor has no binding"))?,
            names: names.into_iter().flatten().filter(|name| !name.starts_with('@')).map(String::from).collect(),
            writable: !read_only
                && matches!(
                    descriptor,
                    Descriptor::StorageBuffer | Descriptor::StorageImage | Descriptor::StorageTexels
                ),
            used: self.used.contains(&variable),
            descriptor,
            count,
            block,
            image,
        })
    }
}

fn storage_class(definition: &Instruction) -> Option<StorageClass> {
    match (definition.class.opcode, definition.operands.first()) {
        (Op::Variable, Some(Operand::StorageClass(class))) => Some(*class),
        _ => None,
    }
}

/// A constant decorated as `WorkgroupSize` overrides the execution modes.
fn workgroup_sizes(module: &dr::Module, function: Word, globals: &Globals) -> [Size; 3] {
    if let Some((_, composite)) =
        globals.built_in(BuiltIn::WorkgroupSize).find(|(_, definition)| definition.operands.len() == 3)
    {
        return [0, 1, 2].map(|axis| Size::Constant(word(composite, axis)));
    }
    let sizes = |mode: &Instruction| match mode.operands.get(1)? {
        Operand::ExecutionMode(ExecutionMode::LocalSize) => {
            Some([2, 3, 4].map(|axis| Size::Literal(word(mode, axis).unwrap_or(1))))
        }
        Operand::ExecutionMode(ExecutionMode::LocalSizeId) => {
            Some([2, 3, 4].map(|axis| Size::Constant(word(mode, axis))))
        }
        _ => None,
    };
    module
        .execution_modes
        .iter()
        .filter(|mode| word(mode, 0) == Some(function))
        .find_map(sizes)
        .unwrap_or([Size::Literal(1); 3])
}

fn image_use(image: &Instruction, with_sampler: bool, resolver: &Resolver) -> Result<(Descriptor, Option<ImageUse>)> {
    let (Some(Operand::Dim(dim)), Some(Operand::ImageFormat(format))) = (image.operands.get(1), image.operands.get(6))
    else {
        return Err(malformed("an image type is incomplete"));
    };
    let dimensions = match dim {
        _ if word(image, 4) == Some(1) => {
            return Err(Error::unsupported("the runner cannot supply a multisampled image"));
        }
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim2D | Dim::DimCube => 2,
        Dim::Dim3D => 3,
        other => return Err(Error::unsupported(format!("the runner cannot supply an image of {other:?}"))),
    };
    let descriptor = match (*dim == Dim::DimBuffer, word(image, 5) == Some(2)) {
        (true, true) => Descriptor::StorageTexels,
        (true, false) => Descriptor::UniformTexels,
        (false, true) => Descriptor::StorageImage,
        (false, false) if with_sampler => Descriptor::CombinedImage,
        (false, false) => Descriptor::SampledImage,
    };
    let format =
        (*format != ImageFormat::Unknown).then(|| format!("{format:?}").replace("Snorm", "_snorm").to_lowercase());
    let view = View { dimensions, layered: word(image, 3) == Some(1), cube: *dim == Dim::DimCube };
    Ok((descriptor, Some(ImageUse { view, sampled: Sampled::of(resolver.scalar(word(image, 0))?), format })))
}
