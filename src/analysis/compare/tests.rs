use super::*;
use crate::analysis::fixture::{With, file, row};
use crate::results::Sizing;

/// Makes limits that a cell can hit exactly: 1.25 and 0.8. Half of it makes 1.125 and 0.888…
const THRESHOLD_PCT: f64 = 25.0;

const RULES: Rules = Rules { threshold_pct: THRESHOLD_PCT, across_devices: false, is_strict: false };

/// The rows outlive the test, so that a case can be one expression.
fn compare(old: &[Row], new: &[Row]) -> Comparison<'static> {
    Comparison::new(old.to_vec().leak(), new.to_vec().leak(), RULES).unwrap()
}

fn timed(low: f64, time: f64, high: f64) -> Row {
    row("1", Status::Ok).with(Column::TimeLowMs, low).with(Column::TimeMs, time).with(Column::TimeHighMs, high)
}

/// The verdict on a new time and its interval, where the old time was exactly 1.
fn verdict(low: f64, time: f64, high: f64) -> Verdict {
    let comparison = compare(&[timed(1.0, 1.0, 1.0)], &[timed(low, time, high)]);
    let verdict = comparison.matched[0].verdict;
    assert_eq!(comparison.is_regression(), verdict == Verdict::Slower);
    assert!(comparison.conclusion().ends_with(&format!(": 1 {verdict}")));
    verdict
}

#[test]
fn slower_is_past_the_threshold_with_its_interval_past_half_of_it() {
    assert_eq!(verdict(1.126, 1.251, 1.3), Verdict::Slower);
    assert_eq!(verdict(1.126, 1.25, 1.3), Verdict::Unclear);
    assert_eq!(verdict(1.124, 1.251, 1.3), Verdict::Unclear);
    assert_eq!(verdict(1.125, 2.0, 2.0), Verdict::Unclear);
}

#[test]
fn faster_is_the_reciprocal_of_slower() {
    assert_eq!(verdict(0.7, 0.799, 0.888), Verdict::Faster);
    assert_eq!(verdict(0.7, 0.8, 0.888), Verdict::Unclear);
    assert_eq!(verdict(0.7, 0.799, 0.889), Verdict::Unclear);
}

#[test]
fn same_has_its_whole_interval_within_the_threshold() {
    assert_eq!(verdict(0.801, 1.1, 1.249), Verdict::Same);
    assert_eq!(verdict(1.25, 1.25, 1.25), Verdict::Same);
    assert_eq!(verdict(0.8, 0.8, 0.8), Verdict::Same);
    assert_eq!(verdict(0.799, 1.1, 1.249), Verdict::Unclear);
    assert_eq!(verdict(0.801, 1.1, 1.251), Verdict::Unclear);
}

#[test]
fn only_the_very_same_time_is_the_same_however_noisy() {
    assert_eq!(verdict(0.5, 1.0, 2.0), Verdict::Same);
    assert_eq!(verdict(0.5, 1.00001, 2.0), Verdict::Unclear);
}

#[test]
fn the_interval_takes_in_the_noise_of_both_sides() {
    let comparison = compare(&[timed(0.5, 1.0, 2.0)], &[timed(1.0, 2.0, 4.0)]);
    assert_eq!(comparison.matched[0].cells(), ["e n=1", "1 ms", "2 ms", "2.000", "0.500 to 8.000", "unclear"]);
}

#[test]
fn times_are_divided_by_declared_work_or_by_invocations_that_the_runner_chose() {
    let ratio = |column, sizing: Sizing| {
        let old = timed(1.0, 1.0, 1.0).with(column, 10.0);
        let new = timed(2.0, 2.0, 2.0).with(column, 40.0).with(Column::Sizing, sizing);
        compare(&[old], &[new]).matched[0].ratio.describe()
    };
    assert_eq!(ratio(Column::Flops, Sizing::Fixed), "0.500 (per flop)");
    assert_eq!(ratio(Column::Ops, Sizing::Fixed), "0.500 (per op)");
    assert_eq!(ratio(Column::Bytes, Sizing::Fixed), "0.500 (per byte)");
    assert_eq!(ratio(Column::Invocations, Sizing::Auto), "0.500 (per invocation)");
    assert_eq!(ratio(Column::Invocations, Sizing::Fixed), "2.000");
}

/// Checks what is said of a point with these statuses. None stands for no row.
#[track_caller]
fn assert_change(old: Option<Status>, new: Option<Status>, change: Option<Change>, conclusion: &str) {
    let side = |status: Option<Status>| {
        let mut rows = vec![row("steady", Status::Ok)];
        if let Some(status) = status {
            rows.push(row("1", status));
        }
        rows
    };
    let comparison = compare(&side(old), &side(new));
    let changes: Vec<Change> = comparison.changed.iter().map(|point| point.change).collect();
    assert_eq!(changes, change.as_slice());
    assert_eq!(comparison.conclusion(), conclusion);
}

const HARMLESS: &str = "No regression: 1 same";
const FAILS: &str = "Regression: 1 same, a point now fails";

#[test]
fn a_point_that_appears_is_a_regression_only_if_it_fails() {
    assert_change(None, Some(Status::Ok), Some(Change::Appeared), HARMLESS);
    assert_change(None, Some(Status::Suspect), Some(Change::Appeared), HARMLESS);
    assert_change(None, Some(Status::Skipped), Some(Change::Appeared), HARMLESS);
    assert_change(None, Some(Status::Wrong), Some(Change::Appeared), FAILS);
}

#[test]
fn a_point_that_is_no_longer_ok_is_a_regression_unless_it_is_skipped() {
    assert_change(Some(Status::Ok), Some(Status::Suspect), Some(Change::NoLongerOk), FAILS);
    assert_change(Some(Status::Ok), Some(Status::Crashed), Some(Change::NoLongerOk), FAILS);
    assert_change(Some(Status::Ok), Some(Status::Skipped), Some(Change::NoLongerOk), HARMLESS);
}

#[test]
fn another_status_is_a_regression_only_if_the_point_did_not_fail_before() {
    assert_change(Some(Status::Wrong), Some(Status::Ok), Some(Change::OtherStatus), HARMLESS);
    assert_change(Some(Status::Wrong), Some(Status::Crashed), Some(Change::OtherStatus), HARMLESS);
    assert_change(Some(Status::Skipped), Some(Status::Crashed), Some(Change::OtherStatus), FAILS);
    assert_change(Some(Status::Suspect), Some(Status::Wrong), Some(Change::OtherStatus), FAILS);
    assert_change(Some(Status::Wrong), Some(Status::Wrong), None, HARMLESS);
    assert_change(Some(Status::Suspect), Some(Status::Suspect), None, HARMLESS);
}

#[test]
fn a_point_that_vanishes_is_no_regression() {
    assert_change(Some(Status::Ok), None, Some(Change::Vanished), HARMLESS);
    assert_change(Some(Status::Wrong), None, Some(Change::Vanished), HARMLESS);
}

#[test]
fn changes_are_listed_by_kind_and_no_match_at_all_is_a_regression() {
    let old = [row("1", Status::Ok), row("2", Status::Ok), row("3", Status::Wrong)];
    let new = [row("2", Status::Wrong).with(Column::Reason, "off"), row("3", Status::Ok), row("4", Status::Ok)];
    let comparison = compare(&old, &new);
    assert!(comparison.is_regression());
    let expected =
        "appeared: e n=4: ok\nchanged status: e n=3: ok\nno longer ok: e n=2: wrong: off\nvanished: e n=1\n\nNothing";
    assert!(comparison.render(Style::Plain).starts_with(expected));
    assert!(comparison.render(Style::Markdown).starts_with("- **appeared**: e n=4: ok\n"));
}

#[test]
fn a_side_that_holds_a_point_twice_is_refused() {
    let twice = file([row("1", Status::Ok), row("1", Status::Ok)]);
    let error = Comparison::new(&[], &twice, RULES).unwrap_err().render();
    assert!(error.contains("the new results hold e n=1 twice") && error.contains("runner merge"), "{error}");

    let two_devices = file([row("1", Status::Ok), row("1", Status::Ok).with(Column::Device, "other")]);
    assert_eq!(compare(&two_devices, &two_devices).matched[1].name, "e n=1 on other");
    let error = Comparison::new(&two_devices, &[], Rules { across_devices: true, ..RULES }).unwrap_err().render();
    assert!(error.contains("the old results hold e n=1 twice") && error.contains("--device"), "{error}");
}

fn point(axis_cell: &str, id: &str, time: f64) -> Row {
    row(axis_cell, Status::Ok).with(Column::PointId, id).with(Column::TimeMs, time)
}

#[test]
fn points_whose_keys_fold_together_are_matched_exactly_first() {
    for [first, second] in [["TRUE", "true"], ["0.1000000000000001", "0.1000000000000002"]] {
        let old = file([point(first, "pa", 1.0), point(second, "pb", 5.0)]);
        let reordered = file([point(second, "pc", 5.1), point(first, "pd", 1.1)]);
        assert_eq!(compare(&old, &reordered).conclusion(), "No regression: 2 same");

        let one_of_them = [point(second, "pc", 5.1)];
        let ending = format!("vanished: e n={first}\n\nNo regression: 1 same");
        assert!(compare(&old, &one_of_them).render(Style::Plain).ends_with(&ending));
        let ending = format!("appeared: e n={first}: ok\n\nNo regression: 1 same");
        assert!(compare(&one_of_them, &old).render(Style::Plain).ends_with(&ending));
    }
}

#[test]
fn a_cell_that_a_spreadsheet_respelt_still_matches() {
    assert_eq!(compare(&[point("TRUE", "pa", 1.0)], &[point("true", "pb", 2.0)]).conclusion(), "Regression: 1 slower");

    let original = file([point("TRUE", "pa", 1.0), point("true", "pb", 5.0)]);
    let saved_and_sorted = file([
        point("TRUE", "pb", 5.0).with(Column::PointNumber, 2u32),
        point("TRUE", "pa", 1.0).with(Column::PointNumber, 1u32),
    ]);
    assert_eq!(compare(&original, &saved_and_sorted).conclusion(), "No regression: 2 same");
}

#[test]
fn an_unsteady_device_or_another_pace_makes_a_change_unclear() {
    let paced = |time, pace_ms, unsteady_pct| {
        timed(time, time, time).with(Column::PaceMs, pace_ms).with(Column::UnsteadyPct, unsteady_pct)
    };
    let judged = |new: Row| {
        let comparison = compare(&[paced(1.0, 1.0, 2.0)], &[new]);
        (comparison.matched[0].verdict, comparison.render(Style::Plain).contains("`runner ab`"))
    };
    assert_eq!(judged(paced(1.7, 1.02, 2.0)), (Verdict::Slower, false));
    assert_eq!(judged(paced(1.7, 1.5, 0.0)), (Verdict::Unclear, true));
    assert_eq!(judged(paced(1.7, 1.0, 80.0)), (Verdict::Unclear, true));
    assert_eq!(judged(paced(20.0, 1.8, 80.0)), (Verdict::Slower, false));
    assert_eq!(judged(paced(1.7, 1.8, 0.0).with(Column::Driver, "newer")), (Verdict::Slower, false));
}

#[test]
fn other_parameters_compilers_and_drivers_are_named() {
    let with = |params: &str, compiler: &str| {
        timed(1.0, 1.0, 1.0).with(Column::Params, params).with(Column::Compiler, compiler)
    };
    let text = |new| compare(&[with("n=65536; gone=1", "shaderc 10")], &[new]).render(Style::Plain);
    let changed = text(with("n=4096; new=2", "shaderc 11"));
    assert!(changed.contains("the parameters differ: n was 65536 and is 4096."), "{changed}");
    assert!(changed.contains("the compiler differs: it was shaderc 10 and is shaderc 11"), "{changed}");
    assert!(!text(with("", "")).contains("differ"));
}

#[test]
fn a_ceiling_is_judged_by_its_value() {
    let peak = |unit: &str, value: f64| {
        let row = row("1", Status::Ok).under(&Header::of_peaks()).with(Column::Axes, "test").with(Column::Test, "t");
        row.with(Column::Unit, unit).with(Column::Value, value)
    };
    for (unit, expected) in [("us", Verdict::Slower), ("GB/s", Verdict::Faster)] {
        assert_eq!(compare(&[peak(unit, 20.0)], &[peak(unit, 40.0)]).matched[0].verdict, expected);
    }
}

#[test]
fn under_strict_a_point_may_not_vanish_or_be_skipped() {
    let old = file([row("1", Status::Ok), row("2", Status::Ok), row("3", Status::Skipped)]);
    let fails = |second: Option<Status>| {
        let new = file(
            [row("1", Status::Ok), row("3", Status::Skipped)].into_iter().chain(second.map(|status| row("2", status))),
        );
        [false, true]
            .map(|is_strict| Comparison::new(&old, &new, Rules { is_strict, ..RULES }).unwrap().is_regression())
    };
    assert_eq!(
        [None, Some(Status::Skipped), Some(Status::Ok)].map(fails),
        [[false, true], [false, true], [false, false]]
    );
}
