//! Follows calls and branches, and joins the paths where they meet.

use super::frame::{Edge, Frame, Head};
use super::graph::Node;
use super::outline::{Outline, merge_of};
use super::places::{Arrival, Place, Way};
use super::terms::{Formula, Term};
use super::walk::{Parts, Value, Walk};
use crate::shader::spirv::word;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Op, Word};
use std::rc::Rc;

/// Bounds the recursion, as a damaged module's function can call itself.
const DEEPEST_CALL: usize = 64;
/// So many cells are copied in the time that it takes to add a node.
const CELLS_PER_EFFORT: usize = 8;

impl<'a> Walk<'a> {
    /// Gives the parts of the returned value.
    pub fn call(&mut self, function: Word, arguments: Vec<Value>) -> Option<Parts> {
        let outline = self.functions.get(&function).filter(|_| self.depth < DEEPEST_CALL)?.clone();
        for (parameter, argument) in outline.parameters.iter().zip(arguments) {
            self.define(parameter.result_id, argument)?;
        }
        let caller = self.head(false);
        let cells = self.here.cells.len();
        let mut frame = Frame { call: self.places.len(), ..Frame::default() };
        self.depth += 1;
        for position in 0..outline.blocks.len() {
            self.walk_block(&outline, position, &mut frame)?;
        }
        self.depth -= 1;
        if !frame.edges.is_empty() || !frame.loops.is_empty() {
            return None;
        }
        for edge in &mut frame.returns {
            edge.path.cells.truncate(cells);
        }
        let mut result = Rc::new([Node::NOTHING]) as Parts;
        if frame.returns.is_empty() {
            self.here.cells.resize(cells, Node::NOTHING);
            self.here.is_possible = false;
        } else {
            let returns = self.join(frame.returns)?;
            let values: Vec<Parts> = returns.into_iter().filter_map(|edge| edge.returned).collect();
            result = self.one_of(&values).unwrap_or(result);
        }
        if self.open_edges == caller.open_edges {
            self.here.guard = caller.guard;
        }
        self.here.place = caller.place;
        Some(result)
    }

    fn head(&self, is_loop: bool) -> Head {
        Head { guard: self.here.guard, place: self.here.place, open_edges: self.open_edges, is_loop }
    }

    fn walk_block(&mut self, outline: &Outline<'a>, position: usize, frame: &mut Frame) -> Option<()> {
        let block = outline.blocks[position];
        frame.label = block.label_id()?;
        if frame.loops.last().is_some_and(|open| open.merge == frame.label) {
            self.close_loop(frame)?;
        }
        let arrival = match frame.edges.remove(&frame.label) {
            Some(edges) => self.arrive(block, edges, frame)?,
            None if position == 0 => Arrival::With(self.here.place),
            None => return Some(()),
        };
        self.enter(frame, arrival);
        if let Some(merge) = merge_of(block) {
            let is_loop = merge.class.opcode == Op::LoopMerge;
            frame.heads.insert(word(merge, 0)?, self.head(is_loop));
            if is_loop {
                self.enter(frame, Arrival::Loop { before: self.here.place, test: None });
                frame.loops.push(self.open_loop(outline, position, word(merge, 0)?)?);
            }
        }
        let (last, body) = block.instructions.split_last()?;
        for instruction in body {
            self.operate(instruction)?;
        }
        self.leave(last, frame)
    }

    fn enter(&mut self, frame: &Frame, arrival: Arrival) {
        self.here.place = self.places.len();
        self.places.push(Place { block: Some(frame.label), call: frame.call, arrival });
    }

    fn arrive(&mut self, block: &dr::Block, edges: Vec<Edge>, frame: &mut Frame) -> Option<Arrival> {
        let ways = edges.iter().map(|edge| edge.way).collect();
        let edges = self.join(edges)?;
        for phi in block.instructions.iter().filter(|instruction| instruction.class.opcode == Op::Phi) {
            self.spend(edges.len() * phi.operands.len())?;
            let values: Option<Vec<Parts>> = edges.iter().map(|edge| self.incoming(phi, edge.from)).collect();
            let parts = self.one_of(&values?)?;
            self.define_parts(phi, &parts)?;
        }
        Some(match frame.heads.remove(&frame.label) {
            // No path has left the construct by another way, so its conditions do not decide what follows.
            Some(head) if head.open_edges == self.open_edges => {
                self.here.guard = head.guard;
                Arrival::With(head.place)
            }
            Some(head) if head.is_loop => Arrival::By(vec![Way::Perhaps { from: head.place }]),
            _ => Arrival::By(ways),
        })
    }

    /// The value that a phi takes from the block `from`.
    pub fn incoming(&self, phi: &Instruction, from: Word) -> Option<Parts> {
        let position = (0..phi.operands.len()).step_by(2).find(|position| word(phi, position + 1) == Some(from))?;
        self.parts(word(phi, position))
    }

    /// Goes on from where the edges meet, and gives back those that count.
    fn join(&mut self, mut edges: Vec<Edge>) -> Option<Vec<Edge>> {
        self.open_edges -= edges.len();
        self.here.is_possible = edges.iter().any(|edge| edge.path.is_possible);
        edges.retain(|edge| edge.path.is_possible == self.here.is_possible);
        let guards: Vec<Node> = edges.iter().map(|edge| edge.path.guard).collect();
        self.here.guard = if let [only] = guards[..] { only } else { self.graph.add(&guards) };
        let (first, others) = edges.split_first_mut()?;
        self.here.cells = std::mem::take(&mut first.path.cells);
        for other in others {
            for (cell, &theirs) in self.here.cells.iter_mut().zip(&other.path.cells) {
                if *cell != theirs {
                    *cell = self.graph.add(&[*cell, theirs, self.here.guard]);
                }
            }
        }
        Some(edges)
    }

    /// A value that is one of several, by the way that control came here.
    fn one_of(&mut self, values: &[Parts]) -> Option<Parts> {
        let (first, others) = values.split_first()?;
        let mut parts = first.to_vec();
        for other in others {
            for (part, &theirs) in parts.iter_mut().zip(other.iter()) {
                if *part != theirs {
                    *part = self.graph.add(&[*part, theirs, self.here.guard]);
                }
            }
        }
        Some(parts.into())
    }

    fn leave(&mut self, last: &Instruction, frame: &mut Frame) -> Option<()> {
        let always = Way::Always { from: self.here.place };
        match last.class.opcode {
            Op::Branch => {
                let edge = self.edge(frame, always)?;
                frame.edges.entry(word(last, 0)?).or_default().push(edge);
            }
            Op::BranchConditional => self.branch(last, frame)?,
            Op::Switch => self.switch(last, frame)?,
            Op::Return | Op::ReturnValue => {
                let mut edge = self.edge(frame, always)?;
                if last.class.opcode == Op::ReturnValue {
                    edge.returned = Some(self.parts(word(last, 0))?);
                }
                frame.returns.push(edge);
            }
            Op::Unreachable => {}
            _ => {
                self.effect(&[]);
                self.open_edges += 1;
            }
        }
        Some(())
    }

    fn edge(&mut self, frame: &Frame, way: Way) -> Option<Edge> {
        self.spend(self.here.cells.len() / CELLS_PER_EFFORT)?;
        self.open_edges += 1;
        Some(Edge { path: self.here.clone(), from: frame.label, way, returned: None })
    }

    /// An edge that is taken when `holds`, which is worked out from `condition`.
    fn conditional_edge(&mut self, frame: &Frame, condition: Node, holds: Option<Term>) -> Option<Edge> {
        let from = self.here.place;
        let way = holds.map_or(Way::Perhaps { from }, |holds| Way::When { from, holds });
        let mut edge = self.edge(frame, way)?;
        edge.path.guard = self.graph.add(&[self.here.guard, condition]);
        edge.path.is_possible &= self.terms.constant(holds) != Some(0);
        Some(edge)
    }

    fn branch(&mut self, branch: &Instruction, frame: &mut Frame) -> Option<()> {
        let condition = self.scalar(word(branch, 0))?;
        self.end_at(condition, |ends| &mut ends.conditions);
        let term = self.graph.term(condition);
        let targets = [word(branch, 1)?, word(branch, 2)?];
        for (side, holds) in [term, self.terms.not(term)].into_iter().enumerate() {
            let mut edge = self.conditional_edge(frame, condition, holds)?;
            if let Some(open) = frame.loops.last()
                && targets[1 - side] == open.merge
                && let Some(can_stay) = self.take_as_test(open, holds, targets[side])
            {
                edge.way = Way::Always { from: self.here.place };
                edge.path.is_possible &= can_stay;
            }
            frame.edges.entry(targets[side]).or_default().push(edge);
        }
        Some(())
    }

    fn switch(&mut self, switch: &Instruction, frame: &mut Frame) -> Option<()> {
        let selector = self.scalar(word(switch, 0))?;
        self.end_at(selector, |ends| &mut ends.conditions);
        let width = self.splits.width(self.type_of(word(switch, 0)));
        let mut is_default = Some(self.terms.add(Formula::Constant(1)));
        for case in switch.operands.get(2..)?.chunks(2) {
            let (bits, target) = match *case {
                [Operand::LiteralBit32(bits), Operand::IdRef(target)] => (bits.into(), target),
                [Operand::LiteralBit64(bits), Operand::IdRef(target)] => (bits, target),
                _ => return None,
            };
            let literal = self.terms.add(Formula::Constant(bits));
            let holds = self.terms.test(Op::IEqual, width, self.graph.term(selector), Some(literal));
            let fails = self.terms.not(holds);
            is_default = self.terms.test(Op::LogicalAnd, 1, is_default, fails);
            let edge = self.conditional_edge(frame, selector, holds)?;
            frame.edges.entry(target).or_default().push(edge);
        }
        let edge = self.conditional_edge(frame, selector, is_default)?;
        frame.edges.entry(word(switch, 1)?).or_default().push(edge);
        Some(())
    }
}
