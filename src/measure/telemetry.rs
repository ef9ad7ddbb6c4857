//! Clock, power and temperature, where NVIDIA's management library loads.

use crate::device::Device;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::{Nvml, bitmasks::device::ThrottleReasons};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// The sensors change no faster than this, and reading them can take longer than a point.
const READING_LASTS: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub clock_mhz: Option<f64>,
    pub power_w: Option<f64>,
    pub temperature_c: Option<f64>,
    pub throttled_by: Option<&'static str>,
}

pub struct Telemetry {
    library: Arc<OnceLock<Option<Nvml>>>,
    uuid: String,
    last: Option<(Instant, Reading)>,
}

impl Telemetry {
    /// Loads the library in the background, as that is slow.
    pub fn start(device: &Device) -> Self {
        let library = Arc::new(OnceLock::new());
        let (loading, applies) = (library.clone(), device.vendor == "nvidia");
        let load = || Nvml::init().or_else(|_| Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init()).ok();
        std::thread::spawn(move || drop(loading.set(applies.then(load).flatten())));
        Self { library, uuid: format!("GPU-{}", device.uuid), last: None }
    }

    pub fn read(&mut self) -> Reading {
        if let Some((_, reading)) = self.last.filter(|(taken, _)| taken.elapsed() < READING_LASTS) {
            return reading;
        }
        let Some(device) =
            self.library.wait().as_ref().and_then(|library| library.device_by_uuid(self.uuid.as_str()).ok())
        else {
            return Reading::default();
        };
        let reasons = device.current_throttle_reasons().unwrap_or(ThrottleReasons::empty());
        let causes = [
            (ThrottleReasons::SW_THERMAL_SLOWDOWN | ThrottleReasons::HW_THERMAL_SLOWDOWN, "its temperature"),
            (ThrottleReasons::SW_POWER_CAP | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN, "its power limit"),
            (ThrottleReasons::HW_SLOWDOWN, "a hardware slowdown"),
        ];
        let reading = Reading {
            clock_mhz: device.clock_info(Clock::SM).ok().map(f64::from),
            power_w: device.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1e3),
            temperature_c: device.temperature(TemperatureSensor::Gpu).ok().map(f64::from),
            throttled_by: causes.into_iter().find(|(flags, _)| reasons.intersects(*flags)).map(|(_, cause)| cause),
        };
        self.last.insert((Instant::now(), reading)).1
    }
}
