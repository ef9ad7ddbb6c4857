//! The cells of a timed point.

use crate::experiment::{DeclaredWork, Point};
use crate::expr::{Layered, Names, Value};
use crate::measure::Measurement;
use crate::plan::{Job, Resource};
use crate::protocol::Outcome;
use crate::results::{Cell, Column, Sizing};
use crate::support::error::{Error, Result};
use crate::support::stats::median;
use crate::vulkan::{Direction, LoadedJob, Pipelines};
use std::time::Instant;

impl Outcome {
    /// What was dispatched, and what it cost to build.
    pub fn describe_job(&mut self, job: &Job, pipelines: &Pipelines, auto: [u32; 3], device: &crate::device::Device) {
        let pipeline_of = |launch: &crate::plan::Launch| pipelines.get(&launch.program.key());
        let total = |costs: &mut dyn Iterator<Item = Option<f64>>| costs.flatten().reduce(|sum, cost| sum + cost);
        self.cells
            .set(Column::CompileMs, total(&mut job.launches().map(|launch| launch.program.module.compile_ms.take())));
        self.cells
            .set(Column::PipelineMs, total(&mut job.launches().map(|launch| pipeline_of(launch)?.creation_ms.take())));
        self.cells.set(Column::Sizing, if job.is_auto() { Sizing::Auto } else { Sizing::Fixed });
        let Some(launch) = job.timed_launches().next() else { return };
        if let Some(groups) = launch.groups(auto) {
            for (column, size) in
                [Column::WorkgroupX, Column::WorkgroupY, Column::WorkgroupZ].into_iter().zip(launch.interface.workgroup)
            {
                self.cells.set(column, size);
            }
            for (column, count) in [Column::GroupsX, Column::GroupsY, Column::GroupsZ].into_iter().zip(groups) {
                self.cells.set(column, count);
            }
            self.cells.set(Column::SharedBytes, launch.interface.shared_bytes);
        }
        self.cells.set(Column::Invocations, launch.invocations(auto));
        self.cells.set(Column::SubgroupSize, launch.subgroup_size(device));
        for (column, value) in pipeline_of(launch).into_iter().flat_map(|pipeline| {
            [(Column::Registers, pipeline.registers), (Column::BinaryBytes, pipeline.binary_bytes)]
        }) {
            self.cells.set(column, value);
        }
    }

    pub fn describe_time(&mut self, measurement: &Measurement, work: &DeclaredWork<Value>, point: &Point) {
        let (time, samples) = (measurement.time, measurement.samples);
        for (column, value) in [
            (Column::TimeMs, time.median),
            (Column::TimeLowMs, time.low),
            (Column::TimeHighMs, time.high),
            (Column::TimeMinMs, time.min),
        ] {
            self.cells.set(column, Some(value));
        }
        self.cells.set(Column::NoisePct, time.noise_pct);
        self.cells.set(Column::Samples, samples.times().len());
        self.cells.set(Column::HostMs, median(&samples.host_ms));
        self.cells.set(Column::OverheadMs, samples.overhead_ms());
        for (kind, amount) in work {
            self.cells.set(kind.amount_column(), amount.as_ref().map(cell_of));
            self.cells.set(kind.rate_column(), measurement.work[kind].map(|amount| amount / time.median / 1e6));
        }
        // Passes that share a name share its column.
        let mut named = indexmap::IndexMap::<&String, f64>::new();
        for (position, pass) in measurement.job.passes.iter().enumerate().filter(|(_, pass)| pass.timed) {
            if let Some((name, pass_ms)) =
                point.space.experiment.passes[pass.position].name.as_ref().zip(samples.pass_ms(position))
            {
                *named.entry(name).or_default() += pass_ms;
            }
        }
        self.pass_ms = named.into_iter().map(|(name, pass_ms)| (name.clone(), pass_ms)).collect();
    }

    /// Last of all, as an upload overwrites the data.
    pub fn time_transfers(&mut self, loaded: &mut LoadedJob) -> Result<()> {
        const MOST_SAMPLES: usize = 9;
        let (job, mut host) = (loaded.job, Vec::new());
        for (column, direction) in [(Column::DownloadMs, Direction::Download), (Column::UploadMs, Direction::Upload)] {
            let is_wanted =
                |resource: &Resource| if direction == Direction::Upload { resource.upload } else { resource.download };
            let positions: Vec<usize> =
                (0..job.resources.len()).filter(|position| is_wanted(&job.resources[*position])).collect();
            let (started, mut times) = (Instant::now(), Vec::new());
            while !positions.is_empty()
                && times.len() < MOST_SAMPLES
                && (times.len() < 3 || started.elapsed().as_secs_f64() < job.settings.max_time_s)
            {
                times.push(
                    positions
                        .iter()
                        .map(|position| loaded.transfer_ms(*position, direction, &mut host))
                        .sum::<Result<f64>>()?,
                );
            }
            self.cells.set(column, median(&times));
        }
        Ok(())
    }

    /// A metric that cannot be computed leaves its cell empty and a note; the timing still stands.
    pub fn compute_metrics(&mut self, point: &Point, buffers: Vec<(String, Value)>) {
        let mut own: Vec<(String, Value)> =
            self.cells.iter().map(|(column, cell)| (column.name().into(), value_of(cell))).collect();
        own.extend(self.pass_ms.iter().map(|(name, pass_ms)| (format!("{name}_ms"), Value::Float(*pass_ms))));
        let mut columns = own.clone();
        columns.push(("result".into(), Value::Table(own.into())));
        let mut earlier = buffers;
        for (name, metric) in &point.space.experiment.metrics {
            let (user, measured) = (Layered(&earlier, point), Measured(&columns));
            let names = Layered(&user, &measured);
            let cell = metric.eval(&names).and_then(|value| match &value {
                Value::Float(number) if !number.is_finite() => Err(value.mismatch("a finite number")),
                Value::Buffer(_) => Err(value.mismatch("one value")),
                _ => Ok((cell_of(&value), value)),
            });
            match cell {
                Ok((cell, value)) => {
                    self.metrics.push((name.clone(), cell));
                    earlier.insert(0, (name.clone(), value));
                }
                Err(error) => self.notes.push(format!("no `{name}`: {error}")),
            }
        }
    }
}

struct Measured<'a>(&'a Vec<(String, Value)>);

impl Names for Measured<'_> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        Names::get(self.0, name).or_else(|| Some(Err(Error::invalid(format!("`{name}` was not measured")))))
    }
}

fn cell_of(value: &Value) -> Cell {
    match value {
        Value::Int(integer) => Cell::Integer(*integer),
        Value::Float(number) => Cell::from(*number),
        other => Cell::Text(other.cell()),
    }
}

fn value_of(cell: &Cell) -> Value {
    match cell {
        Cell::Integer(integer) => Value::Int(*integer),
        Cell::Number(number) => Value::Float(*number),
        other => other.spelt().as_str().into(),
    }
}
