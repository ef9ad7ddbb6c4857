//! Guesses values for the members of a block that are likely to keep a shader within its buffers.

use super::syntax::{key, list};
use crate::data::scalar::Scalar;
use crate::shader::{Member, Shape, Type};
use std::iter::repeat_n;

/// The buffer that every guessed address points to.
pub const ADDRESSED: &str = "addressed";
/// Holds its address many times, for a shader that is given the address of addresses.
pub const ADDRESSES: &str = "addresses";

const N: &str = "\"n\"";
const SIDE: &str = "\"side\"";

// Anything larger is guessed as a plain 0, which keeps the starter short enough to read.
const LONGEST_SPELT_ARRAY: u64 = 8;
const LARGEST_SPELT_ARRAY_BYTES: u64 = 256;
const LARGEST_SPELT_STRUCT_BYTES: u64 = 1024;

/// How a shader's invocations are laid out, which decides what a member called `size` is likely to mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    /// `n` elements in a row.
    Line,
    /// `side` by `side`.
    Plane,
    /// The same, and `side` deep.
    Volume,
}

/// The lines that set each member of `block`, under the key `table`.
pub fn member_lines(table: &str, block: &Type, domain: Domain) -> Vec<String> {
    let block = block.unwrapped();
    let mut lines = Vec::new();
    for Member { name, ty, .. } in block.members() {
        let Some(name) = name else {
            let values = in_order(block.members(), domain);
            return vec![format!("{table} = {values}  # in order, {}: guesses, set your own", block.listing())];
        };
        lines.push(format!("{table}.{} = {}  # {ty}: a guess, set your own", key(name), guess(name, ty, domain)));
    }
    lines
}

/// Whether a guess in `text` needs `buffer`.
pub fn has_address(text: &str, buffer: &str) -> bool {
    text.contains(&address_of(buffer))
}

pub fn address_of(buffer: &str) -> String {
    format!("\"address('{buffer}')\"")
}

fn guess(name: &str, ty: &Type, domain: Domain) -> String {
    match &ty.unwrapped().shape {
        Shape::Scalar(scalar) => guess_scalar(name, *scalar, domain),
        Shape::Pointer { leads_to_pointers: true } => address_of(ADDRESSES),
        Shape::Pointer { .. } => address_of(ADDRESSED),
        Shape::Vector(scalar, count) => guess_vector(name, *scalar, *count, domain),
        Shape::Matrix { columns, rows, .. } => list((0..*columns).map(|column| identity_column(column, *rows))),
        Shape::Array { element, length: Some(length @ ..=LONGEST_SPELT_ARRAY), .. }
            if ty.size <= LARGEST_SPELT_ARRAY_BYTES =>
        {
            list(repeat_n(guess(name, element, domain), *length as usize))
        }
        Shape::Struct(members) if ty.size <= LARGEST_SPELT_STRUCT_BYTES => guess_struct(members, domain),
        _ => "0".into(),
    }
}

/// A size with several components is that of an image or a volume, however the invocations are laid out.
fn guess_vector(name: &str, scalar: Scalar, count: u32, domain: Domain) -> String {
    let mut components = vec![guess_scalar(name, scalar, domain); count as usize];
    if [N, SIDE].contains(&components[0].as_str()) {
        let dimensions = if domain == Domain::Volume { 3 } else { 2 };
        for (axis, component) in components.iter_mut().enumerate() {
            *component = if axis < dimensions { SIDE } else { "1" }.into();
        }
    }
    list(components)
}

pub fn guess_scalar(name: &str, scalar: Scalar, domain: Domain) -> String {
    let name = name.to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if scalar.is_float() {
        return "1.0".into();
    }
    if scalar == Scalar::U64 && mentions(&["addr", "ptr", "pointer"]) {
        return address_of(ADDRESSED);
    }
    if mentions(&["offset", "base", "start", "first", "index", "shift"]) || ["mip", "level", "lod"].contains(&&*name) {
        return "0".into();
    }
    // These multiply the work or the reach of each invocation. And one byte cannot hold a size.
    let multipliers = ["iter", "step", "round", "sample", "pass", "per_", "group", "block", "batch", "mips", "level"];
    if mentions(&multipliers) || mentions(&["kernel", "filter", "tile", "channel", "layer"]) || scalar.size() == 1 {
        return "1".into();
    }
    let is_spatial = domain != Domain::Line;
    if mentions(&["width", "height", "rows", "cols", "columns"])
        || (is_spatial && (mentions(&["size", "extent", "dim", "depth", "res"]) || ["m", "n", "k"].contains(&&*name)))
    {
        return SIDE.into();
    }
    if name == "n" || mentions(&["count", "size", "len", "num", "total"]) {
        return N.into();
    }
    "1".into()
}

fn identity_column(column: u32, rows: u32) -> String {
    list((0..rows).map(|row| u8::from(row == column)))
}

fn guess_struct(members: &[Member], domain: Domain) -> String {
    let mut fields = Vec::new();
    for Member { name, ty, .. } in members {
        let Some(name) = name else { return in_order(members, domain) };
        fields.push(format!("{} = {}", key(name), guess(name, ty, domain)));
    }
    format!("{{ {} }}", fields.join(", "))
}

/// Members without names can be given only as a list.
fn in_order(members: &[Member], domain: Domain) -> String {
    list(members.iter().map(|member| guess("", &member.ty, domain)))
}
