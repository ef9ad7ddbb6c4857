//! A buffer or an image, or a part of one, as `bind`, `indirect` and `fill` name it.

use super::item::{Content, Item};
use crate::expr::Expr;
use crate::support::error::Result;

/// A name, a table that has one under `buffer` or `image`, or a list of those. Only the names are text.
pub fn expression(item: &Item) -> Result<Expr> {
    match &item.content {
        Content::List(items) => Ok(Expr::list(items.iter().map(expression).collect::<Result<_>>()?, &item.place)),
        Content::Table(entries) => {
            let named = item.exactly_one(&["buffer", "image"])?;
            let foreign: &[&str] = if named.key == "buffer" { &["mip"] } else { &["offset", "size"] };
            let mut table = Vec::new();
            for entry in entries {
                if foreign.contains(&entry.key.as_str()) {
                    let error = entry.key_place.error(format!("`{}` does not go with `{}`", entry.key, named.key));
                    return Err(error.help("a buffer has `offset` and `size`, and an image has `mip`"));
                }
                let value = if entry.key == named.key { entry.item.template()? } else { entry.item.formula()? };
                table.push((entry.key.clone(), value));
            }
            Ok(Expr::table(table, &item.place))
        }
        _ => item.template(),
    }
}
