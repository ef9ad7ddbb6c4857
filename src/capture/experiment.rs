//! The text of one kernel's experiment.

use super::bindings::Bound;
use super::buffers::Resource;
use super::kernels::{Kernel, Shader};
use super::names::Names;
use super::recording::{Launch, Program};
use super::store::{Needed, Store};
use super::values::number;
use crate::expr::Value;
use crate::plan::Settings;
use crate::shader::SpecConstant;
use crate::starter::syntax::{list, quoted};
use crate::support::error::{Error, Result};
use crate::support::text::{counted, duration, joined};
use std::collections::BTreeMap;

const SWEEP_COMMENT: &str = "\
# The specialisation constants, as the application had them. Add values to sweep one; the check below tells which are right.";
const PARAMS_COMMENT: &str = "\
# The specialisation constants, as the application had them. To sweep one, move it to `[sweep]` and give it a list.";
/// Each axis is a column, and part of the name of every point.
const MOST_AXES: usize = 8;
const FLOAT_COMMENT: &str =
    "# Another device, or another order of sums, rounds differently. A `wrong` row says what `atol` would pass.";
const UNCHANGED_COMMENT: &str = "# The saved dispatch changed nothing, so there is nothing to check a replay against.";

/// Lavapipe takes over ten seconds to compile some of llama.cpp's shaders.
const CPU_TIMEOUT_S: f64 = 120.0;
/// How many times its captured time a replay may take.
const TIMEOUT_MARGIN: f64 = 10.0;

/// An experiment, and the files that it names.
pub struct Written {
    pub text: String,
    pub needed: Vec<Needed>,
    pub is_checked: bool,
}

/// `[sweep]` or `[params]`, and the lines of `[kernel]` that take their names.
#[derive(Default)]
struct Constants {
    are_axes: bool,
    entries: Vec<String>,
    lines: Vec<String>,
}

impl Constants {
    fn of(program: &Program, shader: &Shader, names: &mut Names) -> Self {
        let reflection = &shader.module.reflection;
        let mut by_id = BTreeMap::<u32, Vec<&SpecConstant>>::new();
        for constant in &reflection.constants {
            by_id.entry(constant.id).or_default().push(constant);
        }
        let mut constants = Self { are_axes: by_id.len() <= MOST_AXES, ..Self::default() };
        for (id, declared) in by_id {
            let constant = declared[0];
            let value = constant.scalar.decode(program.constants.get(&id).copied().unwrap_or(constant.default_bits));
            let spelt = if constant.is_bool { value.truth().to_string() } else { number(constant.scalar, &value) };
            // An axis would take an expression for text, and has no place for what is no number.
            if spelt.starts_with('"') || value.number().is_ok_and(|number| !number.is_finite()) {
                constants.lines.push(format!("spec.{id} = {spelt}"));
                continue;
            }
            let own: Vec<String> = declared.iter().flat_map(|constant| constant.names.clone()).collect();
            let name = names.take(&own, &format!("spec_{id}"));
            let mut hints = Vec::from_iter(suggestion(constant, &value));
            if let Some(axis) = reflection.workgroup_ids.iter().position(|own| *own == Some(id)) {
                hints.push(format!("it is the workgroup's {}, so `groups` may have to follow", ["x", "y", "z"][axis]));
            }
            let comment = if hints.is_empty() { String::new() } else { format!("  # {}", joined(hints, "; ")) };
            let given = if constants.are_axes { list([spelt]) } else { spelt };
            constants.entries.push(format!("{name} = {given}{comment}"));
            constants.lines.push(format!("spec.{id} = {}", quoted(&name)));
        }
        constants
    }
}

/// A power of two is likely a tile's size, and any other number part of the problem.
fn suggestion(constant: &SpecConstant, value: &Value) -> Option<String> {
    let size = u32::try_from(value.integer().ok()?).ok().filter(|size| size.is_power_of_two())?;
    if constant.is_bool || constant.scalar.is_float() {
        return None;
    }
    let size = u64::from(size);
    Some(format!("try {}", list(if size == 1 { [1, 2, 4] } else { [size / 2, size, size * 2] })))
}

fn description(kernel: &Kernel, application: &str) -> String {
    let times = counted(kernel.dispatches, "time");
    let each = kernel.median_ms.map_or(String::new(), |median_ms| format!(", in a median of {}", duration(median_ms)));
    format!("Captured from {application}, which ran it {times} on {}{each}", kernel.journal.device)
}

fn kernel_lines(launch: &Launch, code: &Needed, shader: &Shader) -> Vec<String> {
    let mut lines = vec![format!("source = {}", quoted(&code.path))];
    // Without it, a source whose entry point has another name can take the SPIR-V's place.
    if launch.program.entry != "main" {
        lines.push(format!("entry = {}", quoted(&launch.program.entry)));
    }
    let workgroup = joined(shader.interface.workgroup, "x");
    let origin = if launch.is_indirect { ", as an indirect dispatch had them" } else { "" };
    lines.push(format!("groups = {}  # of {workgroup}{origin}", list(launch.groups)));
    lines.extend(launch.program.subgroup_size.map(|size| format!("subgroup_size = {size}")));
    lines
}

fn timeout_line(kernel: &Kernel) -> String {
    let needed = (TIMEOUT_MARGIN * kernel.median_ms.unwrap_or(0.0) / 1e3).ceil();
    let [on_cpu, on_gpu] = [CPU_TIMEOUT_S, Settings::default().timeout_s].map(|least| least.max(needed));
    format!(
        "timeout_s = \"{on_cpu} if device.type == 'cpu' else {on_gpu}\"  # a CPU's driver compiles at the first dispatch"
    )
}

fn resource_line(resource: &Resource) -> String {
    let init = resource.before.iter().map(|before| format!("init.file = {}", quoted(&before.path)));
    format!("{} = {{ {} }}", resource.name, joined(resource.keys.iter().cloned().chain(init), ", "))
}

fn section(name: &str, lines: impl IntoIterator<Item = String>) -> Option<String> {
    let body = joined(lines, "\n");
    (!body.is_empty()).then(|| format!("[{name}]\n{body}"))
}

/// Why a kernel has no snapshot.
fn why_unsaved(kernel: &Kernel) -> Error {
    Error::runtime(match (&kernel.example.refusal, &kernel.journal.ending) {
        (Some(refusal), _) => refusal.clone(),
        (None, Some(ending)) => format!("the recording ended before it was saved: {ending}"),
        (None, None) => {
            "none of its dispatches was saved: too many like it came first, or it was always running again \
                         by the time that one had finished. Another --skip may help"
                .into()
        }
    })
}

/// The error is the reason why the kernel cannot be replayed.
pub fn write(kernel: &Kernel, application: &str, store: &Store) -> Result<Written> {
    let launch = &kernel.example.launch;
    if launch.groups.contains(&0) {
        return Err("it starts no workgroup".into());
    }
    let snapshot = kernel.example.snapshot.as_ref().ok_or_else(|| why_unsaved(kernel))?;
    let shader = kernel.shader.as_ref().as_ref().map_err(Error::clone)?;
    let code = Needed::code(launch.program.code.as_deref().unwrap_or_default());
    let mut names = Names::default();
    let constants = Constants::of(&launch.program, shader, &mut names);
    let bound = Bound::new(&shader.interface, &launch.push, snapshot, &mut names, store)?;

    let mut parts = vec![format!("description = {}", quoted(&description(kernel, application)))];
    let (table, comment) = if constants.are_axes { ("sweep", SWEEP_COMMENT) } else { ("params", PARAMS_COMMENT) };
    parts.extend(section(table, constants.entries).map(|entries| format!("{comment}\n{entries}")));
    parts.extend(section("kernel", [kernel_lines(launch, &code, shader), constants.lines, bound.lines].concat()));
    parts.extend(section("buffers", bound.buffers.iter().map(resource_line)));
    parts.extend(section("images", bound.images.iter().map(resource_line)));
    let mut needed = vec![code];
    let mut is_checked = false;
    for resource in bound.buffers.iter().chain(&bound.images) {
        needed.extend(resource.before.iter().chain(&resource.after).cloned());
        if let Some(after) = &resource.after {
            let comment = (resource.holds_floats && !is_checked).then(|| FLOAT_COMMENT.into());
            let lines = [format!("file = {}", quoted(&after.path))].into_iter().chain(comment);
            parts.extend(section(&format!("verify.{}", resource.name), lines));
            is_checked = true;
        }
    }
    if !is_checked {
        parts.push(UNCHANGED_COMMENT.into());
    }
    let mut measure = vec![format!("robust = {}", launch.program.is_robust), timeout_line(kernel)];
    if launch.on_compute_queue {
        measure.push("queue = \"compute\"".into());
    }
    parts.extend(section("measure", measure));
    Ok(Written { text: joined(parts, "\n\n") + "\n", needed, is_checked })
}
