//! The cells that traffic fills, in results and in the file of `--lines`.

use super::amounts::{Amounts, SECTOR_BYTES};
use super::{LineTraffic, Traffic};
use crate::results::{Cells, Column};
use crate::shader::Location;
use crate::shader::instrument::trace::{AccessKind, Space};

/// How well some traced accesses suit the memory. Each is none where there is no such access.
#[derive(Debug, PartialEq)]
pub struct Ratios {
    pub coalescing_pct: Option<f64>,
    pub bank_ways: Option<f64>,
    pub atomic_ways: Option<f64>,
}

impl Ratios {
    pub fn of(lines: &[LineTraffic]) -> Self {
        let mut buffers = Amounts::default();
        let mut shared = Amounts::default();
        let mut atomics = Amounts::default();
        for line in lines {
            match line.space {
                Space::Buffer => buffers.add(&line.traced, 1.0),
                Space::Shared => shared.add(&line.traced, 1.0),
            }
            if line.kind == AccessKind::Atomic {
                atomics.add(&line.traced, 1.0);
            }
        }
        let ratio = |amount: f64, whole: f64| (whole > 0.0).then(|| amount / whole);
        Self {
            coalescing_pct: ratio(100.0 * buffers.distinct_bytes, buffers.sectors * SECTOR_BYTES as f64),
            bank_ways: ratio(shared.passes, shared.fewest_passes),
            atomic_ways: ratio(atomics.serial_steps, atomics.requests),
        }
    }
}

impl Traffic {
    /// The sum of all lines with accesses of one kind.
    pub fn total(&self, space: Space, kind: AccessKind) -> Amounts {
        let mut total = Amounts::default();
        for line in self.lines.iter().filter(|line| (line.space, line.kind) == (space, kind)) {
            total.add(&line.amounts, 1.0);
        }
        total
    }

    pub fn cells(&self) -> Cells {
        let mut cells = Cells::default();
        let ratios = Ratios::of(&self.lines);
        cells.set(Column::CoalescingPct, ratios.coalescing_pct);
        cells.set(Column::BankWays, ratios.bank_ways);
        cells.set(Column::AtomicWays, ratios.atomic_ways);
        // A sum of only some accesses would pass for the whole.
        if self.left_out.is_none() {
            cells.set(Column::SectorsLoaded, self.total(Space::Buffer, AccessKind::Load).sectors.round());
            cells.set(Column::SectorsStored, self.total(Space::Buffer, AccessKind::Store).sectors.round());
            cells.set(Column::SharedLoadPasses, self.total(Space::Shared, AccessKind::Load).passes.round());
            cells.set(Column::SharedStorePasses, self.total(Space::Shared, AccessKind::Store).passes.round());
        }
        cells
    }

    pub fn cells_of_line(&self, location: &Location) -> Cells {
        let start = self.lines.partition_point(|line| line.location.as_ref() < Some(location));
        let end = self.lines.partition_point(|line| line.location.as_ref() <= Some(location));
        let ratios = Ratios::of(&self.lines[start..end]);
        let mut cells = Cells::default();
        cells.set(Column::LineCoalescingPct, ratios.coalescing_pct);
        cells.set(Column::LineBankWays, ratios.bank_ways);
        cells.set(Column::LineAtomicWays, ratios.atomic_ways);
        cells
    }
}
