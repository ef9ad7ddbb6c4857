//! The loads whose place depends on what another load has brought.

use super::program::{Code, Id, Program, Space};

/// Which values of a program have an operand that comes from a buffer or from shared memory.
pub struct Lookups(Vec<bool>);

impl Lookups {
    pub fn of(program: &Program) -> Self {
        let mut lookups = Self(vec![false; program.values.len()]);
        // A value that is carried round a loop learns of its next round only in a later sweep.
        while lookups.spread(program) {}
        lookups
    }

    pub fn includes(&self, load: Id) -> bool {
        self.0[load]
    }

    fn spread(&mut self, program: &Program) -> bool {
        let mut has_grown = false;
        for id in 0..self.0.len() {
            let is_from_memory = |input: Id| {
                self.0[input] || matches!(program.value(input).code, Code::Load(Space::Buffer | Space::Shared(_)))
            };
            let has_such_operand = program.operands(id).iter().copied().any(is_from_memory);
            if !self.0[id] && (has_such_operand || program.next(id).is_some_and(is_from_memory)) {
                self.0[id] = true;
                has_grown = true;
            }
        }
        has_grown
    }
}
