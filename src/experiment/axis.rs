//! One axis of a sweep as written.

use super::item::{Content, Entry, Item};
use super::keys;
use super::reader::Reader;
use super::validate::check_keys;
use super::values::Values;
use crate::expr::{Expr, Names, Value};
use crate::support::error::{Place, Result};
use std::sync::Arc;

/// A name that takes each of several values, which may depend on the device.
#[derive(Clone, Debug)]
pub struct Axis {
    pub name: String,
    pub place: Place,
    form: Form,
    original: Option<Box<Axis>>,
}

#[derive(Clone, Debug)]
enum Form {
    Listed(Arc<[Value]>),
    Each(Expr),
    Linear { from: Expr, to: Expr, step: Expr },
    Geometric { from: Expr, to: Expr, factor: Expr },
}

impl Axis {
    pub(super) fn read(entry: &Entry, reader: &mut Reader) -> Result<Self> {
        let form = read_form(&entry.key, &entry.item, reader)?;
        Ok(Self { name: entry.key.clone(), place: entry.item.place.clone(), form, original: None })
    }

    /// The axis as `--set` changes it: `item` is one value, a list of values or a range.
    pub(super) fn replaced(&self, item: &Item, reader: &mut Reader) -> Result<Self> {
        let form = match self.one_compound_value(item) {
            Some(value) => Form::Listed([value].into()),
            None => read_form(&self.name, item, reader)?,
        };
        let original = Box::new(self.original().unwrap_or(self).clone());
        Ok(Self { name: self.name.clone(), place: item.place.clone(), form, original: Some(original) })
    }

    /// The linked value or the list that `--set` means, where a file would mean a range, several values or text.
    fn one_compound_value(&self, item: &Item) -> Option<Value> {
        match &item.content {
            Content::Table(_) => {
                let is_range = keys::RANGE.iter().any(|key| item.get(key.name).is_some());
                if is_range { None } else { Some(item.literal()) }
            }
            Content::Text(text) if self.holds_lists() => list_of_sizes(text),
            Content::List(items) if self.holds_lists() => match items.first()?.content {
                Content::List(_) => None,
                _ => Some(item.literal()),
            },
            _ => None,
        }
    }

    fn holds_lists(&self) -> bool {
        matches!(&self.form, Form::Listed(values) if matches!(values.first(), Some(Value::List(_))))
    }

    /// The axis as the file has it, if `--set` replaced it.
    pub(super) fn original(&self) -> Option<&Axis> {
        self.original.as_deref()
    }

    pub(super) fn expressions(&self) -> Vec<&Expr> {
        match &self.form {
            Form::Listed(_) => Vec::new(),
            Form::Each(list) => vec![list],
            Form::Linear { from, to, step } => vec![from, to, step],
            Form::Geometric { from, to, factor } => vec![from, to, factor],
        }
    }

    pub(super) fn values(&self, names: &dyn Names) -> Result<Values> {
        let values = match &self.form {
            Form::Listed(values) => Values::listed(values.clone()),
            Form::Each(list) => match list.eval(names)? {
                Value::List(values) => Values::listed(values),
                other => Err(other.mismatch("a list")),
            },
            Form::Linear { from, to, step } => Values::linear(&from.eval(names)?, &to.eval(names)?, &step.eval(names)?),
            Form::Geometric { from, to, factor } => {
                Values::geometric(&from.eval(names)?, &to.eval(names)?, &factor.eval(names)?)
            }
        };
        values.map_err(|error| error.context(format_args!("axis `{}`", self.name)).at(&self.place))
    }
}

fn read_form(name: &str, item: &Item, reader: &mut Reader) -> Result<Form> {
    if item.is_table() {
        return read_computed_form(item, reader);
    }
    let items = item.one_or_many();
    if items.is_empty() {
        return Err(item.place.error(format!("the axis `{name}` is empty")).help("list at least one value"));
    }
    Ok(Form::Listed(items.iter().map(Item::literal).collect()))
}

fn read_computed_form(table: &Item, reader: &mut Reader) -> Result<Form> {
    check_keys(table, keys::RANGE)?;
    let start = table.exactly_one(&["each", "from"])?;
    let stride = table.at_most_one(&["each", "step", "factor"])?;
    if start.key == "each" {
        table.at_most_one(&["each", "to"])?;
        return Ok(Form::Each(reader.formula(&start.item, &[])?));
    }
    let by = match stride {
        Some(stride) => reader.formula(&stride.item, &[])?,
        None => Expr::constant(Value::Int(1), &table.place),
    };
    let from = reader.formula(&start.item, &[])?;
    let to = reader.formula(table.require("to")?, &[])?;
    Ok(match stride {
        Some(stride) if stride.key == "factor" => Form::Geometric { from, to, factor: by },
        _ => Form::Linear { from, to, step: by },
    })
}

/// The list whose cell reads `8x4x1`.
fn list_of_sizes(text: &str) -> Option<Value> {
    let mut sizes = Vec::new();
    for size in text.split('x') {
        sizes.push(Value::Int(size.parse().ok()?));
    }
    Some(Value::list(sizes))
}
