//! Evaluates what `bind`, `indirect` and `fill` name: a resource, a range of a buffer, or a level of an image.

use super::job::{Part, Portion, Resource};
use crate::expr::Value;
use crate::support::error::{Error, Result, unknown};

pub fn position_of(name: &str, resources: &[Resource]) -> Result<usize> {
    let found = resources.iter().position(|resource| resource.name == name);
    found.ok_or_else(|| unknown("buffer or image", name, resources.iter().map(|resource| &resource.name)))
}

/// The position of the resource in `value`, which is its name or a table.
pub fn named_in(value: &Value, resources: &[Resource]) -> Result<usize> {
    let Value::Table(_) = value else { return position_of(&value.to_string(), resources) };
    let (name, is_image) = match value.field("image") {
        Ok(name) => (name, true),
        Err(_) => (value.field("buffer")?, false),
    };
    let position = position_of(&name.to_string(), resources)?;
    if resources[position].image().is_some() != is_image {
        let (kind, key) = if is_image { ("a buffer", "buffer") } else { ("an image", "image") };
        return Err(Error::invalid(format!("`{name}` is {kind}")).help(format!("write `{key} = \"{name}\"`")));
    }
    Ok(position)
}

/// The count under `key`, if `value` is a table that has one.
pub fn count_in(value: &Value, key: &str, least: u64) -> Result<Option<u64>> {
    let Ok(count) = value.field(key) else { return Ok(None) };
    Ok(Some(count.count(least).map_err(|error| error.context(format_args!("`{key}`")))?))
}

pub fn resolve(value: &Value, resources: &[Resource]) -> Result<Portion> {
    let position = named_in(value, resources)?;
    let resource = &resources[position];
    let part = match (count_in(value, "mip", 0)?, count_in(value, "offset", 0)?, count_in(value, "size", 1)?) {
        (None, None, None) => Part::Whole,
        (Some(level), ..) => level_of(resource, level)?,
        (_, offset, size) => bytes_of(resource, offset.unwrap_or(0), size)?,
    };
    Ok(Portion { position, part })
}

/// An image may turn out to have fewer levels yet, once a shader has shown that its last size counts layers.
pub fn level_of(resource: &Resource, level: u64) -> Result<Part> {
    let count = resource.image().map_or(1, |image| image.levels().count);
    if level >= count.into() {
        let error = Error::invalid(format!("`{}` has no mip {level}: its last is {}", resource.name, count - 1));
        return Err(if count == 1 { error.help("give it `mips`") } else { error });
    }
    Ok(Part::Level(level as u32))
}

fn bytes_of(resource: &Resource, offset: u64, size: Option<u64>) -> Result<Part> {
    let name = &resource.name;
    let bytes = resource.contents.bytes();
    // Its `fields` are yet to be laid out.
    if bytes == 0 {
        let error = Error::invalid(format!("`{name}` has `fields`, so it cannot be taken in parts"));
        return Err(error.help("give it a `type` and a `length`, or use a buffer for each part"));
    }
    let size = size.unwrap_or(bytes.saturating_sub(offset).max(1));
    if offset.saturating_add(size) > bytes {
        let error = Error::invalid(format!(
            "`{name}` has {bytes} bytes, but the range ends at {}",
            offset.saturating_add(size)
        ));
        return Err(error.help("`offset` and `size` count bytes"));
    }
    Ok(Part::Bytes { offset, size })
}
