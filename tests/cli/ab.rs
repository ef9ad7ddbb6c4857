//! `runner ab`, on kernels so far apart that no noise can change a verdict.

use crate::sandbox::*;

const SHADER: &str = r#"#version 460
#include "offset.glsl"
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Inputs { uint rounds; float zero; };
void main() {
    float waste = x[gl_GlobalInvocationID.x];
    for (uint round = 0; round < rounds; round++) waste = sin(waste);
    y[gl_GlobalInvocationID.x] = x[gl_GlobalInvocationID.x] + OFFSET + waste * zero;
}"#;

fn experiment(sweep: &str, rounds: &str) -> String {
    format!(
        "[sweep]\n{sweep}\n[kernel]\nsource = '../shaders/k.comp'\nworkgroup = 64\nextent = 4096\n\
         push = {{ rounds = '{rounds}', zero = 0 }}\n[buffers]\n\
         x = {{ type = 'f32', length = 4096, init = {{ file = '../data/x.raw' }} }}\ny = {{ type = 'f32', length = 4096 }}\n"
    )
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p/shaders/k.comp", SHADER).write("p/shaders/offset.glsl", "#define OFFSET 1.0");
    sandbox.write("p/data/x.raw", 0.5f32.to_le_bytes().repeat(4096));
    sandbox
}

fn ab(sandbox: &Sandbox, arguments: &str, status: i32) -> Vec<Row> {
    sandbox.run(&format!("ab {arguments} --max-time 2 --out ab.csv")).expect(status);
    sandbox.rows("ab.csv")
}

#[test]
fn an_axis_and_two_files_are_judged_by_b_over_a() {
    let sandbox = project();
    sandbox.write("p/e/a.toml", experiment("rounds = [200, 10, 2000]", "rounds"));
    let rows = ab(&sandbox, "p/e/a.toml --axis rounds", 1);
    assert_eq!([column(&rows, "verdict"), column(&rows, "outputs")], [["faster", "slower"], ["same"; 2]]);
    let [low, ratio, high] = ["ratio_low", "ratio", "ratio_high"].map(|name| number(&rows[1], name));
    assert!(1.0 < low && low <= ratio && ratio <= high && rows[1]["baseline"] == "rounds=200", "{:?}", rows[1]);
    sandbox.run("report ab.csv").expect(0);
    assert!(sandbox.read("ab.html").contains("<b>1 slower, 1 faster</b>"));
    sandbox.write("edited.csv", sandbox.read("ab.csv").replace(&format!(",{},", rows[1]["ratio"]), ",about 9,"));
    sandbox.run("report edited.csv").expect(2).says("`about 9` is not a number");

    sandbox.write("p/e/b.toml", experiment("rounds = [5, 2000]", "rounds // 100"));
    assert_eq!(column(&ab(&sandbox, "p/e/a.toml p/e/b.toml", 0), "rounds"), ["2000"]);
    let reversed = sandbox.run("ab p/e/b.toml p/e/a.toml --markdown").expect(1);
    reversed.says("| rounds=2000 |").says("2 points of B, from rounds=200.").says("Regression: 1 slower");
    sandbox.run("ab p/e/a.toml p/e/b.toml --where 'rounds < 20'").expect(1).says("share no point");
    sandbox.run("ab p/e/a.toml --axis round").expect(2).says("did you mean `rounds`");
    sandbox.run("ab p/e/a.toml").expect(2);
}

/// A threshold that no noise reaches leaves the outputs alone to decide.
const ANY_TIME: &str = "--threshold 10000";

#[test]
fn other_outputs_and_a_failure_of_b_are_regressions_but_a_failure_of_a_is_none() {
    let sandbox = project();
    let code = |body: &str| {
        let kernel = format!(
            "layout(binding = 0) buffer Y {{ float y[]; }}; void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        );
        format!(
            "[kernel]\nworkgroup = 64\ncode = '''{kernel}'''\n[buffers]\ny = {{ type = 'f32', length = 64, init = 2 }}\n"
        )
    };
    sandbox.write("a.toml", code("y[i] = i == 0 ? uintBitsToFloat(0x7fc00000u) : y[i] * 3;"));
    for (body, rest, status, outputs) in [
        ("y[i] = i == 0 ? uintBitsToFloat(0x7fc00000u) : y[i] * 3.0000002;", "", 0, "same"),
        ("y[i] *= 3;", "", 1, "differ"),
        ("y[i] *= 3;", "[verify.y]\nexpr = '6'\nwhere = 'i > 0'", 0, "same"),
        ("y[i] *= 3;", "[verify.y]\nholds = 'output[i] > 5'", 0, ""),
        ("y[i + 1] = 3;", "", 1, ""),
        ("y[i] = nothing;", "", 1, ""),
    ] {
        sandbox.write("b.toml", code(body) + rest);
        assert_eq!(ab(&sandbox, &format!("a.toml b.toml {ANY_TIME}"), status)[0]["outputs"], outputs, "{body}");
    }
    assert!(ab(&sandbox, "b.toml a.toml", 0)[0]["notes"].starts_with("A is compile_error"));
    sandbox.run("ab b.toml a.toml").expect(0).says("No verdict: 1 not compared");
    sandbox.write("b.toml", code("y[i] *= 3;").replace("length = 64", "length = 128"));
    assert!(
        ab(&sandbox, &format!("a.toml b.toml --any-output {ANY_TIME}"), 0)[0]["notes"]
            .contains("128 elements, and not 64")
    );
}

#[test]
fn an_input_is_no_output_for_want_of_readonly() {
    let sandbox = Sandbox::new();
    let kernel = "layout(binding = 0) buffer X { float x[]; }; layout(binding = 1) buffer Y { float y[]; };\n\
                  void main() { y[0] = x[0] * ${2 // scale}; }";
    let buffers = "x = { type = 'f32', length = 1, init = 'scale' }\ny = { type = 'f32', length = 1 }";
    sandbox
        .write("e.toml", format!("[sweep]\nscale = [1, 2, 3]\n[kernel]\ncode = '''{kernel}'''\n[buffers]\n{buffers}"));
    assert_eq!(column(&ab(&sandbox, &format!("e.toml --axis scale {ANY_TIME}"), 1), "outputs"), ["same", "differ"]);
}

#[test]
fn a_new_header_does_not_hide_the_revisions_own() {
    let sandbox = project();
    std::fs::remove_file(sandbox.path("p/shaders/offset.glsl")).unwrap();
    let text = experiment("n = [1]", "10").replace("workgroup =", "include = ['../common']\nworkgroup =");
    sandbox.write("p/common/offset.glsl", "#define OFFSET 1.0").write("p/e/e.toml", text);
    for line in ["init --quiet", "add .", "commit --quiet -m first"] {
        git(&sandbox, line);
    }
    sandbox.write("p/shaders/offset.glsl", "#define OFFSET 2.0");
    assert_eq!(ab(&sandbox, &format!("p/e/e.toml --rev HEAD {ANY_TIME}"), 1)[0]["outputs"], "differ");
}

#[test]
fn automatic_groups_are_levelled_to_the_same_invocations() {
    let sandbox = Sandbox::new();
    sandbox.run("examples .").expect(0);
    let point = "experiments/fma_sweep.toml --set chains=1 --set 'operands=x*x+z'";
    let rows = ab(&sandbox, &format!("{point} --set count=[40,2000] --set 'shape=[[32,1,1]]' --axis count"), 1);
    assert!(number(&rows[0], "ratio") > 5.0, "{rows:?}");
    assert_eq!(
        column(&ab(&sandbox, &format!("{point} --set count=200 --axis shape {ANY_TIME}"), 0), "outputs"),
        ["same"; 2]
    );
}

fn git(sandbox: &Sandbox, line: &str) -> String {
    let mut git = sandbox.program("git");
    git.args(["-C", "p", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
    finish(git.args(line.split(' '))).expect(0).stdout
}

#[test]
fn a_revision_brings_its_own_includes_and_leaves_the_tree_and_the_index_alone() {
    let sandbox = project();
    sandbox.write("p/e/e.toml", experiment("n = [1]", "10")).write("p/.gitignore", "data\n");
    sandbox.run("ab p/e/e.toml --rev HEAD").expect(2).says("git repository");
    for line in ["init --quiet", "add .", "commit --quiet -m first"] {
        git(&sandbox, line);
    }
    let against_head = format!("ab p/e/e.toml --rev HEAD {ANY_TIME}");
    sandbox.run(&against_head).expect(0).says("the same code").says("HEAD does not hold").says("x.raw");

    sandbox.write("p/shaders/offset.glsl", "#define OFFSET 2.0");
    git(&sandbox, "add .");
    sandbox.write("p/e/e.toml", experiment("n = [1]", "2000"));
    let state =
        || (std::fs::read(sandbox.path("p/.git/index")).unwrap(), git(&sandbox, "--no-optional-locks status --short"));
    let before = state();
    let row = ab(&sandbox, "p/e/e.toml --rev HEAD", 1).remove(0);
    assert_eq!([&row["verdict"], &row["outputs"], &row["baseline"]], ["slower", "differ", "HEAD"]);
    assert!(state() == before && sandbox.read("p/shaders/offset.glsl").ends_with("2.0"));
    sandbox.run("ab p/e/e.toml --rev nowhere").expect(2).says("no revision `nowhere`");

    sandbox.write("p/shaders/offset.glsl", "#define OFFSET broken");
    git(&sandbox, "commit --quiet --all -m second");
    sandbox.write("p/shaders/offset.glsl", "#define OFFSET 1.0");
    sandbox.run(&against_head).expect(0).says("A is compile_error: HEAD:shaders/k.comp:9");
}
