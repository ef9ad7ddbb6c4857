//! The shipped experiments, as `runner examples` writes them out.

use crate::sandbox::*;

fn examples() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("examples .").expect(0);
    sandbox
}

#[test]
fn every_shipped_experiment_runs_with_no_failed_or_suspect_row() {
    let sandbox = examples();
    let experiments = sandbox.list("experiments", ".toml");
    assert!(experiments.len() >= 17);
    for name in experiments.iter().map(|path| path.file_stem().unwrap().to_string_lossy()) {
        sandbox.run(&format!("experiments/{name}.toml --strict --report")).expect(0);
        assert!(sandbox.read(&format!("results/{name}.html")).contains("<svg"), "{name}");
    }
}

#[test]
fn the_common_rounding_mistake_in_the_gamma_case_is_caught() {
    let point = "experiments/gamma_overhead.toml --set width=1000 --set N=1 --set memory=mapped --set access=byte";
    let sandbox = examples();
    sandbox.run(point).expect(0);
    sandbox.run(&format!("{point} --set rounding=16")).expect(1).says("the first is corrected[297");
}

#[test]
fn peak_gives_every_test_a_value_or_a_reason() {
    let sandbox = Sandbox::new();
    sandbox.run("peak").expect(0);
    let rows = sandbox.rows("results/peak.csv");
    assert_eq!(rows.len(), 23);
    for row in &rows {
        assert!(
            if row["status"] == "ok" {
                number(row, "value") > 0.0
            } else {
                row["status"] == "skipped" && row["value"].is_empty() && !row["reason"].is_empty()
            },
            "{row:?}"
        );
    }
    assert_eq!(sandbox.list("cache/peaks", ".json").len(), 1);
    sandbox.run("compare results/peak.csv results/peak.csv").expect(0).says("No regression");
    sandbox.run("peak --only fp23").expect(2).says("unknown test");
}

#[test]
fn examples_never_overwrites_an_edited_file() {
    let sandbox = examples();
    sandbox.write("shaders/fma.comp", "mine").run("examples .").expect(2).says("differs");
    assert_eq!(sandbox.read("shaders/fma.comp"), "mine");
    sandbox.run("examples").expect(0).says("experiments/fma_sweep.toml");
}
