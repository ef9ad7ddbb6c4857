//! Loops of passes, indirect dispatches, fills and ranges of buffers.

use crate::sandbox::*;

/// The two halves of one buffer take turns as the source. The order of the passes shows in the result.
const PING_PONG: &str = r#"
[params]
n = 256
[sweep]
rounds = [2, 6]
[loops]
step = "rounds"
[[kernel]]
name = "clear"
fill = { buffer = "halves", offset = 0, size = "4 * n", value = 1 }
[[kernel]]
loop = "step"
name = "double"
code = """
layout(binding = 0) readonly buffer A { uint source[]; };
layout(binding = 1) writeonly buffer B { uint target[]; };
void main() { target[gl_GlobalInvocationID.x] = 2 * source[gl_GlobalInvocationID.x]; }"""
workgroup = 64
extent = "n"
bind.source = { buffer = "halves", offset = "4 * n * (step % 2)", size = "4 * n" }
bind.target = { buffer = "halves", offset = "4 * n * (1 - step % 2)", size = "4 * n" }
bytes = "8 * invocations"
[[kernel]]
loop = "step"
name = "add"
when = "step % 2 == 1"
repeat = "step"
code = """
layout(push_constant) uniform Inputs { uint added; };
layout(binding = 0) buffer A { uint data[]; };
void main() { data[gl_GlobalInvocationID.x] += added; }"""
workgroup = 64
extent = "n"
push = ["pass + 1"]
bind.data = { buffer = "halves", size = "4 * n" }
ops = "n"
[buffers]
halves = { type = "u32", length = "2**22" }
[verify.halves]
where = "i < n"
expr = "5 if rounds == 2 else (5 * 4 + 6) * 4 + 15"
[measure]
max_time_s = 0
"#;

#[test]
fn a_loop_runs_its_passes_in_turn_and_all_rounds_count() {
    let sandbox = Sandbox::new();
    let rows = sandbox.measure(PING_PONG, 0);
    assert_eq!(column(&rows, "status"), ["ok", "ok"]);
    assert_eq!(column(&rows, "bytes"), ["4096", "12288"]);
    assert_eq!(column(&rows, "ops"), ["256", "2304"]);
    for row in &rows {
        let parts: f64 = ["clear_ms", "double_ms", "add_ms"].iter().map(|name| number(row, name)).sum();
        assert!((0.3..3.0).contains(&(parts / number(row, "time_ms"))), "{row:?}");
        // Only the ranges are the working set, and not the whole buffer's 16 MiB.
        assert!(!row["notes"].contains("MiB"), "{row:?}");
    }
    sandbox.run("audit e.toml --set rounds=6").expect(0);
    let audited = &sandbox.rows("results/e.audit.csv")[0];
    let (fill, doubling, adding) = (4 * 256, 6 * 8 * 256, 9 * 8 * 256);
    assert_eq!(number(audited, "counted_bytes"), f64::from(fill + doubling + adding), "{audited:?}");
}

#[test]
fn a_range_is_what_bounds_are_checked_against() {
    let short = PING_PONG.replace("{ buffer = \"halves\", size = \"4 * n\" }", "{ buffer = \"halves\", size = 1000 }");
    let rows = Sandbox::new().measure(&short, 1);
    assert!(rows[0]["reason"].contains("`halves` (its range from byte 0) (member `data`) at index 25"), "{rows:?}");
    assert!(rows[0]["reason"].contains("of length 250"), "{rows:?}");
}

#[test]
fn thousands_of_named_passes_are_timed() {
    let experiment = "[loops]\nround = 2100\n[[kernel]]\nloop = 'round'\nname = 'a'\nfill.buffer = 'x'\n\
                      [[kernel]]\nloop = 'round'\nname = 'b'\nfill = { buffer = 'x', value = 'round' }\n\
                      [buffers]\nx = { type = 'f16', length = 3 }\n[verify.x]\nexpr = 2100\n[measure]\nmax_time_s = 0";
    let row = &Sandbox::new().measure(experiment, 0)[0];
    assert!(row["status"] == "ok" && number(row, "a_ms") > 0.0 && number(row, "b_ms") > 0.0, "{row:?}");
}

/// One pass counts the groups that the next one needs, and that one asks for fewer each time.
const INDIRECT: &str = r#"
[sweep]
wanted = [0, 5]
[[kernel]]
fill.buffer = "args"
[[kernel]]
code = """
layout(push_constant) uniform Inputs { uint wanted; };
layout(binding = 0) buffer Args { uint unused, x, y, z; } args;
void main() { if (gl_GlobalInvocationID.x < wanted) atomicAdd(args.x, 1); args.y = 1; args.z = 1; }"""
workgroup = 8
push = ["wanted"]
[[kernel]]
name = "work"
code = """
layout(binding = 0) buffer Visits { float visits[]; };
layout(binding = 1) buffer Args { uint unused, x, y, z; } args;
void main() { visits[gl_GlobalInvocationID.x] += 1; if (gl_GlobalInvocationID.x == 0) args.x = gl_NumWorkGroups.x - 1; }"""
workgroup = 16
indirect = { buffer = "args", offset = 4 }
repeat = 3
flops = "invocations"
[buffers]
args = { type = "u32", length = 4 }
visits = { type = "f32", length = 80 }
[verify.visits]
expr = "min(3, max(0, wanted - i // 16))"
[verify.args]
expr = "[0, max(0, wanted - 3), 1, 1][i]"
[measure]
max_time_s = 0
"#;

#[test]
fn the_work_of_an_indirect_pass_is_what_the_device_was_told() {
    let sandbox = Sandbox::new();
    let rows = sandbox.measure(INDIRECT, 0);
    assert_eq!(column(&rows, "status"), ["ok", "ok"]);
    assert_eq!(column(&rows, "flops"), ["0", "192"]);
    sandbox.run("audit e.toml").expect(0);
    let audited = sandbox.rows("results/e.audit.csv");
    assert_eq!(column(&audited, "counted_flops"), ["0", "192"]);
    assert!(number(&audited[1], "coalescing_pct") > 50.0, "{audited:?}");
    sandbox.run("ab e.toml --axis wanted --any-output --threshold 100000").expect(0);
}

#[test]
fn indirect_counts_that_cannot_be_trusted_are_refused() {
    let sandbox = Sandbox::new();
    let too_many = INDIRECT.replace("args.y = 1", "args.y = 1 << 30");
    assert!(sandbox.measure(&too_many, 1)[1]["reason"].contains("`indirect` finds in `args`: groups in y"));
    let growing = INDIRECT
        .replace("fill.buffer = \"args\"", "fill.buffer = \"visits\"")
        .replace("length = 4 }", "length = 4, reset = false }");
    sandbox.write("e.toml", growing).run("e.toml --set wanted=5").says("change from run to run");
    // Left to the runner, the counts are restored before each run.
    let restored = INDIRECT.replace("fill.buffer = \"args\"", "fill.buffer = \"visits\"");
    assert!(sandbox.measure(&restored, 0)[1]["notes"].contains("timed on fresh data"));
}

#[test]
fn mistakes_in_passes_are_named() {
    let sandbox = Sandbox::new();
    for (experiment, from, to, message) in [
        (PING_PONG, "step = \"rounds\"", "step = 60000", "past the limit of 100,000 dispatches"),
        (PING_PONG, "step = \"rounds\"", "step = 2\nn = 2", "`n` means something else"),
        (PING_PONG, "step = \"rounds\"", "step = 2\nidle = 2", "no pass is in the loop `idle`"),
        (PING_PONG, "loop = \"step\"\nname = \"add\"", "loop = \"stpe\"", "did you mean `step`?"),
        (PING_PONG, "\"2**22\"", "500", "has 2000 bytes, but the range ends at 2048"),
        (PING_PONG, "offset = 0,", "offset = 2,", "multiples of 4"),
        (PING_PONG, "offset = 0,", "mip = 0,", "`mip` does not go with `buffer`"),
        (PING_PONG, "value = 1", "value = -1", "does not fit u32"),
        (PING_PONG, "name = \"clear\"", "groups = 1", "a `fill` pass has no `groups`"),
        (
            PING_PONG,
            "data = { buffer = \"halves\", size = \"4 * n\"",
            "data = { image = \"halves\"",
            "`halves` is a buffer",
        ),
        (INDIRECT, "offset = 4", "offset = 8", "too few for `indirect`"),
        (INDIRECT, "offset = 4", "offset = 2", "multiple of 4"),
        (INDIRECT, "repeat = 3", "groups = 3", "exclude each other"),
        (INDIRECT, "workgroup = 8", "groups = 'auto'", "cannot be in one point"),
    ] {
        sandbox.write("e.toml", experiment.replace(from, to)).run("check e.toml").expect(2).says(message);
    }
    let misaligned = PING_PONG.replace("{ buffer = \"halves\", size =", "{ buffer = \"halves\", offset = 1, size =");
    sandbox.write("e.toml", misaligned).run("check e.toml").says("2 skipped").says("multiples of 256");
}

/// The first pass is all atomics on one word, and the second takes far longer.
const BRIEF_AND_LONG: &str = r#"
[[kernel]]
code = """
layout(binding = 0) buffer A { uint total; };
void main() { atomicAdd(total, 1); }"""
workgroup = 64
groups = 16
[[kernel]]
code = """
layout(binding = 0) writeonly buffer A { float data[]; };
void main() {
    float x = float(gl_GlobalInvocationID.x);
    for (int round = 0; round < 2000; round++) x = sin(x) + 0.5;
    data[gl_GlobalInvocationID.x] = x;
}"""
workgroup = 64
groups = 64
[buffers]
total = { type = "u32", length = 1, reset = true }
data = { type = "f32", length = 4096 }
"#;

#[test]
fn an_audit_of_several_kernels_gives_the_cause_of_the_longest_or_says_that_it_cannot() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", BRIEF_AND_LONG).run("audit e.toml").expect(0);
    let row = &sandbox.rows("results/e.audit.csv")[0];
    assert!(row["verdict"].starts_with(&format!("{}: in pass 2, which is ", row["cause"])), "{row:?}");
    assert_ne!(row["cause"], "atomics");
    assert_eq!(row["counted_atomics"], "1024");

    sandbox.write("f.toml", BRIEF_AND_LONG.replace("groups = 16", "groups = 16\nsync = \"none\""));
    sandbox.run("audit f.toml").expect(0);
    let verdict = &sandbox.rows("results/f.audit.csv")[0]["verdict"];
    assert!(verdict.contains("the passes have no times of their own") && !verdict.contains("in pass"), "{verdict}");
}

#[test]
fn a_block_of_fields_is_filled_only_with_zero() {
    let experiment = "[[kernel]]\nfill = { buffer = 'block', value = 1 }\n[[kernel]]\n\
                      code = 'layout(binding = 0) buffer B { float x; } block; void main() { block.x += 1; }'\n\
                      [buffers]\nblock.fields.x = 2";
    let sandbox = Sandbox::new();
    assert_ne!(sandbox.write("e.toml", experiment).run("check e.toml").says("filled only with 0").status, 0);
    sandbox.write("e.toml", experiment.replace("value = 1", "value = 0")).run("check e.toml").expect(0);
}

#[test]
fn the_queue_can_be_swept_and_the_compute_one_takes_no_draw() {
    let sandbox = Sandbox::new();
    let experiment = format!(
        "[params]\nn = 1\n[sweep]\non = [false, true]\nq = ['general', 'compute']\n{QUICK}robust = 'on'\nqueue = '${{q}}'"
    );
    assert_eq!(column(&sandbox.measure(&experiment, 0), "status"), ["ok"; 4]);
    let draw = "[kernel]\nstage = 'fragment'\nextent = [8, 8]\ncode = 'layout(location = 0) out vec4 c; void main() { c = vec4(1); }'\n\
                [measure]\nqueue = 'compute'";
    assert_ne!(sandbox.write("e.toml", draw).run("check e.toml").says("cannot run on the compute queue").status, 0);
}
