//! `groups = "auto"`: finds a group count at which a run lasts long enough to time.

use crate::device::Device;
use crate::support::error::Result;
use crate::vulkan::LoadedJob;

/// Counts are the cores times a power of two: all cores get the same share, and runs agree on the count.
fn grid(device: &Device, doublings: u32) -> Option<[u32; 3]> {
    const MOST_DOUBLINGS_IN_X: u32 = 8;
    let base = device.cores.map_or(1, |cores| cores.count).min(device.max_groups[0]);
    let in_x = doublings.min(MOST_DOUBLINGS_IN_X).min((device.max_groups[0] / base).ilog2());
    let y = 1u32.checked_shl(doublings - in_x).filter(|y| *y <= device.max_groups[1].min(65535))?;
    Some([base << in_x, y, 1])
}

/// Sets `loaded.auto`, and returns the host's time for the very first run.
pub fn size_automatically(loaded: &mut LoadedJob, target_ms: f64) -> Result<f64> {
    let device = loaded.device().clone();
    let mut doublings = 0;
    loaded.auto = grid(&device, 0).unwrap_or([1; 3]);
    let first_run_ms = loaded.run(1)?.host_ms;
    loop {
        let mut time = || {
            loaded
                .run(1)
                .map(|batch| batch.runs[0].device_ms.filter(|ms| *ms > 0.0).unwrap_or(f64::MAX).min(batch.host_ms))
        };
        let mut run_ms = time()?;
        // One slow run must not end the search.
        if run_ms >= target_ms {
            run_ms = run_ms.min(time()?);
        }
        // Time grows no faster than the count, so this stays below twice the target.
        let wanted = (target_ms / run_ms).log2().ceil().min(6.0) as u32;
        let Some((more, groups)) = (1..=wanted).rev().find_map(|more| Some((more, grid(&device, doublings + more)?)))
        else {
            return Ok(first_run_ms);
        };
        (doublings, loaded.auto) = (doublings + more, groups);
    }
}
