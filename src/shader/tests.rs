use super::*;
use crate::expr::Value;
use proptest::prelude::*;

/// Each type with its components, and its alignment in std140 and std430.
const TYPES: [(&str, u64, u64); 4] = [("uint", 1, 4), ("uvec2", 2, 8), ("uvec3", 3, 16), ("uvec4", 4, 16)];

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    /// The expected offsets follow the specification's rules, not the SPIR-V.
    #[test]
    fn values_land_where_each_layout_puts_them(
        members in prop::collection::vec((prop::sample::select(TYPES.to_vec()), 0..4u64), 1..6),
        layout in prop::sample::select(vec!["std140", "std430", "scalar"]),
    ) {
        let (mut declared, mut values, mut expected, mut offset) = (String::new(), Vec::new(), Vec::new(), 0u64);
        for (position, ((name, components, natural), length)) in members.into_iter().enumerate() {
            declared += &format!("{name} m{position}{};", if length > 0 { format!("[{length}]") } else { String::new() });
            let alignment = match layout { "scalar" => 4, "std140" if length > 0 => 16, _ => natural };
            let stride = if length > 0 { (4 * components).next_multiple_of(alignment) } else { 4 * components };
            offset = offset.next_multiple_of(alignment);
            let mut elements = Vec::new();
            for _ in 0..length.max(1) {
                // Each component holds its own offset, plus one.
                let offsets = (0..components).map(|component| offset + 4 * component);
                expected.extend(offsets.clone());
                elements.push(if components == 1 { Value::from(offset + 1) } else { Value::list(offsets.map(|at| at + 1)) });
                offset += stride;
            }
            values.push(if length > 0 { Value::list(elements) } else { elements.remove(0) });
        }
        let text = format!("#extension GL_EXT_scalar_block_layout : require\nlayout(binding = 0, {layout}) buffer B {{ {declared} }};\nvoid main() {{}}");
        let module = Compiler::new(None).built_in(&text, Stage::Compute).unwrap();
        let mut bytes = Vec::new();
        module.reflection.interface(&Specialisation::new()).unwrap().bindings[0].block.write(&Value::list(values), 0, &mut bytes).unwrap();
        for at in expected {
            prop_assert_eq!(crate::data::scalar::Scalar::U32.load(&bytes[at as usize..]), Value::from(at + 1));
        }
    }
}

#[test]
fn shared_memory_follows_specialisation_constants() {
    let text =
        "layout(constant_id = 3) const uint N = 4; shared vec2 cells[N * 2 + 1]; void main() { cells[0] = vec2(1); }";
    let module = Compiler::new(None).built_in(text, Stage::Compute).unwrap();
    let shared_bytes = |values| module.reflection.interface(&values).unwrap().shared_bytes;
    assert_eq!(
        [shared_bytes([].into()), shared_bytes([(3, 100)].into()), shared_bytes([(3, 7)].into())],
        [72, 1608, 120]
    );
}

#[test]
fn an_absurd_id_bound_is_refused() {
    let mut bytes = Compiler::new(None).built_in("void main() {}", Stage::Compute).unwrap().bytes();
    bytes[12..16].fill(0xff);
    assert!(Module::new(&bytes, &[], None, None).err().unwrap().to_string().contains("more ids"));
}
