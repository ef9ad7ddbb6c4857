//! Matches what a snapshot holds with what the shader declares, for an experiment's `bind`, `push` and resources.

use super::buffers::{Buffers, Resource, Use, agreed, sole_scalar};
use super::images::{Images, format_of};
use super::names::Names;
use super::recording::{Descriptor, Snapshot};
use super::store::Store;
use super::values::Speller;
use crate::data::scalar::{Format, Sampled, Scalar};
use crate::shader::{self, Binding, Interface};
use crate::starter::syntax::{list, quoted};
use crate::support::error::{Error, Result};
use std::collections::BTreeMap;

/// The parts of an experiment that give a dispatch its data.
pub struct Bound {
    /// Those of `[kernel]`.
    pub lines: Vec<String>,
    pub buffers: Vec<Resource>,
    pub images: Vec<Resource>,
}

/// One binding point, with all the variables that the shader uses there.
struct Point<'a> {
    aliases: Vec<&'a Binding>,
    descriptors: &'a [Descriptor],
}

impl Point<'_> {
    fn first(&self) -> &Binding {
        self.aliases[0]
    }

    fn explain(&self, error: Error) -> Error {
        error.context(format_args!("binding {}.{}", self.first().set, self.first().binding))
    }

    fn line(&self, bound: &[String]) -> String {
        let Binding { set, binding, .. } = self.first();
        let key = if *set == 0 { binding.to_string() } else { quoted(&format!("{set}.{binding}")) };
        match bound {
            [only] => format!("bind.{key} = {only}"),
            several => format!("bind.{key} = {}", list(several)),
        }
    }
}

fn points<'a>(interface: &'a Interface, snapshot: &'a Snapshot) -> Result<Vec<Point<'a>>> {
    let mut aliases = BTreeMap::<_, Vec<_>>::new();
    for binding in interface.bindings.iter().filter(|binding| binding.used) {
        aliases.entry((binding.set, binding.binding)).or_default().push(binding);
    }
    let mut points = Vec::new();
    for ((set, binding), aliases) in aliases {
        let saved = snapshot.bindings.iter().find(|saved| saved.set == set && saved.binding == binding);
        let all = saved.map_or(&[][..], |saved| &saved.descriptors);
        let descriptors = all.get(..aliases[0].count.map_or(all.len(), |count| count as usize));
        let descriptors = descriptors.filter(|some| !some.is_empty());
        let descriptors = descriptors.ok_or_else(|| format!("binding {set}.{binding} has too few descriptors"))?;
        points.push(Point { aliases, descriptors });
    }
    Ok(points)
}

/// An experiment gives a buffer of texels the format that the shader declares, or else one component of its type.
fn texel_scalar(binding: &Binding, vulkan: i32) -> Result<Scalar> {
    let format = format_of(vulkan)?;
    let given = match binding.image.as_ref().and_then(|image| image.format.as_ref()) {
        Some(declared) => Format::named(declared).ok(),
        None => Format::holding(format.scalar, 1, Sampled::of(format.scalar)),
    };
    if given.as_ref() != Some(&format) {
        return Err(format!("it has texels of {}, and the shader does not declare that format", format.name).into());
    }
    Ok(format.scalar)
}

fn buffer_uses(points: &[Point], snapshot: &Snapshot) -> Result<Vec<Use>> {
    let mut uses = Vec::new();
    for point in points {
        let is_writable = point.aliases.iter().any(|alias| alias.writable);
        let deciding = point.aliases.iter().filter(|alias| alias.writable == is_writable);
        for descriptor in point.descriptors {
            let (range, scalar) = match descriptor {
                Descriptor::Buffer(range) => (range, agreed(deciding.clone().map(|alias| sole_scalar(&alias.block)))),
                Descriptor::Texels { range, format } => {
                    (range, Some(texel_scalar(point.first(), *format).map_err(|error| point.explain(error))?))
                }
                Descriptor::Image { .. } | Descriptor::Sampler(_) => continue,
            };
            let (names, fallback_name) = (point.first().names.clone(), format!("buffer_{}", point.first().binding));
            uses.push(Use { range: *range, names, fallback_name, scalar, is_writable });
        }
    }
    for address in &snapshot.addresses {
        let fallback_name = "addressed".into();
        uses.push(Use { range: address.buffer, names: Vec::new(), fallback_name, scalar: None, is_writable: true });
    }
    Ok(uses)
}

fn push_lines(interface: &Interface, bytes: &[u8], snapshot: &Snapshot, buffers: &Buffers) -> Result<Vec<String>> {
    let mut speller = Speller { bytes, addresses: BTreeMap::new(), has_stray_pointer: false };
    for address in &snapshot.addresses {
        speller.addresses.insert(address.push_offset, buffers.address(&address.buffer, address.within)?);
    }
    let block = match &interface.push {
        Some(block) if interface.uses_push => block,
        _ => return Ok(Vec::new()),
    };
    let lines = speller.push_lines(block);
    if speller.has_stray_pointer {
        return Err("it is pushed a device address that lies in no buffer".into());
    }
    // Left as numbers, they would lead a replay to memory that is not there.
    if speller.addresses.keys().any(|offset| *offset < block.size) {
        return Err("it is pushed a device address in several members, which an experiment cannot do".into());
    }
    Ok(lines)
}

impl Bound {
    pub fn new(
        interface: &Interface,
        push: &[u8],
        snapshot: &Snapshot,
        names: &mut Names,
        store: &Store,
    ) -> Result<Self> {
        let mut points = points(interface, snapshot)?;
        // A separate sampler borrows one of the images.
        points.sort_by_key(|point| point.first().descriptor == shader::Descriptor::Sampler);
        let buffers = Buffers::new(&buffer_uses(&points, snapshot)?, &snapshot.pieces, names, store)?;
        let mut images = Images::new(&snapshot.pieces);
        let mut lines = push_lines(interface, push, snapshot, &buffers)?;
        for point in &points {
            let with_image = point.aliases.iter().find(|alias| alias.image.is_some()).unwrap_or(&point.aliases[0]);
            let mut bound = Vec::new();
            for descriptor in point.descriptors {
                let spelt = match descriptor {
                    Descriptor::Buffer(range) | Descriptor::Texels { range, .. } => buffers.bound(range),
                    Descriptor::Image { sampler: Some(sampler), .. } if with_image.image.is_none() => {
                        images.add_sampler(sampler, with_image, names).map(|name| quoted(&name))
                    }
                    Descriptor::Image { image, sampler } => {
                        images.add(image, sampler.as_ref(), with_image, names).map(|name| quoted(&name))
                    }
                    Descriptor::Sampler(sampler) => {
                        images.add_sampler(sampler, with_image, names).map(|name| quoted(&name))
                    }
                };
                bound.push(spelt.map_err(|error| point.explain(error))?);
            }
            lines.push(point.line(&bound));
        }
        Ok(Self { lines, buffers: buffers.resources, images: images.resources(store)? })
    }
}
