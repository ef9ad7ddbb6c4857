//! The lines of a verdict, their order, and the notes.

use super::{WIDTH, branch, ceilings, entered, hopper, mix_of};
use crate::audit::Traffic;
use crate::audit::verdict::Note;
use crate::audit::{CountedSection, Counts, Demand, Findings, Launched, Profile, Subject};
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::experiment::WorkKind;
use crate::measure::Workload;
use crate::results::{Cell, Column};
use crate::shader::Operation::{self, *};
use crate::support::digest;

/// Fills a Hopper.
const FULL: Demand = Demand {
    invocations: 256,
    subgroup_size: 32,
    registers: None,
    scalar_registers: None,
    shared_bytes: 0,
    groups: Some(8 * 132),
    on_compute_queue: false,
};

/// Of one dispatch of 1 ms, with `declared` work.
fn audited(declared: &[(WorkKind, f64)], device: &Device, audit: impl FnOnce(&Subject) -> Findings) -> Findings {
    let mut workload = Workload { dispatches: 1, ..Workload::default() };
    for (kind, amount) in declared {
        workload.declared[*kind] = Some(*amount);
    }
    audit(&subject(&workload, device, &ceilings()))
}

fn subject<'a>(workload: &'a Workload, device: &'a Device, ceilings: &'a Ceilings) -> Subject<'a> {
    Subject { workload, time_ms: 1.0, is_crowded: false, floor_ms: 0.004, device, ceilings }
}

fn counted(amounts: &[(Operation, f64)]) -> Profile {
    let mut profile = Profile::default();
    profile.mix = mix_of(amounts);
    profile
}

fn counts(profile: Profile, demand: Demand) -> Counts {
    let launched = Launched { key: digest::of(&0), dispatches: 1, demand, spill_bytes: None };
    Counts { profile, traffic: Traffic::default(), launched: vec![launched] }
}

fn verdict(declared: &[(WorkKind, f64)], profile: Profile, demand: Demand) -> Vec<String> {
    let findings = audited(declared, &hopper(), |subject| Findings::by_counts(subject, &counts(profile, demand), &[]));
    findings.verdict().map(ToString::to_string).collect()
}

#[test]
fn the_nearest_roof_is_named_and_one_that_is_exceeded_is_doubted() {
    let roof_line = |flops| verdict(&[], counted(&[(Fp32, flops)]), FULL).remove(1);
    assert_eq!(roof_line(8.1e8), "it reaches 81% of its nearest roof, 1,000 GFLOPS (fp32)");
    assert!(roof_line(1.06e9).ends_with("the driver spares it some of the counted work, or that ceiling is low"));
}

#[test]
fn losses_follow_the_cause_and_the_roof_by_size_and_warnings_come_last() {
    let mut profile = Profile::default();
    let subgroups = 3e5;
    profile.add(&branch(), &[entered(subgroups, 29.0), entered(subgroups, 8.0), entered(subgroups, 29.0)], WIDTH);
    let demand = Demand { shared_bytes: 8192, groups: Some(99), ..FULL };
    let expected = [
        "k.comp:2 runs with 25% of its lanes, and holds 100% of the work",
        "the branch at k.comp:1 diverges, which idles 66% of all lane time",
        "subgroups start partly filled, which idles 9% of the lanes: make the workgroup, best its x size, a multiple of the \
         subgroup size",
        "occupancy is 75%: 6 workgroups a core, limited by shared memory",
        "the dispatch is too small to fill the device: 99 workgroups, where 792 fit at once",
        "warning: `flops` declares 1, but 240,000,000 were counted",
    ];
    assert_eq!(verdict(&[(WorkKind::Flops, 1.0)], profile, demand)[2..], expected);
}

#[test]
fn a_declaration_may_be_a_tenth_off_and_bytes_may_mean_shared_memory() {
    let profile = || counted(&[(Fp32, 1000.0), (BufferLoad, 1000.0), (SharedLoad, 5000.0)]);
    let warns =
        |kind, amount| verdict(&[(kind, amount)], profile(), FULL).iter().any(|line| line.starts_with("warning"));
    assert_eq!([901.0, 899.0].map(|amount| warns(WorkKind::Flops, amount)), [false, true]);
    assert_eq!([1000.0, 3000.0, 5000.0].map(|amount| warns(WorkKind::Bytes, amount)), [false, true, false]);
    assert!(!warns(WorkKind::Ops, 1.0));
}

#[test]
fn an_occupancy_that_the_compute_queue_hides_is_not_blamed_on_the_device() {
    let mut profile = Profile::default();
    profile.add(&branch(), &[entered(1.0, 32.0); 3], WIDTH);
    let demand = Demand { shared_bytes: 25_000, on_compute_queue: true, ..FULL };
    let findings = audited(&[], &hopper(), |subject| Findings::by_counts(subject, &counts(profile, demand), &[]));
    assert_eq!(findings.notes, [Note::UnknownSharedMemory]);
}

#[test]
fn missing_line_numbers_and_unknown_cores_are_noted() {
    let mut blocks = branch();
    for block in &mut blocks {
        block.lines[0].0 = None;
    }
    let mut profile = Profile::default();
    profile.add(&blocks, &[entered(1.0, 32.0), entered(1.0, 8.0), entered(1.0, 32.0)], WIDTH);
    let findings =
        audited(&[], &Device::generic(), |subject| Findings::by_counts(subject, &counts(profile, FULL), &[]));
    let notes: Vec<String> = findings.notes.iter().map(ToString::to_string).collect();
    let expected = [
        "the SPIR-V has no line numbers: compile it with -g",
        "occupancy is unknown: the device does not describe its cores",
    ];
    assert_eq!(notes, expected);
    assert!(findings.verdict().any(|line| line.to_string() == "the branch diverges, which idles 75% of all lane time"));
}

#[test]
fn declared_work_gets_a_bound_only_under_a_roof_and_no_verdict() {
    let placed = audited(&[(WorkKind::Flops, 5e8)], &hopper(), Findings::by_declaration);
    assert_eq!([placed.cells.get(Column::Bound), placed.cells.get(Column::RoofPct)], [&"compute".into(), &50.0.into()]);
    assert_eq!(placed.verdict().count(), 0);
    let far_below = audited(&[(WorkKind::Flops, 1e8)], &hopper(), Findings::by_declaration).cells;
    assert_eq!([far_below.get(Column::Bound), far_below.get(Column::RoofPct)], [&Cell::Empty, &10.0.into()]);
    assert_eq!(audited(&[], &hopper(), Findings::by_declaration).cells.get(Column::Bound), &Cell::Empty);
}

#[test]
fn the_roof_follows_the_measured_cache_and_near_its_size_the_rate() {
    // Memory gives 100 GB/s, and the last cache 400.
    for (cache_mib, set_mib, gb_per_s, roof) in [
        (Some(2), 1, 60.0, 400),
        (Some(2), 16, 60.0, 100),
        (Some(128), 100, 60.0, 400),
        (Some(128), 200, 60.0, 100),
        (Some(128), 200, 300.0, 400),
        (None, 16, 60.0, 100),
        (None, 16, 300.0, 400),
    ] {
        let mut ceilings = ceilings();
        ceilings.set("last_cache_size", cache_mib.map(|mib| f64::from(mib << 10)));
        let mut workload = Workload { dispatches: 1, ..Workload::default() };
        workload.working_set.bytes = set_mib << 20;
        workload.declared[WorkKind::Bytes] = Some(gb_per_s * 1e6);
        let findings = Findings::by_declaration(&subject(&workload, &hopper(), &ceilings));
        let found = findings.cells.iter().find(|(column, _)| *column == Column::RoofGbPerS).unwrap().1.spelt();
        assert_eq!(found.parse::<f64>().unwrap().round(), f64::from(roof), "{cache_mib:?} {set_mib} {gb_per_s}");
    }
}

#[test]
fn each_section_is_held_against_its_own_time_and_the_longest_gives_the_cause() {
    let section = |name: &str, share, work| CountedSection {
        name: name.into(),
        share,
        workload: Workload { dispatches: 1, ..Workload::default() },
        counts: counts(counted(&[work]), FULL),
    };
    // At the ceilings these take 0.27, 0.54 and 0.01 ms.
    let work = [(Fp64, 5.4e6), (Fp32, 5.4e8), (Fp16, 2e7)];
    let sections = [section("`a`", 0.3, work[0]), section("`b`", 0.6, work[1]), section("`c`", 0.1, work[2])];
    let whole = counts(counted(&work), FULL);
    let findings = audited(&[], &hopper(), |subject| Findings::by_counts(subject, &whole, &sections));
    let lines: Vec<String> = findings.verdict().map(ToString::to_string).collect();
    assert!(lines[0].contains(": in `b`, which is 60% of the run: "), "{lines:?}");
    assert!(lines[0].starts_with(&findings.cells.get(Column::Cause).spelt()), "{lines:?}");
    assert!(lines[1].starts_with("it reaches 90% of its nearest roof"), "{lines:?}");
    assert!(lines[2].starts_with("also ") && lines[2].contains("in `a`, which is 30% of the run"), "{lines:?}");
    assert_eq!(lines.len(), 3, "{lines:?}");
    assert_eq!(findings.cells.get(Column::RoofPct).spelt(), "54");
}
