//! How many workgroups a core holds.

use super::hopper;
use crate::audit::occupancy::{Demand, Limit, most_groups_per_core, occupancy};
use crate::device::{Cores, Device, Simds};

fn demand(invocations: u64, registers: u64, shared_bytes: u64) -> Demand {
    Demand { invocations, subgroup_size: 32, registers: Some(registers), shared_bytes, ..Demand::default() }
}

#[test]
fn each_resource_can_be_the_limit() {
    for (demand, groups_per_core, limit) in [
        (demand(256, 16, 0), 8, Limit::Invocations),
        (demand(64, 0, 0), 32, Limit::Invocations),
        (demand(32, 16, 0), 32, Limit::Workgroups),
        (demand(256, 72, 0), 3, Limit::Registers),
        (demand(1024, 255, 0), 1, Limit::Registers),
        (demand(128, 16, 8192), 6, Limit::SharedMemory),
    ] {
        let found = occupancy(&hopper(), &demand).unwrap();
        assert_eq!((found.groups_per_core, found.limit), (groups_per_core.into(), limit), "{demand:?}");
    }
}

#[test]
fn shared_memory_is_no_known_limit_on_nvidias_compute_queue() {
    let on_it =
        |shared_bytes| occupancy(&hopper(), &Demand { on_compute_queue: true, ..demand(128, 16, shared_bytes) });
    assert_eq!([on_it(8192).is_some(), on_it(128).is_some()], [false, true]);
}

#[test]
fn registers_still_bound_the_workgroups_where_shared_memory_is_no_known_limit() {
    let most =
        |on_compute_queue| most_groups_per_core(&hopper(), &Demand { on_compute_queue, ..demand(128, 135, 25_000) });
    assert_eq!([most(false), most(true)], [Some(1.0), Some(3.0)]);
}

#[test]
fn an_unknown_architecture_has_no_occupancy() {
    assert_eq!(occupancy(&Device { device_id: 0xffff, ..hopper() }, &demand(1, 0, 0)), None);
}

#[test]
fn pascal_and_blackwell_are_known() {
    // A GeForce GTX 1080, a Tesla P100, a B200 and a GeForce RTX 5090.
    for (device_id, groups) in [(0x1b80, 32.0), (0x15f8, 32.0), (0x2901, 32.0), (0x2b85, 24.0)] {
        assert_eq!(occupancy(&Device { device_id, ..hopper() }, &demand(32, 16, 0)).unwrap().groups_per_core, groups);
    }
}

/// An RDNA 2 under AMD's own driver, which allows a workgroup 32 KiB and counts the registers of 32 lanes.
fn radeon() -> Device {
    let simds = Simds { count: 2, subgroups: 16, vector_registers: 1024, scalar_registers: 800 };
    Device { vendor: "amd".into(), max_shared_bytes: 32768, cores: Some(Cores::of_amd(60, simds)), ..Device::generic() }
}

#[test]
fn two_of_rdnas_compute_units_share_four_simds_and_128_kib() {
    let wide = |demand| Demand { subgroup_size: 64, scalar_registers: Some(108), ..demand };
    for (demand, groups_per_core, percent, limit) in [
        (demand(256, 64, 0), 4.0, 100.0, Limit::Invocations),
        (wide(demand(256, 32, 0)), 8.0, 100.0, Limit::Invocations),
        (demand(256, 128, 0), 2.0, 50.0, Limit::Registers),
        (wide(demand(256, 128, 0)), 2.0, 25.0, Limit::Registers),
        (wide(demand(1024, 128, 0)), 0.5, 25.0, Limit::Registers),
        (wide(demand(256, 16, 32768)), 2.0, 25.0, Limit::SharedMemory),
        (wide(demand(64, 16, 0)), 32.0, 100.0, Limit::Invocations),
    ] {
        let found = occupancy(&radeon(), &demand).unwrap();
        assert_eq!(
            (found.groups_per_core, found.percent, found.limit),
            (groups_per_core, percent, limit),
            "{demand:?}"
        );
    }
}
