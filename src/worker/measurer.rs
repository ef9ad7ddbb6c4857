//! Measures one point on the device.

use super::dump::dump;
use super::prepare::{Preparer, ReadyJob, Reference, blame_reference};
use super::verify::{Check, named_buffers};
use crate::audit::{self, Counting, Findings, Profile};
use crate::data::Contents;
use crate::experiment::{DeclaredWork, Point};
use crate::measure::{Baseline, Measurement, Telemetry, cautions, disbelief, size_automatically};
use crate::plan::{self, Job, Settings};
use crate::protocol::{Effort, NOT_COUNTED_NOTE, Outcome};
use crate::results::{Column, PointId, Status};
use crate::support::digest::Digest;
use crate::support::error::{Error, Result};
use crate::support::stats::Distribution;
use crate::vulkan::{Gpu, LoadedJob, Pipelines, ResourcePool};
use std::borrow::Cow;
use std::sync::Arc;

/// What is used only on the worker's main thread.
pub struct Measurer {
    pool: ResourcePool,
    baseline: Baseline,
    telemetry: Telemetry,
    /// For each check, the last reference point's output.
    references: Vec<Option<((Digest, String), Contents)>>,
}

/// Allocates a job's resources, and gives the point and the job their true addresses.
fn allocate<'a, 'p>(
    pool: &mut ResourcePool,
    preparer: &Preparer,
    point: &Point<'p>,
    job: &'a Job,
) -> Result<(Point<'p>, Cow<'a, Job>)> {
    let point = point.with_addresses(pool.allocate(job)?);
    let job = if point.space.experiment.uses_addresses {
        Cow::Owned(plan::plan(&point, &preparer.inputs).job?)
    } else {
        Cow::Borrowed(job)
    };
    Ok((point, job))
}

fn adjusted(settings: Settings, effort: &Effort) -> Settings {
    match effort {
        Effort::Coarse => Settings { min_samples: 2, max_time_s: 0.0, auto_ms: settings.auto_ms.min(1.0), ..settings },
        _ => settings,
    }
}

/// The time of a run past which the point cannot matter to a search.
fn hopeless_ms(effort: &Effort, job: &Job, auto: [u32; 3], work: DeclaredWork<f64>) -> f64 {
    let Effort::UnlessWorse { column, value } = effort else { return f64::INFINITY };
    let divisor =
        job.timed_launches().next().filter(|_| job.is_auto()).map_or(1.0, |launch| launch.invocations(auto) as f64);
    match work.iter().find(|(kind, _)| kind.rate_column() == *column) {
        Some((_, amount)) => amount.map_or(f64::INFINITY, |amount| amount / value / 1e6),
        None if *column == Column::TimeMs => value * divisor,
        None => f64::INFINITY,
    }
}

impl Measurer {
    pub fn new(gpu: &Arc<Gpu>, preparer: &Preparer, telemetry: Telemetry) -> Result<Self> {
        let baseline = Baseline::new(gpu, preparer.inputs.clone(), preparer.device.clone())?;
        Ok(Self { pool: ResourcePool::new(gpu)?, baseline, telemetry, references: Vec::new() })
    }

    /// Keeps a GPU busy for a few milliseconds.
    pub fn keep_warm(&mut self) -> Result<()> {
        self.baseline.keep_warm().map(drop)
    }

    fn reference_output(
        &mut self,
        preparer: &Preparer,
        check: usize,
        reference: &Reference,
        pipelines: &Pipelines,
    ) -> Result<Contents> {
        let key = (reference.identity, reference.point.space.experiment.checks[check].resource.clone());
        self.references.resize(self.references.len().max(check + 1), None);
        if let Some((_, contents)) = self.references[check].as_ref().filter(|(known, _)| *known == key) {
            return Ok(contents.clone());
        }
        let (_, job) = allocate(&mut self.pool, preparer, &reference.point, &reference.job)?;
        let mut loaded = LoadedJob::new(&mut self.pool, &job, pipelines)?;
        loaded.refresh()?;
        loaded.run(1)?;
        let contents = loaded.contents(job.position_of(&key.1))?;
        self.references[check] = Some((key, contents.clone()));
        Ok(contents)
    }

    /// The outcome has no id yet; `id` only names the files of `--dump`.
    pub fn measure(
        &mut self,
        preparer: &Preparer,
        point: &Point,
        id: &PointId,
        work: &ReadyJob,
        effort: &Effort,
    ) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let (experiment, device) = (&point.space.experiment, &*preparer.device);
        let mut references = Vec::new();
        for (check, reference) in work.references.iter().enumerate() {
            let output = |reference| {
                self.reference_output(preparer, check, reference, &work.pipelines)
                    .map_err(|error| blame_reference(error, &reference.point))
            };
            references.push(reference.as_ref().map(output).transpose()?);
        }
        let (point, job) = allocate(&mut self.pool, preparer, point, &work.job)?;
        let settings = adjusted(job.settings, effort);
        let mut loaded = LoadedJob::new(&mut self.pool, &job, &work.pipelines)?;
        loaded.refresh()?;
        let mut first_run_ms = None;
        if job.is_auto() {
            self.baseline.warm_up()?;
            first_run_ms = Some(size_automatically(&mut loaded, settings.auto_ms)?);
            self.baseline.note_work();
            loaded.refresh()?;
        }
        let auto = loaded.auto;
        outcome.describe_job(&job, &work.pipelines, auto, device);

        let check = |(written, reference)| Check::new(written, &point, &preparer.inputs, &mut loaded, reference);
        let checks = experiment.checks.iter().zip(references).map(check).collect::<Result<Vec<_>>>()?;
        let fresh_run_ms = loaded.run(1)?.host_ms;
        self.baseline.note_run(fresh_run_ms);
        preparer.options.dump.iter().try_for_each(|folder| dump(folder, &point, id.as_str(), &mut loaded))?;
        if let Some(fault) = first_fault(&checks, &mut loaded)? {
            (outcome.status, outcome.reason) = (Status::Wrong, fault);
            return Ok(outcome);
        }
        let buffers = named_buffers(experiment.metrics.iter().map(|(_, metric)| metric), &mut loaded, |resource| {
            resource.written
        })?;

        let amounts = plan::work(&point, &job, auto)?;
        let declared = amounts.clone().map(|_, amount| amount?.number().ok());
        let hopeless_ms = hopeless_ms(effort, &job, auto, declared);
        let (samples, has_slowed) = self.baseline.sample_warm(&mut loaded, &settings, hopeless_ms)?;
        let reading = self.telemetry.read();
        outcome.time_transfers(&mut loaded)?;
        drop(loaded);

        let time = Distribution::of(samples.times()).ok_or_else(|| Error::runtime("no sample was taken"))?;
        let measurement =
            Measurement { job: &job, pipelines: &work.pipelines, auto, samples: &samples, time, work: declared };
        outcome.describe_time(&measurement, &amounts, &point);
        let others = [
            (Column::FirstRunMs, first_run_ms.or(Some(fresh_run_ms))),
            (Column::ClockMhz, reading.clock_mhz),
            (Column::PowerW, reading.power_w),
            (Column::TemperatureC, reading.temperature_c),
        ];
        others.into_iter().for_each(|(column, value)| outcome.cells.set(column, value));
        let floor_ms = self.baseline.floor_ms()?;
        outcome.floor_ms = Some(floor_ms);
        outcome.notes = cautions(&measurement, floor_ms);
        outcome.notes.extend(has_slowed.then(|| "the device lowered its pace while it was timed".into()));
        outcome.notes.extend(reading.throttled_by.map(|cause| format!("the device was throttled by {cause}")));
        outcome.notes.extend((time.min > hopeless_ms).then(|| "dropped early, as clearly slower than the best".into()));
        if let Some(reason) = disbelief(&measurement, device, &preparer.ceilings, &mut self.baseline)? {
            (outcome.status, outcome.reason) = (Status::Suspect, reason);
        }
        if preparer.options.keep_samples {
            outcome.samples = samples.times().to_vec();
        }

        let profile = work
            .counting
            .as_ref()
            .map(|counting| self.count(counting.as_ref().map_err(Error::clone)?, &measurement, &checks));
        let mut findings = match &profile {
            Some(Ok(profile)) => audit::by_counts(&measurement, profile, floor_ms, device, &preparer.ceilings),
            _ if outcome.status == Status::Ok => audit::by_declaration(&measurement, floor_ms, &preparer.ceilings),
            _ => Findings::default(),
        };
        outcome.verdict = findings.verdict();
        if let Some(Err(error)) = profile {
            findings.notes.push(format!("{NOT_COUNTED_NOTE}: {error}"));
            outcome.verdict.extend(findings.notes.last().cloned());
        }
        outcome.cells.extend(findings.cells);
        outcome.notes.extend(findings.notes);
        outcome.lines = findings.lines;
        outcome.compute_metrics(&point, buffers);
        Ok(outcome)
    }

    /// One untimed run of the instrumented copy, which must pass the same checks.
    fn count(&mut self, counting: &Counting, measurement: &Measurement, checks: &[Check]) -> Result<Profile> {
        let job = counting.apply(measurement.job);
        self.pool.allocate(&job)?;
        let mut loaded = LoadedJob::new(&mut self.pool, &job, measurement.pipelines)?;
        loaded.auto = measurement.auto;
        loaded.refresh()?;
        loaded.run(1)?;
        match first_fault(checks, &mut loaded)? {
            Some(fault) => Err(Error::runtime(format!("the instrumented shader computes something else: {fault}"))),
            None => counting.profile(&mut loaded),
        }
    }
}

fn first_fault(checks: &[Check], loaded: &mut LoadedJob) -> Result<Option<String>> {
    checks.iter().find_map(|check| check.fault(loaded).transpose()).transpose()
}
