//! One axis of a sweep: as written, and as the values that it takes on a device.

use super::item::{Content, Item};
use super::keys;
use super::reader::Reader;
use crate::expr::{Expr, Names, Value};
use crate::support::error::{Error, Place, Result};
use std::collections::HashSet;
use std::sync::Arc;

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
    Range { bounds: Box<[Expr; 3]>, geometric: bool },
}

/// Ranges are not listed, as `tune` takes very long ones.
#[derive(Clone, Debug)]
pub enum Values {
    Listed(Arc<[Value]>),
    Integers { from: i128, step: i128, count: u64 },
    Floats { from: f64, step: f64, count: u64 },
}

impl Axis {
    pub fn read(name: String, item: &Item, reader: &Reader) -> Result<Self> {
        let form = match &item.content {
            Content::List(items) if items.is_empty() => {
                return Err(item.place.error(format!("the axis `{name}` is empty")).help("list at least one value"));
            }
            Content::Table(_) => {
                item.check_keys(keys::RANGE)?;
                let formula = |item: &Item| reader.checked(item.formula()?, &[]);
                match (item.exactly_one(&["each", "from"])?, item.at_most_one(&["each", "step", "factor"])?) {
                    (("each", list), _) => item.at_most_one(&["each", "to"]).and(formula(list)).map(Form::Each)?,
                    ((_, from), stride) => {
                        let one = Expr::constant(Value::Int(1), &item.place);
                        let by = stride.map_or(Ok(one), |(_, item)| formula(item))?;
                        let bounds = Box::new([formula(from)?, formula(item.require("to")?)?, by]);
                        Form::Range { bounds, geometric: matches!(stride, Some(("factor", _))) }
                    }
                }
            }
            _ => Form::Listed(item.one_or_many().iter().map(Item::literal).collect()),
        };
        Ok(Self { name, place: item.place.clone(), form, original: None })
    }

    /// The axis as `--set` changes it: `item` is one value, a list of values or a range.
    pub fn replaced(&self, item: &Item, reader: &Reader) -> Result<Self> {
        let own: &[Value] = if let Form::Listed(values) = &self.form { values } else { &[] };
        let holds_lists = matches!(own.first(), Some(Value::List(_)));
        let as_cell = |text: &str| text.split('x').map(|size| size.parse().ok().map(Value::Int)).collect::<Option<_>>();
        let single = match (&item.content, item.literal()) {
            (Content::Table(_), table) if keys::RANGE.iter().all(|(key, ..)| item.get(key).is_none()) => Some(table),
            (Content::Text(text), _) if holds_lists => as_cell(text).map(Value::List),
            (_, Value::List(items)) if holds_lists && !matches!(items.first(), Some(Value::List(_)) | None) => {
                Some(Value::List(items))
            }
            _ => None,
        };
        let form = match single {
            Some(value) => Form::Listed([value].into()),
            None => Self::read(self.name.clone(), item, reader)?.form,
        };
        let original = Box::new(self.original().unwrap_or(self).clone());
        Ok(Self { name: self.name.clone(), place: item.place.clone(), form, original: Some(original) })
    }

    /// The axis as the file has it, if `--set` replaced it.
    pub fn original(&self) -> Option<&Axis> {
        self.original.as_deref()
    }

    pub fn expressions(&self) -> &[Expr] {
        match &self.form {
            Form::Listed(_) => &[],
            Form::Each(list) => std::slice::from_ref(list),
            Form::Range { bounds, .. } => &bounds[..],
        }
    }

    pub fn values(&self, names: &dyn Names) -> Result<Values> {
        let values = match &self.form {
            Form::Listed(values) => listed(values.clone()),
            Form::Each(list) => match list.eval(names)? {
                Value::List(values) => listed(values),
                other => Err(other.mismatch("a list")),
            },
            Form::Range { bounds, geometric } => {
                let bounds = [bounds[0].eval(names)?, bounds[1].eval(names)?, bounds[2].eval(names)?];
                if *geometric { geometric_range(&bounds) } else { linear_range(&bounds) }
            }
        };
        values.map_err(|error| error.context(format_args!("axis `{}`", self.name)).at(&self.place))
    }
}

fn listed(values: Arc<[Value]>) -> Result<Values> {
    let keys = |value: &Value| match value {
        Value::Table(entries) => entries.iter().map(|(key, _)| key.clone()).collect(),
        _ => std::collections::BTreeSet::new(),
    };
    let mut seen = HashSet::new();
    for value in values.iter() {
        if keys(value) != keys(&values[0]) {
            return Err(format!("{} and {} differ in their keys", values[0].toml(), value.toml()).into());
        }
        if let Some(key) = keys(value).iter().find(|key| !crate::expr::is_name(key)) {
            return Err(Error::invalid(format!("`{key}` cannot be used as a name")).help("use letters, digits and `_`"));
        }
        if matches!(value, Value::Float(number) if !number.is_finite()) {
            return Err(value.mismatch("a finite number"));
        }
        if !seen.insert(value.cell()) {
            return Err(
                Error::invalid(format!("{} is listed twice", value.toml())).help("to repeat a point, add an axis")
            );
        }
    }
    Ok(Values::Listed(values))
}

fn linear_range([from, to, step]: &[Value; 3]) -> Result<Values> {
    if step.number()? == 0.0 {
        return Err(Error::invalid("`step` cannot be zero").help("the range would never end"));
    }
    if let (Some(from), Some(to), Some(step)) = (from.exact(), to.integer().ok(), step.exact()) {
        let distance = to.checked_sub(from).ok_or("the range is past the limit of 128 bits")?;
        let steps = if distance == 0 || (distance < 0) == (step < 0) { distance.checked_div(step) } else { Some(-1) };
        let count = steps.and_then(|steps| u64::try_from(steps.checked_add(1)?).ok()).unwrap_or(u64::MAX);
        return Ok(Values::Integers { from, step, count });
    }
    let steps = (to.number()? - from.number()?) / step.number()?;
    if !steps.is_finite() || !step.number()?.is_finite() {
        return Err("the bounds must be finite".into());
    }
    let count = (steps + 1.0 + 1e-9).floor() as u64;
    Ok(match (from.exact(), step.exact()) {
        (Some(from), Some(step)) => Values::Integers { from, step, count },
        _ => Values::Floats { from: from.number()?, step: step.number()?, count },
    })
}

fn geometric_range([from, to, factor]: &[Value; 3]) -> Result<Values> {
    let (first, last, ratio) = (from.number()?, to.number()?, factor.number()?);
    if !(ratio > 0.0 && ratio != 1.0 && ratio.is_finite()) {
        return Err(Error::invalid(format!("`factor` cannot be {factor}")).help("use a positive number other than 1"));
    }
    if !(first > 0.0 && last > 0.0 && first.is_finite() && last.is_finite()) {
        return Err("a range with `factor` needs `from` and `to` above zero".into());
    }
    let count = ((last.ln() - first.ln()) / ratio.ln() + 1.0 + 1e-12).floor();
    if count > 1e6 {
        return Err("the range is past the limit of 1,000,000 points".into());
    }
    let value = |power: u32| {
        let exact =
            from.exact().zip(factor.exact()).and_then(|(from, factor)| from.checked_mul(factor.checked_pow(power)?));
        let float = Value::Float(tidy(first * ratio.powi(power as i32)));
        exact.or(from.exact().and(float.integer().ok())).map_or(float, Value::Int)
    };
    Ok(Values::Listed((0..count as u32).map(value).collect()))
}

/// Drops the rounding error of repeated steps: 0.30000000000000004 is 0.3.
fn tidy(value: f64) -> f64 {
    format!("{value:.13e}").parse().unwrap_or(value)
}

impl Default for Values {
    fn default() -> Self {
        Self::Listed(Arc::new([]))
    }
}

impl Values {
    pub fn count(&self) -> u64 {
        match self {
            Self::Listed(values) => values.len() as u64,
            Self::Integers { count, .. } | Self::Floats { count, .. } => *count,
        }
    }

    pub fn get(&self, position: u64) -> Value {
        match *self {
            Self::Listed(ref values) => values[position as usize].clone(),
            Self::Integers { from, step, .. } => Value::Int(from.saturating_add(step.saturating_mul(position.into()))),
            Self::Floats { from, step, .. } => {
                let value = from + step * position as f64;
                Value::Float(if value.abs() < step.abs() * 1e-9 { 0.0 } else { tidy(value) })
            }
        }
    }
}
