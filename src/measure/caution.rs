//! Softer cautions about a row that can be true.

use super::samples::{Dropped, Samples};
use super::telemetry::Throttle;
use super::timing::Measurement;
use super::workload::Workload;
use crate::device::caches::Fit;
use crate::device::ceilings::Ceilings;
use crate::experiment::WorkKind;
use crate::support::text::{duration, size};
use std::fmt;

/// In a run shorter than this many empty dispatches, the dispatch itself is over a fifth of the time.
const CLEAR_OF_FLOOR: f64 = 5.0;

/// One of a row's `notes`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caution {
    NoTimestamps,
    DroppedSamples(Dropped),
    Imprecise { reached_pct: f64, asked_pct: f64 },
    NearFloor { floor_ms: f64 },
    MayFitInCache { working_set_bytes: u64 },
    Slowed,
    Throttled(Throttle),
    DroppedEarly,
}

impl fmt::Display for Caution {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::NoTimestamps => {
                write!(out, "the device has no timestamps, so time_ms is the host's, with submission included")
            }
            Self::DroppedSamples(Dropped { count, last_fault }) => {
                write!(out, "{count} samples were dropped, as their timestamps were {last_fault}")
            }
            Self::Imprecise { reached_pct, asked_pct } => {
                write!(out, "precision not reached: ±{reached_pct:.2}% where ±{asked_pct}% was asked")
            }
            Self::NearFloor { floor_ms } => {
                write!(out, "near the timer's floor: an empty dispatch takes {}", duration(floor_ms))
            }
            Self::MayFitInCache { working_set_bytes } => write!(
                out,
                "the working set of {} may fit in cache: make it larger, or set cache = \"cold\"",
                size(working_set_bytes)
            ),
            Self::Slowed => write!(out, "the device lowered its pace while it was timed"),
            Self::Throttled(cause) => write!(out, "the device was throttled by {cause}"),
            Self::DroppedEarly => write!(out, "dropped early, as clearly slower than the best"),
        }
    }
}

pub fn cautions(measurement: &Measurement, ceilings: &Ceilings, floor_ms: f64) -> Vec<Caution> {
    let Measurement { workload, timing, reading } = measurement;
    let mut cautions = Vec::new();
    if let Some(caution) = about_timestamps(&timing.samples) {
        cautions.push(caution);
    }
    let reached_pct = timing.time.precision_pct();
    if reached_pct > timing.asked_precision_pct {
        cautions.push(Caution::Imprecise { reached_pct, asked_pct: timing.asked_precision_pct });
    }
    if timing.time.median < CLEAR_OF_FLOOR * floor_ms {
        cautions.push(Caution::NearFloor { floor_ms });
    }
    if may_measure_the_cache(workload, ceilings) {
        cautions.push(Caution::MayFitInCache { working_set_bytes: workload.working_set.bytes });
    }
    if timing.has_slowed {
        cautions.push(Caution::Slowed);
    }
    if let Some(cause) = reading.throttled_by {
        cautions.push(Caution::Throttled(cause));
    }
    if timing.is_hopeless {
        cautions.push(Caution::DroppedEarly);
    }
    cautions
}

fn about_timestamps(samples: &Samples) -> Option<Caution> {
    if samples.broken_clock().is_some() {
        // That is a doubt.
        None
    } else if samples.uses_host_clock() {
        Some(Caution::NoTimestamps)
    } else {
        samples.dropped().map(Caution::DroppedSamples)
    }
}

/// Whether a rate that is meant as the memory's may be the cache's.
fn may_measure_the_cache(workload: &Workload, ceilings: &Ceilings) -> bool {
    let set = &workload.working_set;
    let means_memory =
        workload.declared[WorkKind::Bytes].is_some() && set.largest_on_host.is_none() && !workload.loads_only_shared();
    means_memory && !set.is_cold && set.bytes > 0 && ceilings.fit(set.bytes) <= Fit::Unsure
}
