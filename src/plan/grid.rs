//! The groups of a dispatch, and the target and pixels of a draw.

use super::evaluate::{Sizes, optional, small_count};
use super::job::{Grid, INDIRECT_BYTES, Job, Part, Portion, Resource};
use super::planner::{Access, Phase, Planner};
use super::{bind, portions, resources};
use crate::data::scalar::Format;
use crate::experiment::{Pass, Size};
use crate::expr::{Names, Value};
use crate::shader::Reflection;
use crate::support::error::{Error, Result};

/// Keeps the count of their vertices well within 32 bits.
const MOST_TRIANGLES: u32 = 1 << 26;

pub fn dispatch(
    planner: &mut Planner,
    pass: &Pass,
    names: &dyn Names,
    workgroup: [u32; 3],
    phase: Phase,
) -> Result<Grid> {
    Ok(match &pass.size {
        Size::Default => Grid::Groups([1; 3]),
        Size::Auto => Grid::Auto,
        Size::Indirect(place) => {
            let (buffer, offset) = place.eval_as(names, |place| counts_at(place, &planner.resources))?;
            let counts = Portion { position: buffer, part: Part::Bytes { offset, size: INDIRECT_BYTES } };
            planner.touch(counts, Access::Read, phase);
            Grid::Indirect { buffer, offset, groups: [1; 3] }
        }
        Size::Groups(groups) => Grid::Groups(groups.eval_as(names, Sizes::of)?.padded),
        Size::Extent(extent) => {
            let extent = extent.eval_as(names, Sizes::of)?.padded;
            Grid::Groups([0, 1, 2].map(|axis| extent[axis].div_ceil(workgroup[axis].max(1))))
        }
    })
}

/// The position of the buffer that `indirect` names, and the offset in it.
fn counts_at(place: &Value, resources: &[Resource]) -> Result<(usize, u64)> {
    let buffer = portions::named_in(place, resources)?;
    let offset = portions::count_in(place, "offset", 0)?.unwrap_or(0);
    if resources[buffer].image().is_some() {
        return Err("`indirect` takes one of the `[buffers]`".into());
    }
    if !offset.is_multiple_of(size_of::<u32>() as u64) || offset > u64::MAX - INDIRECT_BYTES {
        return Err(
            Error::invalid(format!("the group counts cannot be at offset {offset}")).help("use a multiple of 4 bytes")
        );
    }
    Ok((buffer, offset))
}

/// Whether an indirect dispatch can be made. A buffer with `fields` has its size only once all passes are planned.
pub fn check_indirect(grid: Grid, job: &Job) -> Result<()> {
    let Grid::Indirect { buffer, offset, .. } = grid else { return Ok(()) };
    let Resource { name, contents, .. } = &job.resources[buffer];
    if offset + INDIRECT_BYTES > contents.bytes() {
        let error = Error::invalid(format!("`{name}` has {} bytes, which is too few for `indirect`", contents.bytes()));
        return Err(error.help(format!("it reads three u32 from byte {offset} on")));
    }
    Ok(())
}

/// The grid of a draw, and the format of its colour target.
pub struct Draw {
    pub grid: Grid,
    pub format: Format,
}

pub fn draw(
    planner: &mut Planner,
    pass: &Pass,
    names: &dyn Names,
    reflection: &Reflection,
    phase: Phase,
) -> Result<Draw> {
    if let Some(location) = reflection.input_locations().find(|location| *location != 0) {
        let message = format!("the shader reads input {location}, but only input 0 is supplied: a vec2 from 0 to 1");
        return Err(message.into());
    }
    let given_extent = drawn_extent(pass, names)?;
    let color = match (&pass.color, given_extent) {
        (Some(color), _) => bind::named_position(color, names, &planner.resources)?,
        (None, Some(extent)) => {
            planner.resources.push(resources::private_target(extent)?);
            planner.resources.len() - 1
        }
        (None, None) => return Err("a fragment pass needs `extent` or `color`".into()),
    };
    planner.touch(Portion { position: color, part: planner.resources[color].first_level() }, Access::Write, phase);
    let target = match planner.resources[color].image_mut() {
        Some(image) if image.view.dimensions == 2 && image.extent[2] == 1 => image,
        _ => return Err("`color` must be one of the `[images]`, with two sizes in its extent".into()),
    };
    target.drawn = true;
    let [width, height, _] = target.extent;
    let extent = given_extent.unwrap_or([width, height]);
    if extent[0] > width || extent[1] > height {
        return Err("`extent` is larger than the `color` image".into());
    }
    let triangles = optional(&pass.triangles, names, triangle_count)?.unwrap_or(1);
    Ok(Draw { grid: Grid::Draw { color, extent, triangles }, format: target.format.clone() })
}

/// None stands for the whole colour target.
fn drawn_extent(pass: &Pass, names: &dyn Names) -> Result<Option<[u32; 2]>> {
    match &pass.size {
        Size::Default => Ok(None),
        Size::Extent(extent) => {
            let [width, height, _] = extent.eval_as(names, Sizes::of)?.padded;
            Ok(Some([width, height]))
        }
        Size::Auto | Size::Groups(_) | Size::Indirect(_) => {
            Err(Error::invalid("a fragment pass has no `groups` or `indirect`").help("give its pixels as `extent`"))
        }
    }
}

fn triangle_count(value: &Value) -> Result<u32> {
    let count = small_count(value)?;
    if count > MOST_TRIANGLES {
        return Err("the limit is 2**26 triangles".into());
    }
    Ok(count)
}
