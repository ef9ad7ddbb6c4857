//! From hand-made recordings to experiments, without a device.

use super::journals::{Journal, Recording};
use super::recording::*;
use super::store::Store;
use super::values::Speller;
use super::{experiment, kernels};
use crate::shader::{Compiler, Specialisation, Stage};
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;

const SHADER: &str = "layout(push_constant) uniform Inputs { uint count; vec2 shift; };
layout(constant_id = 4) const uint device = 8;
layout(binding = 0) readonly buffer A { uint source[]; };
layout(binding = 1) buffer B { float target[]; };
layout(binding = 2) uniform sampler2D picture;
void main() { target[count] = source[device] + textureLod(picture, shift, 0).x; }";

const PLAIN: Sampler = Sampler {
    magnifies_linearly: true,
    minifies_linearly: true,
    mixes_levels: false,
    address_modes: [1, 1, 2],
    has_transparent_border: false,
    last_level: 0,
    shifts_levels: false,
    is_special: false,
};

struct Made {
    _folder: tempfile::TempDir,
    store: Store,
    program: Arc<Program>,
    journal: Journal,
}

impl Made {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path(), folder.path());
        let code = store.add(&Compiler::new(None).built_in(SHADER, Stage::Compute).unwrap().bytes()).unwrap();
        let program = Arc::new(Program { code: Some(code), entry: "main".into(), ..Program::default() });
        Self { _folder: folder, store, program, journal: Journal::default() }
    }

    /// `padding` goes between the two members of the push constants.
    fn dispatch(&mut self, count: u32, padding: u32, ms: f64) {
        let push = [count, padding, 0, 0].map(u32::to_le_bytes).concat();
        let launch =
            Launch { program: self.program.clone(), push, groups: [1; 3], is_indirect: false, on_compute_queue: true };
        self.journal.add(Event::Launch { launch, label: None });
        self.journal.add(Event::Finished(vec![Dispatch { launch: self.journal.launches.len() - 1, ms: Some(ms) }]));
    }

    /// The source's second word is the target's first.
    fn save(&mut self, sampler: Sampler) {
        let piece = |before: &[u8], after: Option<&[u8]>| Piece {
            before: self.store.add(before).unwrap(),
            after: after.map(|after| self.store.add(after).unwrap()),
        };
        let pieces = vec![piece(b"aaaabbbb", None), piece(b"bbbbcccc", Some(b"ddddcccc")), piece(&[0; 4], None)];
        let range =
            |piece, offset| Descriptor::Buffer(Range { piece, memory: 1, placement: Placement::Host, offset, size: 8 });
        let image = Image { piece: 2, format: 37, extent: [1; 3], layers: 1, levels: 1 };
        let descriptors = [range(0, 64), range(1, 68), Descriptor::Image { image, sampler: Some(sampler) }];
        let bindings =
            (0..).zip(descriptors).map(|(binding, only)| Binding { set: 0, binding, descriptors: vec![only] });
        let snapshot = Snapshot { bindings: bindings.collect(), addresses: Vec::new(), pieces };
        self.journal.add(Event::Saved { launch: 0, ms: None, snapshot });
    }

    fn recording(&mut self) -> Recording {
        Recording { has_instance: true, journals: vec![std::mem::take(&mut self.journal)] }
    }
}

#[test]
fn padding_tells_no_kernels_apart_and_many_values_make_one() {
    let mut made = Made::new();
    for (count, padding, ms) in [(1, 0, 1.0), (1, 9, 2.0), (2, 0, 9.0)] {
        made.dispatch(count, padding, ms);
    }
    let recording = made.recording();
    let found: Vec<_> =
        kernels::of(&recording, &made.store).iter().map(|kernel| (kernel.dispatches, kernel.share)).collect();
    assert_eq!(found, [(1, Some(0.75)), (2, Some(0.25))]);

    for (variants, expected) in [(MOST_VARIANTS, MOST_VARIANTS), (MOST_VARIANTS + 1, 1)] {
        for count in 0..variants {
            made.dispatch(count as u32, 0, 1.0);
        }
        assert_eq!(kernels::of(&made.recording(), &made.store).len(), expected);
    }
}

#[test]
fn ranges_that_overlap_become_one_buffer_of_the_type_that_is_written() {
    let mut made = Made::new();
    made.dispatch(1, 0, 1.0);
    made.save(PLAIN);
    let recording = made.recording();
    let written = experiment::write(&kernels::of(&recording, &made.store)[0], "a\nb", &made.store).unwrap();
    let contents: Vec<_> = written.needed[1..].iter().map(|needed| made.store.read(&needed.name).unwrap()).collect();
    assert_eq!(contents, [b"aaaabbbbcccc", b"aaaaddddcccc"]);
    let table: toml::Table = written.text.parse().unwrap();
    assert_eq!(table["buffers"]["A"]["type"].as_str(), Some("f32"));
    assert_eq!(table["buffers"]["A"]["memory"].as_str(), Some("host"));
    assert_eq!(table["measure"]["queue"].as_str(), Some("compute"));
    assert_eq!(table["kernel"]["bind"]["1"]["offset"].as_integer(), Some(4));
    assert_eq!(table["kernel"]["spec"]["4"].as_str(), Some("spec_4"));
    assert_eq!(table["images"]["picture"]["address"].as_str(), Some("mirror"));
    assert!(table["images"]["picture"].get("init").is_none());
}

#[test]
fn a_sampler_that_an_experiment_cannot_have_is_a_reason() {
    for (sampler, reason) in [
        (Sampler { is_special: true, ..PLAIN }, "compares"),
        (Sampler { minifies_linearly: false, ..PLAIN }, "linear in some respects"),
        (Sampler { address_modes: [0, 1, 0], ..PLAIN }, "several address modes"),
        (Sampler { address_modes: [3; 3], ..PLAIN }, "opaque border"),
    ] {
        let mut made = Made::new();
        made.dispatch(1, 0, 1.0);
        made.save(sampler);
        let recording = made.recording();
        let error =
            experiment::write(&kernels::of(&recording, &made.store)[0], "a", &made.store).err().unwrap().to_string();
        assert!(error.starts_with("binding 0.2") && error.contains(reason), "{error}");
    }
}

#[test]
fn a_journal_that_is_cut_off_keeps_its_whole_lines() {
    let folder = tempfile::tempdir().unwrap();
    let first = serde_json::to_string(&Event::Device { name: "gpu".into(), is_software: false }).unwrap();
    std::fs::write(folder.path().join("1-0").with_extension(JOURNAL_EXTENSION), format!("{first}\n{{\"Laun")).unwrap();
    let journal = Recording::read(folder.path()).unwrap().journals.remove(0);
    assert!(journal.device == "gpu" && journal.ending.is_some());
}

fn value_of(item: &toml::Value) -> crate::expr::Value {
    use crate::expr::Value;
    match item {
        toml::Value::Integer(integer) => Value::Int((*integer).into()),
        toml::Value::Float(float) => Value::Float(*float),
        toml::Value::String(digits) => Value::Int(digits.parse().unwrap()),
        toml::Value::Array(items) => Value::List(items.iter().map(value_of).collect()),
        toml::Value::Table(entries) => {
            Value::Table(entries.iter().map(|(name, item)| (name.clone(), value_of(item))).collect())
        }
        other => panic!("{other}"),
    }
}

#[test]
fn push_constants_are_written_back_as_they_were_read() {
    let shader = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        struct Pair { int a; float b; };
        layout(push_constant) uniform P { layout(row_major) mat2 m; uint64_t wide; Pair pairs[2]; f16vec2 half2; i16vec2 small; double d; };
        layout(binding = 0) buffer B { float x; };
        void main() { x = m[0].x; }";
    let module = Compiler::new(None).built_in(shader, Stage::Compute).unwrap();
    let block = module.reflection.interface(&Specialisation::new()).unwrap().push.clone().unwrap();
    // No float then has all its exponent's bits set: a NaN does not keep its own.
    let bytes = prop::collection::vec(any::<u8>().prop_map(|byte| byte & 0xf7), block.size as usize);
    let config = ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(bytes in bytes)| {
        let lines = Speller { bytes: &bytes, addresses: BTreeMap::new(), has_stray_pointer: false }.push_lines(&block);
        let table: toml::Table = lines.join("\n").parse().unwrap();
        let mut written = Vec::new();
        block.write(&value_of(&table["push"]), 0, &mut written).unwrap();
        prop_assert_eq!(written, bytes);
    });
}
