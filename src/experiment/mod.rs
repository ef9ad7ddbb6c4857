//! The experiment file: read and validated once, then expanded into points for each device.

mod axis;
mod filter;
mod item;
mod keys;
#[allow(dead_code)]
mod locate;
mod params;
mod pass;
mod reader;
mod resource;
mod space;
#[cfg(test)]
mod tests;
mod work;

use crate::expr::{Expr, Value};
use crate::results;
use crate::support::error::{Error, Place, Result, unknown};
use crate::support::files;
use axis::Axis;
use filter::{Filter, Origin, Scope};
use indexmap::IndexMap;
use item::Item;
pub use keys::schema;
#[allow(unused_imports)]
pub use locate::{Located, Locator};
use params::Depends;
pub use pass::{Body, Pass, Size};
use reader::{Reader, column_name_of, name_of};
pub use resource::{Expected, Init, Resource, Verify};
use serde::{Deserialize, Serialize};
pub use space::{MOST_SEARCHED_POINTS, MOST_SWEPT_POINTS, Point, Selected, Shard, Space};
use std::path::{Path, PathBuf};
pub use work::{DeclaredWork, WorkKind};

const LARGEST_FILE: u64 = 4 << 20;
const FORMAT: i128 = 1;

/// All that an experiment is made from. Workers get this, so that a file edited mid-run cannot split a sweep.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExperimentFile {
    pub path: PathBuf,
    pub text: String,
    /// `NAME=VALUE` from `--set`.
    pub settings: Vec<String>,
    /// Expressions from `--where`.
    pub filters: Vec<String>,
}

impl ExperimentFile {
    pub fn read(path: &Path) -> Result<Self> {
        if path.to_str().is_none() {
            return Err(Error::io("read", path, "the path is not valid Unicode"));
        }
        Ok(Self { path: path.into(), text: files::read_text(path, LARGEST_FILE)?, ..Self::default() })
    }
}

#[derive(Debug, Default)]
pub struct Measure {
    pub precision_pct: Option<Expr>,
    pub min_samples: Option<Expr>,
    pub max_time_s: Option<Expr>,
    pub timeout_s: Option<Expr>,
    pub auto_ms: Option<Expr>,
    pub cache: Option<Expr>,
    pub scales_with: Option<String>,
}

#[derive(Debug)]
pub struct Experiment {
    pub source: ExperimentFile,
    pub name: String,
    pub description: String,
    pub axes: Vec<Axis>,
    params: Vec<Expr>,
    /// The axes, then the parameters in the order of `params`.
    pub slots: IndexMap<String, Depends>,
    filters: Vec<Filter>,
    requires: Vec<Expr>,
    pub passes: Vec<Pass>,
    /// The buffers, then the images.
    pub resources: Vec<Resource>,
    pub checks: Vec<Verify>,
    pub metrics: Vec<(String, Expr)>,
    pub measure: Measure,
    /// `[plot]` as its CSV cell: `x=count y=gflops`.
    pub plot: String,
    pub uses_addresses: bool,
    pub warnings: Vec<String>,
}

impl Experiment {
    pub fn parse(source: ExperimentFile) -> Result<Self> {
        let top = Item::parse(&Place::whole(&source.path.to_string_lossy(), &source.text))?;
        if let Some(format) = top.get("format").filter(|format| format.literal() != Value::Int(FORMAT)) {
            let error =
                format.place.error(format!("this runner reads format {FORMAT}, not {}", format.literal().toml()));
            return Err(error.help("install a newer runner"));
        }
        top.check_keys(keys::TOP)?;
        let mut reader = Reader::default();
        let (axes, params) = read_variables(&top, &source.settings, &mut reader)?;
        let own = |position| Depends { axes: [position].into(), ..Depends::default() };
        let mut slots = axes.iter().enumerate().map(|(position, axis)| (axis.name.clone(), own(position))).collect();
        let params = params::order(&params, &mut slots)?;
        if let Some(bound) =
            axes.iter().flat_map(Axis::expressions).find(|expr| !Depends::of(expr, &slots).axes.is_empty())
        {
            let error = bound.place.error("an axis's values cannot depend on another axis");
            return Err(error.help("sweep the widest range, and narrow it with `where`"));
        }

        let conditions = |key| -> Result<Vec<Expr>> {
            let items = top.get("sweep").and_then(|sweep| sweep.get(key)).map_or(&[][..], Item::one_or_many);
            items.iter().map(|item| reader.checked(item.formula()?, &[])).collect()
        };
        let filter = |condition: Expr, origin| {
            let scope = if Depends::of(&condition, &slots).device { Scope::ThisDevice } else { Scope::EveryDevice };
            Filter { condition, origin, scope }
        };
        let mut filters: Vec<_> = conditions("where")?.into_iter().map(|expr| filter(expr, Origin::File)).collect();
        for text in &source.filters {
            let condition = reader.checked(Expr::parse(text, &Place::whole("--where", text))?, &[])?;
            filters.push(filter(condition, Origin::CommandLine));
        }

        let kernels = top.get("kernel").map_or(&[][..], Item::one_or_many);
        if kernels.is_empty() {
            let error = Error::invalid(format!("{} has no `[kernel]`", source.path.display()));
            return Err(error.help("`runner init SHADER` prints a starter experiment"));
        }
        let passes = kernels.iter().map(|table| Pass::read(table, &reader)).collect::<Result<Vec<_>>>()?;
        let resources = read_resources(&top, &reader)?;
        let resource_names: Vec<&str> = resources.iter().map(|resource| resource.name.as_str()).collect();
        let checks = top.entries_of("verify")?.iter().map(|entry| Verify::read(entry, &resource_names, &reader));
        let text = |key| top.get(key).and_then(Item::as_text).map(str::to_owned);
        let stem = source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut experiment = Self {
            name: text("name").filter(|name| !name.is_empty()).unwrap_or(stem),
            description: text("description").unwrap_or_default(),
            requires: conditions("requires")?,
            checks: checks.collect::<Result<_>>()?,
            measure: top.get("measure").map(|table| read_measure(table, &reader)).transpose()?.unwrap_or_default(),
            metrics: Vec::new(),
            plot: String::new(),
            uses_addresses: reader.uses_addresses.get(),
            warnings: reader.warnings.take(),
            source,
            axes,
            params,
            slots,
            filters,
            passes,
            resources,
        };
        experiment.read_metrics(&top, &reader)?;
        experiment.read_plot(&top)?;
        Ok(experiment)
    }

    pub fn folder(&self) -> &Path {
        files::folder_of(&self.source.path)
    }

    fn depends(&self, expr: &Expr) -> Depends {
        Depends::of(expr, &self.slots)
    }

    /// The `NAME_ms` columns.
    pub fn pass_columns(&self) -> Vec<String> {
        self.passes.iter().filter_map(|pass| Some(format!("{}_ms", pass.name.as_ref()?))).collect()
    }

    /// The columns that are not axes, as far as they are read yet.
    fn measured_columns(&self) -> Vec<String> {
        let metrics = self.metrics.iter().map(|(name, _)| name.clone());
        results::FileKind::Results
            .columns()
            .map(|column| column.name().to_owned())
            .chain(self.pass_columns())
            .chain(metrics)
            .collect()
    }

    fn read_metrics(&mut self, top: &Item, reader: &Reader) -> Result<()> {
        let mut visible = self.measured_columns();
        visible.extend(self.resources.iter().map(|resource| resource.name.clone()).chain(["result".into()]));
        for entry in top.entries_of("metrics")? {
            let name = column_name_of(entry)?;
            if self.axes.iter().any(|axis| axis.name == name) {
                return Err(entry.key_place.error(format!("`{name}` is an axis already")).help("choose another name"));
            }
            let expr =
                reader.checked(entry.item.formula()?, &visible.iter().map(String::as_str).collect::<Vec<_>>())?;
            visible.push(name.clone());
            self.metrics.push((name, expr));
        }
        Ok(())
    }

    fn read_plot(&mut self, top: &Item) -> Result<()> {
        let mut columns = self.measured_columns();
        columns.extend(self.axes.iter().map(|axis| axis.name.clone()).chain(["result".into()]));
        let mut choices = Vec::new();
        for entry in top.entries_of("plot")? {
            let column = entry.item.text()?;
            if !columns.iter().any(|known| Some(known.as_str()) == column.split('.').next()) {
                return Err(unknown("column", column, &columns).at(&entry.item.place));
            }
            choices.push(format!("{}={column}", entry.key));
        }
        self.plot = choices.join(" ");
        Ok(())
    }
}

/// Reads the axes and parameters, with `--set` applied, and tells `reader` their names.
fn read_variables(top: &Item, settings: &[String], reader: &mut Reader) -> Result<(Vec<Axis>, IndexMap<String, Expr>)> {
    let swept = top.entries_of("sweep")?.iter().filter(|entry| !["where", "requires"].contains(&entry.key.as_str()));
    for entry in swept.clone() {
        reader.names.insert(column_name_of(entry)?);
    }
    for entry in top.entries_of("params")? {
        if !reader.names.insert(name_of(entry)?) {
            return Err(entry.key_place.error(format!("`{}` is both an axis and a parameter", entry.key)));
        }
    }
    let mut axes = swept.map(|entry| Axis::read(entry.key.clone(), &entry.item, reader)).collect::<Result<Vec<_>>>()?;
    let mut params = IndexMap::new();
    for entry in top.entries_of("params")? {
        let expr = entry.item.formula()?;
        let is_bare_word = expr.uses.names.first().map(String::as_str) == entry.item.as_text();
        let hint =
            |error: Error| error.context(format!("a string here is an expression (text is \"'{}'\")", expr.written()));
        let checked = reader.checked(expr.clone(), &[]).map_err(|error| if is_bare_word { hint(error) } else { error });
        params.insert(entry.key.clone(), checked?);
    }
    for setting in settings {
        let (name, value) = setting.split_once('=').ok_or_else(|| format!("`--set {setting}` is not NAME=VALUE"))?;
        let (name, place) = (name.trim(), Place::whole(&format!("--set {name}"), value.trim()));
        let as_text = Item { content: item::Content::Text(value.trim().into()), place: place.clone() };
        let parsed = Item::parse_value(&place);
        if let Some(axis) = axes.iter_mut().find(|axis| axis.name == name) {
            *axis = axis.replaced(&parsed.unwrap_or(as_text), reader)?;
        } else if let Some(param) = params.get_mut(name) {
            let formula = parsed.as_ref().and_then(|item| reader.checked(item.formula().ok()?, &[]).ok());
            // Plain arithmetic, such as 2**24, is no TOML, but nobody means it as text.
            let arithmetic = || as_text.formula().ok().filter(|expr| parsed.is_none() && expr.uses.names.is_empty());
            let formula = formula.or_else(arithmetic);
            *param = formula.unwrap_or_else(|| Expr::constant(parsed.unwrap_or(as_text).literal(), &place));
        } else {
            return Err(unknown("parameter or axis", name, &reader.names).context("--set"));
        }
    }
    Ok((axes, params))
}

fn read_resources(top: &Item, reader: &Reader) -> Result<Vec<Resource>> {
    let mut resources = IndexMap::new();
    for (key, is_image) in [("buffers", false), ("images", true)] {
        for entry in top.entries_of(key)? {
            if resources.insert(&entry.key, Resource::read(entry, is_image, reader)?).is_some() {
                return Err(entry.key_place.error(format!("`{}` is both a buffer and an image", entry.key)));
            }
        }
    }
    Ok(resources.into_values().collect())
}

fn read_measure(table: &Item, reader: &Reader) -> Result<Measure> {
    let scales_with = table.get("scales_with").map(|item| match item.text()? {
        name if name.split('.').next().is_some_and(|root| reader.names.contains(root)) => Ok(name.to_owned()),
        name => Err(unknown("parameter or axis", name, &reader.names).at(&item.place)),
    });
    Ok(Measure {
        precision_pct: reader.formula(table, "precision_pct", &[])?,
        min_samples: reader.formula(table, "min_samples", &[])?,
        max_time_s: reader.formula(table, "max_time_s", &[])?,
        timeout_s: reader.formula(table, "timeout_s", &[])?,
        auto_ms: reader.formula(table, "auto_ms", &[])?,
        cache: reader.template(table, "cache", &[])?,
        scales_with: scales_with.transpose()?,
    })
}
