//! Every `bound`, and every roof.

use super::{ceilings, mix_of};
use crate::audit::moved::Moved;
use crate::audit::needed_tests;
use crate::audit::roofline::{Bound, Level, Part, TimedWork, declared_mix};
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::WorkKind;
use crate::measure::tests::saved;
use crate::measure::{WorkingSet, Workload};
use crate::shader::Operation::{self, *};

const MIB: u64 = 1 << 20;

/// One dispatch of 1 ms, which does so many millions of each operation.
fn doing(millions: &[(Operation, f64)]) -> TimedWork {
    let amounts: Vec<_> = millions.iter().map(|(operation, amount)| (*operation, amount * 1e6)).collect();
    let working_set = WorkingSet { bytes: MIB, ..WorkingSet::default() };
    let mix = mix_of(&amounts);
    let moved = Moved::as_requested(&mix);
    TimedWork { mix, moved, working_set, dispatches: 1.0, time_ms: 1.0, floor_ms: 0.004, lane_use: 1.0 }
}

fn bound(work: &TimedWork) -> Bound {
    work.place(&ceilings()).bound
}

#[track_caller]
fn assert_roof(work: &TimedWork, part: Part, share: f64) {
    let roof = work.place(&ceilings()).roof.unwrap();
    assert!(roof.part == part && (roof.share - share).abs() < 1e-9, "{roof:?}");
}

#[test]
fn a_unit_or_a_level_is_the_bound_from_40_percent_on() {
    assert_eq!([400.0, 399.0].map(|flops| bound(&doing(&[(Fp32, flops)]))), [Bound::Compute, Bound::Latency]);
    assert_eq!([160.0, 159.0].map(|bytes| bound(&doing(&[(BufferLoad, bytes)]))), [Bound::Memory, Bound::Latency]);
}

#[test]
fn the_busier_of_the_two_decides() {
    assert_eq!(bound(&doing(&[(Fp32, 500.0), (BufferLoad, 201.0)])), Bound::Memory);
    assert_eq!(bound(&doing(&[(Fp32, 500.0), (BufferLoad, 199.0)])), Bound::Compute);
    let placement = doing(&[(Fp16, 500.0), (BufferLoad, 200.0)]).place(&ceilings());
    let chart = [placement.intensity, placement.roof_gflops, placement.roof_gb_per_s];
    assert_eq!(chart, [2.5, 2000.0, 400.0].map(Some));
}

#[test]
fn idle_lanes_keep_the_arithmetic_units_busy() {
    let work = TimedWork { lane_use: 0.25, ..doing(&[(Fp32, 200.0)]) };
    assert_eq!(bound(&work), Bound::Compute);
    assert_roof(&work, Part::Arithmetic(Ceiling::Fp32), 0.2);
}

#[test]
fn no_work_or_under_two_and_a_half_empty_dispatches_is_overhead() {
    assert_eq!(bound(&doing(&[])), Bound::Overhead);
    let of_dispatches = |dispatches| bound(&TimedWork { dispatches, ..doing(&[(Fp32, 1.0)]) });
    assert_eq!([101.0, 99.0].map(of_dispatches), [Bound::Overhead, Bound::Latency]);
}

#[test]
fn each_kind_of_arithmetic_has_its_own_roof_and_asks_for_it() {
    for (operation, ceiling) in [
        (Fp16, Ceiling::Fp16),
        (Fp32, Ceiling::Fp32),
        (Fp64, Ceiling::Fp64),
        (Transcendental, Ceiling::Transcendental),
        (Integer, Ceiling::Int32),
        (PackedDot, Ceiling::Int8Dot),
        (MatrixFloat, Ceiling::MatrixFp16),
        (MatrixInteger, Ceiling::MatrixInt8),
    ] {
        let work = doing(&[(operation, 0.5 * ceilings().get(ceiling).unwrap())]);
        assert_roof(&work, Part::Arithmetic(ceiling), 0.5);
        assert!(needed_tests(&work.mix).any(|test| test == ceiling));
    }
    assert!(!needed_tests(&mix_of(&[(Fp32, 1.0)])).any(|test| test == Ceiling::Fp64 || test == Ceiling::SharedRead));
}

#[test]
fn the_working_set_chooses_the_level() {
    let cached = WorkingSet { bytes: 64 * MIB, ..WorkingSet::default() };
    for (working_set, level, share) in [
        (cached, Level::LastCache, 0.02),
        (WorkingSet { outgrows_caches: true, ..cached }, Level::Memory, 0.08),
        (WorkingSet { is_cold: true, ..cached }, Level::Memory, 0.08),
        (WorkingSet { largest_on_host: Some(4096), ..cached }, Level::LastCache, 0.02),
        (WorkingSet { largest_on_host: Some(4097), ..cached }, Level::Host, 0.8),
    ] {
        assert_roof(&TimedWork { working_set, ..doing(&[(BufferLoad, 8.0)]) }, Part::Memory(level), share);
    }
    assert_roof(&doing(&[(SharedLoad, 1000.0), (SharedStore, 600.0)]), Part::Memory(Level::Shared), 0.5);
}

#[test]
fn reading_and_writing_memory_each_take_their_time() {
    let working_set =
        WorkingSet { bytes: 100 * MIB, written_bytes: 50 * MIB, outgrows_caches: true, ..WorkingSet::default() };
    let work = TimedWork { working_set, ..doing(&[(BufferLoad, 30.0), (ImageStore, 30.0)]) };
    assert_roof(&work, Part::Memory(Level::Memory), 0.3 + 0.6);
    for (copying, roof) in [(200.0, 200.0), (20.0, 100.0)] {
        let ceilings =
            saved(&[(Ceiling::MemoryRead, 100.0), (Ceiling::MemoryWrite, 100.0), (Ceiling::MemoryCopy, copying)]);
        assert_eq!(work.place(&ceilings).roof_gb_per_s, Some(roof));
    }
    assert_eq!(work.place(&saved(&[(Ceiling::MemoryCopy, 80.0)])).roof_gb_per_s, Some(80.0));
}

#[test]
fn a_cache_takes_stores_no_more_slowly_than_memory() {
    let ceilings = saved(&[(Ceiling::LastCacheRead, 10.0), (Ceiling::MemoryWrite, 30.0)]);
    assert_eq!(doing(&[(BufferLoad, 3.0), (BufferStore, 3.0)]).place(&ceilings).roof_gb_per_s, Some(15.0));
}

#[test]
fn requests_that_outrun_a_level_were_served_by_a_nearer_one() {
    assert_roof(&doing(&[(BufferLoad, 416.0)]), Part::Memory(Level::LastCache), 1.04);
    assert_roof(&doing(&[(BufferLoad, 800.0)]), Part::Memory(Level::FirstCache), 0.5);
    // Memory must still move each byte once.
    let working_set = WorkingSet { bytes: 90_000_000, outgrows_caches: true, ..WorkingSet::default() };
    assert_roof(&TimedWork { working_set, ..doing(&[(BufferLoad, 800.0)]) }, Part::Memory(Level::Memory), 0.9);
}

#[test]
fn without_ceilings_there_is_no_roof() {
    let placement = doing(&[(Fp32, 900.0), (BufferLoad, 900.0)]).place(&Ceilings::default());
    assert_eq!((placement.bound, placement.roof, placement.roof_gflops), (Bound::Latency, None, None));
}

#[test]
fn declared_work_is_of_the_kind_that_the_shader_is_written_with() {
    let cases = [
        (WorkKind::Flops, &[][..], Fp32),
        (WorkKind::Flops, &[(Fp32, 2.0), (Fp16, 3.0), (Fp64, 3.0)], Fp16),
        (WorkKind::Flops, &[(Fp32, 9.0), (MatrixFloat, 1.0)], MatrixFloat),
        (WorkKind::Ops, &[], Integer),
        (WorkKind::Ops, &[(Integer, 9.0), (Transcendental, 1.0)], Transcendental),
        (WorkKind::Ops, &[(PackedDot, 9.0), (MatrixInteger, 1.0)], MatrixInteger),
        (WorkKind::Bytes, &[(SharedLoad, 9.0), (BufferStore, 1.0)], SharedLoad),
        (WorkKind::Bytes, &[(SharedLoad, 9.0), (ImageLoad, 1.0)], BufferLoad),
    ];
    for (kind, written, expected) in cases {
        let mut workload = Workload { written: mix_of(written), ..Workload::default() };
        workload.declared[kind] = Some(7.0);
        assert_eq!(declared_mix(&workload), mix_of(&[(expected, 7.0)]), "{written:?}");
    }
}

#[test]
fn declared_bytes_are_stores_as_far_as_the_shader_and_its_outputs_allow() {
    let stored = |written_bytes| {
        let mut workload = Workload {
            written: mix_of(&[(BufferLoad, 8.0), (BufferStore, 4.0)]),
            dispatches: 1,
            ..Workload::default()
        };
        workload.working_set.written_bytes = written_bytes;
        workload.declared[WorkKind::Bytes] = Some(1200.0);
        let mix = declared_mix(&workload);
        [mix[BufferLoad], mix[BufferStore]]
    };
    assert_eq!([stored(1000), stored(4)], [[800.0, 400.0], [1196.0, 4.0]]);
}
