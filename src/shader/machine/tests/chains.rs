use super::{FIRST_LINE, Kernel, assert_near};

/// Each case is code, its forks, and the arithmetic instructions and the buffer loads on its chain.
fn check(cases: &[(&str, &[f64], f64, f64)], slack: f64) {
    for &(code, forks, arithmetic, loads) in cases {
        let chain = Kernel::new(code, forks).chain();
        assert_near(chain.arithmetic, arithmetic, slack, code);
        assert_near(chain.buffer_loads, loads, 0.0, code);
    }
}

#[test]
fn a_recurrence_counts_once_for_each_round() {
    check(
        &[
            ("for (uint i = 0; i < n; i++) x = x * y + z;", &[1000.0], 1000.0, 1.0),
            ("for (uint i = 0; i < n; i++) x = x * y + z;", &[1.0], 1.0, 1.0),
            ("for (uint i = 0; i < n; i++) x = x * y + z;", &[0.0], 0.0, 1.0),
            ("for (uint i = 0; i < n; i++) { x = x * y + z; u[i] = floatBitsToUint(x); }", &[3.0], 3.0, 1.0),
            ("for (uint i = 0; i < 16; i++) x = step_on(x);", &[16.0], 16.0, 1.0),
            ("for (uint i = 0; i < n; i++) for (uint j = 0; j < n; j++) x = step_on(x);", &[30.0, 20.0], 600.0, 1.0),
            ("uint p = id; for (uint i = 0; i < n; i++) p = u[p]; u[0] = p;", &[500.0], 0.0, 500.0),
            ("uint p = id; for (uint i = 0; i < n; i++) p = atomicAdd(u[0], p); u[1] = p;", &[50.0], 0.0, 50.0),
        ],
        0.0,
    );
}

#[test]
fn independent_work_counts_once() {
    let tile = "float sums[8][8];
        for (uint r = 0; r < 8; r++) for (uint c = 0; c < 8; c++) sums[r][c] = 0;
        for (uint k = 0; k < n; k++)
            for (uint r = 0; r < 8; r++) for (uint c = 0; c < 8; c++) sums[r][c] += a[8 * k + r] * b[8 * k + c];
        for (uint r = 0; r < 8; r++) for (uint c = 0; c < 8; c++) a[8 * r + c] = sums[r][c];";
    let delay = "float p = 0, q = 0, r = 0; for (uint i = 0; i < n; i++) { x += r; r = q; q = p; p = a[i]; }";
    check(
        &[
            (
                "vec4 v = x + vec4(0, 1, 2, 3); for (uint i = 0; i < n; i++) v = v * y + z; x = v.x + v.y + v.z + v.w;",
                &[1000.0],
                1003.0,
                1.0,
            ),
            ("for (uint i = 0; i < n; i++) x += a[i];", &[1000.0], 1000.0, 1.0),
            ("for (uint i = 0; i < n; i++) x += sin(a[i] * y);", &[1000.0], 1001.0, 1.0),
            ("for (uint i = 0; i < n; i++) b[i] = a[i] * y + z;", &[1000.0], 1.0, 1.0),
            ("for (uint i = 0; i < n; i++) atomicAdd(u[0], id);", &[1000.0], 0.0, 1.0),
            (
                "for (uint i = 0; i < n; i++) { float v = a[i]; for (uint j = 0; j < n; j++) v = step_on(v); b[i] = v; }",
                &[30.0, 20.0],
                20.0,
                1.0,
            ),
            (tile, &[8.0, 8.0, 500.0, 8.0, 8.0, 8.0, 8.0], 500.0, 1.0),
            (delay, &[1000.0], 1000.0, 1.0),
        ],
        1.0,
    );
}

#[test]
fn a_branch_counts_as_often_as_it_is_taken() {
    check(
        &[
            ("for (uint i = 0; i < n; i++) if (u[i] > 0) x = x * y + z;", &[1000.0, 0.1], 100.0, 1.0),
            ("for (uint i = 0; i < 100; i++) if (u[i] > 0) x = x * y + z;", &[100.0, 0.1], 10.0, 1.0),
            ("for (uint i = 0; i < n; i++) if (a[i] > x) x = a[i];", &[1000.0, 0.1], 0.0, 1.0),
            ("if (id > n) for (uint i = 0; i < n; i++) x = x * y + z;", &[0.5, 1000.0], 500.0, 1.0),
            ("if (id > n) { for (uint i = 0; i < n; i++) x = x * y + z; a[0] = x; }", &[0.0, 1000.0], 0.0, 1.0),
        ],
        1.0,
    );
}

#[test]
fn a_chain_is_the_one_that_takes_longest_and_names_its_line() {
    let code = "uint p = id; for (uint i = 0; i < n; i++) {\nx = sin(x * y + z) * y + z;\np = tile[p]; } u[0] = p;";
    let chain = Kernel::new(code, &[100.0]).chain();
    assert_eq!([chain.shared_loads, chain.transcendentals], [100.0, 0.0]);
    assert_eq!(chain.location.unwrap().line, FIRST_LINE + 2);
    let chain = Kernel::new(&code.replace("x = sin(", "x = sin(cos(x) + "), &[100.0]).chain();
    assert_eq!([chain.shared_loads, chain.transcendentals], [0.0, 200.0]);
    assert_eq!(chain.location.unwrap().line, FIRST_LINE + 1);
}
