//! Order statistics and a line fit.

pub fn median(values: &[f64]) -> Option<f64> {
    Distribution::of(values).map(|summary| summary.median)
}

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
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let quantile = |share: f64| {
            let position = share * last as f64;
            let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
            below + (above - below) * position.fract()
        };
        // The count of samples below the median is binomial, whatever their distribution.
        let count = sorted.len() as f64;
        let rank = (((count + 1.0 - 1.96 * count.sqrt()) / 2.0).floor() as usize).saturating_sub(1);
        let median = quantile(0.5);
        let noise_pct = 100.0 * (quantile(0.75) - quantile(0.25)) / median;
        Some(Self { median, low: sorted[rank], high: sorted[last - rank], min: sorted[0], noise_pct })
    }

    pub fn precision_pct(&self) -> f64 {
        50.0 * (self.high - self.low) / self.median
    }
}

/// `(intercept, slope)` with the least relative error, so that a geometric sweep's small points count too.
pub fn fit_line(points: &[(f64, f64)]) -> Option<(f64, f64)> {
    let sum = |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x, y) / (y * y)).sum::<f64>();
    let weight = sum(&|_, _| 1.0);
    let (mean_x, mean_y) = (sum(&|x, _| x) / weight, sum(&|_, y| y) / weight);
    let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / sum(&|x, _| (x - mean_x).powi(2));
    (points.len() > 1 && slope.is_finite()).then_some((mean_y - slope * mean_x, slope))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::digest::random;

    #[test]
    fn the_interval_holds_the_true_median_95_times_in_100() {
        for count in [6, 10, 17, 50, 400] {
            let holds = |trial: &u64| {
                let samples: Vec<f64> =
                    (0..count).map(|index| random(*trial, index) as f64 / u64::MAX as f64).collect();
                let summary = Distribution::of(&samples).unwrap();
                (summary.low..=summary.high).contains(&0.5)
            };
            let held = (0..2000).filter(holds).count();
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
