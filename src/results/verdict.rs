//! What a ratio of two times says.

use super::row::Interval;
use super::value::Cell;

/// In the order in which a summary counts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Slower,
    Faster,
    Same,
    Unclear,
}

impl Verdict {
    /// A change counts if it is past `threshold`, a share, and its whole interval is past half of that.
    pub fn of(ratio: f64, Interval { low, high }: Interval, threshold: f64) -> Self {
        let limit = 1.0 + threshold;
        let half_limit = 1.0 + threshold / 2.0;
        if ratio > limit && low > half_limit {
            Self::Slower
        } else if ratio < 1.0 / limit && high < 1.0 / half_limit {
            Self::Faster
        } else if high <= limit && low >= 1.0 / limit {
            Self::Same
        } else {
            Self::Unclear
        }
    }
}

impl From<Verdict> for Cell {
    fn from(verdict: Verdict) -> Self {
        verdict.to_string().into()
    }
}

/// Whether two kernels compute the same: the `outputs` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Outputs {
    Same,
    Differ,
}

impl From<Outputs> for Cell {
    fn from(outputs: Outputs) -> Self {
        outputs.to_string().into()
    }
}
