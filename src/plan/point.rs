//! The steps of planning a point, in their order.

use super::inputs::Inputs;
use super::job::{Grid, Job};
use super::planner::Planner;
use super::unchecked::{UNCHECKED_OVERRIDE, has_unchecked_override};
use super::{capabilities, fields, grid, limits, mips, pass, portions, resources, settings, work};
use crate::data::{Contents, Wanted};
use crate::experiment::{Expected, Experiment, Point, Size, Verify};
use crate::shader::Request;
use crate::support::digest::Digest;
use crate::support::encoding::stable_digest;
use crate::support::error::{Error, Kind, Result};

/// What planning a point came to.
pub struct Plan {
    /// Covers all that was evaluated, so a point that failed has one too.
    pub identity: Digest,
    pub job: Result<Job>,
    /// The shader that did not compile, if that is what stopped the point.
    pub rejected: Option<Request>,
}

pub fn plan(point: &Point, inputs: &Inputs) -> Plan {
    let mut planner = Planner::new(point, inputs);
    planner.identity.put(&point.axis_values().collect::<Vec<_>>());
    let job = plan_job(&mut planner);
    planner.identity.put(&job.as_ref().err().map(failure_tag));
    Plan { identity: planner.identity.digest(), job, rejected: planner.rejected }
}

/// What stands for a failure in the point's identity.
fn failure_tag(error: &Error) -> u8 {
    match error.kind() {
        Kind::Invalid => 0,
        Kind::Unsupported => 1,
        Kind::Compile => 2,
        _ => 5,
    }
}

fn plan_job(planner: &mut Planner) -> Result<Job> {
    let point = planner.point;
    let experiment = &point.space.experiment;
    point.check_requirements()?;
    if experiment.uses_addresses {
        capabilities::need("bufferDeviceAddress", planner.device())?;
    }
    let settings = settings::resolve(&experiment.measure, point)?;
    planner.identity.put(&settings);
    for written in &experiment.resources {
        let resource = resources::resolve(written, point, planner.inputs).map_err(|error| error.at(&written.place))?;
        planner.resources.push(resource);
    }
    planner.identity.put(&stable_digest(&planner.resources));
    let passes = pass::plan_all(planner)?;
    for (position, written) in experiment.resources.iter().enumerate() {
        fields::fit_to_blocks(planner, position, written).map_err(|error| error.at(&written.place))?;
        if let Some(mips) = &written.mips {
            mips::complete(&mut planner.resources[position], position, &passes)
                .map_err(|error| error.at(&mips.place))?;
        }
    }
    for check in &experiment.checks {
        plan_check(planner, check)?;
    }
    for (name, metric) in &experiment.metrics {
        planner.identity.put(name);
        planner.identify_later(metric);
    }
    for resource in &planner.resources {
        // A resource's own part of the identity does not tell `false` from unset.
        if resource.reset == Some(false) && resource.written {
            planner.identity.put(&resource.name);
        }
    }
    let notes = planner.notes.drain(..).collect();
    let mut job = Job { resources: std::mem::take(&mut planner.resources), passes, settings, notes };
    let checked: Vec<usize> = experiment.checks.iter().map(|check| job.position_of(&check.resource)).collect();
    if has_unchecked_override(&job, &checked) {
        job.notes.push(UNCHECKED_OVERRIDE.into());
    }
    if job.settings.on_compute_queue && job.launches().any(|launch| !launch.program.is_compute()) {
        return Err(
            Error::invalid("a fragment pass cannot run on the compute queue").help("leave `queue` out of `[measure]`")
        );
    }
    check_indirect_passes(&job, experiment)?;
    limits::check_resources(&job, planner.device())?;
    // Only to find a faulty amount now: the true one waits for the automatic group count.
    work::work(point, &job, [1; 3])?;
    Ok(job)
}

fn check_indirect_passes(job: &Job, experiment: &Experiment) -> Result<()> {
    let is_auto = job.launches().any(|launch| launch.grid == Grid::Auto);
    for pass in &job.passes {
        let Size::Indirect(written) = &experiment.passes[pass.position].size else { continue };
        if is_auto {
            let error = written.place.error("`indirect` and `groups = \"auto\"` cannot be in one point");
            return Err(error.help("give the other passes `groups` or `extent`"));
        }
        for launch in pass.launches() {
            grid::check_indirect(launch.grid, job).map_err(|error| error.at(&written.place))?;
        }
    }
    Ok(())
}

fn plan_check(planner: &mut Planner, check: &Verify) -> Result<()> {
    planner.identity.put(check);
    for expr in check.expressions() {
        planner.identify_later(expr);
    }
    if let Expected::File(path) = &check.expected {
        let position = portions::position_of(&check.resource, &planner.resources)?;
        let resource = &mut planner.resources[position];
        let format = resource.image().map(|image| image.format.clone());
        let Contents { scalar, count, .. } = resource.contents;
        let wanted = Wanted { key: None, format, scalar: Some(scalar), count: Some(count) };
        let file = planner.inputs.data_file(path, &check.key, planner.point, wanted)?;
        planner.identity.put(&file.digest);
        resource.expected_file = Some(file);
    }
    Ok(())
}
