//! The ceilings that `runner peak` found, saved for each device and driver.

use super::caches::Fit;
use super::costs::Cost;
use super::{Device, Speed};
use crate::support::error::Result;
use crate::support::{digest, files, text};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use strum::IntoEnumIterator;

const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 1 << 20;
/// The levels of memory, the nearest first. None can be slower than one behind it.
const LEVELS: [Ceiling; 3] = [Ceiling::FirstCacheRead, Ceiling::LastCacheRead, Ceiling::MemoryRead];
/// Two tests that reach the same level, as where a cache is small, can differ by this factor: their shaders differ.
const LEVEL_NOISE_ON_GPU: f64 = 1.25;
/// On a CPU device the shader's own instructions limit all three tests alike, and it shares its cores.
const LEVEL_NOISE_ON_CPU: f64 = 1.5;

/// A speed is rounded by up to 2, and on a CPU its one shape of kernel may reach a quarter of the ceiling.
const FP32_OVER_SPEED: RangeInclusive<f64> = 0.25..=12.0;

/// A test of `runner peak` that every device has a row for. Other matrix types go by their names alone.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::EnumIter,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Ceiling {
    Fp16,
    Fp32,
    Fp64,
    Int16,
    Int32,
    Int64,
    Int8Dot,
    Bf16Dot,
    Transcendental,
    MatrixFp16,
    MatrixBf16,
    MatrixInt8,
    MemoryRead,
    MemoryWrite,
    MemoryCopy,
    LastCacheRead,
    FirstCacheRead,
    SharedRead,
    ImageRead,
    Upload,
    Download,
    Dispatch,
    RoundTrip,
    SubgroupWidth,
    FirstCacheSize,
    FirstCacheLatency,
    LastCacheSize,
    LastCacheLatency,
    MemoryLatency,
}

/// What a ceiling is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Unit {
    #[strum(serialize = "GFLOPS")]
    Gflops,
    #[strum(serialize = "GOPS")]
    Gops,
    #[strum(serialize = "GB/s")]
    GbPerS,
    #[strum(serialize = "us")]
    Microseconds,
    #[strum(serialize = "ns")]
    Nanoseconds,
    #[strum(serialize = "KiB")]
    Kibibytes,
    #[strum(serialize = "lanes")]
    Lanes,
}

impl Unit {
    pub fn is_time(self) -> bool {
        matches!(self, Self::Microseconds | Self::Nanoseconds)
    }

    /// Whether it says what a device is like, and not how fast it is.
    pub fn is_size(self) -> bool {
        matches!(self, Self::Kibibytes | Self::Lanes)
    }
}

impl Ceiling {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn unit(self) -> Unit {
        use Ceiling::*;
        match self {
            Fp16 | Fp32 | Fp64 | Bf16Dot | MatrixFp16 | MatrixBf16 => Unit::Gflops,
            Int16 | Int32 | Int64 | Int8Dot | Transcendental | MatrixInt8 => Unit::Gops,
            MemoryRead | MemoryWrite | MemoryCopy | Upload | Download => Unit::GbPerS,
            LastCacheRead | FirstCacheRead | SharedRead | ImageRead => Unit::GbPerS,
            Dispatch | RoundTrip => Unit::Microseconds,
            FirstCacheLatency | LastCacheLatency | MemoryLatency => Unit::Nanoseconds,
            FirstCacheSize | LastCacheSize => Unit::Kibibytes,
            SubgroupWidth => Unit::Lanes,
        }
    }
}

/// Each test's value in its unit, by its name; none for a test that the device cannot run.
pub type Figures = BTreeMap<String, Option<f64>>;

/// One device's ceilings, as its file in the cache folder holds them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ceilings {
    format: u32,
    tests: Figures,
    /// Those that another contradicts. Workers are told, but the file is not.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    refused: BTreeSet<Ceiling>,
}

/// A cache that reads more slowly than a level behind it. A disturbance only lowers a figure, so the cache's is refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contradiction {
    pub nearer: Ceiling,
    pub further: Ceiling,
}

fn file_name(device: &Device, host: &str) -> String {
    // A CPU driver's UUID is the same on every machine, and a home folder can be shared among machines.
    let host = if device.is_cpu() { host } else { "" };
    let identity = format!("{} {} {} {host}", device.uuid, device.driver_uuid, device.driver);
    format!("{}-{}.json", text::file_safe(&device.name), digest::hex(&digest::of_bytes(identity.as_bytes())[..6]))
}

fn path(device: &Device) -> PathBuf {
    files::state_folder().join("peaks").join(file_name(device, &gethostname::gethostname().to_string_lossy()))
}

impl Ceilings {
    /// A missing or damaged file is no error: the ceilings can be measured again.
    pub fn load(device: &Device) -> Self {
        let text = files::read_text(&path(device), LARGEST_FILE).unwrap_or_default();
        let mut ceilings = Self::default();
        if let Ok(saved) = serde_json::from_str::<Self>(&text)
            && saved.format == FORMAT
        {
            ceilings.take_in(&saved, device);
        }
        ceilings
    }

    pub fn save(&self, device: &Device) -> Result<()> {
        let saved = Self { format: FORMAT, tests: self.tests.clone(), refused: BTreeSet::new() };
        files::replace(&path(device), |out| Ok(serde_json::to_writer_pretty(out, &saved)?))
    }

    /// Replaces these tests' values, and decides anew which ceilings are refused.
    pub fn update(&mut self, figures: &Figures, device: &Device) {
        for (test, value) in figures {
            self.set(test, *value);
        }
        self.refused = self.contradictions(device).iter().map(|contradiction| contradiction.nearer).collect();
    }

    /// The same, with all the values of `other`.
    pub fn take_in(&mut self, other: &Self, device: &Device) {
        self.update(&other.tests, device);
    }

    pub fn contradictions(&self, device: &Device) -> Vec<Contradiction> {
        let noise = if device.is_cpu() { LEVEL_NOISE_ON_CPU } else { LEVEL_NOISE_ON_GPU };
        let mut contradictions = Vec::new();
        for (position, nearer) in LEVELS.into_iter().enumerate() {
            for &further in &LEVELS[position + 1..] {
                if let Some(near_rate) = self.figure(nearer.name())
                    && let Some(far_rate) = self.figure(further.name())
                    && near_rate * noise < far_rate
                {
                    contradictions.push(Contradiction { nearer, further });
                }
            }
        }
        contradictions
    }

    /// `test` is the name of a [`Ceiling`], or of another matrix type.
    pub fn set(&mut self, test: &str, value: Option<f64>) {
        self.tests.insert(test.into(), value);
    }

    pub fn was_tried(&self, ceiling: Ceiling) -> bool {
        self.tests.contains_key(ceiling.name())
    }

    pub fn has_cost(&self, cost: Cost) -> bool {
        self.tests.contains_key(&cost.key())
    }

    /// Has the next audit measure the unit costs anew.
    pub fn forget_costs(&mut self) {
        for cost in Cost::iter() {
            self.tests.remove(&cost.key());
        }
    }

    /// A speed is kept, as a new one could change an experiment's points, unless the fp32 ceiling shows it to be far off.
    pub fn forget_stale_speed(&mut self) {
        if let (Some(speed), Some(fp32)) = (self.speed(), self.get(Ceiling::Fp32))
            && !FP32_OVER_SPEED.contains(&(fp32 / speed.gflops as f64))
        {
            self.tests.retain(|test, _| Speed::NAMES.iter().all(|name| *test != Speed::key(name)));
        }
    }

    pub fn speed(&self) -> Option<Speed> {
        let [gflops, gb_per_s] = Speed::NAMES.map(|name| self.figure(&Speed::key(name)));
        Some(Speed::nearest(gflops?, gb_per_s?))
    }

    /// How a working set of so many bytes compares with the last cache.
    pub fn fit(&self, bytes: u64) -> Fit {
        Fit::of(bytes, self.get(Ceiling::LastCacheSize).map(|kib| (kib * 1024.0) as u64))
    }

    /// A test's value as it was measured, even if it is refused.
    pub fn figure(&self, test: &str) -> Option<f64> {
        self.tests.get(test).copied().flatten().filter(|value| *value > 0.0)
    }

    /// None if it is not known, or is refused.
    pub fn get(&self, ceiling: Ceiling) -> Option<f64> {
        if self.refused.contains(&ceiling) { None } else { self.figure(ceiling.name()) }
    }

    /// The highest of reading, writing and copying device memory.
    pub fn fastest_memory(&self) -> Option<f64> {
        let tests = [Ceiling::MemoryRead, Ceiling::MemoryWrite, Ceiling::MemoryCopy];
        tests.into_iter().filter_map(|test| self.get(test)).reduce(f64::max)
    }

    /// Whether no test of `runner peak` has been run.
    pub fn is_empty(&self) -> bool {
        !Ceiling::iter().any(|ceiling| self.was_tried(ceiling))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::DeviceType;

    #[test]
    fn the_peaks_of_format_1_are_found_under_their_name_and_open_whole() {
        let lavapipe = Device {
            name: "llvmpipe (LLVM 15.0.6, 256 bits)".into(),
            kind: DeviceType::Cpu,
            uuid: "6d657361-3232-2e33-2e36-000000000000".into(),
            driver: "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)".into(),
            driver_uuid: "6c6c766d-7069-7065-5555-494400000000".into(),
            ..Device::default()
        };
        assert_eq!(file_name(&lavapipe, "vm"), "llvmpipe__LLVM_15.0.6__256_bits_-f94bbc689aa2.json");
        let saved: Ceilings =
            serde_json::from_str(include_str!("../../tests/releases/format-1/outputs/peaks.json")).unwrap();
        assert_eq!(Ceiling::iter().filter(|ceiling| saved.was_tried(*ceiling)).count(), 23);
        assert_eq!(saved.contradictions(&lavapipe), []);
    }

    #[test]
    fn a_speed_outlives_new_ceilings_unless_they_show_it_to_be_far_off() {
        for (fp32, is_kept) in [(40.0, true), (500.0, true), (5000.0, false), (4.0, false)] {
            let mut ceilings = Ceilings::default();
            for (test, figure) in [("speed_gflops", 60.0), ("speed_gb_per_s", 10.0), ("fp32", fp32)] {
                ceilings.set(test, Some(figure));
            }
            ceilings.forget_stale_speed();
            assert_eq!(ceilings.speed() == Some(Speed::SLOW), is_kept, "{fp32}");
        }
    }

    #[test]
    fn a_cache_that_is_slower_than_a_level_behind_it_is_refused_but_stays_in_the_file() {
        for (kind, rates, are_used) in [
            (DeviceType::Discrete, [900.0, 300.0, 100.0], [true, true, true]),
            (DeviceType::Discrete, [85.0, 90.0, 100.0], [true, true, true]),
            (DeviceType::Discrete, [900.0, 70.0, 100.0], [true, false, true]),
            (DeviceType::Discrete, [200.0, 300.0, 100.0], [false, true, true]),
            (DeviceType::Discrete, [70.0, 70.0, 100.0], [false, false, true]),
            (DeviceType::Cpu, [70.0, 70.0, 100.0], [true, true, true]),
            (DeviceType::Cpu, [100.0, 41.0, 100.0], [true, false, true]),
        ] {
            let device = Device { kind, ..Device::generic() };
            let mut measured = Ceilings::default();
            for (level, rate) in LEVELS.into_iter().zip(rates) {
                measured.set(level.name(), Some(rate));
            }
            measured.save(&device).unwrap();
            Ceilings::load(&device).save(&device).unwrap();
            let loaded = Ceilings::load(&device);
            let sent: Ceilings = serde_json::from_str(&serde_json::to_string(&loaded).unwrap()).unwrap();
            assert_eq!(LEVELS.map(|level| sent.get(level).is_some()), are_used, "{rates:?}");
            assert_eq!(loaded.tests, measured.tests);
        }
    }
}
