//! What is known of a pointer.

use super::graph::Node;
use rspirv::spirv::Word;

/// What a pointer leads into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Root {
    /// A function's or a private variable.
    Cells,
    Shared,
    /// A buffer, an output or a texel, with the node of its contents.
    Memory(Node),
    /// An image or a sampler, with the node of its contents.
    Handle(Node),
    /// With the offset in bytes, where it is constant.
    Push(Option<usize>),
    Input,
}

/// A pointer, as far as it is known.
#[derive(Clone)]
pub struct Pointer {
    pub root: Root,
    /// The type that it points to.
    pub ty: Option<Word>,
    /// In variables and shared memory, the first cell of each thing that it may point to.
    pub offsets: Vec<usize>,
    /// Whether a store replaces all that those cells stood for.
    pub is_exact: bool,
    /// Depends on its indices.
    pub address: Node,
}

impl Pointer {
    pub fn to(root: Root, ty: Option<Word>) -> Self {
        Self { root, ty, offsets: Vec::new(), is_exact: true, address: Node::NOTHING }
    }
}
