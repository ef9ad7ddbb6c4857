//! Order statistics and a line fit.

/// A normal variable lies within this many standard deviations of its mean 95 times in 100.
const Z_95: f64 = 1.96;
/// The same for the mean of 2, 3, 4… values, in their own standard errors.
const STUDENT_95: [f64; 9] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26];
const SURE_MISSES: f64 = 0.001;

/// None if there are no values.
pub fn median(values: &[f64]) -> Option<f64> {
    Distribution::of(values).map(|distribution| distribution.median)
}

/// Where the middle of some samples lies, how surely, and how widely they spread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distribution {
    pub median: f64,
    /// The median's 95% interval; the whole range below six samples, where none exists.
    pub low: f64,
    pub high: f64,
    pub min: f64,
    /// The interquartile range as a percentage of the median.
    pub noise_pct: f64,
}

impl Distribution {
    /// None if there are no values.
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let median = quantile(&sorted, 0.5);
        let interquartile_range = quantile(&sorted, 0.75) - quantile(&sorted, 0.25);
        let outside = samples_below_interval(sorted.len());
        Some(Self {
            median,
            low: sorted[outside],
            high: sorted[last - outside],
            min: sorted[0],
            noise_pct: 100.0 * interquartile_range / median,
        })
    }

    /// Half the width of the interval, as a percentage of the median.
    pub fn precision_pct(&self) -> f64 {
        50.0 * (self.high - self.low) / self.median
    }
}

/// Interpolates between the two nearest of `sorted`, which is not empty.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + (above - below) * position.fract()
}

/// How many of `count` samples lie below the median's 95% interval; as many lie above it.
fn samples_below_interval(count: usize) -> usize {
    // The count of samples below the median is binomial, whatever their distribution.
    let count = count as f64;
    let lowest_rank = ((count + 1.0 - Z_95 * count.sqrt()) / 2.0).floor() as usize;
    lowest_rank.saturating_sub(1)
}

/// The ends of the median's 99.9% interval, which is sure enough to be looked at again and again as values come in.
/// None below eleven values, where none exists.
pub fn sure_interval_of_median(values: &[f64]) -> Option<[f64; 2]> {
    let count = values.len();
    // The chance that exactly so many values lie below the median, as a logarithm, for it can be very small.
    let mut exactly = -(count as f64) * 2f64.ln();
    let mut at_most = 0.0;
    let mut outside = None;
    for below in 0..count / 2 {
        at_most += exactly.exp();
        if 2.0 * at_most > SURE_MISSES {
            break;
        }
        outside = Some(below);
        exactly += ((count - below) as f64 / (below + 1) as f64).ln();
    }
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    outside.map(|outside| [sorted[outside], sorted[count - 1 - outside]])
}

/// A 95% interval for the middle of a few positive repeats: Student's, or that of the ranks if it reaches further.
/// None for fewer than two.
pub fn interval_of_repeats(values: &[f64]) -> Option<[f64; 2]> {
    let count = values.len() as f64;
    let student = *STUDENT_95.get(values.len().checked_sub(2)?).unwrap_or(&STUDENT_95[STUDENT_95.len() - 1]);
    let mean = values.iter().map(|value| value.ln()).sum::<f64>() / count;
    let variance = values.iter().map(|value| (value.ln() - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let factor = (student * (variance / count).sqrt()).exp();
    let Distribution { median, low, high, .. } = Distribution::of(values)?;
    Some([low.min(median / factor), high.max(median * factor)])
}

/// `(intercept, slope)` with the least relative error, so that a geometric sweep's small points count too.
pub fn fit_line(points: &[(f64, f64)]) -> Option<(f64, f64)> {
    let total_weight = weighted_sum(points, |_, _| 1.0);
    let mean_x = weighted_sum(points, |x, _| x) / total_weight;
    let mean_y = weighted_sum(points, |_, y| y) / total_weight;
    let covariance = weighted_sum(points, |x, y| (x - mean_x) * (y - mean_y));
    let variance = weighted_sum(points, |x, _| (x - mean_x).powi(2));
    let slope = covariance / variance;
    if points.len() < 2 || !slope.is_finite() {
        return None;
    }
    Some((mean_y - slope * mean_x, slope))
}

/// The sum of `term(x, y) / y²`: with those weights, a squared error is a relative one.
fn weighted_sum(points: &[(f64, f64)], term: impl Fn(f64, f64) -> f64) -> f64 {
    points.iter().map(|&(x, y)| term(x, y) / (y * y)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::digest::random;

    fn interval_holds_the_true_median(seed: u64, count: u64) -> bool {
        let uniform: Vec<f64> = (0..count).map(|index| random(seed, index) as f64 / u64::MAX as f64).collect();
        let distribution = Distribution::of(&uniform).unwrap();
        (distribution.low..=distribution.high).contains(&0.5)
    }

    #[test]
    fn the_interval_holds_the_true_median_95_times_in_100() {
        for count in [6, 10, 17, 50, 400] {
            let held = (0..2000).filter(|&seed| interval_holds_the_true_median(seed, count)).count();
            assert!((1880..2000).contains(&held), "{held} of 2000 with {count} samples");
        }
    }

    #[test]
    fn the_sure_interval_has_the_ranks_of_the_binomial_table() {
        let ranks = |count: u32| sure_interval_of_median(&(1..=count).map(f64::from).collect::<Vec<_>>());
        assert_eq!([10, 11, 15, 100].map(ranks), [None, Some([1.0, 11.0]), Some([2.0, 14.0]), Some([34.0, 67.0])]);
        assert!(ranks(100_000).is_some_and(|[low, _]| (49_470.0..49_490.0).contains(&low)));
    }

    #[test]
    fn the_interval_of_a_few_repeats_holds_their_true_middle() {
        assert_eq!(interval_of_repeats(&[1.0]), None);
        for count in [2, 3, 5, 12] {
            let holds = |seed: &u64| {
                let share = |index| random(*seed, index) as f64 / u64::MAX as f64;
                let values: Vec<f64> = (0..count).map(|index| 9.0 + share(2 * index) + share(2 * index + 1)).collect();
                interval_of_repeats(&values).is_some_and(|[low, high]| (low..=high).contains(&10.0))
            };
            let held = (0..2000).filter(holds).count();
            assert!((1870..1995).contains(&held), "{held} of 2000 with {count} repeats");
        }
    }

    #[test]
    fn a_line_is_recovered() {
        let (intercept, slope) = fit_line(&[1.0, 10.0, 1000.0].map(|x| (x, 5.0 + 0.25 * x))).unwrap();
        assert!((intercept - 5.0).abs() < 1e-9 && (slope - 0.25).abs() < 1e-9);
        assert_eq!(fit_line(&[(1.0, 2.0)]), None);
    }
}
