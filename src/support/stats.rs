//! Order statistics and a line fit.

/// A normal variable lies within this many standard deviations of its mean 95 times in 100.
const Z_95: f64 = 1.96;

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
    fn a_line_is_recovered() {
        let (intercept, slope) = fit_line(&[1.0, 10.0, 1000.0].map(|x| (x, 5.0 + 0.25 * x))).unwrap();
        assert!((intercept - 5.0).abs() < 1e-9 && (slope - 0.25).abs() < 1e-9);
        assert_eq!(fit_line(&[(1.0, 2.0)]), None);
    }
}
