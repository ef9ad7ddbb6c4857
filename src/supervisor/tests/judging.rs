//! What only a whole sweep shows: drift, and time that does not grow.

use super::{Command, Folder, forbidden};
use crate::device::DeviceType;
use crate::results::Column;
use crate::supervisor::scripted::{Act, FLOOR_MS, Script, value};
use proptest::prelude::*;

/// Runs points of a second each on a device that gets slower by `factor` after the first, and returns their notes.
fn notes_after_slowing(kind: DeviceType, points: u32, first_ms: f64, factor: f64) -> Vec<String> {
    let mut times = [first_ms].into_iter();
    let script = Script::new(move |_| Act::Time(times.next().unwrap_or(first_ms * factor)));
    script.devices.borrow_mut()[0].kind = kind;
    let folder = Folder::new();
    folder.run(&Command::sweeping(&format!("n = {{ from = 1, to = {points} }}")), &script).unwrap();
    let mut notes: Vec<String> = folder.rows().iter().map(|row| row.text(Column::Notes).into()).collect();
    notes.dedup();
    notes.retain(|note| !note.is_empty());
    assert_eq!(notes, *script.warnings.borrow());
    notes
}

#[test]
fn a_device_that_changes_its_pace_during_a_long_sweep_is_noted_on_every_row() {
    let drifted =
        |percent: &str| [format!("the device drifted during the sweep: an early point took {percent}% at the end")];
    assert_eq!(notes_after_slowing(DeviceType::Discrete, 6, 1.0, 1.03), drifted("+3.0"));
    assert_eq!(notes_after_slowing(DeviceType::Discrete, 6, 1.0, 0.97), drifted("-3.0"));
    assert_eq!(notes_after_slowing(DeviceType::Cpu, 6, 1.0, 1.25), drifted("+25.0"));
}

#[test]
fn a_small_change_a_short_sweep_or_an_unfit_point_is_no_drift() {
    for (kind, points, first_ms, factor) in [
        (DeviceType::Discrete, 6, 1.0, 1.01),
        (DeviceType::Cpu, 6, 1.0, 1.15),
        (DeviceType::Discrete, 5, 1.0, 2.0),
        (DeviceType::Discrete, 6, FLOOR_MS, 2.0),
        (DeviceType::Discrete, 6, 300.0, 2.0),
    ] {
        assert!(notes_after_slowing(kind, points, first_ms, factor).is_empty(), "{kind} {points} {first_ms} {factor}");
    }
}

const SCALING: &str = "n = [1, 2, 4]\n[measure]\nscales_with = 'n'";

#[test]
fn resuming_a_finished_sweep_judges_nothing_again() {
    for (time_ms, statuses) in [(2.0 * FLOOR_MS, ["1 ok", "2 ok", "4 ok"]), (1.0, ["1 ok", "2 suspect", "4 suspect"])] {
        let folder = Folder::new();
        folder.run(&Command::sweeping(SCALING), &Script::new(move |_| Act::Time(time_ms))).unwrap();
        assert_eq!(folder.statuses(), statuses);
        let before = folder.bytes();
        folder.run(&Command::sweeping(SCALING).resumed(), &forbidden()).unwrap();
        assert!(folder.bytes() == before && folder.history().is_empty());
    }
}

#[test]
fn a_series_that_a_resume_completes_is_judged_as_one_run_would_judge_it() {
    for (time_ms, statuses) in [(2.0 * FLOOR_MS, ["1 ok", "2 ok", "4 ok"]), (1.0, ["1 ok", "2 suspect", "4 suspect"])] {
        let folder = Folder::new();
        let dying = move |point: &crate::experiment::Point| match value(point, "n") {
            4.0 => Act::FindDeviceBroken,
            _ => Act::Time(time_ms),
        };
        let first_part =
            Command { shard: Some(crate::experiment::Shard { index: 1, count: 1 }), ..Command::sweeping(SCALING) };
        folder.run(&first_part, &Script::new(dying)).unwrap();
        assert_eq!(folder.statuses(), ["1 ok", "2 ok", "4 error"]);
        folder.run(&Command::sweeping(SCALING).resumed(), &Script::new(move |_| Act::Time(time_ms))).unwrap();
        assert_eq!(folder.statuses(), statuses);
    }
}

#[test]
fn a_series_is_judged_though_another_goes_further() {
    let folder = Folder::new();
    let sweep = format!("kind = [0, 1]\nwhere = ['kind == 0 or n < 4']\n{SCALING}");
    let script = Script::new(|point| Act::Time(if value(point, "kind") == 0.0 { value(point, "n") } else { 1.0 }));
    folder.run(&Command::sweeping(&sweep), &script).unwrap();
    let are_ok: Vec<bool> = folder.rows().iter().map(|row| row.is_ok()).collect();
    assert_eq!(are_ok, [true, true, true, true, false]);
}

#[test]
fn a_mark_is_lifted_once_a_longer_sweep_shows_the_series_to_grow() {
    let folder = Folder::new();
    let script = Script::new(|point| Act::Time(1.0 + value(point, "n") / 1000.0));
    folder.run(&Command::sweeping(SCALING), &script).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 suspect", "4 suspect"]);
    let counts = folder.run(&Command::sweeping(&SCALING.replace("4]", "4, 9000]")).resumed(), &script).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 ok", "4 ok", "9000 ok"]);
    assert_eq!(counts.to_string(), "4 ok");
}

/// Which rows of a series are `ok` when its true times are multiplied by each of `noise` in turn, and how many points were timed.
fn judged(amounts: &[f64], time_ms: impl Fn(f64) -> f64 + 'static, noise: Vec<f64>) -> (Vec<bool>, usize) {
    let mut noise = noise.into_iter().cycle();
    let script = Script::new(move |point| Act::Time(time_ms(value(point, "n")) * noise.next().unwrap()));
    let folder = Folder::new();
    let counts =
        folder.run(&Command::sweeping(&format!("n = {amounts:?}\n[measure]\nscales_with = 'n'")), &script).unwrap();
    let is_ok: Vec<bool> = folder.rows().iter().map(|row| row.is_ok()).collect();
    assert_eq!(counts.of(crate::results::Status::Ok), is_ok.iter().filter(|is_ok| **is_ok).count() as u64);
    (is_ok, script.delivered_ms.borrow().len())
}

#[test]
fn only_a_series_in_doubt_is_timed_again_and_twice_where_the_visits_agree() {
    assert_eq!(judged(&[1.0, 2.0], |n| n, vec![1.0]), (vec![true, true], 2));
    assert_eq!(judged(&[1.0, 2.0], |_| 1.0, vec![1.0]), (vec![true, false], 6 + 1), "the last is the check for drift");
}

#[test]
fn a_mark_that_a_disturbance_made_is_lifted() {
    let mut noise = vec![1.0; 100];
    noise[2] = 2.0;
    assert_eq!(judged(&[1.0, 2.0, 4.0, 8.0], |n| n, noise).0, [true; 4]);
}

/// A busy machine: a little jitter on every point, and every seventh or so takes up to three times as long.
fn disturbances() -> impl Strategy<Value = Vec<f64>> {
    let seven = (prop::collection::vec(1.0..1.04f64, 7), 0..7usize, 1.0..3.0f64);
    prop::collection::vec(seven, 12).prop_map(|sevens| {
        let mut noise = Vec::new();
        for (mut jitter, position, factor) in sevens {
            jitter[position] *= factor;
            noise.extend(jitter);
        }
        noise
    })
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn a_series_that_stops_growing_is_caught_after_any_number_of_sound_points(
        sound in 2..=5i32,
        cut in 1.1..1.9f64,
        noise in disturbances(),
    ) {
        let last_sound = 2f64.powi(sound - 1);
        let mut amounts: Vec<f64> = (0..sound).map(|power| 2f64.powi(power)).collect();
        amounts.extend([4.0 * last_sound, 8.0 * last_sound]);
        let expected: Vec<bool> = amounts.iter().map(|amount| *amount <= last_sound).collect();
        prop_assert_eq!(judged(&amounts, move |n| 0.01 + n.min(cut * last_sound), noise).0, expected);
    }

    #[test]
    fn an_honest_series_is_not_accused(
        shape in 0..6,
        points in 3..=6i32,
        factor in prop::sample::select(vec![2.0, 4.0, 10.0f64]),
        knee in 0.1..0.5f64,
        noise in disturbances(),
    ) {
        let amounts: Vec<f64> = (1..=points).map(|power| factor.powi(power)).collect();
        let knee = knee * factor.powi(points);
        let time_ms = move |n: f64| match shape {
            0 => knee + n,
            1 => knee.max(n),
            2 => (n / knee).ceil(),
            3 => n.sqrt(),
            4 => n * n,
            _ => if n > knee { 5.0 * n } else { n },
        };
        prop_assert_eq!(judged(&amounts, time_ms, noise).0, vec![true; amounts.len()]);
    }
}
