//! The runs before the first: the guarded copy's, and those that settle `groups = "auto"`.
//!
//! No shader is dispatched with a group count at which its guarded copy has not yet run and stayed within bounds.

use super::allocated::AllocatedPoint;
use super::instruments::Instruments;
use crate::device::Device;
use crate::measure::{Batch, Clock, Timer, size_automatically};
use crate::plan::Carried;
use crate::shader::Compiler;
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{LoadedJob, ResourcePool};
use crate::worker::guards::{SLOWDOWN, Trespasses};
use std::time::Instant;

/// What those runs found.
pub struct Screening {
    /// The group counts that `"auto"` stands for.
    pub auto: [u32; 3],
    /// The host's time for the first run, if sizing made that.
    pub sizing_run_ms: Option<f64>,
    pub trespasses: Trespasses,
}

/// Leaves the data overwritten.
pub fn screen(
    allocated: &AllocatedPoint,
    pool: &mut ResourcePool,
    compiler: &Compiler,
    instruments: &mut Instruments,
    auto_ms: f64,
) -> Result<Screening> {
    let auto = [1; 3];
    if !allocated.job.is_auto() {
        return Ok(Screening { auto, sizing_run_ms: None, trespasses: guarded_run(allocated, pool, compiler, auto)? });
    }
    instruments.pacer.warm_up(&mut instruments.kernels)?;
    let found = Screening { auto, sizing_run_ms: None, trespasses: Trespasses::default() };
    let is_steered = Carried::of(&allocated.job).can_steer();
    let mut sizer = Sizer { allocated, pool, compiler, found, is_screened: false, needs_refresh: true, is_steered };
    match size_automatically(&mut sizer, auto_ms) {
        Ok(size) => sizer.found.sizing_run_ms = Some(size.first_run_ms),
        Err(_) if sizer.found.trespasses.store.is_some() => {}
        Err(error) => return Err(error),
    }
    instruments.pacer.note_work(&instruments.kernels);
    Ok(sizer.found)
}

/// Runs the guarded copy, if there is one, from fresh data: its set-up passes too.
pub fn guarded_run(
    allocated: &AllocatedPoint,
    pool: &mut ResourcePool,
    compiler: &Compiler,
    auto: [u32; 3],
) -> Result<Trespasses> {
    let Some(guarded) = &allocated.guarded else { return Ok(Trespasses::default()) };
    let mut loaded = LoadedJob::new(pool, &guarded.job, allocated.pipelines)?;
    loaded.auto = auto;
    // What is asked to persist can take a later run elsewhere, as a count does when a list is appended to.
    if let Err(error) = run_from_fresh(&mut loaded, if allocated.job.persists() { 2 } else { 1 }) {
        let context = format!("in the run that checks bounds, which may take {SLOWDOWN} times `timeout_s`");
        return Err(if error.kind() == Kind::Timeout { error.context(context) } else { error });
    }
    let found = allocated.guards.trespasses(guarded, compiler, |position| loaded.bytes(position))?;
    if let Trespasses { load: Some(load), store: None, is_endless: true } = &found {
        return Err(Error::new(Kind::Timeout, format!("{load}; a loop did not end after that, as such loads give 0")));
    }
    Ok(found)
}

fn run_from_fresh(loaded: &mut LoadedJob, runs: usize) -> Result<()> {
    loaded.refresh()?;
    for _ in 0..runs {
        loaded.run(1)?;
    }
    Ok(())
}

/// A job that is being sized, whose guarded copy goes first at each new group count.
struct Sizer<'a> {
    allocated: &'a AllocatedPoint<'a>,
    pool: &'a mut ResourcePool,
    compiler: &'a Compiler,
    found: Screening,
    is_screened: bool,
    needs_refresh: bool,
    /// Whether what a run leaves can change the course of the next, so that each needs fresh data.
    is_steered: bool,
}

impl Clock for Sizer<'_> {
    fn now(&self) -> Instant {
        Instant::now()
    }
}

impl Timer for Sizer<'_> {
    fn device(&self) -> &Device {
        self.allocated.device()
    }

    fn run(&mut self, count: usize) -> Result<Batch> {
        let Self { allocated, pool, compiler, found, .. } = self;
        if !self.is_screened && allocated.guarded.is_some() {
            let latest = guarded_run(allocated, pool, compiler, found.auto)?;
            found.trespasses = Trespasses { load: latest.load.or(found.trespasses.load.take()), ..latest };
            self.is_screened = true;
        }
        if let Some(store) = &found.trespasses.store {
            return Err(Error::runtime(store));
        }
        let mut loaded = LoadedJob::new(pool, allocated.safe_job(&found.trespasses), allocated.pipelines)?;
        loaded.auto = found.auto;
        // The guarded run answers only for fresh data.
        if std::mem::take(&mut self.needs_refresh) || allocated.guarded.is_some() || self.is_steered {
            loaded.refresh()?;
        }
        loaded.run(count)
    }

    fn most_runs_at_once(&self) -> usize {
        1
    }

    fn set_groups(&mut self, groups: [u32; 3]) {
        self.found.auto = groups;
        self.is_screened = false;
    }
}
