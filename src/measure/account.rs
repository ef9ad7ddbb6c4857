//! What becomes of the work in a job's timed passes, over one run.

use crate::experiment::WorkKind;
use crate::plan::{Action, Job, Launch};
use crate::shader::Location;
use crate::shader::{DEFAULT_SUBGROUP_SIZE, DEFAULT_TEXEL_BYTES, Entry, Evidence, Fate, Mix, Operation};
use enum_map::EnumMap;
use std::collections::BTreeMap;

/// The assumptions for a loop whose rounds the data decides. Work that differs between them is in such a loop.
pub const FEW_ROUNDS: Evidence = Evidence::Assumed { rounds: 1.0 };
pub const MANY_ROUNDS: Evidence = Evidence::Assumed { rounds: 1e6 };

/// The work of one run, by its fate.
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub by_fate: EnumMap<Fate, Mix>,
    /// The part of the live and the dead work that the data has a say in.
    pub inexact: Mix,
    pub invocations: f64,
    /// The work that is not live, where the SPIR-V has line numbers.
    pub lost_by_line: BTreeMap<(Fate, Location), Mix>,
}

/// One run of a job on a device.
#[derive(Clone, Copy)]
pub struct JobRun<'a> {
    pub job: &'a Job,
    /// What `groups = "auto"` stands for.
    pub auto: [u32; 3],
    /// The device's own.
    pub subgroup_size: u32,
}

impl Account {
    /// None if a shader cannot be followed.
    pub fn of<'a>(run: JobRun, evidence: impl Fn(&Launch) -> Evidence<'a>) -> Option<Self> {
        let mut account = Self::default();
        for pass in run.job.timed() {
            for action in &pass.actions {
                let times = pass.times() as f64;
                match action {
                    Action::Launch(launch) => {
                        let flow = launch.program.module.reflection.flow(&launch.program.values);
                        let invocations = launch.invocations(run.auto) as f64 * times;
                        account.invocations += invocations;
                        let sizes = Sizes::of(run, launch);
                        for entry in flow.work.as_ref()?.tally(&launch.push, evidence(launch)) {
                            account.add(&entry, &sizes.applied_to(&entry), invocations);
                        }
                    }
                    Action::Copy { .. } | Action::Fill { .. } => {
                        let bytes = action.transferred(&run.job.resources);
                        account.by_fate[Fate::Live][Operation::BufferLoad] += bytes.read as f64 * times;
                        account.by_fate[Fate::Live][Operation::BufferStore] += bytes.written as f64 * times;
                    }
                }
            }
        }
        Some(account)
    }

    fn add(&mut self, entry: &Entry, mix: &Mix, invocations: f64) {
        let times = entry.times * invocations;
        self.by_fate[entry.fate].add(mix, times);
        if !entry.is_exact && entry.fate <= Fate::Dead {
            self.inexact.add(mix, times);
        }
        if entry.fate != Fate::Live
            && let Some(location) = entry.location
        {
            self.lost_by_line.entry((entry.fate, location.clone())).or_default().add(mix, times);
        }
    }

    pub fn amounts(&self, kind: WorkKind) -> EnumMap<Fate, f64> {
        EnumMap::from_fn(|fate| amount(&self.by_fate[fate], kind))
    }
}

/// The operations that a declaration of `kind` may be counting.
pub fn counted_as(kind: WorkKind) -> &'static [Operation] {
    use Operation::*;
    match kind {
        WorkKind::Flops => &[Fp16, Fp32, Fp64, Transcendental, MatrixFloat],
        WorkKind::Ops => &[Fp16, Fp32, Fp64, Transcendental, MatrixFloat, Integer, PackedDot, MatrixInteger, Atomic],
        WorkKind::Bytes => &[BufferLoad, BufferStore, ImageLoad, ImageStore, SharedLoad, SharedStore],
    }
}

pub fn amount(mix: &Mix, kind: WorkKind) -> f64 {
    counted_as(kind).iter().map(|operation| mix[*operation]).sum()
}

/// What a launch has in place of the sizes that a module's costs assume, as multiples of them.
struct Sizes {
    matrix_share: f64,
    narrowest_texel: f64,
    widest_texel: f64,
}

impl Sizes {
    fn of(run: JobRun, launch: &Launch) -> Self {
        let mut texels = Vec::new();
        for portion in launch.bound.iter().flatten().flatten() {
            let resource = &run.job.resources[portion.position];
            if let Some(format) = resource.image().map(|image| &image.format).or(resource.texels()) {
                texels.push(format.texel_bytes());
            }
        }
        let relative = |bytes: Option<&u64>| bytes.map_or(1.0, |bytes| *bytes as f64 / DEFAULT_TEXEL_BYTES as f64);
        let subgroup_size = launch.program.subgroup_size.unwrap_or(run.subgroup_size).max(1);
        Self {
            matrix_share: DEFAULT_SUBGROUP_SIZE / f64::from(subgroup_size),
            narrowest_texel: relative(texels.iter().min()),
            widest_texel: relative(texels.iter().max()),
        }
    }

    /// Live work is never counted too low, nor other work too high.
    fn applied_to(&self, entry: &Entry) -> Mix {
        let mut mix = *entry.mix;
        let texel = if entry.fate == Fate::Live { self.widest_texel } else { self.narrowest_texel };
        mix[Operation::ImageLoad] *= texel;
        mix[Operation::ImageStore] *= texel;
        mix[Operation::MatrixFloat] *= self.matrix_share;
        mix[Operation::MatrixInteger] *= self.matrix_share;
        mix
    }
}
