//! How a search spends less time on the points that matter less.

use crate::experiment::DeclaredWork;
use crate::plan::Settings;
use crate::protocol::Effort;
use crate::results::Column;

/// Two short runs are enough to rank candidates.
const COARSE_SAMPLES: usize = 2;
const COARSE_RUN_MS: f64 = 1.0;

pub fn settings_for(effort: &Effort, settings: Settings) -> Settings {
    match effort {
        Effort::Coarse => Settings {
            min_samples: COARSE_SAMPLES,
            max_time_s: 0.0,
            auto_ms: settings.auto_ms.min(COARSE_RUN_MS),
            ..settings
        },
        Effort::Full | Effort::UnlessWorse { .. } => settings,
    }
}

/// The time of a run past which the point cannot matter to a search.
///
/// The search divides times by `time_divisor`: the invocations under `groups = "auto"`, else 1.
pub fn hopeless_ms(effort: &Effort, declared: &DeclaredWork<f64>, time_divisor: f64) -> f64 {
    let Effort::UnlessWorse { column, value } = effort else { return f64::INFINITY };
    if *column == Column::TimeMs {
        return value * time_divisor;
    }
    for (kind, amount) in declared {
        if kind.rate_column() == *column
            && let Some(amount) = amount
        {
            return amount / value / 1e6;
        }
    }
    f64::INFINITY
}
