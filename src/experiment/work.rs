//! The work that an experiment declares for its passes.

use crate::results::Column;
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

    pub fn amount_column(self) -> Column {
        match self {
            Self::Flops => Column::Flops,
            Self::Ops => Column::Ops,
            Self::Bytes => Column::Bytes,
        }
    }

    pub fn rate_column(self) -> Column {
        match self {
            Self::Flops => Column::Gflops,
            Self::Ops => Column::Gops,
            Self::Bytes => Column::GbPerS,
        }
    }
}

/// An amount for each kind of work that is declared.
pub type DeclaredWork<T> = EnumMap<WorkKind, Option<T>>;
