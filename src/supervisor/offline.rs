//! GPUs that are not in the machine, for which one of Mesa's drivers compiles all the same.

use super::observer::{Observer, Unobserved};
use super::workers::{Environment, ProcessLauncher, Workers};
use crate::device::{Cores, Device, Simds};
use crate::support::error::{Error, Result, unknown};
use crate::support::text::joined;
use rayon::prelude::*;
use std::fmt;

/// The loader's variables that replace the installed drivers with a list.
const DRIVER_LISTS: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// These models have half as many registers again. RADV compiles for that, but its null device reports the usual 512.
const LARGE_REGISTER_FILES: [&str; 4] = ["gfx1100", "gfx1101", "gfx1151", "gfx12"];
const LARGE_REGISTER_FILE: u32 = 768;

/// One of Mesa's drivers.
struct Driver {
    name: &'static str,
    /// What the name of its manifest matches.
    manifest: &'static str,
    stand_ins: &'static [StandIn],
    /// Those that `runner devices --targets` tries. A newer driver may know more.
    models: &'static [&'static str],
    remedy: &'static str,
}

/// A way to have a driver take a model for the hardware.
struct StandIn {
    /// Names the model.
    variable: &'static str,
    /// A library that answers for the kernel.
    shim: Option<&'static str>,
}

#[rustfmt::skip]
const DRIVERS: [Driver; 2] = [
    Driver {
        name: "radv",
        manifest: "*radeon*",
        stand_ins: &[
            StandIn { variable: "RADV_FORCE_FAMILY", shim: None },
            StandIn { variable: "AMDGPU_GPU_ID", shim: Some("libamdgpu_noop_drm_shim.so") },
        ],
        models: &[
            "bonaire", "hawaii", "tonga", "fiji", "stoney", "polaris10", "polaris11", "polaris12", "vega10", "vega20",
            "raven", "renoir", "navi10", "navi14", "navi21", "navi22", "navi23", "navi24", "vangogh", "rembrandt",
            "gfx1100", "navi31", "navi32", "navi33", "phoenix", "gfx1150", "gfx1151", "gfx1200", "gfx1201",
        ],
        remedy: "install Mesa's RADV (`apt install mesa-vulkan-drivers`); one without a null device also needs \
                 libamdgpu_noop_drm_shim.so (`apt install mesa-drm-shim`)",
    },
    Driver {
        name: "anv",
        manifest: "*intel*",
        stand_ins: &[StandIn { variable: "INTEL_STUB_GPU_PLATFORM", shim: Some("libintel_noop_drm_shim.so") }],
        models: &["skl", "kbl", "icl", "tgl", "adl", "rpl", "dg2", "mtl", "arl", "lnl", "bmg", "ptl"],
        remedy: "install Mesa's ANV (`apt install mesa-vulkan-drivers`), and put libintel_noop_drm_shim.so on \
                 LD_LIBRARY_PATH; Mesa's source builds it with `-Dtools=drm-shim,intel`",
    },
];

/// A driver and a model, such as `radv:navi21`.
pub struct OfflineTarget {
    driver: &'static Driver,
    model: String,
}

/// A target that works here.
pub struct Reached {
    pub name: String,
    pub device: Device,
    /// What its workers must be started with.
    pub environment: Environment,
}

impl fmt::Display for OfflineTarget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.driver.name, self.model)
    }
}

impl OfflineTarget {
    pub fn named(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let Some((name, model)) = lower.split_once(':') else {
            let error = Error::invalid(format!("the target `{text}` is no DRIVER:MODEL, such as radv:navi21"));
            return Err(error.help("`runner devices --targets` lists those that work here"));
        };
        let name = if name == "intel" { "anv" } else { name };
        match DRIVERS.iter().find(|driver| driver.name == name) {
            Some(driver) => Ok(Self { driver, model: model.into() }),
            None => Err(unknown("driver", name, DRIVERS.iter().map(|driver| driver.name))),
        }
    }

    /// An error says which models the driver does have, or else what to install.
    pub fn reach(&self) -> Result<Reached> {
        if let Some(reached) = self.try_to_reach() {
            return Ok(reached);
        }
        let others = self.driver.reachable();
        if others.is_empty() {
            return Err(Error::runtime(format!("no driver here compiles for {self}")).help(self.driver.remedy));
        }
        let error = Error::invalid(format!("{} does not know {self}", others[0].device.driver));
        Err(error.help(format!("its targets are {}", joined(others.iter().map(|other| &other.name), ", "))))
    }

    fn try_to_reach(&self) -> Option<Reached> {
        for environment in self.environments() {
            let launcher = ProcessLauncher { validate: false, environment };
            // A driver aborts on a model that it does not know, and one that ignores the request shows a real GPU.
            let Ok(workers) = Workers::find(&launcher, &Unobserved, &[]) else { continue };
            if let Some(device) = workers.devices.iter().find(|device| self.is(device)) {
                let environment = launcher.environment.clone();
                return Some(Reached { name: self.to_string(), device: self.corrected(device), environment });
            }
        }
        None
    }

    fn corrected(&self, device: &Device) -> Device {
        let mut device = device.clone();
        if let Some(Cores { count, simds: Some(simds), .. }) = device.cores
            && LARGE_REGISTER_FILES.iter().any(|start| self.model.starts_with(start))
        {
            device.cores = Some(Cores::of_amd(count, Simds { vector_registers: LARGE_REGISTER_FILE, ..simds }));
        }
        device
    }

    /// Mesa puts the model in the name, as in `AMD Radeon Graphics (RADV NAVI31)`.
    fn is(&self, device: &Device) -> bool {
        let mut words = device.name.split([' ', '(', ')', '-']);
        !self.model.is_empty() && words.any(|word| word.eq_ignore_ascii_case(&self.model))
    }

    /// The drivers that the user lists come first. Such a list is mostly about running, so the installed ones follow.
    fn environments(&self) -> Vec<Environment> {
        let mut listed = Vec::new();
        for StandIn { variable, shim } in self.driver.stand_ins {
            let mut environment = Environment::new();
            for other in self.driver.stand_ins {
                environment.insert(other.variable, None);
            }
            environment.insert(variable, Some(self.model.clone()));
            environment.insert("VK_LOADER_DRIVERS_SELECT", Some(self.driver.manifest.into()));
            if let Some(shim) = shim {
                environment.insert("LD_PRELOAD", Some(shim.to_string()));
            }
            listed.push(environment);
        }
        let mut all = listed.clone();
        if DRIVER_LISTS.iter().any(|list| std::env::var_os(list).is_some()) {
            for mut environment in listed {
                environment.extend(DRIVER_LISTS.map(|list| (list, None)));
                all.push(environment);
            }
        }
        all
    }
}

impl Driver {
    fn reachable(&'static self) -> Vec<Reached> {
        let reach = |model: &&str| OfflineTarget { driver: self, model: model.to_string() }.try_to_reach();
        self.models.par_iter().filter_map(reach).collect()
    }
}

/// Says what to install for each driver that has none.
pub fn all_reachable(observer: &dyn Observer) -> Vec<Reached> {
    let mut all = Vec::new();
    for driver in &DRIVERS {
        let reached = driver.reachable();
        if reached.is_empty() {
            observer.inform(&format!("for `{}:` targets, {}", driver.name, driver.remedy));
        }
        all.extend(reached);
    }
    all
}

#[test]
fn the_null_devices_of_chips_with_more_registers_get_them() {
    let simds = Simds { count: 2, subgroups: 16, vector_registers: 512, scalar_registers: 2048 };
    let null = Device { cores: Some(Cores::of_amd(0, simds)), ..Device::default() };
    let registers = |name| OfflineTarget::named(name).unwrap().corrected(&null).cores.unwrap().registers;
    assert_eq!(["radv:gfx1201", "radv:gfx1150"].map(registers), [Some(98304), Some(65536)]);
}
