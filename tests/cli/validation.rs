//! Under `--validate`, an invalid module fails the points that use it, and no others.

use crate::sandbox::*;
use rspirv::binary::Assemble;
use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel};

#[derive(Clone, Copy, PartialEq)]
enum Module {
    Valid,
    /// Adds floats with the instruction for integers, which only the layer notices.
    Invalid,
}

/// A compute shader that adds two numbers. Each `workgroup` gives other bytes, and the same message.
fn assemble(module: Module, workgroup: u32) -> Vec<u8> {
    let mut builder = rspirv::dr::Builder::new();
    builder.set_version(1, 0);
    builder.capability(Capability::Shader);
    builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let void = builder.type_void();
    let signature = builder.type_function(void, []);
    let float = builder.type_float(32, None);
    let zero = builder.constant_bit32(float, 0);
    let main = builder.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    builder.begin_block(None).unwrap();
    match module {
        Module::Valid => builder.f_add(float, None, zero, zero).unwrap(),
        Module::Invalid => builder.i_add(float, None, zero, zero).unwrap(),
    };
    builder.ret().unwrap();
    builder.end_function().unwrap();
    builder.entry_point(ExecutionModel::GLCompute, main, "main", []);
    builder.execution_mode(main, ExecutionMode::LocalSize, [workgroup, 1, 1]);
    builder.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Runs a point for each of `files`, which are positions in `modules`: with cold caches, and then with warm ones.
#[track_caller]
fn expect_only_the_invalid_to_fail(mut sandbox: Sandbox, modules: &[Module], files: &[usize]) {
    let last = files.len() - 1;
    let experiment = format!(
        "[sweep]\nn = {{ from = 0, to = {last} }}\n[params]\nfile = '{files:?}[n]'\n\
         [kernel]\nsource = '${{file}}.spv'\n[measure]\nmax_time_s = 0"
    );
    // The layer keeps its own cache there.
    let folder = sandbox.path("").display().to_string();
    sandbox.environment.push(("XDG_CACHE_HOME", folder));
    sandbox.write("e.toml", &experiment);
    for (position, module) in modules.iter().enumerate() {
        sandbox.write(&format!("{position}.spv"), assemble(*module, position as u32 + 1));
    }
    for caches in ["cold", "warm"] {
        let run = sandbox.run("e.toml --device 0");
        assert_eq!(run.status, 1, "{caches}: {run:?}");
        let rows = sandbox.rows("results/e.csv");
        assert_eq!(rows.len(), files.len());
        for (row, file) in rows.iter().zip(files) {
            let reason = &row["reason"];
            let is_refused =
                row["status"] == "error" && reason.starts_with("validation layer: ") && reason.contains("IAdd");
            let is_right = if modules[*file] == Module::Invalid { is_refused } else { row["status"] == "ok" };
            assert!(is_right, "{caches}, module {file}: {}: {reason}", row["status"]);
        }
    }
}

#[test]
fn an_invalid_module_fails_its_own_point() {
    expect_only_the_invalid_to_fail(
        Sandbox::new(),
        &[Module::Valid, Module::Valid, Module::Invalid, Module::Valid],
        &[0, 1, 2, 3],
    );
}

#[test]
fn an_invalid_module_fails_each_point_that_shares_it() {
    expect_only_the_invalid_to_fail(Sandbox::new(), &[Module::Valid, Module::Invalid], &[0, 1, 0, 1]);
}

#[test]
fn the_same_message_fails_more_points_than_the_layer_would_repeat_it() {
    expect_only_the_invalid_to_fail(Sandbox::new(), &[Module::Invalid; 15], &Vec::from_iter(0..15));
}

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn the_newer_layer_fails_the_same_points() {
    let modules = [vec![Module::Valid; 2], vec![Module::Invalid; 15], vec![Module::Valid]].concat();
    let files: Vec<usize> = (0..modules.len()).chain([0, 2]).collect();
    expect_only_the_invalid_to_fail(Sandbox::with_two_devices(), &modules, &files);
}
