//! The loads whose place depends on what another load has brought.

use super::program::{Code, Id, Program, Space};

/// Which values of a program come from a buffer or from shared memory.
pub struct Lookups<'a> {
    program: &'a Program,
    is_from_memory: Vec<bool>,
}

impl<'a> Lookups<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut lookups = Self { program, is_from_memory: vec![false; program.values.len()] };
        // A value that is carried round a loop learns of its next round only in a later sweep.
        while lookups.spread() {}
        lookups
    }

    pub fn includes(&self, load: Id) -> bool {
        self.program.operands(load).iter().any(|input| self.is_from_memory[*input])
    }

    fn spread(&mut self) -> bool {
        let mut has_grown = false;
        for id in 0..self.is_from_memory.len() {
            let is_load = matches!(self.program.value(id).code, Code::Load(Space::Buffer | Space::Shared(_)));
            let is_carried = self.program.next(id).is_some_and(|next| self.is_from_memory[next]);
            if !self.is_from_memory[id] && (is_load || is_carried || self.includes(id)) {
                self.is_from_memory[id] = true;
                has_grown = true;
            }
        }
        has_grown
    }
}
