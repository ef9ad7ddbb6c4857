//! `runner compile`, on lavapipe and on RADV's null device.

use crate::sandbox::*;
use std::collections::BTreeSet;

/// Holds so many values in registers, and so many words of shared memory.
const DEMANDING: &str = r#"
[sweep]
lanes = [32, 64]
size = [64, 128, 256, 1024]
values = [1, 30, 45, 70, 100]
words = [1, 1300, 5000]
[kernel]
workgroup = "size"
subgroup_size = "lanes"
defines = { WORDS = "${words}" }
macros.LOAD = { code = "float v${i} = data[id + ${1024 * i}];", repeat = "values" }
macros.STEP = { code = "v${i} = v${i} * v${(i + 1) % values} + cell;", repeat = "values" }
macros.STORE = { code = "data[id + ${1024 * i}] = v${i};", repeat = "values" }
push = { rounds = 2 }
code = """
layout(push_constant) uniform Inputs { uint rounds; };
layout(binding = 0) buffer Data { float data[]; };
shared float cells[WORDS];
void main() {
    uint id = gl_GlobalInvocationID.x;
    LOAD
    cells[id % WORDS] = v0;
    for (uint round = 0; round < rounds; round++) { barrier(); float cell = cells[round % WORDS]; STEP }
    STORE
}"""
[buffers]
data = { type = "f32", length = 131072 }
"#;

fn of_device<'a>(rows: &'a [Row], device: &str) -> Vec<&'a Row> {
    rows.iter().filter(|row| row["device"] == device).collect()
}

#[test]
fn a_sweep_gets_registers_and_machine_code_for_gpus_that_are_not_there() {
    let sandbox = Sandbox::new();
    sandbox.run("examples .").expect(0);
    let line = "compile experiments/matmul.toml --target radv:navi21 --target radv:vega20 --emit out --validate";
    sandbox.run(line).expect(0).says("matmul for radv:vega20: 21 ok");
    let rows = sandbox.rows("results/matmul.compile.csv");
    for (target, file) in [("radv:navi21", "radv_navi21.isa"), ("radv:vega20", "radv_vega20.isa")] {
        let rows = of_device(&rows, target);
        let registers: BTreeSet<_> = rows.iter().map(|row| &row["registers"]).collect();
        assert!(registers.len() >= 4, "{registers:?}");
        assert!(rows.iter().all(|row| row["registers"] == row["driver.vgprs"] && number(row, "binary_bytes") > 0.0));
        let listings = sandbox.list("out", file);
        assert_eq!(listings.len(), rows.len());
        assert!(std::fs::read_to_string(&listings[0]).unwrap().contains("s_endpgm"));
    }
    sandbox.run("best results/matmul.compile.csv").expect(2).says("it has no times");
}

#[test]
fn occupancy_agrees_with_the_subgroups_that_radv_reports() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", DEMANDING);
    sandbox.run("compile e.toml --target radv:polaris10,radv:vega20,radv:navi10,radv:navi21").expect(0);
    let rows = sandbox.rows("results/e.compile.csv");
    // On RDNA, RADV counts a subgroup of 64 as two, and Mesa 22.3 more of 32 than there are places for.
    for (target, most, each) in
        [("polaris10", 8.0, 1.0), ("vega20", 10.0, 1.0), ("navi10", 20.0, 2.0), ("navi21", 16.0, 2.0)]
    {
        let mut limits = BTreeSet::new();
        for row in of_device(&rows, &format!("radv:{target}")) {
            // GCN has no subgroups of 32.
            if row["status"] == "skipped" && row["lanes"] == "32" && each == 1.0 {
                continue;
            }
            let ours = number(row, "occupancy_pct") / 100.0 * most;
            let theirs =
                (number(row, "driver.subgroups_per_simd") / if row["lanes"] == "64" { each } else { 1.0 }).min(most);
            // We count whole workgroups, which spread over four SIMDs. RADV counts subgroups, and rounds up.
            let of_one_group = number(row, "size") / number(row, "lanes") / 4.0;
            let may_lack = match row["occupancy_limit"].as_str() {
                "workgroups" => most - 16.0 * each * of_one_group,
                "shared_memory" => of_one_group + 1.0,
                _ => theirs % of_one_group,
            };
            assert!((-1e-3..=may_lack + 1e-3).contains(&(theirs - ours)), "{ours} against {theirs}: {row:?}");
            limits.insert(row["occupancy_limit"].as_str());
        }
        assert!(["invocations", "registers", "shared_memory"].iter().all(|limit| limits.contains(limit)), "{limits:?}");
    }
}

#[test]
fn spills_show_and_each_pass_has_columns_of_its_own() {
    let sandbox = Sandbox::new();
    let second = "[[kernel]]\nname = 'idle'\ncode = 'void main() {}'\n[[kernel]]";
    sandbox.write("e.toml", DEMANDING.replace("[kernel]", second));
    sandbox
        .run("compile e.toml --target radv:vega20 --set lanes=64 --set size=1024 --set words=1 --set values=[1,100]")
        .expect(0);
    let rows = sandbox.rows("results/e.compile.csv");
    assert_eq!(column(&rows, "spill_bytes"), ["0", "0"]);
    assert_eq!(column(&rows, "idle.registers"), column(&rows, "registers"));
    assert!(number(&rows[0], "kernel2.spill_bytes") == 0.0 && number(&rows[1], "kernel2.spill_bytes") > 0.0);
}

#[test]
fn nothing_is_dispatched_and_a_bad_point_costs_its_row() {
    let sandbox = Sandbox::new();
    let code = "layout(binding = 0) buffer B { uint b; };\nvoid main() { b = ${value}; }";
    let experiment = format!("[sweep]\nvalue = ['1', 'typo']\n[kernel]\ncode = '''{code}'''\n");
    sandbox.write("e.toml", experiment + "[buffers]\nb = { type = 'u32', length = 1 }\n[verify.b]\nexpr = '7'");
    let finished = sandbox.run("compile e.toml --out - --validate").expect(1).says("gives no statistics");
    assert_eq!(column(&parse(&finished.stdout), "status"), ["ok", "compile_error"]);
}

#[test]
fn a_target_that_cannot_be_had_says_what_can_or_what_to_install() {
    let mut sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[params]\nn = 1\n{QUICK}"));
    sandbox.run("devices --targets").expect(0).says("radv:navi21");
    sandbox.run("compile e.toml --target radv:navi99").expect(2).says("its targets are radv:");
    sandbox.run("compile e.toml --target navi21").expect(2).says("DRIVER:MODEL");
    sandbox.run("compile e.toml --target rdav:navi21").expect(2).says("unknown driver");
    for folders in ["XDG_DATA_DIRS", "XDG_CONFIG_DIRS"] {
        sandbox.environment.push((folders, sandbox.path("nothing").display().to_string()));
    }
    sandbox.run("compile e.toml --target radv:navi21").expect(1).says("apt install mesa-vulkan-drivers");
    sandbox.run("compile e.toml --target anv:dg2").expect(1).says("libintel_noop_drm_shim.so");
}

#[test]
fn radvs_null_device_is_listed_and_runs_nothing() {
    let mut sandbox = Sandbox::on(&manifest_in("/usr".as_ref(), "radeon_icd"));
    sandbox.environment.push(("RADV_FORCE_FAMILY", "navi21".into()));
    sandbox.run("devices").expect(0).says("RADV NAVI21");
    let rows = sandbox.measure(&format!("[params]\nn = 1\n{QUICK}"), 1);
    assert!(rows[0]["status"] == "skipped" && rows[0]["reason"].contains("no hardware"), "{rows:?}");
}
