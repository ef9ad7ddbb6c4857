//! The shipped experiments, as `runner examples` writes them out.

use crate::sandbox::*;

fn examples() -> Sandbox {
    with_examples(Sandbox::new())
}

fn with_examples(sandbox: Sandbox) -> Sandbox {
    sandbox.run("examples .").expect(0);
    sandbox
}

/// Each must have a row that is `ok`, and none that failed or is suspect.
fn run_every_experiment(sandbox: &Sandbox) {
    let experiments = sandbox.list("experiments", ".toml");
    assert!(experiments.len() >= 17);
    for name in experiments.iter().map(|path| path.file_stem().unwrap().to_string_lossy()) {
        sandbox.run(&format!("experiments/{name}.toml --strict --report")).expect(0);
        assert!(sandbox.read(&format!("results/{name}.html")).contains("<svg"), "{name}");
    }
}

/// `lacking` are the tests that the device cannot run.
fn measure_peaks(sandbox: &Sandbox, lanes: &str, lacking: &[&str]) {
    sandbox.run("peak").expect(0).says(&format!("{lanes} lanes as run")).says("ridge point");
    let rows = sandbox.rows("results/peak.csv");
    assert!(rows.len() >= 29);
    for row in &rows {
        if row["status"] == "ok" {
            assert!(number(row, "value") > 0.0 && !row["point"].is_empty(), "{row:?}");
        } else {
            assert!(lacking.contains(&row["test"].as_str()), "{row:?}");
            assert!(row["status"] == "skipped" && row["value"].is_empty() && !row["reason"].is_empty(), "{row:?}");
        }
    }
}

fn audit_a_divergent_kernel(sandbox: &Sandbox) {
    sandbox.run("audit experiments/bottlenecks.toml --set fault=divergence").expect(0);
    let rows = sandbox.rows("results/bottlenecks.audit.csv");
    assert!(number(&rows[0], "lane_use_pct") < 60.0 && number(&rows[1], "lane_use_pct") > 95.0, "{rows:?}");
    assert!(rows.iter().all(|row| number(row, "roof_pct") > 0.0 && number(row, "coalescing_pct") > 0.0), "{rows:?}");
}

#[test]
fn every_shipped_experiment_runs_with_no_failed_or_suspect_row() {
    let sandbox = examples();
    run_every_experiment(&sandbox);
    // The speed is measured once, and makes no ceilings.
    assert!(!sandbox.run("experiments/fma_reference.toml").expect(0).stderr.contains("measuring the speed"));
    assert!(!sandbox.rows("results/fma_reference.csv")[0].contains_key("roof_pct"));
}

#[test]
fn swiftshader_runs_the_experiments_peak_and_an_audit() {
    let sandbox = with_examples(Sandbox::on_swiftshader());
    run_every_experiment(&sandbox);
    let lacking = [&SKIPPED_PEAKS[..], &["fp16", "fp64", "int16", "int64"]].concat();
    measure_peaks(&sandbox, "4", &lacking);
    // `scripts/bench roofs` holds all studies to 110%; this leaves room for a busy machine.
    sandbox.run("experiments/fma_sweep.toml --set count=2000 --set chains=4").expect(0);
    assert!(sandbox.rows("results/fma_sweep.csv").iter().all(|row| number(row, "roof_pct") < 200.0));
    audit_a_divergent_kernel(&sandbox);
}

#[test]
#[ignore = "needs NEWER_MESA"]
fn the_newer_lavapipe_runs_the_experiments_peak_and_an_audit() {
    let sandbox = with_examples(Sandbox::on_newer_lavapipe());
    run_every_experiment(&sandbox);
    let ladder = sandbox.rows("results/matmul_ladder.csv");
    assert!(ladder.len() == 6 && ladder.iter().all(|row| row["status"] == "ok"), "{ladder:?}");
    measure_peaks(&sandbox, "8", &["bf16_dot", "matrix_bf16"]);
    audit_a_divergent_kernel(&sandbox);
}

#[test]
fn the_common_rounding_mistake_in_the_gamma_case_is_caught() {
    let point = "experiments/gamma_overhead.toml --set width=1000 --set N=1 --set memory=mapped --set access=byte";
    let sandbox = examples();
    sandbox.run(point).expect(0);
    sandbox.run(&format!("{point} --set rounding=16")).expect(1).says("the first is corrected[297");
}

/// All that Debian's lavapipe lacks.
const SKIPPED_PEAKS: [&str; 4] = ["bf16_dot", "matrix_fp16", "matrix_bf16", "matrix_int8"];

#[test]
fn peak_measures_all_that_the_device_can_run_and_says_why_not_the_rest() {
    let sandbox = Sandbox::new();
    measure_peaks(&sandbox, "8", &SKIPPED_PEAKS);
    assert_eq!(sandbox.list("cache/peaks", ".json").len(), 1);
    for test in ["fp23", "cache_foo"] {
        sandbox.run(&format!("peak --only {test}")).expect(2).says("unknown test");
    }

    sandbox.write("slower.csv", with_value_scaled(&sandbox.read("results/peak.csv"), "fp32", 0.01));
    sandbox.run("compare results/peak.csv slower.csv").expect(1).says("Regression: 1 slower");
    sandbox.run("compare slower.csv results/peak.csv").expect(0).says("No regression: 1 faster");
}

fn with_value_scaled(peaks: &str, test: &str, factor: f64) -> Vec<u8> {
    let header = csv::Reader::from_reader(peaks.as_bytes()).headers().unwrap().clone();
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(&header).unwrap();
    for mut row in parse(peaks) {
        if row["test"] == test {
            row.insert("value".into(), format!("{:.6}", factor * number(&row, "value")));
        }
        writer.write_record(header.iter().map(|name| &row[name])).unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn examples_never_overwrites_an_edited_file() {
    let sandbox = examples();
    sandbox.write("shaders/fma.comp", "mine").run("examples .").expect(2).says("differs");
    assert_eq!(sandbox.read("shaders/fma.comp"), "mine");
    sandbox.run("examples").expect(0).says("experiments/fma_sweep.toml");
}
