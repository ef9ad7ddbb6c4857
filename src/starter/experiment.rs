//! Writes the experiment around a shader.

use super::guess::{ADDRESSED, ADDRESSES, Domain, address_of, guess_scalar, has_address, member_lines};
use super::resources::Resources;
use super::shader::{Given, Resizing, Shader};
use super::sweep::Sweep;
use super::syntax::{key, list, quoted, quoted_path};
use crate::shader::{BakedConstant, Reflection, SpecConstant};
use crate::support::error::Result;
use std::collections::BTreeSet;

const KEEPS_DEFAULT: &str = "the shader's default; name an axis to sweep it";
const WORK_HINT: &str = r#"# bytes = "8 * n"  # declare flops, ops or bytes to get a rate"#;
const VERIFY_HINT: &str = r#"# [verify.NAME]
# expr = "2 * input[i]"  # check an output before it is timed"#;

/// Paths are written as given, which suits an experiment that is saved in the current folder.
pub fn starter(given: Given) -> Result<String> {
    let shader = Shader::inspect(given)?;
    let domain = shader.domain();
    let sweep = Sweep::of(&shader);
    let Resources { bind_lines, mut tables, .. } = Resources::of(&shader.interface, domain);
    let push_lines = match &shader.interface.push {
        Some(block) => member_lines("push", block, domain),
        None => Vec::new(),
    };
    let (count, extent) = match domain {
        Domain::Line => ("side * side", r#""n""#),
        Domain::Plane => ("side * side", r#"["side", "side"]"#),
        Domain::Volume => ("side * side * side", r#"["side", "side", "side"]"#),
    };
    let mut kernel = source_lines(&shader);
    kernel.extend(sweep.kernel_lines.clone());
    kernel.push(format!("extent = {extent}  # invocations to launch"));
    kernel.extend([spec_lines(&shader.module.reflection), baked_lines(&shader), bind_lines, push_lines].concat());
    let kernel = kernel.join("\n");
    tables += &addressed_tables(&(kernel.clone() + &tables));

    let name = shader.given.path.file_name().unwrap_or_default().to_string_lossy();
    let sections = [
        format!("description = {}", quoted(&format!("Times {name}"))),
        format!(
            "[params]\nside = {}\nn = \"{count}\"  # elements in each buffer; raise it once the values below are right",
            sweep.side(domain)
        ),
        [vec!["[sweep]".into()], sweep.axis_lines].concat().join("\n"),
        format!("[kernel]\n{kernel}\n{WORK_HINT}\n{tables}\n{VERIFY_HINT}"),
    ];
    Ok(sections.join("\n\n"))
}

/// The buffers that the addresses in `guesses` point to.
fn addressed_tables(guesses: &str) -> String {
    let mut tables = String::new();
    if has_address(guesses, ADDRESSES) {
        let init = address_of(ADDRESSED);
        tables += &format!("\n[buffers.{ADDRESSES}]\ntype = \"u64\"\nlength = \"n\"\ninit = {init}\n");
    }
    if !tables.is_empty() || has_address(guesses, ADDRESSED) {
        tables += &format!("\n[buffers.{ADDRESSED}]  # what the shader reaches by address\n");
        tables += "type = \"f32\"\nlength = \"64 * n\"\n";
    }
    tables
}

fn source_lines(shader: &Shader) -> Vec<String> {
    let Given { path, entry, language, include, defines } = &shader.given;
    let mut lines = vec![format!("source = {}  # relative to this file", quoted_path(path))];
    if let Some(language) = language {
        lines.push(format!("language = {}", quoted(language)));
    }
    if let Some(entry) = entry {
        let all = &shader.choices.entries;
        let others =
            if all.len() > 1 { format!("  # one of {}", list(all.iter().map(|name| quoted(name)))) } else { "".into() };
        lines.push(format!("entry = {}{others}", quoted(entry)));
    }
    if !include.is_empty() {
        lines.push(format!("include = {}", list(include.iter().map(|folder| quoted_path(folder)))));
    }
    for (name, value) in defines {
        lines.push(format!("defines.{} = {}", key(name), quoted(value)));
    }
    lines
}

/// A line for each of WGSL's overrides but those that `workgroup` sets.
fn baked_lines(shader: &Shader) -> Vec<String> {
    let mut lines = Vec::new();
    for BakedConstant { name, scalar, has_default, default, workgroup_axes } in &shader.choices.constants {
        let spec = format!("spec.{}", key(name));
        lines.push(match (default, scalar) {
            _ if !workgroup_axes.is_empty() && shader.resizing != Resizing::ByForce => continue,
            (Some(default), None) => format!("{spec} = {}  # {KEEPS_DEFAULT}", *default != 0.0),
            (Some(default), Some(scalar)) if scalar.is_float() => format!("{spec} = {default:?}  # {KEEPS_DEFAULT}"),
            (Some(default), Some(_)) => format!("{spec} = {default}  # {KEEPS_DEFAULT}"),
            (None, _) if *has_default => format!("# {spec} = 1  # the shader works it out"),
            (None, _) if !workgroup_axes.is_empty() => {
                format!("{spec} = {}  # a guess, set your own", shader.interface.workgroup[workgroup_axes[0]])
            }
            (None, None) => format!("{spec} = true  # a guess, set your own"),
            (None, Some(scalar)) => {
                format!("{spec} = {}  # a guess, set your own", guess_scalar(name, *scalar, shader.domain()))
            }
        });
    }
    lines
}

/// A line for each specialisation constant but those that `workgroup` sets.
fn spec_lines(reflection: &Reflection) -> Vec<String> {
    let mut set_already: BTreeSet<u32> = reflection.workgroup_ids.into_iter().flatten().collect();
    let mut lines = Vec::new();
    for constant in &reflection.constants {
        if set_already.insert(constant.id) {
            let name = key(&constant.names.first().cloned().unwrap_or(constant.id.to_string()));
            let value = default_value(constant);
            lines.push(format!("spec.{name} = {value}  # {KEEPS_DEFAULT}"));
        }
    }
    lines
}

fn default_value(constant: &SpecConstant) -> String {
    if constant.is_bool {
        return (constant.default_bits != 0).to_string();
    }
    // TOML spells it in lower case.
    constant.scalar.decode(constant.default_bits).to_string().replace("NaN", "nan")
}
