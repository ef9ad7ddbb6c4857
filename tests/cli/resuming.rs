//! `--resume` and the other ways in which a row could be lost, doubled or left stale.

use crate::sandbox::*;

fn sweep(axes: &str) -> String {
    format!("[sweep]\n{axes}\n{QUICK}")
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
    assert_eq!(sandbox.history(), before);
}

#[test]
fn no_row_of_an_older_shader_stays_behind_a_changed_sweep() {
    let sandbox = Sandbox::new();
    let before = sandbox.measure(&sweep("n = [32, 64]"), 0);
    sandbox.write("e.toml", sweep("n = [64, 128]").replace("result = n", "result = n + 1"));
    sandbox.run("e.toml --resume").expect(0).says("left to history/: 2 rows");
    assert_eq!(column(&sandbox.rows("results/e.csv"), "n"), ["64", "128"]);
    assert_eq!(sandbox.history(), before);
    sandbox.run("merge results/e.csv").expect(0);
}

#[test]
fn a_resume_that_measures_nothing_changes_no_byte() {
    let sandbox = Sandbox::new();
    let axes = "n = [1, 2, 4]\nunit = [0.125]\nsource = [0.125]\nfile = [0.125]\npoint = [0.125]\nlabel = [' ', 'NaN', 'True', 'true']";
    sandbox.write("e.toml", sweep(axes) + "scales_with = 'n'");
    for preset in ["plain", "excel-eu"] {
        sandbox.run(&format!("e.toml --csv {preset} --samples s.csv")).expect(0);
        let before = [sandbox.read("results/e.csv"), sandbox.read("s.csv")];
        sandbox.run("e.toml --resume --samples s.csv").expect(0);
        assert_eq!([sandbox.read("results/e.csv"), sandbox.read("s.csv")], before);
    }
}

#[test]
fn samples_and_lines_hold_all_the_points_after_a_resume() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", sweep("n = [1, 2]")).run("audit e.toml --samples s.csv --lines l.csv").expect(0);
    let before = sandbox.rows("results/e.audit.csv");
    let edited = sweep("n = [1, 2, 3]\nwhere = 'n > 1'");
    sandbox.write("e.toml", edited).run("audit e.toml --samples s.csv --lines l.csv --resume").expect(0);
    let rows = sandbox.rows("results/e.audit.csv");
    assert_eq!(rows[0]["first_run_ms"], before[1]["first_run_ms"]);
    assert_eq!(sandbox.rows("s.csv").len() as f64, rows.iter().map(|row| number(row, "samples")).sum::<f64>());
    sandbox
        .run("audit e.toml --samples new.csv --lines new-lines.csv --resume")
        .expect(0)
        .says("again for their samples");
    for name in ["s.csv", "l.csv", "new.csv", "new-lines.csv"] {
        let details = sandbox.rows(name);
        let mut points = column(&details, "n");
        points.dedup();
        assert_eq!(points, ["2", "3"], "{name}");
    }
}

#[test]
fn a_file_that_a_data_frame_saved_has_the_same_points() {
    let sandbox = Sandbox::new();
    let before = sandbox.measure(&sweep("n = [1]\nflag = [true, false]"), 0);
    let ours = sandbox.read("results/e.csv");
    let saved =
        ours.replace(",true,", ",True,").replace(",false,", ",False,").replace(",,", ",NaN,").replace(",,", ",NaN,");
    sandbox.write("saved.csv", &saved);
    sandbox.run("compare results/e.csv saved.csv").expect(0).says("No regression: 2 same");
    assert_eq!(parse(&sandbox.run("merge saved.csv results/e.csv").expect(0).stdout), before);
    sandbox.write("e.toml", sweep("n = [1, 2]\nflag = [true, false]")).run("e.toml --out saved.csv --resume").expect(0);
    let after = sandbox.rows("saved.csv");
    assert_eq!((after.len(), &column(&after, "time_ms")[..2]), (4, &column(&before, "time_ms")[..]));
}

#[test]
fn a_full_disk_under_dump_is_tried_again() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", sweep("n = [1, 50000]").replace("length = 1", "length = 'n'"));
    sandbox.run_on_small_disk(64, "e.toml --no-cache --dump dump").expect(1).says("cannot write");
    assert_eq!(column(&sandbox.rows("results/e.csv"), "status"), ["ok", "error"]);
    sandbox
        .run("e.toml --dump dump --resume")
        .expect(0)
        .says("2 ok")
        .says("--dump does not cover what --resume keeps: 1 row");
    assert_eq!(sandbox.list("dump", ".npy").len(), 2);
}

#[test]
fn a_rows_id_names_the_data_that_it_saw_when_a_file_is_rewritten_during_a_sweep() {
    let sandbox = Sandbox::new();
    let experiment = "[sweep]\nround = { from = 1, to = 40 }\nfile = ['a', 'b']\n[kernel]\ncopy = { from = 'read', to = 'copied' }\n\
        [buffers]\nread = { type = 'u8', init.file = '${file}.bin' }\ncopied = { type = 'u8', length = 4 }\n\
        [metrics]\nseen = 'copied[0]'\n[measure]\nmax_time_s = 0.02\nprecision_pct = 0";
    sandbox.write("a.bin", [1; 4]).write("b.bin", [2; 4]).write("e.toml", experiment);
    let child = sandbox.start("e.toml");
    wait_until("rows are written", || sandbox.line_count("results/e.csv") > 4);
    sandbox.write("new.bin", [3; 4]);
    std::fs::rename(sandbox.path("new.bin"), sandbox.path("a.bin")).unwrap();
    Finished::of(child.wait_with_output().unwrap()).expect(0).says("a.bin changed while it was in use");
    let mixed = sandbox.rows("results/e.csv");

    sandbox.run("e.toml --resume").expect(0);
    let fresh = sandbox.rows("results/e.csv");
    assert_eq!(column(&fresh, "seen"), ["3", "2"].repeat(40));
    assert!(mixed[0]["seen"] == "1" && mixed[78]["seen"] == "3");
    for (mixed, fresh) in mixed.iter().zip(&fresh) {
        assert_eq!(mixed["seen"] == fresh["seen"], mixed["point_id"] == fresh["point_id"]);
    }
}

#[test]
fn a_typo_leaves_the_file_alone_even_if_a_skipped_row_still_holds() {
    let sandbox = Sandbox::new();
    let experiment = sweep("n = [1, 2, 100000]").replace("push =", "workgroup = 'n'\npush =");
    assert_eq!(column(&sandbox.measure(&experiment, 0), "status"), ["ok", "ok", "skipped"]);
    let before = sandbox.read("results/e.csv");
    sandbox.write("e.toml", experiment + "[verify.result]\nfile = 'absent.npy'");
    sandbox.run("e.toml --resume").expect(2).says("absent.npy");
    assert_eq!(sandbox.read("results/e.csv"), before);
}

#[test]
fn a_stream_gets_the_samples_of_a_finalist_once() {
    let sandbox = Sandbox::new();
    let run = sandbox.write("e.toml", sweep("n = [1, 2]")).run("tune e.toml --budget 2 --samples -").expect(0);
    assert_eq!(parse(&run.stdout).iter().filter(|sample| sample["sample"] == "1").count(), 2);
}

#[test]
fn an_axis_value_that_a_data_frame_took_for_missing_is_still_the_same_point() {
    let sandbox = Sandbox::new();
    sandbox.measure(&sweep("n = [1]\nsync = ['None', 'barrier']"), 0);
    let saved = sandbox.read("results/e.csv").replace(",None,", ",,");
    sandbox.write("saved.csv", &saved);
    sandbox.run("compare results/e.csv saved.csv").expect(0).says("No regression: 2 same");
    assert_eq!(parse(&sandbox.run("merge saved.csv results/e.csv").expect(0).stdout).len(), 2);
    sandbox.run("e.toml --out saved.csv --resume").expect(0);
    assert_eq!(sandbox.read("saved.csv"), saved);
}
