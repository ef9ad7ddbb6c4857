//! What a device can do, roughly, for experiments to size themselves by.

use serde::{Deserialize, Serialize};

/// fp32 arithmetic and a copy in memory. Each is a power of 4, so that noise rarely changes an experiment's points.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speed {
    pub gflops: u64,
    pub gb_per_s: u64,
}

impl Speed {
    /// Its names under `device` in expressions.
    pub const NAMES: [&str; 2] = ["gflops", "gb_per_s"];
    /// Its name in the column `params`.
    pub const PARAM: &str = "device.speed";
    /// A CPU with a few cores.
    pub const SLOW: Self = Self { gflops: 64, gb_per_s: 16 };
    /// A card for a desktop.
    const MIDDLING: Self = Self { gflops: 16384, gb_per_s: 256 };

    pub fn nearest(gflops: f64, gb_per_s: f64) -> Self {
        let power_of_4 = |rate: f64| 1 << (2 * rate.log(4.0).round().clamp(0.0, 20.0) as u32);
        Self { gflops: power_of_4(gflops), gb_per_s: power_of_4(gb_per_s) }
    }

    /// Stands in where nothing may be dispatched.
    pub fn assumed(is_cpu: bool) -> Self {
        if is_cpu { Self::SLOW } else { Self::MIDDLING }
    }

    /// The key of one of the [`Self::NAMES`] among the saved ceilings.
    pub fn key(name: &str) -> String {
        format!("speed_{name}")
    }
}

#[test]
fn a_speed_is_the_nearest_power_of_4() {
    assert_eq!(Speed::nearest(66_000.0, 2900.0), Speed { gflops: 65536, gb_per_s: 4096 });
    assert_eq!(Speed::nearest(31.0, 0.2), Speed { gflops: 16, gb_per_s: 1 });
}
