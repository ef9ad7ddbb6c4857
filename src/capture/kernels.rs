//! Gathers dispatches into kernels: those of the same code, constants and size, on one device.

use super::journals::{Journal, Recording, Seen};
use super::recording::{MOST_VARIANTS, Program};
use super::store::Store;
use super::values;
use crate::shader::{Interface, Module};
use crate::support::error::{Error, Result};
use crate::support::stats::median;
use indexmap::IndexMap;
use std::collections::HashMap;
use std::sync::Arc;

/// A program's SPIR-V, and what that says with its constants.
pub struct Shader {
    pub module: Module,
    pub interface: Arc<Interface>,
}

/// One row of `kernels.csv`.
pub struct Kernel<'a> {
    pub journal: &'a Journal,
    pub shader: Arc<Result<Shader>>,
    /// The launch that its experiment repeats.
    pub example: &'a Seen,
    pub dispatches: u64,
    pub total_ms: Option<f64>,
    pub share: Option<f64>,
    /// Of the dispatches that are just like the example.
    pub median_ms: Option<f64>,
    pub longest_ms: f64,
    /// How many kinds of launch it stands for.
    pub variants: usize,
}

/// Launches that differ only in push constants, and in their size if that is indirect.
#[derive(PartialEq, Eq, Hash)]
struct Family<'a> {
    device: &'a str,
    program: Program,
    groups: Option<[u32; 3]>,
}

#[derive(PartialEq, Eq, Hash)]
struct Variant {
    push: String,
    groups: [u32; 3],
}

#[derive(Clone)]
struct Member<'a> {
    journal: &'a Journal,
    seen: &'a Seen,
    shader: Arc<Result<Shader>>,
}

fn shader_of(program: &Program, store: &Store) -> Result<Shader> {
    let code = program.code.as_ref().ok_or_else(|| Error::runtime("the application gave no SPIR-V"))?;
    let module = Module::new(&store.read(code)?, &[], Some(&program.entry), None)?;
    Ok(Shader { interface: module.reflection.interface(&program.constants)?, module })
}

/// The most costly first.
pub fn of<'a>(recording: &'a Recording, store: &Store) -> Vec<Kernel<'a>> {
    let mut shaders = HashMap::new();
    let mut families = IndexMap::<Family, IndexMap<Variant, Vec<Member>>>::new();
    for journal in &recording.journals {
        for seen in journal.launches.iter().filter(|seen| seen.dispatches > 0) {
            let launch = &seen.launch;
            let shader = shaders.entry(&launch.program).or_insert_with(|| Arc::new(shader_of(&launch.program, store)));
            let mut program = Program::clone(&launch.program);
            let mut push = format!("{:?}", launch.push);
            // What the shader cannot see must not tell launches apart.
            if let Ok(Shader { module, interface }) = &**shader {
                let declared = &module.reflection.constants;
                program
                    .constants
                    .retain(|id, bits| declared.iter().any(|own| own.id == *id && own.default_bits != *bits));
                push = values::identity(interface, &launch.push);
            }
            let family =
                Family { device: &journal.device, program, groups: (!launch.is_indirect).then_some(launch.groups) };
            let members =
                families.entry(family).or_default().entry(Variant { push, groups: launch.groups }).or_default();
            members.push(Member { journal, seen, shader: shader.clone() });
        }
    }
    let mut kernels = Vec::new();
    for variants in families.into_values() {
        let variants: Vec<Vec<Member>> = variants.into_values().collect();
        let together = if variants.len() > MOST_VARIANTS { variants.len() } else { 1 };
        kernels.extend(variants.chunks(together).filter_map(Kernel::of));
    }
    let all_ms: f64 = kernels.iter().filter_map(|kernel| kernel.total_ms).sum();
    if all_ms > 0.0 {
        for kernel in &mut kernels {
            kernel.share = kernel.total_ms.map(|total_ms| total_ms / all_ms);
        }
    }
    kernels.sort_by(|a, b| b.total_ms.unwrap_or(0.0).total_cmp(&a.total_ms.unwrap_or(0.0)));
    kernels
}

fn times_of(members: &[Member]) -> Vec<f64> {
    members.iter().flat_map(|member| member.seen.times_ms.iter().copied()).collect()
}

/// Prefers a dispatch that changed something, then one that was saved, then one with a reason why not.
fn worth(seen: &Seen) -> (bool, bool, bool) {
    let mut pieces = seen.snapshot.iter().flat_map(|snapshot| &snapshot.pieces);
    let has_changed = pieces.any(|piece| piece.after.as_ref().is_some_and(|after| *after != piece.before));
    (has_changed, seen.snapshot.is_some(), seen.refusal.is_some())
}

impl<'a> Kernel<'a> {
    fn of(variants: &[Vec<Member<'a>>]) -> Option<Self> {
        let best = |members: &[Member<'a>]| members.iter().max_by_key(|member| worth(member.seen)).cloned();
        let rank = |members: &&Vec<Member<'a>>| {
            let dispatches: u64 = members.iter().map(|member| member.seen.dispatches).sum();
            (best(members).map(|member| worth(member.seen)), dispatches)
        };
        let like_example = variants.iter().max_by_key(rank)?;
        let Member { journal, seen, shader } = best(like_example)?;
        let all = variants.concat();
        let times = times_of(&all);
        Some(Self {
            journal,
            shader,
            example: seen,
            dispatches: all.iter().map(|member| member.seen.dispatches).sum(),
            total_ms: (!times.is_empty()).then(|| times.iter().sum()),
            share: None,
            median_ms: median(&times_of(like_example)),
            longest_ms: times.iter().copied().fold(0.0, f64::max),
            variants: variants.len(),
        })
    }
}
