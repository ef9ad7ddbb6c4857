//! Expressions that are past a limit are refused quickly, and no others are.

use super::eval::Evaluator;
use super::tests::{expressions, names, parse, samples};
use super::{Elements, Expr, Names, Value, parser};
use crate::support::digest::Digest;
use crate::support::error::{Place, Result};
use proptest::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Far fewer reads of a name than reaching a limit takes.
const FEW_READS: u64 = 100;

/// A list past the limit if `CONDITION` holds. The limit is quick to reach, after many reads of `x`.
const LATE_FAILURE: &str = "sum(x for k in range(1000)) + (len([long, long]) if CONDITION else 0)";

/// Names that count how often `x` is read.
struct Counting {
    n: Result<Value>,
    long: Value,
    is_supported: bool,
    reads: AtomicU64,
}

impl Counting {
    fn new(n: impl Into<Value>) -> Self {
        Self { n: Ok(n.into()), long: "a".repeat(1 << 20).as_str().into(), is_supported: true, reads: 0.into() }
    }

    fn reads(&self) -> u64 {
        self.reads.load(Ordering::Relaxed)
    }
}

impl Names for Counting {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        match name {
            "n" => Some(self.n.clone()),
            "long" => Some(Ok(self.long.clone())),
            _ => {
                self.reads.fetch_add(1, Ordering::Relaxed);
                Some(Ok(Value::Int(1)))
            }
        }
    }

    fn ask(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::Bool(self.is_supported))
    }
}

/// A buffer of one element.
#[derive(Debug)]
struct Single(i128);

impl Elements for Single {
    fn count(&self) -> u64 {
        1
    }

    fn get(&self, _: u64) -> Result<Value> {
        Ok(Value::Int(self.0))
    }

    fn identity(&self) -> Digest {
        self.0.to_le_bytes()
    }
}

fn late_failure(condition: &str) -> Expr {
    parse(&LATE_FAILURE.replace("CONDITION", condition)).unwrap()
}

fn template(text: &str) -> Expr {
    Expr::template(text, &Place::whole("test", text)).unwrap()
}

#[test]
fn a_sum_that_must_pass_the_limit_is_refused_before_it_starts() {
    for text in [
        "sum(x for k in range(10**12))",
        "sum(x for k in range(2**126, -2**126, -3))",
        "sum(x + k for k in range(1000 * n))",
        "sum(sum(x for j in range(n)) for k in range(n))",
        "sum(sum(sum(x for c in range(n // 10)) for b in range(n // 10)) for a in range(n // 10))",
        "sum(sum(x for j in range(1000 * n)) for k in range(3))",
        "sum(sum(x for j in range(n)) if k % 2 else sum(-x for j in range(n)) for k in range(n))",
        "sum(sum(sum(x for c in range(n + a)) for b in range(n + a)) for a in range(2))",
    ] {
        let names = Counting::new(4000u32);
        let error = parse(text).unwrap().eval(&names).unwrap_err();
        assert!(error.is_costly() && error.to_string().contains("steps of work"), "{text}: {error}");
        assert!(names.reads() < FEW_READS, "{text}");
    }
}

#[test]
fn work_that_is_never_done_does_not_count() {
    for term in [
        "HUGE if k < 0 else 0",
        "k < 0 and HUGE",
        "0 * (k >= 0 or HUGE)",
        "k < 0 < HUGE",
        "sum(HUGE for j in range(0))",
        "sum(HUGE for j in range(k, 0))",
        "sum(HUGE for j in range(0, 5, -1))",
    ] {
        let text = format!("sum({} for k in range(100))", term.replace("HUGE", "sum(1 for h in range(10**12))"));
        assert_eq!(parse(&text).unwrap().eval(&()).unwrap(), Value::Int(0), "{term}");
    }
}

/// Sums within sums, whose bounds may use the counters around them.
fn nested_sums() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![expressions(), Just("k".to_owned()), Just("xs[k % 3]".to_owned())];
    let term = leaf.prop_recursive(3, 8, 2, |inner| {
        let bounds = prop::sample::select(vec!["9", "n", "k", "k, 9", "9, 0, -2", "0", "len(xs)", "1, 20, n"]);
        let counter = prop::sample::select(vec!["j", "k"]);
        prop_oneof![
            3 => (inner.clone(), counter, bounds).prop_map(|(a, k, bounds)| format!("sum({a} for {k} in range({bounds}))")),
            1 => (inner.clone(), inner).prop_map(|(a, b)| format!("({a}) if k % 2 else ({b})")),
        ]
    });
    term.prop_map(|term| format!("sum({term} for k in range(9))"))
}

#[test]
fn an_expression_passes_with_exactly_the_steps_that_it_takes() {
    let names = names();
    let mut passed = 0;
    for text in samples(nested_sums(), 1000) {
        let Ok(written) = parser::expression(&text) else { continue };
        let mut bound = written.clone();
        super::per_element::bind(&mut bound, &names);
        for node in [written, bound] {
            let mut evaluator = Evaluator::new(&names);
            if evaluator.eval(&node).is_err() {
                continue;
            }
            assert!(Evaluator::within(&names, evaluator.steps()).eval(&node).is_ok(), "{text}");
            assert!(Evaluator::within(&names, evaluator.steps() - 1).eval(&node).is_err(), "{text}");
            passed += 1;
        }
    }
    assert!(passed > 1000, "only {passed} were tried");
}

#[test]
fn a_costly_failure_is_remembered_for_the_values_that_caused_it() {
    let expr = late_failure("n");
    let first = expr.eval(&Counting::new(1u32)).unwrap_err();
    let again = Counting::new(1u32);
    let recalled = expr.clone().eval(&again).unwrap_err();
    assert!(again.reads() < FEW_READS);
    assert!(recalled.is_costly());
    assert_eq!(recalled.render(), first.render());
    assert_eq!(expr.eval(&Counting::new(0u32)).unwrap(), Value::Int(1000));
}

#[test]
fn a_failure_is_not_recalled_for_another_device_or_buffer_or_cause() {
    for condition in ["supports('a')", "sum(supports(['a', 'b'][j]) for j in range(2))"] {
        let expr = late_failure(condition);
        assert!(expr.eval(&Counting::new(0u32)).is_err());
        assert!(expr.eval(&Counting { is_supported: false, ..Counting::new(0u32) }).is_ok(), "{condition}");
    }
    let holding = |element| Counting::new(Value::list([Value::Buffer(Arc::new(Single(element)))]));
    let expr = late_failure("n[0][0]");
    assert!(expr.eval(&holding(1)).is_err());
    assert!(expr.eval(&holding(0)).is_ok());
    let expr = parse("len([long, long]) if n[0][i] else 0").unwrap();
    assert!(expr.per_element(&holding(1)).unwrap().at(0).is_err());
    assert!(expr.per_element(&holding(0)).unwrap().at(0).is_ok());

    let expr = parse("n + 1").unwrap();
    let costly = late_failure("1").eval(&Counting::new(0u32));
    assert!(expr.eval(&Counting { n: costly, ..Counting::new(0u32) }).unwrap_err().is_costly());
    assert!(!expr.eval(&Counting { n: Err("cheap".into()), ..Counting::new(0u32) }).unwrap_err().is_costly());
}

#[test]
fn an_element_that_failed_does_not_fail_the_others() {
    let expr = parse("sum(k + i for k in range(10**12 if i == n else 1000))").unwrap();
    let bound_to = |n: u32| expr.per_element(&Counting::new(n)).unwrap();
    assert!(bound_to(1).at(1).unwrap_err().to_string().contains("at i = 1: the expression is past the limit"));
    assert!(bound_to(1).at(1).unwrap_err().to_string().contains("at i = 1: the expression is past the limit"));
    assert!(bound_to(1).at(0).is_ok());
    assert!(bound_to(2).at(1).is_ok());
    assert!(bound_to(1).repeated(2, ' ').is_err());
    assert!(bound_to(1).repeated(1, ' ').is_ok());
}

#[test]
fn each_limit_that_takes_long_to_reach_is_costly() {
    let names = Counting::new(0u32);
    let repeated = |text: &str, count| template(text).per_element(&names).unwrap().repeated(count, ' ').unwrap_err();
    for (error, expected) in [
        (parse("[long, long]").unwrap().eval(&names).unwrap_err(), "100,000 items"),
        (template(&"${long}".repeat(65)).eval(&names).unwrap_err(), "64 MiB"),
        (repeated("${long}", 65), "64 MiB"),
        // Only a refusal up front comes before the division by zero.
        (repeated("${sum(k // i for k in range(100))}", 1_000_000), "steps of work"),
    ] {
        assert!(error.is_costly() && error.to_string().contains(expected), "{error}");
    }
}
