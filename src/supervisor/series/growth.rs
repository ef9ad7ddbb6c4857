//! `scales_with`: finds the points of a series at which time fails to grow.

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
    let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return suspect };
    let expected_growth = |anchor: &Step, step: &Step| {
        (anchor.time - first.time) / (anchor.amount - first.amount) * (step.amount - anchor.amount)
    };
    let has_grown =
        |anchor: &Step| anchor.is_clear_of_floor && anchor.time > 3.0 * first.time && anchor.amount > first.amount;
    for (position, step) in steps.iter().enumerate() {
        // The nearest earlier point that is sound, and far enough back for growth to exceed noise.
        let anchor =
            (0..position).rev().find(|&earlier| !suspect[earlier] && steps[earlier].amount * 1.9 <= step.amount);
        let Some(anchor) = anchor.filter(|&anchor| has_grown(&steps[anchor])) else { continue };
        suspect[position] = step.time - steps[anchor].time < 0.2 * expected_growth(&steps[anchor], step);
        // The anchor lies on the plateau too, if it fell short of the trend before it.
        if suspect[position] && anchor > 0 && has_grown(&steps[anchor - 1]) {
            suspect[anchor] |= steps[anchor].time - steps[anchor - 1].time
                < 0.85 * expected_growth(&steps[anchor - 1], &steps[anchor]);
        }
    }
    let range = last.amount / first.amount.max(1.0);
    let spans_enough = range >= 64.0 || (range >= 1.9 && first.is_clear_of_floor);
    // A wide range leaves room for noise; a narrow one must be flat.
    let least_growth = 1.0 + (0.1 * (range - 1.0)).min(0.3);
    if complete && spans_enough && last.time < first.time * least_growth {
        suspect[1..].fill(true);
    }
    suspect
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
