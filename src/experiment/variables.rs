//! The names that expressions can use: the axes of `[sweep]` and `[params]`, as `--set` leaves them.

use super::axis::Axis;
use super::filter::CONDITION_KEYS;
use super::item::{Content, Entry, Item};
use super::params::{self, Depends, Params, Slots};
use super::reader::{Reader, column_name_of, name_of};
use crate::expr::Expr;
use crate::support::error::{Place, Result, unknown};

/// The axes and parameters of an experiment.
pub struct Variables {
    pub axes: Vec<Axis>,
    /// Each follows the parameters that it uses.
    pub params: Vec<Expr>,
    pub slots: Slots,
}

impl Variables {
    /// Also tells `reader` their names, so it comes before every other section.
    pub fn read(top: &Item, settings: &[String], reader: &mut Reader) -> Result<Self> {
        let sweep = top.entries_of("sweep")?;
        let axis_entries: Vec<&Entry> = sweep.iter().filter(|entry| !CONDITION_KEYS.contains(&&*entry.key)).collect();
        let param_entries = top.entries_of("params")?;
        declare_names(&axis_entries, param_entries, reader)?;

        let mut axes = Vec::new();
        for entry in axis_entries {
            axes.push(Axis::read(entry, reader)?);
        }
        let mut params = Params::new();
        for entry in param_entries {
            params.insert(entry.key.clone(), read_param(&entry.item, reader)?);
        }
        for setting in settings {
            Setting::parse(setting)?.apply(&mut axes, &mut params, reader)?;
        }

        let mut slots = Slots::new();
        for (position, axis) in axes.iter().enumerate() {
            slots.insert(axis.name.clone(), Depends::on_axis(position));
        }
        let params = params::order(&params, &mut slots)?;
        check_axes_are_independent(&axes, &slots)?;
        Ok(Self { axes, params, slots })
    }
}

fn declare_names(axes: &[&Entry], params: &[Entry], reader: &mut Reader) -> Result<()> {
    for entry in axes {
        reader.names.insert(column_name_of(entry)?);
    }
    for entry in params {
        let is_new = reader.names.insert(name_of(entry)?);
        if !is_new {
            return Err(entry.key_place.error(format!("`{}` is both an axis and a parameter", entry.key)));
        }
    }
    Ok(())
}

fn read_param(item: &Item, reader: &mut Reader) -> Result<Expr> {
    let expr = item.formula()?;
    let is_bare_word = expr.uses.names.first().map(String::as_str) == item.as_text();
    match reader.checked(expr.clone(), &[]) {
        Err(error) if is_bare_word => {
            Err(error.context(format!("a string here is an expression (text is \"'{}'\")", expr.written())))
        }
        checked => checked,
    }
}

fn check_axes_are_independent(axes: &[Axis], slots: &Slots) -> Result<()> {
    for expr in axes.iter().flat_map(Axis::expressions) {
        if Depends::of(expr, slots).varies_by_point() {
            let error = expr.place.error("an axis's values cannot depend on another axis");
            return Err(error.help("sweep the widest range, and narrow it with `where`"));
        }
    }
    Ok(())
}

/// One `--set NAME=VALUE`.
struct Setting<'a> {
    name: &'a str,
    /// The value as TOML if it is that, and else as text.
    value: Item,
    is_toml: bool,
}

impl<'a> Setting<'a> {
    fn parse(setting: &'a str) -> Result<Self> {
        let Some((name, text)) = setting.split_once('=') else {
            return Err(format!("`--set {setting}` is not NAME=VALUE").into());
        };
        let name = name.trim();
        let text = text.trim();
        let place = Place::whole(&format!("--set {name}"), text);
        Ok(match Item::parse_value(&place) {
            Some(value) => Self { name, value, is_toml: true },
            None => Self { name, value: Item { content: Content::Text(text.into()), place }, is_toml: false },
        })
    }

    fn apply(&self, axes: &mut [Axis], params: &mut Params, reader: &mut Reader) -> Result<()> {
        if let Some(axis) = axes.iter_mut().find(|axis| axis.name == self.name) {
            *axis = axis.replaced(&self.value, reader)?;
        } else if let Some(param) = params.get_mut(self.name) {
            *param = self.as_param(reader);
        } else {
            return Err(unknown("parameter or axis", self.name, &reader.names).context("--set"));
        }
        Ok(())
    }

    /// An expression where the value makes sense as one, and else the value as it stands.
    fn as_param(&self, reader: &mut Reader) -> Expr {
        if self.is_toml {
            if let Ok(formula) = reader.formula(&self.value, &[]) {
                return formula;
            }
        } else if let Ok(arithmetic) = self.value.formula()
            && arithmetic.uses.names.is_empty()
        {
            // Plain arithmetic, such as 2**24, is no TOML, but nobody means it as text.
            return arithmetic;
        }
        Expr::constant(self.value.literal(), &self.value.place)
    }
}
