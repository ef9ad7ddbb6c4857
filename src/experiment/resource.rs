//! `[buffers]`, `[images]` and `[verify]` as written.

use super::item::{Content, Entry, Item};
use super::keys;
use super::reader::{Reader, name_of};
use crate::expr::{Expr, Value};
use crate::support::encoding::{Encode, Encoder};
use crate::support::error::{Place, Result, unknown};

#[derive(Debug)]
pub enum Init {
    Constant(Expr),
    PerElement(Expr),
    File(Expr),
    Random { range: Option<Expr>, seed: Option<Expr> },
    Fields(Expr),
}

#[derive(Debug)]
pub struct Resource {
    pub name: String,
    pub place: Place,
    pub is_image: bool,
    /// A buffer's `type`, or an image's `format`.
    pub element: Option<Expr>,
    /// A buffer's `length`, or an image's `extent`.
    pub size: Option<Expr>,
    pub init: Init,
    pub memory: Option<Expr>,
    pub filter: Option<Expr>,
    pub reset: Option<Expr>,
    pub upload: Option<Expr>,
    pub download: Option<Expr>,
}

impl Resource {
    pub fn read(entry: &Entry, is_image: bool, reader: &Reader) -> Result<Self> {
        let table = &entry.item;
        table.at_most_one(&["fields", "length"])?;
        let init = match table.at_most_one(&["init", "fields"])? {
            None => Init::Constant(Expr::constant(Value::Int(0), &table.place)),
            Some(("init", item)) => read_init(item, reader)?,
            Some((_, item)) => Init::Fields(reader.checked(item.formula()?, &[])?),
        };
        let (element_key, size_key) = if is_image { ("format", "extent") } else { ("type", "length") };
        if !matches!(init, Init::File(_) | Init::Fields(_)) {
            table.require(element_key)?;
            table.require(size_key)?;
        }
        Ok(Self {
            name: name_of(entry)?,
            place: entry.key_place.clone(),
            is_image,
            element: reader.template(table, element_key, &[])?,
            size: reader.formula(table, size_key, &[])?,
            init,
            memory: reader.template(table, "memory", &[])?,
            filter: reader.template(table, "filter", &[])?,
            reset: reader.formula(table, "reset", &[])?,
            upload: reader.formula(table, "upload", &[])?,
            download: reader.formula(table, "download", &[])?,
        })
    }
}

fn read_init(item: &Item, reader: &Reader) -> Result<Init> {
    if item.as_text() == Some("random") {
        return Ok(Init::Random { range: None, seed: None });
    }
    if !matches!(item.content, Content::Table(_)) {
        let value = item.formula()?;
        if value.uses_name("i") && !reader.names.contains("i") {
            return Err(item.place.error("this form of `init` is one number").help("write `init = { expr = \"…\" }`"));
        }
        return reader.checked(value, &[]).map(Init::Constant);
    }
    item.check_keys(keys::INIT)?;
    item.at_most_one(&["expr", "file", "seed"])?;
    Ok(match item.exactly_one(&["expr", "file", "random"])? {
        ("expr", expr) => Init::PerElement(reader.checked(expr.formula()?, &["i"])?),
        ("file", path) => Init::File(reader.checked(path.template()?, &[])?),
        _ => Init::Random { range: reader.formula(item, "random", &[])?, seed: reader.formula(item, "seed", &[])? },
    })
}

#[derive(Debug)]
pub enum Expected {
    PerElement(Expr),
    File(Expr),
    /// Axes or parameters, with the values that replace theirs.
    Point(Vec<(String, Expr)>),
}

impl Encode for Expected {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::PerElement(expr) => out.variant(0).put(expr),
            Self::File(path) => out.variant(1).put(path),
            Self::Point(replacements) => out.variant(2).put(replacements),
        };
    }
}

#[derive(Debug)]
pub struct Verify {
    pub resource: String,
    pub expected: Expected,
    pub only: Option<Expr>,
    pub atol: Option<Expr>,
    pub rtol: Option<Expr>,
    pub max_wrong_pct: Option<Expr>,
}

impl Encode for Verify {
    fn encode(&self, out: &mut Encoder) {
        let Self { resource, expected, only, atol, rtol, max_wrong_pct } = self;
        out.put(resource).put(expected).put(only).put(atol).put(rtol).put(max_wrong_pct);
    }
}

impl Verify {
    pub fn read(entry: &Entry, resources: &[&str], reader: &Reader) -> Result<Self> {
        if !resources.contains(&entry.key.as_str()) {
            return Err(unknown("buffer or image", &entry.key, resources).at(&entry.key_place));
        }
        let table = &entry.item;
        let per_element = [resources, &["i"]].concat();
        let replacement = |entry: &Entry| {
            if !reader.names.contains(&entry.key) {
                return Err(unknown("axis", &entry.key, &reader.names).at(&entry.key_place));
            }
            Ok((entry.key.clone(), reader.checked(entry.item.template()?, &[])?))
        };
        let expected = match table.exactly_one(&["expr", "file", "point"])? {
            ("expr", item) => Expected::PerElement(reader.checked(item.formula()?, &per_element)?),
            ("file", item) => Expected::File(reader.checked(item.template()?, &[])?),
            (_, item) if item.entries()?.is_empty() => return Err(item.place.error("`point` replaces no axis")),
            (_, item) => Expected::Point(item.entries()?.iter().map(replacement).collect::<Result<_>>()?),
        };
        Ok(Self {
            resource: entry.key.clone(),
            expected,
            only: reader.formula(table, "where", &per_element)?,
            atol: reader.formula(table, "atol", &[])?,
            rtol: reader.formula(table, "rtol", &[])?,
            max_wrong_pct: reader.formula(table, "max_wrong_pct", &[])?,
        })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let expected: Vec<&Expr> = match &self.expected {
            Expected::PerElement(expr) | Expected::File(expr) => vec![expr],
            Expected::Point(replaced) => replaced.iter().map(|(_, expr)| expr).collect(),
        };
        expected.into_iter().chain([&self.only, &self.atol, &self.rtol, &self.max_wrong_pct].into_iter().flatten())
    }
}
