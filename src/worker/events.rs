//! The worker's end of the pipe to the supervisor.

use crate::protocol::{Event, HEARTBEAT, MARK, Step};
use crate::vulkan::exit_now;
use std::io::Write;

pub fn send(event: &Event) {
    // An event that cannot be serialised goes out empty, which the supervisor reports as unreadable.
    let line = format!("{MARK}{}\n", serde_json::to_string(event).unwrap_or_default());
    #[expect(clippy::disallowed_methods, reason = "a worker's standard output is the protocol's pipe")]
    let mut pipe = std::io::stdout();
    if pipe.write_all(line.as_bytes()).is_err() {
        exit_now(0);
    }
}

/// Tells the user what a long audit is doing.
pub fn announce(step: Step) {
    send(&Event::Began(step));
}

/// Lets the supervisor tell a process that is stopped from one that is busy.
pub fn start_heartbeat() {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(HEARTBEAT);
            send(&Event::Alive);
        }
    });
}
