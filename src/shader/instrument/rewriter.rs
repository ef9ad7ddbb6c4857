//! Adds the code of probes to a module, and keeps the module valid.

use crate::shader::globals::Globals;
use crate::shader::spirv::{self, word};
use rspirv::dr::{self, Builder, Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, FunctionControl, MemoryModel, Op, Scope, SelectionControl, StorageClass, Word,
};
use std::collections::HashMap;

/// The SPIR-V that brought subgroup operations and the `StorageBuffer` class, which probes rest on.
const OLDEST_VERSION: (u8, u8) = (1, 3);
/// From this SPIR-V on, an entry point lists every global that it uses, and not only its inputs and outputs.
const LISTS_ALL_GLOBALS: (u8, u8) = (1, 4);

/// What rspirv's builder returns; it fails only if it is called out of order.
pub type Built<T> = Result<T, dr::Error>;

/// A storage buffer of 32-bit words, or of vectors of them, for a probe to write to.
pub struct WordBuffer {
    variable: Word,
    /// The type of a pointer to one word or vector.
    word_pointer: Word,
    /// The constant that selects the block's only member.
    member: Word,
}

/// A built-in variable, whose three integers may be signed.
pub struct VectorInput {
    variable: Word,
    ty: Word,
}

/// A built-in variable, whose one integer may be signed.
pub struct ScalarInput {
    variable: Word,
    ty: Word,
}

/// A module with one entry point, which probes are being added to.
pub struct Rewriter<'a> {
    /// For a probe to write its own functions with.
    pub code: Builder,
    /// The types that every probe needs. They are kept, as the builder searches the whole module for a type.
    pub void: Word,
    pub uint: Word,
    pub globals: &'a Globals,
    constants: HashMap<u32, Word>,
    /// By the type and the count of their components.
    vectors: HashMap<(Word, u32), Word>,
    version: (u8, u8),
    /// The calls to put at the start of blocks, by their labels.
    entry_calls: HashMap<Word, Vec<Instruction>>,
}

impl<'a> Rewriter<'a> {
    /// Keeps only the entry point whose function is `entry`. `globals` are those of `module`.
    pub fn new(mut module: dr::Module, entry: Word, globals: &'a Globals) -> Self {
        module.entry_points.retain(|point| word(point, 1) == Some(entry));
        module.execution_modes.retain(|mode| word(mode, 0) == Some(entry));
        let mut code = Builder::new_from_module(module);
        let version = code.version().unwrap_or(OLDEST_VERSION).max(OLDEST_VERSION);
        code.set_version(version.0, version.1);
        Self {
            void: code.type_void(),
            uint: code.type_int(32, 0),
            code,
            globals,
            constants: HashMap::new(),
            vectors: HashMap::new(),
            version,
            entry_calls: HashMap::new(),
        }
    }

    /// A constant of the type [`Self::uint`].
    pub fn constant(&mut self, value: u32) -> Word {
        *self.constants.entry(value).or_insert_with(|| self.code.constant_bit32(self.uint, value))
    }

    /// The type of a vector.
    pub fn vector(&mut self, component: Word, count: u32) -> Word {
        *self.vectors.entry((component, count)).or_insert_with(|| self.code.type_vector(component, count))
    }

    /// Declares a buffer at `binding` of set 0.
    pub fn add_buffer(&mut self, binding: u32) -> WordBuffer {
        self.add_buffer_of(self.uint, 1, binding)
    }

    /// The same for a buffer whose elements have the type `element`, and so many `words`.
    pub fn add_buffer_of(&mut self, element: Word, words: u32, binding: u32) -> WordBuffer {
        let code = &mut self.code;
        // With ids of their own, as the shader's equal types must not get these decorations.
        let array = code.id();
        let block = code.id();
        code.type_runtime_array_id(Some(array), element);
        code.type_struct_id(Some(block), [array]);
        let block_pointer = code.type_pointer(None, StorageClass::StorageBuffer, block);
        let word_pointer = code.type_pointer(None, StorageClass::StorageBuffer, element);
        let variable = code.variable(block_pointer, None, StorageClass::StorageBuffer, None);
        code.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(4 * words)]);
        code.decorate(block, Decoration::Block, []);
        code.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        code.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        code.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        if self.version >= LISTS_ALL_GLOBALS {
            self.list_in_entry_point(variable);
        }
        WordBuffer { variable, word_pointer, member: self.constant(0) }
    }

    /// Declares a variable of each invocation's own, which starts as zeros.
    pub fn add_private(&mut self, ty: Word) -> Word {
        let pointer = self.code.type_pointer(None, StorageClass::Private, ty);
        let zeros = self.code.constant_null(ty);
        // The builder would put it in the block that is being written.
        let variable = self.code.id();
        let operands = vec![Operand::StorageClass(StorageClass::Private), Operand::IdRef(zeros)];
        let definition = Instruction::new(Op::Variable, Some(pointer), Some(variable), operands);
        self.code.module_mut().types_global_values.push(definition);
        if self.version >= LISTS_ALL_GLOBALS {
            self.list_in_entry_point(variable);
        }
        variable
    }

    /// Declares a capability, unless the module has it.
    pub fn require(&mut self, capability: Capability) {
        let declared = &self.code.module_ref().capabilities;
        if declared.iter().all(|known| known.operands != [Operand::Capability(capability)]) {
            self.code.capability(capability);
        }
    }

    /// The variable of a built-in input of three integers: the entry point's own, or else a new one. Call it outside
    /// any function.
    pub fn vector_input(&mut self, built_in: BuiltIn) -> VectorInput {
        let uvec3 = self.uvec3();
        let (variable, ty) = self.input(built_in, uvec3);
        VectorInput { variable, ty }
    }

    /// The same for a built-in input of one integer.
    pub fn scalar_input(&mut self, built_in: BuiltIn) -> ScalarInput {
        let (variable, ty) = self.input(built_in, self.uint);
        ScalarInput { variable, ty }
    }

    /// Gives the variable and the type that it holds, which is `ty` if it is new.
    pub fn input(&mut self, built_in: BuiltIn, ty: Word) -> (Word, Word) {
        let listed: Vec<Word> = self.code.module_ref().entry_points.iter().flat_map(spirv::ids).collect();
        if let Some((variable, definition)) = self.globals.built_in(built_in).find(|(id, _)| listed.contains(id))
            && let Ok(Some(ty)) = self.globals.pointee(definition)
        {
            return (variable, ty);
        }
        let pointer = self.code.type_pointer(None, StorageClass::Input, ty);
        let variable = self.code.variable(pointer, None, StorageClass::Input, None);
        self.code.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
        self.list_in_entry_point(variable);
        (variable, ty)
    }

    /// Loads `input` as a `uint`.
    pub fn load_scalar(&mut self, input: &ScalarInput) -> Built<Word> {
        let value = self.code.load(input.ty, None, input.variable, None, [])?;
        if input.ty == self.uint { Ok(value) } else { self.code.bitcast(self.uint, None, value) }
    }

    /// Loads one component of `input`, as a `uint`.
    pub fn load_component(&mut self, input: &VectorInput, component: u32) -> Built<Word> {
        let uvec3 = self.uvec3();
        let mut vector = self.code.load(input.ty, None, input.variable, None, [])?;
        if input.ty != uvec3 {
            vector = self.code.bitcast(uvec3, None, vector)?;
        }
        self.code.composite_extract(self.uint, None, vector, [component])
    }

    /// Adds `amount` to a word of `buffer`, and gives the value that the word had.
    pub fn atomic_add(&mut self, buffer: &WordBuffer, index: Word, amount: Word) -> Built<Word> {
        let scope = self.constant(self.device_scope() as u32);
        let relaxed = self.constant(0);
        let pointer = self.pointer_to(buffer, index)?;
        self.code.atomic_i_add(self.uint, None, pointer, scope, relaxed, amount)
    }

    /// A pointer to a word of `buffer`.
    pub fn pointer_to(&mut self, buffer: &WordBuffer, index: Word) -> Built<Word> {
        self.code.access_chain(buffer.word_pointer, None, buffer.variable, [buffer.member, index])
    }

    /// Writes an `if` around the code that `body` writes.
    pub fn when(&mut self, condition: Word, body: impl FnOnce(&mut Self) -> Built<()>) -> Built<()> {
        let inside = self.code.id();
        let after = self.code.id();
        self.code.selection_merge(after, SelectionControl::NONE)?;
        self.code.branch_conditional(condition, inside, after, [])?;
        self.code.begin_block(Some(inside))?;
        body(self)?;
        self.code.branch(after)?;
        self.code.begin_block(Some(after))?;
        Ok(())
    }

    /// Has the block `label` start with a call of a `void` function.
    /// A call adds no branch to the shader's function, so its phis and its structure stay valid.
    pub fn call_on_entry(&mut self, label: Word, function: Word, arguments: &[Word]) {
        let operands = std::iter::once(&function).chain(arguments).map(|id| Operand::IdRef(*id)).collect();
        let call = Instruction::new(Op::FunctionCall, Some(self.void), Some(self.code.id()), operands);
        self.entry_calls.entry(label).or_default().push(call);
    }

    /// Makes the entry point a function that calls `functions` in turn. The shader's own is to be among them.
    pub fn replace_entry(&mut self, functions: &[Word]) -> Built<()> {
        let entry = self.add_procedure(|rewriter| {
            for &function in functions {
                rewriter.code.function_call(rewriter.void, None, function, [])?;
            }
            Ok(())
        })?;
        let module = self.code.module_mut();
        for point in &mut module.entry_points {
            point.operands[1] = Operand::IdRef(entry);
        }
        for mode in &mut module.execution_modes {
            mode.operands[0] = Operand::IdRef(entry);
        }
        Ok(())
    }

    /// Adds a `void` function without parameters, whose code `body` writes.
    pub fn add_procedure(&mut self, body: impl FnOnce(&mut Self) -> Built<()>) -> Built<Word> {
        let signature = self.code.type_function(self.void, []);
        let function = self.code.begin_function(self.void, None, FunctionControl::NONE, signature)?;
        self.code.begin_block(None)?;
        body(self)?;
        self.code.ret()?;
        self.code.end_function()?;
        Ok(function)
    }

    /// A value of any type, which may be anything.
    pub fn undefined(&mut self, ty: Word) -> Word {
        let id = self.code.id();
        self.code.module_mut().types_global_values.push(Instruction::new(Op::Undef, Some(ty), Some(id), Vec::new()));
        id
    }

    /// The bytes of the new module.
    pub fn finish(mut self) -> Vec<u8> {
        let mut module = self.code.module();
        for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
            let Some(calls) = block.label_id().and_then(|label| self.entry_calls.remove(&label)) else { continue };
            let start = block.instructions.iter().rposition(must_lead_block).map_or(0, |last| last + 1);
            block.instructions.splice(start..start, calls);
        }
        spirv::assemble(module)
    }

    fn uvec3(&mut self) -> Word {
        self.vector(self.uint, 3)
    }

    /// Vulkan's memory model allows `Device` only with a feature of its own.
    fn device_scope(&self) -> Scope {
        let model = self.code.module_ref().memory_model.as_ref().and_then(|model| model.operands.get(1));
        if model == Some(&Operand::MemoryModel(MemoryModel::Vulkan)) { Scope::QueueFamily } else { Scope::Device }
    }

    fn list_in_entry_point(&mut self, variable: Word) {
        for entry in &mut self.code.module_mut().entry_points {
            entry.operands.push(Operand::IdRef(variable));
        }
    }
}

fn must_lead_block(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::Phi | Op::Variable)
}
