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

#[test]
fn atomics_need_the_feature_of_their_own_memory() {
    let adding_to = |target: &str| {
        let code = format!(
            "#extension GL_EXT_shader_atomic_float : require\nshared float near;\n\
             layout(binding = 0) buffer B {{ float far; }};\nvoid main() {{ atomicAdd({target}, 1.0); }}"
        );
        kernel("", &code, "[buffers]\nfar = { type = 'f32', length = 1 }")
    };
    let (shared, buffer) = ("shaderSharedFloat32AtomicAdd", "shaderBufferFloat32AtomicAdd");
    assert_runs(&adding_to("near"), device_with(&[shared]));
    assert_runs(&adding_to("far"), device_with(&[buffer]));
    assert_skipped(&adding_to("near"), device_with(&[buffer]), &format!("the device lacks {shared}"));
    assert_skipped(&adding_to("far"), device_with(&[shared]), &format!("the device lacks {buffer}"));

    let code = "#extension GL_EXT_shader_atomic_int64 : require\n#extension GL_ARB_gpu_shader_int64 : require\n\
                shared uint64_t near[2];\nvoid main() { atomicMax(near[1], 1ul); }";
    let device = device_with(&["shaderInt64", "shaderBufferInt64Atomics"]);
    assert_skipped(&kernel("", code, ""), device, "the device lacks shaderSharedInt64Atomics");
}

#[test]
fn the_device_clock_and_subgroups_in_a_draw_have_features_of_their_own() {
    let clock =
        kernel("", "#extension GL_EXT_shader_realtime_clock : require\nvoid main() { clockRealtime2x32EXT(); }", "");
    assert_runs(&clock, device_with(&["shaderDeviceClock"]));
    assert_skipped(&clock, device_with(&["shaderSubgroupClock"]), "the device lacks shaderDeviceClock");

    let code = "#extension GL_KHR_shader_subgroup_basic : require\nvoid main() { subgroupElect(); }";
    let draw = kernel("stage = 'fragment'\nextent = [4, 4]", code, "");
    assert_skipped(&draw, device_with(&["subgroupBasic"]), "the device lacks subgroupsInFragmentShaders");
}

#[test]
fn float_controls_are_needed_for_each_width_and_for_differing() {
    // DenormPreserve and DenormFlushToZero, as capabilities and as modes.
    let mode = |capability: u32, mode: u32, bits: u32| {
        format!(
            "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [{capability}], {mode}, {bits});\n"
        )
    };
    let with =
        |modes: &str| kernel("", &format!("#extension GL_EXT_spirv_intrinsics : require\n{modes}void main() {{}}"), "");
    let (preserving, flushing) = (mode(4464, 4459, 16), mode(4465, 4460, 32));
    assert_runs(&with(&preserving), device_with(&["shaderDenormPreserveFloat16"]));
    let other_width = device_with(&["shaderDenormPreserveFloat32"]);
    assert_skipped(&with(&preserving), other_width, "the device lacks shaderDenormPreserveFloat16");
    let both = device_with(&["shaderDenormPreserveFloat16", "shaderDenormFlushToZeroFloat32"]);
    assert_skipped(&with(&(preserving + &flushing)), both, "the device lacks denormBehaviorIndependence32Bit");
}

#[test]
fn a_read_without_a_format_needs_the_feature_or_a_format_that_allows_it() {
    let code = "#extension GL_EXT_shader_image_load_formatted : require\n\
                layout(binding = 0) readonly uniform image2D a;\nvoid main() { imageLoad(a, ivec2(0)); }";
    let experiment = kernel("", code, "[images]\na = { format = 'r8', extent = [2, 2] }");
    let allowing = |format: &str| Device { formatless_reads: [format.into()].into(), ..device_with(&["shaderInt8"]) };
    let reason = "the device lacks shaderStorageImageReadWithoutFormat; declare the image's format in the shader";
    assert_runs(&experiment, device_with(&["shaderStorageImageReadWithoutFormat"]));
    assert_runs(&experiment, allowing("r8"));
    assert_skipped(&experiment, allowing("r32f"), reason);
    assert_skipped(&experiment, Device { vulkan: (1, 2), ..allowing("r8") }, reason);
}

#[test]
fn shared_memory_must_fit_with_the_padding_of_std430() {
    let sharing = |element: &str, length: u32| {
        let code = format!(
            "struct Pair {{ float a; vec2 b; }};\nshared {element} cells[{length}];\nvoid main() {{ cells[1] = cells[0]; }}"
        );
        kernel("", &code, "")
    };
    for (element, bytes) in [("vec3", 16), ("mat3", 48), ("Pair", 16)] {
        let fitting = 32768 / bytes;
        assert_runs(&sharing(element, fitting), Device::generic());
        let reason = format!(
            "bytes of shared memory, as a driver may pad it: {} is past the device's maxComputeSharedMemorySize of 32768; \
             a vec3 may take as much as a vec4: use arrays of its components",
            (fitting + 1) * bytes
        );
        assert_skipped(&sharing(element, fitting + 1), Device::generic(), &reason);
    }
}
