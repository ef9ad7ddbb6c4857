//! What a row says of the device's pace.

use super::scripted::ScriptedDevice;
use crate::measure::{Gauge, Steadiness};
use crate::support::stats::Distribution;

fn after(gauge: &mut Gauge, device: &mut ScriptedDevice, speed: f64, samples: &[f64]) -> Steadiness {
    device.state.borrow_mut().top_speed = speed;
    gauge.after(&Distribution::of(samples).unwrap(), device).unwrap()
}

#[test]
fn a_neighbour_shows_in_the_pace_or_else_in_the_samples() {
    let mut device = ScriptedDevice::cpu();
    let mut gauge = Gauge::default();
    let quiet = after(&mut gauge, &mut device, 1.0, &[1.0; 3]);
    let busy = after(&mut gauge, &mut device, 0.5, &[2.0; 3]);
    let just_left = after(&mut gauge, &mut device, 1.0, &[2.0, 2.0, 1.0]);
    let gone = after(&mut gauge, &mut device, 1.0, &[1.0; 3]);
    assert!(quiet.unsteady_pct < 1.0 && gone.unsteady_pct < 1.0, "{quiet:?} {gone:?}");
    assert!(busy.unsteady_pct > 40.0 && busy.pace_ms > 1.4 * quiet.pace_ms, "{busy:?}");
    assert_eq!(just_left.unsteady_pct, 100.0);

    device.state.borrow_mut().top_speed = 0.5;
    gauge.before(&mut device).unwrap();
    assert!(after(&mut gauge, &mut device, 1.0, &[2.0; 3]).unsteady_pct > 40.0);
}

#[test]
fn quick_points_on_a_gpu_share_a_reading() {
    let mut device = ScriptedDevice::warm_gpu();
    let mut gauge = Gauge::default();
    for _ in 0..100 {
        assert!(after(&mut gauge, &mut device, 1.0, &[1.1, 1.1, 1.0]).unsteady_pct < 1.0);
    }
    assert_eq!(device.state.borrow().loads.len(), 1);
}
