//! The messages that the loader and the validation layer send.

use ash::vk;
use std::ffi::c_void;
use std::sync::Mutex;

pub static LOADER_ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static VALIDATION_MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn take(messages: &Mutex<Vec<String>>) -> Vec<String> {
    messages.lock().map(|mut messages| std::mem::take(&mut *messages)).unwrap_or_default()
}

pub fn take_validation_messages() -> Vec<String> {
    take(&VALIDATION_MESSAGES)
}

pub unsafe extern "system" fn collect_message(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    const MOST_KEPT: usize = 20;
    // SAFETY: the caller passes a structure, with a C string in it, that is valid during this call.
    let text = unsafe { data.as_ref().and_then(|data| data.message_as_c_str()) }.unwrap_or_default().to_string_lossy();
    let list = match kind == vk::DebugUtilsMessageTypeFlagsEXT::GENERAL {
        true if severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR => &LOADER_ERRORS,
        true => return vk::FALSE,
        false => &VALIDATION_MESSAGES,
    };
    if let Ok(mut list) = list.lock()
        && list.len() < MOST_KEPT
        && !list.iter().any(|known| *known == text)
    {
        list.push(text.into_owned());
    }
    vk::FALSE
}
