//! Deciding when a submission has timed out, in a process that may be paused.

use std::time::Duration;

/// The longest single wait for a fence. A pause shows as a wait that took far longer than it was asked to.
const SLICE: Duration = Duration::from_millis(100);
/// A busy machine wakes a thread late, but not by this much.
const LONGEST_OVERRUN: Duration = Duration::from_secs(1);

/// A timeout that is waited out in slices, and counts only time in which the process ran.
pub struct Timeout {
    remaining: Duration,
    was_paused: bool,
}

impl Timeout {
    pub fn new(seconds: f64) -> Self {
        Self { remaining: Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX), was_paused: false }
    }

    /// How long the next wait may be.
    pub fn slice(&self) -> Duration {
        self.remaining.min(SLICE)
    }

    /// Notes how long the wait for [`Self::slice`] took.
    pub fn note_wait(&mut self, took: Duration) {
        let asked = self.slice();
        if took > asked + LONGEST_OVERRUN {
            self.was_paused = true;
        } else {
            // An overrun may be a short pause, so it does not count either.
            self.remaining -= took.min(asked);
        }
    }

    pub fn has_run_out(&self) -> bool {
        self.remaining.is_zero()
    }

    pub fn was_paused(&self) -> bool {
        self.was_paused
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Waits out `timeout` with each slice late by `overrun`, and returns the slices in milliseconds.
    fn wait_out(timeout: &mut Timeout, overrun: Duration) -> Vec<u128> {
        let mut slices = Vec::new();
        while !timeout.has_run_out() {
            slices.push(timeout.slice().as_millis());
            timeout.note_wait(timeout.slice() + overrun);
        }
        slices
    }

    #[test]
    fn the_slices_add_up_to_the_timeout_however_late_each_ends() {
        for overrun in [Duration::ZERO, LONGEST_OVERRUN] {
            let mut timeout = Timeout::new(0.25);
            assert_eq!(wait_out(&mut timeout, overrun), [100, 100, 50]);
            assert!(!timeout.was_paused());
        }
    }

    #[test]
    fn a_pause_is_remembered_and_costs_none_of_the_timeout() {
        let mut timeout = Timeout::new(0.05);
        timeout.note_wait(Duration::from_secs(3600));
        assert_eq!(wait_out(&mut timeout, Duration::ZERO), [50]);
        assert!(timeout.was_paused());
    }

    #[test]
    fn a_wait_that_ends_early_costs_only_what_it_took() {
        let mut timeout = Timeout::new(0.125);
        timeout.note_wait(Duration::from_millis(5));
        assert_eq!(wait_out(&mut timeout, Duration::ZERO), [100, 20]);
    }
}
