//! Drives the ledger through random edits, kills, failures and resumes.

use super::{Command, Folder, forbidden, rows_of};
use crate::experiment::{MOST_SWEPT_POINTS, Shard, Space};
use crate::results::{Column, PointId, Row};
use crate::supervisor::scripted::{Act, SAMPLES, Script, gpu, id_of, value};
use crate::support::error::Kind;
use proptest::prelude::*;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

const POINTS: u32 = 14;

/// One run, and what befalls it.
#[derive(Clone, Debug)]
struct Episode {
    command: Command,
    /// What happens to the points with these values of `n`.
    faults: HashMap<u32, Act>,
    /// Every point below this crashes, which may be enough to give the device up.
    crashing_below: u32,
    ending: Ending,
}

/// How a run ends. The numbers count how often the supervisor has listened by then.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Finished,
    Interrupted(u32),
    Killed { at: u32, tears_row: bool },
}

fn episodes() -> impl Strategy<Value = Episode> {
    let values = prop_oneof![
        Just((1..=POINTS).collect::<Vec<_>>()),
        prop::sample::subsequence((1..=POINTS).collect::<Vec<_>>(), 1..8).prop_shuffle(),
    ];
    let version = prop::sample::select(vec!["1", "1", "1", "2", "1 + n % 2"]);
    let narrowing = prop::sample::select(vec![
        Command::default(),
        Command::default(),
        Command::default(),
        Command { filters: vec!["n % 3 != 0".into()], ..Command::default() },
        Command { settings: vec!["n=[3, 1, 20]".into()], ..Command::default() },
        Command { shard: Some(Shard { index: 1, count: 2 }), ..Command::default() },
    ]);
    let command = (values, version, narrowing, prop::bool::weighted(0.85), any::<bool>()).prop_map(
        |(values, version, narrowed, resume, samples)| Command {
            sweep: format!("n = {values:?}"),
            version: version.into(),
            resume,
            samples,
            ..narrowed
        },
    );
    let fault = prop::sample::select(vec![
        Act::Crash,
        Act::GetKilled,
        Act::Garble,
        Act::AnswerForAnother,
        Act::Hang,
        Act::FindDeviceBroken,
        Act::Fail(Kind::Host),
        Act::Fail(Kind::Compile),
        Act::Fail(Kind::Unsupported),
    ]);
    let ending = prop_oneof![
        3 => Just(Ending::Finished),
        1 => (1..40u32).prop_map(Ending::Interrupted),
        2 => (1..40u32, any::<bool>()).prop_map(|(at, tears_row)| Ending::Killed { at, tears_row }),
    ];
    let crashing_below = prop::sample::select(vec![0, 0, 0, 0, 12]);
    (command, prop::collection::hash_map(1..=POINTS, fault, 0..3), crashing_below, ending)
        .prop_map(|(command, faults, crashing_below, ending)| Episode { command, faults, crashing_below, ending })
}

/// Every CSV below a folder.
type Snapshot = BTreeMap<PathBuf, Vec<u8>>;

fn snapshot(folder: &Path) -> Snapshot {
    let mut files = Snapshot::new();
    for entry in [folder.into(), folder.join("history")].iter().flat_map(std::fs::read_dir).flatten() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "csv") {
            files.insert(path.clone(), std::fs::read(path).unwrap());
        }
    }
    files
}

fn restore(folder: &Path, files: &Snapshot) {
    for path in snapshot(folder).keys() {
        std::fs::remove_file(path).unwrap();
    }
    for (path, bytes) in files {
        std::fs::write(path, bytes).unwrap();
    }
}

/// The value of `n` and the id of each point that the command asks for, in order.
fn wanted_points(command: &Command) -> Vec<(String, String)> {
    let space = Space::new(command.experiment("e"), Arc::new(gpu("first")), MOST_SWEPT_POINTS).unwrap();
    let mut points = Vec::new();
    for selected in space.selected(command.shard).flatten().filter(|selected| selected.in_shard) {
        let point = space.point(selected.index);
        points.push((value(&point, "n").to_string(), id_of(&point).as_str().into()));
    }
    points
}

/// The same for every value that `n` ever takes, in the command's version of the experiment.
fn current_points(command: &Command) -> Vec<(String, String)> {
    wanted_points(&Command { version: command.version.clone(), ..Command::sweeping("n = { from = 1, to = 20 }") })
}

fn point_of(row: &Row) -> (String, String) {
    (row.text_under("n").into(), row.text(Column::PointId).into())
}

/// Every measurement has a time of its own, by which it is known.
fn measurements(rows: &[Row]) -> BTreeSet<u64> {
    rows.iter().filter_map(|row| row.number(Column::TimeMs)).map(|time| time as u64).collect()
}

/// Holds at every moment at which the process can be killed.
fn check_file(rows: &[Row], before: &[Row], current: &[(String, String)]) {
    let points: BTreeSet<&str> = rows.iter().map(|row| row.text_under("n")).collect();
    assert_eq!(points.len(), rows.len(), "a point has two rows");
    if rows == before {
        return;
    }
    for row in rows {
        let (n, id) = point_of(row);
        let is_current =
            current.iter().any(|(known_n, known_id)| *known_n == n && (*known_id == id || id == PointId::TRY_AGAIN));
        assert!(is_current, "the row of n = {n} is of another version");
    }
}

fn script_for(episode: &Episode, next_time: Rc<Cell<u32>>) -> Rc<Script> {
    let Episode { faults, crashing_below, .. } = episode.clone();
    Script::new(move |point| {
        let n = value(point, "n") as u32;
        if n < crashing_below {
            return Act::Crash;
        }
        // Too slow to be timed again for drift, so that each time belongs to a row.
        next_time.set(next_time.get() + 1);
        faults.get(&n).copied().unwrap_or(Act::Time(f64::from(1000 + next_time.get())))
    })
}

/// Runs the episode, and leaves the folder as its ending would. Returns whether it ran to its end.
fn play(folder: &Folder, episode: &Episode, script: &Rc<Script>) -> bool {
    let root = folder.path("");
    let before = folder.rows();
    let current = current_points(&episode.command);
    let at_kill = Rc::new(RefCell::new(None));
    let (ending, observer, killed) = (episode.ending, Rc::downgrade(script), at_kill.clone());
    let mut listens = 0;
    *script.on_listen.borrow_mut() = Box::new(move || {
        check_file(&rows_of(&root.join("e.csv")), &before, &current);
        listens += 1;
        match ending {
            Ending::Killed { at, .. } if at == listens => *killed.borrow_mut() = Some(snapshot(&root)),
            Ending::Interrupted(at) if at == listens => {}
            _ => return,
        }
        observer.upgrade().unwrap().is_interrupted.set(true);
    });
    if let Err(error) = folder.run(&episode.command, script) {
        assert_eq!(error.kind(), Kind::Interrupted, "{error}");
    }
    if let Some(mut files) = at_kill.take() {
        if let (Ending::Killed { tears_row: true, .. }, Some(results)) = (ending, files.get_mut(&folder.path("e.csv")))
        {
            results.extend(b"e,first,3,ok,,,10");
        }
        restore(&folder.path(""), &files);
        return false;
    }
    !script.is_interrupted.get()
}

fn check_finished(folder: &Folder, episode: &Episode, before: &[Row]) {
    let rows = folder.rows();
    let expected = wanted_points(&episode.command);
    let mut found: Vec<_> = rows.iter().map(point_of).collect();
    found.retain(|(n, _)| expected.iter().any(|(wanted, _)| wanted == n));
    let Command { filters, settings, shard, .. } = &episode.command;
    // Only a whole sweep that writes the file puts it in order.
    if !filters.is_empty() || !settings.is_empty() || shard.is_some() || rows == before {
        found.sort_by_key(|(n, _)| expected.iter().position(|(wanted, _)| wanted == n));
    }
    assert!(found.iter().map(|(n, _)| n).eq(expected.iter().map(|(n, _)| n)), "{:?}", folder.statuses());
    let is_untroubled = episode.faults.is_empty() && episode.crashing_below == 0;
    if !is_untroubled {
        return;
    }
    assert_eq!(found, expected);
    if episode.command.samples {
        let mut samples = rows_of(&folder.path("samples.csv"));
        samples.retain(|sample| expected.contains(&point_of(sample)));
        let mut timed = rows;
        timed.retain(|row| row.is_ok() && expected.contains(&point_of(row)));
        assert_eq!(samples.len(), SAMPLES * timed.len());
        assert_eq!(measurements(&samples), measurements(&timed));
    }
    let files = snapshot(&folder.path(""));
    folder.run(&episode.command.resumed(), &forbidden()).unwrap();
    assert!(files == snapshot(&folder.path("")), "a resume that measured nothing changed a file");
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn each_point_has_one_current_row_and_no_measured_row_is_lost(episodes in prop::collection::vec(episodes(), 2..8)) {
        let folder = Folder::new();
        let next_time = Rc::new(Cell::new(0));
        let mut measured = BTreeSet::new();
        for episode in &episodes {
            let current = current_points(&episode.command);
            let before = folder.rows();
let mut holding = before.clone();
            holding.retain(|row| row.is_ok() && current.contains(&point_of(row)));
            let script = script_for(episode, next_time.clone());
            let has_finished = play(&folder, episode, &script);

            let rows = folder.rows();
            measured.extend(measurements(&rows));
            let answers_out_of_turn = episode.faults.values().any(|act| *act == Act::AnswerForAnother);
            if has_finished && !answers_out_of_turn {
                measured.extend(script.delivered_ms.borrow().iter().map(|time| *time as u64));
            }
            let stored = &measurements(&rows) | &measurements(&folder.history());
            prop_assert!(measured.is_subset(&stored), "a measured row was lost");
            if episode.command.resume {
                for old in &holding {
                    let same_point = rows.iter().find(|row| point_of(row) == point_of(old));
                    prop_assert!(same_point.is_some(), "a row that still holds gave way to one that was not tried");
                    prop_assert!(episode.command.samples || same_point.unwrap().number(Column::TimeMs) == old.number(Column::TimeMs));
                }
            }
            if has_finished {
                check_finished(&folder, episode, &before);
            }
        }
    }
}
