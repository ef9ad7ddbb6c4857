//! Vulkan's result codes as errors.

use crate::support::error::{Error, Kind};
use ash::vk;

/// Turns the result code of `call` into an error that names it.
pub fn failed(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |code| {
        let error = Error::runtime(format!("{call} failed with VK_{code:?} ({})", code.as_raw()));
        match code {
            vk::Result::ERROR_DEVICE_LOST => error
                .with_kind(Kind::DeviceLost)
                .help("look for an access out of bounds, or a dispatch that outlasts the system's watchdog"),
            // Another program may hold the memory, so the point is worth another try.
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => error
                .with_kind(Kind::Host)
                .context("out of memory")
                .help("make the point smaller, or close other programs"),
            _ => error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_memory_is_a_fault_of_the_host() {
        let kind = |code| failed("vkAllocateMemory")(code).kind();
        assert_eq!(kind(vk::Result::ERROR_OUT_OF_HOST_MEMORY), Kind::Host);
        assert_eq!(kind(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY), Kind::Host);
        assert_eq!(kind(vk::Result::ERROR_DEVICE_LOST), Kind::DeviceLost);
        assert_eq!(kind(vk::Result::ERROR_UNKNOWN), Kind::Runtime);
    }
}
