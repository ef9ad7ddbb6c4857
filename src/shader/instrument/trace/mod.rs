//! The probe that records the addresses which a sample of workgroups touches.

#[allow(dead_code)]
mod record;

#[allow(unused_imports)]
pub use record::{AccessKind, Lane, Request, Site, Space, Trace, TracedWorkgroup};
