//! `[measure]` as written.

use super::item::Item;
use super::reader::Reader;
use crate::expr::Expr;
use crate::support::error::{Result, unknown};

/// How points are timed; a key that is absent has its default.
#[derive(Debug, Default)]
pub struct Measure {
    pub precision_pct: Option<Expr>,
    pub min_samples: Option<Expr>,
    pub max_time_s: Option<Expr>,
    pub timeout_s: Option<Expr>,
    pub auto_ms: Option<Expr>,
    pub cache: Option<Expr>,
    pub bounds: Option<Expr>,
    pub robust: Option<Expr>,
    pub queue: Option<Expr>,
    /// An axis or a parameter, or a key of one, as in `case.size`.
    pub scales_with: Option<String>,
}

impl Measure {
    pub(super) fn read(top: &Item, reader: &mut Reader) -> Result<Self> {
        let Some(table) = top.get("measure") else { return Ok(Self::default()) };
        Ok(Self {
            precision_pct: reader.optional_formula(table, "precision_pct", &[])?,
            min_samples: reader.optional_formula(table, "min_samples", &[])?,
            max_time_s: reader.optional_formula(table, "max_time_s", &[])?,
            timeout_s: reader.optional_formula(table, "timeout_s", &[])?,
            auto_ms: reader.optional_formula(table, "auto_ms", &[])?,
            cache: reader.optional_template(table, "cache", &[])?,
            bounds: reader.optional_formula(table, "bounds", &[])?,
            robust: reader.optional_formula(table, "robust", &[])?,
            queue: reader.optional_template(table, "queue", &[])?,
            scales_with: read_scales_with(table, reader)?,
        })
    }
}

fn read_scales_with(table: &Item, reader: &Reader) -> Result<Option<String>> {
    let Some(item) = table.get("scales_with") else { return Ok(None) };
    let name = item.text()?;
    let root = name.split('.').next().unwrap_or(name);
    if !reader.names.contains(root) {
        return Err(unknown("parameter or axis", name, &reader.names).at(&item.place));
    }
    Ok(Some(name.into()))
}
