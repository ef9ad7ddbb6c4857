//! Follows calls and branches, and joins the variables where ways meet.

use super::{CELLS_PER_EFFORT, GUARD, Meaning, Parts, Translator};
use crate::shader::flow::{Outline, merge_of};
use crate::shader::machine::program::{Code, Detail, Id, Join, Number, Place, UNDEFINED, Way};
use crate::shader::spirv::{self, word};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Op, Word};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

/// Bounds the recursion, as a damaged module's function can call itself.
const DEEPEST_NESTING: usize = 64;

/// A branch or a return on its way.
#[derive(Clone)]
pub struct Edge {
    pub cells: Vec<Id>,
    pub way: Way,
}

/// A phi is taken as a variable that the branches to its block write.
struct Phi<'a> {
    instruction: &'a Instruction,
    cells: Range<usize>,
}

/// How things stood at the head of a selection or a loop.
#[derive(Clone, Copy)]
pub struct Head {
    guard: Id,
    open_edges: usize,
}

/// One call of a function.
pub struct Frame<'a> {
    pub outline: Rc<Outline<'a>>,
    /// By the label that they go to.
    pub edges: HashMap<Word, Vec<Edge>>,
    pub returns: Vec<Edge>,
    /// By the label of their merge block.
    pub heads: HashMap<Word, Head>,
    /// By the label of their block.
    phis: HashMap<Word, Vec<Phi<'a>>>,
    /// The cells of the returned value.
    result: Range<usize>,
    caller: Option<usize>,
}

impl Frame<'_> {
    fn open_edges(&self) -> usize {
        self.returns.len() + self.edges.values().map(Vec::len).sum::<usize>()
    }

    /// Notes the start of the construct that ends at `merge`.
    pub fn open(&mut self, merge: Word, guard: Id) {
        self.heads.insert(merge, Head { guard, open_edges: self.open_edges() });
    }
}

impl<'a> Translator<'a> {
    pub(super) fn function_call(&mut self, instruction: &Instruction) -> Option<()> {
        let arguments = spirv::ids(instruction).skip(1).map(|id| self.meanings.get(&id).cloned());
        let arguments = arguments.collect::<Option<_>>()?;
        let outer = (self.line, self.place, self.call_number);
        let next_number = self.calls.len() + 1;
        self.call_number = *self.calls.entry((self.call_number, instruction.result_id?)).or_insert(next_number);
        let result = self.call(word(instruction, 0)?, arguments, instruction.result_type)?;
        (self.line, self.place, self.call_number) = outer;
        self.define(instruction, &result)
    }

    /// Gives the parts of the returned value, whose type is `ty`.
    pub(super) fn call(&mut self, function: Word, arguments: Vec<Meaning>, ty: Option<Word>) -> Option<Parts> {
        let outline = self.functions.get(&function)?.clone();
        for (parameter, argument) in outline.parameters.iter().zip(arguments) {
            self.meanings.insert(parameter.result_id?, argument);
        }
        let outer = (self.cells[GUARD], self.cells.len());
        let first_place = self.program.places.len();
        let mut frame = Frame {
            result: self.new_cells(ty)?,
            phis: self.phis_of(&outline)?,
            outline,
            edges: HashMap::new(),
            returns: Vec::new(),
            heads: HashMap::new(),
            caller: first_place.checked_sub(1).map(|_| self.place),
        };
        let start = self.edge(false, true)?;
        frame.edges.insert(frame.outline.blocks.first()?.label_id()?, vec![start]);
        self.follow(0..frame.outline.blocks.len(), &mut frame)?;
        if !frame.edges.is_empty() {
            return None;
        }
        self.place = first_place;
        if frame.returns.is_empty() {
            self.cells = vec![UNDEFINED; frame.result.end];
        } else {
            for edge in &mut frame.returns {
                edge.cells.truncate(frame.result.end);
            }
            self.join(frame.returns)?;
        }
        let result = self.cells.get(frame.result)?.into();
        self.cells[GUARD] = outer.0;
        self.cells.truncate(outer.1);
        Some(result)
    }

    pub(super) fn new_cells(&mut self, ty: Option<Word>) -> Option<Range<usize>> {
        let cells = self.cells.len()..self.cells.len() + self.splits.parts(ty);
        self.spend(cells.len() / CELLS_PER_EFFORT)?;
        self.cells.resize(cells.end, UNDEFINED);
        Some(cells)
    }

    fn phis_of(&mut self, outline: &Outline<'a>) -> Option<HashMap<Word, Vec<Phi<'a>>>> {
        let mut phis: HashMap<_, Vec<_>> = HashMap::new();
        for block in &outline.blocks {
            self.spend(1 + block.instructions.len() / CELLS_PER_EFFORT)?;
            for instruction in block.instructions.iter().filter(|instruction| instruction.class.opcode == Op::Phi) {
                let cells = self.new_cells(instruction.result_type)?;
                phis.entry(block.label_id()?).or_default().push(Phi { instruction, cells });
            }
        }
        Some(phis)
    }

    /// Translates those of the blocks at `positions` that control can get to.
    pub(super) fn follow(&mut self, mut positions: Range<usize>, frame: &mut Frame<'a>) -> Option<()> {
        self.depth += 1;
        if self.depth > DEEPEST_NESTING {
            return None;
        }
        while let Some(position) = positions.next() {
            let block = frame.outline.blocks[position];
            let Some(edges) = frame.edges.remove(&block.label_id()?) else { continue };
            match merge_of(block).filter(|merge| merge.class.opcode == Op::LoopMerge) {
                Some(merge) => {
                    let is_merge = |later: &usize| frame.outline.blocks[*later].label_id() == word(merge, 0);
                    positions.start = positions.clone().find(is_merge)?;
                    self.repeat(position..positions.start, merge, edges, frame)?;
                }
                None => {
                    self.enter(block, frame)?;
                    self.join(edges)?;
                    self.close_construct(block, frame);
                    self.instructions(block, frame)?;
                }
            }
        }
        self.depth -= 1;
        Some(())
    }

    pub(super) fn enter(&mut self, block: &dr::Block, frame: &Frame) -> Option<()> {
        self.place = self.program.places.len();
        self.line = None;
        let block = *self.positions.get(&block.label_id()?)?;
        self.program.places.push(Place { block, caller: frame.caller, scope: self.scope });
        Some(())
    }

    /// If no way has left the construct that ends here, its conditions do not decide what follows.
    pub(super) fn close_construct(&mut self, block: &dr::Block, frame: &mut Frame) {
        if let Some(head) = block.label_id().and_then(|label| frame.heads.remove(&label))
            && head.open_edges == frame.open_edges()
        {
            self.cells[GUARD] = head.guard;
        }
    }

    pub(super) fn instructions(&mut self, block: &'a dr::Block, frame: &mut Frame<'a>) -> Option<()> {
        let label = block.label_id()?;
        for phi in frame.phis.get(&label).into_iter().flatten() {
            let parts = self.cells.get(phi.cells.clone())?.to_vec();
            self.define(phi.instruction, &parts)?;
        }
        let (last, body) = block.instructions.split_last()?;
        self.spend(block.instructions.len())?;
        for instruction in body {
            if instruction.class.opcode == Op::SelectionMerge {
                frame.open(word(instruction, 0)?, self.cells[GUARD]);
            }
            self.operate(instruction)?;
        }
        self.leave(label, last, frame)
    }

    /// Goes on from where the edges meet.
    pub(super) fn join(&mut self, mut edges: Vec<Edge>) -> Option<()> {
        if edges.len() == 1 {
            self.cells = edges.pop()?.cells;
            return Some(());
        }
        let count = edges.iter().map(|edge| edge.cells.len()).min()?;
        self.spend(edges.len() * (1 + count / CELLS_PER_EFFORT))?;
        let join = Rc::new(Join { place: self.place, ways: edges.iter().map(|edge| edge.way).collect() });
        let guards: Vec<Id> = edges.iter().map(|edge| edge.cells[GUARD]).collect();
        let conditions: Vec<Id> = guards.iter().map(|guard| self.condition_of(*guard)).collect();
        let conditions = self.tuple(&conditions);
        self.cells = edges[0].cells[..count].to_vec();
        self.cells[GUARD] = self.tuple(&guards);
        for cell in GUARD + 1..count {
            if edges[1..].iter().all(|edge| edge.cells[cell] == self.cells[cell]) {
                continue;
            }
            let mut inputs: Vec<Id> = edges.iter().map(|edge| edge.cells[cell]).collect();
            let defined = *inputs.iter().max()?;
            if inputs.iter().all(|input| [UNDEFINED, defined].contains(input)) {
                self.cells[cell] = defined;
                continue;
            }
            inputs.push(conditions);
            let choice = self.make(Code::Choice, Number::NONE, &inputs);
            let facts = &self.program.values;
            self.program.values[choice].may_be_constant = inputs.iter().all(|input| facts[*input].may_be_constant);
            self.program.values[choice].detail = Detail::Choice(join.clone());
            self.cells[cell] = choice;
        }
        Some(())
    }

    fn condition_of(&self, guard: Id) -> Id {
        let value = self.program.value(guard);
        if value.code == Code::Branch { value.inputs[0] } else { guard }
    }

    fn leave(&mut self, label: Word, last: &Instruction, frame: &mut Frame) -> Option<()> {
        let targets = match last.class.opcode {
            Op::Branch => vec![word(last, 0)?],
            Op::BranchConditional | Op::Switch => self.targets(last)?,
            Op::Return | Op::ReturnValue => {
                if last.class.opcode == Op::ReturnValue {
                    let parts = self.parts(last, 0)?;
                    self.set_cells(frame.result.clone(), &parts)?;
                }
                frame.returns.push(self.edge(false, true)?);
                return Some(());
            }
            Op::Unreachable => return Some(()),
            _ => return self.opaque(last),
        };
        for (position, &target) in targets.iter().enumerate() {
            for phi in frame.phis.get(&target).into_iter().flatten() {
                let mut pairs = (0..phi.instruction.operands.len()).step_by(2);
                let ours = pairs.find(|first| word(phi.instruction, first + 1) == Some(label))?;
                let parts = self.parts(phi.instruction, ours)?;
                self.set_cells(phi.cells.clone(), &parts)?;
            }
            let edge = self.edge(targets.len() > 1, position + 1 == targets.len())?;
            frame.edges.entry(target).or_default().push(edge);
        }
        Some(())
    }

    pub(super) fn set_cells(&mut self, cells: Range<usize>, parts: &[Id]) -> Option<()> {
        let parts = self.fitted(parts, cells.len());
        self.cells.get_mut(cells)?.copy_from_slice(&parts);
        Some(())
    }

    /// Where a conditional branch or a switch can go. If that is not known, it becomes the guard.
    fn targets(&mut self, branch: &Instruction) -> Option<Vec<Word>> {
        let condition = self.scalar(branch, 0)?;
        let Some(bits) = self.program.bits(condition) else {
            self.cells[GUARD] = self.pin(Code::Branch, &[condition, self.cells[GUARD]]);
            return Some(spirv::ids(branch).skip(1).collect());
        };
        if branch.class.opcode == Op::BranchConditional {
            return Some(vec![word(branch, if bits == 0 { 2 } else { 1 })?]);
        }
        for case in branch.operands.get(2..)?.chunks(2) {
            match *case {
                [Operand::LiteralBit32(literal), Operand::IdRef(target)] if u64::from(literal) == bits => {
                    return Some(vec![target]);
                }
                [Operand::LiteralBit64(literal), Operand::IdRef(target)] if literal == bits => {
                    return Some(vec![target]);
                }
                _ => {}
            }
        }
        Some(vec![word(branch, 1)?])
    }

    /// The last edge from a block takes the cells with it.
    fn edge(&mut self, is_conditional: bool, is_last: bool) -> Option<Edge> {
        let way = Way { from: self.place, is_conditional };
        if is_last {
            return Some(Edge { cells: std::mem::take(&mut self.cells), way });
        }
        self.spend(self.cells.len() / CELLS_PER_EFFORT)?;
        Some(Edge { cells: self.cells.clone(), way })
    }
}
