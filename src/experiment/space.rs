//! The points of an experiment on one device, each made on demand from its index.

use super::axis::Axis;
use super::definition::Experiment;
use super::filter::Scope;
use super::params::Depends;
use super::reader::DEVICE;
use super::resource::ResourceKind;
use super::values::Values;
use crate::device::Device;
use crate::expr::{Names, Value};
use crate::support::error::{Error, Result, unknown};
use crate::support::text::readable;
use std::ops::Range;
use std::sync::Arc;

/// A sweep visits every point, and keeps a row for each.
pub const MOST_SWEPT_POINTS: u64 = 1_000_000;
/// A search visits few, but a spreadsheet must still keep every digit of a point's number.
pub const MOST_SEARCHED_POINTS: u64 = 1_000_000_000_000;

/// The distance between stand-ins for addresses, which is more than any buffer's size.
const STAND_IN_SPACING: u64 = 1 << 40;

/// Every combination of the values of an experiment's axes on one device; the last axis varies fastest.
pub struct Space {
    pub experiment: Arc<Experiment>,
    pub device: Arc<Device>,
    device_value: Value,
    pub axes: Vec<Values>,
    /// The value of each axis and parameter, as far as it does not depend on an axis.
    constants: Vec<Result<Value>>,
}

/// Shard `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

/// A point that passes the filters.
#[derive(Clone, Copy, Debug)]
pub struct Selected {
    pub index: u64,
    /// Its position among all such points, from 1.
    pub number: u64,
    pub in_shard: bool,
}

impl Space {
    /// Fails if there are more than `limit` points before the filters.
    pub fn new(experiment: Arc<Experiment>, device: Arc<Device>, limit: u64) -> Result<Self> {
        let unset = |name: &String| Err(Error::unsupported(format!("the device has no value for the axis `{name}`")));
        let constants = experiment.slots.keys().map(unset).collect();
        let device_value = if experiment.uses_speed { device.value_with_speed() } else { device.value() };
        let mut space = Self { experiment, device_value, device, axes: Vec::new(), constants };
        let mut constants = space.constants();
        constants.derive(|depends| !depends.varies_by_point(), &[]);
        let axes = values_of_axes(&constants, limit)?;
        space.constants = constants.values;
        space.axes = axes;
        Ok(space)
    }

    /// An axis that the device leaves empty makes the space one point, which is skipped.
    pub fn size(&self) -> u64 {
        self.axes.iter().map(Values::count).product::<u64>().max(1)
    }

    pub(super) fn empty_axis(&self) -> Option<usize> {
        self.axes.iter().position(|values| values.count() == 0)
    }

    /// A point with only the values that depend on no axis.
    pub(super) fn constants(&self) -> Point<'_> {
        Point { space: self, values: self.constants.clone(), addresses: Vec::new() }
    }

    /// The index of the point that has this position on each axis.
    pub(super) fn index_of(&self, positions: &[u64]) -> u64 {
        let mut index = 0;
        for (values, position) in self.axes.iter().zip(positions) {
            index = index * values.count() + position;
        }
        index
    }

    /// Which of the values of the axis in `slot` the point with this index has.
    pub fn position_on(&self, slot: usize, index: u64) -> u64 {
        let later: u64 = self.axes[slot + 1..].iter().map(|values| values.count().max(1)).product();
        index / later % self.axes[slot].count().max(1)
    }

    /// The point with this value for each axis, whether or not the axis has it.
    pub(super) fn point_with(&self, axis_values: Vec<Value>) -> Point<'_> {
        let mut point = self.constants();
        for (slot, value) in axis_values.into_iter().enumerate() {
            point.values[slot] = Ok(value);
        }
        point.derive(Depends::varies_by_point, &[]);
        point
    }

    pub fn point(&self, mut index: u64) -> Point<'_> {
        let mut point = self.constants();
        if self.empty_axis().is_none() {
            for (slot, values) in self.axes.iter().enumerate().rev() {
                point.values[slot] = Ok(values.get(index % values.count()));
                index /= values.count();
            }
        }
        point.derive(Depends::varies_by_point, &[]);
        point
    }

    /// The points that pass the filters, in order.
    pub fn selected(&self, shard: Option<Shard>) -> impl Iterator<Item = Result<Selected>> {
        Selection { space: self, shard, indices: 0..self.size(), dealt: 0, selected: 0 }
    }
}

fn values_of_axes(constants: &Point, limit: u64) -> Result<Vec<Values>> {
    let experiment = &constants.space.experiment;
    let mut axes = Vec::new();
    let mut size = 1u64;
    for axis in &experiment.axes {
        let values = axis.values(constants)?;
        if values.count() == 0 && !depends_on_device(axis, experiment) {
            let error = axis.place.error(format!("the axis `{}` is empty", axis.name));
            return Err(error.help("check its bounds; a range that falls needs a negative `step`"));
        }
        size = size.saturating_mul(values.count());
        if size > limit {
            let error = axis.place.error(format!("the sweep is past the limit of {} points", readable(limit as f64)));
            return Err(error.help("narrow it; `runner tune` searches spaces of up to 10^12 points"));
        }
        axes.push(values);
    }
    Ok(axes)
}

fn depends_on_device(axis: &Axis, experiment: &Experiment) -> bool {
    axis.expressions().iter().any(|expr| Depends::of(expr, &experiment.slots).device)
}

/// A walk over a space that numbers the points that pass the filters, and deals them to shards.
struct Selection<'a> {
    space: &'a Space,
    shard: Option<Shard>,
    indices: Range<u64>,
    dealt: u64,
    selected: u64,
}

impl Selection<'_> {
    /// The point with this index, unless a filter leaves it out.
    fn select(&mut self, index: u64) -> Result<Option<Selected>> {
        // Making a point computes its parameters, which only a filter needs.
        let point = if self.space.experiment.filters.is_empty() { None } else { Some(self.space.point(index)) };
        if let Some(point) = &point
            && !point.passes(Scope::EveryDevice)?
        {
            return Ok(None);
        }
        // Shards are dealt before the filters that depend on the device, so that every machine deals alike.
        let in_shard = self.shard.is_none_or(|shard| self.dealt % shard.count == shard.index - 1);
        self.dealt += 1;
        if let Some(point) = &point
            && !point.passes(Scope::ThisDevice)?
        {
            return Ok(None);
        }
        self.selected += 1;
        Ok(Some(Selected { index, number: self.selected, in_shard }))
    }
}

impl Iterator for Selection<'_> {
    type Item = Result<Selected>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let index = self.indices.next()?;
            if let Some(selected) = self.select(index).transpose() {
                return Some(selected);
            }
        }
    }
}

/// One value for each axis and parameter, which are the names that expressions use.
#[derive(Clone)]
pub struct Point<'a> {
    pub space: &'a Space,
    /// A parameter that fails is an error only where it is used, as a filter may leave the point out first.
    values: Vec<Result<Value>>,
    addresses: Vec<u64>,
}

impl Point<'_> {
    /// Computes the parameters that are `wanted`, except for those in the slots `kept`.
    fn derive(&mut self, wanted: impl Fn(&Depends) -> bool, kept: &[usize]) {
        let experiment = &self.space.experiment;
        for (position, param) in experiment.params.iter().enumerate() {
            let slot = experiment.axes.len() + position;
            if wanted(&experiment.slots[slot]) && !kept.contains(&slot) {
                self.values[slot] = param.eval(self);
            }
        }
    }

    fn passes(&self, scope: Scope) -> Result<bool> {
        if self.space.empty_axis().is_some() {
            return Ok(true);
        }
        for filter in self.space.experiment.filters.iter().filter(|filter| filter.scope == scope) {
            if !filter.condition.truth(self).map_err(|error| error.context(self.describe()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn passes_filters(&self) -> Result<bool> {
        Ok(self.passes(Scope::EveryDevice)? && self.passes(Scope::ThisDevice)?)
    }

    /// Fails as unsupported unless every `requires` holds.
    pub fn check_requirements(&self) -> Result<()> {
        if let Some(slot) = self.space.empty_axis() {
            self.values[slot].clone()?;
        }
        for requirement in &self.space.experiment.requires {
            if !requirement.truth(self)? {
                return Err(Error::unsupported(format!("requires {}", requirement.written())));
            }
        }
        Ok(())
    }

    /// This point with some axes or parameters replaced. Linked values may be replaced in part.
    pub fn replaced(&self, replacements: &[(String, Value)]) -> Self {
        let mut point = self.clone();
        let mut kept = Vec::new();
        for (name, value) in replacements {
            let Some(slot) = self.space.experiment.slots.get_index_of(name) else { continue };
            point.values[slot] = Ok(match (&self.values[slot], value) {
                (Ok(Value::Table(linked)), Value::Table(_)) => with_keys_replaced(linked, value),
                _ => value.clone(),
            });
            kept.push(slot);
        }
        point.derive(|_| true, &kept);
        point
    }

    /// This point once its buffers exist, with their addresses in the order of the experiment's resources.
    pub fn with_addresses(&self, addresses: Vec<u64>) -> Self {
        let mut point = Self { addresses, ..self.clone() };
        point.derive(|depends| depends.address, &[]);
        point
    }

    /// The name and value of each axis; none has a value if the device leaves one empty.
    pub fn axis_values(&self) -> impl Iterator<Item = (&str, &Value)> {
        let axes = self.space.experiment.axes.iter().zip(&self.values);
        axes.filter_map(|(axis, value)| Some((axis.name.as_str(), value.as_ref().ok()?)))
    }

    /// The name and value of each parameter that has one here.
    pub fn param_values(&self) -> impl Iterator<Item = (&str, &Value)> {
        let experiment = &self.space.experiment;
        let params = experiment.slots.keys().zip(&self.values).skip(experiment.axes.len());
        params.filter_map(|(name, value)| Some((name.as_str(), value.as_ref().ok()?)))
    }

    /// The axis columns and their cells.
    pub fn cells(&self) -> Vec<(String, String)> {
        let mut cells = Vec::new();
        for (name, value) in self.axis_values() {
            match value {
                Value::Table(linked) => {
                    for (key, value) in linked.iter() {
                        cells.push((format!("{name}.{key}"), value.cell()));
                    }
                }
                value => cells.push((name.into(), value.cell())),
            }
        }
        cells
    }

    pub fn describe(&self) -> String {
        crate::results::describe_axes(self.cells())
    }

    pub fn address_of(&self, buffer: &str) -> Result<u64> {
        let resources = self.space.experiment.resources.iter();
        let names = resources.filter(|resource| resource.kind == ResourceKind::Buffer).map(|buffer| &buffer.name);
        let Some(position) = names.clone().position(|name| name == buffer) else {
            return Err(unknown("buffer", buffer, names));
        };
        // Until the buffers exist, a stand-in lets the point be checked and identified.
        let stand_in = (position as u64 + 1) * STAND_IN_SPACING;
        Ok(self.addresses.get(position).copied().unwrap_or(stand_in))
    }
}

fn with_keys_replaced(linked: &[(String, Value)], replacements: &Value) -> Value {
    Value::table(linked.iter().map(|(key, old)| (key.as_str(), replacements.field(key).unwrap_or(old).clone())))
}

impl Names for Point<'_> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        match self.space.experiment.slots.get_index_of(name) {
            Some(slot) => Some(self.values[slot].clone()),
            None if name == DEVICE => Some(Ok(self.space.device_value.clone())),
            None => None,
        }
    }

    fn ask(&self, function: &str, subject: &str) -> Result<Value> {
        match function {
            "supports" => self.space.device.supports(subject).map(Value::Bool),
            _ => self.address_of(subject).map(Value::from),
        }
    }
}
