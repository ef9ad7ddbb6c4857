//! Evaluates `[buffers]` and `[images]`.

use super::evaluate::{Sizes, choice, flag, optional, small_count};
use super::inputs::Inputs;
use super::job::{Address, Image, MEMORIES, Resource, ResourceKind, product};
use crate::data::scalar::{Format, Packing, Scalar};
use crate::data::{Contents, DataFile, Fill, Wanted};
use crate::experiment::{self, ALL_MIPS, Init, Point};
use crate::expr::{Expr, Value};
use crate::shader::View;
use crate::support::digest::{self, seed_of};
use crate::support::error::{Error, Result};
use std::sync::Arc;

/// Every device can sample it, store to it and draw into it.
const DEFAULT_FORMAT: &str = "rgba8";

/// Each choice of `filter`, and whether it is linear.
const FILTERS: [(&str, bool); 2] = [("nearest", false), ("linear", true)];

const ADDRESSES: [(&str, Address); 4] =
    [("clamp", Address::Clamp), ("repeat", Address::Repeat), ("mirror", Address::Mirror), ("border", Address::Border)];

/// An extent of 32 bits has no more levels.
const MOST_MIPS: u32 = 32;

pub fn resolve(written: &experiment::Resource, point: &Point, inputs: &Inputs) -> Result<Resource> {
    let mut resource = match written.kind {
        experiment::ResourceKind::Image => image(written, point, inputs)?,
        experiment::ResourceKind::Buffer => buffer(written, point, inputs)?,
    };
    if let Some(memory) = choice(&written.memory, point, "memory", &MEMORIES)? {
        resource.memory = memory;
    }
    resource.reset = flag(&written.reset, point)?;
    resource.upload = flag(&written.upload, point)?.unwrap_or(false);
    resource.download = flag(&written.download, point)?.unwrap_or(false);
    Ok(resource)
}

fn buffer(written: &experiment::Resource, point: &Point, inputs: &Inputs) -> Result<Resource> {
    let scalar = optional(&written.element, point, |name| Scalar::named(&name.to_string()))?;
    let length = optional(&written.size, point, |length| length.count(1))?;
    let contents = if let Init::File { path, key } = &written.init {
        let file = inputs.data_file(path, key, point, Wanted { scalar, count: length, ..Wanted::default() })?;
        file_contents(file, scalar, length).map_err(|error| error.at(&path.place))?
    } else {
        // Only a buffer with `fields` may leave these out.
        generated(written, point, scalar.unwrap_or(Scalar::U32), length.unwrap_or(0))?
    };
    Ok(Resource::buffer(&written.name, contents))
}

fn image(written: &experiment::Resource, point: &Point, inputs: &Inputs) -> Result<Resource> {
    let format = match optional(&written.element, point, |name| Format::named(&name.to_string()))? {
        Some(format) => format,
        None => Format::named(DEFAULT_FORMAT)?,
    };
    let given = optional(&written.size, point, Sizes::of)?;
    let file = match &written.init {
        Init::File { path, key } => {
            let count = given.map(|extent| component_count(extent, &format));
            let wanted = Wanted { key: None, format: Some(format.clone()), scalar: Some(format.scalar), count };
            Some(inputs.data_file(path, key, point, wanted)?)
        }
        _ => None,
    };
    let extent = image_extent(given, file.as_ref().and_then(|file| file.extent))?;
    let count = component_count(extent, &format);
    let mut image = unused_image(format.clone(), extent);
    image.mips = optional(&written.mips, point, mip_count)?.unwrap_or(Some(1));
    image.address = choice(&written.address, point, "address", &ADDRESSES)?.unwrap_or_default();
    let contents = match file {
        // It may hold every level, whose sizes only the shaders' view of the image settles.
        Some(file) if image.has_mips() => file_contents(file, Some(format.scalar), None)?,
        Some(file) => file_contents(file, Some(format.scalar), Some(count))?,
        None if format.packing == Packing::Rg11B10Float && matches!(written.init, Init::Random { .. }) => {
            packed_random(generated(written, point, Scalar::F32, count)?)
        }
        None => generated(written, point, format.scalar, count)?,
    };
    image.linear = choice(&written.filter, point, "filter", &FILTERS)?.unwrap_or(false);
    Ok(Resource { kind: ResourceKind::Image(image), ..Resource::buffer(&written.name, contents) })
}

/// None for all.
fn mip_count(value: &Value) -> Result<Option<u32>> {
    if *value == Value::from(ALL_MIPS) {
        return Ok(None);
    }
    Ok(Some(small_count(value)?.min(MOST_MIPS + 1)))
}

/// As many texels of `rg11b10f` as there are `floats`, from the same range.
fn packed_random(floats: Contents) -> Contents {
    let Fill::RandomFloats { seed, low, width } = floats.fill else { return floats };
    Contents { scalar: Scalar::U32, count: floats.count, fill: Fill::RandomPackedFloats { seed, low, width } }
}

/// Only the width must be the picture's, which may hold several layers below each other.
fn image_extent(given: Option<Sizes>, picture: Option<[u32; 2]>) -> Result<Sizes> {
    match (given, picture) {
        (Some(given), Some([width, _])) if given.padded[0] != width => {
            Err(Error::invalid("`extent` differs from the picture's size").help("leave it out"))
        }
        (Some(given), _) => Ok(given),
        (None, Some(picture)) => Ok(Sizes::flat(picture)),
        (None, None) => Err("`extent` is missing".into()),
    }
}

fn component_count(extent: Sizes, format: &Format) -> u64 {
    u64::try_from(product(extent.padded) * u128::from(format.channels)).unwrap_or(u64::MAX)
}

fn unused_image(format: Format, extent: Sizes) -> Image {
    let view = View { dimensions: extent.dimensions, layered: false, cube: false };
    Image {
        format,
        extent: extent.padded,
        view,
        linear: false,
        address: Address::Clamp,
        mips: Some(1),
        generated_levels: 1,
        stored: false,
        sampled: false,
        drawn: false,
    }
}

/// What a fragment pass draws into when it names no `color`.
pub fn private_target(extent: [u32; 2]) -> Result<Resource> {
    let extent = Sizes::flat(extent);
    let format = Format::named(DEFAULT_FORMAT)?;
    let contents = Contents { scalar: format.scalar, count: component_count(extent, &format), fill: Fill::Constant(0) };
    let kind = ResourceKind::Image(unused_image(format, extent));
    Ok(Resource { kind, ..Resource::buffer("the colour target", contents) })
}

/// A file's elements, converted to `scalar` if there is one. There must be `length` of them, if that is given.
pub fn file_contents(file: Arc<DataFile>, scalar: Option<Scalar>, length: Option<u64>) -> Result<Contents> {
    let Some(stored) = file.scalar.or(scalar) else {
        return Err(format!("{} is a raw file, so `type` is needed", file.path.display()).into());
    };
    match element_count(&file, stored, length) {
        Ok(count) => Ok(Contents { scalar: scalar.unwrap_or(stored), count, fill: Fill::File(file) }),
        Err(error) => {
            // It may have been opened half written, and no read will come to find that out.
            file.check_length()?;
            Err(error)
        }
    }
}

fn element_count(file: &DataFile, stored: Scalar, needed: Option<u64>) -> Result<u64> {
    let path = file.path.display();
    let bytes = file.bytes;
    let count = bytes / stored.size() as u64;
    if count == 0 || !bytes.is_multiple_of(stored.size() as u64) {
        return Err(format!("{path} holds {bytes} bytes, which is no whole number of {} values", stored.name()).into());
    }
    if let Some(needed) = needed
        && needed != count
    {
        return Err(format!("{path} holds {count} elements, but {needed} are needed").into());
    }
    Ok(count)
}

/// The contents of a resource that is not read from a file.
fn generated(written: &experiment::Resource, point: &Point, scalar: Scalar, count: u64) -> Result<Contents> {
    let fill = match &written.init {
        Init::Constant(value) => Fill::Constant(value.eval_as(point, |value| scalar.encode(value))?),
        Init::PerElement(expr) => Fill::PerElement(expr.per_element(point)?),
        Init::Random { range, seed } => {
            let seed = optional(seed, point, Value::integer)?.unwrap_or(0);
            // The name goes into it, so that two buffers with one `seed` differ.
            let seed = seed_of(&[written.name.as_bytes(), &digest::of_bytes(&seed.to_le_bytes())].concat());
            random_fill(range.as_ref(), point, scalar, seed)?
        }
        // A block's contents are written once the shaders' layouts are known.
        Init::Fields(_) | Init::File { .. } => Fill::Constant(0),
    };
    Ok(Contents { scalar, count, fill })
}

fn random_fill(range: Option<&Expr>, point: &Point, scalar: Scalar, seed: u64) -> Result<Fill> {
    let Some(range) = range else {
        let (low, high) = if scalar.is_float() { (0, 1) } else { scalar.range() };
        return random_between(&Value::Int(low), &Value::Int(high), scalar, seed);
    };
    range.eval_as(point, |range| match range {
        Value::List(bounds) if bounds.len() == 2 => random_between(&bounds[0], &bounds[1], scalar, seed),
        other => Err(other.mismatch("[low, high]")),
    })
}

fn random_between(low: &Value, high: &Value, scalar: Scalar, seed: u64) -> Result<Fill> {
    // Both bounds must fit the type.
    scalar.encode(low)?;
    scalar.encode(high)?;
    let width = high.number()? - low.number()?;
    if !width.is_finite() || width < 0.0 {
        return Err("`random` needs a finite [low, high], with the lower bound first".into());
    }
    if scalar.is_float() {
        return Ok(Fill::RandomFloats { seed, low: low.number()?, width });
    }
    let low = low.integer()?;
    Ok(Fill::RandomIntegers { seed, low, choices: high.integer()?.abs_diff(low) + 1 })
}
