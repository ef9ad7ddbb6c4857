//! Loads and stores, of variables and of memory.

use super::pointer::{Cells, Pointer, Spot};
use super::{CELLS_PER_EFFORT, GUARD, Parts, Translator};
use crate::shader::machine::program::{Code, Detail, Id, Number, Space};
use crate::shader::mix::{Mix, Operation};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{MemoryAccess, Op};

/// An index into an array of so many elements becomes selects.
const MOST_SELECTED: u64 = 4;
/// A register's, which is the least that a scalar takes in scratch memory unless its type is narrower.
const REGISTER_BYTES: f64 = 4.0;

impl Translator<'_> {
    pub(super) fn load(&mut self, instruction: &Instruction) -> Option<()> {
        let pointer = self.pointer(instruction, 0)?;
        let parts = self.read(&pointer, instruction, self.splits.parts(instruction.result_type))?;
        self.define(instruction, &parts)
    }

    pub(super) fn store(&mut self, instruction: &Instruction) -> Option<()> {
        let parts = if instruction.class.opcode == Op::CopyMemory {
            let source = self.pointer(instruction, 1)?;
            let (Pointer::Cells(Cells { ty, .. }) | Pointer::Memory(Spot { ty, .. })) = *source;
            self.read(&source, instruction, self.splits.parts(ty))?
        } else {
            self.parts(instruction, 1)?
        };
        match &*self.pointer(instruction, 0)? {
            Pointer::Cells(cells) => self.write_cells(cells, &parts),
            Pointer::Memory(spot) => {
                let mut written = self.costs.of(instruction);
                written[Operation::BufferLoad] = 0.0;
                written[Operation::SharedLoad] = 0.0;
                let inputs = [&[self.spot_as_value(spot)], &parts[..]].concat();
                self.effect(spot.space, &inputs, &written);
                self.cells[spot.version] = self.pin(Code::Version, &inputs);
                Some(())
            }
        }
    }

    /// Something that must happen whenever control gets here.
    pub(super) fn effect(&mut self, space: Space, inputs: &[Id], written: &Mix) -> Id {
        let guard = self.tuple(&[self.cells[GUARD]]);
        let effect = self.pin(Code::Effect(space), &[inputs, &[guard]].concat());
        self.weigh(effect, written, 1)
    }

    fn read(&mut self, pointer: &Pointer, instruction: &Instruction, count: usize) -> Option<Parts> {
        match pointer {
            Pointer::Cells(cells) => self.read_cells(cells),
            Pointer::Memory(spot) => self.read_memory(spot, instruction, count),
        }
    }

    fn read_memory(&mut self, spot: &Spot, instruction: &Instruction, count: usize) -> Option<Parts> {
        let mut written = if spot.space == Space::Constant { Mix::default() } else { self.costs.of(instruction) };
        written[Operation::BufferStore] = 0.0;
        written[Operation::SharedStore] = 0.0;
        // Only the costs tell a uniform block from a buffer.
        let space = if written == Mix::default() { Space::Constant } else { spot.space };
        let is_marked = |operand: &Operand| matches!(operand, Operand::MemoryAccess(access) if access.contains(MemoryAccess::VOLATILE));
        let is_volatile = space != Space::Constant && (self.has_volatile || instruction.operands.iter().any(is_marked));
        if is_volatile {
            self.cells[spot.version] = self.pin(Code::Version, &[]);
        }
        let version = *self.cells.get(spot.version)?;
        if self.program.value(version).code == Code::Version {
            let here = self.spot_as_value(spot);
            if let Some((&stored_at, parts)) = self.program.value(version).inputs.split_first()
                && stored_at == here
                && parts.len() == count
            {
                return Some(parts.into());
            }
        }
        let load = self.make(Code::Load(space), Number::NONE, &[version, spot.base, spot.path]);
        let mut parts = Vec::new();
        for part in spot.part..spot.part + count {
            let part = self.make(Code::Part(part), Number::NONE, &[load]);
            parts.push(self.weigh(part, &written, count));
        }
        self.spend(0)?;
        Some(parts.into())
    }

    pub(super) fn read_cells(&mut self, cells: &Cells) -> Option<Parts> {
        let count = self.splits.parts(cells.ty);
        if cells.indices.is_empty() {
            return Some(self.cells.get(*cells.offsets.first()?..)?.get(..count)?.into());
        }
        let mut parts = Vec::new();
        for part in 0..count {
            let mut inputs = vec![self.tuple(&cells.indices)];
            for offset in &cells.offsets {
                inputs.push(*self.cells.get(offset + part)?);
            }
            self.spend(inputs.len() / CELLS_PER_EFFORT)?;
            let is_table = inputs[1..].iter().all(|input| self.program.facts(*input).is_constant);
            inputs.dedup();
            // Several parts may be read from cells that one store by an index has given the same value.
            inputs.push(self.constant((cells.offsets.first()? + part) as u64));
            let value = self.make(Code::Indexed, Number::NONE, &inputs);
            self.program.values[value].detail = self.indexing(cells, is_table);
            parts.push(value);
        }
        Some(parts.into())
    }

    pub(super) fn write_cells(&mut self, cells: &Cells, parts: &[Id]) -> Option<()> {
        let count = self.splits.parts(cells.ty);
        if cells.indices.is_empty() {
            let start = *cells.offsets.first()?;
            return self.set_cells(start..start + count, parts);
        }
        for (part, &new) in self.fitted(parts, count).iter().enumerate() {
            let mut inputs = vec![self.tuple(&cells.indices), new];
            for offset in &cells.offsets {
                inputs.push(*self.cells.get(offset + part)?);
            }
            self.spend(inputs.len() / CELLS_PER_EFFORT)?;
            inputs.dedup();
            let value = self.make(Code::Indexed, Number::NONE, &inputs);
            self.program.values[value].detail = self.indexing(cells, false);
            for offset in &cells.offsets {
                self.cells[offset + part] = value;
            }
        }
        Some(())
    }

    /// What it takes to move one scalar by an index. A table of constants lies in constant memory.
    fn indexing(&self, cells: &Cells, is_table: bool) -> Detail {
        let (scratch_bytes, instructions) = match self.number(cells.ty).bits {
            _ if cells.indices.iter().all(|index| self.program.facts(*index).may_be_constant) => (0.0, 0.0),
            _ if is_table => (0.0, 1.0),
            _ if cells.elements <= MOST_SELECTED => (0.0, cells.offsets.len().min(MOST_SELECTED as usize) as f64),
            0 | 1 => (REGISTER_BYTES, 1.0),
            bits => (f64::from(bits / 8), 1.0),
        };
        Detail::Indexed { scratch_bytes, instructions }
    }
}
