//! `runner ab` on the device: two points that have each passed their checks, timed in turns.

use super::allocated::AllocatedPoint;
use super::bounds::{guarded_run, screen};
use super::instruments::Instruments;
use super::output_check::{KeptForChecks, OutputCheck};
use super::references::regrouped;
use crate::data::Contents;
use crate::experiment::{Expected, Point};
use crate::measure::{Clock, Contenders, Decision, Side, Start, duel, time_visit};
use crate::plan::{Carried, Inputs, Job, product, stores_to};
use crate::protocol::{Duel, Outcome};
use crate::results::{Column, Outputs};
use crate::support::error::{Error, Result};
use crate::vulkan::{Gpu, LoadedJob, ResourcePool};
use crate::worker::prepare::ReadyJob;
use enum_map::EnumMap;
use indexmap::IndexMap;
use std::sync::Arc;
use std::time::Instant;

/// Outputs that differ count only if A gives its own again so many times.
const REPEATS_OF_A: usize = 4;

/// A point with its job.
#[derive(Clone, Copy)]
pub struct Entrant<'a> {
    pub point: &'a Point<'a>,
    pub ready: &'a ReadyJob<'a>,
}

/// The two sides, ready to be loaded.
pub struct Ring<'a> {
    sides: EnumMap<Side, Corner<'a>>,
    pool: &'a mut ResourcePool,
    /// For B, if its resources are not A's. Else both use the very same memory, whose place can change a time.
    own_pool: Option<ResourcePool>,
    from_fresh: bool,
}

struct Corner<'a> {
    allocated: AllocatedPoint<'a>,
    auto: [u32; 3],
}

impl Corner<'_> {
    /// None unless the runner chooses them.
    fn invocations(&self) -> Option<f64> {
        let job = &self.allocated.job;
        let launch = job.leading_launch()?;
        job.is_auto().then(|| launch.invocations(self.auto) as f64)
    }

    fn workgroup(&self) -> u128 {
        self.allocated.job.leading_launch().map_or(1, |launch| product(launch.interface.workgroup))
    }
}

fn have_same_resources(a: &Job, b: &Job) -> bool {
    let of = |job: &Job| -> Vec<_> {
        job.resources
            .iter()
            .map(|one| (one.name.clone(), one.contents.digest(), one.memory, one.kind.clone()))
            .collect()
    };
    a.settings.opening() == b.settings.opening() && of(a) == of(b)
}

impl<'a> Ring<'a> {
    pub fn new(
        gpu: &Arc<Gpu>,
        pool: &'a mut ResourcePool,
        inputs: &Inputs,
        instruments: &mut Instruments,
        [a, b]: [Entrant<'a>; 2],
    ) -> Result<Self> {
        let mut own_pool =
            if have_same_resources(&a.ready.job, &b.ready.job) { None } else { Some(ResourcePool::new(gpu)?) };
        let mut corner = |Entrant { point, ready }: Entrant<'a>, pool: &mut ResourcePool| -> Result<Corner<'a>> {
            let allocated = AllocatedPoint::new(pool, inputs, point, &ready.job, &ready.guards, &ready.pipelines)?;
            let mut auto = [1; 3];
            if ready.job.is_auto() {
                let screening = screen(&allocated, pool, &inputs.compiler, instruments, ready.job.settings.auto_ms)?;
                screening.trespasses.refuse_any()?;
                auto = screening.auto;
            }
            Ok(Corner { allocated, auto })
        };
        let sides = EnumMap::from_array([corner(a, pool)?, corner(b, own_pool.as_mut().unwrap_or(pool))?]);
        let mut ring = Self { sides, pool, own_pool, from_fresh: false };
        ring.level_invocations(inputs)?;
        Ok(ring)
    }

    /// Under `groups = "auto"`, gives the side with more invocations as many as the other, if whole groups make them up.
    fn level_invocations(&mut self, inputs: &Inputs) -> Result<()> {
        let (Some(of_a), Some(of_b)) = (self.sides[Side::A].invocations(), self.sides[Side::B].invocations()) else {
            return Ok(());
        };
        let (fewer, more) = if of_a <= of_b { (Side::A, Side::B) } else { (Side::B, Side::A) };
        let (model, changed) = (&self.sides[fewer], &self.sides[more]);
        let most = changed.allocated.device().max_groups;
        let Some(auto) = regrouped(model.auto, model.workgroup(), changed.workgroup(), most) else { return Ok(()) };
        self.sides[more].auto = auto;
        let (Corner { allocated, .. }, pool) = self.corner_and_pool(more);
        if let Some(guarded) = &allocated.guarded {
            pool.allocate(&guarded.job)?;
        }
        guarded_run(allocated, pool, &inputs.compiler, auto)?.refuse_any()
    }

    fn corner_and_pool(&mut self, side: Side) -> (&Corner<'a>, &mut ResourcePool) {
        let pool = match &mut self.own_pool {
            Some(own) if side == Side::B => own,
            _ => &mut *self.pool,
        };
        (&self.sides[side], pool)
    }

    /// With fresh data.
    fn load(&mut self, side: Side) -> Result<(&Point<'a>, LoadedJob<'_>)> {
        let (Corner { allocated, auto }, pool) = self.corner_and_pool(side);
        pool.allocate(&allocated.job)?;
        Ok((&allocated.point, allocated.load(pool, *auto)?))
    }

    /// What B's time is multiplied by, so that it is for as many invocations as A's.
    fn scale_of_b(&self) -> f64 {
        match (self.sides[Side::A].invocations(), self.sides[Side::B].invocations()) {
            (Some(of_a), Some(of_b)) => of_a / of_b,
            _ => 1.0,
        }
    }

    pub fn fight(mut self, asked: &Duel, instruments: &mut Instruments, kept: &KeptForChecks) -> Result<Outcome> {
        if self.sides[Side::A].invocations().is_some() != self.sides[Side::B].invocations().is_some() {
            let error =
                Error::runtime("only one side has `groups = \"auto\"`, so their times are not of the same work");
            return Err(error.help("give it to both, or to neither"));
        }
        let mut outcome = Outcome::default();
        match self.compare_outputs(kept)? {
            Agreement::Same => outcome.cells.set(Column::Outputs, Outputs::Same),
            Agreement::Differ(how) => {
                outcome.cells.set(Column::Outputs, Outputs::Differ);
                outcome.notes.push(format!("with A's output expected, {how}"));
            }
            Agreement::Unknown(why) => outcome.notes.push(format!("the outputs are not judged, as {why}")),
        }
        self.from_fresh = asked.from_fresh;
        instruments.pacer.warm_up(&mut instruments.kernels)?;
        let Decision { a_ms, b_ms, ratio, interval, verdict, pairs } = duel(&mut self, asked.terms)?;
        instruments.pacer.note_work(&instruments.kernels);
        let cells = &mut outcome.cells;
        cells.set(Column::BaselineMs, a_ms);
        cells.set(Column::TimeMs, b_ms);
        cells.set(Column::Ratio, ratio);
        cells.set(Column::RatioLow, interval.low);
        cells.set(Column::RatioHigh, interval.high);
        cells.set(Column::RatioVerdict, verdict);
        cells.set(Column::Pairs, pairs);
        Ok(outcome)
    }

    /// The resources that B verifies, or else all that both sides have and either writes.
    fn output_names(&self) -> Vec<String> {
        let (a, b) = (&self.sides[Side::A].allocated, &self.sides[Side::B].allocated);
        let checks = &b.point.space.experiment.checks;
        let mut names: Vec<String> = b.job.resources.iter().map(|resource| resource.name.clone()).collect();
        names.retain(|name| stores_to(&a.job, name) || stores_to(&b.job, name));
        names.retain(|name| a.job.resources.iter().any(|resource| resource.name == *name));
        names.retain(|name| checks.is_empty() || checks.iter().any(|check| check.resource == *name));
        names
    }

    fn compare_outputs(&mut self, kept: &KeptForChecks) -> Result<Agreement> {
        if self.scale_of_b() != 1.0 {
            return Ok(Agreement::Unknown("the two workgroups make up no common number of invocations".into()));
        }
        let names = self.output_names();
        if names.is_empty() {
            return Ok(Agreement::Unknown("the two write no buffer or image of the same name".into()));
        }
        let (_, mut loaded) = self.load(Side::A)?;
        loaded.run(1)?;
        let mut expected = Vec::new();
        for name in names {
            let contents = loaded.contents(loaded.job.position_of(&name))?;
            expected.push((name, contents));
        }
        drop(loaded);
        let mut differences = self.differences(Side::B, &expected, kept)?;
        let mut agreement = Agreement::Same;
        for check in &self.sides[Side::B].allocated.point.space.experiment.checks {
            if matches!(check.expected, Expected::Holds(_)) && differences.shift_remove(&check.resource).is_some() {
                agreement = Agreement::Unknown(format!("`{}` differs, which its `holds` allows", check.resource));
            }
        }
        for _ in 0..REPEATS_OF_A {
            if differences.is_empty() {
                break;
            }
            for name in self.differences(Side::A, &expected, kept)?.keys() {
                if differences.shift_remove(name).is_some() {
                    agreement = Agreement::Unknown(format!("A's own `{name}` changes from run to run"));
                }
            }
        }
        Ok(differences.into_values().next().map_or(agreement, Agreement::Differ))
    }

    /// How a run of one side fails to give each of the `expected` outputs, by the output's name.
    fn differences(
        &mut self,
        side: Side,
        expected: &[(String, Contents)],
        kept: &KeptForChecks,
    ) -> Result<IndexMap<String, String>> {
        let (point, mut loaded) = self.load(side)?;
        let mut differences = IndexMap::new();
        let mut checks = Vec::new();
        for (name, contents) in expected {
            let written = point.space.experiment.checks.iter().find(|check| check.resource == *name);
            let count = loaded.job.resources[loaded.job.position_of(name)].contents.count;
            if count == contents.count {
                checks.push((name, OutputCheck::against(name, written, contents.clone(), point, &mut loaded, kept)?));
            } else {
                differences.insert(name.clone(), format!("`{name}` has {count} elements, and not {}", contents.count));
            }
        }
        loaded.run(1)?;
        for (name, check) in checks {
            if let Some(mismatch) = check.apply(point, &mut loaded)?.mismatch {
                differences.insert(name.clone(), mismatch.to_string());
            }
        }
        Ok(differences)
    }
}

enum Agreement {
    Same,
    Differ(String),
    Unknown(String),
}

impl Clock for Ring<'_> {
    fn now(&self) -> Instant {
        Instant::now()
    }
}

impl Contenders for Ring<'_> {
    fn visit(&mut self, side: Side) -> Result<f64> {
        let scale = if side == Side::B { self.scale_of_b() } else { 1.0 };
        let from_fresh = self.from_fresh;
        let (_, mut loaded) = self.load(side)?;
        if from_fresh {
            loaded.make_restorable(Carried::of(loaded.job).positions)?;
            loaded.start_from(Start::Fresh);
        }
        Ok(scale * time_visit(&mut loaded)?)
    }
}
