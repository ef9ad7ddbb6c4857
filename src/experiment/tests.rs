use super::*;
use crate::device::Device;
use crate::support::error::Result;
use crate::support::text::joined;
use proptest::prelude::*;
use std::sync::Arc;

fn space(sweep: &str, settings: &[&str], device: Device) -> Result<Space> {
    let text = format!("[kernel]\ncode = ''\n[sweep]\n{sweep}");
    let settings = settings.iter().map(ToString::to_string).collect();
    let experiment =
        Experiment::parse(ExperimentFile { path: "test.toml".into(), text, settings, ..ExperimentFile::default() })?;
    Space::new(Arc::new(experiment), Arc::new(device), MOST_SWEPT_POINTS)
}

fn points(sweep: &str, settings: &[&str]) -> String {
    let space = space(sweep, settings, Device::generic()).unwrap();
    joined(space.selected(None).map(|point| space.point(point.unwrap().index).describe()), "; ")
}

#[test]
fn every_form_of_axis() {
    for (sweep, expected) in [
        ("a = [1, 2]\nb = ['x', 'y']", "a=1 b=x; a=1 b=y; a=2 b=x; a=2 b=y"),
        ("n = { from = 10, to = 0, step = -5 }", "n=10; n=5; n=0"),
        ("n = { from = 0.1, to = 0.3, step = 0.1 }", "n=0.1; n=0.2; n=0.3"),
        ("n = { from = 10, to = '10**3', factor = 10 }", "n=10; n=100; n=1000"),
        ("n = { from = 4, to = 1, factor = 0.5 }", "n=4; n=2; n=1"),
        ("shape = [[32, 4, 1]]", "shape=32x4x1"),
        ("case = [{ t = 'f', s = 4 }, { s = 8, t = 'd' }]\nwhere = ['case.s > 4']", "case.s=8 case.t=d"),
        ("n = { each = 'device.subgroup_sizes' }", "n=32"),
    ] {
        assert_eq!(points(sweep, &[]), expected);
    }
}

#[test]
fn set_replaces_an_axis() {
    for (setting, expected) in
        [("s=[8,8]", "s=8x8"), ("s=8x8", "s=8x8"), ("s=[[1],[2]]", "s=1; s=2"), ("s=a b", "s=a b")]
    {
        assert_eq!(points("s = [[32, 4]]", &[setting]), expected);
    }
}

#[test]
fn bad_files_are_refused_with_their_place_and_cause() {
    for (sweep, expected) in [
        ("n = { from = 1, to = 5, step = 0 }", "test.toml:4: axis `n`: `step` cannot be zero"),
        ("n = { from = 1, to = 5, factor = 1 }", "`factor` cannot be 1"),
        ("n = []", "is empty"),
        ("n = { from = 5, to = 1 }", "is empty"),
        ("n = [1, 1]", "listed twice"),
        ("case = [{ a = 1, b = 2 }, { b = 2, a = 1 }]", "listed twice"),
        ("case = [{ a = 1 }, { a = 1.0 }]", "listed twice"),
        ("n = { from = 0, to = 1000000 }", "limit of 1,000,000 points"),
        ("n = { form = 1 }", "did you mean `from`"),
        ("count = [1]\nwhere = ['cuont > 1']", "test.toml:5: unknown name `cuont`; did you mean `count`"),
        ("status = [1]", "reserved"),
        ("[params]\na = 'b'\nb = 'a'", "circular parameters: a → b → a"),
        ("[params]\nt = 'float'", "\"'float'\""),
        (&format!("n = {}1{}", "[".repeat(70), "]".repeat(70)), "64 levels"),
    ] {
        let error = space(sweep, &[], Device::generic()).err().expect(sweep).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn only_its_own_keys_make_a_pass_vary() {
    let varies = |kernel: &str| {
        let text = format!("[sweep]\npass = [1, 2]\nwhere = 'pass > 1'\n[kernel]\n{kernel}");
        Experiment::parse(ExperimentFile { text, ..ExperimentFile::default() }).unwrap().passes[0].varies
    };
    assert!(!varies("code = ''"));
    assert!(varies("code = ''\npush = ['pass']"));
}

/// The indices of a shard's points, on a device with this limit.
fn shard_points(sweep: &str, shard: Shard, max_invocations: u32) -> Vec<u64> {
    let space = space(sweep, &[], Device { max_invocations, ..Device::generic() }).unwrap();
    let selected = space.selected(Some(shard)).map(Result::unwrap);
    selected.filter(|point| point.in_shard).map(|point| point.index).collect()
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn ranges_hold_both_ends(from in -50..50i32, steps in 0..30i32, step in 1..9i32, beyond in 0..9i32) {
        let to = from + steps * step + beyond % step;
        let sweep = format!("n = {{ from = {from}, to = {to}, step = {step} }}");
        let expected = (0..=steps).map(|position| format!("n={}", from + position * step));
        prop_assert_eq!(points(&sweep, &[]), joined(expected, "; "));
    }

    #[test]
    fn shards_are_even_and_the_same_on_every_device(a in 1..12u64, b in 1..12u64, count in 1..7u64, limit in 1..12u32) {
        let axes = format!("a = {{ from = 1, to = {a} }}\nb = {{ from = 1, to = {b} }}");
        let sweep = format!("{axes}\nwhere = ['a <= device.max_invocations', '(a + b) % 3']");
        let shards: Vec<_> = (1..=count).map(|index| shard_points(&sweep, Shard { index, count }, 100)).collect();
        let mut all = shards.concat();
        all.sort();
        let passing: Vec<_> = (0..a * b).filter(|index| (index / b + index % b + 2) % 3 != 0).collect();
        prop_assert_eq!(all, passing);
        prop_assert!(shards.iter().all(|shard| shard.len().abs_diff(shards[0].len()) <= 1));
        let on_a_smaller_device = shard_points(&sweep, Shard { index: 1, count }, limit);
        prop_assert!(on_a_smaller_device.iter().all(|index| shards[0].contains(index)));
    }
}
