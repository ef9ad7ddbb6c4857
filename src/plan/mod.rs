//! From a point to a job, or to the reason why it cannot run. Nothing here touches a device.

mod bind;
mod inputs;
mod job;
mod launch;
mod limits;
mod resources;
#[cfg(test)]
mod tests;

use crate::experiment::{self, Body, DeclaredWork, Expected, Init, Point, WorkKind};
use crate::expr::{Expr, Layered, Names, Operator, Value, binary};
use crate::shader::{Request, Type};
use crate::support::digest::Digest;
use crate::support::encoding::{Encoder, stable_digest};
use crate::support::error::{Error, Kind, Result, choose};
pub use inputs::Inputs;
pub use job::*;
pub use limits::{check_launch, check_module};
pub use resources::file_contents;
use std::sync::Arc;

const MOST_DISPATCHES: u64 = 100_000;

pub struct Plan {
    /// Covers all that was evaluated, so a point that failed has one too.
    pub identity: Digest,
    pub job: Result<Job>,
    /// The shader that did not compile, if that is what stopped the point.
    pub rejected: Option<Request>,
}

pub fn plan(point: &Point, inputs: &Inputs) -> Plan {
    let mut planner = Planner {
        point,
        inputs,
        identity: Encoder::default(),
        resources: Vec::new(),
        blocks: Vec::new(),
        rejected: None,
    };
    planner.identity.put(&point.axis_values().collect::<Vec<_>>());
    let job = planner.job();
    planner.identity.put(&job.as_ref().err().map(failure_tag));
    Plan { identity: planner.identity.digest(), job, rejected: planner.rejected }
}

/// What stands for a failure in the point's identity.
fn failure_tag(error: &Error) -> u8 {
    match error.kind() {
        Kind::Invalid => 0,
        Kind::Unsupported => 1,
        Kind::Compile => 2,
        _ => 5,
    }
}

struct Planner<'a> {
    point: &'a Point<'a>,
    inputs: &'a Inputs,
    identity: Encoder,
    resources: Vec<Resource>,
    /// Each block that is bound, with the position of its buffer.
    blocks: Vec<(usize, Arc<Type>)>,
    rejected: Option<Request>,
}

impl Planner<'_> {
    /// For an expression that is evaluated later: its form, and the values that it will use.
    fn identify_later(&mut self, expr: &Expr) {
        let used: Vec<_> = expr.uses.names.iter().map(|name| self.point.get(name).and_then(Result::ok)).collect();
        self.identity.put(&(expr, used));
    }

    fn touch(&mut self, position: usize, writes: bool, timed: bool) {
        let resource = &mut self.resources[position];
        resource.written |= writes;
        resource.written_in_set_up |= writes && !timed;
        resource.in_working_set |= timed;
    }

    fn job(&mut self) -> Result<Job> {
        let (point, inputs) = (self.point, self.inputs);
        let (experiment, device) = (&point.space.experiment, &point.space.device);
        point.check_requirements()?;
        if experiment.uses_addresses {
            limits::need("bufferDeviceAddress", device)?;
        }
        let settings = settings(&experiment.measure, point)?;
        self.identity.put(&settings);
        for written in &experiment.resources {
            self.resources.push(resources::resolve(written, point, inputs).map_err(|error| error.at(&written.place))?);
        }
        self.identity.put(&stable_digest(&self.resources));
        let mut passes = Vec::new();
        for (position, written) in experiment.passes.iter().enumerate() {
            passes.extend(self.pass(position, written).map_err(|error| blame(error, written))?);
        }
        if !passes.iter().any(|pass| pass.timed) {
            return Err(Error::invalid("the point has no timed pass")
                .help("check `when`, `repeat` and `timed`")
                .at(&experiment.passes[0].place));
        }
        for (position, written) in experiment.resources.iter().enumerate() {
            self.complete(position, written).map_err(|error| error.at(&written.place))?;
        }
        for check in &experiment.checks {
            self.identity.put(check);
            check.expressions().for_each(|expr| self.identify_later(expr));
            if let Expected::File(path) = &check.expected {
                let position = bind::position_of(&check.resource, &self.resources)?;
                let resource = &mut self.resources[position];
                let file = inputs.data_file(path, point, resource.image().map(|image| &image.format))?;
                self.identity.put(&file.digest);
                resource.expected_file = Some(file);
            }
        }
        for (name, metric) in &experiment.metrics {
            self.identity.put(name);
            self.identify_later(metric);
        }
        let job = Job { resources: std::mem::take(&mut self.resources), passes, settings };
        limits::check_resources(&job, device)?;
        work(point, &job, [1; 3])?;
        Ok(job)
    }

    fn pass(&mut self, position: usize, written: &experiment::Pass) -> Result<Option<Pass>> {
        let point = self.point;
        if !flag(&written.when, point, true)? {
            return Ok(None);
        }
        let within_limit = |repeat: &Value| match repeat.count(0)? {
            count if count > MOST_DISPATCHES => Err(format!("{count} dispatches are past the limit of 100,000").into()),
            count => Ok(count),
        };
        let repeat = written.repeat.as_ref().map_or(Ok(1), |repeat| repeat.eval_as(point, within_limit))?;
        let choices = [("barrier", Separation::Barrier), ("none", Separation::None), ("submit", Separation::Submit)];
        let separation =
            written.sync.as_ref().map(|sync| sync.eval_as(point, |name| choose("`sync`", &name.to_string(), &choices)));
        let (separation, timed) =
            (separation.transpose()?.unwrap_or(Separation::Barrier), flag(&written.timed, point, true)?);
        self.identity.put(&repeat).put(&separation).put(&timed).put(&written.name);
        for (kind, count) in &written.work {
            self.identity.variant(match kind {
                WorkKind::Flops => 0,
                WorkKind::Ops => 1,
                WorkKind::Bytes => 2,
            });
            count.iter().for_each(|count| self.identify_later(count));
        }
        let mut actions = Vec::new();
        for number in 0..if written.varies { repeat } else { repeat.min(1) } {
            let counter = vec![("pass", Value::from(number))];
            let names = Layered(point, &counter);
            actions.push(match &written.body {
                Body::Copy { from, to } => self.copy(from, to, &names, timed)?,
                _ => Action::Launch(Box::new(self.launch(written, &names, timed)?)),
            });
        }
        Ok((repeat > 0).then_some(Pass { position, timed, separation, repeat, actions }))
    }

    fn copy(&mut self, from: &Expr, to: &Expr, names: &dyn Names, timed: bool) -> Result<Action> {
        let find = |name: &Expr| name.eval_as(names, |name| bind::position_of(&name.to_string(), &self.resources));
        let (from, to) = (find(from)?, find(to)?);
        let [source, target] = [from, to].map(|position| &self.resources[position]);
        let (read, written) = (source.contents.bytes(), target.contents.bytes());
        if from == to || read == 0 || read > written || (target.image().is_some() && read != written) {
            let error = Error::invalid(format!(
                "cannot copy `{}` ({read} bytes) to `{}` ({written} bytes)",
                source.name, target.name
            ));
            return Err(error.help("the target must be another buffer that is large enough, or an image of that size"));
        }
        self.identity.put(&(from, to));
        self.touch(from, false, timed);
        self.touch(to, true, timed);
        Ok(Action::Copy { from, to })
    }

    /// Lays out `fields`, and checks that the buffer is as large as each block bound to it.
    fn complete(&mut self, position: usize, written: &experiment::Resource) -> Result<()> {
        let mut blocks: Vec<_> =
            self.blocks.iter().filter(|(bound, _)| *bound == position).map(|(_, block)| block.clone()).collect();
        blocks.dedup_by(|a, b| Arc::ptr_eq(a, b));
        if let Init::Fields(fields) = &written.init {
            // A point may leave out every pass that reads the block.
            let unused = blocks.is_empty() && self.point.space.experiment.passes.iter().any(|pass| pass.when.is_some());
            let resource = &self.resources[position];
            let contents = match unused {
                true => crate::data::Contents::of_bytes(resource.contents.scalar, vec![0; 8]),
                false => fields.eval_as(self.point, |value| bind::fields(value, &blocks, resource))?,
            };
            self.identity.put(&contents);
            self.resources[position].contents = contents;
        }
        let bytes = self.resources[position].contents.bytes();
        match blocks.iter().find(|block| block.size > bytes) {
            Some(block) => Err(format!(
                "`{}` has {bytes} bytes, but the shader's block needs {} ({})",
                written.name,
                block.size,
                block.listing()
            )
            .into()),
            None => Ok(()),
        }
    }
}

/// Points a fault of the experiment at its pass. The compiler and the device's limits name their own causes.
fn blame(error: Error, pass: &experiment::Pass) -> Error {
    if error.kind() == Kind::Invalid { error.at(&pass.place) } else { error }
}

fn flag(written: &Option<Expr>, names: &dyn Names, default: bool) -> Result<bool> {
    written.as_ref().map_or(Ok(default), |expr| expr.truth(names))
}

fn small_count(value: &Value) -> Result<u32> {
    let too_large = |_| Error::unsupported(format!("{value} is past Vulkan's limit of {}", u32::MAX));
    u32::try_from(value.count(1)?).map_err(too_large)
}

/// One to three sizes, padded with ones, and how many were given.
fn sizes(written: &Expr, names: &dyn Names) -> Result<([u32; 3], usize)> {
    written.eval_as(names, |value| {
        let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
        if !(1..=3).contains(&items.len()) {
            return Err(format!("expected one to three sizes, found {}", items.len()).into());
        }
        let size = |axis| items.get(axis).map_or(Ok(1), small_count);
        Ok(([size(0)?, size(1)?, size(2)?], items.len()))
    })
}

fn settings(measure: &experiment::Measure, point: &Point) -> Result<Settings> {
    let number = |written: &Option<Expr>, default: f64, least: f64, most: f64| {
        let within = |value: &Value| match value.number()? {
            number if (least..=most).contains(&number) => Ok(number),
            _ => Err(value.mismatch(&format!("a number from {least} to {most}"))),
        };
        written.as_ref().map_or(Ok(default), |expr| expr.eval_as(point, within))
    };
    let default = Settings::default();
    let cold = measure.cache.as_ref().map(|cache| {
        cache.eval_as(point, |name| choose("cache", &name.to_string(), &[("warm", false), ("cold", true)]))
    });
    Ok(Settings {
        precision_pct: number(&measure.precision_pct, default.precision_pct, 0.0, 1e6)?,
        min_samples: number(&measure.min_samples, default.min_samples as f64, 1.0, 1e6)? as usize,
        max_time_s: number(&measure.max_time_s, default.max_time_s, 0.0, 1e6)?,
        timeout_s: number(&measure.timeout_s, default.timeout_s, 0.001, 1e6)?,
        auto_ms: number(&measure.auto_ms, default.auto_ms, 0.001, 40.0)?,
        cold: cold.transpose()?.unwrap_or(false),
    })
}

/// The declared `flops`, `ops` and `bytes` of one run, with `auto` as the automatic group count.
pub fn work(point: &Point, job: &Job, auto: [u32; 3]) -> Result<DeclaredWork<Value>> {
    let mut totals = DeclaredWork::default();
    for pass in job.timed() {
        let counts = &point.space.experiment.passes[pass.position].work;
        for (number, action) in (0u64..).zip(&pass.actions).filter(|_| counts.values().any(Option::is_some)) {
            let mut dispatch = vec![("pass", Value::from(number))];
            if let Action::Launch(launch) = action {
                dispatch.push(("invocations", Value::Int(launch.invocations(auto) as i128)));
                dispatch.push(("workgroup", Value::list(launch.interface.workgroup)));
                dispatch.extend(launch.groups(auto).map(|groups| ("groups", Value::list(groups))));
            }
            for (total, count) in totals.values_mut().zip(counts.values()) {
                let Some(count) = count else { continue };
                let earlier = total.take().unwrap_or(Value::Int(0));
                *total = Some(count.eval_as(&Layered(point, &dispatch), |amount| match amount.number()? {
                    0.0..1e300 => {
                        binary(Operator::Add, &earlier, &binary(Operator::Multiply, amount, &pass.times().into())?)
                    }
                    _ => Err(amount.mismatch("an amount of work, 0 or more")),
                })?);
            }
        }
    }
    Ok(totals)
}
