//! Compiles a shader to learn what it needs, and writes the experiment around it.

use super::guess::{ADDRESSED, Domain, has_address, member_lines};
use super::resources::Resources;
use super::syntax::{key, list, quoted, quoted_path};
use crate::shader::{Compiler, Interface, Module, Options, Reflection, Request, SpecConstant, Specialisation, Stage};
use crate::support::error::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A shader that takes on both of these sizes leaves its workgroup to the experiment.
const WORKGROUP: [u32; 3] = [64, 1, 1];
const OTHER_WORKGROUP: [u32; 3] = [32, 1, 1];

const PARAMS: &str = r#"[params]
side = 64
n = "side * side"  # elements in each buffer; raise it once the values below are right
"#;
const SWEEP: &str = "[sweep]\nwidth = [32, 64, 128]  # workgroup sizes to try; add axes of your own\n";
const NO_SWEEP: &str = "# The shader fixes its own workgroup size. Add a [sweep] table to vary anything else.\n";
const WORK_HINT: &str = r#"# bytes = "8 * n"  # declare flops, ops or bytes to get a rate"#;
const VERIFY_HINT: &str = r#"# [verify.NAME]
# expr = "2 * input[i]"  # check an output before it is timed"#;

/// Paths are written as given, which suits an experiment that is saved in the current folder.
pub fn starter(path: &Path, include: Vec<PathBuf>, defines: Vec<(String, String)>) -> Result<String> {
    let shader = Shader::inspect(path, include, defines)?;
    let Resources { bind_lines, mut tables } = Resources::of(&shader.interface);
    let push_lines = match &shader.interface.push {
        Some(block) => member_lines("push", block, shader.domain()),
        None => Vec::new(),
    };
    if has_address(&tables) || push_lines.iter().any(|line| has_address(line)) {
        tables += &format!("\n[buffers.{ADDRESSED}]  # what the shader reaches by address\n");
        tables += "type = \"f32\"\nlength = \"4 * n\"\n";
    }
    let spec_lines = spec_lines(&shader.module.reflection);
    let kernel =
        [shader.source_lines(path), shader.size_lines(), spec_lines, bind_lines, push_lines].concat().join("\n");
    let description = quoted(&format!("Times {}", path.file_name().unwrap_or_default().to_string_lossy()));
    let sweep = if shader.is_resizable { SWEEP } else { NO_SWEEP };
    Ok(format!(
        "description = {description}\n\n{PARAMS}\n{sweep}\n[kernel]\n{kernel}\n{WORK_HINT}\n{tables}\n{VERIFY_HINT}"
    ))
}

/// What compiling a shader tells of it.
struct Shader {
    request: Request,
    module: Arc<Module>,
    interface: Arc<Interface>,
    /// Whether the experiment can choose the width of its workgroup.
    is_resizable: bool,
}

impl Shader {
    fn inspect(path: &Path, include: Vec<PathBuf>, defines: Vec<(String, String)>) -> Result<Self> {
        let compiler = Compiler::new(None);
        let source = compiler.source(path.into(), None)?;
        let stage = source.stage.unwrap_or(Stage::Compute);
        let workgroup = (stage == Stage::Compute).then_some(WORKGROUP);
        let options = Options { defines, workgroup, vulkan: (1, 2), ..Options::plain(stage) };
        source.check_options(&options)?;
        let request = Request { source, include, options };
        let module = compiler.compile(&request).module.clone()?;
        let interface = module.reflection.interface(&Specialisation::new())?;
        let is_resizable = module.reflection.workgroup_ids[0].is_some()
            || (stage == Stage::Compute
                && workgroup_if_resized(&compiler, &request).is_ok_and(|resized| resized != interface.workgroup));
        Ok(Self { request, module, interface, is_resizable })
    }

    fn domain(&self) -> Domain {
        let uses_image = self.interface.bindings.iter().any(|binding| binding.used && binding.image.is_some());
        if self.module.reflection.stage == Stage::Fragment || self.interface.workgroup[1] > 1 || uses_image {
            Domain::Plane
        } else {
            Domain::Line
        }
    }

    fn source_lines(&self, path: &Path) -> Vec<String> {
        let Request { include, options, .. } = &self.request;
        let mut lines = vec![format!("source = {}  # relative to this file", quoted_path(path))];
        if !include.is_empty() {
            lines.push(format!("include = {}", list(include.iter().map(|folder| quoted_path(folder)))));
        }
        for (name, value) in &options.defines {
            lines.push(format!("defines.{} = {}", key(name), quoted(value)));
        }
        lines
    }

    fn size_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.is_resizable {
            let [_, height, depth] = self.interface.workgroup;
            lines.push(format!("workgroup = [\"width\", {height}, {depth}]"));
        }
        let extent = match self.domain() {
            Domain::Line => r#""n""#,
            Domain::Plane => r#"["side", "side"]"#,
        };
        lines.push(format!("extent = {extent}  # invocations to launch"));
        lines
    }
}

/// The workgroup that the shader has when it is asked for another.
fn workgroup_if_resized(compiler: &Compiler, request: &Request) -> Result<[u32; 3]> {
    let mut resized = request.clone();
    resized.options.workgroup = Some(OTHER_WORKGROUP);
    let module = compiler.compile(&resized).module.clone()?;
    Ok(module.reflection.interface(&Specialisation::new())?.workgroup)
}

/// A line for each specialisation constant but those that `workgroup` sets.
fn spec_lines(reflection: &Reflection) -> Vec<String> {
    let mut set_already: BTreeSet<u32> = reflection.workgroup_ids.into_iter().flatten().collect();
    let mut lines = Vec::new();
    for constant in &reflection.constants {
        if set_already.insert(constant.id) {
            let name = key(&constant.names.first().cloned().unwrap_or(constant.id.to_string()));
            let value = default_value(constant);
            lines.push(format!("spec.{name} = {value}  # the shader's default; name an axis to sweep it"));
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
