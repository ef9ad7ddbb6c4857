//! What each instruction within a block does to the graph.

use super::graph::Node;
use super::outline::is_componentwise;
use super::pointer::Pointer;
use super::terms::{Application, Formula};
use super::walk::{INSTRUCTION_EFFORT, Parts, Value, Walk};
use crate::shader::spirv::{self, word};
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};
use std::ops::Range;
use std::rc::Rc;

/// How the names of the instructions that look at an image, and not at its texels, start.
const IMAGE_QUERY: &str = "ImageQuery";

/// The parts that constant indices lead to.
struct Selection {
    parts: Range<usize>,
    is_exact: bool,
}

impl<'a> Walk<'a> {
    pub fn operate(&mut self, instruction: &'a Instruction) -> Option<()> {
        use Op::*;
        self.spend(INSTRUCTION_EFFORT)?;
        match instruction.class.opcode {
            Load => self.load(instruction)?,
            Store | CopyMemory => self.store(instruction)?,
            Line => self.line = Some(instruction),
            NoLine => self.line = None,
            Nop | Phi | SelectionMerge | LoopMerge => {}
            Variable => self.define_variable(instruction)?,
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | ImageTexelPointer => {
                self.access_chain(instruction)?;
            }
            CopyObject => self.define(instruction.result_id, self.value(word(instruction, 0))?.clone())?,
            CompositeConstruct | CopyLogical => self.construct(instruction)?,
            CompositeExtract => self.extract(instruction)?,
            CompositeInsert => self.insert(instruction)?,
            VectorShuffle => self.shuffle(instruction)?,
            FunctionCall => self.function_call(instruction)?,
            ExtInst if self.is_componentwise_function(instruction) => self.componentwise(instruction, 2)?,
            FmaKHR => self.componentwise(instruction, 0)?,
            opcode if is_componentwise(opcode) => self.componentwise(instruction, 0)?,
            _ if instruction.class.opcode == ArrayLength || instruction.class.opname.starts_with(IMAGE_QUERY) => {
                self.define_all(instruction, Node::NOTHING)?;
            }
            _ => self.opaque(instruction)?,
        }
        Some(())
    }

    fn function_call(&mut self, instruction: &Instruction) -> Option<()> {
        let arguments = spirv::ids(instruction).skip(1).map(|id| self.value(Some(id)).cloned());
        let arguments = arguments.collect::<Option<_>>()?;
        let (line, caller) = (self.line, self.call_number);
        let (site, next_number) = (self.site(instruction.result_id?), self.calls.len() + 1);
        self.call_number = *self.calls.entry(site).or_insert(next_number);
        let result = self.call(word(instruction, 0)?, arguments)?;
        (self.line, self.call_number) = (line, caller);
        self.define_parts(instruction, &result).map(drop)
    }

    fn is_componentwise_function(&self, instruction: &Instruction) -> bool {
        use Glsl::*;
        let function = match word(instruction, 1) {
            Some(function) if word(instruction, 0) == self.glsl => function,
            _ => return false,
        };
        let runs = [(Round, InverseSqrt), (FMin, Fma), (NMin, NClamp)];
        runs.iter().any(|&(first, last)| (first as u32..=last as u32).contains(&function))
    }

    pub fn construct(&mut self, instruction: &Instruction) -> Option<()> {
        let mut parts = Vec::new();
        for id in spirv::ids(instruction) {
            let more = self.parts(Some(id))?;
            self.spend(more.len())?;
            parts.extend(more.iter());
        }
        self.define_parts(instruction, &parts).map(drop)
    }

    /// The indices are the operands from `first` on.
    fn select_within(&self, composite: Option<Word>, instruction: &Instruction, first: usize) -> Option<Selection> {
        let mut ty = self.type_of(composite);
        let mut start = 0;
        let mut is_exact = true;
        for position in first..instruction.operands.len() {
            let step = self.splits.step(ty, word(instruction, position).map(u64::from))?;
            start += step.offsets.first()?;
            is_exact &= step.is_exact;
            ty = step.ty;
        }
        Some(Selection { parts: start..start + self.splits.parts(ty), is_exact })
    }

    fn extract(&mut self, instruction: &Instruction) -> Option<()> {
        let composite = word(instruction, 0);
        let selection = self.select_within(composite, instruction, 1)?;
        self.define_parts(instruction, self.parts(composite)?.get(selection.parts)?).map(drop)
    }

    fn insert(&mut self, instruction: &Instruction) -> Option<()> {
        let composite = word(instruction, 1);
        let selection = self.select_within(composite, instruction, 2)?;
        let inserted = self.fitted(&self.parts(word(instruction, 0))?, selection.parts.len());
        let mut parts = self.parts(composite)?.to_vec();
        for (part, &new) in parts.get_mut(selection.parts)?.iter_mut().zip(inserted.iter()) {
            *part = if selection.is_exact { new } else { self.graph.add(&[*part, new]) };
        }
        self.define_parts(instruction, &parts).map(drop)
    }

    fn shuffle(&mut self, instruction: &Instruction) -> Option<()> {
        let both = [self.parts(word(instruction, 0))?, self.parts(word(instruction, 1))?].concat();
        let mut parts = Vec::new();
        for position in 2..instruction.operands.len() {
            parts.push(both.get(word(instruction, position)? as usize).copied().unwrap_or(Node::NOTHING));
        }
        self.define_parts(instruction, &parts).map(drop)
    }

    /// The operands start at `first`. One that is a scalar goes into every component.
    fn componentwise(&mut self, instruction: &'a Instruction, first: usize) -> Option<()> {
        let count = self.splits.parts(instruction.result_type);
        let mut operands = Vec::new();
        let mut fits = true;
        for position in first..instruction.operands.len() {
            let parts = self.parts(word(instruction, position))?;
            fits &= parts.len() == count || (parts.len() == 1 && instruction.class.opcode != Op::Bitcast);
            operands.push(parts);
        }
        if !fits {
            return self.opaque(instruction);
        }
        let mut parts = Vec::new();
        let mut inputs = Vec::new();
        for part in 0..count {
            inputs.clear();
            inputs.extend(operands.iter().map(|operand| operand[part % operand.len()]));
            parts.push(self.component(instruction, &inputs));
        }
        let parts = self.define_parts(instruction, &parts)?;
        self.record(instruction, parts);
        Some(())
    }

    fn component(&mut self, instruction: &Instruction, inputs: &[Node]) -> Node {
        let operation = instruction.class.opcode;
        if let (Op::Select, &[condition, if_true, if_false]) = (operation, inputs)
            && let Some(holds) = self.constant(condition)
        {
            let chosen = if holds == 0 { if_false } else { if_true };
            return self.graph.add_known(&[condition, chosen], self.graph.term(chosen));
        }
        let decisive = match operation {
            Op::LogicalAnd | Op::BitwiseAnd | Op::IMul => Some(0),
            Op::LogicalOr => Some(1),
            _ => None,
        };
        if let Some(bits) = decisive
            && let Some(&input) = inputs.iter().find(|input| self.constant(**input) == decisive)
        {
            let term = self.terms.add(Formula::Constant(bits));
            return self.graph.add_known(&[input], Some(term));
        }
        let mut term = None;
        if inputs.len() <= 3 && inputs.iter().all(|input| self.graph.term(*input).is_some()) {
            let operands = [0, 1, 2].map(|position| self.graph.term(*inputs.get(position)?));
            let width = self.splits.width(self.type_of(word(instruction, 0)));
            let result_width = self.splits.width(instruction.result_type);
            if width > 0 && result_width > 0 {
                term = self.terms.apply(Application { operation, operands, width, result_width });
            }
        }
        self.graph.add_known(inputs, term)
    }

    /// Any other instruction: all of its result depends on all of its operands, and on who else takes part. One that
    /// has no result is an effect, and one that takes a pointer may read and write through it.
    fn opaque(&mut self, instruction: &'a Instruction) -> Option<()> {
        let opcode = instruction.class.opcode;
        let mut inputs = vec![self.here.guard];
        let mut pointers: Vec<Pointer> = Vec::new();
        for (position, id) in spirv::ids(instruction).enumerate() {
            self.spend(self.splits.parts(self.type_of(Some(id))))?;
            let is_address = position == 0 && accesses_memory(instruction);
            match self.value(Some(id)) {
                Some(Value::Data { parts, .. }) if !is_address => inputs.extend(parts.iter()),
                Some(_) if matches!(opcode, Op::ConvertPtrToU | Op::Bitcast) => inputs.push(self.scalar(Some(id))?),
                Some(_) if instruction.class.opname.starts_with("Atomic") => {
                    pointers.push(Pointer { is_exact: false, ..Pointer::clone(&*self.pointer(Some(id))?) });
                }
                Some(_) => pointers.push(self.widened(&*self.pointer(Some(id))?)),
                None => {}
            }
        }
        if instruction.class.opname.starts_with("Image") && opcode != Op::Image {
            self.access_image(instruction)?;
        }
        if opcode != Op::CooperativeMatrixStoreKHR {
            for pointer in &pointers {
                inputs.extend(self.read(pointer)?.iter());
            }
        }
        let only_reads = pointers.is_empty() || opcode == Op::CooperativeMatrixLoadKHR;
        let is_pure = instruction.result_id.is_some() && only_reads;
        let node = if is_pure { self.graph.add(&inputs) } else { self.effect(&inputs) };
        if !only_reads {
            for pointer in &pointers {
                self.write(pointer, &[node])?;
            }
        }
        if instruction.result_id.is_some() {
            self.define_all(instruction, node)?;
        }
        self.record(instruction, Rc::new([node]) as Parts);
        Some(())
    }

    fn access_image(&mut self, instruction: &Instruction) -> Option<()> {
        let image = self.scalar(word(instruction, 0))?;
        if instruction.class.opcode == Op::ImageWrite {
            self.end_at(image, |ends| &mut ends.stored_images);
        } else {
            self.end_at(image, |ends| &mut ends.reads);
        }
        if let Some(coordinates) = self.parts(word(instruction, 1)) {
            let address = self.graph.add(&coordinates);
            self.end_at(address, |ends| &mut ends.addresses);
        }
        Some(())
    }
}

/// Whether the first operand is a pointer, even if it was made from a number.
fn accesses_memory(instruction: &Instruction) -> bool {
    let name = instruction.class.opname;
    name.starts_with("Atomic")
        || name.starts_with("CooperativeMatrixLoad")
        || name.starts_with("CooperativeMatrixStore")
}
