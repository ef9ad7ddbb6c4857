//! Maps values to places along an axis, and chooses its ticks.

/// Beyond this ratio between the ends, a linear scale flattens the small values.
const WIDEST_LINEAR_RATIO: f64 = 50.0;
/// An axis's values must span this ratio before they are taken to grow by factors.
const LEAST_GEOMETRIC_RATIO: f64 = 4.0;
/// A linear scale has about this many steps, before they are rounded to 1, 2 or 5.
const USUAL_STEPS: f64 = 6.0;
/// Bounds the ticks where rounding errors swamp the step.
const MOST_STEPS: f64 = 20.0;
/// A logarithmic scale over more decades than this skips some.
const MOST_DECADES_TICKED: usize = 8;
/// So many labels fit side by side along an axis.
const MOST_LABELS: f64 = 13.0;

/// The least and the greatest of some values.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    /// With no values, `low` is above `high`.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut extent = Self { low: f64::MAX, high: f64::MIN };
        for value in values {
            extent.low = extent.low.min(value);
            extent.high = extent.high.max(value);
        }
        extent
    }
}

/// How a scale spreads its values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spacing {
    Linear,
    /// Linear and taking in zero, so that lengths are in proportion.
    FromZero,
    Logarithmic,
}

impl Spacing {
    /// Logarithmic if `values` are positive and far apart; else unchanged.
    pub fn or_logarithmic_for(self, values: &[f64]) -> Self {
        let Extent { low, high } = Extent::of(values.iter().copied());
        if low > 0.0 && high > WIDEST_LINEAR_RATIO * low { Self::Logarithmic } else { self }
    }

    /// Cells are finite, but a rate or a total that is made from them may not be.
    fn can_show(self, value: f64) -> bool {
        value.is_finite() && (self != Self::Logarithmic || value > 0.0)
    }

    /// An axis's title, which warns of a logarithmic scale.
    pub fn title(self, quantity: &str) -> String {
        if self == Self::Logarithmic { format!("{quantity} (log scale)") } else { quantity.into() }
    }
}

/// The values at the two ends of an axis, and at its ticks.
#[derive(Clone, Debug)]
pub struct Scale {
    pub ends: Extent,
    pub ticks: Vec<f64>,
    spacing: Spacing,
}

impl Scale {
    /// Spans `values` out to round numbers.
    pub fn spanning(values: &[f64], spacing: Spacing) -> Self {
        let mut extent = Extent::of(values.iter().copied().filter(|value| spacing.can_show(*value)));
        if extent.low > extent.high {
            extent = Extent { low: 1.0, high: 10.0 };
        }
        match spacing {
            Spacing::Linear => Self::linear(extent),
            Spacing::FromZero => Self::linear(Extent { low: extent.low.min(0.0), high: extent.high.max(0.0) }),
            Spacing::Logarithmic => Self::logarithmic(extent),
        }
    }

    fn linear(Extent { low, high }: Extent) -> Self {
        let span = if high > low { high - low } else { high.abs().max(1.0) };
        let step = round_step(span / USUAL_STEPS);
        let first = (low / step).floor();
        let steps = ((high / step).ceil() - first).clamp(1.0, MOST_STEPS);
        Self {
            ends: Extent { low: first * step, high: (first + steps) * step },
            ticks: (0..=steps as u32).map(|tick| (first + f64::from(tick)) * step).collect(),
            spacing: Spacing::Linear,
        }
    }

    fn logarithmic(Extent { low, high }: Extent) -> Self {
        let first = low.log10().floor() as i32;
        let last = (high.log10().ceil() as i32).max(first + 1);
        let decades_per_tick = ((last - first) as usize).div_ceil(MOST_DECADES_TICKED);
        Self {
            ends: Extent { low: 10f64.powi(first), high: 10f64.powi(last) },
            ticks: (first..=last).step_by(decades_per_tick).map(|power| 10f64.powi(power)).collect(),
            spacing: Spacing::Logarithmic,
        }
    }

    /// A scale for an axis's sorted values: logarithmic if they grow by factors, and then ticked at the values.
    pub fn along(values: &[f64]) -> Self {
        let Extent { low, high } = Extent::of(values.iter().copied());
        let logarithms: Vec<f64> = values.iter().map(|value| value.ln()).collect();
        let is_geometric =
            low > 0.0 && high >= LEAST_GEOMETRIC_RATIO * low && widest_gap(&logarithms) < widest_gap(values);
        if !is_geometric {
            return Self::spanning(values, Spacing::Linear);
        }
        let label_room = (high / low).ln() / MOST_LABELS;
        let mut ticks = values.to_vec();
        ticks.dedup_by(|next, kept| (*next / *kept).ln() < label_room);
        Self { ends: Extent { low, high }, ticks, spacing: Spacing::Logarithmic }
    }

    /// From 0 at the low end to 1 at the high end.
    pub fn share(&self, value: f64) -> f64 {
        let low = self.straightened(self.ends.low);
        let high = self.straightened(self.ends.high);
        ((self.straightened(value) - low) / (high - low)).clamp(0.0, 1.0)
    }

    fn straightened(&self, value: f64) -> f64 {
        if self.spacing == Spacing::Logarithmic { value.max(f64::MIN_POSITIVE).ln() } else { value }
    }
}

/// The least of 1, 2 and 5 times a power of ten that reaches `rough`.
fn round_step(rough: f64) -> f64 {
    let decade = 10f64.powf(rough.log10().floor());
    for factor in [1.0, 2.0, 5.0] {
        if factor * decade >= rough {
            return factor * decade;
        }
    }
    10.0 * decade
}

/// The widest gap between neighbours, as a share of the whole span.
fn widest_gap(sorted: &[f64]) -> f64 {
    let Extent { low, high } = Extent::of(sorted.iter().copied());
    sorted.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max) / (high - low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_overflowed_does_not_stretch_the_scale() {
        for spacing in [Spacing::Linear, Spacing::FromZero, Spacing::Logarithmic] {
            let scale = Scale::spanning(&[0.01, 100.0, f64::INFINITY], spacing);
            assert_eq!(scale.ticks, Scale::spanning(&[0.01, 100.0], spacing).ticks);
            assert_eq!(scale.share(f64::INFINITY), 1.0);
        }
    }
}
