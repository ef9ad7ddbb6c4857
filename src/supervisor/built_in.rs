//! The shipped experiments with which the runner measures a device for itself.

use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Point, Space};
use crate::expr::Names;
use crate::results::{Column, Row};
use crate::support::error::Result;
use crate::support::files;
use crate::support::text::readable;
use std::path::Path;
use std::sync::Arc;

/// `settings` are as for `--set`.
pub fn space(path: impl AsRef<Path>, settings: Vec<String>, device: &Device) -> Result<Space> {
    let file = ExperimentFile { settings, ..ExperimentFile::read(&Path::new(files::SHIPPED_ROOT).join(path))? };
    Space::new(Arc::new(Experiment::parse(file)?), Arc::new(device.clone()), MOST_SWEPT_POINTS)
}

/// A parameter or an axis of the point.
pub fn text_at(point: &Point, name: &str) -> Option<String> {
    Some(point.get(name)?.ok()?.to_string())
}

pub fn number_at(point: &Point, name: &str) -> Option<f64> {
    point.get(name)?.ok()?.number().ok()
}

pub fn value_or_status(row: &Row) -> String {
    match row.number(Column::Value) {
        Some(value) => readable(value),
        None => row.status().name().into(),
    }
}
