//! Finds the points of a series at which time fails to grow.

/// Amounts must be this far apart for growth to exceed noise: a doubling, less some slack.
const WIDE_STEP: f64 = 1.9;
/// A series has left its fixed cost behind once it takes this many times its first point.
const GROWN: f64 = 3.0;
/// A point that gains less than this share of what the trend expects is on a plateau.
const LEAST_SHARE_OF_TREND: f64 = 0.2;
/// The point before a plateau lies on it too if it gains less than this share.
const LEAST_SHARE_BEFORE_PLATEAU: f64 = 0.85;
/// Over such a range of amounts even a kernel near the timer's floor must grow.
const WIDE_RANGE: f64 = 64.0;
/// A whole series must grow by this share of its amounts' growth, up to a limit that leaves room for noise.
const LEAST_SHARE_OF_RANGE: f64 = 0.1;
const MOST_GROWTH_ASKED: f64 = 0.3;

/// A value of the scaling name, with the point's least time, which noise can only have raised.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub amount: f64,
    pub time: f64,
    /// Whether the time is well above an empty dispatch's.
    pub is_clear_of_floor: bool,
}

/// Whether each step is suspect; `steps` are sorted by amount.
///
/// A series may start flat, under its fixed cost. It may not go flat after it has grown. One that never
/// grows is suspect only when `complete`, as its larger points may still be to come.
pub fn stalled(steps: &[Step], complete: bool) -> Vec<bool> {
    let mut suspect = vec![false; steps.len()];
    let Some(first) = steps.first() else { return suspect };
    for (position, step) in steps.iter().enumerate() {
        // The nearest earlier point that is sound, and far enough back.
        let is_anchor = |earlier: &usize| !suspect[*earlier] && steps[*earlier].amount * WIDE_STEP <= step.amount;
        let Some(anchor) = (0..position).rev().find(is_anchor) else { continue };
        if !falls_short(first, &steps[anchor], step, LEAST_SHARE_OF_TREND) {
            continue;
        }
        suspect[position] = true;
        if anchor > 0 && falls_short(first, &steps[anchor - 1], &steps[anchor], LEAST_SHARE_BEFORE_PLATEAU) {
            suspect[anchor] = true;
        }
    }
    if complete && never_grows(first, &steps[steps.len() - 1]) {
        suspect[1..].fill(true);
    }
    suspect
}

/// Whether the series has grown by `anchor`, and then gains less than `share` of that trend on the way to `step`.
fn falls_short(first: &Step, anchor: &Step, step: &Step, share: f64) -> bool {
    let has_grown = anchor.is_clear_of_floor && anchor.time > GROWN * first.time && anchor.amount > first.amount;
    let slope = (anchor.time - first.time) / (anchor.amount - first.amount);
    has_grown && step.time - anchor.time < share * slope * (step.amount - anchor.amount)
}

fn never_grows(first: &Step, last: &Step) -> bool {
    let range = last.amount / first.amount.max(1.0);
    let spans_enough = range >= WIDE_RANGE || (range >= WIDE_STEP && first.is_clear_of_floor);
    let least_growth = 1.0 + (LEAST_SHARE_OF_RANGE * (range - 1.0)).min(MOST_GROWTH_ASKED);
    spans_enough && last.time < first.time * least_growth
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suspects(amounts: &[f64], complete: bool, time: impl Fn(f64) -> f64) -> Vec<f64> {
        let steps: Vec<_> = amounts
            .iter()
            .map(|&amount| Step { amount, time: time(amount), is_clear_of_floor: time(amount) > 0.05 })
            .collect();
        amounts
            .iter()
            .zip(stalled(&steps, complete))
            .filter(|(_, suspect)| *suspect)
            .map(|(amount, _)| *amount)
            .collect()
    }

    const AMOUNTS: [f64; 6] = [1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

    #[test]
    fn a_fixed_cost_may_hide_the_small_points() {
        assert_eq!(suspects(&AMOUNTS, true, |amount| 50.0 + amount * 1e-5), [0.0; 0]);
        assert_eq!(suspects(&AMOUNTS, true, |amount| f64::max(50.0, amount * 1e-3)), [0.0; 0]);
    }

    #[test]
    fn loops_that_are_cut_short_are_found_from_the_first_one() {
        assert_eq!(suspects(&AMOUNTS, false, |amount| 0.01 + amount.min(65535.0) * 1e-3), [1e5, 1e6, 1e7]);
    }

    #[test]
    fn a_folded_chain_is_found_once_the_series_is_complete() {
        assert_eq!(suspects(&AMOUNTS, false, |_| 0.004), [0.0; 0]);
        assert_eq!(suspects(&AMOUNTS, true, |_| 0.004), AMOUNTS[1..]);
    }
}
