//! One experiment on one device, and which of its points a run wants.

use super::rows::Origin;
use crate::experiment::{ResourceKind, Selected, Shard, Space};
use crate::results::{Column, Header, Row};
use crate::support::error::Result;
use crate::support::text::printable;

/// What a run measures on one device.
pub struct Target<'a> {
    pub space: &'a Space,
    /// None for a search, whose space is too large to count.
    pub sweep: Option<Extent>,
}

/// How many points a sweep has.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub shard: Option<Shard>,
    /// Those that pass the filters.
    pub all: u64,
    pub in_shard: u64,
}

impl<'a> Target<'a> {
    /// Goes through every filter, so that a faulty one is found before anything is written.
    pub fn swept(space: &'a Space, shard: Option<Shard>) -> Result<Self> {
        let mut extent = Extent { shard, all: 0, in_shard: 0 };
        for selected in space.selected(shard) {
            extent.all += 1;
            extent.in_shard += u64::from(selected?.in_shard);
        }
        Ok(Self { space, sweep: Some(extent) })
    }

    pub fn searched(space: &'a Space) -> Result<Self> {
        // A faulty filter would otherwise pass for a space with no points.
        space.point(0).passes_filters()?;
        Ok(Self { space, sweep: None })
    }

    pub fn title(&self) -> String {
        printable(&format!("{} on {}", self.space.experiment.name, self.space.device.title()))
    }

    /// The points of a sweep, in and out of its shard; none for a search.
    pub fn selected(&self) -> impl Iterator<Item = Selected> {
        self.sweep.into_iter().flat_map(|extent| self.space.selected(extent.shard)).flatten()
    }

    pub fn has_images(&self) -> bool {
        self.space.experiment.resources.iter().any(|resource| resource.kind != ResourceKind::Buffer)
    }

    pub fn has_no_point(&self) -> bool {
        self.sweep.is_some_and(|extent| extent.all == 0)
    }

    pub fn has_empty_shard(&self) -> bool {
        self.sweep.is_some_and(|extent| extent.in_shard == 0)
    }

    /// A search has no order of its own, so its points are numbered by their place in the whole space.
    pub fn searched_point(index: u64) -> Selected {
        Selected { index, number: index + 1, in_shard: true }
    }

    /// The index of the point with this `point_number`.
    pub fn index_of(&self, number: u64) -> Option<u64> {
        match self.sweep {
            Some(_) => self.selected().find(|point| point.number == number).map(|point| point.index),
            None => number.checked_sub(1),
        }
    }

    pub fn blank_row(&self, point: Selected, origin: &Origin, header: &Header) -> Row {
        let mut row = origin.row(header, &self.space.point(point.index));
        self.number(&mut row, point);
        row
    }

    pub fn number(&self, row: &mut Row, point: Selected) {
        row.set(Column::PointNumber, point.number);
        row.set(Column::PointCount, self.sweep.map(|extent| extent.all));
    }

    pub fn owns(&self, row: &Row) -> bool {
        row.text(Column::Experiment) == self.space.experiment.name && row.text(Column::Device) == self.space.device.name
    }
}
