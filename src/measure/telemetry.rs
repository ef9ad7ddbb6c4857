//! Clock, power and temperature, where NVIDIA's management library loads.

use crate::device::Device;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::{Nvml, bitmasks::device::ThrottleReasons};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// The sensors change no faster than this, and reading them can take longer than a point.
const READING_LASTS: Duration = Duration::from_millis(100);

/// What holds a device's clocks down. It displays as the end of "throttled by …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Throttle {
    #[strum(to_string = "its temperature")]
    Temperature,
    #[strum(to_string = "its power limit")]
    Power,
    #[strum(to_string = "a hardware slowdown")]
    Hardware,
}

impl Throttle {
    fn among(reasons: ThrottleReasons) -> Option<Self> {
        if reasons.intersects(ThrottleReasons::SW_THERMAL_SLOWDOWN | ThrottleReasons::HW_THERMAL_SLOWDOWN) {
            Some(Self::Temperature)
        } else if reasons.intersects(ThrottleReasons::SW_POWER_CAP | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN) {
            Some(Self::Power)
        } else if reasons.intersects(ThrottleReasons::HW_SLOWDOWN) {
            Some(Self::Hardware)
        } else {
            None
        }
    }
}

/// What a device's sensors said at one time; all empty where there are none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub clock_mhz: Option<f64>,
    pub power_w: Option<f64>,
    pub temperature_c: Option<f64>,
    pub throttled_by: Option<Throttle>,
}

/// The sensors of one device.
pub struct Telemetry {
    library: Arc<OnceLock<Option<Nvml>>>,
    uuid: String,
    last: Reading,
    last_read_at: Option<Instant>,
}

impl Telemetry {
    /// Loads the library in the background, as that is slow.
    pub fn start(device: &Device) -> Self {
        let library = Arc::new(OnceLock::new());
        let loading = library.clone();
        let is_nvidia = device.vendor == "nvidia";
        std::thread::spawn(move || {
            loading.get_or_init(|| if is_nvidia { load_library() } else { None });
        });
        Self { library, uuid: format!("GPU-{}", device.uuid), last: Reading::default(), last_read_at: None }
    }

    pub fn read(&mut self) -> Reading {
        if self.last_read_at.is_some_and(|read_at| read_at.elapsed() < READING_LASTS) {
            return self.last;
        }
        let Some(library) = self.library.wait() else { return Reading::default() };
        let Ok(device) = library.device_by_uuid(self.uuid.as_str()) else { return Reading::default() };
        self.last = Reading {
            throttled_by: device.current_throttle_reasons().ok().and_then(Throttle::among),
            clock_mhz: device.clock_info(Clock::SM).ok().map(f64::from),
            power_w: device.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1e3),
            temperature_c: device.temperature(TemperatureSensor::Gpu).ok().map(f64::from),
        };
        self.last_read_at = Some(Instant::now());
        self.last
    }
}

fn load_library() -> Option<Nvml> {
    // A driver without its development files has only the versioned name.
    Nvml::init().or_else(|_| Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_cause_of_throttling_is_named() {
        let slowdown = ThrottleReasons::HW_SLOWDOWN;
        assert_eq!(Throttle::among(slowdown), Some(Throttle::Hardware));
        assert_eq!(Throttle::among(slowdown | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN), Some(Throttle::Power));
        assert_eq!(Throttle::among(slowdown | ThrottleReasons::HW_THERMAL_SLOWDOWN), Some(Throttle::Temperature));
        assert_eq!(Throttle::among(ThrottleReasons::GPU_IDLE), None);
    }
}
