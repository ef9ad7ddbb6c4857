//! The bytes that each level of memory has to move.

use crate::measure::WorkingSet;
use crate::shader::instrument::trace::AccessKind;
use crate::shader::{Mix, Operation};

/// Bytes in each direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transfer {
    pub loaded: f64,
    pub stored: f64,
}

impl Transfer {
    pub fn total(self) -> f64 {
        self.loaded + self.stored
    }

    pub fn add(&mut self, kind: AccessKind, bytes: f64) {
        if kind == AccessKind::Load {
            self.loaded += bytes;
        } else {
            self.stored += bytes;
        }
    }

    /// With no byte moved more than once in a dispatch.
    pub fn at_most(self, working_set: &WorkingSet, dispatches: f64) -> Self {
        Self {
            loaded: self.loaded.min(working_set.bytes as f64 * dispatches),
            stored: self.stored.min(working_set.written_bytes as f64 * dispatches),
        }
    }

    /// The rate where loads and stores each take their share of the time, at rates of their own.
    pub fn in_turn(self, loading: Option<f64>, storing: Option<f64>) -> Option<f64> {
        let time = self.loaded / loading? + self.stored / storing?;
        (time > 0.0).then(|| self.total() / time)
    }

    /// The rate over a bus, which carries both at the same time.
    pub fn both_ways_at_once(self, loading: Option<f64>, storing: Option<f64>) -> Option<f64> {
        let time = (self.loaded / loading?).max(self.stored / storing.or(loading)?);
        if time > 0.0 { Some(self.total() / time) } else { loading }
    }
}

/// What one run asks of each level.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moved {
    /// Of the level that holds the working set: whole sectors, once for each workgroup;
    pub outermost: Transfer,
    /// and the bytes of those that are wanted.
    pub useful: Transfer,
    pub last_cache: f64,
    pub first_cache: f64,
    /// All that the banks could move in the passes that are needed.
    pub shared: f64,
}

impl Moved {
    /// Where no address is known: each lane's bytes, with none wasted and none shared.
    pub fn as_requested(mix: &Mix) -> Self {
        let transfer = Transfer { loaded: mix.loaded(), stored: mix.stored() };
        let shared = mix[Operation::SharedLoad] + mix[Operation::SharedStore];
        Self { outermost: transfer, useful: transfer, last_cache: 0.0, first_cache: transfer.total(), shared }
    }
}
