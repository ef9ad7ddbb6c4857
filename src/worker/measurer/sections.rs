//! Times each section of a run of several kernels, so that an audit can hold each against its own time.

use super::allocated::AllocatedPoint;
use super::fresh_data;
use super::instruments::Instruments;
use crate::measure::Stopwatch;
use crate::plan::{Section, Settings};
use crate::support::error::Result;
use crate::vulkan::{LoadedJob, ResourcePool};

/// A share need not be known as well as a row's time.
const PRECISION_PCT: f64 = 3.0;

/// How a run's time divides.
pub enum Division {
    /// It is all one section, or no audit asks.
    Whole,
    /// There are several, but no timestamp tells them apart.
    Unknown,
    Known(Vec<TimedSection>),
}

/// A section, with its time.
pub struct TimedSection {
    pub section: Section,
    /// Of the run's time.
    pub share: f64,
}

/// Overwrites the point's data. The row's own time is taken without these timestamps, as each costs some.
pub fn divide(
    allocated: &AllocatedPoint,
    auto: [u32; 3],
    settings: &Settings,
    pool: &mut ResourcePool,
    instruments: &mut Instruments,
) -> Result<Division> {
    let sections = allocated.job.sections();
    if sections.len() < 2 {
        return Ok(Division::Whole);
    }
    if allocated.job.overlaps(&sections)
        || instruments.calibration.on(&mut instruments.kernels).has_late_timestamps()?
    {
        return Ok(Division::Unknown);
    }
    let job = allocated.job.timed_by(&sections);
    pool.allocate(&job)?;
    let mut loaded = LoadedJob::new(pool, &job, allocated.pipelines)?;
    loaded.auto = auto;
    loaded.refresh()?;
    loaded.run(1)?;
    let settings = Settings { precision_pct: settings.precision_pct.max(PRECISION_PCT), ..*settings };
    let Instruments { pacer, kernels, .. } = instruments;
    let mut stopwatch = Stopwatch { pacer, kernels, settings: &settings, hopeless_ms: f64::INFINITY };
    let samples = fresh_data::time(&mut loaded, &mut stopwatch)?.timing.samples;

    let times: Option<Vec<f64>> = sections.iter().map(|section| samples.pass_ms(&section.positions)).collect();
    let Some(times) = times else { return Ok(Division::Unknown) };
    let total_ms: f64 = times.iter().sum();
    let timed = sections.into_iter().zip(times).map(|(section, ms)| TimedSection { section, share: ms / total_ms });
    Ok(Division::Known(timed.collect()))
}
