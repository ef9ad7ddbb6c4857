//! Evaluates the keys of a pass that decide what is compiled.

use super::evaluate::{Sizes, choice, flag, optional};
use super::limits;
use super::planner::Planner;
use crate::device::{Device, Version};
use crate::experiment::{Body, OVERRIDDEN_WORKGROUP, Pass};
use crate::expr::{Expr, Names, Value};
use crate::shader::{LANGUAGES, MOST_REPEATS, Macro, Options, Request, Safety, ShaderSource, Stage, Zeroing};
use crate::support::error::Result;
use crate::support::files;
use std::path::PathBuf;
use std::sync::Arc;

const STAGES: [(&str, Stage); 2] = [("compute", Stage::Compute), ("fragment", Stage::Fragment)];

const VULKAN_VERSIONS: [(&str, Version); 5] =
    [("1.0", (1, 0)), ("1.1", (1, 1)), ("1.2", (1, 2)), ("1.3", (1, 3)), ("1.4", (1, 4))];

/// Not the device's newest, so that nearly every device is given the same SPIR-V.
const DEFAULT_VULKAN: Version = (1, 2);

/// What the macros that hold the workgroup's sizes start with.
const WORKGROUP_PREFIX: &str = "WORKGROUP_";

/// What to compile, and the workgroup size that the experiment asks for.
pub struct Requested {
    pub request: Request,
    pub workgroup: Option<[u32; 3]>,
}

pub fn resolve(planner: &Planner, pass: &Pass, names: &dyn Names) -> Result<Requested> {
    let source = source(planner, pass, names)?;
    let stage = choice(&pass.stage, names, "stage", &STAGES)?.or(source.stage).unwrap_or(Stage::Compute);
    let mut workgroup = None;
    if let Some(written) = &pass.workgroup
        && stage == Stage::Compute
    {
        let sizes = written.eval_as(names, Sizes::of)?.padded;
        limits::check_workgroup(sizes, planner.device())?;
        workgroup = Some(sizes);
    }
    let mut options = options(pass, names, stage, planner.device().vulkan)?;
    source.check_options(&options)?;
    if source.bakes_constants() {
        options.constants = baked_constants(pass, names)?;
        options.safety = safety(pass, names, planner.device())?;
    }
    if !source.ignores_workgroup || options.overrides.workgroup || may_add_workgroup_macro(pass, &options) {
        // A shader that cannot see the sizes is compiled once for all of them.
        options.workgroup = workgroup;
    }
    let include = pass.include.iter().map(|folder| path(planner, folder, names)).collect::<Result<_>>()?;
    Ok(Requested { request: Request { source, include, options }, workgroup })
}

fn path(planner: &Planner, written: &Expr, names: &dyn Names) -> Result<PathBuf> {
    Ok(files::resolve(planner.point.space.experiment.folder(), &written.text(names)?))
}

fn source(planner: &Planner, pass: &Pass, names: &dyn Names) -> Result<Arc<ShaderSource>> {
    let language = choice(&pass.language, names, "language", &LANGUAGES)?;
    match &pass.body {
        Body::File(file) => {
            planner.inputs.compiler.source(path(planner, file, names)?, language).map_err(|error| error.at(&file.place))
        }
        Body::Inline(code) => {
            let experiment_path = &planner.point.space.experiment.source.path;
            planner.inputs.inline_source(code.text(names)?, experiment_path, pass.first_line, language)
        }
        Body::Copy { .. } | Body::Fill(_) => Err("a transfer has no shader".into()),
    }
}

/// All the options but the workgroup.
fn options(pass: &Pass, names: &dyn Names, stage: Stage, newest_vulkan: Version) -> Result<Options> {
    let mut options = Options::plain(stage);
    options.entry = optional(&pass.entry, names, |entry| Ok(entry.to_string()))?;
    options.vulkan =
        choice(&pass.vulkan, names, "version", &VULKAN_VERSIONS)?.unwrap_or(DEFAULT_VULKAN.min(newest_vulkan));
    options.optimize = flag(&pass.optimize, names)?.unwrap_or(false);
    for (name, value) in &pass.defines {
        options.defines.push((name.clone(), define_text(&value.eval(names)?)));
    }
    for written in &pass.macros {
        let repeat = optional(&written.repeat, names, repeat_count)?.unwrap_or(1);
        options.macros.push(Macro { name: written.name.clone(), code: written.code.per_element(names)?, repeat });
    }
    for name in &pass.overrides {
        if name == OVERRIDDEN_WORKGROUP {
            options.overrides.workgroup = true;
        } else {
            options.overrides.definitions.push(name.clone());
        }
    }
    Ok(options)
}

fn baked_constants(pass: &Pass, names: &dyn Names) -> Result<Vec<(String, f64)>> {
    let mut constants = Vec::new();
    for (key, value) in &pass.spec {
        constants.push((key.clone(), value.eval_as(names, Value::number)?));
    }
    Ok(constants)
}

fn safety(pass: &Pass, names: &dyn Names, device: &Device) -> Result<Safety> {
    let is_on = |key: &str, default: bool| match pass.safety.iter().find(|(written, _)| written == key) {
        Some((_, value)) => value.truth(names),
        None => Ok(default),
    };
    let defaults = Safety::default();
    // As wgpu chooses: a driver shares the work among the invocations, and naga's own code does not.
    let zeroing = if device.has("shaderZeroInitializeWorkgroupMemory") { Zeroing::Driver } else { Zeroing::Shader };
    Ok(Safety {
        bounds_loops: is_on("loops", defaults.bounds_loops)?,
        checks_division: is_on("division", defaults.checks_division)?,
        clamps_indices: is_on("indices", defaults.clamps_indices)?,
        zeroing: if is_on("zeroing", true)? { zeroing } else { Zeroing::Nobody },
    })
}

/// Writes a boolean as a number, since the preprocessor takes the word `true` for 0.
fn define_text(value: &Value) -> String {
    match value.exact() {
        Some(number) => number.to_string(),
        None => value.to_string(),
    }
}

fn repeat_count(repeat: &Value) -> Result<u64> {
    let count = repeat.integer()?;
    if count > MOST_REPEATS.into() {
        return Err(format!("{count} repeats are past the limit of 1,000,000").into());
    }
    repeat.count(0)
}

/// Whether `defines` or `macros` may bring a workgroup size into a source that mentions none.
fn may_add_workgroup_macro(pass: &Pass, options: &Options) -> bool {
    options.defines.iter().any(|(_, value)| value.contains(WORKGROUP_PREFIX))
        || pass.macros.iter().any(|written| written.code.written().contains(WORKGROUP_PREFIX))
}
