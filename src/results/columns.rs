//! The runner's own columns, and their order among the user's.

use super::Header;
use indexmap::IndexSet;

/// Names that no axis or metric may take.
pub const RESERVED: [&str; 8] = ["experiment", "device", "status", "reason", "notes", "time_ms", "axes", "point_id"];

const WORK: [&str; 6] = ["gflops", "gops", "gb_per_s", "flops", "ops", "bytes"];
pub const ROOF: [&str; 5] = ["intensity", "bound", "roof_pct", "roof_gflops", "roof_gb_per_s"];
pub const AUDIT: [&str; 5] = ["counted_flops", "counted_bytes", "lane_use_pct", "occupancy_pct", "resident_groups"];
/// In the order of `shader::Operation`.
pub const MIX: [&str; 17] = [
    "counted_fp16",
    "counted_fp32",
    "counted_fp64",
    "counted_transcendentals",
    "counted_divisions",
    "counted_integer",
    "counted_integer_dot",
    "counted_matrix_float",
    "counted_matrix_integer",
    "counted_atomics",
    "counted_barriers",
    "buffer_bytes_loaded",
    "buffer_bytes_stored",
    "image_bytes_loaded",
    "image_bytes_stored",
    "shared_bytes_loaded",
    "shared_bytes_stored",
];
const DETAILS: &str = "time_low_ms time_high_ms time_min_ms noise_pct samples host_ms overhead_ms upload_ms download_ms \
    compile_ms pipeline_ms first_run_ms workgroup_x workgroup_y workgroup_z groups_x groups_y groups_z invocations sizing \
    subgroup_size registers shared_bytes binary_bytes clock_mhz power_w temperature_c device_type device_uuid driver host \
    runner_version started_at point_number point_count";

/// Own columns that are never numbers, whatever they look like.
pub const TEXT: &str = "experiment device status reason notes bound sizing device_type device_uuid driver host runner_version \
    started_at plot axes point_id point unit file source";

pub fn own_columns() -> impl Iterator<Item = &'static str> {
    RESERVED.into_iter().chain(WORK).chain(ROOF).chain(AUDIT).chain(MIX).chain(DETAILS.split(' ')).chain(["plot"])
}

pub fn is_own_column(name: &str) -> bool {
    own_columns().any(|own| own == name)
}

/// The columns of one file, which may hold several experiments.
#[derive(Default)]
pub struct Columns {
    pub axes: IndexSet<String>,
    pub metrics: IndexSet<String>,
    pub passes: IndexSet<String>,
    /// The own columns that not every file has.
    pub optional: IndexSet<&'static str>,
}

impl Columns {
    pub fn header(&self) -> Header {
        let taken = |name: &str| self.axes.contains(name) || self.metrics.contains(name);
        let own = |name: &str| if taken(name) { format!("result.{name}") } else { name.to_owned() };
        // A name that the user took keeps its `result.` twin, so that readers never take the one for the other.
        let present = |names: &[&str]| {
            names
                .iter()
                .filter(|name| self.optional.contains(**name) || taken(name))
                .map(|name| own(name))
                .collect::<Vec<_>>()
        };
        let mut names = IndexSet::from(["experiment", "device"].map(own));
        names.extend(self.axes.iter().cloned());
        names.extend(["status", "reason", "notes", "time_ms"].map(own));
        names.extend(present(&WORK));
        names.extend(self.metrics.iter().cloned());
        names.extend(self.passes.iter().map(|name| own(name)));
        names.extend([&ROOF[..], &AUDIT, &MIX].into_iter().flat_map(present));
        names.extend(DETAILS.split(' ').map(own));
        names.extend(present(&["plot"]));
        names.extend(["axes", "point_id"].map(own));
        Header::new(names)
    }
}
