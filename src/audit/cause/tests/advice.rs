//! What a point at a roof is told to try next.

use super::{Kernel, WIDTH, at, conflicting};
use crate::audit::traffic::Amounts;
use crate::shader::instrument::trace::AccessKind::Load;
use crate::shader::instrument::trace::Space::Shared;
use crate::shader::{Operation, Staging};

fn way_on(kernel: &Kernel, time_ms: f64) -> String {
    kernel.taking(time_ms).way_on.map_or(String::new(), |way| way.to_string())
}

/// Loads from shared memory of `bytes` for each lane, of which `lanes_per_address` lanes ask for the same.
fn broadcast(megabytes: f64, bytes: f64, lanes_per_address: f64) -> Amounts {
    let lanes = megabytes * 1e6 / bytes;
    let (requests, distinct_bytes) = (lanes / WIDTH, lanes * bytes / lanes_per_address);
    let passes = requests * (bytes / 8.0).max(1.0);
    let lane_bytes = lanes * bytes;
    Amounts { requests, lanes, lane_bytes, distinct_bytes, passes, fewest_passes: passes, ..Amounts::default() }
        .unmerged()
}

#[test]
fn tiles_are_advised_where_a_workgroup_keeps_loading_the_same_bytes() {
    let reloading = |lanes_per_address: f64, kept_share: f64| {
        let mut kernel = Kernel::new().streaming(Load, 32_000.0, 1.0);
        let amounts = &mut kernel.traffic.lines[0].amounts;
        amounts.kept_bytes = kept_share * amounts.new_bytes;
        amounts.distinct_bytes /= lanes_per_address;
        amounts.new_bytes /= 64.0;
        amounts.new_sectors /= 64.0;
        amounts.new_cache_lines /= 64.0;
        way_on(&kernel, 1.1)
    };
    assert!(reloading(2.0, 0.0).starts_with("tiles. A workgroup loads each byte 64 times, most of all at k.comp:7"));
    // Invocations that go over their own data again, and a table that only other workgroups load again.
    assert_eq!([reloading(1.0, 0.0), reloading(2.0, 0.5)], ["", ""]);
}

#[test]
fn vector_loads_are_advised_only_where_they_would_save_passes() {
    let with = |amounts| Kernel::new().computing(0.5, 1.0).accessing(9, Shared, Load, amounts);
    let narrow = broadcast(12_000.0, 4.0, 2.0);
    assert!(way_on(&with(narrow), 1.0).starts_with("vector loads. k.comp:9 loads shared memory a word at a time"));
    let mut table = with(narrow);
    table.schedule.may_look_up = true;
    assert_eq!(way_on(&table, 1.0), "");
    let joined = Amounts { merged_passes: narrow.passes / 2.0, merged_fewest_passes: narrow.passes / 2.0, ..narrow };
    for amounts in [joined, broadcast(12_000.0, 4.0, 1.0), broadcast(12_000.0, 16.0, 2.0), broadcast(100.0, 4.0, 2.0)] {
        assert_eq!(way_on(&with(amounts), 1.0), "", "{amounts:?}");
    }
}

#[test]
fn double_buffering_is_advised_only_where_nothing_hides_the_wait() {
    let with = |groups_per_core, waits| {
        let mut kernel = Kernel::new().computing(0.55, 1.0);
        kernel.schedule.most_groups_per_core = Some(groups_per_core);
        kernel.schedule.staging = Some(Staging { location: at(7), waits });
        kernel
    };
    assert!(
        way_on(&with(2.0, 64.0), 1.0).starts_with("double buffering. A workgroup waits 64 times for what k.comp:7")
    );
    assert_eq!([way_on(&with(8.0, 64.0), 1.0), way_on(&with(2.0, 1.0), 1.0), way_on(&with(2.0, 64.0), 0.6)], [""; 3]);
}

#[test]
fn matrix_units_are_advised_for_what_computes_like_a_tiled_product() {
    let with =
        |megabytes| Kernel::new().computing(0.9, 1.0).accessing(9, Shared, Load, broadcast(megabytes, 16.0, 4.0));
    assert!(way_on(&with(20_000.0), 1.0).ends_with("10 times as fast as the fp32 ones"));
    assert_eq!([way_on(&with(50_000.0), 1.0), way_on(&with(100.0), 1.0)], ["", ""]);
}

/// Keeps the matrix units busy for 0.5 ms, and loads so many megabytes as cooperative matrices.
fn matrix_product(megabytes: f64) -> Kernel {
    let mut kernel = Kernel::new().on_special_units(0.5, Operation::MatrixFloat, 128.0);
    kernel.mix[Operation::BufferLoad] = megabytes * 1e6;
    kernel.working_set_bytes = 100_000_000;
    kernel
}

#[test]
fn larger_tiles_are_advised_where_feeding_the_matrix_units_takes_nearly_as_long_as_they_do() {
    let through_shared = |megabytes| matrix_product(500.0).accessing(9, Shared, Load, conflicting(megabytes, 1.0));
    for (kernel, expected) in [
        (through_shared(12_800.0), "shared memory is busy for 40%"),
        (through_shared(28_800.0), "shared memory is busy for 90%"),
        (matrix_product(0.0).streaming(Load, 3200.0, 1.0), "the last-level cache is busy for 40%"),
        (matrix_product(0.0).streaming(Load, 4800.0, 1.0), "the last-level cache is busy for 60%"),
        (matrix_product(25_600.0), "the first-level cache is busy for 80%"),
    ] {
        let advice = way_on(&kernel, 1.0);
        assert!(advice.starts_with(&format!("larger tiles. To feed the matrix units, {expected}")), "{advice}");
    }
    assert_eq!([way_on(&through_shared(6400.0), 1.0), way_on(&through_shared(12_800.0), 0.6)], ["", ""]);
}

#[test]
fn larger_tiles_are_not_advised_where_each_byte_is_loaded_once_or_other_arithmetic_leads() {
    for kernel in [matrix_product(100.0), matrix_product(500.0).computing(0.55, 1.0)] {
        assert_eq!(way_on(&kernel.accessing(9, Shared, Load, conflicting(28_800.0, 1.0)), 1.0), "");
    }
}
