//! `runner compile` in a worker: builds pipelines, and says what the driver made of them. Nothing is dispatched.

use super::events::send;
use super::prepare::{Prepared, Preparer, ReadyJob};
use super::program_cells;
use crate::audit::{Demand, occupancy};
use crate::device::Device;
use crate::device::statistics::{Figure, Statistic, Statistics};
use crate::experiment::Point;
use crate::plan::{Job, Launch};
use crate::protocol::{Event, Outcome, Task};
use crate::results::{Cell, Cells, Column, DRIVER_PREFIX};
use crate::support::text::joined;
use crate::vulkan::{Gpu, Pipeline};
use indexmap::IndexMap;
use rayon::prelude::*;
use std::sync::Arc;

/// What a point with several programs tells of each.
const OF_EACH_PROGRAM: [Column; 4] = [Column::Registers, Column::SpillBytes, Column::BinaryBytes, Column::OccupancyPct];

/// Sends an outcome for each task, numbered from `first`.
pub fn compile(preparer: &Preparer, gpu: &Arc<Gpu>, first: usize, tasks: &[Task]) {
    let build = |task: &Task| {
        send(&Event::Preparing);
        let mut prepared = preparer.plan(preparer.spaces[task.experiment].point(task.index));
        if let Ok(work) = &mut prepared.work {
            work.references.clear();
        }
        preparer.with_pipelines(gpu, prepared)
    };
    // Entering rayon's pool gives even a lone point one of its large stacks.
    let all: Vec<Prepared> = rayon::scope(|_| tasks.par_iter().with_max_len(1).map(build).collect());
    preparer.report_reads();
    for (task, Prepared { point, id, work }) in (first..).zip(all) {
        let outcome = match work {
            Ok(work) => Outcome { id: Some(id), ..outcome_of(&point, &work) },
            Err(error) => Outcome::failed(Some(id), &error),
        };
        send(&Event::Finished { task, outcome: Box::new(outcome) });
    }
}

fn outcome_of(point: &Point, ReadyJob { job, pipelines, .. }: &ReadyJob) -> Outcome {
    let device = &point.space.device;
    let pipeline_of = |launch: &Launch| &*pipelines[&job.pipeline_key(launch)];
    let mut outcome = Outcome { cells: program_cells::of_building(job, pipelines), ..Outcome::default() };
    let Some(leading) = job.leading_launch() else {
        outcome.notes.push("no timed pass has a shader".into());
        return outcome;
    };
    outcome.cells.extend(cells_of(job, leading, pipeline_of(leading), device));
    let Statistics { all: told, subgroup_size, least_subgroup_size, .. } = &pipeline_of(leading).statistics;
    if let Some(least) = least_subgroup_size.filter(|least| Some(*least) != *subgroup_size) {
        outcome.notes.push(format!("the driver built variants from {least} lanes up; these figures are the widest's"));
    }
    if told.is_empty() {
        outcome.notes.push("the driver gives no statistics; `runner devices --targets` lists some that do".into());
    }
    outcome.metrics.extend(told.iter().map(driver_cell));

    let mut programs = IndexMap::new();
    for pass in job.timed() {
        let name = point.space.experiment.passes[pass.position].name.clone();
        let name = name.unwrap_or_else(|| format!("kernel{}", pass.position + 1));
        for launch in pass.launches() {
            programs.entry(job.pipeline_key(launch)).or_insert((name.clone(), launch));
        }
    }
    if programs.len() > 1 {
        outcome.metrics.extend(of_each_pass(
            programs.into_values().map(|(name, launch)| (name, cells_of(job, launch, pipeline_of(launch), device))),
        ));
    }
    outcome
}

/// Such as `second.registers`. A pass with several programs gives the worst of each figure.
fn of_each_pass(programs: impl Iterator<Item = (String, Cells)>) -> Vec<(String, Cell)> {
    let mut worst = IndexMap::<String, f64>::new();
    for (name, cells) in programs {
        for (column, cell) in cells.iter().filter(|(column, _)| OF_EACH_PROGRAM.contains(column)) {
            let Ok(figure) = cell.spelt().parse::<f64>() else { continue };
            let known = worst.entry(format!("{name}.{}", column.name())).or_insert(figure);
            *known = if column == Column::OccupancyPct { known.min(figure) } else { known.max(figure) };
        }
    }
    worst.into_iter().map(|(heading, figure)| (heading, figure.into())).collect()
}

fn cells_of(job: &Job, launch: &Launch, pipeline: &Pipeline, device: &Device) -> Cells {
    let mut cells = program_cells::of_launch(launch, &pipeline.statistics, device);
    cells.set(Column::SpillBytes, pipeline.statistics.spill_bytes);
    // A draw has no workgroups to fit on a core.
    if launch.program.is_compute()
        && let Some(occupancy) =
            occupancy(device, &Demand::of(launch, &job.settings, [1; 3], &pipeline.statistics, device))
    {
        cells.set(Column::OccupancyPct, occupancy.percent);
        cells.set(Column::ResidentGroups, occupancy.groups_per_core);
        cells.set(Column::OccupancyLimit, occupancy.limit.name());
    }
    cells
}

/// `Subgroups per SIMD` goes under `driver.subgroups_per_simd`.
fn driver_cell(statistic: &Statistic) -> (String, Cell) {
    let name = statistic.name.to_lowercase();
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let cell = match statistic.figure {
        // A spreadsheet would round a hash.
        Figure::Count(count) if name.contains("hash") => Cell::Text(format!("{count:#x}")),
        Figure::Count(count) => Cell::Integer(count),
        Figure::Fraction(fraction) => fraction.into(),
    };
    (format!("{DRIVER_PREFIX}{}", joined(words, "_")), cell)
}
