//! The cells of a timed point.

use crate::experiment::{DeclaredWork, Point};
use crate::expr::{Layered, Names, Value};
use crate::measure::Measurement;
use crate::plan::{Job, Resource};
use crate::protocol::Outcome;
use crate::support::error::{Error, Result};
use crate::support::stats::median;
use crate::support::text::decimal;
use crate::vulkan::{Direction, LoadedJob, Pipelines};
use std::time::Instant;

pub const RATES: [&str; 3] = ["gflops", "gops", "gb_per_s"];
const DIGITS: i32 = 6;

impl Outcome {
    pub fn set(&mut self, column: &str, cell: impl ToString) {
        self.cells.push((column.into(), cell.to_string()));
    }

    pub fn set_number(&mut self, column: &str, value: Option<f64>) {
        value.into_iter().for_each(|value| self.set(column, decimal(value, DIGITS)));
    }

    /// What was dispatched, and what it cost to build.
    pub fn describe_job(&mut self, job: &Job, pipelines: &Pipelines, auto: [u32; 3], device: &crate::device::Device) {
        let pipeline_of = |launch: &crate::plan::Launch| pipelines.get(&launch.program.key());
        let total = |costs: &mut dyn Iterator<Item = Option<f64>>| costs.flatten().reduce(|sum, cost| sum + cost);
        self.set_number("compile_ms", total(&mut job.launches().map(|launch| launch.program.module.compile_ms.take())));
        self.set_number(
            "pipeline_ms",
            total(&mut job.launches().map(|launch| pipeline_of(launch)?.creation_ms.take())),
        );
        self.set("sizing", if job.is_auto() { "auto" } else { "fixed" });
        let Some(launch) = job.timed_launches().next() else { return };
        if let Some(groups) = launch.groups(auto) {
            for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
                self.set(&format!("workgroup_{name}"), launch.interface.workgroup[axis]);
                self.set(&format!("groups_{name}"), groups[axis]);
            }
            self.set("shared_bytes", launch.interface.shared_bytes);
        }
        self.set("invocations", launch.invocations(auto));
        self.set("subgroup_size", launch.subgroup_size(device));
        for (column, value) in pipeline_of(launch)
            .into_iter()
            .flat_map(|pipeline| [("registers", pipeline.registers), ("binary_bytes", pipeline.binary_bytes)])
        {
            self.set_number(column, value.map(|value| value as f64));
        }
    }

    pub fn describe_time(&mut self, measurement: &Measurement, work: &DeclaredWork<Value>, point: &Point) {
        let (time, samples) = (measurement.time, measurement.samples);
        for (column, value) in [
            ("time_ms", time.median),
            ("time_low_ms", time.low),
            ("time_high_ms", time.high),
            ("time_min_ms", time.min),
        ] {
            self.set_number(column, Some(value));
        }
        self.set("noise_pct", decimal(time.noise_pct, 3));
        self.set("samples", samples.times().len());
        self.set_number("host_ms", median(&samples.host_ms));
        self.set_number("overhead_ms", samples.overhead_ms());
        for (kind, amount) in work {
            amount.iter().for_each(|amount| self.set(kind.key(), amount.cell()));
            self.set_number(RATES[kind as usize], measurement.work[kind].map(|amount| amount / time.median / 1e6));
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
        named.into_iter().for_each(|(name, pass_ms)| self.set_number(&format!("{name}_ms"), Some(pass_ms)));
    }

    /// Last of all, as an upload overwrites the data.
    pub fn time_transfers(&mut self, loaded: &mut LoadedJob) -> Result<()> {
        const MOST_SAMPLES: usize = 9;
        let (job, mut host) = (loaded.job, Vec::new());
        for (column, direction) in [("download_ms", Direction::Download), ("upload_ms", Direction::Upload)] {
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
            self.set_number(column, median(&times));
        }
        Ok(())
    }

    /// A metric that cannot be computed leaves its cell empty and a note; the timing still stands.
    pub fn compute_metrics(&mut self, point: &Point, buffers: Vec<(String, Value)>) {
        let value_of =
            |cell: &str| cell.parse().map(Value::Int).or(cell.parse().map(Value::Float)).unwrap_or(cell.into());
        let own: Vec<(String, Value)> =
            self.cells.iter().map(|(column, cell)| (column.clone(), value_of(cell))).collect();
        let mut columns = own.clone();
        columns.push(("result".into(), Value::Table(own.into())));
        let mut earlier = buffers;
        for (name, metric) in &point.space.experiment.metrics {
            let (user, measured) = (Layered(&earlier, point), Measured(&columns));
            let names = Layered(&user, &measured);
            let cell = metric.eval(&names).and_then(|value| match &value {
                Value::Float(number) if !number.is_finite() => Err(value.mismatch("a finite number")),
                Value::Float(number) => Ok((decimal(*number, DIGITS), value)),
                Value::Buffer(_) => Err(value.mismatch("one value")),
                _ => Ok((value.cell(), value)),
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
