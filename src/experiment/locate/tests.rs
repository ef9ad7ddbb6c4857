use super::Located::{Gone, InSweep, LeftOut, Unlisted};
use super::*;
use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, MOST_SEARCHED_POINTS};
use proptest::prelude::*;
use std::sync::Arc;

fn space(sweep: &str, settings: &[&str], filters: &[&str]) -> Space {
    let source = ExperimentFile {
        path: "test.toml".into(),
        text: format!("[kernel]\ncode = ''\n[sweep]\n{sweep}"),
        settings: settings.iter().map(ToString::to_string).collect(),
        filters: filters.iter().map(ToString::to_string).collect(),
    };
    let experiment = Arc::new(Experiment::parse(source).unwrap());
    Space::new(experiment, Arc::new(Device::generic()), MOST_SEARCHED_POINTS).unwrap()
}

/// The cells of a row that is written as `a=1,b=2`.
fn cells(row: &str) -> Vec<(String, String)> {
    let pairs = row.split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(column, cell)| (column.into(), cell.into())).collect()
}

fn assert_located(space: &Space, rows: &[(&str, Located)]) {
    let locator = Locator::new(space);
    for &(row, expected) in rows {
        assert_eq!(locator.locate(&cells(row)), expected, "{row:?}");
        assert_eq!(locator.point(&cells(row)).is_none(), expected == Gone, "{row:?}");
    }
}

/// The axis values with their types and the order of their keys, which `==` passes over.
fn exactly(point: &Point) -> String {
    format!("{:?}", point.axis_values().collect::<Vec<_>>())
}

#[test]
fn a_row_needs_the_same_axes() {
    let space = space("a = [1, 2]\nc = [{ t = 'f', s = 4 }, { s = 8, t = 'd' }]\n[params]\np = 1", &[], &[]);
    assert_located(
        &space,
        &[
            ("a=2,c.t=f,c.s=4", InSweep(2)),
            ("c.t=d,a=1,c.s=8", InSweep(1)),
            ("a=3,c.t=f,c.s=4", Unlisted),
            ("a=1,c.t=f,c.s=8", Unlisted),
            ("a=1,c.t=f", Gone),
            ("c.t=f,c.s=4", Gone),
            ("a=1,c.t=f,c.s=4,p=1", Gone),
            ("a=1,c.t=f,c.s=4,other=1", Gone),
            ("", Gone),
        ],
    );
}

#[test]
fn only_the_command_line_leaves_a_point_out() {
    let sweep = "a = [0, 1, 2, 3]\nb = [1, 2]\nwhere = ['6 // a != 2', 'b < 9']";
    assert_located(
        &space(sweep, &["b=2"], &["a > 1"]),
        &[
            ("a=2,b=2", InSweep(2)),
            ("a=1,b=2", LeftOut),
            ("a=2,b=1", LeftOut),
            ("a=2,b=5", LeftOut),
            ("a=2,b=9", Gone),
            ("a=2,b.key=1", Gone),
            ("a=3,b=2", Gone),
            ("a=0,b=2", Gone),
            ("a=4,b=1", Unlisted),
        ],
    );
}

#[test]
fn cells_match_exactly_or_as_a_spreadsheet_saves_them() {
    let sweep = r#"a = [false, 'true', 'TRUE', 0.12345678901234568, ' ', "x\r\ny\rz"]"#;
    assert_located(
        &space(sweep, &[], &[]),
        &[
            ("a=FALSCH", InSweep(0)),
            ("a=true", InSweep(1)),
            ("a=TRUE", InSweep(2)),
            ("a=0.123456789012346", InSweep(3)),
            ("a=", InSweep(4)),
            ("a=x\ny\nz", InSweep(5)),
        ],
    );
}

#[test]
fn a_range_is_solved_and_not_listed() {
    assert_located(
        &space("n = { from = 2999999999999, to = 0, step = -3 }", &[], &[]),
        &[
            ("n=2", InSweep(999_999_999_999)),
            ("n=3", Unlisted),
            ("n=-1", Unlisted),
            ("n=3000000000002", Unlisted),
            ("n=x", Unlisted),
        ],
    );
    assert_located(
        &space("n = { from = 0.1, to = 1e11, step = 0.1 }", &[], &[]),
        &[
            ("n=0.3", InSweep(2)),
            ("n=99999999999.9", InSweep(999_999_999_998)),
            ("n=0.35", Unlisted),
            ("n=NaN", Unlisted),
        ],
    );
}

#[test]
fn a_point_left_out_has_the_values_that_its_run_had() {
    for (sweep, then, now) in [
        ("a = [2.0, 3]", "a=2.0", "a=3"),
        ("a = [{ t = 'f', s = 4 }, { s = 8, t = 'd' }]", "a={ s = 8, t = 'd' }", "a={ t = 'f', s = 4 }"),
        ("a = [{ t = 'f', s = 4 }]", "a={ t = '7', s = 2 }", "a={ t = 'h', s = 1 }"),
        ("a = { from = 1, to = 3 }", "a=7", "a=1"),
        ("a = [1]", "a=2.5", "a=1"),
        ("a = [0.5]", "a=2.0", "a=1.5"),
        ("a = [true]", "a=false", "a=true"),
        ("a = [[32, 4, 1]]", "a=8x4x1", "a=2x2x2"),
        ("a = [[32, 4, 1]]", "a=max", "a=2x2x2"),
        ("a = ['x']", "a=8x4", "a=y"),
        ("a = ['auto']", "a=16", "a=['auto', 4]"),
    ] {
        let earlier = space(sweep, &[then], &[]);
        let later = space(sweep, &[now, now], &[]);
        let locator = Locator::new(&later);
        let row = earlier.point(0).cells();
        assert_eq!(locator.locate(&row), LeftOut, "{then}");
        assert_eq!(exactly(&locator.point(&row).unwrap()), exactly(&earlier.point(0)));
    }
}

#[test]
fn an_axis_that_the_device_leaves_empty_makes_one_point() {
    let space = space("a = [1]\nn = { from = 'device.max_invocations', to = 0 }\nwhere = 'n > 1'", &[], &[]);
    assert_eq!(Locator::new(&space).locate(&space.point(0).cells()), InSweep(0));
    assert_located(&space, &[("a=1,n=2", Unlisted), ("a=1,n=1", Gone)]);
}

fn any_axis() -> impl Strategy<Value = String> {
    let listed = vec!["1", "2.0", "0.1", "true", "'TRUE'", "''", "' '", "'a=b'", "[8, 4]", "1e-9", "1e30"];
    let linked = vec!["{ t = 'f', s = 4 }", "{ s = 4, t = 'd' }", "{ t = 'f', s = [2, 2] }"];
    let list_of = |values| prop::sample::subsequence(values, 1..4).prop_map(|some| format!("[{}]", some.join(", ")));
    prop_oneof![
        list_of(listed),
        list_of(linked),
        (-9..9, 1..4).prop_map(|(to, step)| format!("{{ from = 9, to = {to}, step = -{step} }}")),
        (-1.0..1.0, 0.3..0.9).prop_map(|(from, step)| format!("{{ from = {from:?}, to = 1, step = {step:?} }}")),
        (1..9, 1.5..4.0).prop_map(|(from, factor)| format!("{{ from = {from}, to = 30, factor = {factor:?} }}")),
    ]
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn every_point_is_found_again_from_its_cells(a in any_axis(), b in any_axis(), c in any_axis()) {
        let sweep = format!("a = {a}\nb = {b}\nc = {c}");
        let whole = space(&sweep, &[], &[]);
        let narrowed = space(&sweep, &["b='other'"], &[]);
        let in_whole = Locator::new(&whole);
        let in_narrowed = Locator::new(&narrowed);
        for index in 0..whole.size() {
            let point = whole.point(index);
            let mut row = point.cells();
            row.reverse();
            prop_assert_eq!(in_whole.locate(&row), InSweep(index));
            prop_assert_eq!(exactly(&in_whole.point(&row).unwrap()), exactly(&point));
            prop_assert_eq!(in_narrowed.locate(&row), LeftOut);
            prop_assert_eq!(exactly(&in_narrowed.point(&row).unwrap()), exactly(&point));
        }
    }
}
