//! Times two jobs in turns, so that whatever disturbs the device meets both alike.

use super::backend::{Clock, Timer};
use super::sizing::time_one_run;
use crate::protocol::Terms;
use crate::results::{Interval, Verdict};
use crate::support::digest::random;
use crate::support::error::Result;
use crate::support::stats::{median, sure_interval_of_median};

/// Each look at the pairs is another chance for noise, so the next waits for a fifth more of them.
const PAIRS_PER_NEW: usize = 5;
/// Bounds the memory, and the time to sort.
const MOST_PAIRS: usize = 100_000;
/// A run that takes longer is hardly changed by what the other job left in the caches, or by one interrupt.
const LONG_RUN_MS: f64 = 10.0;
/// A visit to a shorter one takes the median of so many.
const RUNS_IN_VISIT: usize = 3;

/// One of the two jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, enum_map::Enum)]
pub enum Side {
    A,
    B,
}

/// Two jobs, either of which can be put on the device.
pub trait Contenders: Clock {
    /// Loads a side, and gives what [`time_visit`] finds.
    fn visit(&mut self, side: Side) -> Result<f64>;
}

/// What the pairs came to.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub a_ms: f64,
    pub b_ms: f64,
    /// The median of the pairs' own ratios.
    pub ratio: f64,
    pub interval: Interval,
    pub verdict: Verdict,
    pub pairs: usize,
}

/// The time of a job that has just been loaded.
pub fn time_visit(timer: &mut impl Timer) -> Result<f64> {
    let first_ms = time_one_run(timer)?;
    if first_ms >= LONG_RUN_MS {
        return Ok(first_ms);
    }
    let times = (0..RUNS_IN_VISIT).map(|_run| time_one_run(timer)).collect::<Result<Vec<f64>>>()?;
    Ok(median(&times).unwrap_or(first_ms))
}

/// Goes on until the verdict is clear or time is up, but always until there is an interval.
pub fn duel(contenders: &mut impl Contenders, terms: Terms) -> Result<Decision> {
    let started = contenders.now();
    let mut a_times = Vec::new();
    let mut b_times = Vec::new();
    let mut next_look = 0;
    loop {
        let b_goes_first = random(terms.seed, a_times.len() as u64).is_multiple_of(2);
        for side in if b_goes_first { [Side::B, Side::A] } else { [Side::A, Side::B] } {
            let times = if side == Side::A { &mut a_times } else { &mut b_times };
            times.push(contenders.visit(side)?);
        }
        let pairs = a_times.len();
        let is_over = (contenders.now() - started).as_secs_f64() >= terms.max_time_s || pairs >= MOST_PAIRS;
        if (is_over || pairs >= next_look)
            && let Some(decision) = decide(&a_times, &b_times, terms.threshold)
        {
            if is_over || decision.verdict != Verdict::Unclear {
                return Ok(decision);
            }
            next_look = pairs + pairs / PAIRS_PER_NEW;
        }
    }
}

/// None while there are too few pairs for an interval.
fn decide(a_times: &[f64], b_times: &[f64], threshold: f64) -> Option<Decision> {
    let ratios: Vec<f64> = a_times.iter().zip(b_times).map(|(a, b)| b / a).collect();
    let [low, high] = sure_interval_of_median(&ratios)?;
    let (ratio, interval) = (median(&ratios)?, Interval { low, high });
    let verdict = Verdict::of(ratio, interval, threshold);
    Some(Decision { a_ms: median(a_times)?, b_ms: median(b_times)?, ratio, interval, verdict, pairs: ratios.len() })
}
