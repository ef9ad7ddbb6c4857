//! What becomes of each point when its worker misbehaves.

use super::{Command, Folder, steady};
use crate::results::{Column, PointId, Row, Status};
use crate::supervisor::scripted::{Act, Script, value};
use crate::supervisor::workers::Launcher;
use crate::support::error::Kind;

const THREE: &str = "n = [1, 2, 3]";

/// Runs three points that take `n` milliseconds, but for the second, and returns its row.
fn second_row_after(act: Act) -> Row {
    let folder = Folder::new();
    let script = Script::new(move |point| if value(point, "n") == 2.0 { act } else { Act::Time(value(point, "n")) });
    folder.run(&Command::sweeping(THREE), &script).unwrap();
    let mut rows = folder.rows();
    assert_eq!([rows[0].text(Column::TimeMs), rows[2].text(Column::TimeMs)], ["1", "3"], "{act:?}");
    assert_eq!(rows.len(), 3);
    rows.remove(1)
}

#[test]
fn a_fault_costs_its_own_row_and_is_tried_again_only_if_it_may_be_the_hosts() {
    for (act, status, reason, is_tried_again) in [
        (Act::Crash, Status::Crashed, "died of a segmentation fault while the point ran", false),
        (Act::Hang, Status::Timeout, "as scripted", false),
        (Act::Fail(Kind::Compile), Status::CompileError, "as scripted", false),
        (Act::CrashWhileBuilding, Status::Crashed, "while building the point", true),
        (Act::Stall, Status::Timeout, "building the point took over 600 s", true),
        (Act::GetKilled, Status::Crashed, "died of SIGKILL", true),
        (Act::Stop, Status::Timeout, "was stopped, or silent for 13 s", true),
        (Act::Fail(Kind::Host), Status::Error, "as scripted", true),
        (Act::Garble, Status::Error, "cannot be used (expected a value)", true),
        (Act::AnswerForAnother, Status::Error, "out of turn", true),
    ] {
        let row = second_row_after(act);
        assert_eq!(row.status(), status, "{act:?}");
        assert!(row.text(Column::Reason).contains(reason), "{act:?}: {}", row.text(Column::Reason));
        assert_eq!(row.text(Column::PointId) == PointId::TRY_AGAIN, is_tried_again, "{act:?}");
    }
}

#[test]
fn a_point_is_blamed_only_if_it_also_dies_alone() {
    for act in [Act::Crash, Act::CrashWhileBuilding, Act::GetKilled, Act::Garble, Act::AnswerForAnother] {
        let folder = Folder::new();
        let mut acts = [Act::Time(1.0), act].into_iter();
        folder.run(&Command::sweeping(THREE), &Script::new(move |_| acts.next().unwrap_or(Act::Time(1.0)))).unwrap();
        assert_eq!(folder.statuses(), ["1 ok", "2 ok", "3 ok"], "{act:?}");
    }
}

#[test]
fn a_device_is_given_up_after_ten_deaths_in_a_row_and_no_fewer() {
    let sweep = Command::sweeping("n = { from = 1, to = 22 }");
    for act in [Act::Crash, Act::Hang] {
        let folder = Folder::new();
        let script = Script::new(move |point| if value(point, "n") == 10.0 { Act::Time(1.0) } else { act });
        folder.run(&sweep, &script).unwrap();
        let rows = folder.rows();
        let untried: Vec<&Row> = rows.iter().filter(|row| row.text(Column::Reason).contains("given up")).collect();
        assert_eq!(untried, [&rows[20], &rows[21]]);
        assert_eq!(folder.run(&sweep.resumed(), &steady()).unwrap().of(Status::Ok), 3);
    }
}

#[test]
fn a_device_that_does_not_open_or_whose_workers_no_longer_start_is_given_up_at_once() {
    let folder = Folder::new();
    folder.run(&Command::sweeping(THREE), &Script::new(|_| Act::FindDeviceBroken)).unwrap();
    assert_eq!(folder.statuses(), ["1 error", "2 error", "3 error"]);
    assert!(folder.rows()[2].text(Column::Reason).contains("it does not open"));

    let script = Script::new(|point| if value(point, "n") == 1.0 { Act::Time(1.0) } else { Act::Crash });
    script.working_launches.set(1);
    folder.run(&Command::sweeping(THREE), &script).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 error", "3 error"]);
    assert!(folder.rows()[1].text(Column::Reason).starts_with("not tried: a Vulkan driver crashed on loading"));
}

#[test]
fn a_wait_for_another_runner_is_said_once_and_has_no_limit() {
    let folder = Folder::new();
    let script = Script::new(|_| Act::Wait(2000));
    let started = script.now();
    folder.run(&Command::sweeping("n = [1, 2]"), &script).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 ok"]);
    assert!((script.now() - started).as_secs() >= 4000);
    assert!(matches!(&script.warnings.borrow()[..], [only] if only.starts_with("waiting for another runner")));

    let brief = Script::new(|_| Act::Wait(0));
    folder.run(&Command::sweeping("n = [1]"), &brief).unwrap();
    assert!(brief.warnings.borrow().is_empty());
}

#[test]
fn an_experiment_that_is_invalid_at_every_point_touches_no_file() {
    let folder = Folder::new();
    folder.run(&Command::sweeping(THREE), &steady()).unwrap();
    let before = folder.bytes();
    let broken = Command { version: "2".into(), ..Command::sweeping(THREE) };
    for command in [broken.resumed(), broken] {
        folder.run(&command, &Script::new(|_| Act::Fail(Kind::Invalid))).unwrap();
        assert!(folder.bytes() == before && folder.history().is_empty());
    }
}

#[test]
fn each_step_is_shown_and_a_long_one_is_reported_once() {
    let script = Script::new(|point| Act::Count(value(point, "n") as u32));
    Folder::new().run(&Command::sweeping("n = [1, 4]"), &script).unwrap();
    assert_eq!(*script.activities.borrow(), ["counting", "tracing", "counting", "still counting", "tracing"]);
}
