//! The ceilings that `runner peak` found, saved for each device and driver.

use super::Device;
use crate::support::error::Result;
use crate::support::{digest, files, text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 1 << 20;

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
        }
    }
}

/// One device's ceilings, as its file in the cache folder holds them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ceilings {
    format: u32,
    /// Each test's value in its unit; none for a test that the device cannot run.
    tests: BTreeMap<String, Option<f64>>,
}

fn file_name(device: &Device, host: &str) -> String {
    // A CPU driver's UUID is the same on every machine, and a home folder can be shared among machines.
    let host = if device.is_cpu() { host } else { "" };
    let identity = format!("{} {} {} {host}", device.uuid, device.driver_uuid, device.driver);
    format!("{}-{}.json", text::file_safe(&device.name), digest::hex(&digest::of_bytes(identity.as_bytes())[..6]))
}

fn path(device: &Device) -> PathBuf {
    files::cache_folder().join("peaks").join(file_name(device, &gethostname::gethostname().to_string_lossy()))
}

impl Ceilings {
    /// A missing or damaged file is no error: the ceilings can be measured again.
    pub fn load(device: &Device) -> Self {
        let text = files::read_text(&path(device), LARGEST_FILE).unwrap_or_default();
        match serde_json::from_str::<Self>(&text) {
            Ok(saved) if saved.format == FORMAT => saved,
            _ => Self::default(),
        }
    }

    pub fn save(&mut self, device: &Device) -> Result<()> {
        self.format = FORMAT;
        files::replace(&path(device), |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }

    /// `test` is the name of a [`Ceiling`], or of another matrix type.
    pub fn set(&mut self, test: &str, value: Option<f64>) {
        self.tests.insert(test.into(), value);
    }

    pub fn was_tried(&self, ceiling: Ceiling) -> bool {
        self.tests.contains_key(ceiling.name())
    }

    pub fn get(&self, ceiling: Ceiling) -> Option<f64> {
        self.tests.get(ceiling.name()).copied().flatten().filter(|value| *value > 0.0)
    }

    /// The highest of reading, writing and copying device memory.
    pub fn fastest_memory(&self) -> Option<f64> {
        let tests = [Ceiling::MemoryRead, Ceiling::MemoryWrite, Ceiling::MemoryCopy];
        tests.into_iter().filter_map(|test| self.get(test)).reduce(f64::max)
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::DeviceType;
    use strum::IntoEnumIterator;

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
    }
}
