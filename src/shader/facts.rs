//! What can be said of a module's work without running it.

use super::costs::Costs;
use super::globals::Globals;
use super::mix::{Mix, Operation};
use super::spirv::word;
use super::types::Specialisation;
use rspirv::dr;
use rspirv::spirv::{Op, Word};
use std::collections::HashSet;

/// The work that an entry point's code holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// One count for every instruction, as if each ran once.
    pub written: Mix,
    /// The work on the path that every invocation takes.
    pub certain: Mix,
    /// The floating-point instructions on that path.
    pub certain_instructions: u64,
    /// Whether anything is written that outlives the workgroup.
    pub has_effects: bool,
}

impl Facts {
    /// `functions` starts with the entry point.
    pub fn of(module: &dr::Module, functions: &[&dr::Function], globals: &Globals) -> Self {
        let defaults = Specialisation::new();
        let mut walk = Walk {
            costs: Costs::new(module, globals, &defaults),
            facts: Self::default(),
            always_called: HashSet::new(),
        };
        if let Some(entry) = functions.first() {
            walk.always_called.insert(entry.def_id());
        }
        for function in functions {
            walk.add_function(function);
        }
        let mut facts = walk.facts;
        facts.has_effects |= facts.written.stored() + facts.written[Operation::Atomic] > 0.0;
        facts
    }
}

/// Goes through the code once, in order, and follows the path that every invocation takes.
struct Walk<'a> {
    costs: Costs<'a>,
    facts: Facts,
    /// The functions that every invocation calls, each counted once.
    always_called: HashSet<Option<Word>>,
}

impl Walk<'_> {
    fn add_function(&mut self, function: &dr::Function) {
        let mut next_certain = None;
        if self.always_called.contains(&function.def_id()) {
            next_certain = function.blocks.first().and_then(dr::Block::label_id);
        }
        for block in &function.blocks {
            if next_certain.is_some() && block.label_id() == next_certain {
                next_certain = self.add_certain_block(block);
                continue;
            }
            for instruction in &block.instructions {
                self.add_written(instruction);
                // Some invocations may leave here, so nothing after it is certain.
                if leaves(instruction.class.opcode) {
                    next_certain = None;
                }
            }
        }
    }

    /// Returns the next block that every invocation reaches.
    fn add_certain_block(&mut self, block: &dr::Block) -> Option<Word> {
        let mut merge = None;
        let mut next = None;
        for instruction in &block.instructions {
            let mix = self.add_written(instruction);
            match instruction.class.opcode {
                Op::SelectionMerge | Op::LoopMerge => merge = word(instruction, 0),
                Op::Branch | Op::BranchConditional | Op::Switch => next = merge.or(word(instruction, 0)),
                Op::FunctionCall => {
                    self.always_called.insert(word(instruction, 0));
                }
                _ => {
                    self.facts.certain.add(&mix, 1.0);
                    self.facts.certain_instructions += u64::from(mix.flops() > 0.0);
                }
            }
        }
        next
    }

    fn add_written(&mut self, instruction: &dr::Instruction) -> Mix {
        let mix = self.costs.of(instruction);
        self.facts.written.add(&mix, 1.0);
        // An instruction from an extension that is not counted here may write too.
        self.facts.has_effects |= instruction.class.opcode != Op::Store && instruction.class.opname.contains("Store");
        mix
    }
}

fn leaves(opcode: Op) -> bool {
    matches!(opcode, Op::Return | Op::ReturnValue | Op::Kill | Op::TerminateInvocation)
}
