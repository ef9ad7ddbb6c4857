//! Takes samples until their median is precise enough, or time is up.

use crate::plan::Settings;
use crate::support::error::Result;
use crate::support::stats::{Distribution, median};
use crate::vulkan::{Batch, LoadedJob};
use std::time::Instant;

/// With fewer, a median has no 95% interval.
const FEWEST_FOR_INTERVAL: usize = 6;
const FEWEST_HOST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 1_000_000;
/// Runs share a submission of up to this length, which spares each its own round trip.
const BATCH_MS: f64 = 10.0;
/// The first run of a submission takes a microsecond or two more. Below this that shows, so all runs go alone.
const SHORTEST_BATCHED_MS: f64 = 0.5;
/// No submission costs this much every time; if the host always waits longer, the timestamps miss work.
const SLOWEST_SUBMISSION_MS: f64 = 5.0;

pub trait Timer {
    fn run(&mut self, count: usize) -> Result<Batch>;
    fn most_runs_at_once(&self) -> usize;
    fn now(&self) -> Instant {
        Instant::now()
    }
}

impl Timer for LoadedJob<'_> {
    fn run(&mut self, count: usize) -> Result<Batch> {
        LoadedJob::run(self, count)
    }

    fn most_runs_at_once(&self) -> usize {
        LoadedJob::most_runs_at_once(self)
    }
}

#[derive(Debug, Default)]
pub struct Samples {
    device_ms: Vec<f64>,
    pass_ms: Vec<Vec<f64>>,
    /// From the runs that had a submission to themselves.
    pub host_ms: Vec<f64>,
    overhead_ms: Vec<f64>,
    /// Runs whose timestamps could not be true, and what was wrong with the last.
    pub faults: usize,
    pub fault: &'static str,
    /// Whether the timestamps of any run covered a fair part of the host's time.
    has_covered_run: bool,
}

impl Samples {
    fn add(&mut self, batch: Batch) {
        let alone = batch.runs.len() == 1;
        self.host_ms.extend(alone.then_some(batch.host_ms));
        // The two clocks may differ a little in rate and resolution.
        let exceeds_host =
            batch.runs.iter().filter_map(|run| run.device_ms).sum::<f64>() > batch.host_ms * 1.02 + 0.002;
        for run in batch.runs {
            let Some(device_ms) = run.device_ms else { continue };
            if device_ms > 0.0 && !exceeds_host {
                self.device_ms.push(device_ms);
                self.pass_ms.push(run.pass_ms);
                self.overhead_ms.extend(alone.then_some(batch.host_ms - device_ms));
                self.has_covered_run |=
                    batch.host_ms < 10.0 * device_ms + SLOWEST_SUBMISSION_MS * batch.submissions as f64;
            } else {
                self.faults += 1;
                self.fault = if exceeds_host { "backwards or longer than the host's time" } else { "zero" };
            }
        }
    }

    /// Whether the host's clock stands in for timestamps that are missing, or too often wrong.
    pub fn uses_host_clock(&self) -> bool {
        self.device_ms.len() <= 4 * self.faults || !self.has_covered_run
    }

    /// What is wrong with timestamps that the device has, but that cannot be used.
    pub fn broken_clock(&self) -> Option<&'static str> {
        let misses_work = (!self.device_ms.is_empty()).then_some("far shorter than the host's time");
        (self.faults > 0).then_some(self.fault).or(misses_work).filter(|_| self.uses_host_clock())
    }

    pub fn times(&self) -> &[f64] {
        if self.uses_host_clock() { &self.host_ms } else { &self.device_ms }
    }

    pub fn pass_ms(&self, position: usize) -> Option<f64> {
        median(&self.pass_ms.iter().map(|run| run[position]).collect::<Vec<_>>()).filter(|_| !self.uses_host_clock())
    }

    pub fn overhead_ms(&self) -> Option<f64> {
        median(&self.overhead_ms).filter(|_| !self.uses_host_clock()).map(|overhead| overhead.max(0.0))
    }
}

/// Stops early once the fastest of two runs or more is slower than `hopeless_ms`.
pub fn sample(timer: &mut impl Timer, settings: &Settings, hopeless_ms: f64) -> Result<Samples> {
    let (started, mut samples, mut checked) = (timer.now(), Samples::default(), 0);
    loop {
        let single = timer.run(1)?;
        let run_ms = single.runs[0].device_ms.unwrap_or(single.host_ms);
        samples.add(single);
        let taken = samples.times().len();
        let wanted = settings.min_samples.max(FEWEST_FOR_INTERVAL).max(taken + taken / 4).saturating_sub(taken);
        let batched = wanted.min((BATCH_MS / run_ms) as usize).min(timer.most_runs_at_once());
        let is_timed_alike = run_ms >= SHORTEST_BATCHED_MS && !samples.uses_host_clock();
        if batched > 1 && is_timed_alike && samples.host_ms.len() >= FEWEST_HOST_SAMPLES {
            samples.add(timer.run(batched)?);
        }
        let times = samples.times();
        if (2..=16).contains(&times.len()) && times.iter().all(|time| *time > hopeless_ms) {
            return Ok(samples);
        }
        if times.len() < settings.min_samples {
            continue;
        }
        if (timer.now() - started).as_secs_f64() >= settings.max_time_s || times.len() >= MOST_SAMPLES {
            return Ok(samples);
        }
        // Sorting after every run would take longer than short runs do.
        if times.len() >= FEWEST_FOR_INTERVAL
            && samples.host_ms.len() >= FEWEST_HOST_SAMPLES
            && times.len().abs_diff(checked) * 10 >= checked
        {
            checked = times.len();
            if Distribution::of(times).is_some_and(|summary| summary.precision_pct() <= settings.precision_pct) {
                return Ok(samples);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vulkan::Run;
    use std::time::Duration;

    /// A device whose runs really take 2 ms, and whose clock reads what the script says.
    struct Scripted<F> {
        reading: F,
        runs: u64,
        now: Instant,
    }

    impl<F: Fn(u64) -> Option<f64>> Timer for Scripted<F> {
        fn run(&mut self, count: usize) -> Result<Batch> {
            let runs = (0..count as u64)
                .map(|run| Run { device_ms: (self.reading)(self.runs + run), pass_ms: vec![] })
                .collect();
            let host_ms = 2.0 * count as f64 + 0.1;
            (self.runs, self.now) = (self.runs + count as u64, self.now + Duration::from_secs_f64(host_ms / 1e3));
            Ok(Batch { runs, host_ms, submissions: 1 })
        }

        fn most_runs_at_once(&self) -> usize {
            100
        }

        fn now(&self) -> Instant {
            self.now
        }
    }

    fn sampled(settings: Settings, reading: impl Fn(u64) -> Option<f64>) -> Samples {
        sample(&mut Scripted { reading, runs: 0, now: Instant::now() }, &settings, f64::INFINITY).unwrap()
    }

    #[test]
    fn sampling_ends_at_the_precision_or_the_time_limit_but_not_before_min_samples() {
        assert_eq!(sampled(Settings::default(), |_| Some(2.0)).times().len(), 6);
        let noisy = |run| Some(1.1 + (crate::support::digest::random(1, run) % 900) as f64 / 1e3);
        let taken = sampled(Settings::default(), noisy).times().len();
        assert!((238..260).contains(&taken), "{taken} runs of 2 ms in 0.5 s");
        assert!(sampled(Settings { min_samples: 300, ..Settings::default() }, noisy).times().len() >= 300);
    }

    #[test]
    fn a_broken_clock_gives_way_to_the_hosts() {
        for (reading, fault) in [(Some(0.0), "zero"), (Some(1.8e13), "backwards"), (Some(3.0), "longer"), (None, "")] {
            let samples = sampled(Settings::default(), |_| reading);
            assert!(samples.uses_host_clock() && samples.fault.contains(fault), "{samples:?}");
            assert_eq!((median(samples.times()), samples.overhead_ms()), (Some(2.1), None));
        }
    }

    #[test]
    fn timestamps_that_miss_the_work_give_way_too() {
        let mut samples = Samples::default();
        samples.add(Batch {
            runs: vec![Run { device_ms: Some(0.02), pass_ms: vec![] }],
            host_ms: 30.0,
            submissions: 1,
        });
        assert_eq!((samples.times(), samples.broken_clock()), (&[30.0][..], Some("far shorter than the host's time")));
    }

    #[test]
    fn one_bad_timestamp_is_dropped() {
        let samples =
            sampled(Settings { min_samples: 20, ..Settings::default() }, |run| Some(if run == 9 { 0.0 } else { 2.0 }));
        assert_eq!(samples.faults, 1);
        assert!(samples.times().len() >= 20 && samples.times().iter().all(|time| *time == 2.0));
    }
}
