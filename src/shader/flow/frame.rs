//! The branches and loops that are open in one call of a function.

use super::graph::Node;
use super::places::Way;
use super::walk::{Parts, Path};
use rspirv::dr::Instruction;
use rspirv::spirv::Word;
use std::collections::HashMap;

/// A branch or a return on its way.
pub struct Edge {
    pub path: Path,
    /// The label of the block that it leaves.
    pub from: Word,
    pub way: Way,
    pub returned: Option<Parts>,
}

/// How things stood at the head of a selection or a loop.
pub struct Head {
    pub guard: Node,
    pub place: usize,
    pub open_edges: usize,
    pub is_loop: bool,
}

/// One call of a function.
#[derive(Default)]
pub struct Frame {
    /// By the label that they go to.
    pub edges: HashMap<Word, Vec<Edge>>,
    pub returns: Vec<Edge>,
    /// By the label of their merge block.
    pub heads: HashMap<Word, Head>,
    /// The innermost is last.
    pub loops: Vec<OpenLoop>,
    /// The label of the block that is being walked.
    pub label: Word,
    /// The place of the first block.
    pub call: usize,
}

/// A loop whose back edge has not been reached yet.
pub struct OpenLoop {
    pub merge: Word,
    pub header: Word,
    pub place: usize,
    /// That of the top of each round.
    pub guard: Node,
    /// How many edges were open before it.
    pub open_edges: usize,
    /// The cells that it may write, with what they hold at the top of a round.
    pub cells: Vec<(usize, Node)>,
    pub phis: Vec<Instruction>,
}
