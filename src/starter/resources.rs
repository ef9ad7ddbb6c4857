//! A buffer or an image for each binding that a shader uses.

use super::guess::{ADDRESSED, ADDRESSES, Domain, member_lines};
use super::syntax::{list, quoted};
use crate::data::scalar::{Sampled, Scalar};
use crate::expr::is_name;
use crate::shader::{Binding, Descriptor, ImageUse, Interface, Member, Shape, Type};
use std::collections::BTreeSet;

/// Names that mean something else in a starter's expressions.
const RESERVED_NAMES: [&str; 4] = [ADDRESSED, ADDRESSES, "device", "i"];
/// The fewest that show how to bind a list, for an array of descriptors that has no length.
const UNSIZED_ARRAY_LENGTH: u32 = 2;
/// Bounds the starter's size, as each descriptor gets a table of its own.
const LONGEST_ARRAY: u32 = 1024;
/// A storage block this small holds parameters, which are set by name, and not data.
const LARGEST_BLOCK_OF_FIELDS: u64 = 256;

/// The text that supplies a shader's descriptors.
pub struct Resources {
    domain: Domain,
    /// Lines of `[kernel]`.
    pub bind_lines: Vec<String>,
    /// The tables of the buffers and images, each after a blank line.
    pub tables: String,
}

impl Resources {
    pub fn of(interface: &Interface, domain: Domain) -> Self {
        let mut resources = Self { domain, bind_lines: Vec::new(), tables: String::new() };
        let mut taken_names = BTreeSet::from(RESERVED_NAMES.map(String::from));
        let mut filled_slots = BTreeSet::new();
        for binding in &interface.bindings {
            if !binding.used || binding.descriptor == Descriptor::Sampler {
                continue;
            }
            // Blocks that alias one slot share the first one's buffer.
            if filled_slots.insert((binding.set, binding.binding)) {
                resources.add(binding, &take_names(binding, &mut taken_names));
            }
        }
        resources
    }

    fn add(&mut self, binding: &Binding, names: &[String]) {
        for name in names {
            self.add_table(binding, name);
        }
        let bound = match names {
            [name] => quoted(name),
            _ => list(names.iter().map(|name| quoted(name))),
        };
        let Binding { set, binding, descriptor, .. } = binding;
        self.bind_lines.push(format!("bind.\"{set}.{binding}\" = {bound}  # {}", descriptor.name()));
    }

    fn add_table(&mut self, binding: &Binding, name: &str) {
        let section = if binding.descriptor.takes_buffer() { "buffers" } else { "images" };
        let lines = match &binding.image {
            Some(texels) if binding.descriptor.takes_buffer() => texel_buffer_lines(texels),
            Some(image) => image_lines(image),
            None => buffer_lines(binding, self.domain),
        };
        self.tables += &format!("\n[{section}.{name}]\n{}\n", lines.join("\n"));
    }
}

/// A free name for each descriptor of `binding`: after the shader's own names if it can be, or else after the slot.
fn take_names(binding: &Binding, taken: &mut BTreeSet<String>) -> Vec<String> {
    let mut own_names = binding.names.iter().filter(|name| is_name(name) && name.is_ascii());
    let mut slot_name = format!("binding_{}_{}", binding.set, binding.binding);
    loop {
        let stem = own_names.next().unwrap_or(&slot_name);
        let names = descriptor_names(binding, stem);
        if !taken.contains(stem) && !names.iter().any(|name| taken.contains(name)) {
            taken.insert(stem.clone());
            taken.extend(names.clone());
            return names;
        }
        if *stem == slot_name {
            slot_name.push('_');
        }
    }
}

fn descriptor_names(binding: &Binding, stem: &str) -> Vec<String> {
    match binding.count.unwrap_or(UNSIZED_ARRAY_LENGTH).min(LONGEST_ARRAY) {
        1 => vec![stem.into()],
        count => (0..count).map(|element| format!("{stem}_{element}")).collect(),
    }
}

fn scalar_of(sampled: Sampled) -> Scalar {
    match sampled {
        Sampled::Float => Scalar::F32,
        Sampled::Unsigned => Scalar::U32,
        Sampled::Signed => Scalar::I32,
    }
}

fn texel_buffer_lines(texels: &ImageUse) -> Vec<String> {
    let scalar = scalar_of(texels.sampled);
    vec![type_line(scalar), "length = \"4 * n\"".into(), init_line(scalar)]
}

fn image_lines(image: &ImageUse) -> Vec<String> {
    let format = image.format.as_deref().unwrap_or(match image.sampled {
        Sampled::Float => "rgba8",
        Sampled::Unsigned => "rgba32ui",
        Sampled::Signed => "rgba32i",
    });
    let mut extent = vec!["\"side\""; image.view.dimensions];
    if image.view.cube {
        extent.push("6");
    } else if image.view.layered {
        extent.push("1");
    }
    vec![format!("format = \"{format}\""), format!("extent = {}", list(extent)), init_line(scalar_of(image.sampled))]
}

fn buffer_lines(binding: &Binding, domain: Domain) -> Vec<String> {
    let block = binding.block.unwrapped();
    let scalar = block.innermost().unwrap_or(Scalar::U32);
    let elements = |bytes: u64| bytes.div_ceil(scalar.size() as u64);
    let length = if let Some(Member { offset, ty, .. }) = block.members().last()
        && let Shape::Array { length: None, stride, .. } = ty.shape
    {
        match elements(*offset) {
            0 => format!("\"{} * n\"", elements(stride)),
            header => format!("\"{header} + {} * n\"", elements(stride)),
        }
    } else if binding.descriptor == Descriptor::UniformBuffer || block.size <= LARGEST_BLOCK_OF_FIELDS {
        return member_lines("fields", block, domain);
    } else {
        elements(block.size).to_string()
    };
    let init = init_line(if holds_integers(block) { Scalar::U32 } else { scalar });
    let listing = match block.members() {
        [only] => only.ty.to_string(),
        _ => block.listing(),
    };
    vec![type_line(scalar), format!("length = {length}  # {listing}"), init]
}

/// The bits of a random float would be a huge index or count.
fn holds_integers(ty: &Type) -> bool {
    match &ty.shape {
        Shape::Struct(members) => members.iter().any(|member| holds_integers(&member.ty)),
        Shape::Array { element, .. } => holds_integers(element),
        _ => ty.innermost().is_some_and(|scalar| !scalar.is_float()),
    }
}

fn type_line(scalar: Scalar) -> String {
    format!("type = \"{}\"", scalar.name())
}

/// Integers start at 0, as they may be indices.
fn init_line(scalar: Scalar) -> String {
    let init = if scalar.is_float() { "\"random\"" } else { "0" };
    format!("init = {init}  # a number, \"random\", {{ expr = \"i\" }} or {{ file = \"x.npy\" }}")
}
