//! The experiment as a whole, put together from the sections of its file.

use super::axis::Axis;
use super::columns::{ColumnReader, pass_columns};
use super::file::ExperimentFile;
use super::filter::{Filter, read_filters, read_requirements};
use super::item::Item;
use super::keys;
use super::loops::{loop_of, read_loops};
use super::measure::Measure;
use super::params::Slots;
use super::pass::{Pass, Size};
use super::problem::{check_name, read_problem};
use super::reader::Reader;
use super::resource::{Resource, read_resources};
use super::validate::check_keys;
use super::variables::Variables;
use super::verify::{Verify, read_checks};
use crate::expr::{Expr, Value};
use crate::support::error::{Error, Place, Result};
use crate::support::files;
use std::path::Path;

/// The version of the file format that this runner reads.
const FORMAT: i128 = 1;

/// A valid experiment, whose expressions wait for a device and a point to give them values.
#[derive(Debug)]
pub struct Experiment {
    pub source: ExperimentFile,
    pub name: String,
    pub description: String,
    pub axes: Vec<Axis>,
    /// The axes, or fields of linked ones, that choose the problem.
    pub problem: Vec<String>,
    /// Each follows the parameters that it uses.
    pub(super) params: Vec<Expr>,
    /// The axes, then the parameters in the order of `params`.
    pub slots: Slots,
    pub(super) filters: Vec<Filter>,
    pub(super) requires: Vec<Expr>,
    pub passes: Vec<Pass>,
    /// The buffers, then the images.
    pub resources: Vec<Resource>,
    pub checks: Vec<Verify>,
    pub metrics: Vec<(String, Expr)>,
    pub measure: Measure,
    /// `[plot]` as its CSV cell: `x=count y=gflops`.
    pub plot: String,
    pub uses_addresses: bool,
    /// Whether it names `device.gflops` or `device.gb_per_s`, which must then be measured.
    pub uses_speed: bool,
    pub warnings: Vec<String>,
}

impl Experiment {
    pub fn parse(source: ExperimentFile) -> Result<Self> {
        let top = Item::parse(&Place::whole(&source.path.to_string_lossy(), &source.text))?;
        check_format(&top)?;
        check_keys(&top, keys::TOP)?;

        let mut reader = Reader::default();
        let Variables { axes, params, slots } = Variables::read(&top, &source.settings, &mut reader)?;
        let filters = read_filters(&top, &source.filters, &slots, &mut reader)?;
        let passes = read_passes(&top, &source.path, &mut reader)?;
        let resources = read_resources(&top, &mut reader)?;
        let requires = read_requirements(&top, &mut reader)?;
        let checks = read_checks(&top, &resources, &mut reader)?;
        let measure = Measure::read(&top, &mut reader)?;
        // A metric is computed from the row, so it asks nothing of the buffers.
        let uses_addresses = reader.uses_addresses;

        let mut columns = ColumnReader::new(&axes, &passes);
        let metrics = columns.read_metrics(&top, &resources, &mut reader)?;
        let plot = columns.read_plot(&top)?;
        Ok(Self {
            name: experiment_name(&top, &source.path),
            description: top.get("description").and_then(Item::as_text).unwrap_or("").into(),
            problem: read_problem(&top, &axes)?,
            source,
            axes,
            params,
            slots,
            filters,
            requires,
            passes,
            resources,
            checks,
            metrics,
            measure,
            plot,
            uses_addresses,
            uses_speed: reader.uses_speed,
            warnings: reader.warnings,
        })
    }

    /// The folder that the file's paths start from.
    pub fn folder(&self) -> &Path {
        files::folder_of(&self.source.path)
    }

    /// Takes these axes in place of the file's `problem`, unless there are none.
    pub fn with_problem(mut self, names: &[String]) -> Result<Self> {
        for name in names {
            check_name(name, &self.axes)?;
        }
        if !names.is_empty() {
            self.problem = names.to_vec();
        }
        Ok(self)
    }

    pub fn has_params(&self) -> bool {
        !self.params.is_empty() || self.uses_speed
    }

    pub fn has_automatic_groups(&self) -> bool {
        self.passes.iter().any(|pass| matches!(pass.size, Size::Auto))
    }

    /// The `NAME_ms` columns.
    pub fn pass_columns(&self) -> Vec<String> {
        pass_columns(&self.passes)
    }
}

fn check_format(top: &Item) -> Result<()> {
    if let Some(format) = top.get("format")
        && format.literal() != Value::Int(FORMAT)
    {
        let error = format.place.error(format!("this runner reads format {FORMAT}, not {}", format.literal().toml()));
        return Err(error.help("install a newer runner"));
    }
    Ok(())
}

fn experiment_name(top: &Item, path: &Path) -> String {
    match top.get("name").and_then(Item::as_text) {
        Some(name) if !name.is_empty() => name.into(),
        _ => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
    }
}

fn read_passes(top: &Item, path: &Path, reader: &mut Reader) -> Result<Vec<Pass>> {
    let loops = read_loops(top, reader)?;
    let mut passes = Vec::new();
    for table in top.items_of("kernel") {
        passes.push(Pass::read(table, loop_of(table, &loops)?, reader)?);
    }
    if passes.is_empty() {
        let error = Error::invalid(format!("{} has no `[kernel]`", path.display()));
        return Err(error.help("`runner init SHADER` prints a starter experiment"));
    }
    Ok(passes)
}
