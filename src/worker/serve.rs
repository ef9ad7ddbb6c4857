//! The worker process: it drives one device, and may die with it.

use super::batch::Engine;
use crate::protocol::{Event, MARK, Request};
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{Instance, exit_now, take_validation_messages};
use std::io::Write;
use std::sync::mpsc::{Receiver, channel};

pub const WORKER_ARGUMENT: &str = "--internal-worker";

/// glslang recurses once for each operator of a long expression.
const STACK_BYTES: usize = 256 << 20;

pub fn send(event: &Event) {
    let line = format!("{MARK}{}\n", serde_json::to_string(event).unwrap_or_default());
    if std::io::stdout().write_all(line.as_bytes()).is_err() {
        exit_now(0);
    }
}

pub fn serve(validate: bool) -> ! {
    let (sender, requests) = channel();
    // Standard input closes when the supervisor ends in any way, and takes this process with it.
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(std::result::Result::ok) {
            let _ = sender.send(serde_json::from_str(&line));
        }
        exit_now(0)
    });
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
    if let Err(error) = answer(&requests, validate) {
        send(&Event::Failed(error.to_string(), error.kind() == Kind::Invalid));
    }
    exit_now(0)
}

fn answer(requests: &Receiver<serde_json::Result<Request>>, validate: bool) -> Result<()> {
    // Checking needs no device, so a failure here does not end the worker.
    let instance = Instance::new(validate);
    send(&match &instance {
        Ok(instance) => {
            Event::Devices { devices: instance.devices().cloned().collect(), warnings: instance.loader_errors.clone() }
        }
        Err(error) => Event::Failed(error.to_string(), error.kind() == Kind::Invalid),
    });
    let mut engine = None;
    for request in requests {
        match (
            request.map_err(|cause| Error::runtime(format!("the supervisor is another version: {cause}")))?,
            &mut engine,
        ) {
            (Request::Open(setup), _) => engine = Some(Engine::new(*setup)?),
            (Request::Measure(tasks), Some(engine)) => {
                engine.serve(instance.as_ref().map_err(Error::clone)?, &tasks)?
            }
            (Request::Check, Some(engine)) => send(&Event::Checked({
                let preparer = &engine.preparer;
                rayon::scope(|_| super::check::check(preparer))?
            })),
            _ => break,
        }
    }
    drop((engine, instance));
    match take_validation_messages().first() {
        Some(message) => return Err(Error::runtime(format!("validation layer: {message}"))),
        None => send(&Event::Done),
    }
    Ok(())
}
