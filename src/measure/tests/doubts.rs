//! Each rule that makes a row `suspect`, beside an honest twin just inside its limit.

use super::scripted::{FP16_GFLOPS, FP64_GFLOPS, GB_PER_S, GFLOPS, MATRIX_GFLOPS, ScriptedDevice};
use super::{measured, saved, timing_of};
use crate::device::MatrixShape;
use crate::device::ceilings::{Ceiling, Ceilings, Unit};
use crate::experiment::WorkKind;
use crate::measure::doubt::Doubt;
use crate::measure::samples::{ClockFault, Samples};
use crate::measure::workload::{CodeSize, Integers};
use crate::measure::{Calibration, Measurement, ReferenceKernel, Timer, WorkingSet, Workload, judge};
use crate::plan::Settings;
use crate::shader::Operation;

const JUST_OVER: f64 = 1.001;
const JUST_UNDER: f64 = 0.999;
const LARGE_BYTES: u64 = 512 << 20;

struct Judge {
    device: ScriptedDevice,
    calibration: Calibration,
    ceilings: Ceilings,
}

impl Judge {
    fn on(device: ScriptedDevice) -> Self {
        Self { device, calibration: Calibration::default(), ceilings: Ceilings::default() }
    }

    fn gpu() -> Self {
        Self::on(ScriptedDevice::warm_gpu())
    }

    fn doubt(&mut self, measurement: &Measurement) -> Option<Doubt> {
        judge(measurement, &self.ceilings, &mut self.calibration.on(&mut self.device)).unwrap().doubt
    }

    /// Of a workload that ran for 1 ms.
    fn doubt_of(&mut self, workload: Workload) -> Option<Doubt> {
        self.doubt(&measured(workload, 1.0))
    }

    fn take_loads(&self) -> Vec<ReferenceKernel> {
        std::mem::take(&mut self.device.state.borrow_mut().loads)
    }

    /// Holds that `at_rate` is believed just under `limit`, and returns the doubt just over it.
    #[track_caller]
    fn doubt_past(&mut self, limit: f64, at_rate: impl Fn(f64) -> Measurement) -> Doubt {
        assert_eq!(self.doubt(&at_rate(limit * JUST_UNDER)), None);
        self.doubt(&at_rate(limit * JUST_OVER)).expect("no doubt")
    }
}

fn live() -> Workload {
    Workload { has_effects: true, ..Workload::default() }
}

fn declaring(kind: WorkKind, amount: f64) -> Workload {
    let mut workload = live();
    workload.declared[kind] = Some(amount);
    workload
}

/// Does `rate` times 10^9 of `kind` a second.
fn working_at(kind: WorkKind, rate: f64) -> Measurement {
    measured(declaring(kind, rate * 1e6), 1.0)
}

/// Declares `times` its working set, and moves that at `gb_per_s`.
fn streaming(working_set_bytes: u64, times: f64, gb_per_s: f64) -> Measurement {
    let bytes = times * working_set_bytes as f64;
    let working_set = WorkingSet { bytes: working_set_bytes, ..WorkingSet::default() };
    measured(Workload { working_set, ..declaring(WorkKind::Bytes, bytes) }, bytes / gb_per_s / 1e6)
}

#[test]
fn work_that_stores_nothing_has_no_effect() {
    let mut judge = Judge::gpu();
    for claiming in [declaring(WorkKind::Ops, 1.0), Workload { certain_flops: 256.0, ..live() }] {
        assert_eq!(judge.doubt_of(claiming.clone()), None);
        assert_eq!(judge.doubt_of(Workload { has_effects: false, ..claiming }), Some(Doubt::NoEffect));
    }
    assert_eq!(judge.doubt_of(Workload { has_effects: false, ..declaring(WorkKind::Flops, 0.0) }), None);
}

#[test]
fn many_instructions_cannot_become_fewer_bytes_of_code() {
    let doubt_of = |instructions, binary_bytes| {
        Judge::gpu().doubt_of(Workload { code_sizes: vec![CodeSize { instructions, binary_bytes }], ..live() })
    };
    assert_eq!(doubt_of(256, 255), Some(Doubt::NoCode(CodeSize { instructions: 256, binary_bytes: 255 })));
    assert_eq!([doubt_of(256, 256), doubt_of(255, 16), doubt_of(256, 0)], [None, None, None]);
}

/// Does `rate` times 10^9 of `kind` a second, of which the code holds these shares.
fn mixing(kind: WorkKind, shares: &[(Operation, f64)], rate: f64) -> Measurement {
    let mut measurement = working_at(kind, rate);
    for (operation, share) in shares {
        measurement.workload.most_live[*operation] = share * rate * 1e6;
    }
    measurement
}

fn ceiling_in(doubt: &Doubt) -> Ceiling {
    match doubt {
        Doubt::ImpossibleRate(excess) => excess.limit.ceiling,
        other => panic!("{other:?}"),
    }
}

fn gpu_with_matrices() -> Judge {
    let mut judge = Judge::gpu();
    let [a, b, c, result] = ["f16"; 4].map(String::from);
    judge.device.description.matrix_shapes = vec![MatrixShape { m: 16, n: 16, k: 16, a, b, c, result }];
    judge
}

#[test]
fn each_kind_of_work_and_width_of_integers_has_its_allowance() {
    for (kind, integers, allowance, unit) in [
        (WorkKind::Flops, Integers::Packed8, 1.0, Unit::Gflops),
        (WorkKind::Ops, Integers::Plain, 2.0, Unit::Gops),
        (WorkKind::Ops, Integers::Packed16, 8.0, Unit::Gops),
        (WorkKind::Ops, Integers::Packed8, 16.0, Unit::Gops),
        (WorkKind::Bytes, Integers::Packed8, 4.0, Unit::GbPerS),
    ] {
        let at_rate = |rate| measured(Workload { integers, ..declaring(kind, rate * 1e6) }, 1.0);
        let doubt = Judge::gpu().doubt_past(1.4 * allowance * GFLOPS, at_rate);
        assert!(matches!(doubt, Doubt::ImpossibleRate(excess) if excess.unit == unit), "{doubt:?}");
    }
}

#[test]
fn each_type_is_held_against_its_own_ceiling() {
    use Operation::{Fp16, Fp32, Fp64, MatrixFloat};
    for (shares, limit, ceiling) in [
        (&[(Fp64, 1.0)][..], FP64_GFLOPS, Ceiling::Fp64),
        (&[(Fp16, 1.0)], 2.0 * FP16_GFLOPS, Ceiling::Fp16),
        (&[(MatrixFloat, 1.0)], 2.0 * MATRIX_GFLOPS, Ceiling::MatrixFp16),
        (&[(Fp64, 0.25), (Fp32, 0.75)], 4.0 * FP64_GFLOPS, Ceiling::Fp64),
        // A count far above the code's is laid to the types that the code has.
        (&[(Fp64, 0.01)], FP64_GFLOPS, Ceiling::Fp64),
        // A trace of a fast type is no licence for the rest.
        (&[(MatrixFloat, 0.001), (Fp32, 0.999)], GFLOPS / 0.999, Ceiling::Fp32),
        // Where the data decides, the work may all be of the fast type.
        (&[(Fp64, f64::INFINITY), (Fp32, 1.0)], GFLOPS + FP64_GFLOPS, Ceiling::Fp64),
    ] {
        let doubt = gpu_with_matrices().doubt_past(1.4 * limit, |rate| mixing(WorkKind::Flops, shares, rate));
        assert_eq!(ceiling_in(&doubt), ceiling, "{shares:?}");
    }
    let reason = Judge::gpu().doubt(&mixing(WorkKind::Flops, &[(Fp64, 1.0)], 5000.0)).unwrap().to_string();
    assert!(reason.starts_with("5,000 GFLOPS is beyond a device that reaches 312"), "{reason}");
}

#[test]
fn a_type_is_calibrated_only_for_a_row_that_could_be_in_doubt() {
    use ReferenceKernel::{DoubleMultiplyAdd, DoubleSquareAdd, Empty, MultiplyAdd, SquareAdd};
    let doubles = |rate| mixing(WorkKind::Flops, &[(Operation::Fp64, 1.0)], rate);
    let mut judge = Judge::gpu();
    assert_eq!(judge.doubt(&doubles(GFLOPS / 64.0)), None);
    assert_eq!(judge.take_loads(), [Empty, MultiplyAdd, SquareAdd]);
    assert_eq!([judge.doubt(&doubles(FP64_GFLOPS)), judge.doubt(&doubles(FP64_GFLOPS))], [None, None]);
    assert_eq!(judge.take_loads(), [DoubleMultiplyAdd, DoubleSquareAdd]);

    let mut judge = Judge { ceilings: saved(&[(Ceiling::Fp64, 5000.0)]), ..Judge::gpu() };
    assert_eq!(judge.doubt(&doubles(5000.0)), None);
    assert_eq!(judge.take_loads(), [Empty, MultiplyAdd, SquareAdd]);
    judge.doubt_past(1.4 * 5000.0, doubles);
}

#[test]
fn a_saved_fp16_ceiling_is_trusted_further_than_a_calibrated_one() {
    let mut judge = Judge { ceilings: saved(&[(Ceiling::Fp16, FP16_GFLOPS)]), ..Judge::gpu() };
    judge.doubt_past(1.4 * FP16_GFLOPS, |rate| mixing(WorkKind::Flops, &[(Operation::Fp16, 1.0)], rate));
}

#[test]
fn matrices_go_by_a_saved_ceiling_or_else_by_the_fastest_device() {
    let products = |rate| mixing(WorkKind::Flops, &[(Operation::MatrixFloat, 1.0)], rate);
    Judge::gpu().doubt_past(1.4 * 64.0 * GFLOPS, products);
    let mut judge = Judge { ceilings: saved(&[(Ceiling::MatrixFp16, 10.0 * GFLOPS)]), ..gpu_with_matrices() };
    judge.doubt_past(1.4 * 10.0 * GFLOPS, products);
    judge.doubt_past(1.4 * 20.0 * GFLOPS, |rate| {
        let mut measurement = products(rate);
        measurement.workload.has_8_bit_matrices = true;
        measurement
    });
}

#[test]
fn a_cpu_has_a_wider_margin() {
    Judge::on(ScriptedDevice::cpu()).doubt_past(3.0 * GFLOPS, |rate| working_at(WorkKind::Flops, rate));
}

#[test]
fn work_that_is_evident_in_the_spirv_needs_no_declaration_and_gives_way_to_one() {
    let mut judge = Judge::gpu();
    judge.doubt_past(1.4 * GFLOPS, |rate| measured(Workload { certain_flops: rate * 1e6, ..live() }, 1.0));
    assert_eq!(judge.doubt_of(Workload { certain_flops: 1e18, ..declaring(WorkKind::Flops, 1.0) }), None);
}

#[test]
fn the_higher_of_the_saved_and_the_calibrated_rate_counts() {
    for (saved_gflops, limit) in [(2.0 * GFLOPS, 2.0 * GFLOPS), (0.5 * GFLOPS, GFLOPS)] {
        let mut judge = Judge { ceilings: saved(&[(Ceiling::Fp32, saved_gflops)]), ..Judge::gpu() };
        judge.doubt_past(1.4 * limit, |rate| working_at(WorkKind::Flops, rate));
    }
}

#[test]
fn a_disturbed_calibration_is_measured_again_before_a_row_is_doubted() {
    use ReferenceKernel::{Empty, MultiplyAdd, SquareAdd};
    let mut judge = Judge::gpu();
    judge.device.state.borrow_mut().top_speed = 0.25;
    assert_eq!(judge.doubt(&working_at(WorkKind::Flops, 1.0)), None);
    assert_eq!(judge.take_loads(), [Empty, MultiplyAdd, SquareAdd]);

    judge.device.state.borrow_mut().top_speed = 1.0;
    assert_eq!(judge.doubt(&working_at(WorkKind::Flops, GFLOPS)), None);
    assert_eq!(judge.take_loads(), [MultiplyAdd, SquareAdd]);
    assert_eq!(judge.doubt(&working_at(WorkKind::Flops, GFLOPS)), None);
    assert_eq!(judge.take_loads(), []);

    // A later disturbance does not lower what is known.
    judge.device.state.borrow_mut().top_speed = 0.25;
    let reason = judge.doubt(&working_at(WorkKind::Flops, 2.0 * GFLOPS)).unwrap().to_string();
    assert!(reason.starts_with("20,000 GFLOPS is beyond a device that reaches 10,000 fp32 GFLOPS, so"), "{reason}");
}

#[test]
fn a_point_that_claims_no_work_costs_only_the_empty_dispatch_and_that_once() {
    let mut judge = Judge::gpu();
    assert_eq!([judge.doubt_of(live()), judge.doubt_of(live())], [None, None]);
    assert_eq!(judge.take_loads(), [ReferenceKernel::Empty]);
}

#[test]
fn a_large_working_set_cannot_outrun_the_calibrated_copy() {
    use ReferenceKernel::{Copy, Empty, MultiplyAdd, SquareAdd};
    let mut judge = Judge::gpu();
    let reason = judge.doubt_past(1.4 * GB_PER_S, |rate| streaming(LARGE_BYTES, 1.0, rate)).to_string();
    assert!(reason.starts_with("1,401 GB/s is beyond memory that moves 1,000 GB/s, so accesses were"), "{reason}");
    // The copy is measured once, and its memory given back.
    assert_eq!(judge.take_loads(), [Empty, MultiplyAdd, SquareAdd, Copy, Empty]);
}

#[test]
fn the_fastest_saved_rate_of_memory_spares_the_copy() {
    let ceilings = saved(&[(Ceiling::MemoryRead, 300.0), (Ceiling::MemoryWrite, 500.0)]);
    for (device, margin) in [(ScriptedDevice::warm_gpu(), 1.4), (ScriptedDevice::cpu(), 3.0)] {
        let mut judge = Judge { ceilings: ceilings.clone(), ..Judge::on(device) };
        let doubt = judge.doubt_past(margin * 500.0, |rate| streaming(LARGE_BYTES, 1.0, rate));
        assert!(matches!(doubt, Doubt::ImpossibleBandwidth { memory_gb_per_s: 500.0, .. }), "{doubt:?}");
        assert!(!judge.take_loads().contains(&ReferenceKernel::Copy));
    }
}

#[test]
fn bandwidth_is_doubted_only_where_the_bytes_must_have_come_from_memory() {
    let is_doubted = |bytes, times| Judge::gpu().doubt(&streaming(bytes, times, 10.0 * GB_PER_S)).is_some();
    assert_eq!([0.89, 0.91, 2.0, 2.01].map(|times| is_doubted(LARGE_BYTES, times)), [false, true, true, false]);
    assert!(!is_doubted(LARGE_BYTES - 1, 1.0));
    for (cache_kib, is_far_beyond) in [(2048.0, true), (131072.0, false)] {
        let mut judge = Judge { ceilings: saved(&[(Ceiling::LastCacheSize, cache_kib)]), ..Judge::gpu() };
        let doubts =
            [32 << 20, LARGE_BYTES].map(|bytes| judge.doubt(&streaming(bytes, 1.0, 10.0 * GB_PER_S)).is_some());
        assert_eq!(doubts, [is_far_beyond; 2]);
    }
    // A CPU's memory is not calibrated.
    assert_eq!(Judge::on(ScriptedDevice::cpu()).doubt(&streaming(LARGE_BYTES, 1.0, 10.0 * GB_PER_S)), None);
}

#[test]
fn each_broken_clock_is_a_doubt() {
    // The host takes 30.1 ms for a run.
    for (reading, fault) in [
        (Some(0.0), Some(ClockFault::Zero)),
        (Some(1.8e13), Some(ClockFault::BackwardsOrTooLong)),
        (Some(30.71), Some(ClockFault::BackwardsOrTooLong)),
        (Some(30.70), None),
        (Some(2.52), None),
        (Some(2.50), Some(ClockFault::TooShort)),
        (None, None),
    ] {
        let job = |device: &ScriptedDevice| device.job(30.0).reporting(move |_, _| reading);
        let timing = timing_of(job, Settings::default(), f64::INFINITY);
        let doubt = Judge::gpu().doubt(&Measurement { timing, ..measured(live(), 1.0) });
        assert_eq!(doubt, fault.map(Doubt::BrokenClock), "{reading:?}");
    }
}

#[test]
fn a_clock_is_broken_once_a_fifth_of_its_timestamps_are() {
    let doubt_with_faults = |faults: u64| {
        let script = move |run, true_ms| Some(if run < faults { 0.0 } else { true_ms });
        let mut job = ScriptedDevice::cpu().job(1.0).reporting(script);
        let mut measurement = measured(live(), 1.0);
        measurement.timing.samples = Samples::default();
        for _ in 0..100 {
            measurement.timing.samples.add(job.run(1).unwrap());
        }
        Judge::gpu().doubt(&measurement)
    };
    assert_eq!([doubt_with_faults(19), doubt_with_faults(20)], [None, Some(Doubt::BrokenClock(ClockFault::Zero))]);
}

#[test]
fn doubts_say_what_to_do() {
    assert_eq!(
        Doubt::BrokenClock(ClockFault::TooShort).to_string(),
        "the device's timestamps were far shorter than the host's time, so time_ms is the host's, with submission \
         included; try another driver"
    );
    assert_eq!(
        Doubt::NoCode(CodeSize { instructions: 9000, binary_bytes: 384 }).to_string(),
        "the work was optimised away: 9000 arithmetic instructions became 384 bytes of code; store the result, under \
         a condition that the compiler cannot prove false, and check the declared counts"
    );
}
