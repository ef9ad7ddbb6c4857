//! Connects a shader's descriptors to the experiment's buffers and images.

use super::job::{Resource, ResourceKind, Slot};
use crate::data::Contents;
use crate::data::scalar::{Format, Sampled};
use crate::expr::{Expr, Names, Value};
use crate::shader::{Binding, Descriptor, Interface, Type};
use crate::support::error::{Error, Result, unknown};
use crate::support::text::joined;
use std::collections::BTreeMap;
use std::sync::Arc;

fn describe(binding: &Binding) -> String {
    let names = if binding.names.is_empty() { String::new() } else { format!(" `{}`", binding.names.join("`/`")) };
    format!("{}.{}{names} ({})", binding.set, binding.binding, binding.descriptor.name())
}

fn with_interface(error: Error, interface: &Interface) -> Error {
    match interface.bindings.as_slice() {
        [] => error.help("the shader has no bindings"),
        bindings => error.help(format!("the shader has {}", joined(bindings.iter().map(describe), ", "))),
    }
}

pub fn position_of(name: &str, resources: &[Resource]) -> Result<usize> {
    let found = resources.iter().position(|resource| resource.name == name);
    found.ok_or_else(|| unknown("buffer or image", name, resources.iter().map(|resource| &resource.name)))
}

/// The resources behind a binding; none is a sampler that was left unbound.
type Positions = Vec<Option<usize>>;

/// Each used binding with its resources. Blocks that alias one binding each get an entry.
pub type Connections<'a> = Vec<(&'a Binding, Positions)>;

pub fn connect<'a>(
    listed: &[(String, Expr)],
    names: &dyn Names,
    interface: &'a Interface,
    resources: &[Resource],
) -> Result<Connections<'a>> {
    let mut chosen: BTreeMap<(u32, u32), Positions> = BTreeMap::new();
    for (key, value) in listed {
        let numbered = |binding: &&Binding| {
            let (set, number) = key.split_once('.').unwrap_or(("0", key));
            (set.parse(), number.parse()) == (Ok(binding.set), Ok(binding.binding))
        };
        // An instance's name wins over a block's, which several instances can share.
        let by_rank = |rank| interface.bindings.iter().find(|binding| binding.names.get(rank) == Some(key));
        let Some(binding) = interface.bindings.iter().find(numbered).or_else(|| (0..3).find_map(by_rank)) else {
            return Err(with_interface(value.place.error(format!("the shader has no binding `{key}`")), interface));
        };
        let positions = value.eval_as(names, |value| {
            let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
            items.iter().map(|name| position_of(&name.to_string(), resources).map(Some)).collect::<Result<Vec<_>>>()
        })?;
        if chosen.insert((binding.set, binding.binding), positions.clone()).is_some_and(|earlier| earlier != positions)
        {
            return Err(value.place.error(format!("{} is bound twice", describe(binding))));
        }
    }
    let connect_one = |binding: &'a Binding| {
        let slot = (binding.set, binding.binding);
        let aliases = interface.bindings.iter().filter(|alias| (alias.set, alias.binding) == slot);
        let mut by_name = aliases
            .flat_map(|alias| &alias.names)
            .filter_map(|name| resources.iter().position(|resource| resource.name == *name));
        let positions = match chosen.get(&slot).cloned().or_else(|| by_name.next().map(|position| vec![Some(position)]))
        {
            Some(positions) => positions,
            None if binding.descriptor == Descriptor::Sampler => {
                vec![None; binding.count.unwrap_or(1).min(4096) as usize]
            }
            None => {
                let message = format!(
                    "nothing is bound to {}: list it in `bind`, or give a buffer or image its name",
                    describe(binding)
                );
                return Err(with_interface(message.into(), interface));
            }
        };
        if positions.is_empty() || binding.count.is_some_and(|count| count as usize != positions.len()) {
            return Err(format!(
                "{} takes a list of {}, not {}",
                describe(binding),
                binding.count.unwrap_or(1),
                positions.len()
            )
            .into());
        }
        Ok((binding, positions))
    };
    interface.bindings.iter().filter(|binding| binding.used).map(connect_one).collect()
}

/// One slot for each binding number.
pub fn slots(connections: &Connections) -> Result<(Vec<Slot>, Vec<Positions>)> {
    let (mut slots, mut bound) = (Vec::<Slot>::new(), Vec::new());
    for (binding, positions) in connections {
        match slots.last_mut().filter(|last| (last.set, last.binding) == (binding.set, binding.binding)) {
            Some(last) if last.descriptor == binding.descriptor => {}
            Some(last) if [last.descriptor, binding.descriptor].iter().all(|kind| is_sampling(*kind)) => {
                last.descriptor = Descriptor::CombinedImage;
            }
            Some(last) => {
                return Err(format!("{} is declared as a {} too", describe(binding), last.descriptor.name()).into());
            }
            None => {
                slots.push(Slot {
                    set: binding.set,
                    binding: binding.binding,
                    descriptor: binding.descriptor,
                    count: positions.len() as u32,
                });
                bound.push(positions.clone());
            }
        }
    }
    Ok((slots, bound))
}

fn is_sampling(descriptor: Descriptor) -> bool {
    matches!(descriptor, Descriptor::SampledImage | Descriptor::CombinedImage | Descriptor::Sampler)
}

/// Checks that `resource` suits `binding`, and records how it is used.
pub fn attach(binding: &Binding, resource: &mut Resource) -> Result<()> {
    let misfit = |problem: String| {
        Err(format!("`{}` cannot be bound to {}: {problem}", resource.name, describe(binding)).into())
    };
    if binding.descriptor.takes_buffer() == resource.image().is_some() {
        return misfit(format!(
            "that takes one of the `[{}]`",
            if resource.image().is_some() { "buffers" } else { "images" }
        ));
    }
    let Some(wanted) = &binding.image else { return Ok(()) };
    let ResourceKind::Image(image) = &mut resource.kind else {
        let scalar = resource.contents.scalar;
        let format = wanted
            .format
            .as_deref()
            .map_or(Format::holding(scalar, 1, Sampled::of(scalar)), |name| Format::named(name).ok());
        match format.filter(|format| {
            format.sampled == wanted.sampled && resource.texels().is_none_or(|earlier| earlier == format)
        }) {
            Some(format) => resource.kind = ResourceKind::Buffer { texels: Some(format) },
            None => return misfit(format!("its texels cannot be read from {} elements", scalar.name())),
        }
        return Ok(());
    };
    if let Some(format) = wanted.format.as_ref().filter(|format| **format != image.format.name) {
        return misfit(format!("the shader declares the format {format}, not {}", image.format.name));
    }
    if wanted.sampled != image.format.sampled {
        return misfit(format!(
            "the shader reads {:?} values, which {} does not give",
            wanted.sampled, image.format.name
        ));
    }
    let view = wanted.view;
    let sizes = view.dimensions + usize::from(view.layered || view.cube);
    let is_cube =
        image.extent[0] == image.extent[1] && (image.extent[2] == 6 || (view.layered && image.extent[2] % 6 == 0));
    let used_otherwise = (image.stored || image.sampled || image.drawn) && image.view != view;
    if used_otherwise || image.extent.iter().skip(sizes).any(|size| *size > 1) || (view.cube && !is_cube) {
        return misfit(format!("its extent must have {sizes} sizes, the same for every shader; a cube's is [n, n, 6]"));
    }
    image.view = view;
    image.stored |= binding.descriptor == Descriptor::StorageImage;
    image.sampled |= binding.descriptor != Descriptor::StorageImage;
    Ok(())
}

/// The contents of a buffer with `fields`, as the blocks bound to it lay them out.
pub fn fields(value: &Value, blocks: &[Arc<Type>], resource: &Resource) -> Result<Contents> {
    if blocks.is_empty() {
        return Err(Error::invalid(format!("no shader has a block for the `fields` of `{}`", resource.name))
            .help("bind it to one"));
    }
    let members = || blocks.iter().flat_map(|block| block.members());
    let with_listing = |error: Error| {
        error.help(format!("the shader has {}", joined(blocks.iter().map(|block| block.listing()), "; ")))
    };
    let longest = blocks.iter().map(|block| block.members().len()).max().unwrap_or(0);
    match value {
        Value::Table(entries) => {
            if let Some((stray, _)) =
                entries.iter().find(|(key, _)| !members().any(|member| member.name.as_ref() == Some(key)))
            {
                return Err(with_listing(format!("unknown member `{stray}`").into()));
            }
        }
        Value::List(items) if items.len() > longest => {
            return Err(with_listing(format!("{} values are given for {longest} members", items.len()).into()));
        }
        _ => {}
    }
    let mut bytes = Vec::new();
    let mut placed: Vec<(String, u64, u64, String)> = Vec::new();
    for block in blocks {
        for (position, (member, field)) in block.assign(value, true)?.into_iter().enumerate() {
            let name =
                if matches!(value, Value::Table(_)) { member.label(position) } else { format!("member {position}") };
            let this = (name, member.offset, member.end(), member.ty.to_string());
            let conflicts = |other: &&(String, u64, u64, String)| {
                **other != this && (other.0 == this.0 || (other.1 < this.2 && this.1 < other.2))
            };
            if let Some(other) = placed.iter().find(conflicts) {
                let place =
                    |(name, offset, _, ty): &(String, u64, u64, String)| format!("`{name}` ({ty} at offset {offset})");
                let error =
                    Error::invalid(format!("the passes' blocks conflict: {} and {}", place(other), place(&this)));
                return Err(error.help("give the members the same offsets, or each pass a buffer of its own"));
            }
            member
                .ty
                .write(field, member.offset, &mut bytes)
                .map_err(|error| error.context(format_args!("`{}`", this.0)))?;
            if !placed.contains(&this) {
                placed.push(this);
            }
        }
    }
    bytes.resize(bytes.len().max(1).next_multiple_of(resource.contents.scalar.size().max(4)), 0);
    Ok(Contents::of_bytes(resource.contents.scalar, bytes))
}
