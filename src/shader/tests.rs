use super::*;
use crate::data::scalar::Scalar;
use crate::expr::Value;
use proptest::prelude::*;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Layout {
    Std140,
    Std430,
    Scalar,
}

/// A member of a block: `uint`s, a vector of them, or an array of either.
#[derive(Clone, Copy, Debug)]
struct Declared {
    components: u64,
    length: Option<u64>,
}

impl Declared {
    fn any() -> impl Strategy<Value = Self> {
        (1..=4u64, prop::option::of(1..4u64)).prop_map(|(components, length)| Self { components, length })
    }

    fn declaration(self, name: &str) -> String {
        let ty = if self.components == 1 { "uint".into() } else { format!("uvec{}", self.components) };
        match self.length {
            Some(length) => format!("{ty} {name}[{length}];"),
            None => format!("{ty} {name};"),
        }
    }

    fn alignment(self, layout: Layout) -> u64 {
        match layout {
            Layout::Scalar => 4,
            Layout::Std140 if self.length.is_some() => 16,
            Layout::Std140 | Layout::Std430 => 4 * self.components.next_power_of_two(),
        }
    }
}

/// Lays members out by the specification's rules, not by the SPIR-V.
#[derive(Default)]
struct ExpectedBlock {
    end: u64,
    /// Of every component so far.
    offsets: Vec<u64>,
}

impl ExpectedBlock {
    /// Gives a value for `member` in which each component holds its own offset, plus one.
    fn add(&mut self, member: Declared, layout: Layout) -> Value {
        let alignment = member.alignment(layout);
        self.end = self.end.next_multiple_of(alignment);
        let Some(length) = member.length else { return self.add_vector(member.components) };
        let mut elements = Vec::new();
        for _ in 0..length {
            elements.push(self.add_vector(member.components));
            self.end = self.end.next_multiple_of(alignment);
        }
        Value::list(elements)
    }

    fn add_vector(&mut self, components: u64) -> Value {
        let start = self.end;
        self.end += 4 * components;
        let offsets = (start..self.end).step_by(4);
        self.offsets.extend(offsets.clone());
        if components == 1 { Value::from(start + 1) } else { Value::list(offsets.map(|offset| offset + 1)) }
    }
}

fn compiled(text: &str) -> Arc<Module> {
    Compiler::new(None).built_in(text, Stage::Compute).unwrap()
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn values_land_where_each_layout_puts_them(
        members in prop::collection::vec(Declared::any(), 1..6),
        layout in prop::sample::select(vec![Layout::Std140, Layout::Std430, Layout::Scalar]),
    ) {
        let mut expected = ExpectedBlock::default();
        let mut declarations = String::new();
        let mut values = Vec::new();
        for (position, member) in members.into_iter().enumerate() {
            declarations += &member.declaration(&format!("m{position}"));
            values.push(expected.add(member, layout));
        }
        let module = compiled(&format!(
            "#extension GL_EXT_scalar_block_layout : require
            layout(binding = 0, {layout}) buffer B {{ {declarations} }};
            void main() {{}}"
        ));
        let interface = module.reflection.interface(&Specialisation::new()).unwrap();
        let mut bytes = Vec::new();
        interface.bindings[0].block.write(&Value::list(values), 0, &mut bytes).unwrap();
        for offset in expected.offsets {
            prop_assert_eq!(Scalar::U32.load(&bytes[offset as usize..]), Value::from(offset + 1));
        }
    }
}

#[test]
fn shared_memory_follows_specialisation_constants() {
    let module = compiled(
        "layout(constant_id = 3) const uint N = 4;
        shared vec2 cells[N * 2 + 1];
        void main() { cells[0] = vec2(1); }",
    );
    let shared_bytes = |values| module.reflection.interface(&values).unwrap().shared_bytes;
    assert_eq!(shared_bytes([].into()), 72);
    assert_eq!(shared_bytes([(3, 100)].into()), 1608);
    assert_eq!(shared_bytes([(3, 7)].into()), 120);
}

#[test]
fn negative_specialisation_constants_fold_as_the_device_folds_them() {
    for (length, expected) in [("7 % N + 5", 3), ("N % 5", 2), ("uint(N) >> 28", 15), ("(N >> 1) + 4", 2)] {
        let module = compiled(&format!(
            "layout(constant_id = 0) const int N = 1;
            shared uint cells[({length}) + 1];
            void main() {{ cells[0] = 1; }}"
        ));
        let interface = module.reflection.interface(&[(0, u64::from(-3i32 as u32))].into()).unwrap();
        assert_eq!(interface.shared_bytes, 4 * (expected + 1), "{length}");
    }
}

#[test]
fn a_constant_keeps_its_name_when_another_is_defined_as_equal_to_it() {
    let module = compiled(
        "layout(constant_id = 0) const uint K = 1;
        const uint stride = K;
        layout(binding = 0) buffer Result { uint result; };
        void main() { result = K + stride; }",
    );
    assert_eq!(module.reflection.constants[0].names, ["K", "stride"]);
}

#[test]
fn an_absurd_id_bound_is_refused() {
    let mut bytes = compiled("void main() {}").bytes();
    bytes[12..16].fill(0xff);
    assert!(Module::new(&bytes, &[], None, None).err().unwrap().to_string().contains("more ids"));
}

fn request_for(file_name: &str, contents: impl AsRef<[u8]>) -> Request {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(file_name);
    std::fs::write(&path, contents).unwrap();
    let source = Arc::new(ShaderSource::read(&path).unwrap());
    Request { source, include: Vec::new(), options: Options::plain(Stage::Compute) }
}

#[test]
fn a_language_is_known_by_the_name_of_a_file_or_by_its_contents() {
    let hlsl = "[numthreads(1, 1, 1)] void main() {}";
    assert_eq!(request_for("k.txt", "void main() {}").text_extension(), Some("comp"));
    assert_eq!(request_for("k.HLSL", "void main() {}").text_extension(), Some("hlsl"));
    assert_eq!(request_for("k.txt", hlsl).text_extension(), Some("hlsl"));
    assert_eq!(request_for("k.txt", format!("#version 450\n// {hlsl}")).text_extension(), Some("comp"));
    assert_eq!(request_for("k.spv", hlsl).text_extension(), None);
    assert_eq!(request_for("k.txt", compiled("void main() {}").bytes()).text_extension(), None);
}

#[test]
fn only_a_source_can_be_changed_by_its_options() {
    let source = request_for("k.comp", "void main() {}");
    let ready = request_for("k.spv", compiled("void main() {}").bytes());
    let with_define = Options { defines: vec![("N".into(), "1".into())], ..Options::plain(Stage::Compute) };

    assert!(source.source.check_options(&with_define).is_ok());
    assert!(source.with_lines().options.lines);
    assert!(!source.source.ignores_workgroup);

    assert!(ready.source.check_options(&ready.options).is_ok());
    let refusal = ready.source.check_options(&with_define).unwrap_err().to_string();
    assert_eq!(refusal, "`defines` and `macros` cannot change compiled SPIR-V; use `spec`");
    assert!(!ready.with_lines().options.lines);
    assert!(ready.source.ignores_workgroup);
}
