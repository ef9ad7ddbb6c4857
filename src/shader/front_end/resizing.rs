//! Gives compiled SPIR-V another workgroup size.

use crate::shader::globals::Globals;
use crate::shader::spirv::{self, malformed, word};
use crate::support::error::Result;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, Word};

/// A size that is a specialisation constant stays one. What a compiler has worked out from the old sizes stays too.
pub fn resized(binary: &[u8], entry: Option<&str>, workgroup: [u32; 3]) -> Result<Vec<u8>> {
    let mut module = spirv::parse(&spirv::words(binary)?)?;
    let function = word(spirv::entry_point(&module, entry)?, 1);
    let globals = Globals::of(&module);
    let mut constants = NewConstants { globals: &globals, next_id: bound_of(&module), definitions: Vec::new() };
    for mode in module.execution_modes.iter_mut().filter(|mode| word(mode, 0) == function) {
        match mode.operands.as_mut_slice() {
            [_, Operand::ExecutionMode(ExecutionMode::LocalSize), sizes @ ..] => {
                for (size, wanted) in sizes.iter_mut().zip(workgroup) {
                    *size = Operand::LiteralBit32(wanted);
                }
            }
            [_, Operand::ExecutionMode(ExecutionMode::LocalSizeId), sizes @ ..] => {
                constants.replace(sizes, workgroup)?;
            }
            _ => {}
        }
    }
    let built_in = globals.built_in(BuiltIn::WorkgroupSize).next().map(|(id, _)| id);
    for mut definition in std::mem::take(&mut module.types_global_values) {
        if built_in.is_some() && definition.result_id == built_in {
            constants.replace(&mut definition.operands, workgroup)?;
            module.types_global_values.append(&mut constants.definitions);
        }
        module.types_global_values.push(definition);
    }
    module.types_global_values.append(&mut constants.definitions);
    if let Some(header) = &mut module.header {
        header.bound = constants.next_id;
    }
    Ok(spirv::assemble(module))
}

fn bound_of(module: &dr::Module) -> Word {
    module.header.as_ref().map_or(1, |header| header.bound)
}

/// The old constants may have other uses, so each size gets one of its own.
struct NewConstants<'a> {
    globals: &'a Globals,
    next_id: Word,
    definitions: Vec<Instruction>,
}

impl NewConstants<'_> {
    fn replace(&mut self, sizes: &mut [Operand], workgroup: [u32; 3]) -> Result<()> {
        for (size, wanted) in sizes.iter_mut().zip(workgroup) {
            let old = size.id_ref_any().ok_or_else(|| malformed("a workgroup size is no constant"))?;
            if self.globals.has(old, Decoration::SpecId) {
                continue;
            }
            let ty = self.globals.definition(Some(old))?.result_type;
            let value = vec![Operand::LiteralBit32(wanted)];
            self.definitions.push(Instruction::new(Op::Constant, ty, Some(self.next_id), value));
            *size = Operand::IdRef(self.next_id);
            self.next_id += 1;
        }
        Ok(())
    }
}
