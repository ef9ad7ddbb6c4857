//! The second step: times a point's runs on a warm device, and then its transfers.

use super::allocated::AllocatedPoint;
use super::fresh_data::{self, NotedTiming};
use super::instruments::Instruments;
use crate::experiment::DeclaredWork;
use crate::expr::Value;
use crate::measure::{JobRun, Measurement, Steadiness, Stopwatch, Timing, Workload, hopeless_ms};
use crate::plan::{self, Job, Resource, Separation, Settings};
use crate::protocol::Effort;
use crate::support::error::Result;
use crate::support::stats::median;
use crate::vulkan::{Direction, LoadedJob};
use indexmap::IndexMap;
use std::time::Instant;

/// Enough for a median, however slow a transfer is.
const FEWEST_TRANSFERS: usize = 3;
/// A transfer's time has no interval, so more would add little.
const MOST_TRANSFERS: usize = 9;
const NO_PASS_TIMES: &str = "the driver takes timestamps late, so passes have no times of their own";

/// All that timing found.
pub struct Timed {
    pub measurement: Measurement,
    pub steadiness: Steadiness,
    /// The group counts that `"auto"` stood for.
    pub auto: [u32; 3],
    /// Those of the leading launch, under `groups = "auto"`.
    pub auto_invocations: Option<f64>,
    /// The declared work, with integers still exact.
    pub amounts: DeclaredWork<Value>,
    /// The time of each named pass, by its name.
    pub pass_ms: Vec<(String, f64)>,
    pub download_ms: Option<f64>,
    pub upload_ms: Option<f64>,
    /// What the row must say of the data that was timed, and of its passes.
    pub notes: Vec<String>,
    /// Whether the runner chose to restore it before each run.
    pub is_fresh: bool,
}

/// Takes `loaded`, as it leaves the data overwritten.
pub fn time(
    allocated: &AllocatedPoint,
    mut loaded: LoadedJob,
    settings: &Settings,
    effort: &Effort,
    instruments: &mut Instruments,
) -> Result<Timed> {
    let job = &*allocated.job;
    let auto = loaded.auto;
    let amounts = plan::work(&allocated.point, job, auto)?;
    let declared = amounts.clone().map(|_, amount| amount?.number().ok());
    let hopeless_ms = hopeless_ms(effort, &declared, time_divisor(job, auto));

    instruments.gauge.before(&mut instruments.kernels)?;
    let mut stopwatch =
        Stopwatch { pacer: &mut instruments.pacer, kernels: &mut instruments.kernels, settings, hopeless_ms };
    let NotedTiming { timing, note: data_note, is_fresh } = fresh_data::time(&mut loaded, &mut stopwatch)?;
    let reading = instruments.telemetry.read();
    let steadiness = instruments.gauge.after(&timing.time, &mut instruments.kernels)?;
    let mut host_memory = Vec::new();
    let download_ms = transfer_ms(&mut loaded, Direction::Download, &mut host_memory)?;
    // Last of all, as an upload overwrites the data.
    let upload_ms = transfer_ms(&mut loaded, Direction::Upload, &mut host_memory)?;

    let mut notes = job.notes.clone();
    notes.extend(data_note);
    let mut pass_ms = named_pass_ms(job, &timing);
    let passes_share_submissions =
        job.timed().count() > 1 && job.timed().any(|pass| pass.separation != Separation::Submit);
    if !pass_ms.is_empty()
        && passes_share_submissions
        && instruments.calibration.on(&mut instruments.kernels).has_late_timestamps()?
    {
        pass_ms.clear();
        notes.push(NO_PASS_TIMES.into());
    }
    let run = JobRun { job, auto, subgroup_size: allocated.device().subgroup_size };
    let workload = Workload::of(run, declared, |launch| allocated.statistics_of(launch).binary_bytes);
    Ok(Timed {
        measurement: Measurement { workload, timing, reading },
        steadiness,
        auto,
        auto_invocations: job.is_auto().then(|| time_divisor(job, auto)),
        amounts,
        pass_ms,
        download_ms,
        upload_ms,
        notes,
        is_fresh,
    })
}

/// What a search divides this job's times by before it compares them.
fn time_divisor(job: &Job, auto: [u32; 3]) -> f64 {
    match job.leading_launch() {
        Some(launch) if job.is_auto() => launch.invocations(auto) as f64,
        _ => 1.0,
    }
}

/// The median time to move all the resources that ask for it; none if none does.
fn transfer_ms(loaded: &mut LoadedJob, direction: Direction, host_memory: &mut Vec<u8>) -> Result<Option<f64>> {
    let job = loaded.job;
    if !job.resources.iter().any(|resource| asks_for(resource, direction)) {
        return Ok(None);
    }
    let started = Instant::now();
    let mut times = Vec::new();
    while times.len() < MOST_TRANSFERS {
        if times.len() >= FEWEST_TRANSFERS && started.elapsed().as_secs_f64() >= job.settings.max_time_s {
            break;
        }
        let mut total_ms = 0.0;
        for (position, resource) in job.resources.iter().enumerate() {
            if asks_for(resource, direction) {
                total_ms += loaded.transfer_ms(position, direction, host_memory)?;
            }
        }
        times.push(total_ms);
    }
    Ok(median(&times))
}

fn asks_for(resource: &Resource, direction: Direction) -> bool {
    match direction {
        Direction::Upload => resource.upload,
        Direction::Download => resource.download,
    }
}

/// Passes that share a name share its time, as the rounds of a loop do.
fn named_pass_ms(job: &Job, timing: &Timing) -> Vec<(String, f64)> {
    let mut by_name = IndexMap::<&str, Vec<usize>>::new();
    for (position, pass) in job.passes.iter().enumerate() {
        if pass.timed
            && let Some(name) = &pass.name
        {
            by_name.entry(name).or_default().push(position);
        }
    }
    by_name
        .into_iter()
        .filter_map(|(name, positions)| Some((name.into(), timing.samples.pass_ms(&positions)?)))
        .collect()
}
