//! Plans one dispatch or draw: compiles its shader and fills in its interface.

use super::bind::{self, Connection};
use super::evaluate::{optional, small_count};
use super::job::{Launch, PipelineKind, Portion, Program};
use super::planner::{Access, BoundBlock, Phase, Planner};
use super::request::{self, Requested};
use super::{attach, capabilities, constants, grid, limits};
use crate::experiment::Pass;
use crate::expr::Names;
use crate::shader::{Interface, Module, Reflection, Request, Stage};
use crate::support::error::{Error, Result};
use crate::support::text::joined;
use rspirv::spirv::Capability;
use std::sync::Arc;

pub fn plan(planner: &mut Planner, pass: &Pass, names: &dyn Names, phase: Phase) -> Result<Launch> {
    let Requested { request, workgroup } = request::resolve(planner, pass, names)?;
    let module = compile(planner, &request)?;
    let reflection = &module.reflection;
    check_stage(pass, request.options.stage, reflection.stage)?;
    capabilities::check_module(reflection, planner.device())?;
    let spec = if request.source.bakes_constants() { &[][..] } else { &pass.spec };
    let values = constants::specialise(spec, names, reflection, workgroup)?;
    let interface = reflection.interface(&values)?;
    if let Some(wanted) = workgroup
        && reflection.stage == Stage::Compute
    {
        check_workgroup_is_taken(pass, wanted, &interface)?;
    }

    let connections = bind::connect(&pass.bind, names, &interface, &planner.resources)?;
    use_bound_resources(planner, &connections, phase)?;
    use_addressed_buffers(planner, reflection, phase);
    let bind::Layout { slots, bound } = bind::layout(&connections)?;
    let push = constants::push_constants(pass, names, &interface)?;

    let mut program = Program {
        module: module.clone(),
        values,
        subgroup_size: None,
        full_subgroups: !interface.tiles.is_empty(),
        slots,
        push_bytes: push.len() as u32,
        kind: PipelineKind::Compute,
    };
    let grid = if reflection.stage == Stage::Fragment {
        let draw = grid::draw(planner, pass, names, reflection, phase)?;
        program.kind = PipelineKind::Graphics { color: draw.format };
        draw.grid
    } else {
        let grid = grid::dispatch(planner, pass, names, interface.workgroup, phase)?;
        program.subgroup_size = optional(&pass.subgroup_size, names, small_count)?;
        grid
    };
    planner.identity.put(&program).put(&bound).put(&push).put(&grid);
    let launch = Launch { request, program, interface, bound, push, grid };
    limits::check_launch(&launch, planner.device())?;
    Ok(launch)
}

fn compile(planner: &mut Planner, request: &Request) -> Result<Arc<Module>> {
    let compiled = planner.inputs.compiler.compile(request);
    planner.identity.put(&compiled.identity);
    if compiled.module.is_err() {
        planner.rejected = Some(request.clone());
    }
    let module = compiled.module.clone()?;
    planner.notes.extend(module.note.clone());
    Ok(module)
}

/// Compiled SPIR-V may turn out to be a fragment shader, which is no fault unless the pass says otherwise.
fn check_stage(pass: &Pass, requested: Stage, found: Stage) -> Result<()> {
    if found == requested || (pass.stage.is_none() && found == Stage::Fragment) {
        return Ok(());
    }
    Err(format!("the shader is a {found:?} shader").into())
}

fn check_workgroup_is_taken(pass: &Pass, wanted: [u32; 3], interface: &Interface) -> Result<()> {
    if wanted == interface.workgroup {
        return Ok(());
    }
    let compiled = joined(interface.workgroup, "x");
    let wanted = joined(wanted, "x");
    let error = Error::invalid(format!("the shader's workgroup is {compiled}, but `workgroup` asks for {wanted}"))
        .help("add `overrides = [\"workgroup\"]`, use WORKGROUP_X or local_size_x_id in the shader, or leave `workgroup` out");
    Err(error.at(pass.workgroup.as_ref().map_or(&pass.place, |workgroup| &workgroup.place)))
}

fn use_bound_resources(planner: &mut Planner, connections: &[Connection], phase: Phase) -> Result<()> {
    for Connection { binding, portions } in connections {
        let access = if binding.writable { Access::Write } else { Access::Read };
        for &portion in portions.iter().flatten() {
            attach::attach(binding, &mut planner.resources[portion.position])?;
            planner.touch(portion, access, phase);
            if binding.descriptor.takes_buffer() && binding.image.is_none() {
                planner.blocks.push(BoundBlock { portion, layout: binding.block.clone() });
            }
        }
    }
    Ok(())
}

/// An address can lead to any buffer, whatever the shader's bindings say.
fn use_addressed_buffers(planner: &mut Planner, reflection: &Reflection, phase: Phase) {
    if !reflection.capabilities.contains(&Capability::PhysicalStorageBufferAddresses) {
        return;
    }
    let access = if reflection.facts.has_effects { Access::Write } else { Access::Read };
    for position in 0..planner.resources.len() {
        if planner.resources[position].image().is_none() {
            planner.touch(Portion::whole(position), access, phase);
        }
    }
}
