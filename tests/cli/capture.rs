//! `runner capture` of the application in `layer/application`, with the validation layer below ours, and of wgpu.

use crate::sandbox::*;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

const COMMON: &str = "#version 460
#extension GL_EXT_buffer_reference : require
layout(constant_id = 0) const uint ADDED = 1;
layout(local_size_x_id = 1) in;
#define I gl_GlobalInvocationID.x
";

const SCALE: &str = "layout(push_constant) uniform Inputs { float scale; };
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };
layout(set = 3, binding = 9) buffer Unused { float unused[]; };
void main() { target[I] = source[I] * scale + ADDED; }";

const FOLLOW: &str = "layout(buffer_reference) buffer Floats { float at[]; };
layout(push_constant) uniform Inputs { Floats pushed; uint is_held; };
layout(binding = 0) readonly buffer Table { Floats held; };
void main() { if (is_held != 0) held.at[I] += ADDED; else pushed.at[I] += ADDED; }";

const SAMPLE: &str = "layout(binding = 0) uniform sampler2D source;
layout(binding = 1, r32f) writeonly uniform image2D target;
void main() { imageStore(target, ivec2(I % 40, I / 40), textureLod(source, vec2(I / 97.0, I / 31.0), I / 160.0)); }";

/// Builds it beside the runner, with the layer: `cargo test` builds neither for these tests.
fn application() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    BUILT.get_or_init(|| {
        let folder = Path::new(env!("CARGO_BIN_EXE_runner")).parent().unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(ROOT).args(["build", "--locked", "--package", "runner-layer", "--lib", "--examples"]);
        cargo
            .args(folder.ends_with("release").then_some("--release"))
            .arg("--target-dir")
            .arg(folder.parent().unwrap());
        finish(&mut cargo).expect(0);
        folder.join("examples/application")
    })
}

/// Optimised code has no names, as that of most applications.
fn with_shaders(mut sandbox: Sandbox, level: shaderc::OptimizationLevel) -> Sandbox {
    let compiler = shaderc::Compiler::new().unwrap();
    let mut options = shaderc::CompileOptions::new().unwrap();
    options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
    options.set_optimization_level(level);
    for (name, body) in [("scale", SCALE), ("follow", FOLLOW), ("sample", SAMPLE)] {
        let text = format!("{COMMON}{body}");
        let code = compiler.compile_into_spirv(&text, shaderc::ShaderKind::Compute, name, "main", Some(&options));
        sandbox.write(&format!("{name}.spv"), code.unwrap().as_binary_u8()).write(&format!("{name}.comp"), text);
    }
    // The validation layer prints to standard output, so a message spoils the checksums.
    sandbox.environment.push(("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation".into()));
    sandbox
}

fn named_shaders() -> Sandbox {
    with_shaders(Sandbox::new(), shaderc::OptimizationLevel::Zero)
}

fn line(flags: &str, scenes: &str) -> String {
    format!("capture --out c {flags} -- {} . {scenes}", shlex::try_quote(application().to_str().unwrap()).unwrap())
}

/// Holds that the application computes and prints what it does by itself.
fn capture(sandbox: &Sandbox, flags: &str, scenes: &str) -> Vec<Row> {
    let alone = finish(sandbox.program(application().to_str().unwrap()).arg(".").args(scenes.split(' '))).expect(0);
    assert_eq!(alone.stdout.lines().count(), scenes.split(' ').count(), "{}", alone.stdout);
    assert_eq!(sandbox.run(&line(flags, scenes)).expect(0).stdout, alone.stdout);
    sandbox.rows("c/kernels.csv")
}

fn of_size(rows: &[Row], groups: u32) -> Vec<&Row> {
    rows.iter().filter(|row| row["groups"] == format!("{groups}x1x1")).collect()
}

/// Runs all the experiments of the listing, from wherever their folder is now.
fn replay(sandbox: &Sandbox, folder: &str, rows: &[Row]) {
    let files: Vec<_> =
        rows.iter().filter(|row| !row["file"].is_empty()).map(|row| format!("{folder}/{}", row["file"])).collect();
    assert!(files.iter().all(|file| sandbox.read(file).contains("[verify.")), "{rows:?}");
    sandbox.run(&format!("{} --out replayed.csv", files.join(" "))).expect(0);
    assert_eq!(column(&sandbox.rows("replayed.csv"), "status"), vec!["ok"; files.len()]);
}

fn follows_every_way_of_dispatching(sandbox: &Sandbox) {
    let rows = capture(sandbox, "", "chain overlap pushed indirect threads frames late addresses images");
    let counts: [&[&str]; 11] =
        [&["1"], &["3", "3"], &["1"], &["1", "1"], &["1"], &["40"], &["100"], &["2"], &["1"], &["1"], &["1"]];
    for (groups, expected) in (0..).zip(counts) {
        let found: Vec<_> = of_size(&rows, groups).iter().map(|row| &row["dispatches"]).collect();
        assert_eq!(found, expected, "{groups} in {rows:?}");
    }
    assert!(rows.is_sorted_by(|a, b| number(a, "total_ms") >= number(b, "total_ms")), "{rows:?}");
    assert!((rows.iter().map(|row| number(row, "share_pct")).sum::<f64>() - 100.0).abs() < 0.1, "{rows:?}");
    assert!(of_size(&rows, 6)[0]["notes"].contains("100 sets of push constants"));
    assert!(of_size(&rows, 9)[0]["reason"].contains("addresses that are held inside buffers"));
    assert_eq!(of_size(&rows, 0)[0]["reason"], "it starts no workgroup");
    assert_eq!(rows.iter().filter(|row| row["file"].is_empty()).count(), 2, "{rows:?}");

    let overlap = sandbox.read(&format!("c/{}", of_size(&rows, 2)[0]["file"]));
    for part in
        ["offset = 0, size = 1024", "offset = 512, size = 1024", "length = 384", "robust = true", "subgroup_size"]
    {
        assert!(overlap.contains(part), "{overlap}");
    }
    assert!(sandbox.list("c", "").iter().all(|path| !path.to_string_lossy().contains("recording")));
    std::fs::rename(sandbox.path("c"), sandbox.path("moved")).unwrap();
    replay(sandbox, "moved", &rows);
}

#[test]
fn every_way_of_dispatching_is_counted_and_replays() {
    follows_every_way_of_dispatching(&named_shaders());
}

#[test]
#[ignore = "needs NEWER_MESA"]
fn the_same_holds_without_names_and_with_hazards_checked() {
    let mut sandbox = with_shaders(Sandbox::on_newer_lavapipe(), shaderc::OptimizationLevel::Performance);
    sandbox.environment.push(("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true".into()));
    follows_every_way_of_dispatching(&sandbox);
}

#[test]
fn the_source_can_take_the_place_of_the_spirv_and_a_wrong_edit_is_caught() {
    let sandbox = with_shaders(Sandbox::new(), shaderc::OptimizationLevel::Performance);
    let rows = capture(&sandbox, "", "overlap");
    let text = sandbox.read(&format!("c/{}", rows[0]["file"]));
    let source = text.lines().find(|line| line.starts_with("source = ")).unwrap();
    sandbox.write("c/edit.toml", text.replace(source, "source = \"../scale.comp\""));
    sandbox.run(&format!("ab c/{} c/edit.toml --threshold 100000", rows[0]["file"])).expect(0);
    sandbox.run("c/edit.toml --set spec_0=[3,4]").expect(1);
    assert_eq!(column(&sandbox.rows("results/edit.csv"), "status"), ["ok", "wrong"]);
}

#[test]
fn skip_and_top_choose_and_an_edited_experiment_is_kept() {
    let sandbox = named_shaders();
    let rows = capture(&sandbox, "--skip 2", "chain");
    assert_eq!(column(&rows, "dispatches"), ["1", "1"]);
    replay(&sandbox, "c", &rows);
    let rows = capture(&sandbox, "--skip 90", "frames");
    assert_eq!(column(&rows, "dispatches"), ["1"; 10]);

    sandbox.write(&format!("c/{}", rows[0]["file"]), "# edited");
    assert_eq!(column(&capture(&sandbox, "--top 1", "overlap pushed"), "file"), [&rows[0]["file"]]);
    let kept = sandbox.list("c/history", ".toml");
    assert!(kept.iter().any(|path| std::fs::read_to_string(path).unwrap() == "# edited"));
    sandbox.run(&line("--skip 5", "chain")).expect(0).says("--skip left out every submission");
}

#[test]
fn a_limit_or_a_full_disk_costs_data_and_never_the_program() {
    let sandbox = named_shaders();
    let rows = capture(&sandbox, "--max-mib 1", "large overlap");
    assert!(of_size(&rows, 1 << 14)[0]["reason"].contains("limit of 1 MiB"), "{rows:?}");
    assert!(!of_size(&rows, 2)[0]["file"].is_empty(), "{rows:?}");

    let finished = sandbox.run_on_small_disk(1000, &line("", "overlap large pushed")).expect(0);
    assert_eq!(finished.says("the recording ends here, and the program goes on").stdout.lines().count(), 3);
    let rows = sandbox.rows("c/kernels.csv");
    assert!(rows.len() == 2 && of_size(&rows, 1 << 14)[0]["reason"].contains("cannot write to"), "{rows:?}");
    replay(&sandbox, "c", &rows);
}

#[test]
fn a_program_that_fails_crashes_or_is_stopped_leaves_its_kernels_and_its_status() {
    let sandbox = named_shaders();
    for (scenes, status) in [("overlap fail", 7), ("overlap abort", 134)] {
        sandbox.run(&line("", scenes)).expect(status);
        assert!(!sandbox.rows("c/kernels.csv")[0]["file"].is_empty());
    }
    for (signal, status) in [("-INT", 130), ("-TERM", 143)] {
        let mut runner = sandbox.command(&line("", "pushed wait")).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(runner.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        finish(Command::new("sh").args(["-c", &format!("kill {signal} {}", runner.id())])).expect(0);
        assert_eq!(runner.wait().unwrap().code(), Some(status));
        assert_eq!(sandbox.rows("c/kernels.csv").len(), 2);
    }
}

#[test]
fn seeing_nothing_is_explained() {
    let sandbox = named_shaders();
    sandbox.run(&line("", "")).expect(0).says("created a Vulkan device, but");
    sandbox.run("capture --out c -- true").expect(0).says("the layer was never loaded");
    assert!(sandbox.rows("c/kernels.csv").is_empty());
    sandbox.run("capture --out c -- ./missing").expect(2).says("cannot run ./missing");
}

#[test]
fn a_runner_that_was_installed_alone_builds_its_layer() {
    let sandbox = named_shaders();
    std::fs::copy(env!("CARGO_BIN_EXE_runner"), sandbox.path("runner")).unwrap();
    let installed = || {
        let mut command = sandbox.program(sandbox.path("runner").to_str().unwrap());
        command.args(shlex::split(&line("", "overlap")).unwrap());
        command
    };
    finish(installed().env("PATH", "")).expect(1).says("https://rustup.rs");
    finish(installed().env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")).expect(0).says("1 experiment");
    finish(installed().env("PATH", "")).expect(0).says("1 experiment");
}

#[test]
#[ignore = "needs NEWER_MESA"]
fn a_program_on_wgpu_replays() {
    application();
    let sandbox = Sandbox::on_newer_lavapipe();
    let python = std::env::var("WGPU_PYTHON").expect("WGPU_PYTHON is not set: run scripts/test");
    let script = format!("{ROOT}/tests/data/on_wgpu.py");
    let alone = finish(sandbox.program(&python).arg(&script)).expect(0).stdout;
    assert_eq!(finish(sandbox.command("capture --out c --").args([python, script])).expect(0).stdout, alone);
    let rows = sandbox.rows("c/kernels.csv");
    assert!(rows.len() == 2 && rows.iter().all(|row| row["dispatches"] == "3" && !row["file"].is_empty()), "{rows:?}");
    replay(&sandbox, "c", &rows);
}

#[test]
fn a_thousand_command_buffers_cost_no_kernel() {
    let sandbox = named_shaders();
    let rows = capture(&sandbox, "", "crowd");
    assert_eq!([11, 12].map(|groups| &of_size(&rows, groups)[0]["dispatches"]), ["1100", "1"]);
    assert!(rows.iter().all(|row| !row["file"].is_empty()), "{rows:?}");
}
