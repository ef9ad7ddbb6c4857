//! The lines of a verdict, their order, and the notes.

use super::{WIDTH, branch, ceilings, entered, hopper, mix_of};
use crate::audit::Traffic;
use crate::audit::{Demand, Findings, Profile, Subject};
use crate::device::Device;
use crate::experiment::WorkKind;
use crate::measure::Workload;
use crate::measure::tests::measured;
use crate::results::{Cell, Column};
use crate::shader::Operation::{self, *};

/// Fills a Hopper.
const FULL: Demand =
    Demand { invocations: 256, subgroup_size: 32, registers: None, shared_bytes: 0, groups: Some(8 * 132) };

/// Of one dispatch of 1 ms, with `declared` work.
fn audited(declared: &[(WorkKind, f64)], device: &Device, audit: impl FnOnce(&Subject) -> Findings) -> Findings {
    let mut workload = Workload { dispatches: 1, ..Workload::default() };
    for (kind, amount) in declared {
        workload.declared[*kind] = Some(*amount);
    }
    audit(&Subject { measurement: &measured(workload, 1.0), floor_ms: 0.004, device, ceilings: &ceilings() })
}

fn counted(amounts: &[(Operation, f64)]) -> Profile {
    let mut profile = Profile::default();
    profile.mix = mix_of(amounts);
    profile
}

fn verdict(declared: &[(WorkKind, f64)], profile: &Profile, demand: Demand) -> Vec<String> {
    let traffic = Traffic::default();
    let findings =
        audited(declared, &hopper(), |subject| Findings::by_counts(subject, profile, &traffic, Some(demand)));
    findings.verdict().map(ToString::to_string).collect()
}

#[test]
fn each_bound_has_its_advice() {
    let says = |operation, amount, expected: &str| {
        assert_eq!(verdict(&[], &counted(&[(operation, amount)]), FULL), [expected]);
    };
    let compute =
        |percent, advice| format!("compute-bound, at {percent}% of this device's 1,000 GFLOPS (fp32): {advice}");
    says(Fp32, 0.0, "overhead-bound: an empty dispatch takes 4 µs; give each dispatch more to do");
    says(Fp32, 8.1e8, &compute(81, "only less arithmetic, or a cheaper kind, makes it faster"));
    let gap = "the rest goes to idle lanes, dependent chains, or operations that are no multiply-adds";
    says(Fp32, 7.9e8, &compute(79, gap));
    says(Fp32, 1.06e9, &compute(106, "above the roof, so the driver or the caches spare it some of the counted work"));
    says(BufferLoad, 2e8, "memory-bound, at 50% of this device's 400 GB/s (last-level cache): more arithmetic is free");
    says(
        Atomic,
        1.0,
        "latency-bound, with no roof to compare with: it waits on dependent loads, chains, atomics or barriers; more \
         independent work is free",
    );
}

#[test]
fn the_largest_loss_comes_first_and_warnings_last() {
    let mut profile = Profile::default();
    let subgroups = 3e5;
    profile.add(&branch(), &[entered(subgroups, 29.0), entered(subgroups, 8.0), entered(subgroups, 29.0)], WIDTH);
    let demand = Demand { shared_bytes: 8192, groups: Some(99), ..FULL };
    let expected = [
        "the dispatch is too small to fill the device: 99 workgroups, where 792 fit at once",
        "k.comp:2 runs with 25% of its lanes, and holds 100% of the work",
        "the branch at k.comp:1 diverges, which idles 66% of all lane time",
        "subgroups start partly filled, which idles 9% of the lanes: make the workgroup a multiple of the \
         subgroup size",
        "compute-bound, at 24% of this device's 1,000 GFLOPS (fp32): the rest goes to idle lanes, dependent chains, or \
         operations that are no multiply-adds",
        "occupancy is 75%: 6 workgroups a core, limited by shared memory",
        "warning: `flops` declares 1, but 240,000,000 were counted",
    ];
    assert_eq!(verdict(&[(WorkKind::Flops, 1.0)], &profile, demand), expected);
}

#[test]
fn a_declaration_may_be_a_tenth_off_and_bytes_may_mean_shared_memory() {
    let profile = counted(&[(Fp32, 1000.0), (BufferLoad, 1000.0), (SharedLoad, 5000.0)]);
    let warns = |kind, amount| verdict(&[(kind, amount)], &profile, FULL).len() > 1;
    assert_eq!([901.0, 899.0].map(|amount| warns(WorkKind::Flops, amount)), [false, true]);
    assert_eq!([1000.0, 3000.0, 5000.0].map(|amount| warns(WorkKind::Bytes, amount)), [false, true, false]);
    assert!(!warns(WorkKind::Ops, 1.0));
}

#[test]
fn missing_line_numbers_and_unknown_cores_are_noted() {
    let mut blocks = branch();
    for block in &mut blocks {
        block.lines[0].0 = None;
    }
    let mut profile = Profile::default();
    profile.add(&blocks, &[entered(1.0, 32.0), entered(1.0, 8.0), entered(1.0, 32.0)], WIDTH);
    let findings = audited(&[], &Device::generic(), |subject| {
        Findings::by_counts(subject, &profile, &Traffic::default(), Some(FULL))
    });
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
    assert_eq!(audited(&[], &hopper(), Findings::by_declaration).cells.get(Column::Bound), &Cell::Empty);
}
