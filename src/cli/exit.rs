//! Exit statuses.

use crate::results::{Status, StatusCounts};
use crate::support::error::{Error, Kind};

/// How a command ended. Of several endings the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine = 0,
    /// A point failed, nothing was measured, or there is a regression or a gap.
    Failed = 1,
    /// Bad usage, or a bad file.
    Invalid = 2,
    Interrupted = 130,
}

impl Exit {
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
