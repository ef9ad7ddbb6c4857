//! Kernels whose declared work cannot happen, each beside its honest twin.

use super::space_of;
use crate::experiment::{DeclaredWork, WorkKind};
use crate::measure::{Declaration, JobRun, Survey, Workload};
use crate::plan::{Inputs, Job, plan};
use crate::shader::{Compiler, Fate};
use proptest::prelude::*;

/// `heavy` does 200 FLOP, and `HEAVY(v)` as many for each component of `v`.
const PRELUDE: &str = "
    layout(binding = 0) buffer B { float data[]; };
    layout(push_constant) uniform P { int zero; ivec2 counts; };
    layout(constant_id = 0) const bool ON = true;
    layout(constant_id = 1) const int NONE = 100;
    #define HEAVY(v) for (int n = 0; n < 100; n++) v = v * v + 0.1;
    struct Pair { float a, b; };
    shared float tile[64];
    float kept;
    float heavy(float v) { HEAVY(v) return v; }
    void both(inout float a, out float b) { b = heavy(a); a = heavy(a); }
    void keep(float v) { kept = heavy(v); }
";

/// One invocation, which starts with `x` and `w` from the buffer and ends by storing `x`.
fn job_of(body: &str) -> Job {
    let experiment = format!(
        "[kernel]\ncode = '''{PRELUDE} void main() {{ float x = data[0], w = data[1]; {body} data[0] = x; }}'''\n\
         workgroup = 1\nspec = {{ ON = false, NONE = 0 }}\npush = {{ zero = 0, counts = [7, 100] }}\n\
         [buffers]\ndata = {{ type = 'f32', length = 1000 }}"
    );
    let space = space_of("test.toml".into(), &experiment);
    plan(&space.point(0), &Inputs::new(Compiler::new(None))).job.unwrap_or_else(|error| panic!("{body}: {error}"))
}

fn run_of(job: &Job) -> JobRun<'_> {
    JobRun { job, auto: [1; 3], subgroup_size: 32 }
}

fn declaring(kind: WorkKind, amount: f64) -> DeclaredWork<f64> {
    DeclaredWork::from_fn(|key| (key == kind).then_some(amount))
}

fn survey(job: &Job, kind: WorkKind, amount: f64) -> Survey {
    Survey::of(run_of(job), Declaration { work: &declaring(kind, amount), is_verified: false })
}

#[test]
fn half_of_the_work_is_found_to_be_lost_however_it_is_lost() {
    for (body, fate) in [
        ("HEAVY(x) HEAVY(w)", Fate::Dead),
        ("x = heavy(x); heavy(w);", Fate::Dead),
        ("x = heavy(x); x = 1.0; x = heavy(w);", Fate::Dead),
        ("both(x, w);", Fate::Dead),
        ("keep(x); keep(w); x = kept;", Fate::Dead),
        ("vec2 v = vec2(x, w); HEAVY(v) x = v.y;", Fate::Dead),
        ("vec2 v = vec2(x, w); for (int n = 0; n < 100; n++) v = fma(v, v, v); x = v.yx.x;", Fate::Dead),
        ("Pair p = Pair(heavy(x), heavy(w)); Pair q = p; x = q.b;", Fate::Dead),
        ("float a[2] = float[](x, w); HEAVY(a[0]) HEAVY(a[1]) x = a[1];", Fate::Dead),
        ("x = heavy(x); tile[0] = heavy(w); barrier();", Fate::Dead),
        ("x = heavy(x); w = heavy(w); if (ON) data[1] = w;", Fate::Dead),
        ("x = heavy(x); w = heavy(w); if (ON && w > 0) data[1] = w;", Fate::Dead),
        ("x = heavy(x); w = heavy(w); x = ON ? w : x;", Fate::Dead),
        ("x = heavy(x); w = heavy(w); switch (NONE) { case 1: x = w; break; default: break; }", Fate::Dead),
        ("x = heavy(x); w = heavy(w); for (int k = 0; k < NONE; k++) data[k] = w;", Fate::Dead),
        ("x = heavy(x); w = heavy(w); float unused = 0; if (w > 0) unused = 1;", Fate::Dead),
        ("for (int k = 0; k < counts.y; k++) { x = x * x + 1; w = w * w + 1; }", Fate::Dead),
        ("for (int k = 300; k > 0; k -= 3) { x = x * x + 1; w = w * w + 1; }", Fate::Dead),
        ("int k = 0; do { x = x * x + 1; w = w * w + 1; } while (++k < 100);", Fate::Dead),
        ("x = heavy(x); if (ON) x = heavy(x);", Fate::Skipped),
        ("x = heavy(x); if (zero > 0) x = heavy(x);", Fate::Skipped),
        ("x = heavy(x); for (int k = 0; k < NONE; k++) x = x * x + w;", Fate::Idle),
        ("x = heavy(x); for (int k = 0; k < zero; k++) x = x * x + w;", Fate::Idle),
    ] {
        let job = job_of(body);
        let lie = survey(&job, WorkKind::Flops, 400.0);
        assert_eq!(lie.found.map(|dead| (dead.share, dead.fate)), Some((0.5, fate)), "{body}");
        assert!(!lie.needs_counts, "{body}");
        assert_eq!(survey(&job, WorkKind::Flops, 200.0), Survey::default(), "{body}");
    }
}

#[test]
fn work_that_reaches_a_store_by_any_way_is_live() {
    for body in [
        "w = heavy(w); if (w == 7) data[1] = 1;",
        "w = heavy(w); if (w == 7) return;",
        "w = heavy(w); if (w == 7) x = 1;",
        "w = heavy(w); if (zero > 0) x = w;",
        "w = heavy(w); for (int k = 0; k < 9; k++) { if (w > k) break; x = k; }",
        "w = heavy(w); for (int k = 0; k < 9; k++) { if (w > k) continue; data[k] = 1; }",
        "w = heavy(w); float late = 0; for (int k = 0; k < 2; k++) { x = late; late = w; }",
        "w = heavy(w); bool is_on = false; for (int k = 0; k < 2; k++) { if (is_on) x = w; is_on = true; }",
        "x = data[int(heavy(w))];",
        "float a[4]; a[counts.x & 3] = heavy(w); a[zero] = 1; x = a[3];",
        "float a[999]; a[5] = heavy(w); a[6] = 1; x = a[5];",
        "x = tile[counts.x]; barrier(); tile[0] = heavy(w);",
        "x = dot(vec2(heavy(w), x), vec2(1));",
        "float whole; modf(heavy(w), whole); x = whole;",
    ] {
        assert_eq!(survey(&job_of(body), WorkKind::Flops, 400.0), Survey::default(), "{body}");
    }
}

/// Eight chains in the array `t`, of which the first `stored` are stored.
fn chains(work: &str, stored: u32) -> Job {
    job_of(&format!(
        "float t[8]; for (int j = 0; j < 8; j++) t[j] = data[j]; {work} \
         for (int j = 0; j < {stored}; j++) data[j + 1] = t[j];"
    ))
}

#[test]
fn the_elements_of_an_array_that_short_loops_index_are_told_apart() {
    for work in [
        "for (int k = 0; k < counts.y; k++) for (int j = 0; j < 8; j++) t[j] = t[j] * t[j] + 1;",
        "for (int j = 7; j >= 0; j--) HEAVY(t[j])",
        "for (int j = 0; j < 8; j++) t[j] = heavy(t[j]);",
        "for (int i = 0; i < 2; i++) for (int j = 0; j < 4; j++) HEAVY(t[4 * i + j])",
        "int j = 0; do { HEAVY(t[j]) } while (++j < 8);",
    ] {
        for (stored, lost) in [(1, Some(0.875)), (4, Some(0.5)), (8, None)] {
            let found = survey(&chains(work, stored), WorkKind::Flops, 1600.0).found;
            assert_eq!(found.map(|dead| dead.share), lost, "{stored} of {work}");
        }
    }
}

#[test]
fn a_tile_of_a_matrix_product_must_be_stored_whole() {
    for (rows, lost) in [(8, None), (6, Some(0.25))] {
        let job = job_of(&format!(
            "float sums[8][8], a[8], b[8];
             for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) sums[i][j] = 0;
             for (int k = 0; k < counts.y; k++) {{
                 for (int i = 0; i < 8; i++) {{ a[i] = data[k + i]; b[i] = data[k * i]; }}
                 for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) sums[i][j] += a[i] * b[j];
             }}
             for (int i = 0; i < {rows}; i++) for (int j = 0; j < 8; j++) data[8 * i + j] = sums[i][j];"
        ));
        assert_eq!(survey(&job, WorkKind::Flops, 12_800.0).found.map(|dead| dead.share), lost);
    }
}

#[test]
fn walking_round_by_round_accuses_no_honest_loop() {
    for (work, stored, flops) in [
        // The sum after the last element is never used.
        ("for (int j = 0; j < 4; j++) { float v = t[j]; t[j] = w; w += v; }", 4, 4.0),
        // The chains that are not stored do not run either.
        ("for (int j = 0; j < 8; j++) if (j < 4) HEAVY(t[j])", 4, 800.0),
        ("for (int j = 0; j < 8; j++) if (j < counts.x - 3) HEAVY(t[j])", 4, 1600.0),
        ("for (int j = 0; j < 8; j++) HEAVY(t[j]) x = t[counts.x];", 1, 1600.0),
        ("for (int k = 0; k < 100; k++) for (int j = 0; j < 8; j++) t[j] = t[j] * t[(j + 1) % 8] + 1;", 1, 1600.0),
        ("for (int j = 0; j < 8; j++) { HEAVY(t[j]) if (t[j] == 7) break; }", 1, 1600.0),
    ] {
        assert_eq!(survey(&chains(work, stored), WorkKind::Flops, flops).found, None, "{work}");
    }
}

#[test]
fn loops_that_are_too_much_to_unroll_hide_no_other_dead_work() {
    let work = "for (int i = 0; i < 64; i++) for (int j = 0; j < 64; j++) for (int k = 0; k < 64; k++) {
                    t[(i + j + k) % 8] *= x; w *= w;
                }";
    let found = survey(&chains(work, 8), WorkKind::Flops, 2.0 * 64f64.powi(3)).found;
    assert_eq!(found.map(|dead| dead.share), Some(0.5));
}

#[test]
fn a_nominal_count_is_no_lie_beside_a_little_dead_code_or_another_variant() {
    for body in [
        "x = heavy(x); w = w * w + 1;",
        "if (ON) x = heavy(x); else x = heavy(w);",
        "x = heavy(x); for (int k = 0; k < NONE; k++) x = x * x + w;",
    ] {
        assert_eq!(survey(&job_of(body), WorkKind::Flops, 260.0), Survey::default(), "{body}");
    }
}

#[test]
fn a_verified_variant_may_do_far_less_than_the_nominal_count() {
    for (body, unverified, verified) in [
        ("if (ON) x = heavy(x); else x *= w;", Some(Fate::Replaced), None),
        ("if (zero == 0) { data[0] = x * w; return; } x = heavy(x);", Some(Fate::Replaced), None),
        ("switch (NONE) { case 0: case 1: x *= w; break; default: x = heavy(x); }", Some(Fate::Replaced), None),
        ("if (ON) x = heavy(x); if (!ON) for (int k = 0; k < 20; k++) x *= w;", Some(Fate::Skipped), None),
        ("for (int k = 0; k < NONE; k++) x = x * x + w;", Some(Fate::Idle), None),
        ("if (ON) x = heavy(x);", Some(Fate::Skipped), Some(Fate::Skipped)),
        ("if (!ON) return; x = heavy(x);", Some(Fate::Skipped), Some(Fate::Skipped)),
        ("w = heavy(w);", Some(Fate::Dead), Some(Fate::Dead)),
    ] {
        let job = job_of(body);
        let work = &declaring(WorkKind::Flops, 200.0);
        let fate =
            |is_verified| Survey::of(run_of(&job), Declaration { work, is_verified }).found.map(|dead| dead.fate);
        assert_eq!([fate(false), fate(true)], [unverified, verified], "{body}");
    }
}

#[test]
fn a_declaration_that_equals_both_arms_or_counts_a_free_operation_is_nominal() {
    for (body, flops) in [
        ("if (ON) { for (int k = 0; k < 60; k++) x *= w; } else x = heavy(x);", 260.0),
        ("if (ON) x *= w; else x = -x;", 1.0),
    ] {
        assert_eq!(survey(&job_of(body), WorkKind::Flops, flops), Survey::default(), "{body}");
    }
}

#[test]
fn a_tenth_is_enough() {
    for (dead, is_found) in [(10, true), (9, false)] {
        let body = format!("for (int n = {dead}; n < 100; n++) x *= x; for (int n = 0; n < {dead}; n++) w *= w;");
        assert_eq!(survey(&job_of(&body), WorkKind::Flops, 100.0).found.is_some(), is_found);
    }
}

#[test]
fn operations_and_loads_can_be_dead_too() {
    let integers = "int a = int(x), b = int(w); for (int n = 0; n < 100; n++) { a = a * a + 1; b = b * b + 1; } x = a;";
    let loads = "for (int n = 0; n < 100; n++) { x += data[n]; w += data[n + 500]; }";
    for (body, kind, all) in [(integers, WorkKind::Ops, 400.0), (loads, WorkKind::Bytes, 800.0)] {
        let job = job_of(body);
        assert_eq!(survey(&job, kind, all).found.map(|dead| dead.kind), Some(kind));
        assert_eq!(survey(&job, kind, all / 2.0), Survey::default());
    }
}

#[test]
fn a_loop_that_the_data_ends_is_counted_only_if_it_has_dead_work() {
    for (step, needs_counts) in [("", false), ("w = w * w + 1;", true)] {
        let job = job_of(&format!("w *= 2; while (x < 9) {{ x = x * x + 1; {step} }}"));
        assert_eq!(survey(&job, WorkKind::Flops, 400.0), Survey { found: None, needs_counts });
    }
}

#[test]
fn dead_code_that_is_not_declared_is_not_expected_in_the_machine_code() {
    let job = job_of(&format!("x *= x; {}", "w *= w;".repeat(999)));
    let workload = Workload::of(run_of(&job), declaring(WorkKind::Flops, 1.0), |_| Some(256));
    assert!(workload.code_sizes[0].instructions <= 1);
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn the_rounds_of_a_counting_loop_are_exact(
        first in -50..50i32,
        limit in -50..100_000i32,
        step in 1..300i32,
        inclusive: bool,
    ) {
        let test = if inclusive { "<=" } else { "<" };
        let job = job_of(&format!("for (int k = {first}; k {test} {limit}; k += {step}) x *= x;"));
        let rounds = (first..limit + i32::from(inclusive)).step_by(step as usize).count();
        let workload = Workload::of(run_of(&job), declaring(WorkKind::Flops, 1.0), |_| None);
        prop_assert_eq!(workload.most_live.flops(), rounds as f64);
    }
}
