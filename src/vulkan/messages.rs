//! The messages that the loader and the validation layer send.

use crate::support::error::{Error, Kind, Result};
use ash::vk::{self, DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as MessageType};
use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

/// A fault in a loop sends messages without end, and the first few say it all.
const MOST_KEPT: usize = 20;

static LOADER_ERRORS: Inbox = Inbox::new();
static VALIDATION_MESSAGES: Inbox = Inbox::new();

thread_local! {
    /// Inside [`validated`], the messages so far. The layer calls back on the thread that made the faulty call.
    static CAUGHT: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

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

/// Fails if the layer has said anything since the last call, other than to [`validated`].
pub fn check_validation() -> Result<()> {
    fail_on_first(&VALIDATION_MESSAGES.take())
}

/// Runs `calls`, and fails with the validation layer's first message about them, whatever other threads do.
/// A call that the layer objects to does not reach the driver.
pub fn validated<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = CAUGHT.replace(Some(Vec::new()));
    let result = calls();
    let caught = CAUGHT.replace(outer).unwrap_or_default();
    fail_on_first(&caught)?;
    result
}

fn fail_on_first(messages: &[String]) -> Result<()> {
    match messages.first() {
        Some(message) => Err(Error::new(Kind::Validation, format!("validation layer: {message}"))),
        None => Ok(()),
    }
}

/// Keeps the message if this thread is inside [`validated`], and returns whether it is.
fn catch(message: &str) -> bool {
    let kept = CAUGHT.try_with(|caught| match &mut *caught.borrow_mut() {
        Some(messages) => {
            messages.push(message.to_owned());
            true
        }
        None => false,
    });
    kept == Ok(true)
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
    if kind == MessageType::GENERAL {
        if severity == Severity::ERROR {
            LOADER_ERRORS.add(message);
        }
    } else if catch(&message) {
        // Has the layer fail the call, and not pass it on to a driver that may crash on it.
        return vk::TRUE;
    } else {
        VALIDATION_MESSAGES.add(message);
    }
    vk::FALSE
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::CStr;

    /// Calls back as the layer does, and returns whether it would fail the call.
    fn complain(message: &CStr) -> bool {
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message(message);
        // SAFETY: the data and its string outlive the call.
        unsafe { receive(Severity::ERROR, MessageType::VALIDATION, &data, std::ptr::null_mut()) == vk::TRUE }
    }

    #[test]
    fn a_message_belongs_to_the_call_that_caused_it() {
        let refused = validated(|| {
            assert!(!std::thread::spawn(|| complain(c"another thread's")).join().unwrap());
            validated(|| Ok(())).unwrap();
            assert!(complain(c"first") && complain(c"second"));
            Ok(())
        });
        assert_eq!(refused.unwrap_err().to_string(), "validation layer: first");
        assert!(!complain(c"afterwards"));
        assert_eq!(VALIDATION_MESSAGES.take(), ["another thread's", "afterwards"]);
    }
}
