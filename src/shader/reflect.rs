//! What a module asks of the host: descriptors, constants, workgroup size and features.

use super::binding::{Binding, Variable, named_after};
use super::facts::Facts;
use super::flow::{Flow, Flows};
use super::globals::Globals;
use super::layout::Type;
use super::needs;
use super::options::Stage;
use super::spirv::{self, word};
use super::types::{Resolver, Specialisation, Tile, default_bits};
use crate::data::scalar::Scalar;
use crate::support::cache::Memo;
use crate::support::error::{Error, Result};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass, Word};
use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

/// Few sweeps give one module more sets of sizes, and one that is forgotten is only worked out again.
const REMEMBERED_INTERFACES: usize = 64;

/// A specialisation constant that a shader declares.
#[derive(Clone, Debug)]
pub struct SpecConstant {
    pub id: u32,
    /// Its own, and then those of the constants that were defined as equal to it.
    pub names: Vec<String>,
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
    /// The same with all the padding that a driver may add, which is what its limit is about.
    pub padded_shared_bytes: u64,
    pub tiles: Vec<Tile>,
}

/// One of the three sizes of a workgroup, as the module gives it.
#[derive(Clone, Copy, Debug)]
enum WorkgroupSize {
    Literal(u32),
    Constant(Option<Word>),
}

impl WorkgroupSize {
    fn spec_id(self, globals: &Globals) -> Option<u32> {
        match self {
            Self::Literal(_) => None,
            Self::Constant(id) => globals.number(id?, Decoration::SpecId),
        }
    }

    fn resolve(self, resolver: &mut Resolver) -> Result<u32> {
        match self {
            Self::Literal(size) => Ok(size),
            Self::Constant(id) => Ok(resolver.constant(id)? as u32),
        }
    }
}

/// What a module says of one of its entry points.
pub struct Reflection {
    pub stage: Stage,
    pub entry: String,
    pub spirv_version: (u8, u8),
    pub capabilities: Vec<Capability>,
    pub extensions: Vec<String>,
    /// What the device must have beyond that which the capabilities name.
    pub features: BTreeSet<String>,
    pub constants: Vec<SpecConstant>,
    /// The specialisation constant behind each workgroup size, where there is one.
    pub workgroup_ids: [Option<u32>; 3],
    pub facts: Facts,
    globals: Globals,
    /// The globals that the entry point touches.
    used: HashSet<Word>,
    workgroup: [WorkgroupSize; 3],
    /// The specialisation constants that the interface depends on, once one has been worked out.
    consulted: OnceLock<BTreeSet<u32>>,
    interfaces: Memo<Specialisation, Result<Arc<Interface>>>,
    flows: Flows,
}

impl Reflection {
    pub fn new(words: Vec<u32>, entry: Option<&str>) -> Result<Self> {
        let module = &spirv::parse(&words)?;
        let entry = spirv::entry_point(module, entry)?;
        let stage = spirv::stage_of(entry).ok_or("only compute and fragment shaders can run")?;
        let function = word(entry, 1).unwrap_or(0);
        let functions = spirv::reachable(module, function);
        let globals = Globals::of(module);
        let is_output = |(_, definition)| spirv::variable_class(definition) == Some(StorageClass::Output);
        if stage == Stage::Compute && module.entry_points.len() == 1 && globals.definitions.iter().any(is_output) {
            let error = Error::invalid("it returns a value, which a compute shader cannot");
            return Err(error.help("set `stage = \"fragment\"`, or choose another `entry`"));
        }
        let mentioned = functions.iter().flat_map(|function| function.all_inst_iter()).flat_map(spirv::ids);
        let extensions = module.extensions.iter().filter_map(|extension| spirv::string(extension, 0));
        let workgroup = workgroup_sizes(module, function, &globals);
        let constants = spec_constants(&globals)?;
        let flows = if constants.is_empty() {
            Flows::fixed(module, function, &globals)
        } else {
            Flows::by_specialisation(words, function)
        };
        Ok(Self {
            stage,
            entry: spirv::string(entry, 2).unwrap_or("main").into(),
            spirv_version: module.header.as_ref().map_or((1, 0), dr::ModuleHeader::version),
            capabilities: module.capabilities.iter().filter_map(capability_of).collect(),
            extensions: extensions.map(String::from).collect(),
            features: needs::features(module, function, &functions, &globals),
            constants,
            workgroup_ids: workgroup.map(|size| size.spec_id(&globals)),
            facts: Facts::of(module, &functions, &globals),
            used: mentioned.filter(|id| globals.definitions.contains_key(id)).collect(),
            globals,
            workgroup,
            consulted: OnceLock::new(),
            interfaces: Memo::new(REMEMBERED_INTERFACES),
            flows,
        })
    }

    /// Whether the entry point uses two variables at one set and binding.
    pub fn shares_bindings(&self) -> bool {
        let mut taken = HashSet::new();
        for &id in &self.used {
            let Some(binding) = self.globals.number(id, Decoration::Binding) else { continue };
            let set = self.globals.number(id, Decoration::DescriptorSet);
            if !taken.insert((set, binding)) {
                return true;
            }
        }
        false
    }

    /// Whether another size of workgroup could change what the entry point computes.
    pub fn depends_on_workgroup(&self) -> bool {
        use BuiltIn::*;
        let is_used = |built_in| self.globals.built_in(built_in).any(|(id, _)| self.used.contains(&id));
        let is_shared =
            |id: &Word| spirv::variable_class(&self.globals.definitions[id]) == Some(StorageClass::Workgroup);
        let shows_groups = [
            LocalInvocationId,
            LocalInvocationIndex,
            WorkgroupId,
            NumWorkgroups,
            WorkgroupSize,
            SubgroupId,
            NumSubgroups,
        ];
        shows_groups.into_iter().any(is_used)
            || self.used.iter().any(is_shared)
            || self.capabilities.iter().any(|capability| format!("{capability:?}").contains("Group"))
    }

    /// The locations of the inputs that the entry point reads.
    pub fn input_locations(&self) -> impl Iterator<Item = u32> {
        let is_input = |id: &Word| spirv::variable_class(&self.globals.definitions[id]) == Some(StorageClass::Input);
        self.used.iter().copied().filter(is_input).filter_map(|id| self.globals.number(id, Decoration::Location))
    }

    /// Where the entry point's data goes, with these values of its specialisation constants.
    pub fn flow(&self, values: &Specialisation) -> Arc<Flow> {
        self.flows.get(&self.globals, values)
    }

    pub fn interface(&self, values: &Specialisation) -> Result<Arc<Interface>> {
        // Points that differ only in constants that decide no size share one interface.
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
            *size = written.resolve(resolver)?;
        }
        let mut largest_shared_block = 0;
        for (&id, definition) in &self.globals.definitions {
            if let Some(tile) = resolver.tile(Some(id))? {
                interface.tiles.push(tile);
            }
            let Some(class) = spirv::variable_class(definition) else { continue };
            let pointee = self.globals.pointee(definition)?;
            let used = self.used.contains(&id);
            match class {
                StorageClass::PushConstant if used || interface.push.is_none() => {
                    interface.push = Some(named_after(resolver.resolve(pointee)?, self.globals.name(id)));
                    interface.uses_push = used;
                }
                StorageClass::Workgroup if used => {
                    let ty = resolver.resolve(pointee)?;
                    // Blocks in shared memory alias each other.
                    if pointee.is_some_and(|ty| self.globals.has(ty, Decoration::Block)) {
                        largest_shared_block = ty.size.max(largest_shared_block);
                    } else {
                        interface.shared_bytes = interface.shared_bytes.saturating_add(ty.size);
                        interface.padded_shared_bytes = interface.padded_shared_bytes.saturating_add(ty.std430.size);
                    }
                }
                StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer => {
                    match Binding::of(&Variable { id, class, pointee, used }, resolver) {
                        Ok(binding) => interface.bindings.push(binding),
                        Err(error) if used => return Err(error),
                        Err(_) => {}
                    }
                }
                _ => {}
            }
        }
        interface.shared_bytes = interface.shared_bytes.max(largest_shared_block);
        interface.padded_shared_bytes = interface.padded_shared_bytes.max(interface.shared_bytes);
        interface.bindings.sort_by_key(|binding| (binding.set, binding.binding));
        Ok(interface)
    }
}

fn capability_of(instruction: &Instruction) -> Option<Capability> {
    match instruction.operands.first()? {
        Operand::Capability(capability) => Some(*capability),
        _ => None,
    }
}

fn spec_constants(globals: &Globals) -> Result<Vec<SpecConstant>> {
    let defaults = Specialisation::new();
    let resolver = Resolver::new(globals, &defaults);
    let mut constants = Vec::new();
    for (&result, definition) in &globals.definitions {
        let Some(id) = globals.number(result, Decoration::SpecId) else { continue };
        constants.push(SpecConstant {
            id,
            names: globals.names(result).to_vec(),
            scalar: resolver.scalar(definition.result_type)?,
            is_bool: definition.class.opcode != Op::SpecConstant,
            default_bits: default_bits(definition),
        });
    }
    Ok(constants)
}

/// A constant decorated as `WorkgroupSize` overrides the execution modes.
fn workgroup_sizes(module: &dr::Module, function: Word, globals: &Globals) -> [WorkgroupSize; 3] {
    for (_, composite) in globals.built_in(BuiltIn::WorkgroupSize) {
        if composite.operands.len() == 3 {
            return [0, 1, 2].map(|axis| WorkgroupSize::Constant(word(composite, axis)));
        }
    }
    for mode in module.execution_modes.iter().filter(|mode| word(mode, 0) == Some(function)) {
        let sizes = [word(mode, 2), word(mode, 3), word(mode, 4)];
        match mode.operands.get(1) {
            Some(Operand::ExecutionMode(ExecutionMode::LocalSize)) => {
                return sizes.map(|size| WorkgroupSize::Literal(size.unwrap_or(1)));
            }
            Some(Operand::ExecutionMode(ExecutionMode::LocalSizeId)) => return sizes.map(WorkgroupSize::Constant),
            _ => {}
        }
    }
    [WorkgroupSize::Literal(1); 3]
}
