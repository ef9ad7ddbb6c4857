//! naga gives every struct and array offsets and strides, which Vulkan allows only in buffers and push constants.

use crate::shader::spirv::{self, word};
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};
use std::collections::HashSet;

/// The last that lets a function's variable have a type that a buffer has too.
pub const NEWEST_SPIRV: (u8, u8) = (1, 4);

const LAYOUTS: [Decoration; 5] =
    [Decoration::ArrayStride, Decoration::Offset, Decoration::MatrixStride, Decoration::ColMajor, Decoration::RowMajor];

/// Drivers ignore them in workgroup memory, so an audit must not count on them either.
pub fn remove_needless(module: &mut dr::Module) {
    let laid_out = types_in_buffers(module);
    module.annotations.retain(|annotation| {
        let is_layout = LAYOUTS.iter().any(|layout| annotation.operands.contains(&Operand::Decoration(*layout)));
        !is_layout || word(annotation, 0).is_some_and(|subject| laid_out.contains(&subject))
    });
}

fn types_in_buffers(module: &dr::Module) -> HashSet<Word> {
    use StorageClass::*;
    let mut types = HashSet::new();
    // Backwards, as a type is defined after its parts.
    for definition in module.types_global_values.iter().rev() {
        let is_in_buffer = match (definition.class.opcode, definition.operands.first()) {
            (Op::TypePointer, Some(Operand::StorageClass(class))) => {
                matches!(class, Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer)
            }
            _ => definition.result_id.is_some_and(|id| types.contains(&id)),
        };
        if is_in_buffer {
            types.extend(spirv::ids(definition));
        }
    }
    types
}
