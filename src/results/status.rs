//! How a point ended, and how many ended each way.

use super::value::Cell;
use crate::support::error::Kind;
use crate::support::text::readable;
use enum_map::EnumMap;
use serde::{Deserialize, Serialize};

/// The `status` column.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    enum_map::Enum,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Status {
    #[default]
    Ok,
    /// Timed, but not believable.
    Suspect,
    /// Failed its check.
    Wrong,
    /// The device cannot run it.
    Skipped,
    CompileError,
    Timeout,
    Crashed,
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_timed(self) -> bool {
        matches!(self, Self::Ok | Self::Suspect)
    }

    pub fn is_failure(self) -> bool {
        !self.is_timed() && self != Self::Skipped
    }
}

impl From<Kind> for Status {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Unsupported => Self::Skipped,
            Kind::Compile => Self::CompileError,
            Kind::Timeout => Self::Timeout,
            Kind::DeviceLost => Self::Crashed,
            Kind::Invalid
            | Kind::Runtime
            | Kind::Validation
            | Kind::Host
            | Kind::Disturbed
            | Kind::Interrupted
            | Kind::ClosedPipe => Self::Error,
        }
    }
}

impl From<Status> for Cell {
    fn from(status: Status) -> Self {
        status.name().into()
    }
}

/// The number of rows with each status. It displays as `70 ok, 2 skipped`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusCounts(EnumMap<Status, u64>);

impl StatusCounts {
    pub fn add(&mut self, status: Status) {
        self.0[status] += 1;
    }

    pub fn add_all(&mut self, other: &Self) {
        for (status, count) in other.0 {
            self.0[status] += count;
        }
    }

    pub fn remove(&mut self, status: Status) {
        self.0[status] -= 1;
    }

    pub fn of(&self, status: Status) -> u64 {
        self.0[status]
    }

    pub fn matching(&self, wanted: fn(Status) -> bool) -> u64 {
        self.0.iter().filter(|(status, _)| wanted(*status)).map(|(_, count)| count).sum()
    }
}

impl std::fmt::Display for StatusCounts {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut parts = Vec::new();
        for (status, count) in self.0 {
            if count > 0 {
                parts.push(format!("{} {}", readable(count as f64), status.name()));
            }
        }
        if parts.is_empty() { out.write_str("no points") } else { out.write_str(&parts.join(", ")) }
    }
}
