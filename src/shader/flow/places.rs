//! The blocks of a module, once for each call of their function, and how control gets to each.

use super::terms::Term;
use rspirv::spirv::Word;

/// A block in one call. It refers only to places before it.
#[derive(Debug)]
pub struct Place {
    /// The block's label; none for the start.
    pub block: Option<Word>,
    /// The place of the first block of that call.
    pub call: usize,
    pub arrival: Arrival,
}

/// How control gets to a place.
#[derive(Debug)]
pub enum Arrival {
    Start,
    /// Just as often as to that one.
    With(usize),
    By(Vec<Way>),
    /// Once for each round.
    Loop {
        before: usize,
        test: Option<Test>,
    },
}

/// A branch from another place.
#[derive(Clone, Copy, Debug)]
pub enum Way {
    Always {
        from: usize,
    },
    When {
        from: usize,
        holds: Term,
    },
    /// The data decides.
    Perhaps {
        from: usize,
    },
}

impl Way {
    pub fn from(self) -> usize {
        let (Self::Always { from } | Self::When { from, .. } | Self::Perhaps { from }) = self;
        from
    }
}

/// The condition under which a loop goes on.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub stays: Term,
    /// Whether it comes after the body, as in `do … while`.
    pub is_last: bool,
    pub is_only_exit: bool,
}
