//! The audit's block counts, held against what shaders count of themselves.

use crate::sandbox::*;

/// `SEEN` counts the lanes and the subgroups that run its line. `N` is a specialisation constant of 3.
const HEAD: &str = "#version 460
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
layout(constant_id = 9) const uint N = 0;
layout(push_constant) uniform Inputs { uint five; };
layout(binding = 0) buffer Lanes { uint lanes[]; };
layout(binding = 1) buffer Subgroups { uint subgroups[]; };
#define SEEN atomicAdd(lanes[__LINE__], 1); atomicAdd(subgroups[__LINE__], subgroupElect() ? 1 : 0);
";

/// Every way in which a count is derived, beside its twin in which that would be wrong.
const BRANCHES_AND_LOOPS: &str = "
void leaf() {
    SEEN
}
void repeat(const uint rounds) {
    for (uint k = 0; k < rounds; k++) {
        SEEN
    }
}
void choose(const bool is_chosen) {
    if (is_chosen) {
        SEEN
    }
}
void leave(uint id) {
    for (uint k = 0; k < N; k++) {
        if (k == id % 5) return;
        SEEN
    }
    SEEN
}
void once_in_a_loop(uint k) {
    if (k % 3 == 0) {
        SEEN
    }
}
void main() {
    uint id = gl_GlobalInvocationID.x;
    SEEN
    leaf(); leaf(); repeat(2); repeat(N); choose(true); choose(false); leave(id);
    if (id % 3 == 0) {
        leaf();
        [[unroll]] for (uint k = 0; k < N; k++) for (int j = 8; j > 0; j /= 2) {
            SEEN
        }
    } else {
        SEEN
    }
    if (N == 3) {
        SEEN
    } else {
        SEEN
    }
    for (uint k = N; k < 3; k++) {
        SEEN
    }
    for (uint k = 0; k < N; k++) for (uint j = 0; j < k; j++) {
        SEEN
    }
    for (uint k = 0; k < five; k++) once_in_a_loop(id / 4 + k);
    for (uint k = 0; k < 6; k++) {
        if (k == id % 2) continue;
        SEEN
        if (k == id % 7) break;
        SEEN
    }
    for (uint k = 0; k < 6; k++) {
        SEEN
        k += id % 2;
    }
    for (uint k = 0; k % 100 < 80; k++) {
        SEEN
    }
    uint round = 0;
    do {
        SEEN
    } while (++round < N);
    do {
        SEEN
    } while (++round < id % 9);
    while (true) {
        SEEN
        if (round++ > 9) break;
    }
    switch (id % 4) {
    case 0: case 3:
        SEEN
        break;
    case 1:
        SEEN
    }
    switch (N) {
    case 2: case 3:
        SEEN
    case 4:
        SEEN
        break;
    default:
        SEEN
    }
    if (id > 40 && id % 2 == 0) return;
    SEEN
}";

const SELF_COUNTING: &str = r#"
[kernel]
source = "k.comp"
workgroup = 32
groups = 2
spec = { N = 3 }
push = [5]
optimize = "optimize"
[params]
optimize = false
[buffers]
lanes = { type = "u32", length = 128 }
subgroups = { type = "u32", length = 128 }
[measure]
max_time_s = 0
bounds = false
"#;

/// A quarter of the pixels may be discarded, after the first of three rounds.
const DRAW: &str = r##"
[sweep]
end = ["", "discard;", "leave();"]
[kernel]
stage = "fragment"
extent = [256, 256]
color = "picture"
vulkan = "VULKAN"
code = """
#extension GL_EXT_demote_to_helper_invocation : enable
layout(location = 0) out vec4 color;
layout(binding = 0) readonly buffer Table { float table[]; };
void leave() { LEAVE; }
void main() {
    float x = table[0];
    for (int k = 0; k < 3; k++) {
        if (k == 1 && int(gl_FragCoord.x) % 4 == 0) { ${end} }
        x = sin(x);
    }
    color = vec4(x);
}"""
[buffers]
table = { type = "f32", length = 1 }
[images]
picture = { format = "rgba8", extent = [256, 256] }
[measure]
max_time_s = 0
"##;

const TWO_PASSES: &str = r#"
[[kernel]]
source = "pass.comp"
defines = { STEP = 1 }
workgroup = 64
[[kernel]]
source = "pass.comp"
defines = { STEP = 4 }
workgroup = 64
groups = 2
[buffers]
data = { type = "f32", length = 128 }
[measure]
max_time_s = 0
"#;

/// The parts share a sandbox, as the first audit in one has to measure the ceilings.
#[test]
fn blocks_are_counted_exactly_in_dispatches_and_draws() {
    let sandbox = Sandbox::new();
    assert_counts_match_the_shaders_own(&sandbox);
    assert_a_draw_counts_each_pixel_until_it_is_discarded(&sandbox, "1.1", "discard");
    assert_a_draw_counts_each_pixel_until_it_is_discarded(&sandbox, "1.3", "demote");
    assert_a_shared_line_shows_the_sum_of_its_passes(&sandbox);
}

fn assert_counts_match_the_shaders_own(sandbox: &Sandbox) {
    let source = format!("{HEAD}{BRANCHES_AND_LOOPS}");
    let numbered = (1..).zip(source.lines());
    let seen: Vec<usize> = numbered.filter(|(_, text)| text.trim() == "SEEN").map(|(line, _)| line).collect();
    let mut experiment = format!("{SELF_COUNTING}[metrics]\n");
    for line in &seen {
        experiment += &format!("lanes_{line} = 'lanes[{line}]'\nsubgroups_{line} = 'subgroups[{line}]'\n");
    }
    sandbox.write("k.comp", &source).write("e.toml", experiment);
    sandbox.run("audit e.toml --lines lines.csv").expect(0);
    let own = sandbox.rows("results/e.audit.csv").remove(0);
    let lines = sandbox.rows("lines.csv");
    let width = number(&own, &format!("lanes_{}", seen[6])) / number(&own, &format!("subgroups_{}", seen[6]));
    let mut all_lanes = 0.0;
    for line in seen {
        let [lanes, subgroups] = ["lanes", "subgroups"].map(|name| number(&own, &format!("{name}_{line}")));
        all_lanes += lanes;
        let Some(counted) = lines.iter().find(|row| row["line"] == line.to_string()) else {
            assert_eq!(lanes, 0.0, "line {line}");
            continue;
        };
        assert_eq!(number(counted, "executions"), lanes, "line {line}");
        let lane_use = 100.0 * lanes / (subgroups * width);
        assert!((number(counted, "lane_use_pct") - lane_use).abs() < 0.01, "line {line}: {lane_use} {counted:?}");
    }
    assert_eq!(number(&own, "counted_atomics"), 2.0 * all_lanes);

    // The optimiser leaves phis, and blocks that are several things at once.
    sandbox.run("audit e.toml --set optimize=true").expect(0);
    assert_eq!(number(&sandbox.rows("results/e.audit.csv")[0], "counted_atomics"), 2.0 * all_lanes);
}

fn assert_a_draw_counts_each_pixel_until_it_is_discarded(sandbox: &Sandbox, vulkan: &str, leave: &str) {
    sandbox.write("e.toml", DRAW.replace("VULKAN", vulkan).replace("LEAVE", leave));
    let finished = sandbox.run("audit e.toml").expect(0);
    assert!(!finished.stdout.contains("workgroup"), "{}", finished.stdout);
    let rows = sandbox.rows("results/e.audit.csv");
    let pixels = 256.0 * 256.0;
    for (row, kept) in rows.iter().zip([1.0, 0.75, 0.75]) {
        assert_eq!(number(row, "buffer_bytes_loaded"), 4.0 * pixels, "{row:?}");
        assert_eq!(number(row, "counted_transcendentals"), (1.0 + 2.0 * kept) * pixels, "{row:?}");
        assert_eq!(number(row, "image_bytes_stored"), 4.0 * kept * pixels, "{row:?}");
    }
    assert!(number(&rows[0], "lane_use_pct") > 95.0, "{rows:?}");
    assert!((75.0..90.0).contains(&number(&rows[1], "lane_use_pct")), "{rows:?}");
}

fn assert_a_shared_line_shows_the_sum_of_its_passes(sandbox: &Sandbox) {
    sandbox.write("square.glsl", "float square(float x) {\n    return x * x;\n}");
    sandbox.write(
        "pass.comp",
        "layout(binding = 0) buffer Data { float data[]; };
        #include \"square.glsl\"
        void main() { uint id = gl_GlobalInvocationID.x; if (id % STEP == 0) data[id] = square(data[id]); }",
    );
    sandbox.write("e.toml", TWO_PASSES).run("audit e.toml --lines lines.csv").expect(0);
    let lines = sandbox.rows("lines.csv");
    let shared = lines.iter().find(|row| row["file"].ends_with("square.glsl") && row["line"] == "2").unwrap();
    // 64 lanes of 64, and 32 of 128.
    assert_eq!([&shared["executions"], &shared["lane_use_pct"]], ["96", "50"]);
}
