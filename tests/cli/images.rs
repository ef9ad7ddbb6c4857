//! Mips, address modes and the formats that engines use, against what the driver makes of them.

use crate::sandbox::*;

/// Stores what a sampler gives at `PLACE` and `LOD`. The tests add the image and the check.
const SAMPLING: &str = r#"
[[kernel]]
code = """
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) buffer Seen { vec4 seen[]; };
void main() { uint k = gl_GlobalInvocationID.x; seen[k] = textureLod(picture, PLACE, LOD); }"""
groups = 4
defines = { PLACE = "vec2(0.1)", LOD = "0.0" }
[buffers]
seen = { type = "f32", length = 16, init = -1 }
[measure]
max_time_s = 0
"#;

#[track_caller]
fn assert_ok(sandbox: &Sandbox, experiment: &str) {
    let rows = sandbox.measure(experiment, 0);
    assert!(rows.iter().all(|row| row["status"] == "ok"), "{rows:?}");
}

#[test]
fn mips_are_generated_from_init_and_from_what_set_up_draws() {
    let by_level = SAMPLING.replace("\"0.0\"", "\"float(k)\"");
    let check = "[verify.seen]\nwhere = 'i % 4 == 0'\nexpr = '[0, 4.5, 13.5, 31.5][i // 4]'";
    let image = "[images.picture]\nformat = 'r32f'\nextent = [8, 8]\nmips = 'all'";
    let sandbox = Sandbox::new();
    assert_ok(&sandbox, &format!("{by_level}{check}\n{image}\ninit.expr = 'i'"));
    let set_up = "[[kernel]]\ntimed = false\ngroups = [8, 8]\ncode = '''layout(binding = 0, r32f) uniform image2D picture;\n\
                  void main() { ivec2 at = ivec2(gl_WorkGroupID.xy); imageStore(picture, at, vec4(at.x + 8 * at.y)); }'''";
    assert_ok(&sandbox, &format!("{set_up}{by_level}{check}\n{image}"));
    // Between two levels a linear filter mixes them.
    let between = by_level.replace("float(k)", "2.5").replace("vec2(0.1)", "vec2(0.25)");
    assert_ok(
        &sandbox,
        &format!(
            "{between}{image}\ninit.expr = 'i'\nfilter = 'linear'\n[verify.seen]\nwhere = 'i % 4 == 0'\nexpr = 22.5\natol = 0.2"
        ),
    );
}

#[test]
fn address_modes_decide_what_lies_past_the_edge() {
    let experiment = SAMPLING.replace("vec2(0.1)", "vec2(1.125 + 0.25 * k, 0.5)")
        + "[sweep]\ncase = [{ mode = 'clamp', row = [4, 4, 4, 4] }, { mode = 'repeat', row = [1, 2, 3, 4] }, \
           { mode = 'mirror', row = [4, 3, 2, 1] }, { mode = 'border', row = [0, 0, 0, 0] }]\n\
           [images]\npicture = { format = 'r32f', extent = [4, 1], init.expr = 'i + 1', address = '${case.mode}' }\n\
           [verify.seen]\nwhere = 'i % 4 == 0'\nexpr = 'case.row[i // 4]'";
    assert_ok(&Sandbox::new(), &experiment);
}

#[test]
fn each_format_is_stored_as_the_device_reads_it_after_init_and_after_a_fill() {
    let cases = "[sweep]\ncase = [\n\
        { format = 'rgba8_srgb', stored = [188, 0, 255, 51], color = [0.5029, 0, 1, 0.2] },\n\
        { format = 'bgra8', stored = [51, 102, 255, 0], color = [1, 0.4, 0.2, 0] },\n\
        { format = 'bgra8_srgb', stored = [188, 0, 255, 51], color = [1, 0, 0.5029, 0.2] },\n\
        { format = 'rgb10a2', stored = [0x400557ff], color = [1, 0.3333, 0, 0.3333] },\n\
        { format = 'rg11b10f', stored = [0x7020_03e0], color = [1.5, 2, 0.5, 1] }]\n\
        [verify.seen]\nexpr = 'case.color[i % 4]'\natol = 0.002\n\
        [images.picture]\nformat = '${case.format}'\nextent = [2, 2]\nmips = 2\n";
    let last_level = SAMPLING.replace("\"0.0\"", "\"1.0\"");
    let sandbox = Sandbox::new();
    assert_ok(&sandbox, &format!("{last_level}{cases}init.expr = 'case.stored[i % len(case.stored)]'"));
    assert_ok(
        &sandbox,
        &format!("[[kernel]]\nfill = {{ image = 'picture', mip = 1, value = 'case.stored' }}{last_level}{cases}"),
    );
    let finite = "[images]\npicture = { format = 'rg11b10f', extent = [4, 1], init.random = [2, 3] }\n\
                  [verify.seen]\nwhere = 'i % 4 < 3'\nholds = '2 <= output[i] and output[i] <= 3'";
    assert_ok(&sandbox, &format!("{}{finite}", SAMPLING.replace("vec2(0.1)", "vec2(0.125 + 0.25 * k)")));
}

const HALVING: &str = r#"
[params]
declared = "'rgba8'"
format = "'rgba8'"
scale = 1.0
[kernel]
code = """
layout(binding = 0, ${declared}) uniform image2DArray source;
layout(binding = 1, ${declared}) uniform image2DArray target;
void main() { ivec3 at = ivec3(gl_WorkGroupID); imageStore(target, at, ${scale} * imageLoad(source, at * ivec3(2, 2, 1))); }"""
repeat = 2
groups = ["2 >> pass", "2 >> pass", 8]
bind = { source = { image = "chain", mip = "pass" }, target = { image = "chain", mip = "pass + 1" } }
[measure]
max_time_s = 0
[images.chain]
format = "${format}"
extent = [4, 4, 8]
mips = "all"
"#;

#[test]
fn levels_that_a_pass_stores_to_start_empty_and_follow_each_other_in_the_contents() {
    let experiment = format!(
        "{HALVING}init.expr = '1 + i // 64'\n[verify.chain]\n\
         expr = '1 + (i // 64 if i < 512 else (i - 512) // 16 if i < 640 else (i - 640) // 4)'"
    );
    let sandbox = Sandbox::new();
    assert_ok(&sandbox, &experiment);
    sandbox.run("e.toml --set format=rgba8_srgb --dump out").expect(0);
    assert_eq!(sandbox.list("out", ".png").len(), 3);
    // A file may hold all the levels.
    std::fs::rename(&sandbox.list("out", ".npy")[0], sandbox.path("all.npy")).unwrap();
    let from_file = format!("{HALVING}init.file = 'all.npy'\n[verify.chain]\nfile = 'all.npy'");
    assert_eq!(sandbox.measure(&from_file, 0)[0]["status"], "suspect");
    for (from, to, message) in [
        ("mips = \"all\"", "mips = 4", "at most 3 mips"),
        ("mips = \"all\"", "mips = 2", "`chain` has no mip 2: its last is 1"),
        ("repeat = 2\ngroups = [\"2 >> pass\", \"2 >> pass\", 8]", "repeat = 3", "`chain` has no mip 3: its last is 2"),
        ("[4, 4, 8]", "[4, 4, 7]", "the file holds 672 elements, but the first level has 448, and all have 588"),
    ] {
        sandbox.write("e.toml", from_file.replace(from, to)).run("check e.toml").expect(2).says(message);
    }
}

#[test]
fn a_tolerance_holds_each_component_of_a_packed_texel() {
    let experiment = format!("{HALVING}init = 'random'\n[verify.chain]\npoint = {{ scale = 1.0 }}\nrtol = 0.15")
        .replace(
            "declared = \"'rgba8'\"\nformat = \"'rgba8'\"",
            "declared = \"'r11f_g11f_b10f'\"\nformat = \"'rg11b10f'\"",
        );
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", experiment).run("e.toml --set scale=1.04").expect(0);
    let row = &sandbox.rows("results/e.csv")[0];
    assert!(row["status"] == "ok" && (0.01..0.15).contains(&number(row, "max_error")), "{row:?}");
    sandbox.run("e.toml --set scale=1.3").expect(1).says("the first is chain[384]");
}
