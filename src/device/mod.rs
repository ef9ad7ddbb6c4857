//! The plain description of a device.

pub mod caches;
pub mod ceilings;
mod cores;
pub mod costs;
pub mod losses;
mod speed;
pub mod statistics;

use crate::expr::Value;
use crate::support::error::{Error, Result, unknown};
use crate::support::text::joined;
pub use cores::{Cores, Simds};
use serde::{Deserialize, Serialize};
pub use speed::Speed;
use std::collections::{BTreeMap, BTreeSet};

/// What experiments size themselves by on a device that only compiles.
const STAND_IN_MEMORY_BYTES: u64 = 8 << 30;

/// A Vulkan version as `(major, minor)`.
pub type Version = (u32, u32);

/// A device's identity, limits and features, as plain data that planning needs no Vulkan for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Device {
    pub index: usize,
    /// Unique among the devices found: a repeated name ends in ` #2`.
    pub name: String,
    pub vendor: String,
    pub device_id: u32,
    #[serde(rename = "type")]
    pub kind: DeviceType,
    pub uuid: String,
    pub driver: String,
    pub driver_uuid: String,
    pub vulkan: Version,
    pub subgroup_size: u32,
    /// The sizes that a compute pipeline may require; only the default one without size control.
    pub subgroup_sizes: Vec<u32>,
    /// The fewest lanes that the driver may choose for a subgroup; 0 where it does not tell.
    pub least_subgroup_size: u32,
    pub max_subgroups: u32,
    pub max_invocations: u32,
    pub max_workgroup: [u32; 3],
    pub max_groups: [u32; 3],
    pub max_shared_bytes: u32,
    pub max_push_bytes: u32,
    pub max_buffer_bytes: u64,
    pub max_uniform_bytes: u64,
    pub max_texel_elements: u64,
    pub max_allocation_bytes: u64,
    /// For images of one, two and three dimensions.
    pub max_image_extent: [u32; 3],
    pub max_sets: u32,
    /// Descriptors in one shader, by the name of their kind.
    pub max_descriptors: BTreeMap<String, u32>,
    pub memory_bytes: u64,
    /// The size of the heap behind each kind of `memory` that the device has.
    pub heaps: BTreeMap<String, u64>,
    pub has_graphics: bool,
    pub timestamp_bits: u32,
    pub timestamp_period_ns: f64,
    pub cores: Option<Cores>,
    pub matrix_shapes: Vec<MatrixShape>,
    /// Every feature that the runner knows, whether the device has it or not.
    pub features: BTreeMap<String, bool>,
    pub extensions: BTreeSet<String>,
    /// The formats that a shader may read, and write, without declaring them, even if the device lacks the feature.
    pub formatless_reads: BTreeSet<String>,
    pub formatless_writes: BTreeSet<String>,
    /// Measured only for experiments that ask for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed: Option<Speed>,
    #[serde(default)]
    pub offset_alignments: OffsetAlignments,
}

/// What the start of a bound range must be a multiple of, for each kind of buffer; 0 where that is not known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OffsetAlignments {
    pub storage: u64,
    pub uniform: u64,
    pub texel: u64,
}

/// The sizes and element types of a cooperative matrix product, `result = a × b + c`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatrixShape {
    pub m: u32,
    pub n: u32,
    pub k: u32,
    pub a: String,
    pub b: String,
    pub c: String,
    pub result: String,
}

impl MatrixShape {
    /// What expressions see in `device.matrix_shapes`.
    fn value(&self) -> Value {
        Value::table([
            ("m", self.m.into()),
            ("n", self.n.into()),
            ("k", self.k.into()),
            ("a", self.a.as_str().into()),
            ("b", self.b.as_str().into()),
            ("c", self.c.as_str().into()),
            ("result", self.result.as_str().into()),
        ])
    }
}

/// Vulkan's classes of device, under the names that `--device`, expressions and rows use.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeviceType {
    #[default]
    Other,
    Integrated,
    Discrete,
    Virtual,
    Cpu,
}

impl DeviceType {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Device {
    /// Stands in where `runner check` finds no device: a modest GPU.
    pub fn generic() -> Self {
        const GIB: u64 = 1 << 30;
        Self {
            name: "a generic device".into(),
            vendor: "none".into(),
            vulkan: (1, 3),
            subgroup_size: 32,
            subgroup_sizes: vec![32],
            max_subgroups: 32,
            max_invocations: 1024,
            max_workgroup: [1024, 1024, 64],
            max_groups: [65535; 3],
            max_shared_bytes: 32768,
            max_push_bytes: 128,
            max_buffer_bytes: GIB,
            max_uniform_bytes: 65536,
            max_texel_elements: 1 << 27,
            max_allocation_bytes: GIB,
            max_image_extent: [16384, 16384, 2048],
            max_sets: 8,
            memory_bytes: 4 * GIB,
            heaps: ["device", "host", "host_cached", "mapped"].map(|kind| (kind.to_owned(), 4 * GIB)).into(),
            has_graphics: true,
            ..Self::default()
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.kind == DeviceType::Cpu
    }

    /// The same hardware under another driver is another device.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.uuid == other.uuid && self.driver_uuid == other.driver_uuid && self.driver == other.driver
    }

    /// None where the driver does not tell.
    pub fn core_count(&self) -> Option<u32> {
        self.cores.map(|cores| cores.count).filter(|count| *count > 0)
    }

    /// What a CPU device has in place of cores.
    pub fn host_threads(&self) -> Option<u32> {
        self.is_cpu().then(|| std::thread::available_parallelism().map_or(1, |threads| threads.get() as u32))
    }

    /// Whether no hardware is behind it, as with RADV's null device, which then has no memory either.
    pub fn only_compiles(&self) -> bool {
        self.heaps.is_empty()
    }

    /// The name, with a label that keeps a software driver's figures from being taken for a GPU's.
    pub fn title(&self) -> String {
        if self.is_cpu() { format!("{} [CPU]", self.name) } else { self.name.clone() }
    }

    /// The generic device lists no features and is taken to have them all, so that every point gets compiled.
    pub fn has(&self, name: &str) -> bool {
        self.features.is_empty() || self.extensions.contains(name) || self.features.get(name) == Some(&true)
    }

    /// Like [`Self::has`], but a misspelt feature is an error and not a silent no.
    pub fn supports(&self, name: &str) -> Result<bool> {
        if name.starts_with("VK_") || self.features.is_empty() || self.features.contains_key(name) {
            return Ok(self.has(name));
        }
        Err(unknown("feature", name, self.features.keys()))
    }

    /// What expressions see as `device`.
    pub fn value(&self) -> Value {
        Value::table(self.entries())
    }

    /// The same with its speed. That can enter a `point_id`, so it is only for experiments that name it.
    pub fn value_with_speed(&self) -> Value {
        let Speed { gflops, gb_per_s } = self.speed_or_assumed();
        Value::table(self.entries().into_iter().chain(Speed::NAMES.into_iter().zip([gflops.into(), gb_per_s.into()])))
    }

    pub fn speed_or_assumed(&self) -> Speed {
        self.speed.unwrap_or(Speed::assumed(self.is_cpu()))
    }

    fn entries(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("name", self.name.as_str().into()),
            ("vendor", self.vendor.as_str().into()),
            ("type", self.kind.name().into()),
            ("subgroup_size", self.subgroup_size.into()),
            ("subgroup_sizes", Value::list(self.subgroup_sizes.iter().copied())),
            ("max_invocations", self.max_invocations.into()),
            ("max_shared_bytes", self.max_shared_bytes.into()),
            ("max_buffer_bytes", self.max_buffer_bytes.into()),
            ("max_allocation_bytes", self.max_allocation_bytes.into()),
            ("memory_bytes", if self.only_compiles() { STAND_IN_MEMORY_BYTES } else { self.memory_bytes }.into()),
            ("cores", self.core_count().unwrap_or(0).into()),
            ("matrix_shapes", Value::list(self.matrix_shapes.iter().map(MatrixShape::value))),
        ]
    }

    fn matches(&self, selector: &str) -> bool {
        if let Ok(index) = selector.parse::<usize>() {
            index == self.index
        } else if let Ok(kind) = selector.parse::<DeviceType>() {
            kind == self.kind
        } else if selector == "gpu" {
            !self.is_cpu()
        } else {
            self.name.to_lowercase().contains(&selector.to_lowercase())
        }
    }
}

/// The devices that any of `selectors` names by index, type or part of the name; all if there is no selector.
pub fn select(devices: &[Device], selectors: &[String]) -> Result<Vec<Device>> {
    if selectors.is_empty() {
        return Ok(devices.to_vec());
    }
    for selector in selectors {
        if !devices.iter().any(|device| device.matches(selector)) {
            let found = devices.iter().map(|device| format!("{} = {} ({})", device.index, device.name, device.kind));
            let error = Error::invalid(format!("no device matches `{selector}`"));
            return Err(error.help(format!("the devices are: {}", joined(found, ", "))));
        }
    }
    Ok(devices.iter().filter(|device| selectors.iter().any(|selector| device.matches(selector))).cloned().collect())
}
