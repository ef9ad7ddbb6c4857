//! Workers as child processes of this same program.

use super::connection::{Connection, Death, Heard, Launcher};
use crate::protocol::{MARK, Request, WORKER_ARGUMENT};
use crate::support::error::{Error, Result};
use crate::support::platform;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant, SystemTime};

/// A driver's own cache would pass a hit off as a compile; the runner keeps one that it can tell apart.
const DRIVER_CACHES_OFF: [(&str, &str); 2] = [("__GL_SHADER_DISK_CACHE", "0"), ("MESA_SHADER_CACHE_DISABLE", "true")];
/// Short enough for Ctrl-C to feel immediate.
const LISTENING: Duration = Duration::from_millis(50);

/// Variables to set, or with none to remove.
pub type Environment = BTreeMap<&'static str, Option<String>>;

/// Starts worker processes.
pub struct ProcessLauncher {
    pub validate: bool,
    pub environment: Environment,
}

impl ProcessLauncher {
    pub fn new(validate: bool) -> Self {
        Self { validate, environment: Environment::new() }
    }
}

struct Process {
    child: Child,
    requests: Sender<String>,
    heard: Receiver<Heard>,
}

impl Launcher for ProcessLauncher {
    fn launch(&self) -> Result<Box<dyn Connection>> {
        let failed = |cause| Error::runtime(format!("cannot start a worker process: {cause}"));
        let mut command = Command::new(platform::own_executable().map_err(failed)?);
        command.arg(WORKER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if self.validate {
            command.arg("--validate");
        }
        for (name, value) in DRIVER_CACHES_OFF {
            if std::env::var_os(name).is_none() {
                command.env(name, value);
            }
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        platform::shield_from_ctrl_c(&mut command);
        let mut child = command.spawn().map_err(failed)?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(std::io::Error::other("it has no pipes")));
        };
        let (sender, heard) = channel();
        read_in_background(stdout, sender.clone());
        read_in_background(stderr, sender);
        Ok(Box::new(Process { child, requests: write_in_background(stdin), heard }))
    }

    fn validates(&self) -> bool {
        self.validate
    }

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn time_of_day(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

/// A worker that is stopped reads nothing, and a full pipe must not stop the supervisor too.
fn write_in_background(mut stdin: ChildStdin) -> Sender<String> {
    let (sender, lines) = channel::<String>();
    std::thread::spawn(move || {
        for line in lines {
            let _ = stdin.write_all(line.as_bytes());
        }
    });
    sender
}

fn read_in_background(stream: impl Read + Send + 'static, sender: Sender<Heard>) {
    std::thread::spawn(move || {
        let mut stream = BufReader::new(stream);
        let mut line = Vec::new();
        while stream.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            for heard in understand(&String::from_utf8_lossy(&line)) {
                let _ = sender.send(heard);
            }
            line.clear();
        }
    });
}

/// A driver's text without a line end stands before the next event, on the same line.
fn understand(line: &str) -> Vec<Heard> {
    let (output, event) = match line.split_once(MARK) {
        Some((output, event)) => (output, Some(event)),
        None => (line, None),
    };
    let mut heard = Vec::new();
    if !output.trim().is_empty() {
        heard.push(Heard::Output(output.trim().into()));
    }
    // An event without a line end was cut short by the worker's death, which is the thing to report.
    if let Some(event) = event.and_then(|event| event.strip_suffix('\n')) {
        heard.push(match serde_json::from_str(event) {
            Ok(event) => Heard::Event(event),
            Err(cause) => Heard::Unreadable(cause.to_string()),
        });
    }
    heard
}

impl Connection for Process {
    fn send(&mut self, request: &Request) -> Result<()> {
        let line = serde_json::to_string(request)
            .map_err(|cause| Error::runtime(format!("cannot put a request to the worker: {cause}")))?;
        let _ = self.requests.send(line + "\n");
        Ok(())
    }

    fn listen(&mut self) -> Heard {
        match self.heard.recv_timeout(LISTENING) {
            Ok(heard) => heard,
            // Not the clock's time: a pause of the whole job is no silence of the worker's.
            Err(RecvTimeoutError::Timeout) => Heard::Nothing(LISTENING),
            Err(RecvTimeoutError::Disconnected) => Heard::Death(match self.child.wait() {
                Ok(status) => {
                    Death { cause: platform::cause_of_death(status), is_from_outside: platform::was_killed(status) }
                }
                Err(cause) => Death { cause: cause.to_string(), is_from_outside: true },
            }),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Event;

    #[test]
    fn an_event_that_does_not_parse_is_reported_and_not_dropped() {
        let heard = understand(&format!("driver says{MARK}\"Done\"\n"));
        assert!(matches!(&heard[..], [Heard::Output(text), Heard::Event(Event::Done)] if text == "driver says"));
        assert!(matches!(understand(&format!("{MARK}{{\"Finished\":nul}}\n"))[..], [Heard::Unreadable(_)]));
        assert!(matches!(understand(&format!("{MARK}\n"))[..], [Heard::Unreadable(_)]));
        assert!(understand(&format!("{MARK}{{\"Fini")).is_empty());
    }
}
