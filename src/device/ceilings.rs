//! The ceilings that `runner peak` found, saved for each device and driver.

use crate::device::Device;
use crate::support::error::Result;
use crate::support::{digest, files, text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ceilings {
    format: u32,
    /// Each test's value in its unit; none for a test that the device cannot run.
    tests: BTreeMap<String, Option<f64>>,
}

impl Ceilings {
    pub fn path(device: &Device) -> PathBuf {
        // A CPU driver's UUID is the same on every machine, and a home folder can be shared among machines.
        let host = device.is_cpu().then(gethostname::gethostname).unwrap_or_default();
        let identity = format!("{} {} {} {}", device.uuid, device.driver_uuid, device.driver, host.display());
        let name = format!(
            "{}-{}.json",
            text::file_safe(&device.name),
            digest::hex(&digest::of_bytes(identity.as_bytes())[..6])
        );
        files::cache_folder().join("peaks").join(name)
    }

    /// A missing or damaged file is no error: the ceilings can be measured again.
    pub fn load(device: &Device) -> Self {
        let text = files::read_text(&Self::path(device), 1 << 20).unwrap_or_default();
        serde_json::from_str(&text).ok().filter(|saved: &Self| saved.format == FORMAT).unwrap_or_default()
    }

    pub fn save(&mut self, device: &Device) -> Result<()> {
        self.format = FORMAT;
        files::replace(&Self::path(device), |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }

    pub fn set(&mut self, test: &str, value: Option<f64>) {
        self.tests.insert(test.into(), value);
    }

    pub fn was_tried(&self, test: &str) -> bool {
        self.tests.contains_key(test)
    }

    pub fn get(&self, test: &str) -> Option<f64> {
        self.tests.get(test).copied().flatten().filter(|value| *value > 0.0)
    }

    /// The highest among the tests whose names start with `prefix`.
    pub fn highest(&self, prefix: &str) -> Option<f64> {
        self.tests.keys().filter(|test| test.starts_with(prefix)).filter_map(|test| self.get(test)).reduce(f64::max)
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }
}
