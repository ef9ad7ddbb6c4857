//! The limits that a software driver is too generous, or too simple, to reach.

use super::Fixture;
use crate::device::{Device, MatrixShape};
use crate::support::error::Kind;

fn kernel(keys: &str, code: &str, rest: &str) -> String {
    format!("[kernel]\n{keys}\ncode = '''\n#version 450\n{code}\n'''\n{rest}")
}

/// The generic device, which has every feature, with only these.
fn device_with(features: &[&str]) -> Device {
    Device { features: features.iter().map(|name| (name.to_string(), true)).collect(), ..Device::generic() }
}

fn assert_runs(experiment: &str, device: Device) {
    Fixture::new(experiment, device).job();
}

fn assert_skipped(experiment: &str, device: Device, reason: &str) {
    let error = Fixture::new(experiment, device).plan().job.err().expect(reason);
    assert_eq!(error.kind(), Kind::Unsupported, "{error}");
    assert_eq!(error.to_string(), reason);
}

#[test]
fn a_required_subgroup_size_bounds_the_workgroup() {
    let experiment = kernel("workgroup = 65\nsubgroup_size = 32", "void main() {}", "");
    assert_runs(&experiment, Device { max_subgroups: 3, ..Device::generic() });
    assert_skipped(
        &experiment,
        Device { max_subgroups: 2, ..Device::generic() },
        "subgroups in a workgroup: 3 is past the device's maxComputeWorkgroupSubgroups of 2",
    );
}

#[test]
fn a_draw_needs_a_graphics_queue_and_a_feature_to_store() {
    let code = "layout(binding = 0) buffer B { uint count; };\nvoid main() { count = 1; }";
    let experiment =
        kernel("stage = 'fragment'\nextent = [4, 4]", code, "[buffers]\ncount = { type = 'u32', length = 1 }");
    assert_runs(&experiment, device_with(&["fragmentStoresAndAtomics"]));
    assert_skipped(&experiment, device_with(&["shaderInt8"]), "the device lacks fragmentStoresAndAtomics");
    let compute_only = Device { has_graphics: false, ..Device::generic() };
    assert_skipped(&experiment, compute_only, "the device has no graphics queue");
}

#[test]
fn a_combined_image_counts_as_an_image_and_as_a_sampler() {
    let code = "layout(binding = 0) uniform sampler2D pair[2];\nvoid main() { textureLod(pair[1], vec2(0), 0); }";
    let experiment = kernel("bind.pair = ['a', 'a']", code, "[images]\na = { format = 'r8', extent = [2, 2] }");
    for kind in ["sampled image", "sampler"] {
        let allowing = |most| Device { max_descriptors: [(kind.into(), most)].into(), ..Device::generic() };
        assert_runs(&experiment, allowing(2));
        assert_skipped(&experiment, allowing(1), &format!("{kind}s: 2 is past the device's limit for one shader of 1"));
    }
}

#[test]
fn a_texel_buffer_is_limited_in_texels() {
    let code = "layout(binding = 0, rgba32f) uniform imageBuffer a;\nvoid main() { imageStore(a, 0, vec4(1)); }";
    let experiment = kernel("", code, "[buffers]\na = { type = 'f32', length = 16 }");
    assert_runs(&experiment, Device { max_texel_elements: 4, ..Device::generic() });
    assert_skipped(
        &experiment,
        Device { max_texel_elements: 3, ..Device::generic() },
        "bytes in `a`: 64 is past the device's texel buffer size of 48",
    );
}

#[test]
fn buffers_share_the_heap_of_their_memory() {
    let buffer = "{ type = 'u8', length = 1024, memory = 'mapped' }";
    let experiment = kernel("", "void main() {}", &format!("[buffers]\na = {buffer}\nb = {buffer}"));
    let with_heap = |memory: &str, bytes| Device { heaps: [(memory.into(), bytes)].into(), ..Device::generic() };
    assert_runs(&experiment, with_heap("mapped", 2048));
    assert_skipped(
        &experiment,
        with_heap("mapped", 1024),
        "the buffers need 2 KiB of \"mapped\" memory, and the device has 1 KiB",
    );
    assert_skipped(&experiment, with_heap("device", 2048), "the device has no \"mapped\" memory");
}

#[test]
fn a_total_past_64_bits_does_not_wrap_around() {
    let buffer = "{ type = 'u32', length = '2**61' }";
    let experiment = kernel("", "void main() {}", &format!("[buffers]\na = {buffer}\nb = {buffer}"));
    assert_skipped(
        &experiment,
        Device { max_allocation_bytes: u64::MAX, ..Device::generic() },
        "the buffers need 17,179,869,184 GiB of \"device\" memory, and the device has 4 GiB",
    );
}

/// A kernel with one cooperative matrix. `shape` is its rows, columns and role.
fn matrix_kernel(workgroup: u32, component: &str, shape: &str) -> String {
    let code = format!(
        "#extension GL_KHR_cooperative_matrix : require\n#extension GL_KHR_memory_scope_semantics : require\n\
         void main() {{ coopmat<{component}, gl_ScopeSubgroup, {shape}> tile; tile[0] = 1; }}"
    );
    kernel(&format!("workgroup = {workgroup}"), &code, "")
}

fn matrix_device() -> Device {
    let shape =
        MatrixShape { m: 16, n: 8, k: 4, a: "i32".into(), b: "i32".into(), c: "i32".into(), result: "f32".into() };
    Device { matrix_shapes: vec![shape], ..device_with(&["cooperativeMatrix", "vulkanMemoryModel"]) }
}

#[test]
fn a_cooperative_matrix_must_be_part_of_a_listed_shape() {
    assert_runs(&matrix_kernel(32, "int", "16, 4, gl_MatrixUseA"), matrix_device());
    assert_runs(&matrix_kernel(32, "uint", "4, 8, gl_MatrixUseB"), matrix_device());
    assert_runs(&matrix_kernel(32, "float", "16, 8, gl_MatrixUseAccumulator"), matrix_device());
    let help = "sweep `{ each = \"device.matrix_shapes\" }`";
    assert_skipped(
        &matrix_kernel(32, "int", "16, 4, gl_MatrixUseB"),
        matrix_device(),
        &format!("the device has no 16x4 cooperative matrix of i32; {help}"),
    );
    assert_skipped(
        &matrix_kernel(32, "float", "16, 4, gl_MatrixUseA"),
        matrix_device(),
        &format!("the device has no 16x4 cooperative matrix of f32; {help}"),
    );
}

#[test]
fn cooperative_matrices_need_full_subgroups() {
    assert_skipped(
        &matrix_kernel(48, "int", "16, 4, gl_MatrixUseA"),
        matrix_device(),
        "cooperative matrices need full subgroups: 48 is no multiple of 32",
    );
}
