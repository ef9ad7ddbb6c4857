//! Weighs hand-made evidence, on a device whose costs are round numbers near those of a large GPU.

mod advice;

use super::evidence::{Instructions, LineWork, Schedule};
use super::{Cause, Diagnosis, Evidence, Fault, moved_bytes};
use crate::audit::occupancy::{Limit, Occupancy};
use crate::audit::traffic::{Amounts, LineTraffic, Traffic};
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::device::costs::Cost;
use crate::measure::WorkingSet;
use crate::measure::tests::saved;
use crate::shader::instrument::trace::AccessKind::{self, Atomic, Load, Store};
use crate::shader::instrument::trace::Space::{self, Buffer, Shared};
use crate::shader::{Chain, Location, Mix, Operation};

const WIDTH: f64 = 32.0;

fn device() -> Ceilings {
    let mut ceilings = saved(&[
        (Ceiling::Fp32, 50_000.0),
        (Ceiling::MatrixFp16, 500_000.0),
        (Ceiling::Int8Dot, 500_000.0),
        (Ceiling::MemoryRead, 2000.0),
        (Ceiling::MemoryWrite, 2000.0),
        (Ceiling::LastCacheRead, 8000.0),
        (Ceiling::FirstCacheRead, 32_000.0),
        (Ceiling::SharedRead, 32_000.0),
    ]);
    for (cost, ns) in [
        (Cost::ArithmeticLatency, 2.0),
        (Cost::Workgroup, 0.5),
        (Cost::IndexedAccess, 0.0005),
        (Cost::SharedLoad, 0.000125),
        (Cost::ConflictingLoad, 0.004),
        (Cost::Barrier, 0.0004),
        (Cost::FirstCacheLatency, 30.0),
        (Cost::LastCacheLatency, 150.0),
        (Cost::MemoryLatency, 400.0),
        (Cost::UniformAtomic, 0.025),
    ] {
        ceilings.set(&cost.key(), Some(ns));
    }
    ceilings
}

fn at(line: u32) -> Option<Location> {
    Some(Location { file: "k.comp".into(), line })
}

/// One dispatch that fills the device, over a gigabyte, and does nothing yet.
struct Kernel {
    mix: Mix,
    lines: Vec<LineWork>,
    traffic: Traffic,
    schedule: Schedule,
    dispatches: f64,
    working_set_bytes: u64,
}

impl Kernel {
    fn new() -> Self {
        let schedule = Schedule {
            dispatches: 1.0,
            groups: 8000.0,
            invocations: 256.0,
            cores: Some(100.0),
            at_once: Some(800.0),
            work_share: 1.0,
            imbalance: 1.0,
            ..Schedule::default()
        };
        let mut traffic = Traffic::default();
        traffic.reach.add(Load, 1e9);
        traffic.reach.add(Store, 1e9);
        Self { mix: Mix::default(), lines: Vec::new(), traffic, schedule, dispatches: 1.0, working_set_bytes: 1 << 30 }
    }

    /// Multiply-adds that keep the units busy for `ms`, with a share of the lanes.
    fn computing(mut self, ms: f64, lane_use: f64) -> Self {
        let instructions = |count| {
            let mut instructions = Instructions::default();
            instructions.by_kind[Operation::Fp32] = count;
            instructions
        };
        let count = ms * 25e9;
        self.mix[Operation::Fp32] += 2.0 * count * lane_use;
        let (all, active) = (instructions(count), instructions(count * lane_use));
        self.lines.push(LineWork { location: at(5), all, active, ..LineWork::default() });
        self
    }

    /// Instructions of so many `operations` each, which keep the matrix or dot-product units busy for `ms`.
    fn on_special_units(mut self, ms: f64, operation: Operation, operations: f64) -> Self {
        let mut work = Instructions::default();
        self.mix[operation] = ms * 500e9;
        work.by_kind[operation] = self.mix[operation] / operations;
        self.lines.push(LineWork { location: at(5), all: work, active: work, ..LineWork::default() });
        self
    }

    fn accessing(mut self, line: u32, space: Space, kind: AccessKind, amounts: Amounts) -> Self {
        let operation = match (space, kind) {
            (_, Atomic) => Operation::Atomic,
            (Buffer, Load) => Operation::BufferLoad,
            (Buffer, Store) => Operation::BufferStore,
            (Shared, _) => Operation::SharedLoad,
        };
        self.mix[operation] += amounts.lane_bytes;
        self.traffic.lines.push(LineTraffic { location: at(line), space, kind, amounts, traced: amounts });
        self
    }

    /// So many megabytes of words, `stride` words apart.
    fn streaming(self, kind: AccessKind, megabytes: f64, stride: f64) -> Self {
        let plain = words(megabytes);
        let (sectors, cache_lines) = (plain.requests * 4.0 * stride, plain.requests * stride);
        let (new_bytes, new_sectors, new_cache_lines) = (plain.lane_bytes, sectors, cache_lines);
        let amounts = Amounts { sectors, cache_lines, new_bytes, new_sectors, new_cache_lines, ..plain };
        self.accessing(7, Buffer, kind, amounts.unmerged())
    }

    fn with_evidence<T>(&self, time_ms: f64, read: impl FnOnce(&Evidence) -> T) -> T {
        read(&Evidence {
            time_ms,
            floor_ms: 0.004,
            dispatches: self.dispatches,
            working_set: WorkingSet {
                bytes: self.working_set_bytes,
                written_bytes: self.working_set_bytes,
                outgrows_caches: true,
                ..WorkingSet::default()
            },
            ceilings: &device(),
            mix: self.mix,
            is_forecast: true,
            lines: self.lines.clone(),
            traffic: &self.traffic,
            schedules: vec![self.schedule.clone()],
            subgroup_width: WIDTH,
            idling: Fault::Divergence { fork: None, idle_share: 0.75 },
        })
    }

    fn taking(&self, time_ms: f64) -> Diagnosis {
        self.with_evidence(time_ms, Diagnosis::of)
    }
}

/// Whole subgroups that each touch a word.
fn words(megabytes: f64) -> Amounts {
    let bytes = megabytes * 1e6;
    let requests = bytes / 4.0 / WIDTH;
    Amounts { requests, lanes: bytes / 4.0, lane_bytes: bytes, distinct_bytes: bytes, ..Amounts::default() }
}

fn conflicting(megabytes: f64, ways: f64) -> Amounts {
    let plain = words(megabytes);
    Amounts { passes: plain.requests * ways, fewest_passes: plain.requests, ..plain }.unmerged()
}

#[test]
fn a_busy_unit_with_no_fault_is_the_cause() {
    assert_eq!(
        Kernel::new().computing(0.9, 1.0).taking(1.0).to_string(),
        "arithmetic: the fp32 units are busy for 90% of the time, most of all for k.comp:5; going below 900 µs takes \
         less arithmetic, or a cheaper kind"
    );
    assert_eq!(Kernel::new().computing(0.5, 1.0).streaming(Load, 1000.0, 1.0).taking(0.55).cause(), Cause::Arithmetic);
    assert_eq!(Kernel::new().computing(0.4, 1.0).streaming(Load, 1000.0, 1.0).taking(0.55).cause(), Cause::Bandwidth);
}

#[test]
fn matrix_and_dot_product_units_are_as_busy_as_their_operations_make_them() {
    // An instruction is a lane's part of a product of 16 × 8 × 16, or a dot product of four pairs.
    for (operation, operations, name) in
        [(Operation::MatrixFloat, 128.0, "matrix_fp16"), (Operation::PackedDot, 8.0, "int8_dot")]
    {
        let verdict = Kernel::new().on_special_units(0.8, operation, operations).taking(1.0).to_string();
        assert!(verdict.starts_with(&format!("arithmetic: the {name} units are busy for 80%")), "{verdict}");
    }
}

#[test]
fn a_fault_is_named_with_its_line_its_remedy_and_its_gain() {
    assert_eq!(
        Kernel::new().streaming(Store, 100.0, 8.0).taking(0.45).to_string(),
        "uncoalesced: k.comp:7 stores 4 of every 32 bytes that it moves; giving neighbouring lanes neighbouring \
         addresses, through shared memory if need be, could take 450 µs to 50 µs at best"
    );
}

#[test]
fn a_fault_that_hides_behind_a_roof_is_not_the_cause() {
    let conflicts = || Kernel::new().accessing(9, Shared, Load, conflicting(300.0, 32.0));
    assert_eq!(conflicts().streaming(Load, 200.0, 1.0).taking(0.33).cause(), Cause::BankConflicts);
    assert_eq!(conflicts().streaming(Load, 1000.0, 1.0).taking(0.53).cause(), Cause::Bandwidth);

    assert_eq!(Kernel::new().computing(0.5, 0.25).taking(0.53).cause(), Cause::Divergence);
    assert_eq!(Kernel::new().computing(0.1, 0.25).streaming(Load, 1000.0, 1.0).taking(0.53).cause(), Cause::Bandwidth);
}

#[test]
fn a_second_large_loss_is_named_as_the_next() {
    let kernel = Kernel::new().computing(0.9, 0.25).accessing(9, Shared, Load, conflicting(700.0, 32.0));
    let diagnosis = kernel.taking(1.0);
    assert_eq!([diagnosis.cause(), diagnosis.next.unwrap().cause()], [Cause::Divergence, Cause::BankConflicts]);
}

#[test]
fn loads_in_a_rolled_loop_count_as_written_only_where_the_time_bears_it_out() {
    let written = conflicting(1000.0, 4.0);
    let joined = Amounts { merged_passes: written.requests, merged_fewest_passes: written.requests, ..written };
    let mut kernel = Kernel::new().accessing(9, Shared, Load, joined);
    assert_eq!(kernel.taking(0.13).cause(), Cause::Unknown);
    kernel.lines.push(LineWork { location: at(9), is_rolled: true, ..LineWork::default() });
    assert_eq!([0.13, 0.035].map(|ms| kernel.taking(ms).cause()), [Cause::BankConflicts, Cause::Bandwidth]);
}

#[test]
fn matrices_that_are_loaded_from_shared_memory_keep_it_busy_though_they_are_not_traced() {
    let mut kernel = Kernel::new().accessing(9, Shared, Store, conflicting(6400.0, 1.0));
    kernel.mix[Operation::SharedLoad] += 22_400e6;
    let verdict = kernel.taking(1.0).to_string();
    assert!(verdict.starts_with("bandwidth: shared memory is busy for 90% of the time;"), "{verdict}");

    kernel.traffic.lines.clear();
    assert_eq!(kernel.taking(1.0).cause(), Cause::Unknown);
}

#[test]
fn what_workgroups_load_of_each_other_is_not_held_against_memory() {
    let mut kernel = Kernel::new().streaming(Load, 600.0, 1.0);
    kernel.traffic.reach.loaded = 200e6;
    let moved = kernel.with_evidence(0.3, moved_bytes);
    assert_eq!([moved.outermost.loaded, moved.last_cache].map(f64::round), [200e6, 600e6]);
}

#[test]
fn a_chain_of_loads_is_blamed_unless_a_core_could_hold_many_more_subgroups() {
    let mut kernel = Kernel::new().streaming(Load, 10.0, 1.0);
    kernel.schedule.chain = Some(Chain { buffer_loads: 250.0, location: at(7), ..Chain::default() });
    assert!(kernel.taking(1.1).to_string().starts_with("dependency: k.comp:7 makes 250 loads in a row"));
    kernel.schedule.occupancy = Some(Occupancy { groups_per_core: 1.0, percent: 12.5, limit: Limit::SharedMemory });
    assert!(kernel.taking(1.1).to_string().contains("less shared memory for each invocation"));
    // Nor is a dispatch too small that nearly fills what little a core can hold.
    kernel.schedule.groups = 780.0;
    assert!(kernel.taking(0.11).to_string().contains("less shared memory for each invocation"));
}

#[test]
fn idle_cores_are_a_matter_of_occupancy() {
    for (groups, time_ms, expected) in
        [(10.0, 1.0, "10 of the 800 workgroups"), (101.0, 0.2, "101 workgroups leave"), (100.0, 0.105, "arithmetic")]
    {
        let mut kernel = Kernel::new().computing(0.1, 1.0);
        kernel.schedule.groups = groups;
        let verdict = kernel.taking(time_ms).to_string();
        assert!(verdict.contains(expected), "{verdict}");
    }
}

#[test]
fn low_occupancy_with_no_wait_to_show_for_it_is_only_a_guess() {
    let mut kernel = Kernel::new().computing(0.2, 1.0);
    kernel.schedule.occupancy = Some(Occupancy { groups_per_core: 1.0, percent: 12.5, limit: Limit::Registers });
    assert!(kernel.taking(1.0).to_string().starts_with("occupancy: probably"));
    // The same occupancy does not explain a kernel that is well under way to its roof.
    assert_eq!(kernel.taking(0.32).cause(), Cause::Arithmetic);
}

#[test]
fn low_occupancy_is_blamed_for_slow_loads_only_where_the_cores_have_little_else_to_do() {
    for (computing_ms, cause) in [(0.1, Cause::Occupancy), (0.45, Cause::Bandwidth)] {
        let mut kernel = Kernel::new().streaming(Load, 1000.0, 1.0).computing(computing_ms, 1.0);
        kernel.schedule.occupancy = Some(Occupancy { groups_per_core: 1.0, percent: 12.5, limit: Limit::Registers });
        assert_eq!(kernel.taking(1.0).cause(), cause);
    }
}

#[test]
fn atomics_barriers_arrays_and_dispatches_are_weighed_at_their_costs() {
    let one_word = Amounts { hottest_requests: 1e6, hottest_lanes: 32e6, serial_steps: 32e6, ..words(128.0) };
    let atomics = Kernel::new().accessing(3, Buffer, Atomic, one_word);
    let with_line = |line| Kernel { lines: vec![line], ..Kernel::new() };
    let barriers = with_line(LineWork { barriers: 2e9, ..LineWork::default() });
    let mut arrays = with_line(LineWork { indexed_bytes: 6.4e9, ..LineWork::default() });
    let dispatches = Kernel { dispatches: 200.0, ..Kernel::new() };
    for (kernel, cause) in [
        (&atomics, Cause::Atomics),
        (&barriers, Cause::Barriers),
        (&arrays, Cause::Spills),
        (&dispatches, Cause::Overhead),
    ] {
        assert_eq!([1.0, 10.0].map(|ms| kernel.taking(ms).cause()), [cause, Cause::Unknown]);
    }
    arrays.schedule.spill_bytes = Some(0);
    assert_eq!(arrays.taking(1.0).cause(), Cause::Unknown);
}

#[test]
fn small_losses_decide_nothing_but_are_listed() {
    let mut kernel = Kernel::new().computing(0.25, 0.25);
    kernel.lines[0].barriers = 0.7e9;
    let verdict = kernel.taking(1.0).to_string();
    assert!(verdict.starts_with("unknown: the evidence does not decide; it shows barriers ("), "{verdict}");
    assert!(verdict.contains(", and divergence ("), "{verdict}");
}
