//! Compiles a shader to learn what it needs.

use super::guess::Domain;
use crate::shader::{
    BakedConstant, Choices, Compiler, Interface, LANGUAGES, Language, Module, Options, Request, Specialisation, Stage,
};
use crate::support::error::{Kind, Result, choose};
use std::path::PathBuf;
use std::sync::Arc;

/// A shader that takes on both of these sizes leaves its workgroup to the experiment.
const WORKGROUP: [u32; 3] = [64, 1, 1];
const OTHER_WORKGROUP: [u32; 3] = [32, 1, 1];
/// For a workgroup size that is a WGSL override without a default: its square is within every device's limit.
const OPEN_SIZE: f64 = 8.0;

/// The arguments of `init`.
#[derive(Clone)]
pub struct Given {
    pub path: PathBuf,
    pub entry: Option<String>,
    /// One of the choices of `language`.
    pub language: Option<String>,
    pub include: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
}

/// Whether an experiment can choose the size of a shader's workgroup.
#[derive(Clone, Copy, PartialEq)]
pub enum Resizing {
    /// A fragment shader has none.
    Never,
    /// The shader takes its width from the experiment.
    Width,
    /// One constant is both its width and its height.
    Square,
    /// Only through `overrides`.
    ByForce,
}

/// What compiling a shader tells of it.
pub struct Shader {
    /// With the entry point and the language filled in, where an experiment must name them.
    pub given: Given,
    pub request: Request,
    pub choices: Choices,
    pub module: Arc<Module>,
    pub interface: Arc<Interface>,
    pub resizing: Resizing,
}

impl Shader {
    /// HLSL that glslang refuses is tried with Slang.
    pub fn inspect(given: Given) -> Result<Self> {
        let compiler = Compiler::new(None);
        let is_hlsl = given.language.is_none() && compiler.source(given.path.clone(), None)?.is_in(Language::Hlsl);
        match Self::compile(&compiler, given.clone()) {
            Err(refusal) if is_hlsl && refusal.kind() == Kind::Compile => {
                Self::compile(&compiler, Given { language: Some("slang".into()), ..given }).or(Err(refusal))
            }
            inspected => inspected,
        }
    }

    fn compile(compiler: &Compiler, mut given: Given) -> Result<Self> {
        let mut request = request_for(compiler, &given)?;
        let choices = compiler.choices(&request)?;
        if given.entry.is_none() && choices.entries.len() > 1 && !choices.entries.contains(&"main".into()) {
            given.entry = choices.entries.first().cloned();
            request.options.entry = given.entry.clone();
        }
        for constant in choices.constants.iter().filter(|constant| !constant.has_default) {
            let value = if constant.workgroup_axes.is_empty() { 1.0 } else { OPEN_SIZE };
            request.options.constants.push((constant.name.clone(), value));
        }
        let baked_width = choices.constants.iter().find(|constant| constant.workgroup_axes.contains(&0));
        if choices.constants.iter().any(|constant| !constant.workgroup_axes.is_empty()) {
            request.options.workgroup = None;
        }
        let module = compiler.compile(&request).module.clone()?;
        let interface = module.reflection.interface(&Specialisation::new())?;
        let ids = module.reflection.workgroup_ids;
        let resizing = match baked_width {
            _ if module.reflection.stage != Stage::Compute => Resizing::Never,
            Some(BakedConstant { workgroup_axes, .. }) if workgroup_axes[..] == [0, 1] => Resizing::Square,
            Some(BakedConstant { workgroup_axes, .. }) if workgroup_axes[..] == [0] => Resizing::Width,
            None if ids[0].is_some() && ids[0] == ids[1] => Resizing::Square,
            None if ids[0].is_some() || takes_workgroup(compiler, &request, &interface) => Resizing::Width,
            _ => Resizing::ByForce,
        };
        Ok(Self { given, request, choices, module, interface, resizing })
    }

    pub fn domain(&self) -> Domain {
        let mut dimensions = self.interface.workgroup.iter().rposition(|size| *size > 1).unwrap_or(0) + 1;
        for binding in self.interface.bindings.iter().filter(|binding| binding.used && binding.writable) {
            dimensions = dimensions.max(binding.image.as_ref().map_or(1, |image| image.view.dimensions));
        }
        let writes_buffer = self
            .interface
            .bindings
            .iter()
            .any(|binding| binding.used && binding.writable && binding.descriptor.takes_buffer());
        let uses_image =
            self.interface.bindings.iter().any(|binding| binding.used && !binding.descriptor.takes_buffer());
        match dimensions {
            3 => Domain::Volume,
            2 => Domain::Plane,
            _ if self.resizing == Resizing::Square || self.module.reflection.stage == Stage::Fragment => Domain::Plane,
            _ if uses_image && !writes_buffer => Domain::Plane,
            _ => Domain::Line,
        }
    }
}

fn request_for(compiler: &Compiler, given: &Given) -> Result<Request> {
    let language = match &given.language {
        Some(name) => Some(choose("language", name, &LANGUAGES)?),
        None => None,
    };
    let source = compiler.source(given.path.clone(), language)?;
    let stage = source.stage.unwrap_or(Stage::Compute);
    let options = Options {
        entry: given.entry.clone(),
        defines: given.defines.clone(),
        workgroup: (stage == Stage::Compute).then_some(WORKGROUP),
        vulkan: (1, 2),
        ..Options::plain(stage)
    };
    source.check_options(&options)?;
    Ok(Request { source, include: given.include.clone(), options })
}

/// Whether the shader has another workgroup than that of `interface` when it is asked for one.
fn takes_workgroup(compiler: &Compiler, request: &Request, interface: &Interface) -> bool {
    if interface.workgroup[0] != WORKGROUP[0] || request.options.workgroup.is_none() {
        return false;
    }
    let mut resized = request.clone();
    resized.options.workgroup = Some(OTHER_WORKGROUP);
    let Ok(module) = &compiler.compile(&resized).module else { return false };
    module.reflection.interface(&Specialisation::new()).is_ok_and(|other| other.workgroup != interface.workgroup)
}
