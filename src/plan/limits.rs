//! Whether a job is within a device's limits. Past a limit Vulkan's behaviour is undefined, so all is checked first.

use super::capabilities::need;
use super::formatless;
use super::job::{Grid, Job, Launch, Part, Resource, Slot, product};
use crate::device::{Device, MatrixShape};
use crate::shader::{Descriptor, Interface, Stage, Tile, TileRole};
use crate::support::error::{Error, Result};
use crate::support::text::{joined, size};
use rspirv::spirv::Capability;
use std::collections::BTreeMap;
use std::fmt::Display;

const AXES: [char; 3] = ['x', 'y', 'z'];

/// The most that a device allows of something, under the name that messages give it.
struct Limit {
    name: &'static str,
    most: u128,
}

impl Limit {
    fn new(name: &'static str, most: impl Into<u128>) -> Self {
        Self { name, most: most.into() }
    }

    fn check(&self, what: impl Display, wanted: impl Into<u128>) -> Result<()> {
        let Self { name, most } = *self;
        let wanted = wanted.into();
        if wanted > most {
            return Err(Error::unsupported(format!("{what}: {wanted} is past the device's {name} of {most}")));
        }
        Ok(())
    }

    fn check_bytes(&self, resource: &Resource, part: Part) -> Result<()> {
        self.check(format_args!("bytes in `{}`", resource.name), resource.size_of(part))
    }
}

pub fn check_workgroup(workgroup: [u32; 3], device: &Device) -> Result<()> {
    if workgroup.contains(&0) {
        return Err("a workgroup size comes to 0".into());
    }
    Limit::new("maxComputeWorkGroupInvocations", device.max_invocations)
        .check("invocations in a workgroup", product(workgroup))?;
    for (axis, letter) in AXES.iter().enumerate() {
        Limit::new("maxComputeWorkGroupSize", device.max_workgroup[axis])
            .check(format_args!("workgroup size in {letter}"), workgroup[axis])?;
    }
    Ok(())
}

pub fn check_groups(groups: [u32; 3], device: &Device) -> Result<()> {
    for (axis, letter) in AXES.iter().enumerate() {
        Limit::new("maxComputeWorkGroupCount", device.max_groups[axis])
            .check(format_args!("groups in {letter}"), groups[axis])?;
    }
    Ok(())
}

/// Whether the device can run the dispatch or draw, whatever its resources are.
pub fn check_launch(launch: &Launch, device: &Device) -> Result<()> {
    let Launch { program, interface, .. } = launch;
    if program.module.reflection.stage == Stage::Fragment {
        check_fragment(interface, device)?;
    }
    check_workgroup(interface.workgroup, device)?;
    check_derivative_groups(&program.module.reflection.capabilities, interface.workgroup)?;
    check_shared_memory(interface, device)?;
    Limit::new("maxPushConstantsSize", device.max_push_bytes).check("bytes of push constants", program.push_bytes)?;
    if let Grid::Groups(groups) = launch.grid {
        check_groups(groups, device)?;
    }
    if let Some(required) = program.subgroup_size {
        check_subgroup_size(required, interface.workgroup, device)?;
    }
    for tile in &interface.tiles {
        check_tile(tile, device)?;
    }
    let width = interface.workgroup[0];
    let subgroup_size = launch.subgroup_size(device);
    if program.full_subgroups && !width.is_multiple_of(subgroup_size) {
        let message = format!("cooperative matrices need full subgroups: {width} is no multiple of {subgroup_size}");
        return Err(Error::unsupported(message));
    }
    check_descriptors(&program.slots, device)
}

/// Derivatives in a compute shader are taken among four invocations, so a workgroup must consist of such groups.
fn check_derivative_groups(capabilities: &[Capability], workgroup: [u32; 3]) -> Result<()> {
    let [width, height, _] = workgroup;
    let are_sides_even = width.is_multiple_of(2) && height.is_multiple_of(2);
    let has_quads = capabilities.contains(&Capability::ComputeDerivativeGroupQuadsKHR);
    let has_rows = capabilities.contains(&Capability::ComputeDerivativeGroupLinearKHR);
    // A module may declare both and use only one, and the rule for rows is the laxer.
    let needed = match (has_quads, has_rows) {
        (true, false) if !are_sides_even => "an even width and height",
        (_, true) if !product(workgroup).is_multiple_of(4) => "a multiple of 4 invocations",
        _ => return Ok(()),
    };
    Err(Error::unsupported(format!("derivatives need a workgroup of {needed}, not {}", joined(workgroup, "x"))))
}

fn check_shared_memory(interface: &Interface, device: &Device) -> Result<()> {
    let limit = Limit::new("maxComputeSharedMemorySize", device.max_shared_bytes);
    limit.check("bytes of shared memory", interface.shared_bytes)?;
    let padded = limit.check("bytes of shared memory, as a driver may pad it", interface.padded_shared_bytes);
    padded.map_err(|error| error.help("a vec3 may take as much as a vec4: use arrays of its components"))
}

fn check_fragment(interface: &Interface, device: &Device) -> Result<()> {
    if !device.has_graphics {
        return Err(Error::unsupported("the device has no graphics queue"));
    }
    if interface.bindings.iter().any(|binding| binding.used && binding.writable) {
        need("fragmentStoresAndAtomics", device)?;
    }
    Ok(())
}

fn check_subgroup_size(required: u32, workgroup: [u32; 3], device: &Device) -> Result<()> {
    if !device.subgroup_sizes.contains(&required) {
        let sizes = joined(&device.subgroup_sizes, ", ");
        return Err(Error::unsupported(format!("the device has no subgroup size {required}, only {sizes}")));
    }
    let subgroups = product(workgroup).div_ceil(required.into());
    Limit::new("maxComputeWorkgroupSubgroups", device.max_subgroups).check("subgroups in a workgroup", subgroups)
}

fn check_tile(tile: &Tile, device: &Device) -> Result<()> {
    if !tile.spans_subgroup {
        return need("cooperativeMatrixWorkgroupScope", device);
    }
    // The generic device lists nothing, and is taken to have everything.
    if device.features.is_empty() || device.matrix_shapes.iter().any(|shape| is_part_of(tile, shape)) {
        return Ok(());
    }
    let Tile { rows, columns, component, .. } = tile;
    let error = Error::unsupported(format!("the device has no {rows}x{columns} cooperative matrix of {component}"));
    Err(error.help("sweep `{ each = \"device.matrix_shapes\" }`"))
}

fn is_part_of(tile: &Tile, shape: &MatrixShape) -> bool {
    // A matrix's integers take their sign from each operation.
    let holds = |component: &str| component.replace('u', "i") == tile.component.replace('u', "i");
    match tile.role {
        TileRole::A => tile.rows == shape.m && tile.columns == shape.k && holds(&shape.a),
        TileRole::B => tile.rows == shape.k && tile.columns == shape.n && holds(&shape.b),
        TileRole::Accumulator => {
            tile.rows == shape.m && tile.columns == shape.n && (holds(&shape.c) || holds(&shape.result))
        }
    }
}

fn check_descriptors(slots: &[Slot], device: &Device) -> Result<()> {
    let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
    for slot in slots {
        Limit::new("maxBoundDescriptorSets", device.max_sets).check("descriptor sets", u64::from(slot.set) + 1)?;
        *counts.entry(slot.descriptor.name()).or_default() += u64::from(slot.count);
        if slot.descriptor == Descriptor::CombinedImage {
            *counts.entry(Descriptor::Sampler.name()).or_default() += u64::from(slot.count);
        }
    }
    for (kind, count) in counts {
        let most = device.max_descriptors.get(kind).copied().unwrap_or(u32::MAX);
        Limit::new("limit for one shader", most).check(format_args!("{kind}s"), count)?;
    }
    Ok(())
}

/// Whether the device can allocate the job's resources, and bind them.
pub fn check_resources(job: &Job, device: &Device) -> Result<()> {
    for launch in job.launches() {
        formatless::check(launch, &job.resources, device)?;
        for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
            for portion in portions.iter().flatten() {
                check_range(slot.descriptor, &job.resources[portion.position], portion.part, device)?;
            }
        }
    }
    let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
    for resource in &job.resources {
        check_allocation(resource, device)?;
        // A driver may set no limit on one allocation.
        let total = totals.entry(resource.memory.name()).or_default();
        *total = total.saturating_add(resource.contents.bytes());
    }
    for (memory, bytes) in totals {
        check_heap(memory, bytes, device)?;
    }
    Ok(())
}

/// Whether one descriptor can cover that part of the resource.
fn check_range(descriptor: Descriptor, resource: &Resource, part: Part, device: &Device) -> Result<()> {
    let alignments = &device.offset_alignments;
    let (limit, alignment) = match descriptor {
        Descriptor::StorageBuffer => (Limit::new("maxStorageBufferRange", device.max_buffer_bytes), alignments.storage),
        Descriptor::UniformBuffer => {
            (Limit::new("maxUniformBufferRange", device.max_uniform_bytes), alignments.uniform)
        }
        Descriptor::StorageTexels | Descriptor::UniformTexels => {
            let texel_bytes = resource.texels().map_or(1, |format| format.texel_bytes());
            if resource.size_of(part) < texel_bytes {
                return Err(format!("what is bound of `{}` is less than one texel", resource.name).into());
            }
            (Limit::new("texel buffer size", device.max_texel_elements * texel_bytes), alignments.texel)
        }
        _ => return Ok(()),
    };
    if let Part::Bytes { offset, .. } = part
        && !offset.is_multiple_of(alignment.max(1))
    {
        let message =
            format!("offset {offset} of `{}` is no multiple of the device's alignment of {alignment}", resource.name);
        return Err(Error::unsupported(message).help("every device takes multiples of 256"));
    }
    limit.check_bytes(resource, part)
}

fn check_allocation(resource: &Resource, device: &Device) -> Result<()> {
    if let Some(image) = resource.image() {
        let limit = Limit::new("maxImageDimension", device.max_image_extent[image.view.dimensions - 1]);
        for size in image.extent {
            limit.check(format_args!("the extent of `{}`", resource.name), size)?;
        }
    }
    Limit::new("maxMemoryAllocationSize or maxBufferSize", device.max_allocation_bytes)
        .check_bytes(resource, Part::Whole)
}

fn check_heap(memory: &str, bytes: u64, device: &Device) -> Result<()> {
    if device.only_compiles() {
        return Ok(());
    }
    let Some(&heap_bytes) = device.heaps.get(memory) else {
        return Err(Error::unsupported(format!("the device has no \"{memory}\" memory")));
    };
    if bytes > heap_bytes {
        let message =
            format!("the buffers need {} of \"{memory}\" memory, and the device has {}", size(bytes), size(heap_bytes));
        return Err(Error::unsupported(message));
    }
    Ok(())
}
