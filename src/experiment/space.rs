//! The points of an experiment on one device, each made on demand from its index.

use super::axis::Values;
use super::filter::Scope;
use super::{Depends, Experiment};
use crate::device::Device;
use crate::expr::{Names, Value};
use crate::support::error::{Error, Result, unknown};
use crate::support::text::readable;
use std::sync::Arc;

pub const MOST_SWEPT_POINTS: u64 = 1_000_000;
pub const MOST_SEARCHED_POINTS: u64 = 1_000_000_000_000;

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
    pub fn new(experiment: Arc<Experiment>, device: Arc<Device>, limit: u64) -> Result<Self> {
        let unset = |name: &String| Err(Error::unsupported(format!("the device has no value for the axis `{name}`")));
        let constants = experiment.slots.keys().map(unset).collect();
        let mut space =
            Self { device_value: device.value(), experiment: experiment.clone(), device, axes: Vec::new(), constants };
        let mut point = Point { space: &space, values: space.constants.clone(), addresses: Vec::new() };
        point.derive(|depends| depends.axes.is_empty(), &[]);
        let mut axes = Vec::new();
        let mut size = 1u64;
        for axis in &experiment.axes {
            let values = axis.values(&point)?;
            if values.count() == 0 && !axis.expressions().iter().any(|expr| experiment.depends(expr).device) {
                let error = axis.place.error(format!("the axis `{}` is empty", axis.name));
                return Err(error.help("check its bounds; a range that falls needs a negative `step`"));
            }
            size = size.saturating_mul(values.count());
            if size > limit {
                let error =
                    axis.place.error(format!("the sweep is past the limit of {} points", readable(limit as f64)));
                return Err(error.help("narrow it; `runner tune` searches spaces of up to 10^12 points"));
            }
            axes.push(values);
        }
        (space.constants, space.axes) = (point.values, axes);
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

    /// The point with this value for each axis, whether or not the axis has it.
    pub(super) fn point_with(&self, axis_values: Vec<Value>) -> Point<'_> {
        let mut point = self.constants();
        for (slot, value) in axis_values.into_iter().enumerate() {
            point.values[slot] = Ok(value);
        }
        point.derive(|depends| !depends.axes.is_empty(), &[]);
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
        point.derive(|depends| !depends.axes.is_empty(), &[]);
        point
    }

    /// Shards are dealt before the filters that depend on the device, so that every machine deals alike.
    pub fn selected(&self, shard: Option<Shard>) -> impl Iterator<Item = Result<Selected>> {
        let (mut dealt, mut number) = (0, 0);
        let mut select = move |index| {
            let point = (!self.experiment.filters.is_empty()).then(|| self.point(index));
            let passes = |scope| point.as_ref().map_or(Ok(true), |point| point.passes(scope));
            if !passes(Scope::EveryDevice)? {
                return Ok(None);
            }
            let in_shard = shard.is_none_or(|shard| dealt % shard.count == shard.index - 1);
            dealt += 1;
            if !passes(Scope::ThisDevice)? {
                return Ok(None);
            }
            number += 1;
            Ok(Some(Selected { index, number, in_shard }))
        };
        (0..self.size()).filter_map(move |index| select(index).transpose())
    }
}

#[derive(Clone)]
pub struct Point<'a> {
    pub space: &'a Space,
    /// A parameter that fails is an error only where it is used, as a filter may leave the point out first.
    values: Vec<Result<Value>>,
    addresses: Vec<u64>,
}

impl Point<'_> {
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
                (Ok(Value::Table(old)), Value::Table(_)) => {
                    Value::table(old.iter().map(|(key, old)| (key.as_str(), value.field(key).unwrap_or(old).clone())))
                }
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

    pub fn axis_values(&self) -> impl Iterator<Item = (&str, &Value)> {
        let axes = self.space.experiment.axes.iter().zip(&self.values);
        axes.filter_map(|(axis, value)| Some((axis.name.as_str(), value.as_ref().ok()?)))
    }

    /// The axis columns and their cells.
    pub fn cells(&self) -> Vec<(String, String)> {
        let mut cells = Vec::new();
        for (name, value) in self.axis_values() {
            match value {
                Value::Table(linked) => {
                    cells.extend(linked.iter().map(|(key, value)| (format!("{name}.{key}"), value.cell())))
                }
                value => cells.push((name.into(), value.cell())),
            }
        }
        cells
    }

    pub fn describe(&self) -> String {
        crate::results::describe_axes(self.cells())
    }
}

impl Names for Point<'_> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        match self.space.experiment.slots.get_index_of(name) {
            Some(slot) => Some(self.values[slot].clone()),
            None => (name == "device").then(|| Ok(self.space.device_value.clone())),
        }
    }

    fn ask(&self, function: &str, subject: &str) -> Result<Value> {
        if function == "supports" {
            return self.space.device.supports(subject).map(Value::Bool);
        }
        let resources = &self.space.experiment.resources;
        let buffers = || resources.iter().filter(|resource| !resource.is_image).map(|buffer| &buffer.name);
        let position =
            buffers().position(|name| name == subject).ok_or_else(|| unknown("buffer", subject, buffers()))?;
        // Until the buffers exist, a stand-in lets the point be checked and identified.
        Ok(self.addresses.get(position).copied().unwrap_or((position as u64 + 1) << 40).into())
    }
}
