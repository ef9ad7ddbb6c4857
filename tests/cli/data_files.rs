//! Data files as people have them.

use crate::sandbox::*;

/// Copies the file `name` of `tests/data`, which NumPy or Pillow wrote.
fn add_sample(sandbox: &Sandbox, name: &str) {
    sandbox.write(name, std::fs::read(format!("{ROOT}/tests/data/{name}")).unwrap());
}

/// Doubles `source`, which starts as `init`, and checks the result by `check`.
fn doubling(sweep: &str, init: &str, check: &str) -> String {
    format!(
        r#"
[sweep]
{sweep}
[kernel]
code = """
layout(binding = 0) buffer Source {{ float source[]; }};
layout(binding = 1) buffer Doubled {{ float doubled[]; }};
void main() {{ doubled[gl_LocalInvocationIndex] = 2 * source[gl_LocalInvocationIndex]; }}
"""
workgroup = 24
[buffers]
source = {{ type = "f32", init = {{ {init} }} }}
doubled = {{ type = "f32", length = 24 }}
[verify.doubled]
{check}
[measure]
max_time_s = 0
"#
    )
}

#[test]
fn each_array_of_an_npz_reaches_the_kernel_in_c_order() {
    let sandbox = Sandbox::new();
    add_sample(&sandbox, "arrays.npz");
    let sweep = "array = ['plain', 'fortran', 'pairs', 'doubled']";
    let experiment = doubling(sweep, "file = 'arrays.npz', key = '${array}'", "file = 'arrays.npz'\nkey = 'doubled'");
    let finished = sandbox.write("e.toml", experiment).run("e.toml").expect(1);
    assert!(!finished.stderr.contains("changed"), "{}", finished.stderr);
    assert_eq!(column(&sandbox.rows("results/e.csv"), "status"), ["ok", "ok", "ok", "wrong"]);
}

#[test]
fn a_missing_key_lists_the_arrays_and_a_stray_one_is_refused() {
    let sandbox = Sandbox::new();
    add_sample(&sandbox, "arrays.npz");
    sandbox.write("e.toml", doubling("", "file = 'arrays.npz'", "expr = '2 * i'"));
    sandbox.run("check e.toml").expect(2).says("one of: plain, fortran, pairs, doubled");
    sandbox.write("e.toml", doubling("", "file = 'arrays.npz', key = 'plain'", "expr = '2 * i'\nkey = 'doubled'"));
    sandbox.run("check e.toml").expect(2).says("give `file` too");
}

#[test]
fn text_fills_a_buffer_and_is_checked_at_the_buffers_precision() {
    let sandbox = Sandbox::new();
    sandbox.write("source.CSV", format!("\u{feff};a;b\r\n{}", "0;0,1;-2,5\r\n".repeat(12)));
    sandbox.write("doubled.txt", "2.000000000000000111e-01\n-5\n".repeat(12));
    let rows = sandbox.measure(&doubling("", "file = 'source.CSV'", "file = 'doubled.txt'\natol = 0\nrtol = 0"), 0);
    assert_eq!(column(&rows, "status"), ["ok"]);
}

#[test]
fn a_jpeg_fills_an_image_and_checks_one() {
    let sandbox = Sandbox::new();
    add_sample(&sandbox, "baseline.jpg");
    add_sample(&sandbox, "grey.jpg");
    let experiment = r#"
[sweep]
expected = ["baseline", "grey"]
[kernel]
code = """
layout(binding = 0, rgba8) readonly uniform image2D photo;
layout(binding = 1, rgba8) writeonly uniform image2D copied;
void main() { imageStore(copied, ivec2(gl_LocalInvocationID), imageLoad(photo, ivec2(gl_LocalInvocationID))); }
"""
workgroup = [16, 8]
[images]
photo = { init.file = "baseline.jpg" }
copied = { format = "rgba8", extent = [16, 8] }
[verify.copied]
file = "${expected}.jpg"
[measure]
max_time_s = 0
"#;
    assert_eq!(column(&sandbox.measure(experiment, 1), "status"), ["ok", "wrong"]);
}
