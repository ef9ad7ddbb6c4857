//! The cells that say what was dispatched.

use super::allocated::AllocatedPoint;
use crate::results::{Cells, Column, Sizing};
use crate::worker::program_cells;

pub fn of(allocated: &AllocatedPoint, auto: [u32; 3]) -> Cells {
    let mut cells = program_cells::of_building(&allocated.job, allocated.pipelines);
    cells.set(Column::Sizing, if allocated.job.is_auto() { Sizing::Auto } else { Sizing::Fixed });
    let Some(launch) = allocated.job.leading_launch() else { return cells };
    if let Some([x, y, z]) = launch.groups(auto) {
        cells.set(Column::GroupsX, x);
        cells.set(Column::GroupsY, y);
        cells.set(Column::GroupsZ, z);
    }
    cells.set(Column::Invocations, launch.invocations(auto));
    cells.extend(program_cells::of_launch(launch, &allocated.statistics_of(launch), allocated.device()));
    cells
}
