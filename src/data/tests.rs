//! Blocks of contents against their single elements, comparing, and what is kept between comparisons.

use super::scalar::Scalar;
use super::*;
use crate::expr::{Column, Elements, Expr, Numbers, PerElement, Value, indices_from};
use crate::support::digest::Digest;
use crate::support::error::{Place, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use strum::IntoEnumIterator;

pub fn bound(text: &str, names: Vec<(&str, Value)>) -> PerElement {
    Expr::parse(text, &Place::whole("test", text)).unwrap().per_element(&names).unwrap()
}

pub fn bytes_of(scalar: Scalar, values: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in values {
        bytes.extend(&scalar.encode(&value).unwrap().to_le_bytes()[..scalar.size()]);
    }
    bytes
}

pub fn comparison(scalar: Scalar, expected: Expectation, count: usize) -> Comparison {
    let reference = Reference { expected, only: None, count: count as u64, may_expect_nan: true };
    Comparison::new(scalar, reference, Tolerance::new(scalar, None, None))
}

fn wrong(scalar: Scalar, actual: &[Value], expected: &[Value]) -> u64 {
    let stored = Expectation::Contents(Contents::of_bytes(scalar, bytes_of(scalar, expected.to_vec())));
    comparison(scalar, stored, expected.len()).tally(0, &bytes_of(scalar, actual.to_vec())).unwrap().wrong
}

#[test]
fn nan_and_infinity_pass_only_where_expected() {
    let [nan, infinity, one] = [f64::NAN, f64::INFINITY, 1.0].map(Value::Float);
    let special = [nan.clone(), infinity.clone()];
    assert_eq!(wrong(Scalar::F32, &special, &special), 0);
    assert_eq!(wrong(Scalar::F32, &special, &[one.clone(), one.clone()]), 2);
    assert_eq!(wrong(Scalar::F32, &[one.clone(), one], &special), 2);
    assert_eq!(wrong(Scalar::F32, &special, &[infinity, nan]), 2);
}

#[test]
fn large_integers_are_compared_exactly() {
    assert_eq!(wrong(Scalar::U64, &[u64::MAX.into()], &[(u64::MAX - 1).into()]), 1);
    assert_eq!(wrong(Scalar::I64, &[(1u64 << 60).into()], &[((1u64 << 60) + 1).into()]), 1);
}

fn fills(scalar: Scalar) -> Vec<Fill> {
    let texts = ["i % 100", "i - 3", "i * 2**53", "i / 7", "60.0 * i", "i > 9", "i % 2 or 2.0", "1 // (1150 - i)"];
    let mut fills = Vec::from(texts.map(|text| Fill::PerElement(bound(text, vec![]))));
    fills.push(Fill::Constant(scalar.encode(&Value::Int(7)).unwrap()));
    if scalar.is_float() {
        fills.push(Fill::RandomFloats { seed: 1, low: -3.0, width: 5.0 });
    } else {
        let (low, high) = scalar.range();
        fills.push(Fill::RandomIntegers { seed: 1, low, choices: high.abs_diff(low) + 1 });
    }
    fills
}

#[test]
fn contents_in_blocks_are_their_single_elements_or_the_first_error() {
    const COUNT: usize = 1200;
    let indices = indices_from(0, COUNT);
    for scalar in Scalar::iter() {
        for fill in fills(scalar) {
            let contents = Contents { scalar, count: COUNT as u64, fill };
            let mut bytes = vec![0; COUNT * scalar.size()];
            let written = contents.write(0, &mut bytes);
            match (0..contents.count).map(|index| contents.get(index)).collect::<Result<Vec<_>>>() {
                Ok(values) => {
                    assert!(written.is_ok() && bytes == bytes_of(scalar, values.clone()), "{contents:?}");
                    for source in [Contents::of_bytes(scalar, bytes), contents] {
                        let column = Column::gathered(&source, &indices).unwrap();
                        assert!((0..COUNT).all(|lane| column.get(lane) == values[lane]), "{source:?}");
                    }
                }
                Err(error) => assert_eq!(written.unwrap_err().render(), error.render()),
            }
        }
    }
}

/// Two parts of a comparison, and a bit.
const LONG: usize = (2 << 14) + 5;

/// A buffer of one value, which counts the elements that are read of it.
#[derive(Debug)]
struct Watched {
    value: i64,
    reads: Arc<AtomicUsize>,
}

impl Elements for Watched {
    fn count(&self) -> u64 {
        LONG as u64
    }

    fn get(&self, _: u64) -> Result<Value> {
        Ok(Value::Int(self.value.into()))
    }

    fn identity(&self) -> Digest {
        i128::from(self.value).to_le_bytes()
    }

    fn gather(&self, indices: &[i64]) -> Option<Numbers> {
        self.reads.fetch_add(indices.len(), Ordering::Relaxed);
        Some(Numbers::Integers(vec![self.value; indices.len()]))
    }
}

#[test]
fn a_reference_is_computed_once_while_all_that_it_depends_on_stays_the_same() {
    let right = vec![6; LONG];
    let mut one_wrong = right.clone();
    one_wrong[LONG - 1] = 7;
    for (kept, reads_for_other_output) in [(KeptReferences::default(), 0), (KeptReferences::within(20_000), 5)] {
        let check = |x, a, only: Option<&str>, atol, output: &[u8]| {
            let reads = Arc::new(AtomicUsize::new(0));
            let x = Value::Buffer(Arc::new(Watched { value: x, reads: reads.clone() }));
            let expected = Expectation::PerElement(bound("a * x[i]", vec![("a", Value::Int(a)), ("x", x)]));
            let only = only.map(|only| bound(only, vec![]));
            let reference = Reference { expected, only, count: LONG as u64, may_expect_nan: true };
            let comparison = Comparison::new(Scalar::U8, reference, Tolerance::new(Scalar::U8, atol, None));
            let tally = comparison.remembering(&kept).tally(0, output).unwrap();
            [tally.checked as usize, tally.wrong as usize, reads.load(Ordering::Relaxed)]
        };
        assert_eq!(check(3, 2, None, None, &right), [LONG, 0, LONG]);
        assert_eq!(check(3, 2, None, None, &right), [LONG, 0, 0]);
        assert_eq!(check(3, 2, None, Some(1.0), &one_wrong), [LONG, 0, LONG]);
        assert_eq!(check(3, 2, None, None, &one_wrong), [LONG, 1, 5]);
        assert_eq!(check(3, 2, None, None, &one_wrong), [LONG, 1, reads_for_other_output]);
        assert_eq!(check(4, 2, None, None, &right), [LONG, LONG, LONG]);
        assert_eq!(check(3, 1, None, None, &right), [LONG, LONG, LONG]);
        assert_eq!(check(3, 2, Some("i % 16384 == 1"), None, &one_wrong), [3, 0, 3]);
    }
}

#[test]
fn a_costly_reference_is_computed_once_however_the_outputs_differ() {
    let kept = KeptReferences::default();
    let reads = Arc::new(AtomicUsize::new(0));
    for (output, wrong) in [(99, 10), (100, 0), (101, 10)] {
        let x = Value::Buffer(Arc::new(Watched { value: 1, reads: reads.clone() }));
        let expected = Expectation::PerElement(bound("sum(x[i + k] for k in range(100))", vec![("x", x)]));
        let tally = comparison(Scalar::U8, expected, 10).remembering(&kept).tally(0, &[output; 10]).unwrap();
        assert_eq!((tally.wrong, reads.load(Ordering::Relaxed)), (wrong, 1000));
    }
}

#[test]
fn the_identity_of_bytes_takes_in_each_of_them_and_their_type() {
    let zeros = vec![0; (1 << 20) + 4];
    let mut changed = zeros.clone();
    changed[1 << 20] = 1;
    let identity = |scalar, bytes: &[u8]| Contents::of_bytes(scalar, bytes.to_vec()).identity();
    assert_eq!(identity(Scalar::U32, &zeros), identity(Scalar::U32, &zeros));
    assert_ne!(identity(Scalar::U32, &zeros), identity(Scalar::U32, &changed));
    assert_ne!(identity(Scalar::U32, &changed), identity(Scalar::F32, &changed));
}

#[test]
fn of_several_faults_of_an_expression_the_first_is_reported() {
    let expected = Expectation::PerElement(bound("1 // (i % 16384 - 16000 * (i < 16384))", vec![]));
    let error = comparison(Scalar::I8, expected, LONG).tally(0, &vec![0; LONG]).unwrap_err();
    assert!(error.to_string().contains("at i = 16000: division by zero"), "{error}");
}
