//! Evaluates `[measure]`.

use super::evaluate::{choice, flag, optional};
use super::job::Settings;
use crate::experiment::{Measure, Point};
use crate::expr::{Expr, Value};
use crate::support::error::Result;
use std::ops::RangeInclusive;

/// Far past any use, and small enough to be a count or a duration.
const LARGEST_SETTING: f64 = 1e6;
/// The least that a time may be: with 0, no run could meet it.
const SHORTEST_TIME: f64 = 0.001;
/// An automatic size stays far below the time at which a driver takes a dispatch for a hang.
const LONGEST_AUTO_MS: f64 = 40.0;

/// Each choice of `cache`, and whether it is cold.
const CACHES: [(&str, bool); 2] = [("warm", false), ("cold", true)];
/// Each choice of `queue`, and whether it only computes.
const QUEUES: [(&str, bool); 2] = [("general", false), ("compute", true)];

pub fn resolve(measure: &Measure, point: &Point) -> Result<Settings> {
    let number = |written: &Option<Expr>, range| optional(written, point, |value| number_in(range, value));
    let mut settings = Settings::default();
    if let Some(precision_pct) = number(&measure.precision_pct, 0.0..=LARGEST_SETTING)? {
        settings.precision_pct = precision_pct;
    }
    if let Some(min_samples) = number(&measure.min_samples, 1.0..=LARGEST_SETTING)? {
        settings.min_samples = min_samples as usize;
    }
    if let Some(max_time_s) = number(&measure.max_time_s, 0.0..=LARGEST_SETTING)? {
        settings.max_time_s = max_time_s;
    }
    if let Some(timeout_s) = number(&measure.timeout_s, SHORTEST_TIME..=LARGEST_SETTING)? {
        settings.timeout_s = timeout_s;
    }
    if let Some(auto_ms) = number(&measure.auto_ms, SHORTEST_TIME..=LONGEST_AUTO_MS)? {
        settings.auto_ms = auto_ms;
    }
    if let Some(cold) = choice(&measure.cache, point, "cache", &CACHES)? {
        settings.cold = cold;
    }
    if let Some(checks_bounds) = flag(&measure.bounds, point)? {
        settings.checks_bounds = checks_bounds;
    }
    if let Some(is_robust) = flag(&measure.robust, point)? {
        settings.is_robust = is_robust;
    }
    if let Some(on_compute_queue) = choice(&measure.queue, point, "queue", &QUEUES)? {
        settings.on_compute_queue = on_compute_queue;
    }
    Ok(settings)
}

fn number_in(range: RangeInclusive<f64>, value: &Value) -> Result<f64> {
    let number = value.number()?;
    if !range.contains(&number) {
        return Err(value.mismatch(&format!("a number from {} to {}", range.start(), range.end())));
    }
    Ok(number)
}
