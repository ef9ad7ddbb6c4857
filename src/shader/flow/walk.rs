//! Goes through an entry point once, into every call, and builds the graph of its values.
//!
//! Every function here gives `None` for code that cannot be followed, or that would take too long.

use super::graph::{Graph, Marked, Node};
use super::outline::Outline;
use super::parts::Splits;
use super::places::{Arrival, Place};
use super::pointer::{Pointer, Root};
use super::terms::{Formula, Terms};
use crate::shader::globals::Globals;
use crate::shader::spirv::{self, word};
use crate::shader::types::Resolver;
use rspirv::dr::{self, Instruction};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

/// Calls can multiply the code without bound. This much takes about a tenth of a second.
const MOST_EFFORT: usize = 8 << 20;
/// An instruction takes as long as adding so many nodes or links.
pub const INSTRUCTION_EFFORT: usize = 4;
/// SPIR-V's own limit.
const MOST_IDS: usize = 1 << 22;

/// The nodes of a value's parts.
pub type Parts = Rc<[Node]>;

/// What an id stands for.
#[derive(Clone)]
pub enum Value {
    Data { ty: Option<Word>, parts: Parts },
    Pointer(Rc<Pointer>),
}

/// How things stand at some point of the code.
#[derive(Clone)]
pub struct Path {
    /// What each part of each private and function variable holds.
    pub cells: Vec<Node>,
    /// Depends on every condition that decides whether control gets here.
    pub guard: Node,
    pub place: usize,
    /// False behind a condition that is constant and fails. Such code is walked only to weigh it.
    pub is_possible: bool,
}

/// The nodes that questions about the graph start from.
#[derive(Default)]
pub struct Ends {
    /// What can be seen from outside the workgroup.
    pub effects: Vec<Node>,
    pub conditions: Vec<Node>,
    pub addresses: Vec<Node>,
    pub reads: Vec<Node>,
    /// The contents that are stored to through a pointer,
    pub stored: Vec<Node>,
    /// and the images that are, which depend on their contents.
    pub stored_images: Vec<Node>,
}

/// An instruction or a block in one call of its function. It is the same in every walk of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    /// The number of the call; 0 for the entry point.
    pub call: usize,
    pub id: Word,
}

/// An instruction that may stand for work, in one call of its function.
pub struct Deed<'a> {
    pub instruction: &'a Instruction,
    /// It is needed as far as these are.
    pub parts: Parts,
    pub place: usize,
    call: usize,
    /// The `OpLine` that it falls under.
    pub line: Option<&'a Instruction>,
}

impl Deed<'_> {
    pub fn site(&self) -> Option<Site> {
        Some(Site { call: self.call, id: self.instruction.result_id? })
    }

    pub fn live_parts(&self, needed: &Marked) -> f64 {
        self.parts.iter().filter(|part| needed.has(**part)).count() as f64
    }

    pub fn is_access(&self) -> bool {
        matches!(self.instruction.class.opcode, Op::Load | Op::Store)
    }

    /// Memory moves a whole vector or struct for any part of it.
    pub fn live_share(&self, needed: &Marked) -> f64 {
        let live_parts = self.live_parts(needed);
        if self.is_access() { live_parts.min(1.0) } else { live_parts / self.parts.len().max(1) as f64 }
    }
}

/// The state of a walk, and what it has found.
pub struct Walk<'a> {
    pub globals: &'a Globals,
    pub splits: Splits<'a>,
    pub functions: HashMap<Word, Rc<Outline<'a>>>,
    /// The id of GLSL's set of extended instructions.
    pub glsl: Option<Word>,
    /// Whether any memory is volatile, so that a load may be an effect.
    pub has_volatile: bool,
    values: Vec<Option<Value>>,
    pub graph: Graph,
    pub terms: Terms,
    pub here: Path,
    pub line: Option<&'a Instruction>,
    /// Branches, returns and kills that have not arrived anywhere yet.
    pub open_edges: usize,
    pub depth: usize,
    effort: usize,
    pub most_effort: usize,
    /// The number of each call,
    pub calls: HashMap<Site, usize>,
    /// and of the one that is being walked.
    pub call_number: usize,
    /// The header of each loop, by its place.
    pub loop_sites: BTreeMap<usize, Site>,
    /// The places of the loops whose counters index a variable.
    pub indexing_loops: HashSet<usize>,
    /// The loops to walk round by round. With any, code that control cannot get to is left out.
    pub rounds_to_walk: HashMap<Site, u64>,
    /// For each part of shared memory, a node that depends on all that is ever stored there.
    pub shared: Vec<Node>,
    /// The contents of each descriptor's variable,
    pub contents: Vec<(Word, Node)>,
    /// and of all that is reached by address.
    pub addressed: Node,
    pub ends: Ends,
    pub places: Vec<Place>,
    pub deeds: Vec<Deed<'a>>,
}

impl<'a> Walk<'a> {
    pub fn new(module: &'a dr::Module, entry: Word, resolver: &mut Resolver<'a>) -> Self {
        let mut graph = Graph::new();
        let outline = |function: &'a dr::Function| Some((function.def_id()?, Rc::new(Outline::of(function))));
        Self {
            globals: resolver.globals,
            splits: Splits::of(resolver),
            functions: spirv::reachable(module, entry).into_iter().filter_map(outline).collect(),
            glsl: spirv::glsl_set(module),
            has_volatile: resolver.globals.any_has(Decoration::Volatile),
            values: Vec::new(),
            addressed: graph.add(&[]),
            graph,
            terms: Terms::default(),
            here: Path { cells: Vec::new(), guard: Node::NOTHING, place: 0, is_possible: true },
            line: None,
            open_edges: 0,
            depth: 0,
            effort: 0,
            most_effort: MOST_EFFORT,
            calls: HashMap::new(),
            call_number: 0,
            loop_sites: BTreeMap::new(),
            indexing_loops: HashSet::new(),
            rounds_to_walk: HashMap::new(),
            shared: Vec::new(),
            contents: Vec::new(),
            ends: Ends::default(),
            places: vec![Place { block: None, call: 0, arrival: Arrival::Start }],
            deeds: Vec::new(),
        }
    }

    pub fn through(mut self, entry: Word, resolver: &mut Resolver<'a>) -> Option<Self> {
        for definition in self.globals.definitions.values().filter(|definition| definition.result_type.is_some()) {
            self.spend(self.splits.parts(definition.result_type))?;
            self.define_global(definition, resolver)?;
        }
        self.call(entry, Vec::new())?;
        Some(self)
    }

    pub fn site(&self, id: Word) -> Site {
        Site { call: self.call_number, id }
    }

    pub fn spend(&mut self, effort: usize) -> Option<()> {
        self.effort += effort;
        (self.effort + self.graph.size() <= self.most_effort).then_some(())
    }

    fn define_global(&mut self, definition: &'a Instruction, resolver: &mut Resolver) -> Option<()> {
        match definition.class.opcode {
            Op::Variable => self.define_variable(definition),
            Op::UntypedVariableKHR => None,
            Op::ConstantComposite | Op::SpecConstantComposite => self.construct(definition),
            opcode => {
                let bits = match opcode {
                    Op::Undef => None,
                    Op::ConstantNull => Some(0),
                    _ => resolver.bits(definition.result_id).ok(),
                };
                let term = bits.map(|bits| self.terms.add(Formula::Constant(bits)));
                let node = self.graph.add_known(&[], term);
                self.define_all(definition, node).map(drop)
            }
        }
    }

    pub fn define_variable(&mut self, variable: &Instruction) -> Option<()> {
        let ty = self.globals.pointee(variable).ok()?;
        let count = self.splits.parts(ty);
        self.spend(count)?;
        let mut pointer = Pointer::to(Root::Input, ty);
        match spirv::variable_class(variable)? {
            StorageClass::Function | StorageClass::Private => {
                pointer.root = Root::Cells;
                pointer.offsets = vec![self.here.cells.len()];
                let initial = word(variable, 1).and_then(|id| self.parts(Some(id)));
                let initial = initial.unwrap_or_else(|| Rc::new([Node::NOTHING]));
                let initial = self.fitted(&initial, count);
                self.here.cells.extend(initial.iter());
            }
            // Blocks in shared memory alias each other, so they are as opaque as memory behind an address.
            StorageClass::Workgroup if self.globals.has(ty?, Decoration::Block) => {
                pointer.root = Root::Memory(self.addressed);
            }
            StorageClass::Workgroup => {
                pointer.root = Root::Shared;
                pointer.offsets = vec![self.shared.len()];
                self.shared.extend((0..count).map(|_| self.graph.add(&[])));
            }
            StorageClass::PushConstant => pointer.root = Root::Push(Some(0)),
            StorageClass::Input => {}
            class => {
                let contents = self.graph.add(&[]);
                self.contents.push((variable.result_id?, contents));
                let is_handle = class == StorageClass::UniformConstant;
                pointer.root = if is_handle { Root::Handle(contents) } else { Root::Memory(contents) };
            }
        }
        self.define(variable.result_id, Value::Pointer(Rc::new(pointer)))
    }

    pub fn define(&mut self, id: Option<Word>, value: Value) -> Option<()> {
        let index = Some(id? as usize).filter(|index| *index < MOST_IDS)?;
        if index >= self.values.len() {
            self.values.resize(index + 1, None);
        }
        self.values[index] = Some(value);
        Some(())
    }

    /// Gives an instruction's result these parts, or parts that depend on them all if the number is not its type's.
    pub fn define_parts(&mut self, instruction: &Instruction, parts: &[Node]) -> Option<Parts> {
        let parts = self.fitted(parts, self.splits.parts(instruction.result_type));
        self.spend(parts.len())?;
        self.define(instruction.result_id, Value::Data { ty: instruction.result_type, parts: parts.clone() })?;
        Some(parts)
    }

    /// Makes `node` every part of an instruction's result.
    pub fn define_all(&mut self, instruction: &Instruction, node: Node) -> Option<Parts> {
        self.define_parts(instruction, &vec![node; self.splits.parts(instruction.result_type)])
    }

    /// `parts` if there are `count` of them, and else so many that depend on them all.
    pub fn fitted(&mut self, parts: &[Node], count: usize) -> Parts {
        if parts.len() == count { parts.into() } else { vec![self.graph.add(parts); count].into() }
    }

    pub fn value(&self, id: Option<Word>) -> Option<&Value> {
        self.values.get(id? as usize)?.as_ref()
    }

    /// None for a pointer to a variable, which cannot be followed once it is treated as data.
    pub fn parts(&self, id: Option<Word>) -> Option<Parts> {
        match self.value(id)? {
            Value::Data { parts, .. } => Some(parts.clone()),
            Value::Pointer(pointer) if pointer.root == Root::Memory(self.addressed) => Some(Rc::new([pointer.address])),
            Value::Pointer(_) => None,
        }
    }

    /// The node of a scalar.
    pub fn scalar(&self, id: Option<Word>) -> Option<Node> {
        self.parts(id)?.first().copied()
    }

    pub fn type_of(&self, id: Option<Word>) -> Option<Word> {
        match self.value(id)? {
            Value::Data { ty, .. } => *ty,
            Value::Pointer(_) => None,
        }
    }

    pub fn constant(&self, node: Node) -> Option<u64> {
        self.terms.constant(self.graph.term(node))
    }

    /// Adds `node` to one list of [`Ends`], if control can get here.
    pub fn end_at(&mut self, node: Node, list: fn(&mut Ends) -> &mut Vec<Node>) {
        if self.here.is_possible && node != Node::NOTHING {
            list(&mut self.ends).push(node);
        }
    }

    /// Something that must happen whenever control gets here.
    pub fn effect(&mut self, inputs: &[Node]) -> Node {
        let node = self.graph.add(inputs);
        self.graph.link(node, self.here.guard);
        self.end_at(node, |ends| &mut ends.effects);
        node
    }

    pub fn record(&mut self, instruction: &'a Instruction, parts: Parts) {
        self.deeds.push(Deed { instruction, parts, place: self.here.place, call: self.call_number, line: self.line });
    }
}
