//! `time = floor + slope × amount` for one series, and what the floor is made of.

use crate::results::{Column, Row};
use crate::support::stats::{fit_line, median};
use crate::support::text::{duration, joined, printable};

/// The costs outside the device's time, with what a summary calls them.
const HOST_COSTS: [(Column, &str); 3] =
    [(Column::UploadMs, "upload"), (Column::OverheadMs, "submission and wait"), (Column::DownloadMs, "download")];

/// What a series needs of one row.
pub struct Timing {
    /// The value of the name that time scales with.
    pub amount: f64,
    pub least_ms: f64,
    /// The invocations under `groups = "auto"`, else 1.
    pub divisor: f64,
    median_ms: f64,
    host_costs: Vec<(Column, f64)>,
}

impl Timing {
    pub fn of(row: &Row, amount: f64) -> Option<Self> {
        Some(Self {
            amount,
            least_ms: row.number(Column::TimeMinMs)?,
            divisor: row.time_divisor(),
            median_ms: row.number(Column::TimeMs)?,
            host_costs: HOST_COSTS.iter().filter_map(|(column, _)| Some((*column, row.number(*column)?))).collect(),
        })
    }
}

/// The line through one series. It displays as a sentence for the summary.
pub struct Fit {
    /// None for a sweep's only series.
    label: Option<String>,
    name: String,
    slope_ms: f64,
    floor: Floor,
}

enum Floor {
    /// The host's costs cannot be shared out among invocations.
    PerInvocation(f64),
    /// The largest part first.
    Parts(Vec<Part>),
}

struct Part {
    name: &'static str,
    milliseconds: f64,
}

impl Fit {
    pub fn through(timings: &[&Timing], name: &str, label: Option<String>) -> Option<Self> {
        let points: Vec<_> = timings.iter().map(|timing| (timing.amount, timing.median_ms / timing.divisor)).collect();
        let (intercept, slope_ms) = fit_line(&points)?;
        let fixed_ms = intercept.max(0.0);
        let is_per_invocation = timings[0].divisor != 1.0;
        let floor =
            if is_per_invocation { Floor::PerInvocation(fixed_ms) } else { Floor::Parts(parts(timings, fixed_ms)) };
        Some(Self { label, name: name.into(), slope_ms, floor })
    }
}

fn parts(timings: &[&Timing], fixed_ms: f64) -> Vec<Part> {
    let mut parts = Vec::new();
    for (column, name) in HOST_COSTS {
        let all_costs = timings.iter().flat_map(|timing| &timing.host_costs);
        let costs: Vec<f64> = all_costs.filter(|(of, _)| *of == column).map(|(_, cost)| *cost).collect();
        if let Some(milliseconds) = median(&costs) {
            parts.push(Part { name, milliseconds });
        }
    }
    parts.push(Part { name: "fixed device time", milliseconds: fixed_ms });
    parts.sort_by(|a, b| b.milliseconds.total_cmp(&a.milliseconds));
    parts
}

impl std::fmt::Display for Fit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(label) = &self.label {
            write!(out, "{}: ", printable(label))?;
        }
        let growth = format!("{} × {}", duration(self.slope_ms), self.name);
        match &self.floor {
            Floor::PerInvocation(fixed_ms) => write!(out, "time per invocation = {} + {growth}", duration(*fixed_ms)),
            Floor::Parts(parts) => {
                let floor = duration(parts.iter().map(|part| part.milliseconds).sum());
                let listing =
                    joined(parts.iter().map(|part| format!("{} {}", part.name, duration(part.milliseconds))), ", ");
                write!(
                    out,
                    "time = {floor} + {growth}\n    the floor is {listing}; the largest part is {}",
                    parts[0].name
                )
            }
        }
    }
}
