//! Saved ceilings that are missing, or cannot be right.

use crate::sandbox::*;
use serde_json::{Value, json};

const COPY: &str = r#"
[params]
memory = "'device'"
[kernel]
workgroup = 64
extent = 65536
bytes = "8 * 65536"
code = """
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
void main() { target[gl_GlobalInvocationID.x] = source[gl_GlobalInvocationID.x]; }"""
[buffers]
source = { type = "u32", length = 65536, init = "random", memory = "${memory}" }
target = { type = "u32", length = 65536 }
[measure]
max_time_s = 0.02
"#;

/// Far above and far below all that a CPU does, however busy it is.
const HIGH: f64 = 1e6;
const LOW: f64 = 1e-6;

/// A sandbox with [`COPY`] as `e.toml`, and these ceilings saved beside others that no point comes near.
pub fn with_ceilings(figures: &[(&str, f64)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", COPY).run("peak --only dispatch").expect(0);
    let mut tests = json!({});
    let memory = ["memory_read", "memory_write", "last_cache_read", "first_cache_read", "shared_read"];
    for test in memory.into_iter().chain(["fp32", "int32"]) {
        tests[test] = json!(HIGH);
    }
    tests["last_cache_size"] = json!(8192);
    tests["first_cache_size"] = json!(32);
    // Measuring the unit costs would take longer than all the rest of a test.
    let costs: toml::Table = include_str!("../../experiments/audit/unit_costs.toml").parse().unwrap();
    for case in costs["sweep"]["case"].as_array().unwrap() {
        tests[format!("{}_ns", case["cost"].as_str().unwrap())] = Value::Null;
    }
    for (test, figure) in figures {
        tests[test] = json!(figure);
    }
    let file = &sandbox.list("cache/peaks", ".json")[0];
    std::fs::write(file, json!({ "format": 1, "tests": tests }).to_string()).unwrap();
    sandbox
}

fn saved(sandbox: &Sandbox, test: &str) -> f64 {
    let text = std::fs::read_to_string(&sandbox.list("cache/peaks", ".json")[0]).unwrap();
    serde_json::from_str::<Value>(&text).unwrap()["tests"][test].as_f64().unwrap()
}

#[test]
fn a_cache_below_memory_is_not_used_by_a_run_and_is_measured_again_by_an_audit() {
    let sandbox = with_ceilings(&[("last_cache_read", LOW), ("memory_read", 10.0 * LOW)]);
    sandbox.run("e.toml -q").expect(0).says("the ceiling last_cache_read is not used");
    assert!(number(&sandbox.rows("results/e.csv")[0], "roof_pct") < 1.0);
    assert_eq!(saved(&sandbox, "last_cache_read"), LOW);

    sandbox.run("audit e.toml").expect(0).says("measuring the ceilings that contradict each other");
    assert!(saved(&sandbox, "last_cache_read") > 1000.0 * LOW);
}

#[test]
fn a_point_is_judged_against_the_new_figure_of_a_ceiling_that_it_exceeded() {
    let sandbox = with_ceilings(&[("last_cache_read", LOW), ("memory_read", LOW)]);
    let finished = sandbox.run("audit e.toml --out -").expect(0).says("these ceilings were low: last_cache_read");
    let rows = parse(&finished.stdout);
    assert_eq!(column(&rows, "status"), ["ok"]);
    assert!(saved(&sandbox, "last_cache_read") > 1000.0 * LOW);
    // Half of the bytes are stored, which at the saved rate of writing takes no time.
    let (roof, reading) = (number(&rows[0], "roof_gb_per_s"), saved(&sandbox, "last_cache_read"));
    assert!((roof / (2.0 * reading) - 1.0).abs() < 1e-3, "{roof} {reading}");
}

#[test]
fn a_job_in_the_hosts_memory_is_held_against_the_bus() {
    let sandbox = with_ceilings(&[]);
    sandbox.run("audit e.toml --set memory=\"'host'\"").expect(0).says("upload, download");
    let roof = number(&sandbox.rows("results/e.audit.csv")[0], "roof_gb_per_s");
    let (upload, download) = (saved(&sandbox, "upload"), saved(&sandbox, "download"));
    // As much is stored as loaded, and a bus carries both at once.
    assert!((roof / (2.0 * upload.min(download)) - 1.0).abs() < 1e-3, "{roof} {upload} {download}");
}

#[test]
fn shards_that_were_sized_by_different_speeds_are_not_passed_off_as_one_problem() {
    let sandbox = with_ceilings(&[]);
    sandbox.write("e.toml", format!("[params]\nn = 'device.gflops + k'\n[sweep]\nk = [0, 1]\n{QUICK}"));
    for (shard, gflops) in [(1, 20.0), (2, 40.0)] {
        let tests = json!({ "speed_gflops": gflops, "speed_gb_per_s": 10.0 });
        let file = &sandbox.list("cache/peaks", ".json")[0];
        std::fs::write(file, json!({ "format": 1, "tests": tests }).to_string()).unwrap();
        sandbox.run(&format!("e.toml --shard {shard}/2 --out {shard}.csv")).expect(0);
    }
    assert_eq!(sandbox.rows("2.csv")[0]["params"], "n=65; device.speed=64 GFLOPS and 16 GB/s");
    let caveat = "sized for 16 GFLOPS and 16 GB/s, and for 64 GFLOPS";
    sandbox.run("merge 1.csv 2.csv --out all.csv").expect(0).says(caveat);
    sandbox.run("best all.csv").expect(0).says(caveat);
}
