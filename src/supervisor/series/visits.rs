//! The times of a series from several visits to its rungs.
//!
//! A busy machine changes its pace from one second to the next, so only points that were timed one after the other
//! are compared. The ratio that most visits agree on gives the shape of the series.

use super::growth::{Step, rungs};
use crate::support::stats::median;

/// Ratios agree if they are within this share of each other.
const AGREEMENT: f64 = 0.04;
/// So many seldom agree by chance.
const CONVINCING: usize = 3;
/// With the first.
const MOST_VISITS: usize = 9;
/// Twice the standard error of a median, in median deviations, for one value.
const ERROR_PER_DEVIATION: f64 = 3.7;
/// More noise than this would excuse anything.
const MOST_NOISE: f64 = 0.15;

/// One series, and the times of its rungs at each visit.
pub struct Visits {
    steps: Vec<Step>,
    pub rungs: Vec<usize>,
    times: Vec<Vec<f64>>,
}

impl Visits {
    /// `steps` are the first visit.
    pub fn new(steps: Vec<Step>) -> Self {
        let rungs = rungs(&steps);
        Self { times: vec![rungs.iter().map(|rung| steps[*rung].time).collect()], steps, rungs }
    }

    pub fn add(&mut self, times: Vec<f64>) {
        self.times.push(times);
    }

    /// The logarithm of a rung's time over that of the one before it, at each visit.
    fn ratios(&self, rung: usize) -> Vec<f64> {
        self.times.iter().map(|times| (times[rung] / times[rung - 1]).ln()).collect()
    }

    /// Whether most visits agree on every ratio, or no more are worth making.
    pub fn are_enough(&self) -> bool {
        self.times.len() >= MOST_VISITS || (1..self.rungs.len()).all(|rung| self.agree_on(rung))
    }

    /// Disturbances only add time, so visits that were disturbed alike are given away by the least times.
    fn agree_on(&self, rung: usize) -> bool {
        let ratios = self.ratios(rung);
        let agreeing = deviations(&ratios).into_iter().filter(|deviation| *deviation <= AGREEMENT).count();
        let least = |rung: usize| self.times.iter().map(|times| times[rung]).fold(f64::INFINITY, f64::min);
        let of_least = (least(rung) / least(rung - 1)).ln();
        agreeing >= CONVINCING.max(ratios.len() / 2 + 1) && (of_least - consensus(&ratios)).abs() <= 2.0 * AGREEMENT
    }

    /// A step between two rungs is corrected as the later one is.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = self.steps.clone();
        for rung in 1..self.rungs.len() {
            let (before, position) = (self.rungs[rung - 1], self.rungs[rung]);
            let ratios = self.ratios(rung);
            let correction = steps[before].time * consensus(&ratios).exp() / steps[position].time;
            let error =
                ERROR_PER_DEVIATION * median(&deviations(&ratios)).unwrap_or(0.0) / (ratios.len() as f64).sqrt();
            for step in &mut steps[before + 1..=position] {
                step.time *= correction;
                step.noise = error.min(MOST_NOISE);
            }
        }
        steps
    }
}

/// The middle of the largest group of values that agree, since disturbed ones scatter; without one, of them all.
fn consensus(values: &[f64]) -> f64 {
    let mut middle = median(values).unwrap_or(0.0);
    let near = |centre: f64| values.iter().copied().filter(move |value| (value - centre).abs() <= AGREEMENT);
    let mut most = near(middle).count().max(CONVINCING - 1);
    for &value in values {
        let group: Vec<f64> = near(value).collect();
        if group.len() > most {
            most = group.len();
            middle = median(&group).unwrap_or(value);
        }
    }
    middle
}

/// How far each value is from their consensus.
fn deviations(values: &[f64]) -> Vec<f64> {
    let middle = consensus(values);
    values.iter().map(|value| (value - middle).abs()).collect()
}
