//! Exit statuses.

use crate::results::{Status, StatusCounts};
use crate::support::error::{Error, Kind};

/// How a command ended. Of several endings the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine,
    /// A point failed, nothing was measured, or there is a regression or a gap.
    Failed,
    /// Bad usage, or a bad file.
    Invalid,
    Interrupted,
    /// That of a program which was captured.
    Program(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Fine => 0,
            Self::Failed => 1,
            Self::Invalid => 2,
            Self::Interrupted => 130,
            Self::Program(code) => code,
        }
    }

    pub fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Fine }
    }

    /// Under `--strict`, a suspect row is a failure too.
    pub fn of_rows(counts: &StatusCounts, is_strict: bool) -> Self {
        let has_failure = counts.matching(Status::is_failure) > 0 || (is_strict && counts.of(Status::Suspect) > 0);
        Self::failed_if(has_failure || counts.matching(Status::is_timed) == 0)
    }

    pub fn of_error(error: &Error) -> Self {
        match error.kind() {
            Kind::ClosedPipe => Self::Fine,
            Kind::Invalid => Self::Invalid,
            Kind::Interrupted => Self::Interrupted,
            _ => Self::Failed,
        }
    }
}
