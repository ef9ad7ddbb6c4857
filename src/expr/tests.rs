//! The language against Python, and its messages.

use super::*;
use crate::support::encoding::stable_digest;
use crate::support::error::{Place, Result, choose};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use std::io::Write;
use std::process::{Command, Stdio};

/// Prints the value of each line of its input, or `error`.
const PYTHON_ORACLE: &str = "
import sys
from math import floor, ceil
n, xs = 7, [3, 5, 8]
for line in sys.stdin.readlines():
    try: print(repr(+eval(line)))
    except (ArithmeticError, TypeError, ValueError): print('error')
";

pub fn names() -> Vec<(&'static str, Value)> {
    vec![("n", Value::Int(7)), ("xs", Value::list([3u32, 5, 8]))]
}

pub fn parse(text: &str) -> Result<Expr> {
    Expr::parse(text, &Place::whole("test", text))
}

fn eval(text: &str) -> Result<Value> {
    parse(text)?.eval(&names())
}

pub fn expressions() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        (0..40i32).prop_map(|number| number.to_string()),
        (0..400i32).prop_map(|tenths| format!("{:.1}", f64::from(tenths) / 10.0)),
        Just("n".to_owned()),
        Just("xs[-1]".to_owned()),
    ];
    let operators = vec!["+", "-", "*", "/", "//", "%", "&", "|", "^", ">>", "<", "<=", "==", "!=", ">", "and", "or"];
    leaf.prop_recursive(4, 24, 3, move |inner| {
        let operator = prop::sample::select(operators.clone());
        let function = prop::sample::select(vec!["abs", "round", "floor", "ceil", "-", "not ", ""]);
        prop_oneof![
            4 => (inner.clone(), operator, inner.clone()).prop_map(|(a, operator, b)| format!("{a} {operator} {b}")),
            2 => (function, inner.clone()).prop_map(|(function, a)| format!("({function}({a}))")),
            1 => (inner.clone(), 0..4i32).prop_map(|(a, power)| format!("-({a}) ** {power}")),
            1 => (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("min({a}, {b})")),
            1 => (inner.clone(), inner.clone(), inner.clone()).prop_map(|(a, c, b)| format!("{a} if ({c}) else {b}")),
            1 => inner.prop_map(|a| format!("sum(k * ({a}) for k in range(3))")),
        ]
    })
}

/// The same `count` samples on every run.
pub fn samples(strategy: impl Strategy<Value = String>, count: usize) -> Vec<String> {
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let mut texts = Vec::new();
    for _ in 0..count {
        texts.push(strategy.new_tree(&mut runner).unwrap().current());
    }
    texts
}

fn python_answers(texts: &[String]) -> String {
    let mut command = Command::new("python3");
    command.args(["-c", PYTHON_ORACLE]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut python = command.spawn().unwrap();
    python.stdin.take().unwrap().write_all(texts.join("\n").as_bytes()).unwrap();
    String::from_utf8(python.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn expressions_mean_what_they_mean_in_python() {
    let texts = samples(expressions(), 3000);
    let answers = python_answers(&texts);
    assert_eq!(answers.lines().count(), texts.len());
    for (text, answer) in texts.iter().zip(answers.lines()) {
        match (eval(text), answer.parse::<i128>(), answer.parse::<f64>()) {
            (Ok(ours), Ok(exact), _) => assert_eq!(ours.exact(), Some(exact), "{text}"),
            (Ok(Value::Float(ours)), _, Ok(float)) => {
                assert!((ours - float).abs() <= 1e-12 * float.abs(), "{text}: {ours}");
            }
            (ours, ..) => assert!(ours.is_err() && answer == "error", "{text}: {ours:?}, and Python {answer}"),
        }
    }
}

#[test]
fn precedence_and_exactness() {
    for (text, expected) in
        [("-7**2", -49), ("2**3**2", 512), ("1 << 2 + 3", 32), ("ceil_div(7, 2)", 4), ("2**126 // 2**120", 64)]
    {
        assert_eq!(eval(text).unwrap().exact(), Some(expected), "{text}");
    }
    assert_eq!(eval("sum(sum(j * k for j in range(k)) for k in range(4))").unwrap(), Value::Int(11));
}

#[test]
fn mistakes_name_their_remedy() {
    let deep = format!("{}1{}", "(".repeat(100), ")".repeat(100));
    for (text, expected) in [
        ("2**127", "128 bits"),
        ("n && n", "write `and`"),
        ("sqr(4)", "did you mean `sqrt`"),
        ("xs[3]", "outside the 3 elements"),
        ("sum(1 for k in range(10**12))", "steps of work"),
        (&"1+".repeat(2000), "1,000 nodes"),
        (&deep, "64 levels"),
    ] {
        let error = eval(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(eval("7 / 2").unwrap().integer().unwrap_err().to_string().contains("ceil_div"));
}

/// Answers for one buffer, `data`, which is at this address.
struct Buffers(u64);

impl Names for Buffers {
    fn get(&self, _: &str) -> Option<Result<Value>> {
        None
    }

    fn ask(&self, _: &str, subject: &str) -> Result<Value> {
        choose("buffer", subject, &[("data", self.0.into())])
    }
}

#[test]
fn a_wrong_subject_is_reported_from_any_layer() {
    let typo = parse("address('dta')").unwrap();
    let layers: [&dyn Names; 3] =
        [&Layered(&Buffers(8), &()), &Layered(&(), &Buffers(8)), &Layered(&Layered(&(), &Buffers(8)), &())];
    for names in layers {
        assert_eq!(parse("address('data')").unwrap().eval(names).unwrap(), Value::Int(8));
        assert_eq!(typo.eval(names).unwrap_err().to_string(), "test:1: unknown buffer `dta`; did you mean `data`?");
    }
    assert!(typo.eval(&Layered(&(), &())).unwrap_err().to_string().contains("`address()` cannot be used here"));
}

#[test]
fn a_part_that_fails_when_bound_gives_its_cause_only_where_it_is_reached() {
    let bound = parse("address('dta') if i == 2 else i").unwrap().per_element(&Buffers(8)).unwrap();
    assert_eq!(bound.at(1).unwrap(), Value::Int(1));
    for error in [bound.at(2).unwrap_err(), bound.repeated(3, ' ').unwrap_err()] {
        assert!(error.to_string().contains("did you mean `data`?"), "{error}");
    }
    let varying = parse("address('data' if i else 'dta')").unwrap().per_element(&Buffers(8)).unwrap();
    assert!(varying.at(1).unwrap_err().to_string().contains("cannot change with `i`"));
}

#[test]
fn a_part_that_fails_when_bound_is_encoded_as_written() {
    let written = parse("1 // 0 + address('dta')").unwrap();
    assert_eq!(stable_digest(&written.per_element(&Buffers(8)).unwrap()), stable_digest(&written));
}

#[test]
fn bit_casts_give_what_a_shader_would() {
    for (text, expected) in [
        ("float_bits(1.0)", Value::Int(0x3f80_0000)),
        ("float_bits(-2)", Value::Int(0xc000_0000)),
        ("float_bits(0.1)", Value::Int(0x3dcc_cccd)),
        ("bits_float(0x3fc00000)", Value::Float(1.5)),
        ("bits_float(-0x40000000)", Value::Float(-2.0)),
        ("pack_half2(1, -2.0)", Value::Int(0xc000_3c00)),
    ] {
        assert_eq!(eval(text).unwrap(), expected, "{text}");
    }
    for (text, refusal) in [
        ("float_bits(1e39)", "too large for f32"),
        ("pack_half2(0, 70000)", "too large for f16"),
        ("bits_float(2**32)", "32 bits"),
        ("bits_float(0.5)", "integer"),
    ] {
        assert!(eval(text).unwrap_err().to_string().contains(refusal), "{text}");
    }
}
