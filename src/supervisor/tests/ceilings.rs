//! Ceilings that contradict each other, or that a point exceeds.

use super::{Command, Folder, forbidden};
use crate::device::ceilings::Ceilings;
use crate::protocol::Options;
use crate::results::Column;
use crate::supervisor::scripted::{Act, Script, gpu, value};
use crate::supervisor::{Workers, peak};
use std::rc::Rc;

fn save(device: &str, figures: &[(&str, f64)]) {
    let device = gpu(device);
    let mut ceilings = Ceilings::load(&device);
    for (test, figure) in figures {
        ceilings.set(test, Some(*figure));
    }
    ceilings.save(&device).unwrap();
}

fn saved(test: &str) -> Option<f64> {
    Ceilings::load(&gpu("first")).figure(test)
}

/// Each point reaches `n` GFLOPS.
fn reaching(peaks: fn(&str, &str) -> f64) -> Rc<Script> {
    let script = Script::new(|point| Act::Reach(value(point, "n")));
    script.peaks.set(peaks);
    script
}

fn audit() -> Command {
    Command { audit: true, ..Command::sweeping("n = [10, 80, 100]") }
}

fn cells(folder: &Folder, column: Column) -> Vec<String> {
    folder.rows().iter().map(|row| row.text(column).into()).collect()
}

fn are_marked(folder: &Folder) -> Vec<bool> {
    cells(folder, Column::Notes).iter().map(|notes| notes.contains("--resume")).collect()
}

const DISTURBED: [(&str, f64); 4] =
    [("fp32", 100.0), ("memory_read", 50.0), ("last_cache_read", 20.0), ("some_other_cost", 7.0)];

#[test]
fn a_cache_below_memory_is_measured_again_before_an_audit_and_the_higher_figures_are_kept() {
    save("first", &DISTURBED);
    let script = reaching(|_, test| if test == "memory_read" { 40.0 } else { 90.0 });
    let folder = Folder::new();
    folder.run(&audit(), &script).unwrap();
    assert_eq!(cells(&folder, Column::RoofGbPerS), ["90"; 3]);
    assert_eq!(["memory_read", "last_cache_read", "some_other_cost"].map(saved), [50.0, 90.0, 7.0].map(Some));
    assert_eq!(*script.warnings.borrow(), [""; 0]);
}

#[test]
fn a_figure_that_was_too_high_gives_way_where_that_ends_the_contradiction() {
    save("first", &DISTURBED);
    Folder::new().run(&audit(), &reaching(|_, test| if test == "memory_read" { 5.0 } else { 20.0 })).unwrap();
    assert_eq!(["memory_read", "last_cache_read"].map(saved), [5.0, 20.0].map(Some));
}

#[test]
fn a_cache_that_stays_below_memory_is_refused_with_one_warning() {
    save("first", &DISTURBED);
    let script = reaching(|_, test| if test == "memory_read" { 50.0 } else { 20.0 });
    let folder = Folder::new();
    folder.run(&Command { twin: Some("twin".into()), ..audit() }, &script).unwrap();
    assert_eq!(cells(&folder, Column::RoofGbPerS), [""; 6]);
    assert_eq!(script.searched.borrow().len(), 2);
    assert_eq!(
        *script.warnings.borrow(),
        ["first: the ceiling last_cache_read is not used, as its 20 GB/s is below the 50 GB/s of memory_read; \
          when the machine is idle, run `runner peak --only last_cache_read --only memory_read`"]
    );
}

#[test]
fn every_row_of_the_device_is_judged_again_once_an_exceeded_ceiling_turns_out_low() {
    for streams in [false, true] {
        save("first", &[("fp32", 50.0)]);
        let script = reaching(|_, _| 200.0);
        let folder = Folder::new();
        let counts = folder.run(&Command { streams, twin: Some("twin".into()), ..audit() }, &script).unwrap();
        assert_eq!(cells(&folder, Column::RoofPct), ["5", "40", "50", "5", "40", "50"]);
        assert_eq!(cells(&folder, Column::Notes), [""; 6]);
        assert_eq!(counts.to_string(), "6 ok");
        assert_eq!(*script.searched.borrow(), ["first fp32"]);
        assert_eq!(saved("fp32"), Some(200.0));
    }
}

#[test]
fn a_ceiling_that_holds_costs_no_second_audit_and_one_that_is_still_exceeded_no_third() {
    type Rate = fn(&str, &str) -> f64;
    let cases: [(Rate, _, _); 2] = [(|_, _| 40.0, 50.0, 1), (|_, _| 60.0, 60.0, 2)];
    for (peaks, figure, audits) in cases {
        for streams in [false, true] {
            save("first", &[("fp32", 50.0)]);
            let (folder, script) = (Folder::new(), reaching(peaks));
            let mut points = 0;
            *script.behaviour.borrow_mut() = Box::new(move |point| {
                points += 1;
                assert!(points <= 3 * audits);
                Act::Reach(value(point, "n"))
            });
            folder.run(&Command { streams, ..audit() }, &script).unwrap();
            assert_eq!(saved("fp32"), Some(figure));
            assert_eq!(cells(&folder, Column::Notes), [""; 3]);
            assert_eq!(script.searched.borrow().len(), 1);
            let before = folder.bytes();
            folder.run(&audit().resumed(), &forbidden()).unwrap();
            assert!(folder.bytes() == before);
        }
    }
}

#[test]
fn each_device_has_its_own_ceilings_measured_again() {
    save("first", &[("fp32", 100.0)]);
    save("second", &[("fp32", 50.0)]);
    let script = reaching(|_, _| 200.0);
    script.devices.borrow_mut().push(gpu("second"));
    let folder = Folder::new();
    folder.run(&audit(), &script).unwrap();
    assert_eq!(cells(&folder, Column::RoofPct), ["10", "80", "100", "5", "40", "50"]);
    assert_eq!(*script.searched.borrow(), ["second fp32"]);
}

#[test]
fn rows_that_a_resume_keeps_are_judged_again_and_those_that_it_leaves_out_are_marked() {
    save("first", &[("fp32", 50.0)]);
    let (folder, script) = (Folder::new(), reaching(|_, _| 200.0));
    let narrowed =
        |filter: &str| Command { filters: vec![filter.into()], sweep: "n = [10, 20, 100]".into(), ..audit().resumed() };
    folder.run(&narrowed("n < 100"), &script).unwrap();
    folder.run(&narrowed("n > 10"), &script).unwrap();
    assert_eq!(cells(&folder, Column::RoofPct), ["20", "10", "50"]);
    assert_eq!(are_marked(&folder), [true, false, false]);
    folder.run(&narrowed("n > 0"), &script).unwrap();
    assert_eq!(cells(&folder, Column::RoofPct), ["5", "10", "50"]);
    assert_eq!(are_marked(&folder), [false; 3]);
}

#[test]
fn a_point_that_fails_its_second_audit_keeps_its_row() {
    save("first", &[("fp32", 50.0)]);
    let (folder, script) = (Folder::new(), reaching(|_, _| 200.0));
    let mut points = 0;
    *script.behaviour.borrow_mut() = Box::new(move |point| {
        points += 1;
        if points > 3 && value(point, "n") == 80.0 { Act::Hang } else { Act::Reach(value(point, "n")) }
    });
    assert_eq!(folder.run(&audit(), &script).unwrap().to_string(), "3 ok");
    assert_eq!(cells(&folder, Column::RoofPct), ["5", "160", "50"]);
    assert_eq!(are_marked(&folder), [false, true, false]);
}

#[test]
fn a_resume_finishes_the_judging_wherever_it_was_interrupted() {
    for (streams, listens) in (2..).step_by(3).flat_map(|listens| [(true, listens), (false, listens)]) {
        save("first", &[("fp32", 50.0)]);
        let (folder, script) = (Folder::new(), reaching(|_, _| 200.0));
        let (watched, mut heard) = (Rc::downgrade(&script), 0);
        *script.on_listen.borrow_mut() = Box::new(move || {
            heard += 1;
            watched.upgrade().unwrap().is_interrupted.set(heard >= listens);
        });
        if folder.run(&Command { streams, ..audit() }, &script).is_ok() {
            assert!(listens > 20);
            return;
        }
        let row_count = if folder.bytes().is_empty() { 0 } else { folder.rows().len() };
        assert_eq!(row_count, script.delivered_ms.borrow().len().min(3));
        folder.run(&audit().resumed(), &reaching(|_, _| 200.0)).unwrap();
        assert_eq!(cells(&folder, Column::RoofPct), ["5", "40", "50"], "after {listens}");
        assert_eq!(are_marked(&folder), [false; 3]);
    }
}

#[test]
fn peak_finds_each_cache_and_reads_inside_it() {
    let script = reaching(|_, _| 100.0);
    let mut workers = Workers::find(&script, &*script, &[]).unwrap();
    let rows = peak::find(&mut workers, &gpu("first"), &[], Options::default()).unwrap();
    let of_caches = rows.iter().filter(|row| row.text(Column::Test).contains("cache"));
    let found: Vec<_> =
        of_caches.map(|row| format!("{} {}", row.text(Column::Test), row.text(Column::Value))).collect();
    let sizes = "first_cache_size 32, first_cache_latency 25, cache_2_size 3072, cache_2_latency 90, \
                 last_cache_size 98304, last_cache_latency 150";
    assert_eq!(found.join(", "), format!("last_cache_read 100, cache_2_read 100, first_cache_read 100, {sizes}"));
    assert_eq!(["last_cache_size", "memory_latency"].map(saved), [Some(98304.0), Some(260.0)]);
    let last = rows.iter().find(|row| row.text(Column::Test) == "last_cache_read").unwrap();
    assert!(last.text(Column::Point).contains("size_kib=98304"), "{last:?}");
}

#[test]
fn no_cache_passes_for_the_memory_when_the_large_working_sets_fail() {
    let script = reaching(|_, _| 100.0);
    script.free_kib.set(8192.0);
    let mut workers = Workers::find(&script, &*script, &[]).unwrap();
    let only = ["last_cache_read", "last_cache_size", "memory_latency"].map(String::from);
    for row in peak::find(&mut workers, &gpu("first"), &only, Options::default()).unwrap() {
        assert!(row.text(Column::Status) == "error" && row.text(Column::Reason).ends_with("out of memory"), "{row:?}");
    }
    assert!(Ceilings::load(&gpu("first")).is_empty());
}
