//! Crashes, hangs, kills and full disks cost no measured row.

use crate::sandbox::*;
use std::time::Duration;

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
bounds = false
"#;

const RESULTS: &str = "results/e.csv";

fn send_signal(name: &str, process: u32) {
    finish(std::process::Command::new("sh").args(["-c", &format!("kill -{name} {process}")])).expect(0);
}

/// The ids of the processes that work in the sandbox.
#[cfg(target_os = "linux")]
fn processes_in(sandbox: &Sandbox) -> Vec<u32> {
    let folder = sandbox.path("").canonicalize().unwrap();
    let mut processes = Vec::new();
    for entry in std::fs::read_dir("/proc").unwrap().flatten() {
        if let Ok(process) = entry.file_name().to_string_lossy().parse()
            && entry.path().join("cwd").read_link().is_ok_and(|found| found == folder)
        {
            processes.push(process);
        }
    }
    processes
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
fn a_reference_point_that_takes_the_device_down_is_not_run_for_every_point() {
    for (fault, status) in [("hang", "timeout"), ("address", "crashed")] {
        let check = format!("[verify.sink]\npoint = {{ fault = '{fault}' }}");
        let rows = Sandbox::new().measure(&format!("[sweep]\nfault = ['a', 'b', 'c']{FAULTS}{check}"), 1);
        assert_eq!(column(&rows, "status"), [status, "error", "error"]);
        assert!(
            rows[0]["reason"].contains("reference point") && rows[2]["reason"].contains("not tried again"),
            "{rows:?}"
        );
    }
}

#[test]
fn twenty_kills_leave_every_point_exactly_once() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[sweep]\nn = {{ from = 1, to = 400 }}\n{}min_samples = 20", QUICK));
    for kill in 0..20u64 {
        let before = sandbox.line_count(RESULTS);
        let mut child = sandbox.start("e.toml --resume --quiet");
        // Some kills fall into the start, where the file is rewritten; the others among the rows.
        if kill % 4 != 3 {
            wait_until("a row is added", || {
                sandbox.line_count(RESULTS) > before || child.try_wait().unwrap().is_some()
            });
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
    let mut child = sandbox.start("e.toml");
    wait_until("the first row is written", || sandbox.line_count(RESULTS) == 2);
    assert_eq!(processes_in(&sandbox).len(), 2);
    sandbox.run("e.toml").expect(2).says("another run is writing");
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("the worker is gone", || processes_in(&sandbox).is_empty());
}

#[test]
fn ctrl_c_leaves_a_whole_file_and_says_how_to_go_on() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[sweep]\nn = {{ from = 1, to = 100000 }}\n{QUICK}"));
    let child = sandbox.start("e.toml --quiet");
    wait_until("rows are written", || sandbox.line_count(RESULTS) > 3);
    send_signal("INT", child.id());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("e.toml --quiet --validate --resume"));
    assert!(sandbox.rows("results/e.csv").iter().all(|row| row["point_id"].len() == 17));
}

#[test]
fn kills_while_a_resume_replaces_rows_never_leave_two_versions() {
    let sandbox = Sandbox::new();
    for version in 0..6u64 {
        let kernel = QUICK.replace("result = n", &format!("result = n + {version}"));
        sandbox.write("e.toml", format!("[sweep]\nn = {{ from = 1, to = 200 }}\n{kernel}min_samples = 20"));
        let before = if version == 0 { Vec::new() } else { sandbox.rows(RESULTS) };
        let is_old = |row: &Row| before.iter().any(|old| old["point_id"] == row["point_id"]);
        let mut child = sandbox.start("e.toml --resume --quiet");
        let has_new_row = || sandbox.line_count(RESULTS) > 1 && !sandbox.rows(RESULTS).iter().all(is_old);
        wait_until("a new row is written", has_new_row);
        std::thread::sleep(Duration::from_millis(7 * version));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!sandbox.rows(RESULTS).iter().any(is_old));
        assert!(before.iter().all(|old| sandbox.history().contains(old)));
    }
}

/// Starts a run whose second point takes two seconds, and returns it with its worker's id once that point is running.
#[cfg(target_os = "linux")]
fn run_with_a_slow_point(sandbox: &Sandbox, timeout_s: u32) -> (std::process::Child, u32) {
    let settings = format!("max_time_s = '2 if n == 2 else 0'\nprecision_pct = 0\ntimeout_s = {timeout_s}");
    sandbox.write("e.toml", format!("[sweep]\nn = [1, 2, 3]\n{}", QUICK.replace("max_time_s = 0", &settings)));
    let child = sandbox.start("e.toml");
    wait_until("the first row is written", || sandbox.line_count(RESULTS) == 2);
    std::thread::sleep(Duration::from_millis(200));
    let worker = processes_in(sandbox).into_iter().find(|process| *process != child.id()).unwrap();
    (child, worker)
}

#[cfg(target_os = "linux")]
#[test]
fn a_stopped_worker_costs_a_timeout_row_and_another_runner_says_why_it_waits() {
    let sandbox = Sandbox::new();
    let (child, worker) = run_with_a_slow_point(&sandbox, 5);
    send_signal("STOP", worker);
    sandbox.run("e.toml --out other.csv --set n=1 --quiet").expect(0).says("waiting for another runner");
    Finished::of(child.wait_with_output().unwrap()).expect(1).says("the worker was stopped");
    assert_eq!(column(&sandbox.rows(RESULTS), "status"), ["ok", "timeout", "ok"]);
    sandbox.run("e.toml --resume").expect(0).says("3 ok");
}

#[cfg(target_os = "linux")]
#[test]
fn rows_are_marked_once_a_new_worker_finds_an_edited_shader() {
    for edited in ["k.comp", "common.glsl"] {
        let sandbox = Sandbox::new();
        sandbox.write("k.comp", "#include \"common.glsl\"\nvoid main() {}").write("common.glsl", "");
        let settings = "max_time_s = '2 if n == 2 else 0'\nprecision_pct = 0";
        sandbox.write("e.toml", format!("[sweep]\nn = [1, 2, 3]\n[kernel]\nsource = 'k.comp'\n[measure]\n{settings}"));
        let child = sandbox.start("e.toml --quiet");
        wait_until("the first row is written", || sandbox.line_count(RESULTS) == 2);
        sandbox.write(edited, sandbox.read(edited) + "\nconst int edited = 1;");
        send_signal("KILL", processes_in(&sandbox).into_iter().find(|process| *process != child.id()).unwrap());
        let run = Finished::of(child.wait_with_output().unwrap());
        run.expect(0).says(&format!("{edited} changed while it was in use"));
        let note = format!("after {edited} changed");
        let marked: Vec<bool> = sandbox.rows(RESULTS).iter().map(|row| row["notes"].contains(&note)).collect();
        assert_eq!(marked, [false, true, true]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_that_is_paused_for_longer_than_its_timeout_loses_no_row() {
    let sandbox = Sandbox::new();
    let (child, worker) = run_with_a_slow_point(&sandbox, 1);
    send_signal("STOP", child.id());
    send_signal("STOP", worker);
    std::thread::sleep(Duration::from_secs(5));
    send_signal("CONT", worker);
    send_signal("CONT", child.id());
    Finished::of(child.wait_with_output().unwrap()).expect(0).says("3 ok");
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

    let run = sandbox.run_on_small_disk(4, "e.toml --no-cache --out full.csv").expect(1).says("make room");
    let written = sandbox.rows("full.csv");
    let rescued = parse(&run.stdout);
    assert_eq!(number(&rescued[0], "n"), written.len() as f64 + 1.0);
    sandbox.run("e.toml --out full.csv --resume").expect(0).says("9 ok");
}
