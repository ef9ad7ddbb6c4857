//! Which values depend on which.

use super::terms::Term;

/// One scalar value, one effect, or the fact that control reaches some place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node(u32);

impl Node {
    /// A value that depends on nothing and is not known, such as that of a new variable.
    pub const NOTHING: Self = Self(0);
}

/// Nodes with their inputs. A node may gain inputs later, which is how loops and shared memory close their cycles.
pub struct Graph {
    nodes: Vec<NodeData>,
    links: Vec<Link>,
}

#[derive(Clone, Copy, Default)]
struct NodeData {
    last_link: Option<u32>,
    term: Option<Term>,
}

/// One input in a node's list of them.
struct Link {
    input: Node,
    previous: Option<u32>,
}

/// A set of a graph's nodes.
pub struct Marked(Vec<bool>);

impl Marked {
    pub fn has(&self, node: Node) -> bool {
        self.0[node.0 as usize]
    }
}

impl Graph {
    pub fn new() -> Self {
        Self { nodes: vec![NodeData::default()], links: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.nodes.len() + self.links.len()
    }

    pub fn add(&mut self, inputs: &[Node]) -> Node {
        self.add_known(inputs, None)
    }

    pub fn add_known(&mut self, inputs: &[Node], term: Option<Term>) -> Node {
        let node = Node(self.nodes.len() as u32);
        self.nodes.push(NodeData { last_link: None, term });
        for &input in inputs {
            self.link(node, input);
        }
        node
    }

    pub fn link(&mut self, node: Node, input: Node) {
        if input != Node::NOTHING {
            let previous = self.nodes[node.0 as usize].last_link.replace(self.links.len() as u32);
            self.links.push(Link { input, previous });
        }
    }

    /// How to work out the node's value, where that needs no data.
    pub fn term(&self, node: Node) -> Option<Term> {
        self.nodes[node.0 as usize].term
    }

    /// `ends`, and all that they depend on.
    pub fn behind(&self, ends: &[Node]) -> Marked {
        let mut marked = vec![false; self.nodes.len()];
        let mut pending = ends.to_vec();
        while let Some(Node(index)) = pending.pop() {
            if std::mem::replace(&mut marked[index as usize], true) {
                continue;
            }
            let mut next = self.nodes[index as usize].last_link;
            while let Some(position) = next {
                let link = &self.links[position as usize];
                pending.push(link.input);
                next = link.previous;
            }
        }
        Marked(marked)
    }
}
