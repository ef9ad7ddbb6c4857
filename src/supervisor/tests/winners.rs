//! `tune` checks its winner for races.

use super::{Command, Folder, forbidden, rows_of};
use crate::analysis::{Question, Standings};
use crate::protocol::RaceCheck;
use crate::results::Column;
use crate::supervisor::scripted::{Act, SAMPLES, Script, Tracer, value};
use std::rc::Rc;

const POINTS: usize = 9;

fn search() -> Command {
    Command { budget: Some(POINTS), samples: true, ..Command::sweeping(&format!("n = {{ from = 1, to = {POINTS} }}")) }
}

/// Each point takes `n` milliseconds.
fn script(races: Tracer) -> Rc<Script> {
    let script = Script::new(|point| Act::Time(value(point, "n")));
    script.races.set(Some(races));
    script
}

fn racing_up_to<const N: usize>(point: &crate::experiment::Point) -> Option<RaceCheck> {
    Some(if value(point, "n") <= N as f64 { RaceCheck::Found("it races".into()) } else { RaceCheck::NoneFound })
}

#[test]
fn the_best_point_without_a_race_wins_and_the_file_and_a_resume_agree() {
    let cases: [(usize, Tracer); 3] = [(0, racing_up_to::<0>), (2, racing_up_to::<2>), (7, racing_up_to::<7>)];
    for (racing, races) in cases {
        let (folder, script) = (Folder::new(), script(races));
        folder.run(&search(), &script).unwrap();
        let winner = format!("n={}", racing + 1);
        assert_eq!(*script.winner.borrow(), Some(winner.clone()));
        assert_eq!(*script.traced.borrow(), (1..=racing + 1).map(|n| format!("n={n}")).collect::<Vec<_>>());

        let rows = folder.rows();
        assert_eq!(rows.len(), POINTS);
        for row in &rows {
            let does_race = row.number(Column::TimeMs).unwrap() <= racing as f64;
            let expected = if does_race { ["suspect", "it races"] } else { ["ok", ""] };
            assert_eq!([row.text(Column::Status), row.text(Column::Reason)], expected);
        }
        assert_eq!(rows_of(&folder.path("samples.csv")).len(), POINTS * SAMPLES);
        assert_eq!(Standings::of_each_sweep(&rows, Question::default()).unwrap()[0].winners[0].row.describe(), winner);

        let (before, idle) = (folder.bytes(), forbidden());
        folder.run(&search().resumed(), &idle).unwrap();
        assert_eq!(*idle.winner.borrow(), Some(winner));
        assert!(folder.bytes() == before);
    }
}

#[test]
fn there_is_no_winner_if_every_point_races() {
    let script = script(racing_up_to::<POINTS>);
    assert_eq!(Folder::new().run(&search(), &script).unwrap().to_string(), "9 suspect");
    assert_eq!(*script.winner.borrow(), None);
}

#[test]
fn a_winner_that_cannot_be_traced_is_named_with_a_warning_and_a_resume_checks_it() {
    let (folder, failing) = (Folder::new(), script(|_| None));
    folder.run(&search(), &failing).unwrap();
    assert_eq!(failing.winner.borrow().as_deref(), Some("n=1"));
    assert_eq!(*failing.warnings.borrow(), ["n=1 is not checked for races: as scripted"]);

    let resuming = forbidden();
    resuming.races.set(Some(racing_up_to::<1>));
    assert_eq!(folder.run(&search().resumed(), &resuming).unwrap().to_string(), "8 ok, 1 suspect");
    assert_eq!(resuming.winner.borrow().as_deref(), Some("n=2"));
}
