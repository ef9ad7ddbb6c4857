//! Which bindings an entry point uses. The others may hold anything, so the layer must not touch them.

use crate::Result;
use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};
use std::collections::{BTreeMap, HashMap, HashSet};

/// What an entry point can reach.
pub struct Usage {
    /// By set and binding.
    pub bindings: BTreeMap<(u32, u32), Use>,
    pub has_addresses: bool,
}

/// What the variables at one binding can do.
#[derive(Clone, Copy, Default)]
pub struct Use {
    pub is_writable: bool,
    /// The elements of an array, or 1. As many as are bound, if no plain constant says.
    pub count: u32,
}

/// As much of one as matters here. The crate's own loader refuses some that drivers take.
#[derive(Default)]
struct Module {
    /// All before the first function.
    globals: Vec<Instruction>,
    /// The ids that each mentions.
    functions: HashMap<Word, Vec<Word>>,
    open_function: Option<Word>,
}

impl Consumer for Module {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode == Op::Function {
            self.open_function = instruction.result_id;
        }
        match self.open_function {
            Some(id) => self
                .functions
                .entry(id)
                .or_default()
                .extend(instruction.operands.iter().filter_map(Operand::id_ref_any)),
            None => self.globals.push(instruction),
        }
        ParseAction::Continue
    }
}

fn id_at(instruction: &Instruction, position: usize) -> Option<Word> {
    instruction.operands.get(position)?.id_ref_any()
}

impl Usage {
    pub fn of(code: &[u8], entry: &str) -> Result<Self> {
        let words: Vec<u32> = code.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect();
        let mut module = Module::default();
        parse_words(&words, &mut module).map_err(|cause| format!("its SPIR-V cannot be read: {cause}"))?;
        let name = Operand::LiteralString(entry.into());
        let is_named =
            |point: &&Instruction| point.class.opcode == Op::EntryPoint && point.operands.get(2) == Some(&name);
        let roots = module.globals.iter().filter(is_named).filter_map(|point| id_at(point, 1)).collect();
        let mentioned = mentioned_from(&module, roots);
        let globals = Globals::of(&module);
        let mut bindings = BTreeMap::<_, Use>::new();
        for (&id, variable) in globals.definitions.iter().filter(|(id, _)| mentioned.contains(id)) {
            let Some(binding) = globals.number(id, Decoration::Binding) else { continue };
            let set = globals.number(id, Decoration::DescriptorSet).unwrap_or(0);
            let found = globals.use_of(id, variable);
            let all = bindings.entry((set, binding)).or_default();
            all.is_writable |= found.is_writable;
            all.count = all.count.max(found.count);
        }
        let physical = Operand::StorageClass(StorageClass::PhysicalStorageBuffer);
        let is_address = |ty: &Instruction| ty.class.opcode == Op::TypePointer && ty.operands.contains(&physical);
        Ok(Self { bindings, has_addresses: module.globals.iter().any(is_address) })
    }
}

/// The ids in these functions, and in all that they call.
fn mentioned_from(module: &Module, mut pending: Vec<Word>) -> HashSet<Word> {
    let mut mentioned = HashSet::new();
    while let Some(id) = pending.pop() {
        if mentioned.insert(id) {
            pending.extend(module.functions.get(&id).into_iter().flatten());
        }
    }
    mentioned
}

struct Globals<'a> {
    definitions: HashMap<Word, &'a Instruction>,
    /// Each with its first operand, if that is a number.
    decorations: HashMap<(Word, Decoration), u32>,
    /// How many members of each struct cannot be written.
    read_only_members: HashMap<Word, usize>,
}

impl<'a> Globals<'a> {
    fn of(module: &'a Module) -> Self {
        let definitions = module.globals.iter().filter_map(|global| Some((global.result_id?, global))).collect();
        let mut globals = Self { definitions, decorations: HashMap::new(), read_only_members: HashMap::new() };
        for annotation in
            module.globals.iter().filter(|global| matches!(global.class.opcode, Op::Decorate | Op::MemberDecorate))
        {
            match annotation.operands[..] {
                [Operand::IdRef(id), Operand::Decoration(decoration), Operand::LiteralBit32(number)] => {
                    globals.decorations.insert((id, decoration), number);
                }
                [Operand::IdRef(id), Operand::Decoration(decoration)] => {
                    globals.decorations.insert((id, decoration), 0);
                }
                [Operand::IdRef(id), Operand::LiteralBit32(_), Operand::Decoration(Decoration::NonWritable)] => {
                    *globals.read_only_members.entry(id).or_default() += 1;
                }
                _ => {}
            }
        }
        globals
    }

    fn number(&self, id: Word, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, decoration)).copied()
    }

    fn operand(&self, instruction: &Instruction, position: usize) -> Option<&'a Instruction> {
        self.definitions.get(&id_at(instruction, position)?).copied()
    }

    fn use_of(&self, id: Word, variable: &Instruction) -> Use {
        let pointer = variable.result_type.and_then(|ty| self.definitions.get(&ty));
        let mut held = pointer.and_then(|pointer| self.operand(pointer, 1));
        let mut count = 1;
        if let Some(array) = held.filter(|held| matches!(held.class.opcode, Op::TypeArray | Op::TypeRuntimeArray)) {
            let length = self.operand(array, 1).filter(|length| length.class.opcode == Op::Constant);
            count = match length.and_then(|length| length.operands.first()) {
                Some(Operand::LiteralBit32(length)) => *length,
                _ => u32::MAX,
            };
            held = self.operand(array, 0);
        }
        let has_only_read_only_members = held.is_some_and(|block| {
            block.result_id.and_then(|id| self.read_only_members.get(&id)) == Some(&block.operands.len())
        });
        Use { is_writable: self.number(id, Decoration::NonWritable).is_none() && !has_only_read_only_members, count }
    }
}
