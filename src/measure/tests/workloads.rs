//! What a planned job says of its work.

use super::space_of;
use crate::experiment::DeclaredWork;
use crate::measure::workload::{CodeSize, Integers};
use crate::measure::{JobRun, WorkingSet, Workload};
use crate::plan::{Inputs, plan};
use crate::shader::{Compiler, Operation};

fn workload_of(experiment: &str) -> Workload {
    let space = space_of("test.toml".into(), experiment);
    let job = plan(&space.point(0), &Inputs::new(Compiler::new(None))).job.unwrap();
    Workload::of(JobRun { job: &job, auto: [5, 1, 1], subgroup_size: 32 }, DeclaredWork::default(), |_| Some(48))
}

/// Three dispatches of 64-wide groups, each with a chain of `length` multiplications.
fn chain(length: u32, ending: &str) -> Workload {
    workload_of(&format!(
        "[kernel]\ncode = '''layout(binding = 0) buffer B {{ float sink; }};\n\
         void main() {{ float x = sink; CHAIN {ending} }}'''\n\
         macros.CHAIN = {{ code = 'x *= x;', repeat = {length} }}\nworkgroup = 64\ngroups = 'auto'\nrepeat = 3\n\
         [buffers]\nsink = {{ type = 'f32', length = 1 }}"
    ))
}

#[test]
fn a_long_chain_is_evident_work_and_a_store_is_an_effect() {
    let long = chain(256, "sink = x;");
    assert_eq!((long.certain_flops, long.dispatches, long.has_effects), (256.0 * 64.0 * 5.0 * 3.0, 3, true));
    assert_eq!(long.code_sizes, [CodeSize { instructions: 256, binary_bytes: 48 }]);
    assert_eq!(long.most_live[Operation::Fp32], long.certain_flops);
    let short = chain(255, "");
    assert_eq!((short.certain_flops, short.has_effects), (0.0, false));
}

#[test]
fn the_narrowest_integers_count_and_narrow_floats_do_not() {
    let integers_of = |statement: &str| {
        let experiment = format!(
            "[kernel]\ncode = '''#extension GL_EXT_shader_explicit_arithmetic_types : require\n\
             layout(binding = 0) buffer B {{ int x; }};\nvoid main() {{ {statement} }}'''\n\
             [buffers]\nx = {{ type = 'i32', length = 1 }}"
        );
        workload_of(&experiment).integers
    };
    assert_eq!(integers_of("x = int(float16_t(x) * float16_t(x));"), Integers::Plain);
    assert_eq!(integers_of("x = int(float16_t(int8_t(x) * int8_t(x)));"), Integers::Packed8);
}

#[test]
fn a_copy_has_an_effect_and_its_two_buffers_are_the_working_set() {
    let workload = workload_of(
        "[kernel]\ncopy = { from = 'a', to = 'b' }\n[buffers]\na = { type = 'u8', length = 5000, memory = 'host' }\n\
         b = { type = 'u8', length = 6000 }\nunused = { type = 'u8', length = 64 }\n[measure]\ncache = 'cold'",
    );
    let expected = WorkingSet {
        bytes: 11_000,
        written_bytes: 6000,
        largest_on_host: Some(5000),
        is_cold: true,
        outgrows_caches: false,
    };
    assert_eq!((workload.working_set, workload.has_effects), (expected, true));
}
