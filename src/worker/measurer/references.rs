//! The outputs of the reference points that `[verify] point` names.

use super::allocated::AllocatedPoint;
use super::bounds::guarded_run;
use crate::data::Contents;
use crate::plan::{Inputs, Job, product};
use crate::protocol::Event;
use crate::support::digest::{self, Digest};
use crate::support::error::{Error, Result};
use crate::vulkan::{Pipelines, ResourcePool};
use crate::worker::events::send;
use crate::worker::prepare::{ReadyJob, Reference, blame_reference};
use std::collections::HashMap;

/// The last reference output of each check, as the points of a sweep mostly share their reference.
#[derive(Default)]
pub struct ReferenceOutputs {
    by_check: HashMap<usize, Output>,
}

/// One resource of one reference point.
#[derive(Clone, PartialEq)]
pub struct OutputKey {
    pub identity: Digest,
    pub resource: String,
}

struct Output {
    key: OutputKey,
    /// Or why there is none.
    contents: Result<Contents>,
}

impl ReferenceOutputs {
    /// For each of the experiment's checks, the output of its reference point if it has one.
    /// `auto` is what `groups = "auto"` came to for the point that is checked.
    pub fn for_checks(
        &mut self,
        ready: &ReadyJob,
        auto: [u32; 3],
        pool: &mut ResourcePool,
        inputs: &Inputs,
    ) -> Result<Vec<Option<Contents>>> {
        let mut outputs = vec![None; ready.references.len()];
        for (check, reference) in ready.references.iter().enumerate() {
            let Some(reference) = reference else { continue };
            let resource = &reference.point.space.experiment.checks[check].resource;
            let auto = groups_of_reference(&ready.job, reference, auto);
            let key = OutputKey { identity: digest::of(&(reference.identity, auto)), resource: resource.clone() };
            let output = self.kept_or_run(check, key, || {
                send(&Event::OnReference(Some(digest::hex(&reference.identity))));
                let output = run(reference, resource, auto, &ready.pipelines, pool, inputs);
                if !pool.is_stuck() {
                    send(&Event::OnReference(None));
                }
                output
            });
            outputs[check] = Some(output.map_err(|error| blame_reference(error, &reference.point))?);
        }
        Ok(outputs)
    }

    pub fn kept_or_run(
        &mut self,
        check: usize,
        key: OutputKey,
        run: impl FnOnce() -> Result<Contents>,
    ) -> Result<Contents> {
        if let Some(kept) = self.by_check.get(&check)
            && kept.key == key
        {
            return kept.contents.clone();
        }
        // The old output goes first, whether or not there comes a new one.
        self.by_check.remove(&check);
        let contents = run();
        if !contents.as_ref().is_err_and(Error::is_transient) {
            self.by_check.insert(check, Output { key, contents: contents.clone() });
        }
        contents
    }
}

/// What `"auto"` stands for at a reference point: as many invocations as the checked job has, if whole groups can
/// make them up, and else as many groups.
fn groups_of_reference(checked: &Job, reference: &Reference, auto: [u32; 3]) -> [u32; 3] {
    let workgroup_of = |job: &Job| job.leading_launch().map(|launch| product(launch.interface.workgroup));
    if checked.is_auto()
        && reference.job.is_auto()
        && let (Some(own), Some(other)) = (workgroup_of(checked), workgroup_of(&reference.job))
    {
        return regrouped(auto, own, other, reference.point.space.device.max_groups).unwrap_or(auto);
    }
    [1; 3]
}

/// The invocations of `groups` of the size `from`, in groups of the size `to`. The first count that can changes.
pub fn regrouped(mut groups: [u32; 3], from: u128, to: u128, most: [u32; 3]) -> Option<[u32; 3]> {
    for axis in 0..groups.len() {
        let invocations = u128::from(groups[axis]) * from;
        if invocations.is_multiple_of(to) && invocations / to <= most[axis].into() {
            groups[axis] = (invocations / to) as u32;
            return Some(groups);
        }
    }
    None
}

fn run(
    reference: &Reference,
    resource: &str,
    auto: [u32; 3],
    pipelines: &Pipelines,
    pool: &mut ResourcePool,
    inputs: &Inputs,
) -> Result<Contents> {
    let Reference { point, job, guards, .. } = reference;
    let mut allocated = AllocatedPoint::new(pool, inputs, point, job, guards, pipelines)?;
    let trespasses = guarded_run(&allocated, pool, &inputs.compiler, auto)?;
    if let Some(store) = trespasses.store {
        return Err(Error::runtime(store));
    }
    allocated.make_safe(&trespasses);
    let mut loaded = allocated.load(pool, auto)?;
    loaded.run(1)?;
    loaded.contents(allocated.job.position_of(resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_gets_as_many_invocations_within_the_limits_of_the_device() {
        let usual = [65535; 3];
        assert_eq!(regrouped([33792, 32, 1], 128, 64, [1 << 30, 65535, 65535]), Some([67584, 32, 1]));
        assert_eq!(regrouped([33792, 32, 1], 128, 64, usual), Some([33792, 64, 1]));
        assert_eq!(regrouped([256, 4, 1], 64, 256, usual), Some([64, 4, 1]));
        assert_eq!(regrouped([256, 4, 1], 64, 96, usual), None);
    }
}
