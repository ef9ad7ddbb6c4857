//! Finds out whether what one run leaves behind changes the time of the next.

use super::backend::{ReferenceKernels, Restorable, Start};
use super::pacing::Pacer;
use super::sizing::time_one_run;
use super::timing::Timing;
use crate::device::Device;
use crate::plan::Settings;
use crate::support::error::Result;
use crate::support::stats::{Distribution, median};

/// Times that differ by less than this factor are the same for a user's purposes,
const SAME_ON_GPU: f64 = 1.03;
/// and a CPU's move by more than that from one moment to the next.
const SAME_ON_CPU: f64 = 1.1;
/// Samples that spread by more than this factor may be of data that changed on the way, and excuse nothing more.
const WIDEST_SAME: f64 = 1.25;
/// The first look at fresh data takes up to this many runs,
const FIRST_LOOK_RUNS: usize = 3;
/// and no further one once they add up to this.
const FIRST_LOOK_MS: f64 = 20.0;
/// A trial can end after so few rounds if none of them suggests an effect,
const FEWEST_ROUNDS: usize = 3;
/// after so many if each shows one of [`PLAIN_EFFECT`],
const PLAIN_ROUNDS: usize = 4;
/// and otherwise once the median has an interval.
const INTERVAL_ROUNDS: usize = 6;
const MOST_ROUNDS: usize = 40;
/// A factor that noise does not give several times in a row.
const PLAIN_EFFECT: f64 = 2.0;

/// A job's timing, and what became of the question.
pub struct Settled {
    pub timing: Timing,
    /// If the timing is of fresh data: what the runs took that went on from each other.
    pub leftover_ms: Option<f64>,
}

/// All that timing a job takes, but the job.
pub struct Stopwatch<'a, K> {
    pub pacer: &'a mut Pacer,
    pub kernels: &'a mut K,
    pub settings: &'a Settings,
    pub hopeless_ms: f64,
}

impl<K: ReferenceKernels> Stopwatch<'_, K> {
    pub fn time(&mut self, job: &mut impl Restorable, start: Start) -> Result<Timing> {
        job.start_from(start);
        self.pacer.time(self.kernels, job, self.settings, self.hopeless_ms)
    }

    /// Times runs that go on from each other, unless fresh data turns out to take another time.
    pub fn time_what_was_checked(&mut self, job: &mut impl Restorable) -> Result<Settled> {
        self.pacer.warm_up(self.kernels)?;
        let fresh_ms = first_look_ms(job)?;
        self.pacer.note_work(self.kernels);
        let timing = self.time(job, Start::AsLeft)?;
        let same = same_within(job.device()).max(1.0 + timing.time.noise_pct / 100.0).min(WIDEST_SAME);
        if factor_between(fresh_ms, timing.time.median) <= same {
            return Ok(Settled { timing, leftover_ms: None });
        }
        let trial_s = self.settings.max_time_s / 2.0;
        let mut trial = Trial::of(job, same, trial_s)?;
        if !trial.has_effect && factor_between(trial.as_left_ms, fresh_ms) > same {
            // Data may swing between two states, of which the trial had the one that is like fresh data.
            run_ms(job, Start::AsLeft)?;
            trial = Trial::of(job, same, trial_s)?;
        }
        self.pacer.note_work(self.kernels);
        if trial.has_effect {
            return Ok(Settled { timing: self.time(job, Start::Fresh)?, leftover_ms: Some(timing.time.median) });
        }
        // The data may have been slow only for a while, as when values fall through the denormals to zero.
        if factor_between(trial.as_left_ms, timing.time.median) > same {
            return Ok(Settled { timing: self.time(job, Start::AsLeft)?, leftover_ms: None });
        }
        Ok(Settled { timing, leftover_ms: None })
    }
}

fn same_within(device: &Device) -> f64 {
    if device.is_cpu() { SAME_ON_CPU } else { SAME_ON_GPU }
}

/// How many times the larger is the smaller.
fn factor_between(one: f64, other: f64) -> f64 {
    (one / other).max(other / one)
}

fn run_ms(job: &mut impl Restorable, start: Start) -> Result<f64> {
    job.start_from(start);
    time_one_run(job)
}

fn first_look_ms(job: &mut impl Restorable) -> Result<f64> {
    let mut times = Vec::new();
    while times.len() < FIRST_LOOK_RUNS && times.iter().sum::<f64>() < FIRST_LOOK_MS {
        times.push(run_ms(job, Start::Fresh)?);
    }
    Ok(median(&times).unwrap_or(0.0))
}

/// Fresh data against leftovers, in turns. Restoring also changes what is in the caches, so both are restored alike.
struct Trial {
    has_effect: bool,
    /// The median of the runs in between, before which nothing was restored.
    as_left_ms: f64,
}

impl Trial {
    fn of(job: &mut impl Restorable, same: f64, max_time_s: f64) -> Result<Self> {
        let started = job.now();
        job.keep_leftovers()?;
        let mut ratios = Vec::new();
        let mut as_left = Vec::new();
        loop {
            let fresh_ms = run_ms(job, Start::CopiedFresh)?;
            ratios.push(fresh_ms / run_ms(job, Start::CopiedLeftovers)?);
            as_left.push(run_ms(job, Start::AsLeft)?);
            let is_late = (job.now() - started).as_secs_f64() >= max_time_s;
            if let Some(has_effect) = decide(&ratios, same, is_late) {
                return Ok(Self { has_effect, as_left_ms: median(&as_left).unwrap_or(0.0) });
            }
        }
    }
}

/// Whether the ratios show an effect of more than the factor `same`; none while more rounds could tell.
fn decide(ratios: &[f64], same: f64, is_late: bool) -> Option<bool> {
    if ratios.len() < FEWEST_ROUNDS {
        return None;
    }
    let Distribution { median, low, high, .. } = Distribution::of(ratios)?;
    // The ends of the interval, as factors in the direction of the median.
    let (least, most) = if median >= 1.0 { (low, high) } else { (1.0 / high, 1.0 / low) };
    if least > same {
        let is_sure = ratios.len() >= INTERVAL_ROUNDS || (ratios.len() >= PLAIN_ROUNDS && least > PLAIN_EFFECT);
        return if is_sure { Some(true) } else { None };
    }
    let effect = factor_between(median, 1.0);
    // One disturbed run among the first few must not hide an effect that the others show.
    let has_had_enough = is_late && (effect < WIDEST_SAME || ratios.len() >= 2 * INTERVAL_ROUNDS);
    if most > same && !has_had_enough && ratios.len() < MOST_ROUNDS {
        return None;
    }
    // Only the last look may be this lenient, as each one is another chance for noise.
    Some(ratios.len() > INTERVAL_ROUNDS && effect > same && least > 1.0)
}
