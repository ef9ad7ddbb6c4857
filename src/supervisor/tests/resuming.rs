//! Which rows `--resume` keeps, drops and measures again.

use super::{Command, Folder, forbidden, rows_of, steady};
use crate::experiment::Shard;
use crate::results::{Column, Status};
use crate::supervisor::scripted::{Act, SAMPLES, Script, gpu, value};

fn finished(command: &Command) -> Folder {
    let folder = Folder::new();
    folder.run(command, &steady()).unwrap();
    folder
}

#[test]
fn finished_rows_stay_behind_points_that_make_the_device_be_given_up() {
    let folder = finished(&Command::sweeping("n = [20, 21]"));
    let before = folder.rows();
    let longer = Command::sweeping("n = { from = 1, to = 21 }").resumed();
    let counts = folder.run(&longer, &Script::new(|_| Act::Crash)).unwrap();
    assert_eq!(counts.to_string(), "2 ok, 10 crashed, 9 error");
    for (row, before) in folder.rows()[19..].iter().zip(&before) {
        assert!(row.is_ok() && row.text(Column::PointId) == before.text(Column::PointId));
        assert_eq!([row.text(Column::PointNumber), row.text(Column::PointCount)], [row.text_under("n"), "21"]);
    }
}

#[test]
fn if_no_worker_can_tell_which_rows_hold_the_file_is_left_alone() {
    let command = Command::sweeping("n = [1, 2]");
    let folder = finished(&command);
    let before = folder.bytes();
    let script = forbidden();
    script.working_launches.set(1);
    script.crashes_compiler.set(|_| true);
    let error = folder.run(&command.resumed(), &script).unwrap_err();
    assert!(error.to_string().starts_with("cannot tell which rows still hold"), "{error}");
    assert_eq!(folder.bytes(), before);
}

#[test]
fn a_row_whose_shader_now_crashes_the_compiler_is_outdated() {
    let command = Command::sweeping("n = [1, 2, 3]");
    let folder = finished(&command);
    let script = forbidden();
    script.crashes_compiler.set(|point| value(point, "n") == 2.0);
    folder.run(&command.resumed(), &script).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 crashed", "3 ok"]);
    assert_eq!(folder.history().len(), 3);
}

#[test]
fn rows_of_another_version_go_to_history_even_if_their_points_are_not_run() {
    for edited in [
        Command { version: "2".into(), ..Command::sweeping("n = [64, 128]") },
        Command { version: "2".into(), settings: vec!["n=[64, 128]".into()], ..Command::sweeping("n = [32, 64]") },
        Command { version: "2".into(), filters: vec!["n > 32".into()], ..Command::sweeping("n = [32, 64, 128]") },
        Command::sweeping("n = [32, 64, 128]\nwhere = 'n > 32'"),
    ] {
        let folder = finished(&Command::sweeping("n = [32, 64]"));
        let before = folder.rows();
        folder.run(&edited.resumed(), &steady()).unwrap();
        assert_eq!(folder.statuses(), ["64 ok", "128 ok"], "{edited:?}");
        assert_eq!(folder.history(), before);
    }
}

#[test]
fn rows_that_still_hold_stay_when_the_command_line_leaves_their_points_out() {
    let whole = Command::sweeping("n = [1, 2, 3]");
    let folder = finished(&whole);
    let before = folder.bytes();
    for narrowed in [
        Command { filters: vec!["n > 1".into()], ..whole.resumed() },
        Command { settings: vec!["n=2".into()], ..whole.resumed() },
        Command { shard: Some(Shard { index: 2, count: 2 }), ..whole.resumed() },
    ] {
        folder.run(&narrowed, &forbidden()).unwrap();
        assert_eq!(folder.bytes(), before, "{narrowed:?}");
    }
    for added in ["n=8", "n=9"] {
        folder.run(&Command { settings: vec![added.into()], ..whole.resumed() }, &steady()).unwrap();
    }
    assert_eq!(folder.statuses(), ["1 ok", "2 ok", "3 ok", "8 ok", "9 ok"]);
    assert!(folder.history().is_empty());
}

#[test]
fn rows_that_still_hold_at_values_which_the_file_does_not_list_stay_with_a_note() {
    let listed = Command::sweeping("n = [1, 2]");
    let folder = finished(&Command { settings: vec!["n=[8, 2]".into()], ..listed.clone() });
    folder.run(&listed.resumed(), &steady()).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 ok", "8 ok"]);
    let rows = folder.rows();
    assert!(rows.iter().map(|row| row.has_note("not among the points")).eq([false, false, true]));
    assert!(rows.iter().map(|row| row.text(Column::PointNumber)).eq(["1", "2", ""]));

    folder.run(&Command::sweeping("n = [8, 1, 2, 3]").resumed(), &steady()).unwrap();
    assert_eq!(folder.statuses(), ["8 ok", "1 ok", "2 ok", "3 ok"]);
    assert!(folder.rows().iter().all(|row| row.text(Column::Notes).is_empty()) && folder.history().is_empty());
}

#[test]
fn narrowed_runs_of_one_size_are_not_shuffled_together() {
    let part = |filter: &str| Command { filters: vec![filter.into()], ..Command::sweeping("n = [1, 2, 3, 4]") };
    let folder = finished(&part("n <= 2"));
    folder.run(&part("n > 2").resumed(), &steady()).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 ok", "3 ok", "4 ok"]);
}

#[test]
fn another_devices_outdated_rows_go_and_an_absent_devices_are_marked() {
    let command = Command::sweeping("n = [1]");
    let with_devices = |names: &[&str]| {
        let script = steady();
        script.devices.replace(names.iter().map(|name| gpu(name)).collect());
        script
    };
    let folder = Folder::new();
    folder.run(&command, &with_devices(&["first", "second", "third"])).unwrap();
    let before = folder.bytes();
    let on_first = Command { devices: vec!["first".into()], ..command.resumed() };
    folder.run(&on_first, &with_devices(&["first", "second"])).unwrap();
    assert_eq!(folder.bytes(), before);

    let script = with_devices(&["first", "second"]);
    folder.run(&Command { version: "2".into(), ..on_first }, &script).unwrap();
    assert!(script.warnings.borrow()[0].starts_with("third: 1 row may be of another version"));
    let rows = folder.rows();
    let is_marked = |position: usize| rows[position].has_note("may be of another version");
    assert_eq!(rows.iter().map(|row| row.text(Column::Device)).collect::<Vec<_>>(), ["third", "first"]);
    assert!(is_marked(0) && !is_marked(1));
}

#[test]
fn a_point_that_a_kill_left_twice_keeps_the_row_that_holds() {
    let command = Command::sweeping("n = [1, 2]");
    let folder = finished(&command);
    let lines = |folder: &Folder| {
        String::from_utf8(folder.bytes()).unwrap().lines().map(|line| format!("{line}\n")).collect::<Vec<_>>()
    };
    let current = lines(&folder);
    let outdated = lines(&finished(&Command { version: "2".into(), ..command.clone() }));
    std::fs::write(folder.path("e.csv"), current.concat() + &current[2] + &outdated[1]).unwrap();
    folder.run(&command.resumed(), &forbidden()).unwrap();
    assert_eq!(lines(&folder), current);
}

#[test]
fn a_row_without_its_samples_is_measured_again_but_stands_until_then() {
    let command = Command::sweeping("n = [1, 2]");
    let folder = finished(&command);
    let before = folder.bytes();
    let with_samples = Command { samples: true, ..command.resumed() };
    let counts = folder.run(&with_samples, &Script::new(|_| Act::FindDeviceBroken)).unwrap();
    assert!(counts.of(Status::Error) == 2 && folder.bytes() == before);

    folder.run(&with_samples, &Script::new(|_| Act::Time(7.0))).unwrap();
    assert!(folder.rows().iter().map(|row| row.text(Column::TimeMs)).eq(["7", "7"]));
    assert_eq!((rows_of(&folder.path("samples.csv")).len(), folder.history().len()), (2 * SAMPLES, 2));
    folder.run(&with_samples, &forbidden()).unwrap();
}

#[test]
fn a_search_keeps_a_finalists_row_if_the_race_cannot_be_run_and_races_only_once() {
    let search = Command { budget: Some(6), samples: true, ..Command::sweeping("n = { from = 1, to = 6 }") };
    let folder = Folder::new();
    let mut calls = 0;
    let dying = Script::new(move |point| {
        calls += 1;
        if calls <= 6 { Act::Time(value(point, "n")) } else { Act::FindDeviceBroken }
    });
    assert_eq!(folder.run(&search, &dying).unwrap().of(Status::Error), 5);
    assert!(folder.rows().len() == 6 && folder.rows().iter().all(|row| row.is_ok() && !row.has_note("finalist")));

    folder.run(&search.resumed(), &Script::new(|point| Act::Time(value(point, "n") + 0.5))).unwrap();
    assert_eq!(folder.rows().iter().filter(|row| row.has_note("finalist")).count(), 5);
    let samples = rows_of(&folder.path("samples.csv"));
    for row in folder.rows() {
        let own = samples.iter().filter(|sample| sample.text_under("n") == row.text_under("n"));
        assert!(own.map(|sample| sample.text(Column::SampleTimeMs)).eq([row.text(Column::TimeMs); SAMPLES]));
    }
    let before = folder.bytes();
    folder.run(&search.resumed(), &forbidden()).unwrap();
    assert_eq!(folder.bytes(), before);
}
