//! The values that a loop carries from one round to the next.

use super::frame::{Edge, Frame, OpenLoop};
use super::graph::Node;
use super::outline::Outline;
use super::places::{Arrival, Test};
use super::pointer::Root;
use super::terms::{Formula, Term};
use super::walk::{Value, Walk};
use rspirv::spirv::{Op, Word};
use std::collections::BTreeSet;

impl<'a> Walk<'a> {
    /// Starts the loop whose header is the block at `position`. Unless it `repeats`, this is one round whose values are known.
    pub fn open_loop(
        &mut self,
        outline: &Outline<'a>,
        position: usize,
        merge: Word,
        repeats: bool,
    ) -> Option<OpenLoop> {
        let header = outline.blocks[position];
        self.here.guard = self.graph.add(&[self.here.guard]);
        let mut cells = Vec::new();
        for cell in self.cells_written(outline, position, merge)? {
            let node = self.carried(*self.here.cells.get(cell)?, repeats);
            self.here.cells[cell] = node;
            cells.push((cell, node));
        }
        let phis: Vec<_> = header.instructions.iter().filter(|phi| phi.class.opcode == Op::Phi).cloned().collect();
        for phi in &phis {
            let parts: Vec<Node> =
                self.parts(phi.result_id)?.iter().map(|first| self.carried(*first, repeats)).collect();
            self.define_parts(phi, &parts)?;
        }
        let (place, guard, open_edges) = (self.here.place, self.here.guard, self.open_edges);
        Some(OpenLoop { merge, header: header.label_id()?, place, guard, open_edges, cells, phis })
    }

    fn carried(&mut self, first: Node, repeats: bool) -> Node {
        let place = self.here.place;
        let mut term = self.graph.term(first);
        if repeats {
            term = term.map(|first| self.terms.add(Formula::Carried { place, first, next: None }));
        }
        self.graph.add_known(&[first, self.here.guard], term)
    }

    /// Those that the loop writes itself, and the private ones that the functions which it calls write.
    fn cells_written(&mut self, outline: &Outline, position: usize, merge: Word) -> Option<BTreeSet<usize>> {
        let mut writes = outline.writes(position, Some(merge));
        let mut seen = BTreeSet::new();
        while let Some(function) = writes.calls.pop_first() {
            if seen.insert(function) {
                let theirs = self.functions.get(&function)?.writes(0, None);
                writes.pointers.extend(theirs.pointers.iter().filter(|id| self.globals.definitions.contains_key(*id)));
                writes.calls.extend(theirs.calls);
                writes.instructions += theirs.instructions;
            }
        }
        let mut cells = BTreeSet::new();
        for id in writes.pointers {
            let Some(Value::Pointer(pointer)) = self.value(Some(id)) else { continue };
            if pointer.root == Root::Cells {
                let count = self.splits.parts(pointer.ty);
                cells.extend(pointer.offsets.iter().flat_map(|offset| *offset..offset + count));
            }
        }
        self.spend(writes.instructions + cells.len())?;
        Some(cells)
    }

    /// Takes a branch out of the loop as its test, if every round gets to it. `stays` holds when it goes to `target`
    /// instead. Tells whether that can ever happen.
    pub fn take_as_test(&mut self, open: &OpenLoop, stays: Option<Term>, target: Word) -> Option<bool> {
        if self.here.guard != open.guard {
            return None;
        }
        let stays = stays?;
        let Arrival::Loop { test, .. } = &mut self.places[open.place].arrival else { return None };
        *test = Some(Test { stays, is_last: target == open.header, is_only_exit: false });
        Some(self.terms.in_first_round(stays, open.place, &[]) != Some(0))
    }

    /// Each value at the top of a round, with what `edge` takes to the next round in its place.
    pub fn carried_along(&self, open: &OpenLoop, edge: &Edge) -> Option<Vec<(Node, Node)>> {
        let mut pairs = vec![(open.guard, edge.path.guard)];
        for &(cell, node) in &open.cells {
            pairs.push((node, *edge.path.cells.get(cell)?));
        }
        for phi in &open.phis {
            let next = self.incoming(phi, edge.from)?;
            pairs.extend(self.parts(phi.result_id)?.iter().copied().zip(next.iter().copied()));
        }
        Some(pairs)
    }

    /// Joins the back edge of the innermost loop to its top.
    pub fn close_loop(&mut self, frame: &mut Frame) -> Option<()> {
        let open = frame.loops.pop()?;
        let edges = frame.edges.remove(&open.header).unwrap_or_default();
        self.open_edges -= edges.len();
        if edges.len() > 1 {
            return None;
        }
        for edge in edges {
            for (node, next) in self.carried_along(&open, &edge)? {
                if edge.path.is_possible {
                    self.graph.link(node, next);
                }
                if let Some(carried) = self.graph.term(node) {
                    self.terms.set_next(carried, self.graph.term(next));
                }
            }
        }
        if let Arrival::Loop { test: Some(test), .. } = &mut self.places[open.place].arrival {
            test.is_only_exit = self.open_edges == open.open_edges + 1;
        }
        Some(())
    }
}
