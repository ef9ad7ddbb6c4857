//! `[loops]`: how often neighbouring passes run in turn.

use super::item::Item;
use super::reader::{Reader, name_of};
use crate::expr::Expr;
use crate::support::error::{Result, unknown};

/// The names that a pass's expressions have already.
const TAKEN_NAMES: [&str; 5] = ["pass", "i", "invocations", "groups", "workgroup"];

/// A loop, whose name counts its rounds in the expressions of its passes.
#[derive(Clone, Debug)]
pub struct Loop {
    pub name: String,
    pub rounds: Expr,
}

pub fn read_loops(top: &Item, reader: &mut Reader) -> Result<Vec<Loop>> {
    let mut loops = Vec::new();
    for entry in top.entries_of("loops")? {
        let name = name_of(entry)?;
        if reader.names.contains(&name) || TAKEN_NAMES.contains(&name.as_str()) {
            let error = entry.key_place.error(format!("`{name}` means something else in a pass already"));
            return Err(error.help("give the loop another name"));
        }
        let is_named = |pass: &Item| pass.get("loop").and_then(Item::as_text) == Some(&name);
        if !top.items_of("kernel").iter().any(is_named) {
            let error = entry.key_place.error(format!("no pass is in the loop `{name}`"));
            return Err(error.help(format!("add `loop = \"{name}\"` to each of its passes")));
        }
        loops.push(Loop { name, rounds: reader.formula(&entry.item, &[])? });
    }
    Ok(loops)
}

/// The one that a pass names, if it does.
pub fn loop_of(pass: &Item, loops: &[Loop]) -> Result<Option<Loop>> {
    let Some(item) = pass.get("loop") else { return Ok(None) };
    let name = item.text()?;
    match loops.iter().find(|known| known.name == name) {
        Some(found) => Ok(Some(found.clone())),
        None if loops.is_empty() => Err(item
            .place
            .error(format!("unknown loop `{name}`"))
            .help(format!("add `[loops]`, with `{name} = COUNT`"))),
        None => Err(unknown("loop", name, loops.iter().map(|known| &known.name)).at(&item.place)),
    }
}
