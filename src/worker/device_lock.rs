//! Keeps runners on one host from using the same device at once.

use crate::device::Device;
use crate::support::platform::host_wide_folder;
use std::fs::{File, TryLockError};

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
    }
    Some(file)
}
