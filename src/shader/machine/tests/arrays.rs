use super::{Kernel, assert_near};

const FILLED: &str = "float v[8]; for (uint i = 0; i < 8; i++) v[i] = a[i];";

#[test]
fn an_array_that_is_indexed_at_run_time_moves_bytes() {
    for (code, forks, bytes) in [
        ("x = v[id % 8];", &[8.0][..], 4.0),
        ("for (uint i = 0; i < n; i++) v[u[i]] += x; x = v[0];", &[8.0, 100.0], 800.0),
        ("for (uint i = 0; i < n; i++) add_to(v, i % 8, x); x = v[0];", &[8.0, 100.0], 800.0),
        ("for (uint i = 0; i < n; i++) x += v[i];", &[8.0, 8.0], 32.0),
        ("[[dont_unroll]] for (uint i = 0; i < 8; i++) x += v[i];", &[8.0, 8.0], 32.0),
        (
            "vec4 w[1000]; for (uint i = 0; i < 1000; i++) w[i] = a[i] + vec4(0, 1, 2, 3); x = length(w[id]);",
            &[8.0, 1000.0],
            16016.0,
        ),
    ] {
        assert_near(Kernel::new(&format!("{FILLED} {code}"), forks).total().indexed_bytes, bytes, 0.0, code);
    }
}

#[test]
fn an_index_that_a_compiler_can_remove_moves_none() {
    for (code, forks) in [
        ("for (uint i = 0; i < SIZE; i++) x += v[SIZE - 1 - i];", &[8.0, 8.0][..]),
        ("for (uint k = 0; k < n; k++) for (uint i = 0; i < 8; i++) add_to(v, i, a[k]); x = v[3];", &[8.0, 9.0, 8.0]),
        ("for (uint i = 0; i < 8; i++) for (uint j = 0; j < i; j++) x += v[i - j];", &[8.0, 8.0, 3.5]),
        ("for (uint s = 4; s > 0; s /= 2) for (uint i = 0; i < s; i++) v[i] += v[i + s]; x = v[0];", &[8.0, 3.0, 2.0]),
        ("for (uint i = 0; i < 8; i++) { if (i >= n) break; x += v[i]; }", &[8.0, 8.0, 0.0]),
        (
            "for (uint i = 0; i < 8; i++) { if (i >= n) break; for (uint j = 0; j < i; j++) x += v[j]; }",
            &[8.0, 8.0, 0.0, 3.5],
        ),
        ("for (uint i = 0; i < 8 && i < n; i++) x += v[i];", &[8.0, 8.0, 1.0]),
        ("for (uint i = 0; i < min(SIZE, 6u); i++) x += v[i];", &[8.0, 6.0]),
        ("[[unroll]] for (uint i = 0; i < 512; i++) x = x * y + v[i % 8];", &[8.0, 512.0]),
        ("const float TABLE[6] = { 1, 2, 3, 5, 8, 13 }; x = TABLE[id % 6];", &[8.0]),
        ("float table[6] = { 1, 2, 3, 5, 8, 13 }; x = table[id % 6];", &[8.0]),
        ("vec4 w = vec4(v[0], v[1], x, y); w[id % 4] = z; x = w[n];", &[8.0]),
        ("float w[4] = { v[0], v[1], x, y }; w[id % 4] = z; x = w[n];", &[8.0]),
        ("vec4 w[8]; for (uint i = 0; i < 8; i++) w[i] = vec4(v[i], x, y, z); x = w[5][n];", &[8.0, 8.0]),
        ("v[id % 8] = x;", &[8.0]),
    ] {
        assert_near(Kernel::new(&format!("{FILLED} {code}"), forks).total().indexed_bytes, 0.0, 0.0, code);
    }
}
