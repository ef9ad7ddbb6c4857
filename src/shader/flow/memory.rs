//! Pointers, loads and stores.

use super::graph::Node;
use super::pointer::{Pointer, Root};
use super::terms::Formula;
use super::walk::{Parts, Value, Walk};
use crate::shader::spirv::{self, word};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{MemoryAccess, Op, Word};
use std::rc::Rc;

impl<'a> Walk<'a> {
    /// Data that is used as a pointer is an address.
    pub fn pointer(&self, id: Option<Word>) -> Option<Rc<Pointer>> {
        match self.value(id)? {
            Value::Pointer(pointer) => Some(pointer.clone()),
            Value::Data { parts, .. } => {
                Some(Rc::new(Pointer { address: *parts.first()?, ..Pointer::to(Root::Memory(self.addressed), None) }))
            }
        }
    }

    pub fn access_chain(&mut self, instruction: &Instruction) -> Option<()> {
        let mut pointer = Pointer::clone(&*self.pointer(word(instruction, 0))?);
        let is_followed = matches!(pointer.root, Root::Cells | Root::Shared | Root::Push(_));
        if is_followed && !matches!(instruction.class.opcode, Op::AccessChain | Op::InBoundsAccessChain) {
            return None;
        }
        for id in spirv::ids(instruction).skip(1) {
            let node = self.scalar(Some(id))?;
            pointer.address = self.graph.add(&[pointer.address, node]);
            if is_followed {
                self.step_into(&mut pointer, self.constant(node))?;
            }
            if pointer.root == Root::Cells
                && pointer.offsets.len() > 1
                && let Some(index) = self.graph.term(node)
            {
                self.indexing_loops.extend(self.terms.counters(index).map(|(_, place)| place));
            }
        }
        if let (Op::ImageTexelPointer, Root::Handle(contents)) = (instruction.class.opcode, pointer.root) {
            pointer.root = Root::Memory(contents);
            let coordinates = self.parts(word(instruction, 1))?;
            pointer.address = self.graph.add(&[&coordinates[..], &[pointer.address]].concat());
        }
        self.define(instruction.result_id, Value::Pointer(Rc::new(pointer)))
    }

    fn step_into(&mut self, pointer: &mut Pointer, index: Option<u64>) -> Option<()> {
        if let Root::Push(Some(start)) = pointer.root {
            pointer.root = Root::Push(self.splits.byte_offset(pointer.ty, index).map(|offset| start + offset));
        }
        let step = self.splits.step(pointer.ty, index)?;
        self.spend(step.offsets.len() * pointer.offsets.len())?;
        let within = |start| step.offsets.iter().map(move |offset| start + offset);
        pointer.offsets = pointer.offsets.iter().flat_map(within).collect();
        pointer.is_exact &= step.is_exact;
        pointer.ty = step.ty;
        Some(())
    }

    pub fn load(&mut self, instruction: &'a Instruction) -> Option<()> {
        let pointer = self.pointer(word(instruction, 0))?;
        let parts = self.read(&pointer)?;
        let parts = self.define_parts(instruction, &parts)?;
        if matches!(pointer.root, Root::Shared | Root::Memory(_)) {
            let is_volatile = |operand: &Operand| matches!(operand, Operand::MemoryAccess(access) if access.contains(MemoryAccess::VOLATILE));
            if self.has_volatile || instruction.operands.iter().any(is_volatile) {
                self.effect(&parts);
            }
            self.record(instruction, parts);
        }
        Some(())
    }

    pub fn store(&mut self, instruction: &'a Instruction) -> Option<()> {
        let pointer = self.pointer(word(instruction, 0))?;
        let parts = match instruction.class.opcode {
            Op::CopyMemory => self.read(&*self.pointer(word(instruction, 1))?)?,
            _ => self.parts(word(instruction, 1))?,
        };
        let stored = self.write(&pointer, &parts)?;
        if pointer.root != Root::Cells || instruction.class.opcode == Op::CopyMemory {
            self.record(instruction, stored);
        }
        Some(())
    }

    /// The parts that a pointer leads to, or one that stands for them all.
    pub fn read(&mut self, pointer: &Pointer) -> Option<Parts> {
        let count = self.splits.parts(pointer.ty);
        match pointer.root {
            Root::Cells if pointer.is_exact && pointer.address == Node::NOTHING => {
                Some(self.here.cells.get(*pointer.offsets.first()?..)?.get(..count)?.into())
            }
            Root::Cells | Root::Shared => self.read_cells(pointer, count),
            Root::Memory(contents) => {
                self.end_at(pointer.address, |ends| &mut ends.addresses);
                self.end_at(contents, |ends| &mut ends.reads);
                Some(Rc::new([self.graph.add(&[contents, pointer.address])]))
            }
            Root::Handle(contents) => Some(Rc::new([self.graph.add(&[contents, pointer.address])])),
            Root::Push(Some(start)) if self.splits.width(pointer.ty) >= 8 => {
                let bytes = self.splits.width(pointer.ty) as usize / 8;
                let mut parts = Vec::new();
                for part in 0..count {
                    let term = self.terms.add(Formula::Push { offset: start + part * bytes, bytes });
                    parts.push(self.graph.add_known(&[pointer.address], Some(term)));
                }
                Some(parts.into())
            }
            Root::Push(_) | Root::Input => Some(Rc::new([self.graph.add(&[pointer.address])])),
        }
    }

    fn read_cells(&mut self, pointer: &Pointer, count: usize) -> Option<Parts> {
        let is_shared = pointer.root == Root::Shared;
        if is_shared {
            self.end_at(pointer.address, |ends| &mut ends.addresses);
        }
        let cells = if is_shared { &self.shared } else { &self.here.cells };
        let mut parts = Vec::new();
        for part in 0..count {
            let term =
                if pointer.is_exact { self.graph.term(*cells.get(pointer.offsets.first()? + part)?) } else { None };
            let node = self.graph.add_known(&[pointer.address], term);
            for offset in &pointer.offsets {
                self.graph.link(node, *cells.get(offset + part)?);
            }
            parts.push(node);
        }
        Some(parts.into())
    }

    /// Gives the nodes that are needed if the store is.
    pub fn write(&mut self, pointer: &Pointer, parts: &[Node]) -> Option<Parts> {
        if pointer.root != Root::Cells {
            self.end_at(pointer.address, |ends| &mut ends.addresses);
        }
        if !matches!(pointer.root, Root::Cells | Root::Shared) {
            let effect = self.effect(&[parts, &[pointer.address]].concat());
            if let (Root::Memory(contents), true) = (pointer.root, self.here.is_possible) {
                self.graph.link(contents, effect);
                self.ends.stored.push(contents);
            }
            return Some(Rc::new([effect]));
        }
        let parts = self.fitted(parts, self.splits.parts(pointer.ty));
        if pointer.root == Root::Shared {
            return self.write_shared(pointer, &parts);
        }
        for offset in &pointer.offsets {
            for (cell, &part) in self.here.cells.get_mut(*offset..)?.iter_mut().zip(parts.iter()) {
                *cell = if pointer.is_exact { part } else { self.graph.add(&[*cell, part, pointer.address]) };
            }
        }
        Some(parts)
    }

    /// Any invocation may read it, at any time.
    fn write_shared(&mut self, pointer: &Pointer, parts: &[Node]) -> Option<Parts> {
        let stored: Parts =
            parts.iter().map(|&part| self.graph.add(&[part, pointer.address, self.here.guard])).collect();
        if self.has_volatile {
            self.effect(&stored);
        }
        if self.here.is_possible {
            for offset in &pointer.offsets {
                for (&cell, &node) in self.shared.get(*offset..)?.iter().zip(stored.iter()) {
                    self.graph.link(cell, node);
                }
            }
        }
        Some(stored)
    }

    /// A pointer to all of shared memory in place of one into it, for an instruction that reaches past its element.
    pub fn widened(&self, pointer: &Pointer) -> Pointer {
        let mut wide = Pointer { is_exact: false, ..pointer.clone() };
        if pointer.root == Root::Shared {
            wide.ty = None;
            wide.offsets = (0..self.shared.len()).collect();
        }
        wide
    }
}
