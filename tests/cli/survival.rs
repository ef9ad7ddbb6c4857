//! Crashes, hangs, kills and full disks cost no measured row.

use crate::sandbox::*;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

const FAULTS: &str = r#"
[kernel]
code = """
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference) buffer Pointer { float value; };
layout(binding = 0) buffer Sink { float sink; };
void main() {
    float x = gl_GlobalInvocationID.x;
    ${'Pointer(4096ul + 4 * gl_GlobalInvocationID.x).value = x;' if fault == 'address' else ''}
    ${'for (int k = 0; k < 60000; k++) x = sin(x);' if fault == 'hang' else ''}
    ${'oops' if fault == 'syntax' else ''}
    sink = x;
}"""
workgroup = 64
groups = "[60000, 100] if fault == 'hang' else 1"
[buffers]
sink = { type = "f32", length = 1 }
[measure]
max_time_s = 0
timeout_s = 2
"#;

fn start(sandbox: &Sandbox, line: &str) -> Child {
    sandbox.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn line_count(sandbox: &Sandbox) -> usize {
    std::fs::read(sandbox.path("results/e.csv")).unwrap_or_default().iter().filter(|byte| **byte == b'\n').count()
}

#[test]
fn each_fault_costs_its_own_row_alone() {
    let rows = Sandbox::new()
        .measure(&format!("[sweep]\nfault = ['a', 'address', 'b', 'hang', 'c', 'syntax', 'd']{FAULTS}"), 1);
    assert_eq!(column(&rows, "status"), ["ok", "crashed", "ok", "timeout", "ok", "compile_error", "ok"]);
    assert!(rows[1]["reason"].contains("segmentation fault") && rows[3]["reason"].contains("timeout_s"), "{rows:?}");
}

#[test]
fn a_device_that_keeps_dying_is_given_up_with_its_rows_marked() {
    let rows = Sandbox::new()
        .measure(&format!("[params]\nfault = \"'address'\"\n[sweep]\nn = {{ from = 1, to = 12 }}{FAULTS}"), 1);
    assert_eq!(column(&rows, "status"), [vec!["crashed"; 10], vec!["error"; 2]].concat());
    assert!(rows[11]["reason"].contains("given up"));
}

#[test]
fn twenty_kills_leave_every_point_exactly_once() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[sweep]\nn = {{ from = 1, to = 400 }}\n{}min_samples = 20", QUICK));
    for kill in 0..20u64 {
        let (before, mut child) = (line_count(&sandbox), start(&sandbox, "e.toml --resume --quiet"));
        // Some kills fall into the start, where the file is rewritten; the others among the rows.
        if kill % 4 != 3 {
            wait_until("a row is added", || line_count(&sandbox) > before || child.try_wait().unwrap().is_some());
        }
        std::thread::sleep(Duration::from_millis(kill * 37 % 23 * if kill % 4 == 3 { 10 } else { 1 }));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let kept = sandbox.read("results/e.csv");
    sandbox.write("results/e.csv", format!("{kept}e,torn"));
    sandbox.run("e.toml --resume").expect(0);
    assert!(sandbox.read("results/e.csv").starts_with(&kept[..kept.rfind('\n').unwrap()]));
    assert_eq!(column(&sandbox.rows("results/e.csv"), "n"), (1..=400).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[cfg(target_os = "linux")]
#[test]
fn a_hung_worker_does_not_outlive_a_killed_runner() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "e.toml",
        format!("[sweep]\nfault = ['a', 'hang']{}", FAULTS.replace("timeout_s = 2", "timeout_s = 600")),
    );
    let mut child = start(&sandbox, "e.toml");
    wait_until("the first row is written", || line_count(&sandbox) == 2);
    let in_sandbox = || {
        let folders =
            std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.path().join("cwd").read_link().ok());
        folders.filter(|folder| *folder == sandbox.path("").canonicalize().unwrap()).count()
    };
    assert_eq!(in_sandbox(), 2);
    sandbox.run("e.toml").expect(2).says("another run is writing");
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("the worker is gone", || in_sandbox() == 0);
}

#[test]
fn ctrl_c_leaves_a_whole_file_and_says_how_to_go_on() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[sweep]\nn = {{ from = 1, to = 100000 }}\n{QUICK}"));
    let child = start(&sandbox, "e.toml --quiet");
    wait_until("rows are written", || line_count(&sandbox) > 3);
    finish(sandbox.program("sh").args(["-c", &format!("kill -INT {}", child.id())])).expect(0);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("e.toml --quiet --validate --resume"));
    assert!(sandbox.rows("results/e.csv").iter().all(|row| row["point_id"].len() == 17));
}

#[test]
fn resume_measures_again_only_what_an_edited_include_changed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.glsl", "// a").write("b.glsl", "// b");
    let before = sandbox
        .measure("[sweep]\nfile = ['a', 'b']\n[kernel]\ncode = '''#include \"${file}.glsl\"\nvoid main() {}'''", 0);
    sandbox.write("a.glsl", "const int edited = 1;").run("e.toml --resume").expect(0);
    let after = sandbox.rows("results/e.csv");
    assert!(after.len() == 2 && after[0]["point_id"] != before[0]["point_id"] && after[1] == before[1], "{after:?}");
    assert_eq!(parse(&std::fs::read_to_string(&sandbox.list("results/history", ".csv")[0]).unwrap()), before);
}

#[test]
fn trouble_with_the_output_loses_nothing() {
    let sandbox = Sandbox::new();
    let valid = format!("[sweep]\nn = {{ from = 1, to = 9 }}\n{QUICK}");
    let earlier = sandbox.measure(&valid, 0);
    sandbox.write("e.toml", valid.replace("{ n = ", "{ m = ")).run("e.toml").expect(2);
    sandbox
        .write("e.toml", &valid)
        .write("results/.~lock.e.csv#", "")
        .run("e.toml")
        .expect(0)
        .says("is open in a spreadsheet; writing to");
    assert_eq!((sandbox.rows("results/e.csv"), sandbox.list("results", ".csv").len()), (earlier, 2));
    sandbox.run("e.toml --out e.toml/x.csv").expect(2).says("cannot create the folder");

    // A limit on the size of files stands in for a disk that fills up.
    let limited =
        format!("trap '' XFSZ; ulimit -f 4; exec '{}' e.toml --no-cache --out full.csv", env!("CARGO_BIN_EXE_runner"));
    let run = finish(sandbox.program("sh").args(["-c", &limited])).expect(1).says("make room");
    let (written, rescued) = (sandbox.rows("full.csv"), parse(&run.stdout));
    assert_eq!(number(&rescued[0], "n"), written.len() as f64 + 1.0);
    sandbox.run("e.toml --out full.csv --resume").expect(0).says("9 ok");
}
