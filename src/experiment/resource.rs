//! `[buffers]` and `[images]` as written.

use super::item::{Entry, Item};
use super::keys;
use super::reader::{Reader, name_of};
use super::validate::check_keys;
use crate::expr::{Expr, Value};
use crate::support::error::{Place, Result};
use std::collections::HashSet;

/// The `mips` that go down to a single texel.
pub const ALL_MIPS: &str = "all";

/// Which section a resource is written in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResourceKind {
    Buffer,
    Image,
}

impl ResourceKind {
    fn section(self) -> &'static str {
        match self {
            Self::Buffer => "buffers",
            Self::Image => "images",
        }
    }

    fn element_key(self) -> &'static str {
        match self {
            Self::Buffer => "type",
            Self::Image => "format",
        }
    }

    fn size_key(self) -> &'static str {
        match self {
            Self::Buffer => "length",
            Self::Image => "extent",
        }
    }
}

/// What a resource holds before the first pass.
#[derive(Debug)]
pub enum Init {
    Constant(Expr),
    PerElement(Expr),
    File { path: Expr, key: Option<Expr> },
    Random { range: Option<Expr>, seed: Option<Expr> },
    Fields(Expr),
}

/// A buffer or an image, with the keys of its table as expressions.
#[derive(Debug)]
pub struct Resource {
    pub name: String,
    pub place: Place,
    pub kind: ResourceKind,
    /// A buffer's `type`, or an image's `format`.
    pub element: Option<Expr>,
    /// A buffer's `length`, or an image's `extent`.
    pub size: Option<Expr>,
    pub init: Init,
    pub memory: Option<Expr>,
    pub mips: Option<Expr>,
    pub filter: Option<Expr>,
    pub address: Option<Expr>,
    pub reset: Option<Expr>,
    pub upload: Option<Expr>,
    pub download: Option<Expr>,
}

/// The buffers, then the images.
pub fn read_resources(top: &Item, reader: &mut Reader) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    let mut names = HashSet::new();
    for kind in [ResourceKind::Buffer, ResourceKind::Image] {
        for entry in top.entries_of(kind.section())? {
            resources.push(read_resource(entry, kind, reader)?);
            let is_new = names.insert(&entry.key);
            if !is_new {
                return Err(entry.key_place.error(format!("`{}` is both a buffer and an image", entry.key)));
            }
        }
    }
    Ok(resources)
}

fn read_resource(entry: &Entry, kind: ResourceKind, reader: &mut Reader) -> Result<Resource> {
    let table = &entry.item;
    table.at_most_one(&["fields", "length"])?;
    let init = match table.at_most_one(&["init", "fields"])? {
        None => Init::Constant(Expr::constant(Value::Int(0), &table.place)),
        Some(init) if init.key == "init" => read_init(&init.item, reader)?,
        Some(fields) => Init::Fields(reader.formula(&fields.item, &[])?),
    };
    let has_own_shape = matches!(init, Init::File { .. } | Init::Fields(_));
    if !has_own_shape {
        table.require(kind.element_key())?;
        table.require(kind.size_key())?;
    }
    Ok(Resource {
        name: name_of(entry)?,
        place: entry.key_place.clone(),
        kind,
        element: reader.optional_template(table, kind.element_key(), &[])?,
        size: reader.optional_formula(table, kind.size_key(), &[])?,
        init,
        memory: reader.optional_template(table, "memory", &[])?,
        mips: match table.get("mips") {
            Some(item) if item.as_text() == Some(ALL_MIPS) => Some(item.template()?),
            _ => reader.optional_formula(table, "mips", &[])?,
        },
        filter: reader.optional_template(table, "filter", &[])?,
        address: reader.optional_template(table, "address", &[])?,
        reset: reader.optional_formula(table, "reset", &[])?,
        upload: reader.optional_formula(table, "upload", &[])?,
        download: reader.optional_formula(table, "download", &[])?,
    })
}

fn read_init(item: &Item, reader: &mut Reader) -> Result<Init> {
    if item.as_text() == Some("random") {
        return Ok(Init::Random { range: None, seed: None });
    }
    if item.is_table() {
        return read_init_table(item, reader);
    }
    let value = item.formula()?;
    if value.uses_name("i") && !reader.names.contains("i") {
        return Err(item.place.error("this form of `init` is one number").help("write `init = { expr = \"…\" }`"));
    }
    Ok(Init::Constant(reader.checked(value, &[])?))
}

fn read_init_table(table: &Item, reader: &mut Reader) -> Result<Init> {
    check_keys(table, keys::INIT)?;
    table.at_most_one(&["expr", "file", "seed"])?;
    let source = table.exactly_one(&["expr", "file", "random"])?;
    let key = read_array_key(table, reader)?;
    Ok(match source.key.as_str() {
        "expr" => Init::PerElement(reader.formula(&source.item, &["i"])?),
        "file" => Init::File { path: reader.template(&source.item, &[])?, key },
        _ => Init::Random {
            range: Some(reader.formula(&source.item, &[])?),
            seed: reader.optional_formula(table, "seed", &[])?,
        },
    })
}

/// The `key` that names an array in the table's `file`.
pub fn read_array_key(table: &Item, reader: &mut Reader) -> Result<Option<Expr>> {
    if let Some(key) = table.get("key")
        && table.get("file").is_none()
    {
        return Err(key
            .place
            .error("`key` names an array in an .npz file")
            .help("give `file` too, or leave `key` out"));
    }
    reader.optional_template(table, "key", &[])
}
