use super::{FIRST_LINE, Kernel, assert_near};
use crate::shader::LineForecast;
use crate::shader::Operation::{self, *};

/// Each case is code, its forks, and the operations and the instructions of one kind that are left of it.
fn check(kind: Operation, cases: &[(&str, &[f64], f64, f64)]) {
    for &(code, forks, operations, instructions) in cases {
        let total = Kernel::new(code, forks).total();
        assert_near(total.mix[kind], operations, 0.0, code);
        assert_near(total.instructions[kind], instructions, 0.0, code);
    }
}

#[test]
fn a_product_fuses_with_the_sums_that_use_it() {
    check(
        Fp32,
        &[
            ("for (uint i = 0; i < n; i++) x = x * y + z;", &[100.0], 200.0, 100.0),
            ("for (uint i = 0; i < n; i++) x = step_on(x);", &[100.0], 200.0, 100.0),
            ("for (uint i = 0; i < 20; i++) x = fma(x, x, z);", &[20.0], 40.0, 20.0),
            ("x = x * y - x * z;", &[], 3.0, 2.0),
            ("x = z + -(x * y);", &[], 2.0, 1.0),
            ("x *= y; a[0] = x + z;", &[], 2.0, 2.0),
            ("x = dot(vec4(x, y, z, a[1]), vec4(a[2], a[3], a[4], a[5]));", &[], 7.0, 4.0),
            ("vec2 v = mat2(x, y, z, a[1]) * vec2(a[2], a[3]); x = v.y;", &[], 3.0, 2.0),
        ],
    );
    check(Fp16, &[("f16vec2 h = f16vec2(x, y); h = h * h + h.yx; a[0] = h.x; x = h.y;", &[], 4.0, 1.0)]);
}

#[test]
fn what_is_dead_constant_or_repeated_is_left_out() {
    check(
        Fp32,
        &[
            ("float dead = x; for (uint i = 0; i < n; i++) dead = dead * y + z;", &[100.0], 0.0, 0.0),
            ("vec4 v = vec4(x, y, z, a[1]) * a[2]; x = v.y;", &[], 1.0, 1.0),
            ("float one = 1.0, zero = 0.0; x = x * one + zero;", &[], 0.0, 0.0),
            ("float c = 2.0; for (uint i = 0; i < SIZE; i++) c = c * 1.5 + sin(c); x += c;", &[8.0], 1.0, 1.0),
            ("a[0] = step_on(x); x = step_on(x);", &[], 2.0, 1.0),
            ("x = scaled(scaled(x, y), 1.0);", &[], 1.0, 1.0),
            ("x = x * 3.0 * 5.0 * 7.0;", &[], 1.0, 1.0),
            ("precise float p = x * 3.0 * 5.0 * 7.0; x = p;", &[], 3.0, 3.0),
            ("tile[id] = uint(x * y);", &[], 0.0, 0.0),
            ("tile[id] = uint(x * y); barrier(); x = tile[0];", &[], 1.0, 1.0),
        ],
    );
}

#[test]
fn specialisation_decides_what_folds() {
    let flops =
        |scale: f32| Kernel::specialised("x *= SCALE;", &[], [(1, scale.to_bits().into())].into()).total().mix.flops();
    assert_eq!([flops(1.0), flops(3.0)], [0.0, 1.0]);
}

#[test]
fn work_runs_as_seldom_as_a_compiler_can_make_it() {
    check(
        Transcendental,
        &[
            ("for (uint i = 0; i < n; i++) x = x * x + sin(y);", &[100.0], 1.0, 1.0),
            ("for (uint i = 0; i < n; i++) x = x * x + sin(x);", &[100.0], 100.0, 100.0),
            ("for (uint i = 0; i < n; i++) for (uint j = 0; j < n; j++) x *= sin(a[i]);", &[10.0, 20.0], 10.0, 10.0),
            ("for (uint i = 0; i < n; i++) { float s = y; if (z > 0) s = z; x *= sin(s); }", &[10.0, 1.0], 1.0, 1.0),
            ("float s = sin(x); if (x > y) a[0] = s;", &[0.25], 0.25, 0.25),
            ("for (uint i = 0; i < n; i++) x = z + x / y;", &[100.0], 0.0, 1.0),
            ("for (uint i = 0; i < n; i++) x = z + y / x;", &[100.0], 0.0, 100.0),
            ("x = 1.0 / sqrt(x) / 3.0;", &[], 1.0, 1.0),
            ("x = pow(x, 5.0);", &[], 0.0, 0.0),
            ("x = pow(x, 2.4);", &[], 2.0, 2.0),
        ],
    );
}

#[test]
fn a_load_is_repeated_only_if_its_memory_may_have_changed() {
    check(
        BufferLoad,
        &[
            ("x += a[id] * a[id];", &[], 4.0, 0.0),
            ("for (uint i = 0; i < n; i++) x = x * a[0] + a[i];", &[100.0], 408.0, 0.0),
            ("for (uint i = 0; i < n; i++) { x *= a[0]; a[i] = x; }", &[100.0], 404.0, 0.0),
            ("a[1] = y; x += a[1];", &[], 4.0, 0.0),
        ],
    );
    check(SharedLoad, &[("for (uint i = 0; i < n; i++) { x += tile[id]; barrier(); }", &[10.0], 40.0, 0.0)]);
    check(ImageLoad, &[("x = imageLoad(picture, ivec2(id)).x * imageLoad(picture, ivec2(id)).y;", &[], 16.0, 0.0)]);
}

#[test]
fn integers_that_only_make_addresses_and_tests_are_no_work() {
    check(
        Integer,
        &[
            ("for (uint i = 0; i < n; i++) x += a[(id / SIZE + 3) * n + i * 5 + id % SIZE];", &[100.0], 0.0, 0.0),
            ("if (id * 3 + 1 < n) x = a[u[id] * 4 + 1];", &[1.0], 0.0, 0.0),
            ("for (uint span = n; span > 0; span /= 2) x += a[id + span];", &[10.0], 0.0, 0.0),
            ("uint s = 0; for (uint i = 0; i < n; i++) s += id; u[id] = s;", &[100.0], 0.0, 0.0),
        ],
    );
}

#[test]
fn integer_work_is_kept_whatever_its_result_is_for() {
    let hash = "uint h = id; for (uint i = 0; i < ROUNDS; i++) { h ^= h >> 15; h *= 0x2c1b3c6du; }";
    for rounds in ["n", "16"] {
        for end in ["u[id] = h;", "x = a[h];", "if (h == never) x = y;", "x = h;"] {
            let code = format!("{} {end}", hash.replace("ROUNDS", rounds));
            let forks: &[f64] = if end.starts_with("if") { &[16.0, 0.0] } else { &[16.0] };
            let total = Kernel::new(&code, forks).total();
            assert_near(total.mix[Integer], 48.0, 1.0, &code);
            assert_near(total.integer_multiplies, 16.0, 1.0, &code);
        }
    }
}

#[test]
fn integer_instructions_do_several_operations() {
    let start = "uint p = u[0], q = u[1], r = u[2], s = u[3];";
    for (code, operations, instructions, multiplies) in [
        ("p * q + r", 2.0, 1.0, 1.0),
        ("p + q + r + s", 3.0, 2.0, 0.0),
        ("(p << 3) + q", 2.0, 1.0, 0.0),
        ("(p & q) ^ (p & r) ^ (q & r)", 2.0, 1.0, 0.0),
        ("p ^ q ^ r ^ s", 3.0, 2.0, 0.0),
        ("p << 7 | p >> 25", 1.0, 1.0, 0.0),
        ("((p * 77 + 1) * 77 + 1) * 77 + 1", 2.0, 1.0, 1.0),
        ("p / SIZE", 1.0, 1.0, 0.0),
        ("p / 7", 1.0, 1.0, 1.0),
        ("p * (SIZE - 7) + (SIZE - 8)", 0.0, 0.0, 0.0),
    ] {
        let total = Kernel::new(&format!("{start} u[id] = {code};"), &[]).total();
        let found = [total.mix[Integer], total.instructions[Integer], total.integer_multiplies, total.mix[Division]];
        assert_eq!(found, [operations, instructions, multiplies, 0.0], "{code}");
    }
}

#[test]
fn the_other_instructions_are_near_a_compilers() {
    let issued = |code: &str, forks: &[f64]| {
        let total = Kernel::new(code, forks).total();
        total.other + total.arithmetic_instructions()
    };
    let bare = issued("", &[]);
    assert_eq!(bare, 4.0, "two addresses, a load and a store");
    for (code, forks, added, slack) in [
        ("u[0] = id / n;", &[][..], 21.0, 0.0),
        ("x = y / x;", &[], 3.0, 0.0),
        ("for (uint i = 1; i <= 8; i++) x += a[id + 32 * i];", &[8.0], 16.0, 0.0),
        ("for (uint i = 0; i < 8; i++) x += uintBitsToFloat(tile[8 * id + i]);", &[8.0], 12.0, 0.0),
        ("for (uint i = 0; i < n; i++) x = x * y + z;", &[100.0], 175.0, 1.0),
        ("[[dont_unroll]] for (uint i = 0; i < 100; i++) x = x * y + z;", &[100.0], 400.0, 2.0),
    ] {
        assert_near(issued(code, forks) - bare, added, slack, code);
    }
}

#[test]
fn a_line_has_what_one_visit_of_its_block_takes() {
    let lines = Kernel::new("for (uint i = 0; i < n; i++) {\nfloat s = sin(y);\nx = x * s + z; }", &[50.0]).lines();
    let on = |line: u32, kind: Operation| -> f64 {
        let is_there = |each: &&LineForecast| each.location.as_ref().is_some_and(|at| at.line == FIRST_LINE + line);
        lines.iter().filter(is_there).map(|each| each.mix[kind]).sum()
    };
    assert_eq!([on(1, Transcendental), on(1, Fp32), on(2, Fp32)], [0.02, 0.0, 2.0]);
}

#[test]
fn code_that_is_not_followed_keeps_all_but_its_integers() {
    let kernel = Kernel::new("x = a[id * 3 + 1] * y + z;", &[]);
    let lines = LineForecast::as_written(&kernel.blocks, &kernel.visits);
    let sum = |of: fn(&LineForecast) -> f64| lines.iter().map(of).sum::<f64>();
    assert_eq!([sum(|line| line.mix[Integer]), sum(|line| line.mix[Fp32])], [0.0, 2.0]);
    assert_eq!([sum(|line| line.instructions[Fp32]), sum(|line| line.mix[BufferLoad])], [1.0, 8.0]);
}

#[test]
fn a_cooperative_matrix_is_shared_among_the_lanes_of_its_scope() {
    for (scope, lanes) in [("gl_ScopeSubgroup", 32.0), ("gl_ScopeWorkgroup", 256.0)] {
        let kernel = Kernel::new(
            &format!(
                "#extension GL_KHR_cooperative_matrix : require
                #extension GL_KHR_memory_scope_semantics : require
                #define MATRIX(use) coopmat<float, {scope}, 64, 64, use>
                MATRIX(gl_MatrixUseAccumulator) sums = MATRIX(gl_MatrixUseAccumulator)(z);
                sums = coopMatMulAdd(MATRIX(gl_MatrixUseA)(x), MATRIX(gl_MatrixUseB)(y), sums);
                x = sums[0];"
            ),
            &[],
        );
        let total = kernel.total();
        let operations = 2.0 * 64.0 * 64.0 * 64.0 / lanes;
        assert_eq!(total.mix[MatrixFloat], operations, "{scope}");
        assert_eq!(total.instructions[MatrixFloat] * MatrixFloat.in_an_instruction(), operations);
    }
}
