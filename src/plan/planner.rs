//! What the steps of planning one point build up together.

use super::inputs::Inputs;
use super::job::{Portion, Resource};
use crate::device::Device;
use crate::experiment::Point;
use crate::expr::{Expr, Names};
use crate::shader::{Request, Type};
use crate::support::encoding::Encoder;
use indexmap::IndexSet;
use std::sync::Arc;

/// The state of a point's planning.
pub struct Planner<'a> {
    pub point: &'a Point<'a>,
    pub inputs: &'a Inputs,
    /// All that has been evaluated so far. Users' files hold its hash, so the order of the steps is frozen.
    pub identity: Encoder,
    pub resources: Vec<Resource>,
    pub blocks: Vec<BoundBlock>,
    /// The shader that did not compile.
    pub rejected: Option<Request>,
    pub notes: IndexSet<String>,
}

/// A shader's block, and the buffer that is bound to it.
pub struct BoundBlock {
    pub portion: Portion,
    pub layout: Arc<Type>,
}

/// Whether a pass runs once beforehand, or is what gets timed.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    SetUp,
    Timed,
}

/// The most that a pass may do to a resource.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

impl<'a> Planner<'a> {
    pub fn new(point: &'a Point<'a>, inputs: &'a Inputs) -> Self {
        Self {
            point,
            inputs,
            identity: Encoder::default(),
            resources: Vec::new(),
            blocks: Vec::new(),
            rejected: None,
            notes: IndexSet::new(),
        }
    }

    pub fn device(&self) -> &'a Device {
        &self.point.space.device
    }

    /// For an expression that is evaluated later: its form, and the values that it will use.
    pub fn identify_later(&mut self, expr: &Expr) {
        let used: Vec<_> = expr.uses.names.iter().map(|name| self.point.get(name).and_then(Result::ok)).collect();
        self.identity.put(expr).put(&used);
    }

    /// Records that a pass uses `portion`.
    pub fn touch(&mut self, portion: Portion, access: Access, phase: Phase) {
        let resource = &mut self.resources[portion.position];
        resource.written |= access == Access::Write;
        resource.written_in_set_up |= access == Access::Write && phase == Phase::SetUp;
        if phase == Phase::Timed {
            resource.in_working_set = true;
            resource.timed_parts.insert(portion.part);
        }
    }
}
