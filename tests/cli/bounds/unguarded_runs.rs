//! Where a shader runs without its guards: sizing, set-up, references and later runs.

use super::*;

/// The store would kill the worker, were it ever dispatched unguarded.
const WILD: &str = r#"code = """
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference) buffer Pointer { float value; };
layout(binding = 0) buffer Sink { float sink; };
void main() {
    if (gl_WorkGroupID.x >= ${from}) Pointer(4096ul + 4 * gl_GlobalInvocationID.x).value = 1;
    sink = 1;
}"""
workgroup = 8
"#;
const SINK: &str = "[buffers]\nsink = { type = 'f32', length = 1 }\n[measure]\nmax_time_s = 0\n";

#[test]
fn nothing_dispatches_a_shader_that_stores_out_of_bounds() {
    let sandbox = Sandbox::new();
    let statuses = |experiment: String| -> Vec<String> {
        sandbox.measure(&experiment, 1).iter().map(|row| row["status"].clone()).collect()
    };
    let sweep = "[sweep]\nfrom = [1, 1000]\n";
    let set_up =
        format!("{sweep}[[kernel]]\n{WILD}groups = 2\ntimed = false\n[[kernel]]\ncode = 'void main() {{}}'\n{SINK}");
    assert_eq!(statuses(set_up)[0], "wrong");
    assert_eq!(statuses(format!("{sweep}[kernel]\n{WILD}groups = 'auto'\n{SINK}")), ["wrong", "ok"]);

    let plain = format!("{sweep}[kernel]\n{WILD}groups = 2\n{SINK}");
    assert_eq!(statuses(format!("{plain}[verify.sink]\npoint = {{ from = 1 }}")), ["wrong", "error"]);
    let reason = &sandbox.rows("results/e.csv")[1]["reason"];
    assert!(reason.contains("the reference point") && reason.contains("store out of bounds"), "{reason}");

    sandbox.write("e.toml", plain).run("e.toml --dump dumps").expect(1);
    assert_eq!(sandbox.list("dumps", ".npy").len(), 2);
}

#[test]
fn sizing_goes_on_after_a_load_out_of_bounds() {
    let loads = WILD.replace(
        "Pointer(4096ul + 4 * gl_GlobalInvocationID.x).value = 1",
        "sink = Pointer(4096ul + 4 * gl_WorkGroupID.x).value",
    );
    let rows = Sandbox::new().measure(&format!("[params]\nfrom = 1\n[kernel]\n{loads}groups = 'auto'\n{SINK}"), 0);
    assert!(rows[0]["status"] == "suspect" && rows[0]["reason"].contains("load out of bounds"), "{rows:?}");
    assert!(number(&rows[0], "invocations") > 8.0);
}

#[test]
fn later_runs_are_checked_where_contents_are_asked_to_persist() {
    let append = r#"[sweep]
again = [false, true]
[kernel]
code = """
layout(binding = 0) buffer Count { uint count; };
layout(binding = 1) buffer List { uint list[]; };
void main() { list[atomicAdd(count, 1)] = 1; }"""
workgroup = 8
groups = 1
[buffers]
count = { type = "u32", length = 1, reset = "again" }
list = { type = "u32", length = 8 }
[measure]
max_time_s = 0"#;
    assert_eq!(column(&Sandbox::new().measure(append, 1), "status"), ["wrong", "ok"]);
}
