//! The default tolerances against kernels that are imitated on the host: honest ones pass, and their lying twins fail.

use super::scalar::Scalar::{self, Bf16, F16, F32, F64};
use super::tests::{bound, bytes_of, comparison};
use super::*;
use crate::expr::Value;
use crate::support::digest::random;

const FLOATS: [Scalar; 4] = [Bf16, F16, F32, F64];

fn rounded(scalar: Scalar, value: f64) -> f64 {
    scalar.decode(scalar.float_bits(value)).number().unwrap()
}

/// `count` values of `scalar` from `low` to `high`.
fn uniform(scalar: Scalar, seed: u64, count: usize, low: f64, high: f64) -> Vec<f64> {
    let fraction = |index| random(seed, index) as f64 / u64::MAX as f64;
    (0..count as u64).map(|index| rounded(scalar, low + (high - low) * fraction(index))).collect()
}

fn stored(scalar: Scalar, values: &[f64]) -> Vec<u8> {
    bytes_of(scalar, values.iter().copied().map(Value::Float))
}

/// Adds one term after another in `scalar`.
fn chain(scalar: Scalar, terms: impl Iterator<Item = f64>) -> f64 {
    terms.fold(0.0, |total, term| rounded(scalar, total + rounded(scalar, term)))
}

/// What kernels commonly add `scalar` up in.
fn accumulator(scalar: Scalar) -> Scalar {
    if scalar == F64 { F64 } else { F32 }
}

/// An output of `scalar` whose reference is `text`, over the buffer `x`.
struct Case {
    scalar: Scalar,
    text: String,
    x: Vec<f64>,
}

impl Case {
    fn new(scalar: Scalar, text: &str, x: &[f64]) -> Self {
        Self { scalar, text: text.into(), x: x.to_vec() }
    }

    /// Whether `output` passes against the expression, and against a file of its values.
    fn passes(&self, output: &[f64]) -> [bool; 2] {
        let x = Contents::of_bytes(F64, stored(F64, &self.x)).into_value();
        let expr = bound(&self.text, vec![("x", x)]);
        let exact = Contents { scalar: F64, count: output.len() as u64, fill: Fill::PerElement(expr.clone()) };
        let mut file = vec![0; 8 * output.len()];
        exact.write(0, &mut file).unwrap();
        [Expectation::PerElement(expr), Expectation::Contents(Contents::of_bytes(F64, file))].map(|expected| {
            let tally = comparison(self.scalar, expected, output.len()).tally(0, &stored(self.scalar, output));
            tally.unwrap().wrong == 0
        })
    }

    #[track_caller]
    fn tells_apart(&self, honest: &[f64], lying: &[f64]) {
        let found = [self.passes(honest), self.passes(lying)];
        assert_eq!(found, [[true; 2], [false; 2]], "{:?}: {}", self.scalar, self.text);
    }
}

#[test]
fn sums_of_signed_terms_pass_and_a_missing_term_does_not() {
    for scalar in FLOATS {
        for size in [1.0, if scalar == F16 { 0.01 } else { 1e-8 }, 100.0] {
            let x = uniform(scalar, 1, 32 * 2048, -size, size);
            let sums_from = |first: usize| -> Vec<f64> {
                x.chunks(2048).map(|row| chain(accumulator(scalar), row[first..].iter().rev().copied())).collect()
            };
            Case::new(scalar, "sum(x[i * 2048 + k] for k in range(2048))", &x)
                .tells_apart(&sums_from(0), &sums_from(1));
        }
    }
}

#[test]
fn a_product_of_signed_matrices_passes_with_or_without_a_cut_at_zero() {
    for (scalar, added_in, inner) in [(Bf16, F32, 128), (F16, F16, 32), (F32, F32, 128), (F64, F64, 128)] {
        let x = uniform(scalar, 2, 32 * inner, -1.0, 1.0);
        let sum = format!("sum(x[i // 16 * {inner} + k] * x[(16 + i % 16) * {inner} + k] for k in range({inner}))");
        for (text, least) in
            [(sum.clone(), f64::MIN), (format!("max({sum}, 0)"), 0.0), (format!("{sum} if {sum} > 0 else 0"), 0.0)]
        {
            let product_from = |first: usize| -> Vec<f64> {
                let term = |i: usize, k: usize| x[i / 16 * inner + k] * x[(16 + i % 16) * inner + k];
                (0..256).map(|i| chain(added_in, (first..inner).rev().map(|k| term(i, k))).max(least)).collect()
            };
            Case::new(scalar, &text, &x).tells_apart(&product_from(0), &product_from(1));
        }
    }
}

#[test]
fn a_single_sum_that_happens_to_be_small_is_judged_by_its_terms() {
    for scalar in FLOATS {
        let mut x = uniform(scalar, 3, 2048, -1.0, 1.0);
        x[0] = 0.5;
        x.extend(x.clone().iter().map(|term| -term));
        let sum_from = |first: usize| [chain(accumulator(scalar), x[first..].iter().copied())];
        for text in ["sum(x[k] for k in range(4096))", "cumsum(x)[-1]"] {
            let case = Case::new(scalar, text, &x);
            assert_eq!([case.passes(&sum_from(0))[0], case.passes(&sum_from(1))[0]], [true, false], "{scalar:?}");
        }
    }
}

#[test]
fn a_long_sum_of_positive_terms_may_drift_past_rtol() {
    let x = vec![rounded(F32, 0.1); 4096];
    let case = Case::new(F32, "sum(x[k] for k in range(4096))", &x);
    let honest = chain(F32, x.iter().copied());
    assert!((honest - 409.6).abs() > 1e-5 * 409.6);
    assert_eq!([honest, honest - 0.1, 409.5].map(|total| case.passes(&[total])[0]), [true, false, false]);
}

#[test]
fn one_of_65536_positive_terms_is_missed() {
    let mut random_terms = uniform(F32, 8, 1 << 16, 0.0, 1.0);
    random_terms[0] = 0.9;
    for x in [vec![1.0; 1 << 16], random_terms] {
        let case = Case::new(F32, "sum(x[k] for k in range(65536))", &x);
        let totals = [chain(F32, x.iter().copied()), x.iter().sum(), x[1..].iter().sum()];
        assert_eq!(totals.map(|total| case.passes(&[total])[0]), [true, true, false]);
    }
}

#[test]
fn a_running_sum_passes_where_it_comes_near_zero() {
    let x = uniform(F32, 4, 20_000, -1.0, 1.0);
    let scan = |skipped: usize| -> Vec<f64> {
        let mut total = 0.0;
        let mut add = |index: usize| {
            total = rounded(F32, total + if index == skipped { 0.0 } else { x[index] });
            total
        };
        (0..x.len()).map(&mut add).collect()
    };
    Case::new(F32, "cumsum(x)[i]", &x).tells_apart(&scan(usize::MAX), &scan(19_000));
}

#[test]
fn tiny_values_are_held_to_their_own_size() {
    for (scalar, size) in [(Bf16, 1e-8), (F16, 1e-3), (F32, 1e-8), (F64, 1e-20)] {
        for low in [0.0, -size] {
            let x = uniform(scalar, 5, 500, low, size);
            let times = |factor: f64| -> Vec<f64> { x.iter().map(|value| factor * value).collect() };
            Case::new(scalar, "1.1 * x[i]", &x).tells_apart(&times(1.1), &times(1.0));
        }
    }
}

#[test]
fn large_values_do_not_excuse_errors_in_small_ones() {
    let each = |value: &dyn Fn(f64) -> f64| -> Vec<f64> { (0..3000).map(|index| value(index.into())).collect() };
    let ramp = each(&|i| i - 1500.0);
    Case::new(F32, "i - 1500", &[]).tells_apart(&ramp, &each(&|i| i - 1499.0));

    let decay = |i: f64| (-i / 100.0).exp();
    let cut_off = each(&|i| if decay(i) < 1e-7 { 0.0 } else { decay(i) });
    Case::new(F32, "exp(-i / 100)", &[]).tells_apart(&each(&decay), &cut_off);

    let fields = |small: f64| each(&|i| i.sin() * if i % 4.0 == 0.0 { small } else { 1e4 });
    Case::new(F32, "x[i]", &fields(1e-3)).tells_apart(&fields(1e-3), &fields(1.1e-3));
}

#[test]
fn errors_near_zero_pass_where_values_are_of_ordinary_size() {
    let x: Vec<f64> = (0..1000).map(|index| f64::from(index) * std::f64::consts::PI / 100.0).collect();
    let off_by = |error: f64, exact: fn(f64) -> f64| -> Vec<f64> { x.iter().map(|x| exact(*x) + error).collect() };
    let sine: fn(f64) -> f64 = f64::sin;
    for (text, exact) in [("sin(x[i])", sine), ("x[i]", |x| x), ("0", |_| 0.0), ("log(1 + x[i])", f64::ln_1p)] {
        Case::new(F32, text, &x).tells_apart(&off_by(9e-7, exact), &off_by(1e-3, exact));
    }
    let mut spectrum = uniform(F64, 6, 1000, -1e-16, 1e-16);
    spectrum[700] = 1.0;
    let noisy: Vec<f64> = spectrum.iter().map(|value| value + 1e-7).collect();
    assert!(Case::new(F32, "x[i]", &spectrum).passes(&noisy)[1]);
}

#[test]
fn an_activation_may_reach_its_tail_by_way_of_tanh() {
    let x = uniform(F32, 9, 2000, -20.0, 20.0);
    let sigmoid = |x: f64| 0.5 * (1.0 + rounded(F32, (x / 2.0).tanh()));
    let each = |value: &dyn Fn(f64) -> f64| -> Vec<f64> { x.iter().map(|x| value(*x)).collect() };
    let cut_off = |x: f64| if x < -10.0 { 0.0 } else { sigmoid(x) };
    Case::new(F32, "1 / (1 + exp(-x[i]))", &x).tells_apart(&each(&sigmoid), &each(&cut_off));
    Case::new(F32, "x[i] / (1 + exp(-x[i]))", &x).tells_apart(&each(&|x| x * sigmoid(x)), &each(&|x| x * cut_off(x)));
}

#[test]
fn a_difference_of_large_values_keeps_their_error() {
    let x = uniform(F32, 7, 500, 1000.0, 1001.0);
    let output = |constant: f64| -> Vec<f64> { x.iter().map(|x| rounded(F32, x * x) - constant).collect() };
    let case = Case::new(F32, "x[i] * x[i] - 1e6", &x);
    assert_eq!([case.passes(&output(1e6))[0], case.passes(&output(1e6 + 4.0))[0]], [true, false]);
}

#[test]
fn written_tolerances_are_not_widened() {
    let x = Contents::of_bytes(F32, stored(F32, &[1000.0, -1000.0])).into_value();
    for (atol, rtol, passes) in
        [(None, None, true), (Some(1e-6), None, false), (None, Some(0.0), false), (Some(2e-4), Some(0.0), true)]
    {
        let expected = Expectation::PerElement(bound("x[0] + x[1]", vec![("x", x.clone())]));
        let reference = Reference { expected, only: None, count: 1, may_expect_nan: true };
        let comparison = Comparison::new(F32, reference, Tolerance::new(F32, atol, rtol));
        assert_eq!(comparison.tally(0, &stored(F32, &[1e-4])).unwrap().wrong == 0, passes, "{atol:?}, {rtol:?}");
    }
}

#[test]
fn a_few_tiny_values_among_zeros_are_checked_by_their_own_size() {
    let mut x = vec![0.0; 65536];
    x[40_000..40_016].copy_from_slice(&uniform(F32, 1, 16, 1e-8, 1e-7));
    let flipped: Vec<f64> = x.iter().map(|value| -value).collect();
    Case::new(F32, "x[i]", &x).tells_apart(&x, &flipped);
}
