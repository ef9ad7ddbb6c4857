//! How many workgroups a core holds.

use super::hopper;
use crate::audit::occupancy::{Demand, Limit, occupancy};
use crate::device::Device;

fn demand(invocations: u64, registers: u64, shared_bytes: u64) -> Demand {
    Demand { invocations, subgroup_size: 32, registers: Some(registers), shared_bytes, groups: None }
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
        assert_eq!((found.groups_per_core, found.limit), (groups_per_core, limit), "{demand:?}");
    }
}

#[test]
fn an_unknown_architecture_has_no_occupancy() {
    assert_eq!(occupancy(&Device { device_id: 0xffff, ..hopper() }, &demand(1, 0, 0)), None);
}
