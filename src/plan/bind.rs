//! Connects a shader's descriptors to the experiment's buffers and images.

use super::evaluate::one_or_many;
use super::job::{Part, Portion, Resource, Slot};
use super::portions::{self, position_of};
use crate::expr::{Expr, Names, Value};
use crate::shader::{Binding, Descriptor, Interface};
use crate::support::error::{Error, Result};
use crate::support::text::joined;
use std::collections::BTreeMap;

/// A shader can declare an array of any length, and each sampler that is left unbound takes memory here.
const MOST_UNBOUND_SAMPLERS: u32 = 4096;

/// The resources behind a binding; none is a sampler that was left unbound.
type Portions = Vec<Option<Portion>>;

/// A binding that the shader uses, with its resources.
pub struct Connection<'a> {
    pub binding: &'a Binding,
    pub portions: Portions,
}

/// Where a binding is, which several blocks can share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BindingPoint {
    set: u32,
    binding: u32,
}

impl BindingPoint {
    fn of(binding: &Binding) -> Self {
        Self { set: binding.set, binding: binding.binding }
    }

    /// Reads `SET.BINDING`, or `BINDING` in set 0.
    fn parse(key: &str) -> Option<Self> {
        let (set, binding) = key.split_once('.').unwrap_or(("0", key));
        Some(Self { set: set.parse().ok()?, binding: binding.parse().ok()? })
    }
}

/// A binding as messages name it.
pub fn describe(binding: &Binding) -> String {
    let names = if binding.names.is_empty() { String::new() } else { format!(" `{}`", binding.names.join("`/`")) };
    format!("{}.{}{names} ({})", binding.set, binding.binding, binding.descriptor.name())
}

fn with_interface(error: Error, interface: &Interface) -> Error {
    match interface.bindings.as_slice() {
        [] => error.help("the shader has no bindings"),
        bindings => error.help(format!("the shader has {}", joined(bindings.iter().map(describe), ", "))),
    }
}

/// The position of the resource whose name `written` gives.
pub fn named_position(written: &Expr, names: &dyn Names, resources: &[Resource]) -> Result<usize> {
    written.eval_as(names, |name| position_of(&name.to_string(), resources))
}

/// Each used binding takes what `bind` lists for it, or else the resource of its name.
/// Blocks that alias one binding each get an entry.
pub fn connect<'a>(
    bind: &[(String, Expr)],
    names: &dyn Names,
    interface: &'a Interface,
    resources: &[Resource],
) -> Result<Vec<Connection<'a>>> {
    let listed = listed_portions(bind, names, interface, resources)?;
    let mut connections = Vec::new();
    for binding in interface.bindings.iter().filter(|binding| binding.used) {
        let mut portions = match listed.get(&BindingPoint::of(binding)) {
            Some(portions) => portions.clone(),
            None => default_portions(binding, interface, resources)?,
        };
        if portions.is_empty() || binding.count.is_some_and(|count| count as usize != portions.len()) {
            let count = binding.count.unwrap_or(1);
            return Err(format!("{} takes a list of {count}, not {}", describe(binding), portions.len()).into());
        }
        for portion in portions.iter_mut().flatten() {
            if binding.descriptor == Descriptor::StorageImage && portion.part == Part::Whole {
                portion.part = resources[portion.position].first_level();
            }
        }
        connections.push(Connection { binding, portions });
    }
    Ok(connections)
}

fn listed_portions(
    bind: &[(String, Expr)],
    names: &dyn Names,
    interface: &Interface,
    resources: &[Resource],
) -> Result<BTreeMap<BindingPoint, Portions>> {
    let mut listed = BTreeMap::new();
    for (key, value) in bind {
        let Some(binding) = find_binding(key, &interface.bindings) else {
            return Err(with_interface(value.place.error(format!("the shader has no binding `{key}`")), interface));
        };
        let portions = value.eval_as(names, |value| portions_of(value, resources))?;
        let earlier = listed.insert(BindingPoint::of(binding), portions.clone());
        if earlier.is_some_and(|earlier| earlier != portions) {
            return Err(value.place.error(format!("{} is bound twice", describe(binding))));
        }
    }
    Ok(listed)
}

/// `key` is a binding's numbers, or one of its names.
fn find_binding<'a>(key: &str, bindings: &'a [Binding]) -> Option<&'a Binding> {
    if let Some(point) = BindingPoint::parse(key)
        && let Some(binding) = bindings.iter().find(|binding| BindingPoint::of(binding) == point)
    {
        return Some(binding);
    }
    // An instance's name wins over a block's, which several instances can share.
    let rank = |binding: &Binding| binding.names.iter().position(|name| name == key);
    bindings.iter().filter(|binding| rank(binding).is_some()).min_by_key(|binding| rank(binding))
}

fn portions_of(value: &Value, resources: &[Resource]) -> Result<Portions> {
    let mut all = Vec::new();
    for named in one_or_many(value) {
        all.push(Some(portions::resolve(named, resources)?));
    }
    Ok(all)
}

/// For a binding that `bind` does not list: the resource that has one of its names, or of its aliases'.
fn default_portions(binding: &Binding, interface: &Interface, resources: &[Resource]) -> Result<Portions> {
    let aliases = interface.bindings.iter().filter(|alias| BindingPoint::of(alias) == BindingPoint::of(binding));
    for name in aliases.flat_map(|alias| &alias.names) {
        if let Some(position) = resources.iter().position(|resource| resource.name == *name) {
            return Ok(vec![Some(Portion::whole(position))]);
        }
    }
    if binding.descriptor == Descriptor::Sampler {
        return Ok(vec![None; binding.count.unwrap_or(1).min(MOST_UNBOUND_SAMPLERS) as usize]);
    }
    let message =
        format!("nothing is bound to {}: list it in `bind`, or give a buffer or image its name", describe(binding));
    Err(with_interface(message.into(), interface))
}

/// One slot for each binding point.
#[derive(Default)]
pub struct Layout {
    pub slots: Vec<Slot>,
    /// The resources of each slot.
    pub bound: Vec<Portions>,
}

/// Merges the connections that alias each other, which are neighbours.
pub fn layout(connections: &[Connection]) -> Result<Layout> {
    let mut layout = Layout::default();
    for Connection { binding, portions } in connections {
        if let Some(last) = layout.slots.last_mut()
            && last.set == binding.set
            && last.binding == binding.binding
        {
            last.descriptor = shared_descriptor(last.descriptor, binding)?;
        } else {
            let count = portions.len() as u32;
            layout.slots.push(Slot {
                set: binding.set,
                binding: binding.binding,
                descriptor: binding.descriptor,
                count,
            });
            layout.bound.push(portions.clone());
        }
    }
    Ok(layout)
}

/// The descriptor that serves both `alias` and an earlier declaration of its binding point.
fn shared_descriptor(earlier: Descriptor, alias: &Binding) -> Result<Descriptor> {
    if earlier == alias.descriptor {
        Ok(earlier)
    } else if is_sampling(earlier) && is_sampling(alias.descriptor) {
        Ok(Descriptor::CombinedImage)
    } else {
        Err(format!("{} is declared as a {} too", describe(alias), earlier.name()).into())
    }
}

fn is_sampling(descriptor: Descriptor) -> bool {
    matches!(descriptor, Descriptor::SampledImage | Descriptor::CombinedImage | Descriptor::Sampler)
}
