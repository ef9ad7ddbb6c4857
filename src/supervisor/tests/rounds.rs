//! `--rounds`.

use super::{Command, Folder, forbidden};
use crate::results::{Column, Row};
use crate::supervisor::scripted::{Act, Script, value};
use crate::support::error::Kind;
use std::cell::RefCell;
use std::rc::Rc;

fn in_rounds(rounds: u32) -> Command {
    Command { rounds: Some(rounds), samples: true, ..Command::sweeping("n = [1, 2, 3]") }
}

/// `act` gets the point's `n`, and how often it has been visited. The list has each visit's `n`.
fn script(act: fn(f64, usize) -> Act) -> (Rc<Script>, Rc<RefCell<Vec<f64>>>) {
    let visits = Rc::new(RefCell::new(Vec::new()));
    let seen = visits.clone();
    let script = Script::new(move |point| {
        let n = value(point, "n");
        let before = seen.borrow().iter().filter(|other| **other == n).count();
        seen.borrow_mut().push(n);
        act(n, before)
    });
    (script, visits)
}

fn cells(rows: &[Row], column: Column) -> Vec<&str> {
    rows.iter().map(|row| row.text(column)).collect()
}

#[test]
fn visits_are_spread_over_the_run_and_the_middle_one_gets_an_interval_over_all() {
    let (folder, (script, visits)) =
        (Folder::new(), script(|n, visit| Act::Time(n * [10.0, 12.0, 11.0][visit.min(2)])));
    folder.run(&in_rounds(3), &script).unwrap();
    // The check for drift comes after them.
    assert_eq!(visits.borrow()[..9], [1.0, 2.0, 3.0].repeat(3));
    let rows = folder.rows();
    assert_eq!([cells(&rows, Column::TimeMs), cells(&rows, Column::Rounds)], [["11", "22", "33"], ["3"; 3]]);
    let interval = rows[0].relative_interval();
    assert!(interval.low < 10.0 / 11.0 && interval.high > 12.0 / 11.0, "{interval:?}");
    folder.run(&in_rounds(3).resumed(), &forbidden()).unwrap();
    folder.run(&in_rounds(2).resumed(), &forbidden()).unwrap();
}

#[test]
fn a_point_that_fails_once_has_failed_and_is_left_alone() {
    let fails_later = |n, visit| if n == 2.0 && visit == 1 { Act::Fail(Kind::Compile) } else { Act::Time(1.0) };
    let (folder, (script, visits)) = (Folder::new(), script(fails_later));
    folder.run(&in_rounds(4), &script).unwrap();
    assert_eq!(folder.statuses(), ["1 ok", "2 compile_error", "3 ok"]);
    assert_eq!(visits.borrow().iter().filter(|n| **n == 2.0).count(), 2);
}

#[test]
fn an_interrupted_run_keeps_its_visits_and_a_resume_does_them_in_full() {
    let (folder, (interrupted, visits)) = (Folder::new(), script(|_, _| Act::Time(1.0)));
    let watched = Rc::downgrade(&interrupted);
    *interrupted.on_listen.borrow_mut() = Box::new(move || {
        let script = watched.upgrade().unwrap();
        script.is_interrupted.set(script.delivered_ms.borrow().len() >= 4);
    });
    assert_eq!(folder.run(&in_rounds(5), &interrupted).unwrap_err().kind(), Kind::Interrupted);
    assert!(visits.borrow().len() <= 6);
    assert_eq!(folder.statuses(), ["1 ok", "2 ok", "3 ok"]);
    assert_eq!(cells(&folder.rows(), Column::Rounds)[0], "2");

    folder.run(&in_rounds(5).resumed(), &script(|_, _| Act::Time(2.0)).0).unwrap();
    assert_eq!(cells(&folder.rows(), Column::Rounds), ["5"; 3]);
}
