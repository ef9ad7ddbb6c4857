//! The instructions that move or combine the components of vectors and matrices.

use super::pointer::Cells;
use super::{Parts, Translator};
use crate::shader::machine::program::{Id, Number, UNDEFINED};
use crate::shader::spirv::word;
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

impl Translator<'_> {
    /// Extracts from a composite or inserts into one, by way of a variable that holds it for the moment.
    pub(super) fn pick(&mut self, instruction: &Instruction) -> Option<()> {
        let opcode = instruction.class.opcode;
        let (composite, inserted, first_index) = match opcode {
            Op::CompositeInsert => (1, Some(0), 2),
            Op::VectorInsertDynamic => (0, Some(1), 2),
            _ => (0, None, 1),
        };
        let start = self.cells.len();
        let whole = self.parts(instruction, composite)?;
        self.cells.extend(whole.iter());
        let ty = self.type_of(word(instruction, composite));
        let mut cells = Cells { ty, offsets: vec![start], indices: Vec::new(), elements: 1 };
        for position in first_index..instruction.operands.len() {
            let index = match opcode {
                Op::CompositeExtract | Op::CompositeInsert => self.constant(word(instruction, position)?.into()),
                _ => self.scalar(instruction, position)?,
            };
            self.step_in_cells(&mut cells, index)?;
        }
        let parts = match inserted {
            Some(position) => {
                let inserted = self.parts(instruction, position)?;
                self.write_cells(&cells, &inserted)?;
                self.cells[start..].into()
            }
            None => self.read_cells(&cells)?,
        };
        self.cells.truncate(start);
        self.define(instruction, &parts)
    }

    pub(super) fn shuffle(&mut self, instruction: &Instruction) -> Option<()> {
        let both = [self.parts(instruction, 0)?, self.parts(instruction, 1)?].concat();
        let component = |position| both.get(word(instruction, position)? as usize).copied();
        let parts: Vec<Id> = (2..instruction.operands.len()).map(|at| component(at).unwrap_or(UNDEFINED)).collect();
        self.define(instruction, &parts)
    }

    /// The `count` parts of a product or a length; none for any other instruction.
    pub(super) fn across_components(
        &mut self,
        opcode: Op,
        function: Option<Glsl>,
        number: Number,
        operands: &[Parts],
        count: usize,
    ) -> Option<Vec<Id>> {
        match (opcode, function, operands) {
            (Op::Dot | Op::VectorTimesMatrix, _, [left, right]) => self.product(number, left, right, 1),
            (Op::MatrixTimesVector, _, [left, right]) => self.product(number, left, right, count),
            (Op::OuterProduct, _, [left, right]) => self.product(number, left, right, left.len()),
            // The operands have m·k and k·n components, and the result has m·n.
            (Op::MatrixTimesMatrix, _, [left, right]) => {
                self.product(number, left, right, (left.len() * count / right.len()).isqrt())
            }
            (_, Some(Glsl::Length), [vector]) => Some(vec![self.length(number, vector)?]),
            (_, Some(Glsl::Distance), [from, to]) => {
                let between: Vec<Id> =
                    from.iter().zip(to.iter()).map(|(from, to)| self.binary(Op::FSub, number, *from, *to)).collect();
                Some(vec![self.length(number, &between)?])
            }
            (_, Some(Glsl::Normalize), [vector]) => {
                let length = self.length(number, vector)?;
                Some(vector.iter().map(|part| self.binary(Op::FDiv, number, *part, length)).collect())
            }
            (_, Some(Glsl::Cross), [left, right]) if left.len() == 3 && right.len() == 3 => {
                let mut parts = Vec::new();
                for (next, last) in [(1, 2), (2, 0), (0, 1)] {
                    let forward = self.binary(Op::FMul, number, left[next], right[last]);
                    let backward = self.binary(Op::FMul, number, left[last], right[next]);
                    parts.push(self.binary(Op::FSub, number, forward, backward));
                }
                Some(parts)
            }
            _ => None,
        }
    }

    /// Of two matrices that are given column by column, of which the left has `rows`.
    fn product(&mut self, number: Number, left: &[Id], right: &[Id], rows: usize) -> Option<Vec<Id>> {
        let inner = left.len().checked_div(rows).filter(|inner| *inner > 0)?;
        let mut parts = Vec::new();
        for column in right.chunks(inner) {
            for row in 0..rows {
                let mut sum = self.constant(0);
                for (step, &factor) in column.iter().enumerate() {
                    let term = self.binary(Op::FMul, number, left[step * rows + row], factor);
                    sum = self.binary(Op::FAdd, number, sum, term);
                }
                parts.push(sum);
            }
        }
        Some(parts)
    }

    fn length(&mut self, number: Number, vector: &[Id]) -> Option<Id> {
        let square = *self.product(number, vector, vector, 1)?.first()?;
        Some(self.transcendental(Glsl::Sqrt, number, square))
    }
}
