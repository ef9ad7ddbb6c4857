//! Takes samples until their median is precise enough, or time is up.

use super::backend::Timer;
use super::samples::Samples;
use crate::plan::Settings;
use crate::support::error::Result;
use crate::support::stats::Distribution;
use std::ops::RangeInclusive;

/// With fewer, a median has no 95% interval.
const FEWEST_FOR_INTERVAL: usize = 6;
/// Enough for a median of `host_ms`, which only runs that go alone have.
const FEWEST_HOST_SAMPLES: usize = 3;
/// Bounds the memory that the samples take.
const MOST_SAMPLES: usize = 1_000_000;
/// Runs share a submission of up to this length, which spares each its own round trip.
const BATCH_MS: f64 = 10.0;
/// The first run of a submission takes a microsecond or two more. Below this that shows, so all runs go alone.
const SHORTEST_BATCHED_MS: f64 = 0.5;
/// A batch adds no more than one sample for each so many that are taken, so that sampling ends soon after it could.
const TAKEN_PER_BATCHED: usize = 4;
/// Sorting after every run would take longer than short runs do, so precision waits for a tenth more samples.
const CHECKED_PER_NEW: usize = 10;
/// The counts of samples at which a job can be dropped. One slow run proves nothing, and after many little is saved.
const DROPPING_SAMPLES: RangeInclusive<usize> = 2..=16;

/// Stops early once the fastest of two runs or more is slower than `hopeless_ms`.
pub fn sample(timer: &mut impl Timer, settings: &Settings, hopeless_ms: f64) -> Result<Samples> {
    let started = timer.now();
    let mut samples = Samples::default();
    let mut last_checked = 0;
    loop {
        take_more(timer, settings, &mut samples)?;
        let times = samples.times();
        if DROPPING_SAMPLES.contains(&times.len()) && times.iter().all(|time| *time > hopeless_ms) {
            return Ok(samples);
        }
        if times.len() < settings.min_samples {
            continue;
        }
        if (timer.now() - started).as_secs_f64() >= settings.max_time_s || times.len() >= MOST_SAMPLES {
            return Ok(samples);
        }
        let has_enough = times.len() >= FEWEST_FOR_INTERVAL && samples.host_times().len() >= FEWEST_HOST_SAMPLES;
        if has_enough && times.len().abs_diff(last_checked) * CHECKED_PER_NEW >= last_checked {
            last_checked = times.len();
            if Distribution::of(times).is_some_and(|time| time.precision_pct() <= settings.precision_pct) {
                return Ok(samples);
            }
        }
    }
}

/// One run alone, and then a batch if its runs would be timed just as that one was.
fn take_more(timer: &mut impl Timer, settings: &Settings, samples: &mut Samples) -> Result<()> {
    let single = timer.run(1)?;
    let run_ms = single.first_device_ms().unwrap_or(single.host_ms);
    samples.add(single);

    let taken = samples.times().len();
    let goal = settings.min_samples.max(FEWEST_FOR_INTERVAL).max(taken + taken / TAKEN_PER_BATCHED);
    let count = (goal - taken).min((BATCH_MS / run_ms) as usize).min(timer.most_runs_at_once());
    let is_timed_alike = run_ms >= SHORTEST_BATCHED_MS && samples.may_batch();
    if count > 1 && is_timed_alike && samples.host_times().len() >= FEWEST_HOST_SAMPLES {
        samples.add(timer.run(count)?);
    }
    Ok(())
}
