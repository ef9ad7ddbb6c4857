//! The conditions that leave points out of a sweep.

use crate::expr::Expr;

/// One `where`.
#[derive(Debug)]
pub struct Filter {
    pub condition: Expr,
    pub origin: Origin,
    pub scope: Scope,
}

/// Where a filter was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    File,
    CommandLine,
}

/// Whether a filter leaves out the same points on every device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    EveryDevice,
    ThisDevice,
}
