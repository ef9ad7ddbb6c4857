//! The messages that the loader and the validation layer send.

use ash::vk::{self, DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as MessageType};
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

/// A fault in a loop sends messages without end, and the first few say it all.
const MOST_KEPT: usize = 20;

static LOADER_ERRORS: Inbox = Inbox::new();
static VALIDATION_MESSAGES: Inbox = Inbox::new();

/// Distinct messages from any thread, in the order in which they came.
struct Inbox(Mutex<Vec<String>>);

impl Inbox {
    const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    fn add(&self, message: String) {
        let mut messages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if messages.len() < MOST_KEPT && !messages.contains(&message) {
            messages.push(message);
        }
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub fn take_loader_errors() -> Vec<String> {
    LOADER_ERRORS.take()
}

pub fn take_validation_messages() -> Vec<String> {
    VALIDATION_MESSAGES.take()
}

/// Describes the messenger that brings errors and warnings here.
pub fn messenger_info() -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::ERROR | Severity::WARNING)
        .message_type(MessageType::GENERAL | MessageType::VALIDATION)
        .pfn_user_callback(Some(receive))
}

unsafe extern "system" fn receive(
    severity: Severity,
    kind: MessageType,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the caller passes a structure, with a C string in it, that is valid during this call.
    let text = unsafe { data.as_ref().and_then(|data| data.message_as_c_str()) };
    let message = text.unwrap_or_default().to_string_lossy().into_owned();
    if kind != MessageType::GENERAL {
        VALIDATION_MESSAGES.add(message);
    } else if severity == Severity::ERROR {
        LOADER_ERRORS.add(message);
    }
    vk::FALSE
}
