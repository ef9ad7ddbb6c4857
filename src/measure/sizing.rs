//! `groups = "auto"`: finds a group count at which a run lasts long enough to time.

use super::backend::Timer;
use crate::device::Device;
use crate::support::error::Result;

/// Further doublings go to y, so that `gl_GlobalInvocationID.x` stays small.
const MOST_DOUBLINGS_IN_X: u32 = 8;
/// What every device allows, so that devices agree on the counts.
const MOST_GROUPS_IN_Y: u32 = 65535;
/// A very short run says little of a long one, so the count grows at most 64 times in a step.
const MOST_DOUBLINGS_AT_ONCE: f64 = 6.0;

/// What the search found.
#[derive(Clone, Copy, Debug)]
pub struct AutoSize {
    pub groups: [u32; 3],
    /// The host's time for the very first run.
    pub first_run_ms: f64,
}

/// Doubles the group count until a run lasts `target_ms` or the device allows no more. The job keeps that count.
pub fn size_automatically(timer: &mut impl Timer, target_ms: f64) -> Result<AutoSize> {
    let mut doublings = 0;
    let mut groups = grid(timer.device(), doublings).unwrap_or([1; 3]);
    timer.set_groups(groups);
    let first_run_ms = timer.run(1)?.host_ms;
    loop {
        let mut run_ms = time_one_run(timer)?;
        // One slow run must not end the search.
        if run_ms >= target_ms {
            run_ms = run_ms.min(time_one_run(timer)?);
        }
        // Time grows no faster than the count, so this stays below twice the target.
        let wanted = (target_ms / run_ms).log2().ceil().min(MOST_DOUBLINGS_AT_ONCE) as u32;
        let reached = doublings;
        for candidate in reached + 1..=reached + wanted {
            let Some(larger) = grid(timer.device(), candidate) else { break };
            doublings = candidate;
            groups = larger;
        }
        if doublings == reached {
            return Ok(AutoSize { groups, first_run_ms });
        }
        timer.set_groups(groups);
    }
}

/// The device's time, or the host's where that cannot be true.
pub(super) fn time_one_run(timer: &mut impl Timer) -> Result<f64> {
    let batch = timer.run(1)?;
    Ok(match batch.first_device_ms() {
        Some(device_ms) if device_ms > 0.0 => device_ms.min(batch.host_ms),
        _ => batch.host_ms,
    })
}

/// Counts are the cores times a power of two: all cores get the same share, and runs agree on the count.
fn grid(device: &Device, doublings: u32) -> Option<[u32; 3]> {
    let [most_x, most_y, _] = device.max_groups;
    let cores = device.core_count().or(device.host_threads()).unwrap_or(1).min(most_x).max(1);
    let in_x = doublings.min(MOST_DOUBLINGS_IN_X).min((most_x / cores).checked_ilog2()?);
    let y = 1u32.checked_shl(doublings - in_x)?;
    if y > most_y.min(MOST_GROUPS_IN_Y) {
        return None;
    }
    Some([cores << in_x, y, 1])
}
