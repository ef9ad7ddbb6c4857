//! How far an honest kernel's sum may lie from the exact one, whatever order it adds in.

/// The largest relative error of one rounding to f32, in which narrower types are commonly added up too.
const F32_UNIT: f64 = f32::EPSILON as f64 / 2.0;

/// The roundings of a chain of additions have a deviation of about half a unit of its mean partial sum, times the root
/// of its length. This is six such deviations.
const CHAIN_UNITS: f64 = 3.0;

/// A GPU splits a longer sum into chains that run side by side.
const LONGEST_CHAIN: f64 = 16_384.0;

/// Up to here a kernel may yet add all terms one after another, as the reference has them.
const LONGEST_LOOP: f64 = 1_048_576.0;

/// Such a kernel drifts as our own sum in f32 does, but for its fused operations.
const ROOM_FOR_DRIFT: f64 = 1.5;

/// The errors of independent terms grow with the root of their number. This leaves room for the worst of many sums.
const SPREAD_OF_TERM_ERRORS: f64 = 3.0;

/// The arithmetic that a kernel is taken to compute in.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    /// The largest relative error of one rounding.
    pub unit: f64,
    /// The relative error of a value that a few operations have made.
    pub operand: f64,
    /// The absolute error of `sin`, `cos` and the logarithms, which have no relative bound near their zeros.
    pub function: f64,
}

/// What decides the rounding error of a sum.
#[derive(Clone, Copy, Debug, Default)]
pub struct SumSizes {
    /// Those that are not zero.
    terms: f64,
    total: f64,
    /// Terms that repeat are rounded the same way each time, which only adding them up shows.
    total_in_f32: f32,
    /// The sums of the magnitudes of the terms, of the partial sums, and of the errors that the terms came with.
    of_terms: f64,
    of_partial_sums: f64,
    of_errors: f64,
}

impl SumSizes {
    pub fn add(&mut self, term: f64, error: f64) {
        self.total += term;
        self.total_in_f32 += term as f32;
        self.of_terms += term.abs();
        self.of_errors += error;
        if term != 0.0 {
            self.terms += 1.0;
            self.of_partial_sums += self.total.abs();
        }
    }

    pub fn error(&self, precision: &Precision) -> f64 {
        let terms = self.terms.max(1.0);
        let chain_of = |length: f64| CHAIN_UNITS * self.of_partial_sums / terms * length.sqrt();
        let chain = chain_of(terms.min(LONGEST_CHAIN));
        let mut drift = 0.0;
        if precision.unit >= F32_UNIT && terms <= LONGEST_LOOP {
            drift = ROOM_FOR_DRIFT * (f64::from(self.total_in_f32) - self.total).abs();
        }
        let inherited = self.of_errors / terms.sqrt();
        let of_loop = drift.min(F32_UNIT * chain_of(terms));
        let unavoidable = of_loop.max(precision.unit.min(F32_UNIT) * chain) + inherited;

        let of_all_terms = self.of_errors.min(SPREAD_OF_TERM_ERRORS * inherited);
        let plausible = precision.operand * self.of_terms + precision.unit * chain + drift + of_all_terms;
        // Any more would hide a missing term.
        let half_a_term = self.of_terms / terms / 2.0;
        unavoidable.max(plausible.min(half_a_term))
    }
}
