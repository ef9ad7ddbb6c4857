//! Evaluates `[buffers]` and `[images]`.

use super::job::{Image, MEMORIES, Resource, ResourceKind, product};
use super::{Inputs, flag, sizes};
use crate::data::scalar::{Format, Scalar};
use crate::data::{Contents, DataFile, Fill};
use crate::experiment::{self, Init, Point};
use crate::expr::{Expr, Value};
use crate::shader::View;
use crate::support::digest::{self, seed_of};
use crate::support::error::{Error, Result, choose};
use std::sync::Arc;

pub fn resolve(written: &experiment::Resource, point: &Point, inputs: &Inputs) -> Result<Resource> {
    let mut resource = if written.is_image { image(written, point, inputs)? } else { buffer(written, point, inputs)? };
    if let Some(memory) = &written.memory {
        resource.memory = memory.eval_as(point, |name| choose("memory", &name.to_string(), &MEMORIES))?;
    }
    resource.reset = flag(&written.reset, point, false)?;
    resource.upload = flag(&written.upload, point, false)?;
    resource.download = flag(&written.download, point, false)?;
    Ok(resource)
}

fn buffer(written: &experiment::Resource, point: &Point, inputs: &Inputs) -> Result<Resource> {
    let scalar = written
        .element
        .as_ref()
        .map(|name| name.eval_as(point, |name| Scalar::named(&name.to_string())))
        .transpose()?;
    let length = written.size.as_ref().map(|length| length.eval_as(point, |length| length.count(1))).transpose()?;
    let contents = match &written.init {
        Init::File(path) => file_contents(inputs.data_file(path, point, None)?, scalar, length)
            .map_err(|error| error.at(&path.place))?,
        _ => generated(written, point, scalar.unwrap_or(Scalar::U32), length.unwrap_or(0))?,
    };
    Ok(Resource::buffer(&written.name, contents))
}

fn image(written: &experiment::Resource, point: &Point, inputs: &Inputs) -> Result<Resource> {
    let format = written
        .element
        .as_ref()
        .map(|name| name.eval_as(point, |name| Format::named(&name.to_string())))
        .transpose()?;
    let format = format.map_or_else(|| Format::named("rgba8"), Ok)?;
    let file =
        if let Init::File(path) = &written.init { Some(inputs.data_file(path, point, Some(&format))?) } else { None };
    let pictured = file.as_ref().and_then(|file| file.extent).map(|[width, height]| ([width, height, 1], 2));
    let given = written.size.as_ref().map(|extent| sizes(extent, point)).transpose()?;
    let (extent, dimensions) = given.or(pictured).ok_or("`extent` is missing")?;
    if pictured.is_some_and(|([width, ..], _)| width != extent[0]) {
        return Err(Error::invalid("`extent` differs from the picture's size").help("leave it out"));
    }
    let count = u64::try_from(product(extent) * u128::from(format.channels)).unwrap_or(u64::MAX);
    let contents = match file {
        Some(file) => file_contents(file, Some(format.scalar), Some(count))?,
        None => generated(written, point, format.scalar, count)?,
    };
    let filters = [("nearest", false), ("linear", true)];
    let linear =
        written.filter.as_ref().map(|name| name.eval_as(point, |name| choose("filter", &name.to_string(), &filters)));
    let image = Image { linear: linear.transpose()?.unwrap_or(false), ..plain_image(format, extent, dimensions) };
    Ok(Resource { kind: ResourceKind::Image(image), ..Resource::buffer(&written.name, contents) })
}

fn plain_image(format: Format, extent: [u32; 3], dimensions: usize) -> Image {
    let view = View { dimensions, layered: false, cube: false };
    Image { format, extent, view, linear: false, stored: false, sampled: false, drawn: false }
}

/// What a fragment pass draws into when it names no `color`.
pub fn private_target([width, height]: [u32; 2]) -> Result<Resource> {
    let count = (u64::from(width) * u64::from(height)).saturating_mul(4);
    let contents = Contents { scalar: Scalar::U8, count, fill: Fill::Constant(0) };
    let kind = ResourceKind::Image(plain_image(Format::named("rgba8")?, [width, height, 1], 2));
    Ok(Resource { kind, ..Resource::buffer("the colour target", contents) })
}

/// A file's elements, converted to `scalar` if there is one. There must be `length` of them, if that is given.
pub fn file_contents(file: Arc<DataFile>, scalar: Option<Scalar>, length: Option<u64>) -> Result<Contents> {
    let contents = fitted_contents(&file, scalar, length);
    if contents.is_err() {
        // It may have been opened half written, and no read will come to find that out.
        file.check_length()?;
    }
    contents
}

fn fitted_contents(file: &Arc<DataFile>, scalar: Option<Scalar>, length: Option<u64>) -> Result<Contents> {
    let path = file.path.display();
    let stored = file.scalar.or(scalar).ok_or_else(|| format!("{path} is a raw file, so `type` is needed"))?;
    let count = file.bytes / stored.size() as u64;
    if count == 0 || !file.bytes.is_multiple_of(stored.size() as u64) {
        return Err(
            format!("{path} holds {} bytes, which is no whole number of {} values", file.bytes, stored.name()).into()
        );
    }
    if let Some(length) = length.filter(|length| *length != count) {
        return Err(format!("{path} holds {count} elements, but {length} are needed").into());
    }
    Ok(Contents { scalar: scalar.unwrap_or(stored), count, fill: Fill::File(file.clone()) })
}

fn generated(written: &experiment::Resource, point: &Point, scalar: Scalar, count: u64) -> Result<Contents> {
    let fill = match &written.init {
        Init::Constant(value) => Fill::Constant(value.eval_as(point, |value| scalar.encode(value))?),
        Init::PerElement(expr) => Fill::PerElement(expr.per_element(point)?),
        Init::Random { range, seed } => {
            let seed = seed.as_ref().map(|seed| seed.eval_as(point, Value::integer)).transpose()?.unwrap_or(0);
            let seed = seed_of(&[written.name.as_bytes(), &digest::of_bytes(&seed.to_le_bytes())].concat());
            random_fill(range.as_ref(), point, scalar, seed)?
        }
        // A block's contents are written once the shaders' layouts are known.
        Init::Fields(_) | Init::File(_) => Fill::Constant(0),
    };
    Ok(Contents { scalar, count, fill })
}

fn random_fill(range: Option<&Expr>, point: &Point, scalar: Scalar, seed: u64) -> Result<Fill> {
    let between = |low: &Value, high: &Value| {
        scalar.encode(low).and(scalar.encode(high))?;
        if !(high.number()? - low.number()?).is_finite() || low.number()? > high.number()? {
            return Err("`random` needs a finite [low, high], with the lower bound first".into());
        }
        Ok(if scalar.is_float() {
            Fill::RandomFloats { seed, low: low.number()?, width: high.number()? - low.number()? }
        } else {
            Fill::RandomIntegers { seed, low: low.integer()?, choices: high.integer()?.abs_diff(low.integer()?) + 1 }
        })
    };
    let Some(range) = range else {
        let (low, high) = if scalar.is_float() { (0, 1) } else { scalar.range() };
        return between(&Value::Int(low), &Value::Int(high));
    };
    range.eval_as(point, |range| match range {
        Value::List(bounds) if bounds.len() == 2 => between(&bounds[0], &bounds[1]),
        other => Err(other.mismatch("[low, high]")),
    })
}
