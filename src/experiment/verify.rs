//! `[verify]` as written.

use super::item::{Entry, Item};
use super::reader::Reader;
use super::resource::{Resource, read_array_key};
use crate::expr::Expr;
use crate::support::encoding::{Encode, Encoder};
use crate::support::error::{Result, unknown};

/// The name by which `holds` sees the contents after the run.
pub const OUTPUT: &str = "output";

/// Where the right contents of a resource come from.
#[derive(Debug)]
pub enum Expected {
    PerElement(Expr),
    File(Expr),
    /// Axes or parameters, with the values that replace theirs.
    Point(Vec<(String, Expr)>),
    /// No contents, but a condition on each element.
    Holds(Expr),
}

impl Encode for Expected {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::PerElement(expr) => out.variant(0).put(expr),
            Self::File(path) => out.variant(1).put(path),
            Self::Point(replacements) => out.variant(2).put(replacements),
            Self::Holds(condition) => out.variant(3).put(condition),
        };
    }
}

/// A check of what one resource holds after the passes have run.
#[derive(Debug)]
pub struct Verify {
    pub resource: String,
    pub expected: Expected,
    /// The array in the `file`.
    pub key: Option<Expr>,
    /// The `where` that picks the elements to check.
    pub only: Option<Expr>,
    pub atol: Option<Expr>,
    pub rtol: Option<Expr>,
    pub max_wrong_pct: Option<Expr>,
}

impl Encode for Verify {
    fn encode(&self, out: &mut Encoder) {
        // The key is part of the digest of what was read from the file.
        let Self { resource, expected, key: _, only, atol, rtol, max_wrong_pct } = self;
        out.put(resource).put(expected).put(only).put(atol).put(rtol).put(max_wrong_pct);
    }
}

impl Verify {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let expected: Vec<&Expr> = match &self.expected {
            Expected::PerElement(expr) | Expected::File(expr) | Expected::Holds(expr) => vec![expr],
            Expected::Point(replacements) => replacements.iter().map(|(_, expr)| expr).collect(),
        };
        let options = [&self.key, &self.only, &self.atol, &self.rtol, &self.max_wrong_pct];
        expected.into_iter().chain(options.into_iter().flatten())
    }
}

pub fn read_checks(top: &Item, resources: &[Resource], reader: &mut Reader) -> Result<Vec<Verify>> {
    let names: Vec<&str> = resources.iter().map(|resource| resource.name.as_str()).collect();
    let mut checks = Vec::new();
    for entry in top.entries_of("verify")? {
        checks.push(read_check(entry, &names, reader)?);
    }
    Ok(checks)
}

fn read_check(entry: &Entry, resources: &[&str], reader: &mut Reader) -> Result<Verify> {
    if !resources.contains(&entry.key.as_str()) {
        return Err(unknown("buffer or image", &entry.key, resources).at(&entry.key_place));
    }
    let table = &entry.item;
    let per_element = [resources, &["i"]].concat();
    let source = table.exactly_one(&["expr", "file", "point", "holds"])?;
    let expected = match source.key.as_str() {
        "expr" => Expected::PerElement(reader.formula(&source.item, &per_element)?),
        "file" => Expected::File(reader.template(&source.item, &[])?),
        "holds" => Expected::Holds(read_condition(table, &source.item, &per_element, reader)?),
        _ => Expected::Point(read_replacements(&source.item, reader)?),
    };
    Ok(Verify {
        resource: entry.key.clone(),
        expected,
        key: read_array_key(table, reader)?,
        only: reader.optional_formula(table, "where", &per_element)?,
        atol: reader.optional_formula(table, "atol", &[])?,
        rtol: reader.optional_formula(table, "rtol", &[])?,
        max_wrong_pct: reader.optional_formula(table, "max_wrong_pct", &[])?,
    })
}

fn read_condition(table: &Item, holds: &Item, per_element: &[&str], reader: &mut Reader) -> Result<Expr> {
    if let Some(tolerance) = table.get("atol").or(table.get("rtol")) {
        return Err(tolerance.place.error("`holds` takes no tolerance").help("write it into the condition"));
    }
    let condition = reader.formula(holds, &[per_element, &[OUTPUT]].concat())?;
    if !condition.uses_name(OUTPUT) {
        let error = holds.place.error("the condition does not look at `output`");
        return Err(error.help("`output` is the contents after the run; a buffer's own name is those before it"));
    }
    Ok(condition)
}

fn read_replacements(point: &Item, reader: &mut Reader) -> Result<Vec<(String, Expr)>> {
    let mut replacements = Vec::new();
    for entry in point.entries()? {
        if !reader.names.contains(&entry.key) {
            return Err(unknown("axis", &entry.key, &reader.names).at(&entry.key_place));
        }
        replacements.push((entry.key.clone(), reader.template(&entry.item, &[])?));
    }
    if replacements.is_empty() {
        return Err(point.place.error("`point` replaces no axis"));
    }
    Ok(replacements)
}
