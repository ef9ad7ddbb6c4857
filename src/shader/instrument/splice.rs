//! Rewrites the shader's own instructions with code that may branch, and mends the control flow around it.

use super::rewriter::{Built, Rewriter};
use crate::shader::spirv::{self, word};
use rspirv::dr::{self, InsertPoint, Instruction, Operand};
use rspirv::spirv::{Op, SelectionControl, Word};
use std::collections::HashMap;

/// Where an instruction stands in the original module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The label of its block.
    pub block: Word,
    pub position: usize,
}

impl Rewriter<'_> {
    /// Has `write` put something in the place of each instruction of the first `functions` functions, if only the
    /// instruction itself through [`Self::keep`].
    pub fn rewrite(
        &mut self,
        functions: usize,
        mut write: impl FnMut(&mut Self, Place, Instruction) -> Built<()>,
    ) -> Built<()> {
        for function in 0..functions {
            self.code.select_function(Some(function))?;
            let mut last_labels = HashMap::new();
            for block in std::mem::take(self.blocks()) {
                let label = block.label_id().unwrap_or(0);
                let first = self.blocks().len();
                self.code.begin_block(Some(label))?;
                for (position, instruction) in block.instructions.into_iter().enumerate() {
                    write(self, Place { block: label, position }, instruction)?;
                }
                self.code.select_block(None)?;
                if self.current_label() != label {
                    self.sink_sampled_images(first);
                    self.restore_loop_header(first)?;
                    last_labels.insert(label, self.current_label());
                }
            }
            rename_predecessors(self.blocks(), &last_labels);
            self.code.select_function(None)?;
        }
        Ok(())
    }

    /// Appends an instruction to the block that is being written.
    pub fn keep(&mut self, instruction: Instruction) -> Built<()> {
        self.code.insert_into_block(InsertPoint::End, instruction)
    }

    /// The label of the block that is being written.
    pub fn current_label(&mut self) -> Word {
        self.blocks().last().and_then(dr::Block::label_id).unwrap_or(0)
    }

    fn blocks(&mut self) -> &mut Vec<dr::Block> {
        let function = self.code.selected_function().unwrap_or(0);
        &mut self.code.module_mut().functions[function].blocks
    }

    /// An `OpSampledImage` must be in the block that uses it, so each piece from `first` on makes its own.
    fn sink_sampled_images(&mut self, first: usize) {
        let mut pieces = self.blocks().split_off(first);
        let mut earlier: HashMap<Word, Instruction> = HashMap::new();
        for piece in &mut pieces {
            let mut made_here = Vec::new();
            for mut instruction in std::mem::take(&mut piece.instructions) {
                for operand in instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                    if let Some(original) = earlier.get(operand) {
                        *operand = self.code.id();
                        piece.instructions.push(Instruction { result_id: Some(*operand), ..original.clone() });
                    }
                }
                if instruction.class.opcode == Op::SampledImage {
                    made_here.push((instruction.result_id.unwrap_or(0), instruction.clone()));
                }
                piece.instructions.push(instruction);
            }
            earlier.extend(made_here);
        }
        self.blocks().extend(pieces);
    }

    /// A loop is declared in the block that its back edge leads to. If the block that became the pieces from `first`
    /// on declared one, it keeps its phis and that declaration, and all else becomes the start of the loop's body.
    fn restore_loop_header(&mut self, first: usize) -> Built<()> {
        let body_label = self.code.id();
        let continue_label = self.code.id();
        let blocks = self.blocks();
        let header_label = blocks[first].label_id();
        let last = blocks.len() - 1;
        let ending = &mut blocks[last].instructions;
        let Some(position) = ending.iter().position(|instruction| instruction.class.opcode == Op::LoopMerge) else {
            return Ok(());
        };
        let mut merge = ending.remove(position);
        let exits = [word(&merge, 0), word(&merge, 1)];
        if let Some(branch) = ending.last()
            && branch.class.opcode == Op::BranchConditional
            && !spirv::ids(branch).any(|target| exits.contains(&Some(target)))
        {
            // A choice between two blocks of the body would now need a merge block, and has none.
            return Err(dr::Error::MismatchedTerminator);
        }
        if word(&merge, 1) == header_label {
            // The loop was a single block. Its back edge gets one of its own.
            merge.operands[1] = Operand::IdRef(continue_label);
            let back_edge = ending.split_off(position);
            ending.push(branch_to(continue_label));
            blocks.push(labelled(continue_label, back_edge));
        }
        let header = &mut blocks[first].instructions;
        let phis =
            header.iter().rposition(|instruction| instruction.class.opcode == Op::Phi).map_or(0, |last| last + 1);
        let instructions = header.split_off(phis);
        header.push(merge);
        header.push(branch_to(body_label));
        blocks.insert(first + 1, labelled(body_label, instructions));
        Ok(())
    }

    /// Leaves the function that is being rewritten if `condition` holds, with any value.
    pub fn return_when(&mut self, condition: Word) -> Built<()> {
        let function = &self.code.module_ref().functions[self.code.selected_function().unwrap_or(0)];
        let ty = function.def.as_ref().and_then(|definition| definition.result_type).unwrap_or(self.void);
        let leaving = self.code.id();
        let after = self.code.id();
        self.code.selection_merge(after, SelectionControl::NONE)?;
        self.code.branch_conditional(condition, leaving, after, [])?;
        self.code.begin_block(Some(leaving))?;
        if ty == self.void {
            self.code.ret()?;
        } else {
            let value = self.undefined(ty);
            self.code.ret_value(value)?;
        }
        self.code.begin_block(Some(after))?;
        Ok(())
    }

    /// Runs `instruction` only if `condition` holds. Its result, if it has one, is `otherwise` where it did not run.
    pub fn keep_when(&mut self, condition: Word, mut instruction: Instruction, otherwise: Option<Word>) -> Built<()> {
        let (Some(result), Some(ty), Some(otherwise)) = (instruction.result_id, instruction.result_type, otherwise)
        else {
            return self.when(condition, |rewriter| rewriter.keep(instruction));
        };
        let value = self.code.id();
        instruction.result_id = Some(value);
        // A block of its own, so that renaming the shader's predecessors passes this phi by.
        let skipped = self.code.id();
        self.code.branch(skipped)?;
        self.code.begin_block(Some(skipped))?;
        let mut taken = 0;
        self.when(condition, |rewriter| {
            taken = rewriter.current_label();
            rewriter.keep(instruction)
        })?;
        self.code.phi(ty, Some(result), [(value, taken), (otherwise, skipped)])?;
        Ok(())
    }
}

fn branch_to(label: Word) -> Instruction {
    Instruction::new(Op::Branch, None, None, vec![Operand::IdRef(label)])
}

fn labelled(label: Word, instructions: Vec<Instruction>) -> dr::Block {
    dr::Block { label: Some(Instruction::new(Op::Label, None, Some(label), Vec::new())), instructions }
}

/// A phi names the block that branches to it, which is the last piece of one that was split.
fn rename_predecessors(blocks: &mut [dr::Block], last_labels: &HashMap<Word, Word>) {
    let instructions = blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for phi in instructions.filter(|instruction| instruction.class.opcode == Op::Phi) {
        for label in phi.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            if let Some(last) = last_labels.get(label) {
                *label = *last;
            }
        }
    }
}
