//! Finds the point behind a row of results, from its axis cells.

mod lookup;
#[cfg(test)]
mod tests;

use super::filter::Origin;
use super::space::{Point, Space};
use crate::expr::Value;
use lookup::{Cell, Lookup};

/// What has become of the point that a row was measured at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Located {
    /// It has this index in the space and passes every filter, whatever its shard.
    InSweep(u64),
    /// Only the command line leaves it out, by `--where` or by `--set` on an axis.
    LeftOut,
    /// An axis does not list its value, which an earlier `--set` may have given. It can still be planned.
    Unlisted,
    /// The experiment file has other axes now, or filters it out.
    Gone,
}

/// The way back from a row's cells to a point of one space.
pub struct Locator<'a> {
    space: &'a Space,
    axes: Vec<AxisLookup>,
}

struct AxisLookup {
    present: Lookup,
    /// The file's own values, if `--set` replaced them.
    replaced: Option<Lookup>,
}

/// A point that is not gone, and why.
struct Found<'a> {
    point: Point<'a>,
    located: Located,
}

impl<'a> Locator<'a> {
    pub fn new(space: &'a Space) -> Self {
        let constants = space.constants();
        let mut axes = Vec::new();
        for (axis, values) in space.experiment.axes.iter().zip(&space.axes) {
            // The run never needs the values that it replaced, so a fault in them is no error.
            let replaced = axis.original().map(|own| Lookup::new(own.values(&constants).unwrap_or_default()));
            axes.push(AxisLookup { present: Lookup::new(values.clone()), replaced });
        }
        Self { space, axes }
    }

    /// `cells` are as [`Point::cells`] gives them, in any order, and perhaps as a spreadsheet saved them.
    pub fn locate(&self, cells: &[(String, String)]) -> Located {
        match self.find(cells) {
            Some(found) => found.located,
            None => Located::Gone,
        }
    }

    /// The point with the very values that a run would have had, unless it is gone.
    pub fn point(&self, cells: &[(String, String)]) -> Option<Point<'a>> {
        Some(self.find(cells)?.point)
    }

    fn find(&self, cells: &[(String, String)]) -> Option<Found<'a>> {
        if self.space.empty_axis().is_some() && cells.iter().all(|(_, cell)| cell.is_empty()) {
            return Some(Found { point: self.space.point(0), located: Located::InSweep(0) });
        }
        let mut values = Vec::new();
        let mut positions = Vec::new();
        let mut is_unlisted = false;
        for (axis, cells) in self.axes.iter().zip(self.cells_by_axis(cells)?) {
            if let Some(position) = axis.present.position(&cells) {
                values.push(axis.present.value(position));
                positions.push(position);
            } else {
                is_unlisted |= axis.replaced.is_none();
                values.push(axis.absent_value(&cells)?);
            }
        }
        let point = self.space.point_with(values);
        if !passes_all(&point, Origin::File) {
            return None;
        }
        let located = if is_unlisted {
            Located::Unlisted
        } else if positions.len() == self.axes.len() && passes_all(&point, Origin::CommandLine) {
            Located::InSweep(self.space.index_of(&positions))
        } else {
            Located::LeftOut
        };
        Some(Found { point, located })
    }

    /// The cells of each axis, in the order of their keys; none if a column belongs to no axis.
    fn cells_by_axis<'row>(&self, cells: &'row [(String, String)]) -> Option<Vec<Vec<Cell<'row>>>> {
        let mut by_axis = vec![Vec::new(); self.axes.len()];
        for (column, text) in cells {
            let (axis, key) = match column.split_once('.') {
                Some((axis, key)) => (axis, Some(key)),
                None => (column.as_str(), None),
            };
            let slot = self.space.experiment.slots.get_index_of(axis)?;
            by_axis.get_mut(slot)?.push(Cell { key, text });
        }
        for cells in &mut by_axis {
            cells.sort_by_key(|cell| cell.key);
        }
        Some(by_axis)
    }
}

impl AxisLookup {
    /// The value behind cells that the axis does not have now.
    fn absent_value(&self, cells: &[Cell]) -> Option<Value> {
        let Some(own) = &self.replaced else { return self.present.read_alike(cells) };
        match own.position(cells) {
            Some(position) => Some(own.value(position)),
            None => self.present.read_alike(cells).or_else(|| own.read_alike(cells)),
        }
    }
}

/// A filter that cannot be evaluated is not passed.
fn passes_all(point: &Point, origin: Origin) -> bool {
    let mut filters = point.space.experiment.filters.iter().filter(|filter| filter.origin == origin);
    filters.all(|filter| filter.condition.truth(point).unwrap_or(false))
}
