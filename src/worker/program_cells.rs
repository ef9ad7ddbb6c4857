//! The cells that say what a job's shaders came to, and what they cost to build.

use crate::device::Device;
use crate::device::statistics::Statistics;
use crate::plan::{Job, Launch};
use crate::results::{Cells, Column};
use crate::support::text::joined;
use crate::vulkan::Pipelines;
use indexmap::IndexSet;

/// Takes the costs of building, which only the first point to use a shader reports.
pub fn of_building(job: &Job, pipelines: &Pipelines) -> Cells {
    let mut compile_ms = None;
    let mut pipeline_ms = None;
    let mut compilers = IndexSet::new();
    for launch in job.launches() {
        compilers.insert(launch.program.module.compiler());
        if let Some(cost) = launch.program.module.compile_ms.take() {
            *compile_ms.get_or_insert(0.0) += cost;
        }
        if let Some(pipeline) = pipelines.get(&job.pipeline_key(launch))
            && let Some(cost) = pipeline.creation_ms.take()
        {
            *pipeline_ms.get_or_insert(0.0) += cost;
        }
    }
    let mut cells = Cells::default();
    cells.set(Column::Compiler, joined(compilers, ", "));
    cells.set(Column::CompileMs, compile_ms);
    cells.set(Column::PipelineMs, pipeline_ms);
    cells
}

pub fn of_launch(launch: &Launch, statistics: &Statistics, device: &Device) -> Cells {
    let mut cells = Cells::default();
    if launch.program.is_compute() {
        let [x, y, z] = launch.interface.workgroup;
        cells.set(Column::WorkgroupX, x);
        cells.set(Column::WorkgroupY, y);
        cells.set(Column::WorkgroupZ, z);
        cells.set(Column::SharedBytes, launch.interface.shared_bytes);
    }
    cells.set(Column::SubgroupSize, statistics.subgroup_size.unwrap_or(launch.subgroup_size(device)));
    cells.set(Column::Registers, statistics.registers);
    cells.set(Column::BinaryBytes, statistics.binary_bytes);
    cells
}
