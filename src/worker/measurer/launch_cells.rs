//! The cells that say what was dispatched, and what it cost to build.

use super::allocated::AllocatedPoint;
use crate::plan::Launch;
use crate::results::{Cells, Column, Sizing};
use crate::support::text::joined;
use indexmap::IndexSet;

/// Takes the costs of building, which only the first point to use a shader reports.
pub fn of(allocated: &AllocatedPoint, auto: [u32; 3]) -> Cells {
    let mut compile_ms = None;
    let mut pipeline_ms = None;
    let mut compilers = IndexSet::new();
    for launch in allocated.job.launches() {
        compilers.insert(launch.program.module.compiler());
        if let Some(cost) = launch.program.module.compile_ms.take() {
            *compile_ms.get_or_insert(0.0) += cost;
        }
        if let Some(pipeline) = allocated.pipeline_of(launch)
            && let Some(cost) = pipeline.creation_ms.take()
        {
            *pipeline_ms.get_or_insert(0.0) += cost;
        }
    }
    let mut cells = Cells::default();
    cells.set(Column::Compiler, joined(compilers, ", "));
    cells.set(Column::CompileMs, compile_ms);
    cells.set(Column::PipelineMs, pipeline_ms);
    cells.set(Column::Sizing, if allocated.job.is_auto() { Sizing::Auto } else { Sizing::Fixed });
    if let Some(leading) = allocated.job.leading_launch() {
        cells.extend(of_launch(allocated, leading, auto));
    }
    cells
}

fn of_launch(allocated: &AllocatedPoint, launch: &Launch, auto: [u32; 3]) -> Cells {
    let mut cells = Cells::default();
    if let Some([x, y, z]) = launch.groups(auto) {
        cells.set(Column::GroupsX, x);
        cells.set(Column::GroupsY, y);
        cells.set(Column::GroupsZ, z);
        let [x, y, z] = launch.interface.workgroup;
        cells.set(Column::WorkgroupX, x);
        cells.set(Column::WorkgroupY, y);
        cells.set(Column::WorkgroupZ, z);
        cells.set(Column::SharedBytes, launch.interface.shared_bytes);
    }
    cells.set(Column::Invocations, launch.invocations(auto));
    cells.set(Column::SubgroupSize, launch.subgroup_size(allocated.device()));
    if let Some(pipeline) = allocated.pipeline_of(launch) {
        cells.set(Column::Registers, pipeline.statistics.registers);
        cells.set(Column::BinaryBytes, pipeline.statistics.binary_bytes);
    }
    cells
}
