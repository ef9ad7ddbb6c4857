//! Finds the points of a series at which time fails to grow.
//!
//! Growth is compared by doublings of the amount. Work that is linear, or a root, gains more time with each doubling,
//! and work that is logarithmic gains the same. Only a series that gains less and less has stopped.

/// Amounts must be this far apart for growth to exceed noise: a doubling, less some slack.
const WIDE_STEP: f64 = 1.9;
/// A series has grown once it takes this many times its first point.
const GROWN: f64 = 1.3;
/// As powers of the amount: growth below this is flat,
const FLAT_POWER: f64 = 0.2;
/// below this is worth a second look,
const SLOW_POWER: f64 = 0.6;
/// and within these is in proportion.
const PROPORTIONAL_POWERS: std::ops::RangeInclusive<f64> = 0.75..=1.25;
/// A flat end has stopped if a doubling gains less than this share of what one gained before,
const FLAT_GAIN: f64 = 0.5;
/// and so has any end that follows growth in proportion, below this share.
const BENT_GAIN: f64 = 0.75;
/// A point lies on the plateau if it takes this share of the last point's time, and no more than it of the trend's.
const PLATEAU_SHARE: f64 = 0.8;
/// Where one point is all the trend there is, some of its time may be a fixed cost.
const SHARE_OF_PROPORTION: f64 = 0.6;
/// Over such a range of amounts even a kernel near the timer's floor must grow.
const WIDE_RANGE: f64 = 64.0;
/// A whole series must grow by this share for each doubling, as the logarithm of a million does, up to [`GROWN`].
const LEAST_GROWTH: f64 = 0.05;

/// A value of the scaling name, with the point's time.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub amount: f64,
    pub time: f64,
    /// Whether the time is well above an empty dispatch's.
    pub is_clear_of_floor: bool,
    /// By what share the time may be off against that of the rung before it.
    pub noise: f64,
}

/// The positions of the steps that growth is judged by: the last, those a wide step apart before it, and the first.
pub fn rungs(steps: &[Step]) -> Vec<usize> {
    let mut rungs: Vec<usize> = Vec::new();
    for (position, step) in steps.iter().enumerate().rev() {
        if position == 0 || rungs.last().is_none_or(|next| is_wide(step, &steps[*next])) {
            rungs.push(position);
        }
    }
    rungs.reverse();
    rungs
}

fn is_wide(from: &Step, to: &Step) -> bool {
    from.amount < to.amount && from.amount * WIDE_STEP <= to.amount
}

/// From one rung to the next.
struct Climb {
    from: Step,
    to: Step,
}

impl Climb {
    fn all(steps: &[Step]) -> Vec<Self> {
        let climb = |pair: &[usize]| Self { from: steps[pair[0]], to: steps[pair[1]] };
        rungs(steps).windows(2).map(climb).filter(|climb| is_wide(&climb.from, &climb.to)).collect()
    }

    /// An amount of 0 counts as 1.
    fn doublings(&self) -> f64 {
        let start = if self.from.amount > 0.0 { self.from.amount } else { 1.0 };
        (self.to.amount / start).max(WIDE_STEP).log2()
    }

    fn power(&self) -> f64 {
        (self.to.time / self.from.time).log2() / self.doublings()
    }

    /// The time that each doubling adds.
    fn gain(&self) -> f64 {
        (self.to.time - self.from.time) / self.doublings()
    }

    /// With the end moved by its noise: up for a `sign` of 1, and down for -1.
    fn moved(&self, sign: f64) -> Self {
        Self { from: self.from, to: Step { time: self.to.time * (1.0 + sign * self.to.noise), ..self.to } }
    }
}

/// Whether each step is suspect; `steps` are sorted by amount.
///
/// A series may start flat, under its fixed cost, and may pause. It may not end flat after it has grown. One that
/// never grows is suspect only when `complete`, as its larger points may still be to come.
pub fn stalled(steps: &[Step], complete: bool) -> Vec<bool> {
    let mut suspect = vec![false; steps.len()];
    if let Some(start) = plateau(steps) {
        suspect[start..].fill(true);
    } else if complete && never_grows(steps) {
        suspect[1..].fill(true);
    }
    suspect
}

/// Whether noise could have made or hidden a stall, so that the series is worth timing again.
pub fn is_doubtful(steps: &[Step], complete: bool) -> bool {
    let climbs = Climb::all(steps);
    let is_slow = |climb: &Climb| climb.to.is_clear_of_floor && climb.power() < SLOW_POWER;
    let mut after_growth = climbs.iter().skip_while(|climb| climb.power() < SLOW_POWER);
    after_growth.any(is_slow) || climbs.last().is_some_and(is_slow) || stalled(steps, complete).contains(&true)
}

/// The position of the first step that lies on a flat end.
fn plateau(steps: &[Step]) -> Option<usize> {
    let climbs = Climb::all(steps);
    let (end, earlier) = climbs.split_last()?;
    let before = earlier.last()?;
    if !end.from.is_clear_of_floor || end.from.time < GROWN * steps[0].time {
        return None;
    }
    let best_gain = earlier.iter().map(|climb| climb.moved(-1.0).gain()).fold(0.0, f64::max);
    let is_flat = end.moved(-1.0).power() < FLAT_POWER && end.gain() < FLAT_GAIN * best_gain;
    let is_bent =
        PROPORTIONAL_POWERS.contains(&before.power()) && end.moved(1.0).gain() < BENT_GAIN * before.moved(-1.0).gain();
    if !is_flat && !is_bent {
        return None;
    }
    let level = end.from.time.min(end.to.time);
    let is_on_it = |position: &usize| {
        let step = &steps[*position];
        let is_past_the_bend = is_flat && step.amount > end.from.amount;
        is_past_the_bend || (step.time >= PLATEAU_SHARE * level && falls_short(&steps[..*position], step))
    };
    (1..steps.len()).find(is_on_it)
}

/// Whether `step` takes clearly less than the steps before it predict.
fn falls_short(earlier: &[Step], step: &Step) -> bool {
    let Some(anchor) = earlier.iter().rev().find(|anchor| is_wide(anchor, step)) else { return false };
    let first = &earlier[0];
    let expected = if is_wide(first, anchor) {
        let slope = (anchor.time - first.time) / (anchor.amount - first.amount);
        PLATEAU_SHARE * (anchor.time + slope * (step.amount - anchor.amount))
    } else if anchor.is_clear_of_floor && anchor.amount > 0.0 {
        SHARE_OF_PROPORTION * anchor.time * step.amount / anchor.amount
    } else {
        return false;
    };
    step.time * (1.0 + step.noise + anchor.noise) < expected
}

fn never_grows(steps: &[Step]) -> bool {
    let [first, .., last] = steps else { return false };
    let range = last.amount / first.amount.max(1.0);
    let spans_enough = range >= WIDE_RANGE || (range >= WIDE_STEP && first.is_clear_of_floor);
    let noise = steps.iter().map(|step| step.noise).fold(0.0, f64::max);
    spans_enough && last.time < first.time * GROWN.min(1.0 + LEAST_GROWTH * range.log2() + noise)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suspects(amounts: &[f64], complete: bool, time: impl Fn(f64) -> f64) -> Vec<f64> {
        let step =
            |&amount: &f64| Step { amount, time: time(amount), is_clear_of_floor: time(amount) > 0.05, noise: 0.0 };
        let steps: Vec<_> = amounts.iter().map(step).collect();
        amounts
            .iter()
            .zip(stalled(&steps, complete))
            .filter(|(_, suspect)| *suspect)
            .map(|(amount, _)| *amount)
            .collect()
    }

    const AMOUNTS: [f64; 6] = [1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

    fn cut_short(amount: f64) -> f64 {
        0.01 + amount.min(65535.0) * 1e-3
    }

    #[test]
    fn a_fixed_cost_may_hide_the_small_points() {
        assert_eq!(suspects(&AMOUNTS, true, |amount| 50.0 + amount * 1e-5), [0.0; 0]);
        assert_eq!(suspects(&AMOUNTS, true, |amount| f64::max(50.0, amount * 1e-3)), [0.0; 0]);
    }

    #[test]
    fn a_series_may_pause_and_may_grow_as_slowly_as_a_logarithm() {
        let pausing = |amount: f64| if amount < 1e6 { amount.min(1e3) } else { amount };
        assert_eq!(suspects(&AMOUNTS, true, pausing), [0.0; 0]);
        for amounts in [&AMOUNTS[..], &[2.0, 4.0, 16.0, 32.0], &[1024.0, 4096.0]] {
            assert_eq!(suspects(amounts, true, f64::log2), [0.0; 0]);
        }
    }

    #[test]
    fn loops_that_are_cut_short_are_found_from_the_first_one() {
        assert_eq!(suspects(&AMOUNTS, false, cut_short), [1e5, 1e6, 1e7]);
        assert_eq!(suspects(&[2e4, 4e4, 16e4, 32e4], false, cut_short), [16e4, 32e4]);
        assert_eq!(suspects(&[2e4, 4e4, 16e4], false, cut_short), [16e4]);
        assert_eq!(suspects(&[4e4, 16e4, 32e4], false, cut_short), [16e4, 32e4]);
        let dense: Vec<f64> = (1..=20).map(|step| f64::from(step) * 1e4).collect();
        assert_eq!(suspects(&dense, false, cut_short), dense[8..]);
    }

    #[test]
    fn a_folded_chain_is_found_once_the_series_is_complete() {
        assert_eq!(suspects(&AMOUNTS, false, |_| 0.004), [0.0; 0]);
        assert_eq!(suspects(&AMOUNTS, true, |_| 0.004), AMOUNTS[1..]);
    }
}
