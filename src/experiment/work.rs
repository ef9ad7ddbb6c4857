//! The work that an experiment declares for its passes.

use enum_map::{Enum, EnumMap};

/// A kind of work that a pass can declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum WorkKind {
    Flops,
    Ops,
    Bytes,
}

impl WorkKind {
    /// The key of `[kernel]` that declares it.
    pub fn key(self) -> &'static str {
        self.into()
    }
}

/// An amount for each kind of work that is declared.
pub type DeclaredWork<T> = EnumMap<WorkKind, Option<T>>;
