//! Which blocks get a probe, and what is made of their counts.

use super::{Instrumented, MOST_PROBES, instrument};
use crate::shader::instrument::Target;
use crate::shader::{Compiler, Specialisation, Stage};
use crate::support::error::Result;
use std::collections::HashMap;

const HEAD: &str = "#version 460
layout(constant_id = 0) const uint N = 4;
layout(binding = 0) buffer Data { float x; };
float halve(float value) { return value * 0.5; }
void clip() { if (x > 1) x = 1; }";

fn instrumented(body: &str) -> Instrumented {
    try_instrumenting(body).unwrap()
}

fn try_instrumenting(body: &str) -> Result<Instrumented> {
    let module = Compiler::new(None).built_in(&format!("{HEAD}\nvoid main() {{ {body} }}"), Stage::Compute).unwrap();
    let target = Target {
        values: &Specialisation::new(),
        binding: 1,
        subgroup_size: 32,
        invocations: 256,
        texel_bytes: HashMap::new(),
    };
    instrument(&module, &target)
}

/// The tallies and the marks, without the tally of the first block.
fn probes(body: &str) -> (usize, usize) {
    let slots = instrumented(body).slots;
    (slots.tallied.len() - 1, slots.marked.len())
}

/// The buffer in which each table in turn has these subgroups and lanes in its slots.
fn buffer_of(tables: &[&[[u64; 2]]]) -> Vec<u8> {
    tables.concat().as_flattened().iter().flat_map(|count| count.to_le_bytes()).collect()
}

#[test]
fn what_calls_and_constants_decide_needs_no_probe() {
    assert_eq!(probes(&"x = halve(x);".repeat(400)), (0, 0));
    assert_eq!(probes("for (uint k = 0; k < 2500; k++) for (uint j = 0; j < N; j++) x = halve(x);"), (0, 0));
    assert_eq!(probes("if (N == 4) x = 1; else if (x > 0) clip();"), (0, 0));
    assert_eq!(probes("uint k = 0; do x *= x; while (++k < N);"), (0, 0));
}

#[test]
fn only_a_block_that_can_run_twice_takes_a_ballot() {
    assert_eq!(probes(&"if (x > 1) x *= x;".repeat(256)), (0, 256));
    assert_eq!(probes("if (x > 1) x *= x; else x = 2;"), (0, 2));
    assert_eq!(probes("clip();"), (0, 1));
    assert_eq!(probes("clip(); clip();"), (1, 0));
    assert_eq!(probes("for (uint k = 0; k < N; k++) clip();"), (1, 0));
    assert_eq!(probes("while (x < 9) x = halve(x) + 5;"), (1, 0));
}

#[test]
fn more_probes_than_a_driver_compiles_in_good_time_are_refused() {
    let refusal = try_instrumenting(&"if (x > 1) x *= x;".repeat(MOST_PROBES + 1)).err().unwrap();
    assert!(refusal.to_string().contains("could take minutes to compile"), "{refusal}");
}

#[test]
fn a_loop_that_nothing_ends_is_probed() {
    assert_eq!(probes("for (;;) x *= x;"), (1, 0));
}

#[test]
fn the_busiest_subgroup_is_found_for_derived_blocks_too() {
    let instrumented = instrumented("if (x > 1) for (uint k = 0; k < N; k++) x = halve(x);");
    let many = 1 << 33;
    let buffer = buffer_of(&[&[[9, many], [2, 20], [9, many]], &[[9, many], [5, 7], [9, many]]]);
    let visits = instrumented.visits(&buffer).unwrap();
    let [first, .., halving] = visits[..] else { panic!("{visits:?}") };
    assert_eq!([first.subgroups, first.lanes, first.busiest], [18.0, 2.0 * many as f64, 9.0]);
    assert_eq!([halving.subgroups, halving.lanes, halving.busiest], [28.0, 108.0, 20.0]);
}

#[test]
fn counts_that_did_not_all_reach_the_buffer_are_refused() {
    let error = instrumented("clip();").visits(&buffer_of(&[&[[2, 64], [1, 9], [1, 32]]])).unwrap_err();
    assert!(error.to_string().contains("ended a loop early"), "{error}");
}
