//! Finds an overridden workgroup size that could change a shader's result with no check to show it.

use super::job::{Action, Job, Launch};
use rspirv::spirv::Capability;
use std::collections::HashSet;

pub const UNCHECKED_OVERRIDE: &str =
    "the workgroup size is overridden in a shader that may count on its own, and no `[verify]` checks the result";

/// `checked` are the positions of the resources that have a `[verify]`.
pub fn has_unchecked_override(job: &Job, checked: &[usize]) -> bool {
    let actions: Vec<&Action> = job.passes.iter().flat_map(|pass| &pass.actions).collect();
    let mut seen = HashSet::new();
    for (first, action) in actions.iter().enumerate() {
        if let Some(launch) = action.launch()
            && launch.request.options.overrides.workgroup
            && launch.program.module.reflection.depends_on_workgroup()
            && seen.insert(launch.program.key())
            && !reaches(&actions[first..], checked, job)
        {
            return true;
        }
    }
    false
}

/// Whether what the first of the actions writes can reach one of the `checked` resources through the others.
fn reaches(actions: &[&Action], checked: &[usize], job: &Job) -> bool {
    let mut reached = HashSet::new();
    for (order, action) in actions.iter().enumerate() {
        if order == 0 || reached.iter().any(|position| action.may_touch(*position)) {
            match action {
                Action::Launch(launch) => reached.extend(written_by(launch, action, job)),
                Action::Copy { to, .. } => reached.extend([*to]),
                Action::Fill { .. } => {}
            }
        }
    }
    checked.iter().any(|position| reached.contains(position))
}

fn written_by(launch: &Launch, action: &Action, job: &Job) -> Vec<usize> {
    let has_addresses =
        launch.program.module.reflection.capabilities.contains(&Capability::PhysicalStorageBufferAddresses);
    if has_addresses || !launch.program.is_compute() {
        return (0..job.resources.len()).filter(|position| action.may_touch(*position)).collect();
    }
    let mut written = Vec::new();
    for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
        let mut bindings = launch.interface.bindings.iter();
        if bindings.any(|binding| binding.writable && binding.set == slot.set && binding.binding == slot.binding) {
            written.extend(portions.iter().flatten().map(|portion| portion.position));
        }
    }
    written
}
