//! A shader as a compiler holds it: scalar values, each made once, and the places that ask for them.

use crate::shader::mix::Mix;
use indexmap::IndexMap;
use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

/// A value's position in its [`Program`]. Its inputs come before it.
pub type Id = usize;

/// What a new variable holds.
pub const UNDEFINED: Id = 0;
/// The position among the loops of the code that is in none.
pub const OUTSIDE: usize = 0;

/// The kind of a scalar. Whether it has a sign is the operation's business.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Number {
    pub is_float: bool,
    /// 1 for a boolean, and 0 for what is no number.
    pub bits: u32,
}

impl Number {
    pub const NONE: Self = Self { is_float: false, bits: 0 };

    pub fn is_integer(self) -> bool {
        !self.is_float && self.bits > 1
    }
}

/// Where a load goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Images too.
    Buffer,
    /// With a number that tells the variables apart.
    Shared(usize),
    /// Push constants, uniform blocks, inputs and handles.
    Constant,
}

/// How a value is made from its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// From outside: a variable's place in memory.
    Given,
    Constant(u64),
    /// Stands for its inputs together, which say where or whether something happens.
    Tuple,
    /// One scalar of its input.
    Part(usize),
    Apply(Op),
    Function(Glsl),
    Reciprocal,
    Rotate,
    /// A base, and an index that is not constant.
    Address,
    /// The first input is the version of the memory, which tells loads apart and is no operand.
    Load(Space),
    /// The contents of some memory, until the next store. The inputs are that store's place and parts, if known.
    Version,
    /// A store, an atomic, a barrier or a kill.
    Effect(Space),
    /// An access to a variable by an index, the first input, that does not pick one known element.
    Indexed,
    /// One input for each way to a block, and then the conditions that choose.
    Choice,
    /// A variable at the top of a round: what it was before the loop, and the loop's guard.
    Carried,
    /// A condition, and the guard under which it is tested. It is the guard of what follows.
    Branch,
    /// An instruction that is taken as it is written.
    Opaque(Op),
}

/// All that tells a value from the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub code: Code,
    pub number: Number,
    pub inputs: Vec<Id>,
    /// Its own id if it is made anew each time that control gets to it, so that it can be neither shared nor moved.
    pub pin: Option<Id>,
}

/// What else is known of a value.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The innermost loop whose rounds can change it.
    pub scope: usize,
    /// Whether a compiler knows it, even if its bits are not worked out here.
    pub is_constant: bool,
    /// Whether it would, had it unrolled the loops that [`Loop::may_unroll`].
    pub may_be_constant: bool,
    pub detail: Detail,
}

/// What only some kinds of value have.
#[derive(Clone, Debug, Default)]
pub enum Detail {
    #[default]
    None,
    Written(Box<Mix>),
    Indexed {
        scratch_bytes: f64,
        instructions: f64,
    },
    Choice(Rc<Join>),
    Carried {
        next: Id,
        /// Whether it only steps by an amount that the loop does not change.
        is_counter: bool,
    },
}

/// Where several ways meet.
#[derive(Debug)]
pub struct Join {
    pub place: usize,
    pub ways: Vec<Way>,
}

/// A branch from a place.
#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub from: usize,
    pub is_conditional: bool,
}

/// A block in one call of its function, and in one round of each unrolled loop around it.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Its position among a counting run's blocks.
    pub block: usize,
    /// The place of the call; none in the entry point.
    pub caller: Option<usize>,
    /// The innermost loop around it.
    pub scope: usize,
}

/// The ids of a file's name, and a line in it.
pub type Line = Option<(Word, Word)>;

/// A place where the source works out a value.
#[derive(Clone, Copy, Debug)]
pub struct Mention {
    pub value: Id,
    pub place: usize,
    pub line: Line,
}

/// A loop that is not unrolled. It comes after the loops around it.
#[derive(Clone, Debug, Default)]
pub struct Loop {
    pub parent: usize,
    /// The places that branch to it from outside, the one at its top, and the one at its back edge.
    pub before: Vec<usize>,
    pub header: usize,
    pub latch: Option<usize>,
    /// Those first made inside it.
    pub values: Range<Id>,
    pub is_closed: bool,
    /// Whether a compiler may unroll it wholly, though that is not done here.
    pub may_unroll: bool,
    /// Whether the source forbids unrolling.
    pub must_stay: bool,
}

/// An entry point with every call inlined and the short loops unrolled.
#[derive(Debug)]
pub struct Program {
    pub values: IndexMap<Value, Facts>,
    pub mentions: Vec<Mention>,
    pub places: Vec<Place>,
    pub loops: Vec<Loop>,
}

/// The size of a program at some moment, to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    values: usize,
    mentions: usize,
    places: usize,
    loops: usize,
}

impl Program {
    /// The blocks that lie in a loop which cannot be unrolled wholly, and in no unrolled loop within it.
    pub fn rolled_blocks(&self) -> HashSet<usize> {
        let mut rolled = HashSet::new();
        let mut unrolled = HashSet::new();
        let mut seen = HashSet::new();
        for place in &self.places {
            let is_first_copy =
                seen.insert((place.block, place.scope, place.caller.map(|call| self.places[call].block)));
            if is_first_copy && place.scope != OUTSIDE && !self.loops[place.scope].may_unroll {
                rolled.insert(place.block);
            } else {
                unrolled.insert(place.block);
            }
        }
        &rolled - &unrolled
    }

    pub fn new() -> Self {
        let undefined = Value { code: Code::Given, number: Number::NONE, inputs: Vec::new(), pin: Some(UNDEFINED) };
        let facts = Facts { is_constant: true, may_be_constant: true, ..Facts::default() };
        Self {
            values: [(undefined, facts)].into(),
            mentions: Vec::new(),
            places: Vec::new(),
            loops: vec![Loop::default()],
        }
    }

    pub fn value(&self, id: Id) -> &Value {
        self.values.get_index(id).expect("ids are positions").0
    }

    pub fn facts(&self, id: Id) -> &Facts {
        &self.values[id]
    }

    pub fn bits(&self, id: Id) -> Option<u64> {
        match self.value(id).code {
            Code::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The two inputs of a value that is made by `operation`.
    pub fn pair(&self, id: Id, operation: Op) -> Option<(Id, Id)> {
        let value = self.value(id);
        match value.inputs[..] {
            [left, right] if value.code == Code::Apply(operation) => Some((left, right)),
            _ => None,
        }
    }

    /// The same, where the second is a known constant.
    pub fn with_constant(&self, id: Id, operation: Op) -> Option<(Id, u64)> {
        let (left, right) = self.pair(id, operation)?;
        Some((left, self.bits(right)?))
    }

    /// The inputs that must be worked out first.
    pub fn operands(&self, id: Id) -> &[Id] {
        let value = self.value(id);
        if matches!(value.code, Code::Load(_)) { &value.inputs[1..] } else { &value.inputs }
    }

    /// What a carried value is in the following round.
    pub fn next(&self, id: Id) -> Option<Id> {
        match self.facts(id).detail {
            Detail::Carried { next, .. } => Some(next),
            _ => None,
        }
    }

    pub fn is_counter(&self, id: Id) -> bool {
        matches!(self.facts(id).detail, Detail::Carried { is_counter: true, .. })
    }

    /// The innermost loop that is still being translated and whose rounds can change the value.
    pub fn open_scope(&self, id: Id) -> usize {
        let mut scope = self.facts(id).scope;
        while self.loops[scope].is_closed {
            scope = self.loops[scope].parent;
        }
        scope
    }

    pub fn mark(&self) -> Mark {
        Mark {
            values: self.values.len(),
            mentions: self.mentions.len(),
            places: self.places.len(),
            loops: self.loops.len(),
        }
    }

    pub fn go_back_to(&mut self, mark: Mark) {
        self.values.truncate(mark.values);
        self.mentions.truncate(mark.mentions);
        self.places.truncate(mark.places);
        self.loops.truncate(mark.loops);
    }
}
