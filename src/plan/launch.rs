//! Plans one dispatch or draw: compiles its shader and fills in its interface.

use super::job::{Grid, Launch, PipelineKind, Program};
use super::{Planner, bind, flag, limits, resources, sizes};
use crate::experiment::{Body, Pass, Size};
use crate::expr::{Names, Value};
use crate::shader::{Interface, Language, MOST_REPEATS, Macro, Options, Reflection, Request, Specialisation, Stage};
use crate::support::error::{Error, Result, choose};
use crate::support::files;
use crate::support::text::joined;

impl Planner<'_> {
    pub(super) fn launch(&mut self, pass: &Pass, names: &dyn Names, timed: bool) -> Result<Launch> {
        let device = &*self.point.space.device;
        let (request, workgroup) = self.request(pass, names)?;
        let compiled = self.inputs.compiler.compile(&request);
        self.identity.put(&compiled.identity);
        let module = compiled.module.clone().inspect_err(|_| self.rejected = Some(request.clone()))?;
        let reflection = &module.reflection;
        if reflection.stage != request.options.stage && (pass.stage.is_some() || reflection.stage != Stage::Fragment) {
            return Err(format!("the shader is a {:?} shader", reflection.stage).into());
        }
        limits::check_module(reflection, device)?;
        let values = specialise(pass, names, reflection, workgroup)?;
        let interface = reflection.interface(&values)?;
        if let Some(wanted) =
            workgroup.filter(|wanted| reflection.stage == Stage::Compute && *wanted != interface.workgroup)
        {
            let (compiled, wanted) = (joined(interface.workgroup, "x"), joined(wanted, "x"));
            let error =
                Error::invalid(format!("the shader's workgroup is {compiled}, but `workgroup` asks for {wanted}"));
            let error =
                error.help("use WORKGROUP_X or local_size_x_id in the shader's layout, or leave `workgroup` out");
            return Err(error.at(pass.workgroup.as_ref().map_or(&pass.place, |workgroup| &workgroup.place)));
        }

        let connections = bind::connect(&pass.bind, names, &interface, &self.resources)?;
        for (binding, positions) in &connections {
            for &position in positions.iter().flatten() {
                bind::attach(binding, &mut self.resources[position])?;
                self.touch(position, binding.writable, timed);
                if binding.descriptor.takes_buffer() && binding.image.is_none() {
                    self.blocks.push((position, binding.block.clone()));
                }
            }
        }
        if reflection.capabilities.contains(&rspirv::spirv::Capability::PhysicalStorageBufferAddresses) {
            // An address can lead to any buffer, whatever the shader's bindings say.
            let writes = reflection.facts.has_effects;
            let buffers: Vec<usize> =
                (0..self.resources.len()).filter(|&position| self.resources[position].image().is_none()).collect();
            buffers.into_iter().for_each(|position| self.touch(position, writes, timed));
        }
        let (slots, bound) = bind::slots(&connections)?;
        let push = push_constants(pass, names, &interface)?;
        let grid = match reflection.stage {
            Stage::Fragment => self.draw(pass, names, reflection, timed)?,
            _ => dispatch(pass, names, interface.workgroup)?,
        };
        let color = match grid {
            Grid::Draw { color, .. } => self.resources[color].image().map(|image| image.format.clone()),
            _ => None,
        };
        let subgroup_size = pass
            .subgroup_size
            .as_ref()
            .filter(|_| color.is_none())
            .map(|size| size.eval_as(names, super::small_count))
            .transpose()?;
        let full_subgroups = !interface.tiles.is_empty();
        let program = Program {
            module: module.clone(),
            values,
            subgroup_size,
            full_subgroups,
            slots,
            push_bytes: push.len() as u32,
            kind: color.map_or(PipelineKind::Compute, |color| PipelineKind::Graphics { color }),
        };
        self.identity.put(&program).put(&bound).put(&push).put(&grid);
        let launch = Launch { request, program, interface: interface.clone(), bound, push, grid };
        limits::check_launch(&launch, device).map(|()| launch)
    }

    /// What to compile, and the workgroup size that the experiment asks for.
    fn request(&self, pass: &Pass, names: &dyn Names) -> Result<(Request, Option<[u32; 3]>)> {
        let (experiment, device) = (&self.point.space.experiment, &self.point.space.device);
        let path = |written: &crate::expr::Expr| Ok(files::resolve(experiment.folder(), &written.text(names)?));
        let source = match &pass.body {
            Body::File(file) => self.inputs.compiler.source(path(file)?).map_err(|error| error.at(&file.place))?,
            Body::Inline(code) | Body::Copy { from: code, .. } => {
                self.inputs.inline_source(code.text(names)?, &experiment.source.path, pass.first_line)
            }
        };
        let stages = [("compute", Stage::Compute), ("fragment", Stage::Fragment)];
        let stage = pass
            .stage
            .as_ref()
            .map(|stage| stage.eval_as(names, |name| choose("stage", &name.to_string(), &stages)))
            .transpose()?;
        let stage = stage.or(source.stage).unwrap_or(Stage::Compute);
        let workgroup = pass
            .workgroup
            .as_ref()
            .filter(|_| stage == Stage::Compute)
            .map(|size| sizes(size, names))
            .transpose()?
            .map(|(sizes, _)| sizes);
        workgroup.map_or(Ok(()), |workgroup| limits::check_workgroup(workgroup, device))?;
        let versions = [("1.0", (1, 0)), ("1.1", (1, 1)), ("1.2", (1, 2)), ("1.3", (1, 3)), ("1.4", (1, 4))];
        let vulkan = pass
            .vulkan
            .as_ref()
            .map(|version| version.eval_as(names, |name| choose("version", &name.to_string(), &versions)));
        let mut options = Options {
            entry: pass.entry.as_ref().map(|entry| entry.text(names)).transpose()?,
            vulkan: vulkan.transpose()?.unwrap_or(device.vulkan.min((1, 2))),
            optimize: flag(&pass.optimize, names, false)?,
            ..Options::plain(stage)
        };
        for (name, value) in &pass.defines {
            // The preprocessor takes the word `true` for 0.
            let text = |value: &Value| Ok(value.exact().map_or_else(|| value.to_string(), |number| number.to_string()));
            options.defines.push((name.clone(), value.eval_as(names, text)?));
        }
        for written in &pass.macros {
            let within_limit = |repeat: &Value| match repeat.integer()? {
                count if count > MOST_REPEATS.into() => {
                    Err(format!("{count} repeats are past the limit of 1,000,000").into())
                }
                _ => repeat.count(0),
            };
            let repeat = written.repeat.as_ref().map_or(Ok(1), |repeat| repeat.eval_as(names, within_limit))?;
            options.macros.push(Macro { name: written.name.clone(), code: written.code.per_element(names)?, repeat });
        }
        let may_mention_it = options.defines.iter().any(|(_, value)| value.contains("WORKGROUP_"))
            || pass.macros.iter().any(|written| written.code.written().contains("WORKGROUP_"));
        options.workgroup = workgroup.filter(|_| may_mention_it || !source.ignores_workgroup);
        if source.language == Language::SpirV {
            if !options.defines.is_empty() || !options.macros.is_empty() {
                return Err(Error::invalid("`defines` and `macros` cannot change compiled SPIR-V").help("use `spec`"));
            }
            options.workgroup = None;
        }
        let include = pass.include.iter().map(path).collect::<Result<_>>()?;
        Ok((Request { source, include, options }, workgroup))
    }

    fn draw(&mut self, pass: &Pass, names: &dyn Names, reflection: &Reflection, timed: bool) -> Result<Grid> {
        if let Some(location) = reflection.input_locations().find(|location| *location != 0) {
            return Err(
                format!("the shader reads input {location}, but only input 0 is supplied: a vec2 from 0 to 1").into()
            );
        }
        let extent = match &pass.size {
            Size::Extent(extent) => Some(sizes(extent, names).map(|([width, height, _], _)| [width, height])?),
            Size::Default => None,
            _ => return Err(Error::invalid("a fragment pass has no `groups`").help("give its pixels as `extent`")),
        };
        let color = match (&pass.color, extent) {
            (Some(color), _) => color.eval_as(names, |name| bind::position_of(&name.to_string(), &self.resources))?,
            (None, Some(extent)) => {
                self.resources.push(resources::private_target(extent)?);
                self.resources.len() - 1
            }
            (None, None) => return Err("a fragment pass needs `extent` or `color`".into()),
        };
        self.touch(color, true, timed);
        let target =
            self.resources[color].image_mut().filter(|image| image.view.dimensions == 2 && image.extent[2] == 1);
        let target = target.ok_or("`color` must be one of the `[images]`, with two sizes in its extent")?;
        target.drawn = true;
        let extent = extent.unwrap_or([target.extent[0], target.extent[1]]);
        if extent[0] > target.extent[0] || extent[1] > target.extent[1] {
            return Err("`extent` is larger than the `color` image".into());
        }
        let within_limit = |count: &Value| {
            super::small_count(count)
                .and_then(|count| if count > 1 << 26 { Err("the limit is 2**26 triangles".into()) } else { Ok(count) })
        };
        let triangles = pass.triangles.as_ref().map_or(Ok(1), |count| count.eval_as(names, within_limit))?;
        Ok(Grid::Draw { color, extent, triangles })
    }
}

fn dispatch(pass: &Pass, names: &dyn Names, workgroup: [u32; 3]) -> Result<Grid> {
    Ok(match &pass.size {
        Size::Default => Grid::Groups([1; 3]),
        Size::Auto => Grid::Auto,
        Size::Groups(groups) => Grid::Groups(sizes(groups, names)?.0),
        Size::Extent(extent) => {
            let (extent, _) = sizes(extent, names)?;
            Grid::Groups([0, 1, 2].map(|axis| extent[axis].div_ceil(workgroup[axis].max(1))))
        }
    })
}

fn specialise(
    pass: &Pass,
    names: &dyn Names,
    reflection: &Reflection,
    workgroup: Option<[u32; 3]>,
) -> Result<Specialisation> {
    let sized = reflection.workgroup_ids.into_iter().zip(workgroup.into_iter().flatten());
    let mut values: Specialisation = sized.filter_map(|(id, size)| Some((id?, size.into()))).collect();
    for (key, value) in &pass.spec {
        let found = reflection
            .constants
            .iter()
            .find(|constant| constant.name.as_ref() == Some(key) || key.parse() == Ok(constant.id));
        let Some(constant) = found else {
            let listed = reflection
                .constants
                .iter()
                .map(|constant| format!("{} (id {})", constant.name.as_deref().unwrap_or("unnamed"), constant.id));
            let listing = if reflection.constants.is_empty() { "none".into() } else { joined(listed, ", ") };
            return Err(value
                .place
                .error(format!("the shader has no specialisation constant `{key}`"))
                .help(format!("it has {listing}")));
        };
        let bits = if constant.is_bool {
            value.truth(names)?.into()
        } else {
            value.eval_as(names, |value| constant.scalar.encode(value))?
        };
        if values.insert(constant.id, bits).is_some_and(|earlier| earlier != bits) {
            return Err(value.place.error(format!(
                "`{key}` has id {}, which `workgroup` or another entry sets differently",
                constant.id
            )));
        }
    }
    Ok(values)
}

fn push_constants(pass: &Pass, names: &dyn Names, interface: &Interface) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match (&interface.push, &pass.push) {
        (Some(block), Some(values)) => values
            .eval_as(names, |values| block.write(values, 0, &mut bytes))
            .map_err(|error| error.context("`push`"))?,
        (Some(block), None) if interface.uses_push => {
            return Err(
                Error::invalid("the push constants are not set").help(format!("add `push`, with {}", block.listing()))
            );
        }
        (None, Some(values)) if values.eval(names)?.truth() => {
            return Err(values.place.error("the shader has no push constants"));
        }
        _ => {}
    }
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    Ok(bytes)
}
