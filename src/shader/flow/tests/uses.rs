use super::flow_of;
use crate::shader::ContentUse;

const DECLARATIONS: &str = "
    #extension GL_EXT_buffer_reference : require
    layout(binding = 0) buffer A { uint a[]; };
    layout(binding = 1) buffer B { uint b[]; };
    layout(binding = 2, r32ui) uniform uimage2D picture;
    layout(buffer_reference) buffer Far { uint far[]; };
    layout(push_constant) uniform Inputs { Far pointer; };
    layout(constant_id = 0) const bool ON = false;
    shared uint tile[64];
    uint kept;
    uint twice(uint x) { return 2 * x; }
    void fetch(out uint x) { x = a[0]; }
    void keep() { kept = a[0]; }
";

/// `r` for read, `c` for control and `a` for address.
fn letters(usage: ContentUse) -> String {
    let flags = [(usage.is_read, 'r'), (usage.steers_control, 'c'), (usage.steers_address, 'a')];
    flags.iter().filter(|(is_set, _)| *is_set).map(|(_, letter)| letter).collect()
}

fn shader(body: &str) -> String {
    format!("{DECLARATIONS} void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}")
}

#[test]
fn the_use_of_a_buffer_is_followed_through_calls_variables_and_shared_memory() {
    for (body, expected) in [
        ("a[i] = b[i];", ""),
        ("if (i < a.length()) a[i] = 1;", ""),
        ("a[i] += 1;", "r"),
        ("atomicAdd(a[0], 1);", "r"),
        ("if (b[i] > 0) a[i] += 1;", "r"),
        ("b[atomicAdd(a[0], 1)] = i;", "ra"),
        ("if (twice(a[i]) > 4) b[i] = 1;", "rc"),
        ("b[twice(i)] = twice(a[i]);", "r"),
        ("uint x; fetch(x); b[x] = 1;", "ra"),
        ("for (int n = 0; n < 4; n++) { b[kept] = 1; keep(); }", "ra"),
        ("uint x = a[i]; b[0] = x; x = i; b[x] = 1;", "r"),
        ("uvec2 v = uvec2(a[i], i); b[v.y] = v.x;", "r"),
        ("tile[i] = a[i]; barrier(); if (tile[0] > 0) b[0] = 1;", "rc"),
        ("tile[a[i]] = 1;", "ra"),
        ("uint x = 0, y = 0; while (y < 9) { y = x; x = a[i]; }", "rc"),
        ("switch (a[i]) { case 1: b[0] = 1; }", "rc"),
        ("b[0] = a[0]; if (b[1] > 0) b[2] = 1;", "rc"),
    ] {
        assert_eq!(letters(flow_of(&shader(body), &[].into()).use_of(0, 0)), expected, "{body}");
    }
}

#[test]
fn images_and_addresses_are_followed_too() {
    for (body, picture, addressed) in [
        ("if (i < imageSize(picture).x) imageStore(picture, ivec2(i), uvec4(1)); pointer.far[i] = 1;", "", ""),
        ("b[imageLoad(picture, ivec2(i)).x] = pointer.far[i];", "ra", "r"),
        ("if (imageAtomicAdd(picture, ivec2(pointer.far[i]), 1) > 0) b[0] = 1;", "rc", "rca"),
    ] {
        let flow = flow_of(&shader(body), &[].into());
        assert_eq!([letters(flow.use_of(0, 2)), letters(flow.addressed)], [picture, addressed], "{body}");
    }
}

#[test]
fn a_use_that_specialisation_removes_is_none() {
    let text = shader("if (ON) b[a[i]] = 1;");
    assert_eq!(letters(flow_of(&text, &[].into()).use_of(0, 0)), "");
    assert_eq!(letters(flow_of(&text, &[(0, 1)].into()).use_of(0, 0)), "ra");
}

#[test]
fn only_what_is_stored_to_counts_as_written() {
    for (body, expected) in [
        ("b[i] = a[i];", [false, true, false]),
        ("atomicAdd(a[0], imageLoad(picture, ivec2(i)).x);", [true, false, false]),
        ("imageStore(picture, ivec2(a[i]), uvec4(b[i]));", [false, false, true]),
        ("if (ON) a[i] = 1; pointer.far[i] = b[i];", [false, false, false]),
    ] {
        let flow = flow_of(&shader(body), &[].into());
        assert_eq!([0, 1, 2].map(|binding| flow.use_of(0, binding).is_written), expected, "{body}");
    }
}
