//! `[metrics]` and `[plot]`: the sections that name the columns of a row.

use super::axis::Axis;
use super::item::Item;
use super::pass::Pass;
use super::reader::{Reader, column_name_of};
use super::resource::Resource;
use crate::expr::Expr;
use crate::results::FileKind;
use crate::support::error::{Result, unknown};

/// `result.NAME` reaches a column of the runner's even where an axis or a metric took its name.
const RESULT: &str = "result";

/// Reads the sections that name columns, and knows which there are so far.
pub struct ColumnReader {
    axes: Vec<String>,
    /// The runner's own columns, those of the passes, and the metrics that are read.
    measured: Vec<String>,
}

impl ColumnReader {
    pub fn new(axes: &[Axis], passes: &[Pass]) -> Self {
        let own_columns = FileKind::Results.columns().map(|column| column.name().to_owned());
        Self {
            axes: axes.iter().map(|axis| axis.name.clone()).collect(),
            measured: own_columns.chain(pass_columns(passes)).collect(),
        }
    }

    /// A metric may use the measured columns, the resources, and the metrics before it.
    pub fn read_metrics(
        &mut self,
        top: &Item,
        resources: &[Resource],
        reader: &mut Reader,
    ) -> Result<Vec<(String, Expr)>> {
        let entries = top.entries_of("metrics")?;
        let mut visible: Vec<&str> = self.measured.iter().map(String::as_str).collect();
        visible.extend(resources.iter().map(|resource| resource.name.as_str()));
        visible.push(RESULT);
        let mut metrics = Vec::new();
        for entry in entries {
            let name = column_name_of(entry)?;
            if self.axes.contains(&name) {
                return Err(entry.key_place.error(format!("`{name}` is an axis already")).help("choose another name"));
            }
            metrics.push((name, reader.formula(&entry.item, &visible)?));
            visible.push(&entry.key);
        }
        self.measured.extend(entries.iter().map(|entry| entry.key.clone()));
        Ok(metrics)
    }

    /// `[plot]` as its CSV cell.
    pub fn read_plot(&self, top: &Item) -> Result<String> {
        let known: Vec<&str> = self.measured.iter().chain(&self.axes).map(String::as_str).chain([RESULT]).collect();
        let mut choices = Vec::new();
        for entry in top.entries_of("plot")? {
            let column = entry.item.text()?;
            let root = column.split('.').next().unwrap_or(column);
            if !known.contains(&root) {
                return Err(unknown("column", column, &known).at(&entry.item.place));
            }
            choices.push(format!("{}={column}", entry.key));
        }
        Ok(choices.join(" "))
    }
}

/// The `NAME_ms` column of each pass that has a name.
pub fn pass_columns(passes: &[Pass]) -> Vec<String> {
    passes.iter().filter_map(|pass| pass.name.as_ref()).map(|name| format!("{name}_ms")).collect()
}
