//! Keeps the figures that a run has measured of a device.

use super::workers::Workers;
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings, Contradiction, Figures};
use crate::protocol::Setup;
use crate::support::text::{printable, readable};

/// Gives the setup these figures, and saves them.
pub fn adopt(workers: &Workers, setup: &mut Setup, figures: &Figures) {
    if !figures.is_empty() {
        setup.ceilings.update(figures, &setup.device);
        save(workers, &setup.device, figures);
    }
}

/// Adds the figures to the device's file. A run goes on without that.
pub fn save(workers: &Workers, device: &Device, figures: &Figures) {
    let mut saved = Ceilings::load(device);
    saved.update(figures, device);
    if figures.contains_key(Ceiling::Fp32.name()) {
        saved.forget_stale_speed();
    }
    if let Err(error) = saved.save(device) {
        workers.observer.warn(&format!("the ceilings are not saved: {error}"));
    }
}

/// Says which ceilings are not used, once for each.
pub fn warn_of_refused(workers: &mut Workers, device: &Device, ceilings: &Ceilings) {
    let rate = |ceiling: Ceiling| {
        format!("{} {}", readable(ceilings.figure(ceiling.name()).unwrap_or_default()), ceiling.unit())
    };
    for Contradiction { nearer, further } in ceilings.contradictions(device) {
        if workers.ceiling_log.of(device).warned_of.insert(nearer) {
            let (low, high) = (nearer.name(), further.name());
            workers.observer.warn(&format!(
                "{}: the ceiling {low} is not used, as its {} is below the {} of {high}; \
                 when the machine is idle, run `runner peak --only {low} --only {high}`",
                printable(&device.name),
                rate(nearer),
                rate(further),
            ));
        }
    }
}
