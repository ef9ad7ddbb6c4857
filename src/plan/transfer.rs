//! Plans the passes that have no shader: copies and fills.

use super::job::{Action, FillValue, Part, Portion, Resource};
use super::planner::{Access, Phase, Planner};
use super::{bind, portions};
use crate::data::scalar::Format;
use crate::data::{Contents, Fill};
use crate::expr::{Expr, Names, Value};
use crate::support::error::{Error, Result};

/// A device fills a buffer with one word of this size.
const WORD_BYTES: u64 = 4;

pub fn copy(planner: &mut Planner, from: &Expr, to: &Expr, names: &dyn Names, phase: Phase) -> Result<Action> {
    let from = bind::named_position(from, names, &planner.resources)?;
    let to = bind::named_position(to, names, &planner.resources)?;
    let source = &planner.resources[from];
    let target = &planner.resources[to];
    let read = Portion { position: from, part: source.first_level() };
    let written = Portion { position: to, part: target.first_level() };
    let source_bytes = source.size_of(read.part);
    let target_bytes = target.size_of(written.part);
    let fits = if target.image().is_some() { source_bytes == target_bytes } else { source_bytes <= target_bytes };
    if from == to || source_bytes == 0 || !fits {
        let error = Error::invalid(format!(
            "cannot copy `{}` ({source_bytes} bytes) to `{}` ({target_bytes} bytes)",
            source.name, target.name
        ));
        return Err(error.help("the target must be another buffer that is large enough, or an image of that size"));
    }
    planner.identity.put(&from).put(&to);
    planner.touch(read, Access::Read, phase);
    planner.touch(written, Access::Write, phase);
    Ok(Action::Copy { from, to })
}

pub fn fill(planner: &mut Planner, written: &Expr, names: &dyn Names, phase: Phase) -> Result<Action> {
    let (target, value) = written.eval_as(names, |table| {
        let target = portions::resolve(table, &planner.resources)?;
        let resource = &planner.resources[target.position];
        let value = table.field("value").unwrap_or(&Value::Int(0));
        match resource.image() {
            Some(image) => Ok((target, color_of(value, &image.format)?)),
            None => Ok((target, word_of(value, resource, target.part)?)),
        }
    })?;
    planner.identity.put("fill").put(&target);
    match &value {
        FillValue::Word(word) => planner.identity.put(word),
        FillValue::Color(color) => planner.identity.put(color),
    };
    planner.touch(target, Access::Write, phase);
    Ok(Action::Fill { target, value })
}

fn word_of(value: &Value, buffer: &Resource, part: Part) -> Result<FillValue> {
    let scalar = buffer.contents.scalar;
    // Its `fields` are yet to be laid out, and may be of any type.
    if buffer.contents.bytes() == 0 && value.truth() {
        let error = Error::invalid(format!("`{}` has `fields`, so it can be filled only with 0", buffer.name));
        return Err(error.help("give it a `type` and a `length`, or fill it with a shader"));
    }
    let unit = WORD_BYTES.max(scalar.size() as u64);
    if let Part::Bytes { offset, size } = part
        && !(offset.is_multiple_of(unit) && size.is_multiple_of(unit))
    {
        return Err(format!("the `offset` and `size` of this fill must be multiples of {unit}").into());
    }
    match (Contents { scalar, count: 1, fill: Fill::Constant(scalar.encode(value)?) }).repeated_word() {
        Some(word) => Ok(FillValue::Word(word)),
        None => {
            let error = Error::invalid(format!(
                "a device fills with one 32-bit word, which {value} as {} is not",
                scalar.name()
            ));
            Err(error.help("fill with 0, or with a shader"))
        }
    }
}

/// `value` is every element, as `init` is, or a list of a texel's.
fn color_of(value: &Value, format: &Format) -> Result<FillValue> {
    let mut texel = vec![0; format.texel_bytes() as usize];
    for (channel, element) in texel.chunks_exact_mut(format.scalar.size()).enumerate() {
        let stored = match value {
            Value::List(items) if items.len() == format.channels as usize => &items[channel],
            Value::List(_) => return Err(value.mismatch(&format!("a number, or a list of {}", format.channels))),
            _ => value,
        };
        format.scalar.store(format.scalar.encode(stored)?, element);
    }
    Ok(FillValue::Color(format.color_of(&texel)))
}
