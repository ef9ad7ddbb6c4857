//! WGSL, through naga.

mod constants;
mod layouts;
mod substitution;

use super::seam::{Binaries, Choices, FrontEnd, Outline, Sample, Unit};
use super::{diagnostics, entries};
use crate::shader::options::{Options, Safety, Stage, Zeroing};
use crate::shader::spirv;
use crate::shader::text::without_comments;
use crate::support::error::{Error, Result, without_panic};
use crate::support::text::joined;
use naga::back::pipeline_constants::process_overrides;
use naga::back::spv::{self, WriterFlags, ZeroInitializeWorkgroupMemoryMode};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use naga::{ShaderStage, Span};
use rspirv::dr;
use rspirv::spirv::{Op, StorageClass};

/// As in `Cargo.toml`.
const COMPILER: &str = "naga 31";

/// The front end for `.wgsl` files, and for others that have `@compute`.
#[derive(Debug)]
pub struct Wgsl;

impl FrontEnd for Wgsl {
    fn name(&self) -> &'static str {
        "WGSL"
    }

    fn recognises(&self, file: &Sample) -> bool {
        const MARK: &str = "@compute";
        file.name.ends_with(".wgsl") || (file.text.contains(MARK) && without_comments(file.text).contains(MARK))
    }

    fn takes_definitions(&self) -> bool {
        true
    }

    fn bakes_constants(&self) -> bool {
        true
    }

    fn compiler(&self) -> Result<Option<String>> {
        Ok(Some(COMPILER.into()))
    }

    fn can_keep_lines(&self) -> bool {
        true
    }

    fn outline(&self, _file_name: &str, text: &str) -> Outline {
        let code = without_comments(text);
        let only_draws = code.contains("@fragment") && !code.contains("@compute");
        Outline { stage: only_draws.then_some(Stage::Fragment), ignores_workgroup: false }
    }

    fn text(&self, unit: &Unit) -> Result<String> {
        // WGSL has no `#line`, so code inside an experiment is moved down to where it stands.
        Ok("\n".repeat(unit.code.first_line - 1) + &substitution::expanded(unit)?)
    }

    fn text_extension(&self, _stage: Stage) -> Option<&'static str> {
        Some("wgsl")
    }

    fn compile(&self, unit: &Unit, text: &str) -> Result<Binaries> {
        let source = Source { unit, text };
        let words = without_panic(|| source.compile()).ok_or_else(|| source.error(None, "naga crashed on it"))??;
        let mut module = spirv::parse(&words)?;
        layouts::remove_needless(&mut module);
        remove_made_up_lines(&mut module);
        let note = note_on(unit.options.safety, &module);
        Ok(Binaries { named: spirv::assemble(module), optimised: Vec::new(), note })
    }

    fn choices(&self, unit: &Unit, text: &str) -> Result<Choices> {
        let module = Source { unit, text }.parse()?;
        let entries = entry_names(&module, unit.options);
        let entry = unit.options.entry.as_ref().or(entries.first());
        let entry = module.entry_points.iter().find(|point| Some(&point.name) == entry);
        Ok(Choices { constants: constants::declared(&module, entry), entries })
    }
}

/// The text that naga is given.
struct Source<'a> {
    unit: &'a Unit<'a>,
    text: &'a str,
}

impl Source<'_> {
    fn compile(&self) -> Result<Vec<u32>> {
        let options = self.unit.options;
        let mut module = self.parse()?;
        let entry = entries::choose(self.unit, &entry_names(&module, options))?;
        let stage = naga_stage(options.stage);
        module.entry_points.retain(|point| point.name == entry && point.stage == stage);
        let path = self.unit.code.path.to_string_lossy();
        let values = constants::values(&mut module, options).map_err(|error| error.context(&path))?;
        let info = self.validate(&module)?;
        let (module, info) = process_overrides(&module, &info, Some((stage, &entry)), &values)
            .map_err(|cause| constants::refusal(&cause).unwrap_or_else(|| self.error(None, &chain(&cause))))?;
        let mut writing = writer_options(options);
        if options.lines {
            let language = spv::SourceLanguage::WGSL;
            writing.debug_info = Some(spv::DebugInfo { source_code: self.text, file_name: &path, language });
        }
        let pipeline = spv::PipelineOptions { shader_stage: stage, entry_point: entry };
        spv::write_vec(&module, &info, &writing, Some(&pipeline)).map_err(|cause| self.error(None, &chain(&cause)))
    }

    fn parse(&self) -> Result<naga::Module> {
        naga::front::wgsl::parse_str(self.text).map_err(|cause| {
            let labels = cause.labels().map(|(_, label)| label).filter(|label| !cause.message().contains(label));
            let message = joined([cause.message()].into_iter().chain(labels).chain(cause.notes()), ": ");
            self.error(cause.labels().next().map(|(span, _)| span), &message)
        })
    }

    /// Allows all that SPIR-V can say: whether the device has it is for the plan to check.
    fn validate(&self, module: &naga::Module) -> Result<ModuleInfo> {
        Validator::new(ValidationFlags::all(), spv::supported_capabilities()).validate(module).map_err(|cause| {
            // The last span is the innermost.
            self.error(cause.spans().last().map(|(span, _)| *span), &chain(cause.as_inner()))
        })
    }

    fn error(&self, span: Option<Span>, message: &str) -> Error {
        let mut place = self.unit.code.path.display().to_string();
        if let Some(span) = span.filter(Span::is_defined) {
            place += &format!(":{}", span.location(self.text).line_number);
        }
        diagnostics::error([format!("{place}: {}", message.replace('\n', " "))])
    }
}

/// An error with all its causes.
fn chain(error: &dyn std::error::Error) -> String {
    joined(std::iter::successors(Some(error), |error| error.source()), ": ")
}

fn naga_stage(stage: Stage) -> ShaderStage {
    match stage {
        Stage::Compute => ShaderStage::Compute,
        Stage::Fragment => ShaderStage::Fragment,
        Stage::Vertex => ShaderStage::Vertex,
    }
}

fn entry_names(module: &naga::Module, options: &Options) -> Vec<String> {
    let of_stage = module.entry_points.iter().filter(|point| point.stage == naga_stage(options.stage));
    of_stage.map(|point| point.name.clone()).collect()
}

fn writer_options(options: &Options) -> spv::Options<'static> {
    let Safety { bounds_loops, checks_division, clamps_indices, zeroing } = options.safety;
    let policy = if clamps_indices { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    let defaults = spv::Options::default();
    spv::Options {
        lang_version: options.spirv_version().min(layouts::NEWEST_SPIRV),
        // Reflection needs the names.
        flags: defaults.flags | WriterFlags::DEBUG,
        force_loop_bounding: bounds_loops,
        emit_int_div_checks: checks_division,
        bounds_check_policies: BoundsCheckPolicies {
            index: policy,
            buffer: policy,
            image_load: policy,
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        zero_initialize_workgroup_memory: match zeroing {
            Zeroing::Nobody => ZeroInitializeWorkgroupMemoryMode::None,
            Zeroing::Driver => ZeroInitializeWorkgroupMemoryMode::Native,
            Zeroing::Shader => ZeroInitializeWorkgroupMemoryMode::Polyfill,
        },
        ..defaults
    }
}

/// naga puts the code that it adds at the very start of the file, where no statement can stand.
fn remove_made_up_lines(module: &mut dr::Module) {
    let start = [dr::Operand::LiteralBit32(1), dr::Operand::LiteralBit32(1)];
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain(|line| line.class.opcode != Op::Line || !line.operands.ends_with(&start));
    }
}

/// Names the checks that are on and that this shader gives anything to do.
fn note_on(safety: Safety, module: &dr::Module) -> Option<String> {
    let has = |wanted: &[Op]| module.all_inst_iter().any(|instruction| wanted.contains(&instruction.class.opcode));
    let is_shared = |definition| spirv::variable_class(definition) == Some(StorageClass::Workgroup);
    let mut keys = Vec::new();
    if safety.bounds_loops && has(&[Op::LoopMerge]) {
        keys.push("`loops`");
    }
    if safety.checks_division && has(&[Op::UDiv, Op::SDiv, Op::UMod, Op::SRem]) {
        keys.push("`division`");
    }
    if safety.zeroing != Zeroing::Nobody && module.types_global_values.iter().any(is_shared) {
        keys.push("`zeroing`");
    }
    if safety.clamps_indices {
        keys.push("`indices`");
    }
    if keys.is_empty() {
        return None;
    }
    Some(format!("the time includes naga's checks that `safety` calls {}", keys.join(", ")))
}

#[test]
fn the_compilers_version_is_the_one_that_is_linked() {
    let (name, version) = COMPILER.split_once(' ').unwrap();
    let manifest: toml::Table = include_str!("../../../../Cargo.toml").parse().unwrap();
    assert_eq!(manifest["dependencies"][name]["version"].as_str(), Some(version));
}
