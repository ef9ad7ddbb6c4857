//! Variables, and where a chain of indices leads within them.

use super::{ADDRESSED, CELLS_PER_EFFORT, IMAGES, Meaning, Translator};
use crate::shader::fold::{signed, truncated};
use crate::shader::machine::program::{Code, Id, Number, Space};
use crate::shader::spirv::{self, word};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass, Word};
use std::collections::BTreeMap;
use std::rc::Rc;

/// An index is taken apart into at most so many steps. A longer sum is the kernel's work, not an address.
const MOST_INDEX_STEPS: usize = 24;
/// Compilers load so many aligned words of shared memory at once.
const WORDS_IN_A_LOAD: u64 = 4;
const WORD_BITS: u32 = 32;

/// What a pointer leads to.
#[derive(Clone)]
pub enum Pointer {
    Cells(Cells),
    Memory(Spot),
}

/// Part of a function's or a private variable.
#[derive(Clone)]
pub struct Cells {
    pub ty: Option<Word>,
    /// The first cell of each thing that it may be.
    pub offsets: Vec<usize>,
    /// The indices that do not pick one known element.
    pub indices: Vec<Id>,
    /// How many elements of arrays the indices that only the run decides choose among.
    pub elements: u64,
}

/// A spot in memory.
#[derive(Clone, Copy)]
pub struct Spot {
    pub ty: Option<Word>,
    pub space: Space,
    /// The cell of the memory's version.
    pub version: usize,
    /// The address that must be worked out, which leaves out the constant offsets.
    pub base: Id,
    /// Tells apart what one load can fetch.
    pub path: Id,
    /// The scalar within that.
    pub part: usize,
}

/// An integer as a sum of multiples of other values, and a constant.
#[derive(Default)]
struct Sum {
    /// By their scope first, so that what a loop does not change is added up outside it.
    factors: BTreeMap<(usize, Id), u64>,
    constant: u64,
}

impl Translator<'_> {
    pub(super) fn define_variable(&mut self, variable: &Instruction) -> Option<()> {
        let ty = self.globals.pointee(variable).ok()?;
        let class = spirv::variable_class(variable)?;
        let pointer = if matches!(class, StorageClass::Function | StorageClass::Private) {
            let cells = self.new_cells(ty)?;
            if let Some(initial) = self.parts(variable, 1) {
                self.set_cells(cells.clone(), &initial)?;
            }
            Pointer::Cells(Cells { ty, offsets: vec![cells.start], indices: Vec::new(), elements: 1 })
        } else {
            let version = self.new_cells(None)?.start;
            let space = match class {
                StorageClass::Workgroup => {
                    self.shared_cells.push(version);
                    Space::Shared(version)
                }
                StorageClass::PushConstant | StorageClass::Input | StorageClass::UniformConstant => Space::Constant,
                _ => Space::Buffer,
            };
            let base = self.pin(Code::Given, &[]);
            Pointer::Memory(Spot { ty, space, version, base, path: base, part: 0 })
        };
        self.meanings.insert(variable.result_id?, Meaning::Pointer(Rc::new(pointer)));
        Some(())
    }

    /// The operand at `position`. Data that is used as a pointer is an address.
    pub(super) fn pointer(&mut self, instruction: &Instruction, position: usize) -> Option<Rc<Pointer>> {
        match self.meanings.get(&word(instruction, position)?)?.clone() {
            Meaning::Pointer(pointer) => Some(pointer),
            Meaning::Data { ty, parts } => {
                let ty = self.globals.definition(ty).ok().and_then(|pointer| word(pointer, 1));
                let base = self.tuple(&parts);
                let spot = Spot { ty, space: Space::Buffer, version: ADDRESSED, base, path: base, part: 0 };
                Some(Rc::new(Pointer::Memory(spot)))
            }
        }
    }

    pub(super) fn spot_as_value(&mut self, spot: &Spot) -> Id {
        let part = self.constant(spot.part as u64);
        self.tuple(&[spot.base, spot.path, part])
    }

    pub(super) fn access_chain(&mut self, instruction: &Instruction) -> Option<()> {
        let mut pointer = Pointer::clone(&*self.pointer(instruction, 0)?);
        let opcode = instruction.class.opcode;
        match &mut pointer {
            _ if matches!(opcode, Op::AccessChain | Op::InBoundsAccessChain) => {}
            Pointer::Cells(_) => return None,
            Pointer::Memory(spot) if opcode == Op::ImageTexelPointer => {
                *spot = Spot { ty: None, space: Space::Buffer, version: IMAGES, ..*spot };
            }
            Pointer::Memory(spot) => spot.ty = None,
        }
        for position in 1..instruction.operands.len() {
            let number = self.number(self.type_of(word(instruction, position)));
            for &index in self.parts(instruction, position)?.iter() {
                match &mut pointer {
                    Pointer::Cells(cells) => self.step_in_cells(cells, index)?,
                    Pointer::Memory(spot) => self.step_in_memory(spot, index, number)?,
                }
            }
        }
        self.meanings.insert(instruction.result_id?, Meaning::Pointer(Rc::new(pointer)));
        Some(())
    }

    pub(super) fn step_in_cells(&mut self, cells: &mut Cells, index: Id) -> Option<()> {
        let step = self.splits.step(cells.ty, self.program.bits(index))?;
        self.spend(step.offsets.len() * cells.offsets.len() / CELLS_PER_EFFORT)?;
        if !step.is_exact {
            cells.indices.push(index);
        }
        if !self.program.facts(index).may_be_constant && self.is_a(cells.ty, Op::TypeArray) {
            // An array whose elements are not followed one by one is a long one.
            let length = self.splits.length(cells.ty).unwrap_or(usize::MAX);
            cells.elements = cells.elements.saturating_mul(length as u64);
        }
        let within = |start| step.offsets.iter().map(move |offset| start + offset);
        cells.offsets = cells.offsets.iter().flat_map(within).collect();
        cells.ty = step.ty;
        Some(())
    }

    fn is_a(&self, ty: Option<Word>, opcode: Op) -> bool {
        self.globals.definition(ty).is_ok_and(|definition| definition.class.opcode == opcode)
    }

    fn step_in_memory(&mut self, spot: &mut Spot, index: Id, number: Number) -> Option<()> {
        let known = self.program.bits(index);
        let is_component = self.is_a(spot.ty, Op::TypeVector);
        let is_element = self.is_a(spot.ty, Op::TypeArray);
        spot.ty = self.splits.step(spot.ty, known.or(Some(0)))?.ty;
        if let (true, Some(component)) = (is_component, known) {
            spot.part = usize::from(component as u8);
            return Some(());
        }
        let mut sum = Sum::default();
        self.add_to(&mut sum, index, 1, number, &mut { MOST_INDEX_STEPS });
        let mut offset = signed(sum.constant, number.bits) as u64;
        let is_word = self.splits.width(spot.ty) == WORD_BITS && self.splits.parts(spot.ty) == 1;
        let is_aligned = sum.factors.values().all(|factor| factor % WORDS_IN_A_LOAD == 0);
        if matches!(spot.space, Space::Shared(_)) && is_element && is_word && is_aligned {
            spot.part = (offset % WORDS_IN_A_LOAD) as usize;
            offset -= offset % WORDS_IN_A_LOAD;
        }
        let mut varying = self.constant(0);
        for ((_, term), factor) in sum.factors {
            let factor = self.constant(truncated(factor, number.bits));
            let multiple = self.binary(Op::IMul, number, term, factor);
            varying = self.binary(Op::IAdd, number, varying, multiple);
        }
        if !self.program.facts(varying).is_constant {
            spot.base = self.make(Code::Address, Number::NONE, &[spot.base, varying]);
        }
        let offset = self.constant(offset);
        spot.path = self.tuple(&[spot.path, varying, offset]);
        Some(())
    }

    fn add_to(&self, sum: &mut Sum, id: Id, factor: u64, number: Number, steps: &mut usize) {
        let program = &self.program;
        if let Some(bits) = program.bits(id) {
            sum.constant = sum.constant.wrapping_add(bits.wrapping_mul(factor));
            return;
        }
        *steps = steps.saturating_sub(1);
        let can_split = *steps > 0 && program.value(id).number == number;
        if can_split && let Some((left, right)) = program.pair(id, Op::IAdd) {
            self.add_to(sum, left, factor, number, steps);
            self.add_to(sum, right, factor, number, steps);
        } else if can_split && let Some((left, by)) = program.with_constant(id, Op::IMul) {
            self.add_to(sum, left, factor.wrapping_mul(by), number, steps);
        } else {
            let total = sum.factors.entry((program.open_scope(id), id)).or_default();
            *total = total.wrapping_add(factor);
        }
    }
}
