//! Two jobs in turns, beside a neighbour that comes and goes.

use crate::measure::{Clock, Contenders, Decision, Side, duel};
use crate::protocol::Terms;
use crate::results::Verdict;
use crate::support::digest::random;
use crate::support::error::Result;
use std::time::{Duration, Instant};

/// A takes a millisecond. The neighbour doubles that for some tens of visits, and interrupts one visit in five.
struct Busy {
    b_over_a: f64,
    seed: u64,
    now: Instant,
    order: Vec<Side>,
}

impl Clock for Busy {
    fn now(&self) -> Instant {
        self.now
    }
}

impl Contenders for Busy {
    fn visit(&mut self, side: Side) -> Result<f64> {
        let visit = self.order.len() as u64;
        let share = |stream: u64, index| random(3 * self.seed + stream, index) as f64 / u64::MAX as f64;
        let neighbour = if share(0, visit / 25) < 0.5 { 2.0 } else { 1.0 };
        let interrupt = if share(1, visit) < 0.2 { 4.0 } else { 0.0 };
        let own = if side == Side::B { self.b_over_a } else { 1.0 };
        // Whoever goes second finds the caches warm.
        let warmth = if visit % 2 == 1 { 0.9 } else { 1.0 };
        let ms = own * neighbour * warmth * (1.0 + 0.1 * share(2, visit)) + interrupt;
        self.now += Duration::from_secs_f64(ms / 1e3);
        self.order.push(side);
        Ok(ms)
    }
}

fn fought(b_over_a: f64, seed: u64, max_time_s: f64) -> (Decision, Vec<Side>) {
    let mut busy = Busy { b_over_a, seed, now: Instant::now(), order: Vec::new() };
    (duel(&mut busy, Terms { threshold: 0.05, max_time_s, seed: seed + 1000 }).unwrap(), busy.order)
}

#[test]
fn equal_jobs_get_no_verdict_of_a_change_and_unequal_ones_the_right_one() {
    for seed in 0..100 {
        let [equal, slower, faster] = [1.0, 1.25, 0.8].map(|factor| fought(factor, seed, 5.0).0.verdict);
        assert!(matches!(equal, Verdict::Same | Verdict::Unclear), "{seed}: {equal}");
        assert_eq!([slower, faster], [Verdict::Slower, Verdict::Faster], "{seed}");
    }
}

#[test]
fn it_ends_once_the_verdict_is_clear_or_time_is_up_but_not_without_an_interval() {
    assert!(fought(10.0, 1, 5.0).0.pairs < 20);
    let (hurried, order) = fought(1.0, 1, 0.0);
    assert_eq!((hurried.pairs, hurried.verdict), (11, Verdict::Unclear));
    assert!(order.chunks(2).all(|pair| pair[0] != pair[1]));
    assert!(order.chunks(2).any(|pair| pair[0] != order[0]));
}
