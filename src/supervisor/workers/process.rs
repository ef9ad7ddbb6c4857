//! The supervisor's handle on a worker process.

use crate::cli::terminal;
use crate::protocol::{Event, MARK, Request};
use crate::support::error::{Error, Result};
use crate::support::platform;
use crate::worker::WORKER_ARGUMENT;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

/// A driver's own cache would pass a hit off as a compile; the runner keeps one that it can tell apart.
const DRIVER_CACHES_OFF: [(&str, &str); 2] = [("__GL_SHADER_DISK_CACHE", "0"), ("MESA_SHADER_CACHE_DISABLE", "true")];

enum Line {
    Event(Event),
    /// What a driver, a layer or a dying worker printed.
    Other(String),
}

pub enum Heard {
    Event(Event),
    /// The process has ended, for this cause.
    Death(String),
    Silence,
}

pub struct Worker {
    child: Child,
    lines: Receiver<Line>,
    last_words: Option<String>,
}

fn forward(stream: impl Read + Send + 'static, lines: Sender<Line>) {
    std::thread::spawn(move || {
        for line in BufReader::new(stream).split(b'\n').map_while(std::result::Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let (other, event) = line.split_once(MARK).unwrap_or((&line, ""));
            let other = (!other.trim().is_empty()).then(|| Line::Other(other.trim().into()));
            other
                .into_iter()
                .chain(serde_json::from_str(event).ok().map(Line::Event))
                .for_each(|line| drop(lines.send(line)));
        }
    });
}

impl Worker {
    pub fn start(validate: bool) -> Result<Self> {
        let failed = |cause| Error::runtime(format!("cannot start a worker process: {cause}"));
        let mut command = Command::new(platform::own_executable().map_err(failed)?);
        command
            .arg(WORKER_ARGUMENT)
            .args(validate.then_some("--validate"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.envs(DRIVER_CACHES_OFF.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
        platform::shield_from_ctrl_c(&mut command);
        let mut child = command.spawn().map_err(failed)?;
        let (sender, lines) = channel();
        child.stdout.take().into_iter().for_each(|stream| forward(stream, sender.clone()));
        child.stderr.take().into_iter().for_each(|stream| forward(stream, sender.clone()));
        Ok(Self { child, lines, last_words: None })
    }

    /// A worker that cannot be written to is dead, which [`Self::listen`] will report.
    pub fn send(&mut self, request: &Request) {
        let line = serde_json::to_string(request).unwrap_or_default() + "\n";
        let _ = self.child.stdin.as_mut().map(|stdin| stdin.write_all(line.as_bytes()));
    }

    /// Fails only on Ctrl-C.
    pub fn listen(&mut self, patience: Option<Duration>) -> Result<Heard> {
        let started = Instant::now();
        loop {
            match self.lines.recv_timeout(Duration::from_millis(50)) {
                Ok(Line::Event(event)) => return Ok(Heard::Event(event)),
                Ok(Line::Other(text)) => {
                    // Mesa says this of every software device, which the results label anyway.
                    if !text.contains("not a conformant") {
                        terminal::inform(&text);
                        self.last_words = Some(text.chars().take(300).collect());
                    }
                }
                Err(RecvTimeoutError::Timeout) if patience.is_some_and(|patience| started.elapsed() > patience) => {
                    return Ok(Heard::Silence);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    terminal::check_interrupt()?;
                    let cause = self.child.wait().map_or_else(|cause| cause.to_string(), platform::cause_of_death);
                    return Ok(Heard::Death(
                        cause + &self.last_words.take().map_or(String::new(), |words| format!(" ({words})")),
                    ));
                }
            }
            terminal::check_interrupt()?;
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
