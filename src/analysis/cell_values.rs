//! A row's cells as typed values: for `best --where`, and for JSON.

use crate::expr::{Expr, Names, Value};
use crate::results::{ColumnKind, Row, canonical};
use crate::support::error::{Place, Result};
use crate::support::numbers::is_plain_number;
use indexmap::IndexMap;

/// None for an empty cell.
fn value_under(row: &Row, heading: &str) -> Option<Value> {
    let cell = row.text_under(heading);
    if cell.is_empty() {
        return None;
    }
    if row.header.column_under(heading).is_some_and(|column| column.kind() == ColumnKind::Text) {
        return Some(cell.into());
    }
    if is_plain_number(cell) {
        return cell.parse().map(Value::Int).or_else(|_| cell.parse().map(Value::Float)).ok();
    }
    match canonical(cell).parse() {
        Ok(flag) => Some(Value::Bool(flag)),
        Err(_) => Some(cell.into()),
    }
}

/// Each column by its heading, and the fields of a linked axis as a table.
struct Cells<'a>(&'a Row);

impl Names for Cells<'_> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        let row = self.0;
        let value = |heading: &str| value_under(row, heading).unwrap_or_else(|| "".into());
        if row.header.names().contains(name) {
            return Some(Ok(value(name)));
        }
        let mut fields = Vec::new();
        for heading in row.header.names() {
            if let Some(field) = heading.strip_prefix(name).and_then(|rest| rest.strip_prefix('.')) {
                fields.push((field, value(heading)));
            }
        }
        (!fields.is_empty()).then(|| Ok(Value::table(fields)))
    }
}

/// The rows for which all `conditions` hold. One that lacks a cell which they need is left out.
pub fn rows_where(mut rows: Vec<Row>, conditions: &[String]) -> Result<Vec<Row>> {
    for text in conditions {
        let condition = Expr::parse(text, &Place::whole("--where", text))?;
        let mut kept = Vec::new();
        for row in rows {
            let is_missing = |heading: &String| condition.uses_name(heading) && row.text_under(heading).is_empty();
            match condition.truth(&Cells(&row)) {
                Ok(true) => kept.push(row),
                Ok(false) => {}
                Err(_) if row.header.names().iter().any(is_missing) => {}
                Err(error) => return Err(error),
            }
        }
        rows = kept;
    }
    Ok(rows)
}

/// A list with an object for each row, in which an empty cell is `null`.
pub fn json(rows: &[Row]) -> String {
    let mut objects = Vec::new();
    for row in rows {
        let entries = row.header.names().iter().map(|heading| (heading, json_value(row, heading)));
        objects.push(entries.collect::<IndexMap<_, _>>());
    }
    // Maps with keys of text always serialise.
    serde_json::to_string_pretty(&objects).unwrap_or_default()
}

fn json_value(row: &Row, heading: &str) -> serde_json::Value {
    match value_under(row, heading) {
        None => serde_json::Value::Null,
        Some(Value::Bool(flag)) => flag.into(),
        Some(Value::Int(integer)) => serde_json::to_value(integer).unwrap_or((integer as f64).into()),
        Some(Value::Float(number)) => number.into(),
        Some(_) => row.text_under(heading).into(),
    }
}
