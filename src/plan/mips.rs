//! Gives each image its levels, once the passes have shown how they view it and which levels they write.

use super::job::{Action, Part, Pass, Portion, Resource};
use super::portions;
use crate::shader::Descriptor;
use crate::support::error::{Error, Result};

/// Until now `resource`, which is at `position`, holds its first level, or a file that may have them all.
pub fn complete(resource: &mut Resource, position: usize, passes: &[Pass]) -> Result<()> {
    let Some(levels) = resource.image().map(|image| image.levels()) else { return Ok(()) };
    if levels.count > levels.most() {
        let error = Error::invalid(format!("an image of this extent has at most {} mips", levels.most()));
        return Err(error.help("write `mips = \"all\"`"));
    }
    let mut first_stored = levels.count;
    for (portion, is_stored) in passes.iter().flat_map(|pass| &pass.actions).flat_map(levels_named) {
        let Part::Level(level) = portion.part else { continue };
        if portion.position == position {
            portions::level_of(resource, level.into())?;
            if is_stored && level > 0 {
                first_stored = first_stored.min(level);
            }
        }
    }
    let given = resource.contents.bytes();
    if given == levels.bytes() {
        return Ok(());
    }
    if given != levels.bytes_of(0).end {
        let elements = |bytes: u64| bytes / levels.format.scalar.size() as u64;
        let [held, first, all] = [given, levels.bytes_of(0).end, levels.bytes()].map(elements);
        return Err(
            format!("the file holds {held} elements, but the first level has {first}, and all have {all}").into()
        );
    }
    // A level that a pass is to make starts empty, or a check could not tell whether the pass made it.
    resource.contents = resource.contents.clone().with_mips(levels, first_stored);
    if let Some(image) = resource.image_mut() {
        image.generated_levels = first_stored;
    }
    Ok(())
}

/// Each with whether the action stores to it. A binding that is only not declared `readonly` does not count.
fn levels_named(action: &Action) -> Vec<(Portion, bool)> {
    let mut named = Vec::new();
    match action {
        Action::Copy { .. } => {}
        Action::Fill { target, .. } => named.push((*target, true)),
        Action::Launch(launch) => {
            for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
                for portion in portions.iter().flatten().filter(|portion| matches!(portion.part, Part::Level(_))) {
                    let flow = launch.program.module.reflection.flow(&launch.program.values);
                    let may_store = slot.descriptor == Descriptor::StorageImage;
                    named.push((*portion, may_store && flow.use_of(slot.set, slot.binding).is_written));
                }
            }
        }
    }
    named
}
