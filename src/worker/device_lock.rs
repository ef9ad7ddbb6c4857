//! Keeps runners on one host from using the same device at once.

use crate::device::Device;
use crate::device::losses::Losses;
use crate::support::platform::host_wide_folder;
use std::fs::{File, TryLockError};
use std::time::{Duration, SystemTime};

/// A lock comes free when its worker dies, and that worker's supervisor then needs a moment to write the loss down.
const TIME_TO_NOTE_A_LOSS: Duration = Duration::from_millis(200);

/// Blocks until the device is this process's, which lasts until the file is dropped or the process dies.
/// Where no lock can be had, measuring goes on without one.
pub fn take(device: &Device, on_waiting: impl FnOnce()) -> Option<File> {
    // All CPU drivers share the same cores.
    let name = if device.is_cpu() { "cpu" } else { &device.uuid };
    let path = host_wide_folder().join(format!("shader-sweep-{name}.lock"));
    // Another user's file can be locked though it cannot be written.
    let file = File::create_new(&path).or_else(|_| File::open(&path)).ok()?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        on_waiting();
        file.lock().ok()?;
        if !device.is_cpu() {
            wait_after_others_losses();
        }
    }
    Some(file)
}

/// The supervisor has waited out all losses before this runner queued, but not those of the runner ahead of it.
fn wait_after_others_losses() {
    std::thread::sleep(TIME_TO_NOTE_A_LOSS);
    if let Some(pause) = Losses::default().pause(SystemTime::now()) {
        std::thread::sleep(pause.length);
    }
}

#[test]
fn a_runner_that_has_queued_for_a_gpu_waits_out_the_loss_of_the_one_before() {
    let gpu = Device { uuid: format!("test-{}", std::process::id()), ..Device::generic() };
    let turn = take(&gpu, || panic!("nobody has it"));
    // A second of the pause is left.
    let lost = SystemTime::now() - Duration::from_secs(4);
    Losses::default().note(lost);
    assert!(take(&gpu, || drop(turn)).is_some());
    assert!(lost.elapsed().unwrap() >= Duration::from_secs(5));
    std::fs::remove_file(host_wide_folder().join(format!("shader-sweep-{}.lock", gpu.uuid))).unwrap();
}
