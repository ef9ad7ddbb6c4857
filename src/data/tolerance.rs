//! How close an output must come to its reference: `|got - expected| <= atol + rtol * |expected|`.
//!
//! Unless `atol` is given, it is a *floor* for the arithmetic that a reference does not show, which follows the size of
//! the reference as a whole. An element then also passes within its *rounding*, which is what cancellation leaves of
//! the errors of larger values. An expression tells that for each element; stored values are judged by their neighbours.

use super::reference::Reference;
use super::scalar::Scalar;
use crate::expr::Precision;
use std::sync::OnceLock;

/// The typical size of some values is that which all but one in this many reach, so that the large values among them
/// do not excuse errors in the small ones.
const SMALL_SHARE: usize = 8;

/// A sum can be small by chance, so the smallest few do not count.
const SMALL_BY_CHANCE: usize = 4;

/// A block with fewer values says too little of itself, and is judged by the whole.
const FEWEST_NEIGHBOURS: usize = 64;

/// Values wander, as a running sum does, if their steps go both ways and are so many times smaller than they are.
const STEPS_IN_A_RUNNING_SUM: f64 = 8.0;

/// Values above this share of the largest lie on its plateau.
const CLOSE_TO_LARGEST: f64 = 0.99;

/// The default tolerances of a float type.
#[derive(Clone, Copy)]
struct Defaults {
    rtol: f64,
    /// The floor for values of ordinary size.
    atol: f64,
    /// The smallest normal number, below which a device may flush to zero.
    smallest: f64,
    /// As in [`Precision`].
    unit: f64,
    operand: f64,
    /// Rounding, as a share of the typical size of a block of stored values that cancel. It lies between the error of a
    /// sum of some thousand terms and one of those terms.
    of_neighbours: f64,
    /// The same for a running sum, which keeps the error of its large stretches where it comes near zero.
    of_whole: f64,
}

impl Defaults {
    fn of(scalar: Scalar) -> Option<Self> {
        let single = Self {
            rtol: 1e-5,
            atol: 1e-6,
            smallest: f32::MIN_POSITIVE.into(),
            unit: f64::from(f32::EPSILON) / 2.0,
            operand: 5e-7,
            of_neighbours: 3e-4,
            of_whole: 3e-4,
        };
        match scalar {
            Scalar::F32 => Some(single),
            Scalar::Bf16 => {
                let unit = f64::from(half::bf16::EPSILON) / 2.0;
                Some(Self { rtol: 2e-2, atol: 1e-3, unit, operand: 1.2e-2, of_neighbours: 2e-2, ..single })
            }
            Scalar::F16 => {
                let unit = f64::from(half::f16::EPSILON) / 2.0;
                let smallest = half::f16::MIN_POSITIVE.into();
                Some(Self { rtol: 2e-3, atol: 1e-4, smallest, unit, operand: 1.5e-3, of_neighbours: 4e-2, ..single })
            }
            Scalar::F64 => Some(Self {
                rtol: 1e-12,
                atol: 1e-14,
                smallest: f64::MIN_POSITIVE,
                unit: f64::EPSILON / 2.0,
                operand: 5e-15,
                of_neighbours: 3e-11,
                of_whole: 3e-11,
            }),
            _ => None,
        }
    }
}

/// What some values show of their size.
#[derive(Clone, Copy, Default)]
struct Survey {
    /// None if none is a finite number other than zero.
    typical: Option<f64>,
    has_both_signs: bool,
    /// Whether they reach down towards zero, or across it.
    nears_zero: bool,
    has_many_zeros: bool,
    largest: f64,
    /// Whether many are close to the largest.
    levels_off: bool,
}

impl Survey {
    fn of(values: &[f64]) -> Self {
        let has_both_signs = values.iter().any(|value| *value < 0.0) && values.iter().any(|value| *value > 0.0);
        // The bits of magnitudes are in the order of their values.
        let mut sizes: Vec<u64> = values.iter().map(|value| value.abs().to_bits()).collect();
        sizes.retain(|size| (1..f64::INFINITY.to_bits()).contains(size));
        if sizes.is_empty() {
            return Self::default();
        }
        let largest = f64::from_bits(sizes.iter().copied().max().unwrap_or(0));
        let at_the_top = sizes.iter().filter(|size| f64::from_bits(**size) >= CLOSE_TO_LARGEST * largest).count();
        let levels_off = at_the_top > sizes.len() / SMALL_SHARE;
        let rank = (sizes.len() / SMALL_SHARE).max(SMALL_BY_CHANCE).min((sizes.len() - 1) / 2);
        let (smaller, typical, _) = sizes.select_nth_unstable(rank);
        let typical = f64::from_bits(*typical);
        let nears_zero = has_both_signs || smaller.iter().any(|size| f64::from_bits(*size) < typical / 2.0);
        let has_many_zeros = values.len() - sizes.len() > values.len() / SMALL_SHARE;
        Self { typical: Some(typical), has_both_signs, nears_zero, has_many_zeros, largest, levels_off }
    }

    /// Zero unless they have both signs, or look as if one sign had been cut off.
    fn size_that_cancels(&self) -> f64 {
        let may_cancel = self.has_both_signs || (self.nears_zero && self.has_many_zeros);
        if may_cancel { self.typical.unwrap_or(0.0) } else { 0.0 }
    }
}

/// The tolerances of one check. What it needs to know of the whole reference is found only once an element needs it.
pub struct Tolerance {
    pub(super) rtol: f64,
    /// What every element is allowed, and what none is allowed more than.
    least_atol: f64,
    most_atol: f64,
    /// None if `atol` is fixed.
    defaults: Option<Defaults>,
    whole: OnceLock<Survey>,
    floor: OnceLock<f64>,
}

impl Tolerance {
    /// `atol` and `rtol` are those that were written.
    pub fn new(scalar: Scalar, atol: Option<f64>, rtol: Option<f64>) -> Self {
        let defaults = Defaults::of(scalar);
        let rtol = rtol.or(defaults.map(|defaults| defaults.rtol)).unwrap_or(0.0);
        let (least_atol, most_atol) = match (atol, defaults) {
            (Some(atol), _) => (atol, atol),
            (None, None) => (0.0, 0.0),
            // Who asks for a stricter check than the default does not want it widened.
            (None, Some(defaults)) if rtol < defaults.rtol => (defaults.smallest, defaults.atol),
            (None, Some(defaults)) => (defaults.smallest, f64::MAX),
        };
        let defaults = if atol.is_none() { defaults } else { None };
        Self { rtol, least_atol, most_atol, defaults, whole: OnceLock::new(), floor: OnceLock::new() }
    }

    /// With the reference, these decide every verdict.
    pub(super) fn key(&self) -> [f64; 3] {
        [self.rtol, self.least_atol, self.most_atol]
    }

    /// None if no errors need to be carried.
    pub(super) fn precision(&self) -> Option<Precision> {
        let Defaults { unit, operand, atol, .. } = self.defaults?;
        Some(Precision { unit, operand, function: atol })
    }

    /// The largest difference, if all are finite and pass with the least `atol`. Most blocks need no closer look.
    pub(super) fn max_error_if_plainly_within(&self, got: &[f64], wanted: &[f64]) -> Option<f64> {
        let mut max_error = 0.0;
        let mut are_within = true;
        for (got, wanted) in got.iter().zip(wanted) {
            let error = (got - wanted).abs();
            are_within &= error <= self.least_atol + self.rtol * wanted.abs();
            max_error = if error > max_error { error } else { max_error };
        }
        (are_within && max_error < f64::INFINITY).then_some(max_error)
    }

    /// The largest difference that passes at `wanted`.
    pub(super) fn allowed(&self, wanted: f64, rounding: f64, floor: f64) -> f64 {
        let relative = self.rtol * wanted.abs();
        // Rounding that is infinite or NaN explains nothing.
        let explained = if rounding.is_finite() { rounding.min(self.most_atol) } else { 0.0 };
        explained.max(self.least_atol.max(floor) + relative)
    }

    /// The rounding of a block of `values` from a file or another kernel, which do not say how they were computed.
    pub(super) fn rounding_of_stored(&self, values: &[f64], reference: &Reference) -> f64 {
        let Some(defaults) = &self.defaults else { return 0.0 };
        let whole = self.whole(reference);
        let neighbours = if values.len() < FEWEST_NEIGHBOURS { *whole } else { Survey::of(values) };
        let of_neighbours = defaults.of_neighbours * neighbours.size_that_cancels();
        let size = match whole.typical {
            Some(size) if whole.nears_zero => size,
            _ => return of_neighbours,
        };
        let steps: Vec<f64> = values.windows(2).take(FEWEST_NEIGHBOURS).map(|pair| pair[1] - pair[0]).collect();
        let step = Survey::of(&steps).size_that_cancels();
        if step * STEPS_IN_A_RUNNING_SUM > size {
            return of_neighbours;
        }
        // A step is a term, and half of one must not pass.
        of_neighbours.max((defaults.of_whole * size).min(step / 2.0))
    }

    /// No floor is above this.
    pub(super) fn highest_floor(&self) -> f64 {
        self.defaults.map_or(0.0, |defaults| defaults.atol)
    }

    pub(super) fn floor(&self, reference: &Reference) -> f64 {
        let Some(Defaults { atol, rtol, .. }) = self.defaults else { return 0.0 };
        *self.floor.get_or_init(|| {
            let whole = self.whole(reference);
            let Some(typical) = whole.typical else { return atol };
            // Small values may be what is left of large ones: the noise beside the peaks of a spectrum, or the tail
            // of an activation that is computed as `1 + tanh(x)`.
            let largest = match reference.expression() {
                None if whole.has_both_signs => reference.largest_up_to(1.0),
                _ if whole.has_both_signs || whole.levels_off => whole.largest,
                _ => 0.0,
            };
            atol.min((rtol * typical).max(atol * largest))
        })
    }

    fn whole(&self, reference: &Reference) -> &Survey {
        self.whole.get_or_init(|| Survey::of(&reference.sample()))
    }
}
