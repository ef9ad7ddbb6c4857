//! Fits a buffer to the blocks that it is bound to, once every pass is planned.

use super::job::{Part, Resource};
use super::planner::{BoundBlock, Planner};
use crate::data::Contents;
use crate::experiment::{self, Init};
use crate::expr::Value;
use crate::shader::Type;
use crate::support::error::{Error, Result};
use crate::support::text::joined;
use std::fmt;
use std::sync::Arc;

/// One element of the widest type, as a buffer cannot be empty.
const UNUSED_BUFFER_BYTES: usize = 8;
/// A device fills and copies whole words.
const WORD_BYTES: usize = 4;

/// Lays out `fields`, and checks that the buffer is as large as each block bound to it.
pub fn fit_to_blocks(planner: &mut Planner, position: usize, written: &experiment::Resource) -> Result<()> {
    let bound = planner.blocks.iter().filter(|block| block.portion.position == position);
    let mut blocks: Vec<Arc<Type>> = bound.map(|block| block.layout.clone()).collect();
    blocks.dedup_by(|one, other| Arc::ptr_eq(one, other));
    let resource = &mut planner.resources[position];
    if let Init::Fields(fields) = &written.init {
        // A point may leave out every pass that reads the block.
        let has_optional_pass = planner.point.space.experiment.passes.iter().any(|pass| pass.when.is_some());
        resource.contents = if blocks.is_empty() && has_optional_pass {
            Contents::of_bytes(resource.contents.scalar, vec![0; UNUSED_BUFFER_BYTES])
        } else {
            fields.eval_as(planner.point, |fields| lay_out(fields, &blocks, resource))?
        };
        planner.identity.put(&resource.contents);
    }
    for BoundBlock { portion, layout } in planner.blocks.iter().filter(|block| block.portion.position == position) {
        let bytes = resource.size_of(portion.part);
        if layout.size > bytes {
            let range = if portion.part == Part::Whole { "" } else { "the range of " };
            let needs = format!("the shader's block needs {} ({})", layout.size, layout.listing());
            return Err(format!("{range}`{}` has {bytes} bytes, but {needs}", written.name).into());
        }
    }
    Ok(())
}

/// Where a block puts one of the fields.
#[derive(PartialEq)]
struct Placement {
    name: String,
    offset: u64,
    end: u64,
    type_name: String,
}

impl Placement {
    /// Blocks may share a field, but not place it differently, nor put two fields on the same bytes.
    fn conflicts_with(&self, other: &Self) -> bool {
        let overlaps = self.offset < other.end && other.offset < self.end;
        self != other && (self.name == other.name || overlaps)
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}` ({} at offset {})", self.name, self.type_name, self.offset)
    }
}

/// The contents of a buffer with `fields`, as the blocks bound to it lay them out.
fn lay_out(fields: &Value, blocks: &[Arc<Type>], resource: &Resource) -> Result<Contents> {
    if blocks.is_empty() {
        let error = Error::invalid(format!("no shader has a block for the `fields` of `{}`", resource.name));
        return Err(error.help("bind it to one"));
    }
    let blocks: &[&Type] = &blocks.iter().map(|block| block.as_meant_by(fields)).collect::<Vec<_>>();
    if let Err(error) = check_all_are_members(fields, blocks) {
        return Err(error.help(format!("the shader has {}", joined(blocks.iter().map(|block| block.listing()), "; "))));
    }
    let is_by_name = matches!(fields, Value::Table(_));
    let mut bytes = Vec::new();
    let mut placed: Vec<Placement> = Vec::new();
    for block in blocks {
        for (position, (member, field)) in block.assign(fields, true)?.into_iter().enumerate() {
            let name = if is_by_name { member.label(position) } else { format!("member {position}") };
            let placement =
                Placement { name, offset: member.offset, end: member.end(), type_name: member.ty.to_string() };
            if let Some(other) = placed.iter().find(|other| other.conflicts_with(&placement)) {
                let error = Error::invalid(format!("the passes' blocks conflict: {other} and {placement}"));
                return Err(error.help("give the members the same offsets, or each pass a buffer of its own"));
            }
            let written = member.ty.write(field, member.offset, &mut bytes);
            written.map_err(|error| error.context(format_args!("`{}`", placement.name)))?;
            if !placed.contains(&placement) {
                placed.push(placement);
            }
        }
    }
    let scalar = resource.contents.scalar;
    bytes.resize(bytes.len().max(1).next_multiple_of(scalar.size().max(WORD_BYTES)), 0);
    Ok(Contents::of_bytes(scalar, bytes))
}

/// Each field must be a member of one block at least.
fn check_all_are_members(fields: &Value, blocks: &[&Type]) -> Result<()> {
    match fields {
        Value::Table(entries) => {
            for (key, _) in entries.iter() {
                let mut members = blocks.iter().flat_map(|block| block.members());
                if !members.any(|member| member.name.as_ref() == Some(key)) {
                    return Err(format!("unknown member `{key}`").into());
                }
            }
        }
        Value::List(items) => {
            let longest = blocks.iter().map(|block| block.members().len()).max().unwrap_or(0);
            if items.len() > longest {
                return Err(format!("{} values are given for {longest} members", items.len()).into());
            }
        }
        _ => {}
    }
    Ok(())
}
