//! Measures a batch of points in a worker: compiles them all in parallel, then times each alone.

use super::device_lock;
use super::measurer::Measurer;
use super::prepare::{Prepared, Preparer};
use super::serve::send;
use crate::measure::Telemetry;
use crate::protocol::{Event, Outcome, Setup, Task};
use crate::support::error::{Error, Result};
use crate::vulkan::{Gpu, Instance, exit_now, take_validation_messages};
use rayon::prelude::*;
use std::sync::{Arc, OnceLock};

pub struct Engine {
    pub preparer: Preparer,
    gpu: OnceLock<Result<Arc<Gpu>>>,
    measurer: Option<Measurer>,
}

impl Engine {
    pub fn new(setup: Setup) -> Result<Self> {
        Ok(Self { preparer: Preparer::new(setup)?, gpu: OnceLock::new(), measurer: None })
    }

    pub fn serve(&mut self, instance: &Arc<Instance>, tasks: &[Task]) -> Result<()> {
        let Self { preparer, gpu, measurer } = self;
        let device = &preparer.device;
        // Compiling would disturb another runner's CPU device or host times, so it waits for the turn too.
        let _turn = device_lock::take(device, || send(&Event::Waiting));
        send(&Event::Preparing);
        let (prepared, measurer) = std::thread::scope(|scope| {
            // Entering rayon's pool gives even a lone point one of its large stacks.
            let preparing = scope.spawn(|| rayon::scope(|_| prepare(preparer, gpu, tasks)));
            let telemetry = measurer.is_none().then(|| Telemetry::start(device));
            let gpu = gpu.get_or_init(|| Gpu::open(instance, device)).as_ref().map_err(Error::clone)?;
            if let Some(telemetry) = telemetry {
                *measurer = Some(Measurer::new(gpu, preparer, telemetry)?);
            }
            let measurer = measurer.as_mut().ok_or_else(|| Error::runtime("the device is not open"))?;
            while !device.is_cpu() && !preparing.is_finished() {
                measurer.keep_warm()?;
            }
            Ok::<_, Error>((preparing.join().map_err(|_| Error::runtime("planning failed"))?, measurer))
        })?;
        for (task, Prepared { point, id, work }) in tasks.iter().zip(prepared) {
            if task.known_id.as_deref() == Some(id.as_str()) {
                send(&Event::Finished(None));
                continue;
            }
            let measured = work.and_then(|work| {
                send(&Event::Started(id.clone()));
                measurer.measure(preparer, &point, &id, &work, &task.effort)
            });
            let complaint = take_validation_messages()
                .first()
                .map(|message| Error::runtime(format!("validation layer: {message}")));
            let outcome = match (measured, complaint) {
                (Err(error), _) | (_, Some(error)) => Outcome::failed(Some(id), &error),
                (Ok(outcome), None) => Outcome { id: Some(id), ..outcome },
            };
            send(&Event::Finished(Some(Box::new(outcome))));
            if gpu.get().is_some_and(|gpu| gpu.as_ref().is_ok_and(|gpu| gpu.is_stuck())) {
                send(&Event::Retired);
                exit_now(0);
            }
        }
        send(&Event::Done);
        Ok(())
    }
}

/// Shaders compile while the device opens; pipelines need it.
fn prepare<'a>(preparer: &'a Preparer, gpu: &OnceLock<Result<Arc<Gpu>>>, tasks: &[Task]) -> Vec<Prepared<'a>> {
    let mut prepared: Vec<_> = tasks.par_iter().with_max_len(1).map(|task| preparer.plan(task)).collect();
    let Ok(gpu) = gpu.wait() else { return prepared };
    prepared
        .par_iter_mut()
        .zip(tasks)
        .with_max_len(1)
        .filter(|(point, task)| task.known_id.as_deref() != Some(point.id.as_str()))
        .for_each(|(point, _)| {
            send(&Event::Preparing);
            if let Ok(work) = &mut point.work
                && let Err(error) = preparer.create_pipelines(gpu, work)
            {
                point.work = Err(error);
            }
        });
    prepared
}
