//! From the cells of one axis back to its value.

use crate::experiment::values::{Values, parts, sorted_cells};
use crate::expr::Value;
use crate::results::canonical;
use indexmap::IndexMap;
use std::collections::HashMap;
use std::mem::discriminant;

/// One cell of an axis. An axis of linked values has a cell for each key, and any other has one with no key.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub key: Option<&'a str>,
    pub text: &'a str,
}

/// The values of one axis, searchable by their cells.
pub struct Lookup {
    values: Values,
    /// The positions of listed values, by their loose form. A range needs no table, as it can be solved.
    listed: HashMap<String, Vec<u64>>,
    /// For each key, in the order of the first value, an example of every type that it holds.
    examples: IndexMap<Option<String>, Vec<Value>>,
}

impl Lookup {
    pub fn new(values: Values) -> Self {
        let mut lookup = Self { values: values.clone(), listed: HashMap::new(), examples: IndexMap::new() };
        if let Values::Listed(listed) = &values {
            for (position, value) in (0..).zip(listed.iter()) {
                lookup.listed.entry(loose_form_of(value)).or_default().push(position);
                lookup.add_example(value);
            }
        } else {
            lookup.add_example(&values.get(0));
        }
        lookup
    }

    fn add_example(&mut self, value: &Value) {
        for (key, part) in parts(value) {
            let examples = self.examples.entry(key.map(String::from)).or_default();
            if !has_type_of(examples, part) {
                examples.push(part.clone());
            }
        }
    }

    pub fn value(&self, position: u64) -> Value {
        self.values.get(position)
    }

    /// The position of the value with these cells, which are in the order of their keys. An exact match wins.
    pub fn position(&self, cells: &[Cell]) -> Option<u64> {
        let form = loose_form(cells);
        let candidates = match self.listed.get(&form) {
            Some(positions) => positions.clone(),
            None => {
                let mut near = self.range_positions_near(cells)?;
                near.retain(|&position| loose_form_of(&self.value(position)) == form);
                near
            }
        };
        if let [only] = candidates[..] {
            return Some(only);
        }
        candidates.into_iter().min_by_key(|&position| inexact_cells(&self.value(position), cells))
    }

    fn range_positions_near(&self, cells: &[Cell]) -> Option<Vec<u64>> {
        let text = cells.first()?.text;
        let mut near = match self.values {
            Values::Listed(_) => return None,
            Values::Integers { from, step, .. } => {
                let steps = text.parse::<i128>().ok()?.checked_sub(from)?.checked_div(step)?;
                vec![u64::try_from(steps).ok()?]
            }
            Values::Floats { from, step, .. } => {
                // The values are rounded, which can move one nearer to its neighbour's place than to its own.
                let nearest = ((text.parse::<f64>().ok()? - from) / step).round() as u64;
                vec![nearest, nearest.saturating_sub(1), nearest.saturating_add(1)]
            }
        };
        near.retain(|&position| position < self.values.count());
        Some(near)
    }

    /// A value that is not among these, read with their types and order of keys; none if it has other keys.
    pub fn read_alike(&self, cells: &[Cell]) -> Option<Value> {
        if cells.is_empty() || cells.len() != self.examples.len() {
            return None;
        }
        let mut linked = Vec::new();
        for (key, examples) in &self.examples {
            let cell = cells.iter().find(|cell| cell.key == key.as_deref())?;
            let value = read_like(cell.text, examples);
            match key {
                Some(key) => linked.push((key.as_str(), value)),
                None => return Some(value),
            }
        }
        Some(Value::table(linked))
    }
}

fn inexact_cells(value: &Value, cells: &[Cell]) -> usize {
    let is_exact = |key, text: String| cells.iter().any(|cell| cell.key == key && cell.text == text);
    parts(value).into_iter().filter(|(key, part)| !is_exact(*key, part.cell())).count()
}

/// One text for all the cells, which a trip through a file and a spreadsheet does not change.
fn loose_form(cells: &[Cell]) -> String {
    let mut form = String::new();
    for cell in cells {
        form.push_str(cell.key.unwrap_or(""));
        form.push('=');
        form.push_str(&loose_text(cell.text));
        form.push('\0');
    }
    form
}

fn loose_text(text: &str) -> String {
    if text.trim().is_empty() {
        String::new()
    } else if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        canonical(text)
    }
}

fn loose_form_of(value: &Value) -> String {
    let texts = sorted_cells(value);
    let cells: Vec<Cell> = texts.iter().map(|(key, text)| Cell { key: *key, text }).collect();
    loose_form(&cells)
}

fn has_type_of(examples: &[Value], value: &Value) -> bool {
    examples.iter().any(|example| discriminant(example) == discriminant(value))
}

/// A cell does not say whether `2` is an integer, a float, a list or text, so the examples decide.
fn read_like(text: &str, examples: &[Value]) -> Value {
    let scalar = read_scalar(text);
    if !matches!(scalar, Value::Text(_)) && has_type_of(examples, &scalar) {
        return scalar;
    }
    for example in examples {
        match (example, &scalar) {
            (Value::Float(_), Value::Int(whole)) => return Value::Float(*whole as f64),
            (Value::List(items), _) => {
                let list: Vec<Value> = text.split('x').map(|item| read_like(item, items)).collect();
                if list.iter().all(|item| !matches!(item, Value::Text(_)) || has_type_of(items, item)) {
                    return Value::list(list);
                }
            }
            _ => {}
        }
    }
    let holds_text = examples.iter().any(|example| matches!(example, Value::Text(_)));
    if holds_text { text.into() } else { scalar }
}

/// The boolean or number that has this very cell, or else the text.
fn read_scalar(text: &str) -> Value {
    if let Ok(truth) = canonical(text).parse() {
        return Value::Bool(truth);
    }
    let integer = text.parse().ok().map(Value::Int);
    let float = text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
    match integer.or(float) {
        Some(number) if number.cell() == text => number,
        _ => text.into(),
    }
}
