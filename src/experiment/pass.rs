//! `[kernel]`: one pass as written.

use super::item::{Entry, Item};
use super::reader::Reader;
use super::work::DeclaredWork;
use crate::expr::{Expr, is_name};
use crate::support::error::{Place, Result};

#[derive(Debug)]
pub enum Body {
    File(Expr),
    Inline(Expr),
    Copy { from: Expr, to: Expr },
}

#[derive(Debug)]
pub enum Size {
    /// One group, or the whole colour target.
    Default,
    Auto,
    Groups(Expr),
    Extent(Expr),
}

#[derive(Debug)]
pub struct Macro {
    pub name: String,
    pub code: Expr,
    pub repeat: Option<Expr>,
}

#[derive(Debug)]
pub struct Pass {
    pub place: Place,
    pub name: Option<String>,
    pub body: Body,
    /// The line of the experiment file on which inline code starts.
    pub first_line: usize,
    pub stage: Option<Expr>,
    pub entry: Option<Expr>,
    pub include: Vec<Expr>,
    pub defines: Vec<(String, Expr)>,
    pub optimize: Option<Expr>,
    pub vulkan: Option<Expr>,
    pub macros: Vec<Macro>,
    pub workgroup: Option<Expr>,
    pub size: Size,
    pub spec: Vec<(String, Expr)>,
    pub push: Option<Expr>,
    pub bind: Vec<(String, Expr)>,
    pub subgroup_size: Option<Expr>,
    pub color: Option<Expr>,
    pub triangles: Option<Expr>,
    pub work: DeclaredWork<Expr>,
    pub repeat: Option<Expr>,
    pub sync: Option<Expr>,
    pub when: Option<Expr>,
    pub timed: Option<Expr>,
    /// Whether its dispatches differ, because an expression uses `pass`.
    pub varies: bool,
}

const PER_DISPATCH: &[&str] = &["pass"];

impl Pass {
    pub fn read(table: &Item, reader: &Reader) -> Result<Self> {
        let template = |item: &Item| reader.checked(item.template()?, PER_DISPATCH);
        let formula = |item: &Item| reader.checked(item.formula()?, PER_DISPATCH);
        let optional = |key, read: &dyn Fn(&Item) -> Result<Expr>| table.get(key).map(read).transpose();
        let named = |key, read: &dyn Fn(&Entry) -> Result<Expr>| -> Result<Vec<_>> {
            table.entries_of(key)?.iter().map(|entry| Ok((entry.key.clone(), read(entry)?))).collect()
        };
        let (body_key, body_item) = table.exactly_one(&["source", "code", "copy"])?;
        let body = match body_key {
            "source" => Body::File(template(body_item)?),
            "code" => Body::Inline(template(body_item)?),
            _ => Body::Copy { from: template(body_item.require("from")?)?, to: template(body_item.require("to")?)? },
        };
        if body_key == "copy" {
            refuse_shader_keys(table)?;
        }
        let size = match table.at_most_one(&["groups", "extent"])? {
            None => Size::Default,
            Some(("groups", item)) if item.as_text() == Some("auto") => Size::Auto,
            Some(("groups", item)) => Size::Groups(formula(item)?),
            Some((_, item)) => Size::Extent(formula(item)?),
        };
        let define = |entry: &Entry| {
            check_macro_name(entry)?;
            if let Some(name) = entry.item.as_text().filter(|text| reader.names.contains(*text)) {
                let warning =
                    format!("`{}` is defined as the text `{name}`; for its value write \"${{{name}}}\"", entry.key);
                reader.warn(&entry.item, &warning);
            }
            template(&entry.item)
        };
        let read_macro = |entry: &Entry| {
            check_macro_name(entry)?;
            let code = reader.checked(entry.item.require("code")?.template()?, &["i", "pass"])?;
            Ok(Macro { name: entry.key.clone(), code, repeat: reader.formula(&entry.item, "repeat", PER_DISPATCH)? })
        };
        let mut work = DeclaredWork::default();
        for (kind, amount) in &mut work {
            *amount = reader.formula(table, kind.key(), &["pass", "invocations", "groups", "workgroup"])?;
        }
        // TOML drops a line break that directly follows the opening quotes.
        let opens_with_break = body_item.place.file.text[body_item.place.span.clone()].get(3..4) == Some("\n");
        Ok(Self {
            place: table.place.clone(),
            name: table.get("name").map(pass_name).transpose()?,
            body,
            first_line: body_item.place.line() + usize::from(opens_with_break),
            stage: optional("stage", &template)?,
            entry: optional("entry", &template)?,
            include: table
                .get("include")
                .map_or(&[][..], Item::one_or_many)
                .iter()
                .map(template)
                .collect::<Result<_>>()?,
            defines: named("defines", &define)?,
            optimize: optional("optimize", &formula)?,
            vulkan: optional("vulkan", &template)?,
            macros: table.entries_of("macros")?.iter().map(read_macro).collect::<Result<_>>()?,
            workgroup: optional("workgroup", &formula)?,
            size,
            spec: named("spec", &|entry| formula(&entry.item))?,
            push: optional("push", &formula)?,
            bind: named("bind", &|entry| template(&entry.item))?,
            subgroup_size: optional("subgroup_size", &formula)?,
            color: optional("color", &template)?,
            triangles: optional("triangles", &formula)?,
            work,
            repeat: reader.formula(table, "repeat", &[])?,
            sync: reader.template(table, "sync", &[])?,
            when: reader.formula(table, "when", &[])?,
            timed: reader.formula(table, "timed", &[])?,
            varies: reader.uses_pass.take(),
        })
    }
}

fn refuse_shader_keys(table: &Item) -> Result<()> {
    let allowed = ["copy", "flops", "ops", "bytes", "repeat", "sync", "when", "name", "timed"];
    match table.entries()?.iter().find(|entry| !allowed.contains(&entry.key.as_str())) {
        Some(entry) => Err(entry.key_place.error(format!("a `copy` pass has no `{}`", entry.key)).help("remove it")),
        None => Ok(()),
    }
}

fn pass_name(item: &Item) -> Result<String> {
    let name = item.text()?;
    if !is_name(name) {
        return Err(item.place.error("a pass's name heads a column").help("use letters, digits and `_`"));
    }
    if crate::results::FileKind::Results.column_named(&format!("{name}_ms")).is_some() {
        return Err(item.place.error(format!("there is a column `{name}_ms` already")).help("choose another name"));
    }
    Ok(name.into())
}

/// A macro may take parameters, as in `"LOAD(i)"`.
fn check_macro_name(entry: &Entry) -> Result<()> {
    let name = entry.key.split('(').next().unwrap_or("");
    if name.is_ascii() && is_name(name) && !entry.key.contains(char::is_control) {
        return Ok(());
    }
    Err(entry
        .key_place
        .error(format!("`{}` is not a preprocessor name", entry.key))
        .help("use letters, digits and `_`"))
}
