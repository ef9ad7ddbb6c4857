//! `[metrics]`: the user's own columns, computed from the runner's and from the point's buffers.

use crate::experiment::Point;
use crate::expr::{Expr, Layered, Names, Value};
use crate::results::{Cell, Cells};
use crate::support::error::{Error, Result};

/// The metrics of one point. One that cannot be computed leaves a note in place of its cell; the timing still stands.
#[derive(Debug, Default)]
pub struct Metrics {
    pub cells: Vec<(String, Cell)>,
    pub notes: Vec<String>,
}

/// Fails only if the point is to be tried again.
pub fn compute(
    point: &Point,
    cells: &Cells,
    pass_ms: &[(String, f64)],
    buffers: Vec<(String, Value)>,
) -> Result<Metrics> {
    let mut metrics = Metrics::default();
    let measured = Measured::new(cells, pass_ms);
    // A metric sees the earlier ones first, then the buffers, the point and the runner's columns.
    let mut own = buffers;
    for (name, metric) in &point.space.experiment.metrics {
        match evaluate(metric, &Layered(&Layered(&own, point), &measured)) {
            Ok(value) => {
                metrics.cells.push((name.clone(), cell_of(&value)));
                own.insert(0, (name.clone(), value));
            }
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => metrics.notes.push(format!("no `{name}`: {error}")),
        }
    }
    Ok(metrics)
}

fn evaluate(metric: &Expr, names: &dyn Names) -> Result<Value> {
    let value = metric.eval(names)?;
    match value {
        Value::Float(number) if !number.is_finite() => Err(value.mismatch("a finite number")),
        Value::Buffer(_) => Err(value.mismatch("one value")),
        _ => Ok(value),
    }
}

/// The runner's columns and the passes' times: each by its name, and all in the table `result`.
struct Measured(Vec<(String, Value)>);

impl Measured {
    fn new(cells: &Cells, pass_ms: &[(String, f64)]) -> Self {
        let mut columns: Vec<(String, Value)> =
            cells.iter().map(|(column, cell)| (column.name().into(), value_of(cell))).collect();
        for (name, milliseconds) in pass_ms {
            columns.push((format!("{name}_ms"), Value::Float(*milliseconds)));
        }
        columns.push(("result".into(), Value::Table(columns.clone().into())));
        Self(columns)
    }
}

impl Names for Measured {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        let found = Names::get(&self.0, name);
        Some(found.unwrap_or_else(|| Err(Error::invalid(format!("`{name}` was not measured")))))
    }
}

pub fn cell_of(value: &Value) -> Cell {
    match value {
        Value::Int(integer) => Cell::Integer(*integer),
        Value::Float(number) => Cell::from(*number),
        other => Cell::Text(other.cell()),
    }
}

fn value_of(cell: &Cell) -> Value {
    match cell {
        Cell::Integer(integer) => Value::Int(*integer),
        // As the CSV shows it, so that a count can be an index or an operand of `&`.
        Cell::Number(number) if *number == (*number as i128) as f64 => Value::Int(*number as i128),
        Cell::Number(number) => Value::Float(*number),
        other => other.spelt().as_str().into(),
    }
}
