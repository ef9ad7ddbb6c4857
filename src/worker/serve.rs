//! The worker's main loop: one request at a time, until the supervisor goes.

use super::batch::Engine;
use super::events::{send, start_heartbeat};
use super::{check, identify};
use crate::protocol::{Event, Found, Request};
use crate::support::error::{Error, Result};
use crate::vulkan::{Instance, check_validation, exit_now};
use std::sync::mpsc::{Receiver, channel};

/// glslang recurses once for each operator of a long expression.
const STACK_BYTES: usize = 256 << 20;

pub fn serve(validate: bool) -> ! {
    let requests = read_requests();
    start_heartbeat();
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
    if let Err(error) = answer(&requests, validate) {
        send(&Event::Failed((&error).into()));
    }
    exit_now(0)
}

/// Standard input closes when the supervisor ends in any way, and takes this process with it.
fn read_requests() -> Receiver<String> {
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(std::result::Result::ok) {
            let _ = sender.send(line);
        }
        exit_now(0)
    });
    requests
}

fn answer(requests: &Receiver<String>, validate: bool) -> Result<()> {
    // Checking and identifying need no device, so a failure here does not end the worker.
    let instance = Instance::new(validate);
    send(&Event::Devices(match &instance {
        Ok(found) => Ok(Found { devices: found.devices().cloned().collect(), warnings: found.loader_errors.clone() }),
        Err(error) => Err(error.into()),
    }));
    let mut engine = None;
    for line in requests {
        let request = serde_json::from_str(&line)
            .map_err(|cause| Error::runtime(format!("the supervisor's request cannot be read: {cause}")))?;
        match (request, &mut engine) {
            (Request::Open(setup), None) => engine = Some(Engine::new(*setup)?),
            (Request::Open(setup), Some(engine)) => engine.reopen(*setup)?,
            (Request::Close, _) => break,
            (_, None) => return Err(Error::runtime("a request came before any experiment")),
            (Request::Avoid(references), Some(engine)) => engine.preparer.lost_references = references,
            (Request::Measure { first, tasks }, Some(engine)) => {
                engine.measure(instance.as_ref().map_err(Error::clone)?, first, &tasks)?;
                send(&Event::Done);
            }
            (Request::Identify { first, points }, Some(engine)) => {
                identify::identify(&engine.preparer, first, &points);
                send(&Event::Done);
            }
            (Request::Check, Some(engine)) => send(&Event::Checked(check::check(&engine.preparer)?)),
        }
    }
    drop((engine, instance));
    check_validation()?;
    send(&Event::Done);
    Ok(())
}
