//! `[kernel]`: one pass as written.

use super::item::{Entry, Item};
use super::loops::Loop;
use super::part;
use super::reader::Reader;
use super::work::DeclaredWork;
use crate::expr::{Expr, is_name};
use crate::results::FileKind;
use crate::support::error::{Place, Result};

/// The name that counts the dispatches of a pass.
const COUNTER: &str = "pass";
/// The names that an expression has besides the axes and parameters, by how often it is evaluated.
const PER_PASS: &[&str] = &[];
const PER_DISPATCH: &[&str] = &[COUNTER];
const PER_MACRO_REPEAT: &[&str] = &["i", COUNTER];
const PER_SIZED_DISPATCH: &[&str] = &[COUNTER, "invocations", "groups", "workgroup"];

/// What `overrides` calls the workgroup size.
pub const OVERRIDDEN_WORKGROUP: &str = "workgroup";

/// All the other keys of a pass are about its shader.
const KEYS_OF_A_TRANSFER: [&str; 9] = ["flops", "ops", "bytes", "repeat", "loop", "sync", "when", "name", "timed"];

/// What a pass runs.
#[derive(Debug)]
pub enum Body {
    File(Expr),
    Inline(Expr),
    Copy {
        from: Expr,
        to: Expr,
    },
    /// A table with the target and the `value`.
    Fill(Expr),
}

/// How the size of a dispatch is given.
#[derive(Debug)]
pub enum Size {
    /// One group, or the whole colour target.
    Default,
    Auto,
    Groups(Expr),
    Extent(Expr),
    /// Where the group counts are.
    Indirect(Expr),
}

/// A name that expands to repeated code.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    pub code: Expr,
    pub repeat: Option<Expr>,
}

/// A shader or a transfer, with the keys of its `[kernel]` table as expressions.
#[derive(Debug)]
pub struct Pass {
    pub place: Place,
    pub name: Option<String>,
    pub body: Body,
    /// The line of the experiment file on which inline code starts.
    pub first_line: usize,
    pub language: Option<Expr>,
    pub stage: Option<Expr>,
    pub entry: Option<Expr>,
    pub include: Vec<Expr>,
    pub defines: Vec<(String, Expr)>,
    /// `workgroup`, and the names of defines and macros, without parameters.
    pub overrides: Vec<String>,
    pub safety: Vec<(String, Expr)>,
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
    /// The loop that it shares with its neighbours.
    pub within: Option<Loop>,
    pub sync: Option<Expr>,
    pub when: Option<Expr>,
    pub timed: Option<Expr>,
    /// Whether its dispatches differ, because an expression uses `pass` or each reads its own group counts.
    pub varies: bool,
}

impl Pass {
    pub(super) fn read(table: &Item, within: Option<Loop>, reader: &mut Reader) -> Result<Self> {
        let loop_counter = within.as_ref().map(|within| within.name.clone());
        let mut keys = PassReader { table, reader, loop_counter, uses_counter: false };
        let body = table.exactly_one(&["source", "code", "copy", "fill"])?;
        Ok(Self {
            place: table.place.clone(),
            first_line: first_line(&body.item.place),
            body: keys.body(body)?,
            size: keys.size()?,
            work: keys.work()?,
            name: read_name(table)?,
            language: keys.template("language", PER_DISPATCH)?,
            stage: keys.template("stage", PER_DISPATCH)?,
            entry: keys.template("entry", PER_DISPATCH)?,
            include: keys.include()?,
            defines: keys.defines()?,
            overrides: read_overrides(table)?,
            safety: keys.named("safety", Item::formula)?,
            optimize: keys.formula("optimize", PER_DISPATCH)?,
            vulkan: keys.template("vulkan", PER_DISPATCH)?,
            macros: keys.macros()?,
            workgroup: keys.formula("workgroup", PER_DISPATCH)?,
            spec: keys.named("spec", Item::formula)?,
            push: keys.formula("push", PER_DISPATCH)?,
            bind: keys.named("bind", part::expression)?,
            subgroup_size: keys.formula("subgroup_size", PER_DISPATCH)?,
            color: keys.template("color", PER_DISPATCH)?,
            triangles: keys.formula("triangles", PER_DISPATCH)?,
            repeat: keys.formula("repeat", PER_PASS)?,
            within,
            sync: keys.template("sync", PER_PASS)?,
            when: keys.formula("when", PER_PASS)?,
            timed: keys.formula("timed", PER_PASS)?,
            // Last, as it tells of all the keys above.
            varies: keys.uses_counter || table.get("indirect").is_some(),
        })
    }
}

/// Reads the keys of one `[kernel]`, and notes whether any of them uses `pass`.
struct PassReader<'a> {
    table: &'a Item,
    reader: &'a mut Reader,
    loop_counter: Option<String>,
    uses_counter: bool,
}

impl PassReader<'_> {
    fn checked(&mut self, expr: Expr, locals: &[&str]) -> Result<Expr> {
        self.uses_counter |= expr.uses_name(COUNTER);
        self.reader.checked(expr, &[locals, self.loop_counter.as_deref().as_slice()].concat())
    }

    fn formula(&mut self, key: &str, locals: &[&str]) -> Result<Option<Expr>> {
        let Some(item) = self.table.get(key) else { return Ok(None) };
        Ok(Some(self.checked(item.formula()?, locals)?))
    }

    fn template(&mut self, key: &str, locals: &[&str]) -> Result<Option<Expr>> {
        let Some(item) = self.table.get(key) else { return Ok(None) };
        Ok(Some(self.checked(item.template()?, locals)?))
    }

    /// The entries of the table under `key`.
    fn named(&mut self, key: &str, parse: fn(&Item) -> Result<Expr>) -> Result<Vec<(String, Expr)>> {
        let mut named = Vec::new();
        for entry in self.table.entries_of(key)? {
            named.push((entry.key.clone(), self.checked(parse(&entry.item)?, PER_DISPATCH)?));
        }
        Ok(named)
    }

    fn body(&mut self, entry: &Entry) -> Result<Body> {
        let item = &entry.item;
        match entry.key.as_str() {
            "source" => Ok(Body::File(self.checked(item.template()?, PER_DISPATCH)?)),
            "code" => Ok(Body::Inline(self.checked(item.template()?, PER_DISPATCH)?)),
            "fill" => {
                refuse_shader_keys(self.table, "fill")?;
                Ok(Body::Fill(self.checked(part::expression(item)?, PER_DISPATCH)?))
            }
            _ => {
                let from = self.checked(item.require("from")?.template()?, PER_DISPATCH)?;
                let to = self.checked(item.require("to")?.template()?, PER_DISPATCH)?;
                refuse_shader_keys(self.table, "copy")?;
                Ok(Body::Copy { from, to })
            }
        }
    }

    fn size(&mut self) -> Result<Size> {
        let Some(entry) = self.table.at_most_one(&["groups", "extent", "indirect"])? else { return Ok(Size::Default) };
        Ok(match entry.key.as_str() {
            "groups" if entry.item.as_text() == Some("auto") => Size::Auto,
            "groups" => Size::Groups(self.checked(entry.item.formula()?, PER_DISPATCH)?),
            "indirect" => Size::Indirect(self.checked(part::expression(&entry.item)?, PER_DISPATCH)?),
            _ => Size::Extent(self.checked(entry.item.formula()?, PER_DISPATCH)?),
        })
    }

    fn work(&mut self) -> Result<DeclaredWork<Expr>> {
        let mut work = DeclaredWork::default();
        for (kind, amount) in &mut work {
            *amount = self.formula(kind.key(), PER_SIZED_DISPATCH)?;
        }
        Ok(work)
    }

    fn include(&mut self) -> Result<Vec<Expr>> {
        let mut folders = Vec::new();
        for item in self.table.items_of("include") {
            folders.push(self.checked(item.template()?, PER_DISPATCH)?);
        }
        Ok(folders)
    }

    fn defines(&mut self) -> Result<Vec<(String, Expr)>> {
        let mut defines = Vec::new();
        for entry in self.table.entries_of("defines")? {
            let name = macro_name_of(entry)?;
            if let Some(text) = entry.item.as_text()
                && self.reader.names.contains(text)
            {
                let warning = format!("`{name}` is defined as the text `{text}`; for its value write \"${{{text}}}\"");
                self.reader.warn(&entry.item, &warning);
            }
            defines.push((name, self.checked(entry.item.template()?, PER_DISPATCH)?));
        }
        Ok(defines)
    }

    fn macros(&mut self) -> Result<Vec<Macro>> {
        let mut macros = Vec::new();
        for entry in self.table.entries_of("macros")? {
            let name = macro_name_of(entry)?;
            let code = self.checked(entry.item.require("code")?.template()?, PER_MACRO_REPEAT)?;
            let repeat = match entry.item.get("repeat") {
                Some(item) => Some(self.checked(item.formula()?, PER_DISPATCH)?),
                None => None,
            };
            macros.push(Macro { name, code, repeat });
        }
        Ok(macros)
    }
}

fn first_line(code: &Place) -> usize {
    const OPENING_QUOTES: usize = "'''".len();
    // TOML drops a line break that directly follows the opening quotes.
    let written = &code.file.text[code.span.clone()];
    let opens_with_break = written.as_bytes().get(OPENING_QUOTES) == Some(&b'\n');
    code.line() + usize::from(opens_with_break)
}

fn refuse_shader_keys(table: &Item, transfer: &str) -> Result<()> {
    for entry in table.entries()? {
        if entry.key != transfer && !KEYS_OF_A_TRANSFER.contains(&entry.key.as_str()) {
            return Err(entry.key_place.error(format!("a `{transfer}` pass has no `{}`", entry.key)).help("remove it"));
        }
    }
    Ok(())
}

fn read_overrides(table: &Item) -> Result<Vec<String>> {
    let mut known = vec![OVERRIDDEN_WORKGROUP];
    for entry in table.entries_of("defines")?.iter().chain(table.entries_of("macros")?) {
        known.push(without_parameters(&entry.key));
    }
    let mut names = Vec::new();
    for item in table.items_of("overrides") {
        let name = without_parameters(item.text()?);
        if !known.contains(&name) {
            let error = item.place.error(format!("the pass gives `{name}` no value to override the source's with"));
            return Err(error.help(format!("add it to `defines`, or choose from {}", known.join(", "))));
        }
        if name == OVERRIDDEN_WORKGROUP && table.get("workgroup").is_none() {
            return Err(item.place.error("the pass has no `workgroup` to override the source's with").help("add one"));
        }
        names.push(name.into());
    }
    Ok(names)
}

fn without_parameters(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}

fn read_name(table: &Item) -> Result<Option<String>> {
    let Some(item) = table.get("name") else { return Ok(None) };
    let name = item.text()?;
    if !is_name(name) {
        return Err(item.place.error("a pass's name heads a column").help("use letters, digits and `_`"));
    }
    if FileKind::Results.column_named(&format!("{name}_ms")).is_some() {
        return Err(item.place.error(format!("there is a column `{name}_ms` already")).help("choose another name"));
    }
    Ok(Some(name.into()))
}

/// The entry's key, if the preprocessor could define it. It may take parameters, as in `"LOAD(i)"`.
fn macro_name_of(entry: &Entry) -> Result<String> {
    let name = without_parameters(&entry.key);
    if name.is_ascii() && is_name(name) && !entry.key.contains(char::is_control) {
        return Ok(entry.key.clone());
    }
    let error = entry.key_place.error(format!("`{}` is not a preprocessor name", entry.key));
    Err(error.help("use letters, digits and `_`"))
}
