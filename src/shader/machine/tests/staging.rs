use super::{FIRST_LINE, Kernel};
use crate::shader::Model;

const USE_TILE: &str = "for (uint k = 0; k < n; k++) x = x * uintBitsToFloat(tile[k]) + z;";

fn waits(code: &str, forks: &[f64]) -> f64 {
    let kernel = Kernel::new(&code.replace("USE_TILE", USE_TILE), forks);
    let staging = Model::of(&kernel.module, &kernel.values).unwrap().staging(&kernel.visits);
    let Some(staging) = staging else { return 0.0 };
    assert_eq!(staging.location.unwrap().line, FIRST_LINE);
    staging.waits
}

#[test]
fn a_tile_that_is_copied_and_then_used_is_waited_for_in_each_round() {
    let plain = "for (uint i = 0; i < n; i++) { tile[id] = u[id + i]; barrier(); USE_TILE barrier(); }";
    assert_eq!(waits(plain, &[50.0, 100.0]), 50.0);
    let by_a_loop = "for (uint i = 0; i < n; i++) {
        for (uint j = id; j < n; j += 64) tile[j] = uint(a[i + j]); barrier(); USE_TILE barrier(); }";
    assert_eq!(waits(&by_a_loop.replace('\n', ""), &[50.0, 4.0, 100.0]), 50.0);
    let once = "tile[id] = u[id]; for (uint i = 0; i < n; i++) { barrier(); USE_TILE }";
    assert_eq!(waits(once, &[50.0, 100.0]), 1.0);
}

#[test]
fn a_tile_that_is_loaded_ahead_or_chosen_by_data_is_not_waited_for() {
    for code in [
        "for (uint i = 0; i < n; i++) { uint next = u[id + i]; USE_TILE barrier(); tile[id] = next; barrier(); }",
        "uint next = 0; for (uint i = 0; i < n; i++) { tile[id] = next; next = u[id + i]; barrier(); USE_TILE barrier(); }",
        "for (uint i = 0; i < n; i++) { tile[128 + id] = u[id + i]; USE_TILE barrier(); }",
        "uint at = id; for (uint i = 0; i < n; i++) { tile[id] = u[at]; barrier(); at = tile[0]; USE_TILE barrier(); }",
        "for (uint i = 0; i < n; i++) { tile[u[id + i]] = i; barrier(); USE_TILE barrier(); }",
    ] {
        assert_eq!(waits(code, &[50.0, 100.0]), 0.0, "{code}");
    }
}

#[test]
fn a_table_in_shared_memory_is_told_from_a_tile() {
    for (index, expected) in [("(id + i) % 256", false), ("u[i] & 15", true), ("uint(x)", true)] {
        let code = format!("tile[id] = u[id]; barrier(); for (uint i = 0; i < n; i++) x += tile[{index}];");
        let kernel = Kernel::new(&code, &[10.0]);
        assert_eq!(Model::of(&kernel.module, &kernel.values).unwrap().looks_up(), expected, "{index}");
    }
}
