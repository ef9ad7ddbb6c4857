//! Follows calls and branches, and joins the paths where they meet.

use super::frame::{Edge, Frame, Head};
use super::graph::Node;
use super::outline::{Outline, merge_of};
use super::places::{Arrival, Place, Way};
use super::terms::{Formula, Term};
use super::walk::{INSTRUCTION_EFFORT, Parts, Value, Walk};
use crate::shader::spirv::word;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Op, Word};
use std::ops::Range;
use std::rc::Rc;

/// Bounds the recursion, as a damaged module's function can call itself.
const DEEPEST_CALL: usize = 64;
/// So many cells are copied in the time that it takes to add a node.
const CELLS_PER_EFFORT: usize = 8;

impl<'a> Walk<'a> {
    /// Gives the parts of the returned value.
    pub fn call(&mut self, function: Word, arguments: Vec<Value>) -> Option<Parts> {
        if self.depth >= DEEPEST_CALL {
            return None;
        }
        let outline = self.functions.get(&function)?.clone();
        for (parameter, argument) in outline.parameters.iter().zip(arguments) {
            self.define(parameter.result_id, argument)?;
        }
        let caller = self.head(false);
        let cells = self.here.cells.len();
        let mut frame = Frame { call: self.places.len(), ..Frame::default() };
        self.depth += 1;
        self.walk_blocks(&outline, 0..outline.blocks.len(), &mut frame)?;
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

    pub fn head(&self, is_loop: bool) -> Head {
        Head { guard: self.here.guard, place: self.here.place, open_edges: self.open_edges, is_loop }
    }

    pub fn walk_blocks(&mut self, outline: &Outline<'a>, mut positions: Range<usize>, frame: &mut Frame) -> Option<()> {
        while let Some(position) = positions.next() {
            let block = outline.blocks[position];
            let label = block.label_id()?;
            if frame.loops.last().is_some_and(|open| open.merge == label) {
                self.close_loop(frame)?;
            }
            if position > 0 && !frame.edges.contains_key(&label) {
                continue;
            }
            if let Some(&rounds) = self.rounds_to_walk.get(&self.site(label)) {
                let merge = word(merge_of(block)?, 0);
                positions.start = positions.find(|later| outline.blocks[*later].label_id() == merge)?;
                self.unroll(outline, position..positions.start, rounds, frame)?;
            } else {
                self.enter_block(outline, position, frame)?;
                self.open_construct(outline, position, frame)?;
                self.walk_instructions(block, frame)?;
            }
        }
        Some(())
    }

    pub fn enter_block(&mut self, outline: &Outline<'a>, position: usize, frame: &mut Frame) -> Option<()> {
        let block = outline.blocks[position];
        frame.label = block.label_id()?;
        let arrival = match frame.edges.remove(&frame.label) {
            Some(edges) => self.arrive(block, edges, frame)?,
            None => Arrival::With(self.here.place),
        };
        self.enter(frame, arrival);
        Some(())
    }

    /// Starts the selection or the loop that the block is the head of, if any.
    fn open_construct(&mut self, outline: &Outline<'a>, position: usize, frame: &mut Frame) -> Option<()> {
        let Some(merge) = merge_of(outline.blocks[position]) else { return Some(()) };
        let is_loop = merge.class.opcode == Op::LoopMerge;
        frame.heads.insert(word(merge, 0)?, self.head(is_loop));
        if is_loop {
            self.enter(frame, Arrival::Loop { before: self.here.place, test: None });
            self.loop_sites.insert(self.here.place, self.site(frame.label));
            frame.loops.push(self.open_loop(outline, position, word(merge, 0)?, true)?);
        }
        Some(())
    }

    pub fn walk_instructions(&mut self, block: &'a dr::Block, frame: &mut Frame) -> Option<()> {
        let (last, body) = block.instructions.split_last()?;
        self.spend(INSTRUCTION_EFFORT)?;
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
        // One phi may take what another held in the round before, so none is defined until all are read.
        let mut phis = Vec::new();
        for phi in block.instructions.iter().filter(|instruction| instruction.class.opcode == Op::Phi) {
            self.spend(edges.len() * phi.operands.len())?;
            let values: Option<Vec<Parts>> = edges.iter().map(|edge| self.incoming(phi, edge.from)).collect();
            phis.push((phi, self.one_of(&values?)?));
        }
        for (phi, parts) in phis {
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
                self.send(edge, word(last, 0)?, frame);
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

    fn send(&mut self, edge: Edge, target: Word, frame: &mut Frame) {
        if edge.path.is_possible || self.rounds_to_walk.is_empty() {
            frame.edges.entry(target).or_default().push(edge);
        } else {
            self.open_edges -= 1;
        }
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
            self.send(edge, targets[side], frame);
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
            self.send(edge, target, frame);
        }
        let edge = self.conditional_edge(frame, selector, is_default)?;
        self.send(edge, word(switch, 1)?, frame);
        Some(())
    }
}
