//! `runner init`: a starter experiment for a shader, with every binding and constant filled in.

use crate::data::scalar::{Sampled, Scalar};
use crate::expr::is_name;
use crate::shader::{
    Binding, Compiler, Descriptor, Interface, Language, Options, Reflection, Request, Shape, Specialisation, Stage,
    Type,
};
use crate::support::error::Result;
use crate::support::text::joined;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn key(name: &str) -> String {
    if name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_') {
        name.into()
    } else {
        quoted(name)
    }
}

/// Paths are written as given, which suits an experiment that is saved in the current folder.
pub fn starter(shader: &Path, include: Vec<PathBuf>, defines: Vec<(String, String)>) -> Result<String> {
    let compiler = Compiler::new(None);
    let source = compiler.source(shader.into())?;
    let stage = source.stage.unwrap_or(Stage::Compute);
    let workgroup = (stage == Stage::Compute).then_some([64, 1, 1]);
    let request =
        Request { source, include, options: Options { defines, workgroup, vulkan: (1, 2), ..Options::plain(stage) } };
    let module = compiler.compile(&request).module.clone()?;
    let reflection = &module.reflection;
    let interface = reflection.interface(&Specialisation::new())?;
    let path = |path: &Path| quoted(&path.to_string_lossy().replace('\\', "/"));

    let mut kernel = vec!["[kernel]".to_owned(), format!("source = {}  # relative to this file", path(shader))];
    if !request.include.is_empty() {
        kernel.push(format!("include = [{}]", joined(request.include.iter().map(|folder| path(folder)), ", ")));
    }
    kernel.extend(
        request.options.defines.iter().map(|(name, value)| format!("defines.{} = {}", key(name), quoted(value))),
    );
    let is_planar = reflection.stage == Stage::Fragment
        || interface.workgroup[1] > 1
        || interface.bindings.iter().any(|binding| binding.used && binding.image.is_some());
    let other_size = Request {
        options: Options { workgroup: workgroup.map(|_| [32, 1, 1]), ..request.options.clone() },
        ..request.clone()
    };
    let resized = compiler
        .compile(&other_size)
        .module
        .clone()
        .and_then(|module| module.reflection.interface(&Specialisation::new()));
    let is_resizable = reflection.workgroup_ids[0].is_some()
        || (request.source.language != Language::SpirV
            && resized.is_ok_and(|other| other.workgroup != interface.workgroup));
    let sweep = if is_resizable {
        kernel.push(format!("workgroup = [\"width\", {}, {}]", interface.workgroup[1], interface.workgroup[2]));
        "[sweep]\nwidth = [32, 64, 128]  # workgroup sizes to try; add axes of your own\n"
    } else {
        "# The shader fixes its own workgroup size. Add a [sweep] table to vary anything else.\n"
    };
    kernel.push(format!(
        "extent = {}  # invocations to launch",
        if is_planar { "[\"side\", \"side\"]" } else { "\"n\"" }
    ));
    kernel.extend(constants(reflection));
    let (bind, resources, addressed) = resources(&interface);
    kernel.extend(bind);
    if let Some(block) = &interface.push {
        kernel.extend(members("push", block, is_planar));
    }
    kernel.push("# bytes = \"8 * n\"  # declare flops, ops or bytes to get a rate".into());
    let params = "[params]\nside = 64\nn = \"side * side\"  # elements in each buffer; raise it once the values below are right\n";
    let addressed = if addressed {
        "\n[buffers.addressed]  # what the shader reaches by address\ntype = \"f32\"\nlength = \"4 * n\"\n"
    } else {
        ""
    };
    let name = shader.file_name().unwrap_or_default().to_string_lossy();
    Ok(format!(
        "description = {}\n\n{params}\n{sweep}\n{}\n{}{addressed}\n# [verify.NAME]\n# expr = \"2 * input[i]\"  # check an output before it is timed",
        quoted(&format!("Times {name}")),
        kernel.join("\n"),
        resources.concat()
    ))
}

fn constants(reflection: &Reflection) -> Vec<String> {
    let mut seen: BTreeSet<u32> = reflection.workgroup_ids.into_iter().flatten().collect();
    let line = |constant: &crate::shader::SpecConstant| {
        let value = if constant.is_bool {
            (constant.default_bits != 0).to_string()
        } else {
            constant.scalar.decode(constant.default_bits).to_string()
        };
        let name = constant.name.clone().unwrap_or(constant.id.to_string());
        format!(
            "spec.{} = {}  # the shader's default; name an axis to sweep it",
            key(&name),
            value.replace("NaN", "nan")
        )
    };
    reflection.constants.iter().filter(|constant| seen.insert(constant.id)).map(line).collect()
}

/// A value that is likely to keep the shader within its buffers.
fn guess(name: &str, ty: &Type, is_planar: bool) -> String {
    let name = name.to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let list = |item: String, count: u64| format!("[{}]", joined(std::iter::repeat_n(item, count as usize), ", "));
    match &ty.shape {
        Shape::Scalar(scalar) if scalar.is_float() => "1.0".into(),
        Shape::Scalar(Scalar::U64) if mentions(&["addr", "ptr", "pointer"]) => "\"address('addressed')\"".into(),
        Shape::Scalar(_) if mentions(&["offset", "base", "start"]) => "0".into(),
        Shape::Scalar(scalar)
            if scalar.size() > 1
                && (mentions(&["width", "height"]) || (is_planar && mentions(&["size", "extent", "dim"]))) =>
        {
            "\"side\"".into()
        }
        Shape::Scalar(scalar)
            if scalar.size() > 1 && (name == "n" || mentions(&["count", "size", "len", "num", "total"])) =>
        {
            "\"n\"".into()
        }
        Shape::Scalar(_) => "1".into(),
        Shape::Pointer => "\"address('addressed')\"".into(),
        Shape::Vector(scalar, count) => list(guess(&name, &Type::new(Shape::Scalar(*scalar)), true), (*count).into()),
        Shape::Matrix { columns, rows, .. } => {
            format!(
                "[{}]",
                joined(
                    (0..*columns)
                        .map(|column| format!("[{}]", joined((0..*rows).map(|row| u8::from(row == column)), ", "))),
                    ", "
                )
            )
        }
        Shape::Array { element, length: Some(length @ ..=8), .. } if ty.size <= 256 => {
            list(guess(&name, element, is_planar), *length)
        }
        Shape::Struct(members) if ty.size <= 1024 => {
            let named = members.iter().map(|member| {
                Some(format!(
                    "{} = {}",
                    key(member.name.as_ref()?),
                    guess(member.name.as_ref()?, &member.ty, is_planar)
                ))
            });
            match named.collect::<Option<Vec<_>>>() {
                Some(named) => format!("{{ {} }}", named.join(", ")),
                None => format!("[{}]", joined(members.iter().map(|member| guess("", &member.ty, is_planar)), ", ")),
            }
        }
        _ => "0".into(),
    }
}

fn members(prefix: &str, block: &Type, is_planar: bool) -> Vec<String> {
    let line = |member: &crate::shader::Member| {
        let name = member.name.as_ref()?;
        Some(format!(
            "{prefix}.{} = {}  # {}: a guess, set your own",
            key(name),
            guess(name, &member.ty, is_planar),
            member.ty
        ))
    };
    let in_order = || {
        vec![format!(
            "{prefix} = [{}]  # in order, {}: guesses, set your own",
            joined(block.members().iter().map(|member| guess("", &member.ty, is_planar)), ", "),
            block.listing()
        )]
    };
    block.members().iter().map(line).collect::<Option<_>>().unwrap_or_else(in_order)
}

/// The `bind` lines, the tables of buffers and images, and whether an address is needed.
fn resources(interface: &Interface) -> (Vec<String>, Vec<String>, bool) {
    let (mut bind, mut tables, mut slots, mut taken) = (
        Vec::new(),
        Vec::new(),
        BTreeSet::new(),
        BTreeSet::from(["addressed".to_owned(), "device".into(), "i".into()]),
    );
    let used = interface.bindings.iter().filter(|binding| binding.used && binding.descriptor != Descriptor::Sampler);
    for binding in used.filter(|binding| slots.insert((binding.set, binding.binding))) {
        let own = binding.names.iter().find(|name| is_name(name) && name.is_ascii() && taken.insert(name.to_string()));
        let name = own.cloned().unwrap_or(format!("binding_{}_{}", binding.set, binding.binding));
        let names: Vec<String> = match binding.count {
            Some(1) => vec![name],
            count => (0..count.unwrap_or(2).min(1024)).map(|element| format!("{name}_{element}")).collect(),
        };
        let listed = joined(names.iter().map(|name| quoted(name)), ", ");
        bind.push(format!(
            "bind.\"{}.{}\" = {}  # {}",
            binding.set,
            binding.binding,
            if binding.count == Some(1) { listed } else { format!("[{listed}]") },
            binding.descriptor.name()
        ));
        let section = if binding.descriptor.takes_buffer() { "buffers" } else { "images" };
        tables.extend(names.iter().map(|name| format!("\n[{section}.{name}]\n{}\n", resource(binding).join("\n"))));
    }
    let push = interface.push.iter().flat_map(|block| members("push", block, false));
    let addressed = tables.iter().cloned().chain(push).any(|text| text.contains("address('"));
    (bind, tables, addressed)
}

fn resource(binding: &Binding) -> Vec<String> {
    let init = |is_float: bool| {
        format!(
            "init = {}  # a number, \"random\", {{ expr = \"i\" }} or {{ file = \"x.npy\" }}",
            if is_float { "\"random\"" } else { "0" }
        )
    };
    if let Some(image) = &binding.image {
        let (format, scalar) = match image.sampled {
            Sampled::Float => ("rgba8", "f32"),
            Sampled::Unsigned => ("rgba32ui", "u32"),
            Sampled::Signed => ("rgba32i", "i32"),
        };
        if binding.descriptor.takes_buffer() {
            return vec![
                format!("type = \"{scalar}\""),
                "length = \"4 * n\"".into(),
                init(image.sampled == Sampled::Float),
            ];
        }
        let layers = if image.view.cube { Some("6") } else { image.view.layered.then_some("1") };
        let extent = joined(std::iter::repeat_n("\"side\"", image.view.dimensions).chain(layers), ", ");
        return vec![
            format!("format = \"{}\"", image.format.as_deref().unwrap_or(format)),
            format!("extent = [{extent}]"),
            init(image.sampled == Sampled::Float),
        ];
    }
    let block = &binding.block;
    let scalar = block.innermost().unwrap_or(Scalar::U32);
    let elements = |bytes: u64| bytes.div_ceil(scalar.size() as u64);
    let length = match block.members().last().map(|member| (&member.ty.shape, member.offset)) {
        Some((Shape::Array { length: None, stride, .. }, offset)) => {
            format!(
                "\"{}{} * n\"",
                if offset > 0 { format!("{} + ", elements(offset)) } else { String::new() },
                elements(*stride)
            )
        }
        _ if binding.descriptor == Descriptor::UniformBuffer || block.size <= 256 => {
            return members("fields", block, false);
        }
        _ => elements(block.size).to_string(),
    };
    vec![
        format!("type = \"{}\"", scalar.name()),
        format!("length = {length}  # {}", block.listing()),
        init(scalar.is_float()),
    ]
}
