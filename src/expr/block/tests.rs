//! The block evaluator against the scalar one.

use super::walk::{evaluate, evaluate_within};
use crate::expr::eval::Evaluator;
use crate::expr::names::AllBound;
use crate::expr::node::Node;
use crate::expr::per_element::bind;
use crate::expr::tests::{parse, samples};
use crate::expr::{Precision, Value, indices_from, parser, whole};
use proptest::prelude::*;
use proptest::sample::select;

const PRECISION: Precision = Precision { unit: 6e-8, operand: 5e-7, function: 1e-6 };

const LEAVES: &[&str] = &[
    "i",
    "i",
    "i",
    "(i - 5)",
    "(i % 3)",
    "(i > 4)",
    "(i / 4)",
    "k",
    "k",
    "0",
    "1",
    "2",
    "3",
    "8",
    "(-3)",
    "63",
    "0.0",
    "0.5",
    "(-2.5)",
    "true",
    "x[i]",
    "x[i]",
    "x[-1 - i]",
    "x[(i + k) % 12]",
    "n[i]",
    "max(x[i], 0)",
    "(x[i] if i % 3 else n[i])",
    "n[i]",
];
const RARE_LEAVES: &[&str] = &[
    "odd[i]",
    "(2**53 - i if i % 2 else -0.0)",
    "wide[i]",
    "x[i + 1]",
    "(2**63 - 1)",
    "(-2**63)",
    "(2**53 + i)",
    "2.0**53",
    "2.0**63",
    "1e308",
    "2**126",
    "'a'",
    "x",
    "[1, 2.5, 3][i % 3]",
    "(1 // 0)",
    "cumsum(x)[i]",
    "sorted(n)[i]",
];
const OPERATORS: &[&str] = &[
    "+", "+", "-", "-", "*", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", "<", "<=", "==", "!=", ">", ">=",
    "and", "or",
];
const FUNCTIONS: &[&str] = &["abs", "floor", "ceil", "round", "sqrt", "exp", "log", "log2", "sin", "cos", "-", "not "];
const FORMS: &[&str] = &[
    "A if B else C",
    "A if i % 2 else B",
    "A if i < 11 else 0",
    "min(A, B)",
    "max(A, B, C)",
    "max([A, B])",
    "pow(A, B)",
    "ceil_div(A, B)",
    "A < B <= C",
    "[A, B][i % 2]",
    "x[A]",
    "(x if i % 2 else n)[A]",
    "sum(A for k in range(3))",
    "sum(A for k in range(70))",
    "sum(A for k in range(i))",
    "sum(A for k in range(k, -2, -2))",
    "sum(A * j for j in range(i % 3, 4))",
];

fn names() -> Vec<(&'static str, Value)> {
    let floats = |values: [f64; 12]| whole::buffer_of(&Value::list(values.map(Value::Float)));
    let integers = |values: [i128; 12]| whole::buffer_of(&Value::list(values.map(Value::Int)));
    let (infinity, large) = (f64::INFINITY, i128::from(i64::MAX));
    vec![
        ("k", Value::Int(2)),
        ("x", floats([0.1, -0.7, 2.5, 3.5, -1.5, 1e-9, 7.0, 0.3, -4.25, 1.0, 9.9, 0.6])),
        ("odd", floats([0.0, -0.0, f64::NAN, infinity, -infinity, 1e300, 5e-324, -1e19, 9e18, 1.0, -1.0, 0.5])),
        ("n", integers([3, -7, 1, 12, 5, -1, 2, 64, 9, -2, 4, 6])),
        ("wide", integers([large, large + 1, -large - 1, 0, 1 << 53, (1 << 53) + 1, 1, -1, 2 * large, 7, 1 << 32, 2])),
    ]
}

fn expressions() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![6 => select(LEAVES), 1 => select(RARE_LEAVES)].prop_map(String::from);
    leaf.prop_recursive(3, 12, 3, |inner| {
        let pair = (inner.clone(), select(OPERATORS), inner.clone());
        let form = (select(FORMS), inner.clone(), inner.clone(), inner.clone());
        prop_oneof![
            3 => pair.prop_map(|(a, operator, b)| format!("({a} {operator} {b})")),
            1 => (select(FUNCTIONS), inner).prop_map(|(function, a)| format!("({function}({a}))")),
            2 => form.prop_map(|(form, a, b, c)| format!("({})", form.replace('A', &a).replace('B', &b).replace('C', &c))),
        ]
    })
}

fn bound(text: &str) -> Node {
    let mut node = parser::expression(text).unwrap();
    bind(&mut node, &names());
    node
}

/// Tells types apart, and any two floats but NaNs, whose bits Rust does not define.
fn exactly(values: impl Iterator<Item = Value>) -> String {
    format!("{:?}", values.collect::<Vec<_>>())
}

#[test]
fn a_block_has_the_values_of_its_elements_or_the_first_of_their_errors() {
    let names = names();
    let (mut computed, mut failed) = (0, 0);
    for text in samples(expressions(), 4000) {
        let expr = parse(&text).unwrap().per_element(&names).unwrap();
        for indices in [indices_from(0, 12), vec![7, 3, 3, 10], vec![5]] {
            let one_by_one: Result<Vec<Value>, _> = indices.iter().map(|index| expr.at(*index as u64)).collect();
            let block = evaluate(&bound(&text), &indices, Some(PRECISION));
            match one_by_one {
                Ok(values) => {
                    let block = block.unwrap_or_else(|| panic!("{text} was left to the scalar evaluator"));
                    let found = (0..block.values.lanes()).map(|lane| block.values.get(lane));
                    assert_eq!(exactly(found), exactly(values.into_iter()), "{text}");
                    assert!([0, indices.len()].contains(&block.errors.len()), "{text}");
                    computed += 1;
                }
                Err(error) => {
                    assert!(block.is_none(), "{text}");
                    assert_eq!(expr.block(&indices, None).unwrap_err().render(), error.render(), "{text}");
                    failed += 1;
                }
            }
        }
    }
    assert!(computed > 6000 && failed > 1000, "{computed} were computed, and {failed} failed");
}

#[test]
fn a_block_gives_up_before_an_element_passes_the_limit_of_steps() {
    let indices = indices_from(0, 12);
    for text in samples(expressions(), 1000) {
        let node = bound(&text);
        let mut most_steps = 0;
        for index in 0..12 {
            let mut evaluator = Evaluator::new(&AllBound);
            let _ = evaluator.element(&node, index);
            most_steps = most_steps.max(evaluator.steps());
        }
        assert!(evaluate_within(&node, &indices, None, most_steps - 1).is_none(), "{text}");
    }
}

#[test]
fn a_sum_of_more_terms_than_a_block_is_added_in_order() {
    let node = bound("sum(x[(k + i) % 12] / (k + 1) for k in range(2500))");
    let block = evaluate(&node, &[0, 1], None).unwrap();
    let one_by_one = (0..2).map(|index| Evaluator::new(&AllBound).element(&node, index).unwrap());
    assert_eq!(exactly((0..2).map(|lane| block.values.get(lane))), exactly(one_by_one));
}

#[test]
fn the_longest_chain_of_operators_fits_the_stack() {
    let block = evaluate(&bound(&format!("i{}", " + 1".repeat(490))), &[0, 1], Some(PRECISION)).unwrap();
    assert_eq!(block.values.get(1), Value::Int(491));
}
