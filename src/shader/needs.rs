//! The device features that a module's capabilities do not name, as they depend on what its instructions do.

use super::globals::Globals;
use super::spirv::word;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{ExecutionMode, Op, Scope, StorageClass, Word};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The names, among a device's features, for letting fp32 differ from the other widths in a float control, and for
/// letting all three differ.
pub const FP32_DENORMS_APART: &str = "denormBehaviorIndependence32Bit";
pub const ALL_DENORMS_APART: &str = "denormBehaviorIndependenceAll";
pub const FP32_ROUNDING_APART: &str = "roundingModeIndependence32Bit";
pub const ALL_ROUNDING_APART: &str = "roundingModeIndependenceAll";

/// As the specification spells them. `functions` are those that `entry` reaches.
pub fn features(module: &dr::Module, entry: Word, functions: &[&dr::Function], globals: &Globals) -> BTreeSet<String> {
    let mut needed = float_controls(module, entry);
    let instructions = || functions.iter().flat_map(|function| function.all_inst_iter());
    let mut types = None;
    for instruction in instructions() {
        if instruction.class.opcode == Op::ReadClockKHR {
            let scope = globals.definition(word(instruction, 0)).ok().and_then(|constant| word(constant, 0));
            let is_device = scope == Some(Scope::Device as u32);
            needed.insert(if is_device { "shaderDeviceClock" } else { "shaderSubgroupClock" }.into());
        } else if instruction.class.opcode == Op::FmaKHR {
            needed.extend(float_width(instruction.result_type, globals).map(|bits| format!("shaderFmaFloat{bits}")));
        } else if instruction.class.opname.starts_with("Atomic") {
            let types = types.get_or_insert_with(|| types_by_id(globals.definitions.values().chain(instructions())));
            needed.extend(atomic_feature(instruction, types, globals));
        }
    }
    needed
}

/// Of a float, or of a vector's components.
fn float_width(ty: Option<Word>, globals: &Globals) -> Option<u32> {
    let mut definition = globals.definition(ty).ok()?;
    if definition.class.opcode == Op::TypeVector {
        definition = globals.definition(word(definition, 0)).ok()?;
    }
    word(definition, 0)
}

fn types_by_id<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> HashMap<Word, Word> {
    instructions.filter_map(|instruction| Some((instruction.result_id?, instruction.result_type?))).collect()
}

/// Each kind of memory has features of its own. None for 32-bit integers, which every device has.
fn atomic_feature(atomic: &Instruction, types: &HashMap<Word, Word>, globals: &Globals) -> Option<String> {
    let pointer = globals.definitions.get(types.get(&word(atomic, 0)?)?)?;
    let memory = match pointer.operands.first()? {
        Operand::StorageClass(StorageClass::Workgroup) => "Shared",
        Operand::StorageClass(StorageClass::Image) => "Image",
        _ => "Buffer",
    };
    let number = globals.definitions.get(&word(pointer, 1).or(atomic.result_type)?)?;
    let bits = word(number, 0)?;
    let operation = match atomic.class.opcode {
        Op::AtomicFAddEXT => "AtomicAdd",
        Op::AtomicFMinEXT | Op::AtomicFMaxEXT => "AtomicMinMax",
        _ => "Atomics",
    };
    match number.class.opcode {
        Op::TypeFloat => Some(format!("shader{memory}Float{bits}{operation}")),
        Op::TypeInt if bits == 64 => Some(format!("shader{memory}Int64Atomics")),
        _ => None,
    }
}

fn float_controls(module: &dr::Module, entry: Word) -> BTreeSet<String> {
    let mut needed = BTreeSet::new();
    let mut denorms = BTreeMap::new();
    let mut rounding = BTreeMap::new();
    for declared in module.execution_modes.iter().filter(|declared| word(declared, 0) == Some(entry)) {
        let (Some(Operand::ExecutionMode(mode)), Some(bits)) = (declared.operands.get(1), word(declared, 2)) else {
            continue;
        };
        match mode {
            ExecutionMode::DenormPreserve | ExecutionMode::DenormFlushToZero => denorms.insert(bits, *mode),
            ExecutionMode::RoundingModeRTE | ExecutionMode::RoundingModeRTZ => rounding.insert(bits, *mode),
            ExecutionMode::SignedZeroInfNanPreserve => None,
            _ => continue,
        };
        needed.insert(format!("shader{mode:?}Float{bits}"));
    }
    needed.extend(independence(&denorms, FP32_DENORMS_APART, ALL_DENORMS_APART));
    needed.extend(independence(&rounding, FP32_ROUNDING_APART, ALL_ROUNDING_APART));
    needed
}

/// The feature that these modes need, if they differ from width to width.
fn independence(by_width: &BTreeMap<u32, ExecutionMode>, fp32_apart: &str, all_apart: &str) -> Option<String> {
    let differ =
        |one: u32, other: u32| matches!((by_width.get(&one), by_width.get(&other)), (Some(a), Some(b)) if a != b);
    if differ(16, 64) {
        Some(all_apart.into())
    } else if differ(16, 32) || differ(32, 64) {
        Some(fp32_apart.into())
    } else {
        None
    }
}
