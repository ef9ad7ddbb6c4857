//! One dispatch or draw of a job, and the program that it runs.

use super::resource::Portion;
use crate::data::scalar::Format;
use crate::device::Device;
use crate::shader::{Descriptor, Interface, Module, Request, Specialisation};
use crate::support::digest::Digest;
use crate::support::encoding::{Encode, Encoder};
use std::sync::Arc;

/// The three group counts of an indirect dispatch.
pub const INDIRECT_BYTES: u64 = 12;

/// One binding of a pipeline's layout.
#[derive(Clone, Debug)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
    pub descriptor: Descriptor,
    pub count: u32,
}

impl Encode for Slot {
    fn encode(&self, out: &mut Encoder) {
        let Self { set, binding, descriptor, count } = self;
        out.put(set).put(binding).put(descriptor).put(count);
    }
}

/// All that a pipeline is made from.
#[derive(Clone)]
pub struct Program {
    pub module: Arc<Module>,
    pub values: Specialisation,
    pub subgroup_size: Option<u32>,
    pub full_subgroups: bool,
    pub slots: Vec<Slot>,
    pub push_bytes: u32,
    pub kind: PipelineKind,
}

/// Whether a program is dispatched or drawn.
#[derive(Clone, Debug, PartialEq)]
pub enum PipelineKind {
    Compute,
    /// A fragment shader that draws into an image of this format.
    Graphics {
        color: Format,
    },
}

impl Encode for PipelineKind {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::Compute => out.variant(0),
            Self::Graphics { color } => out.variant(1).put(color),
        };
    }
}

impl Program {
    pub fn is_compute(&self) -> bool {
        self.kind == PipelineKind::Compute
    }

    /// Equal for programs that can share one pipeline.
    pub fn key(&self) -> Digest {
        Encoder::default().put(&self.module.digest).put(&self.module.reflection.entry).put(self).digest()
    }
}

/// Leaves the SPIR-V out: it changes with the compiler's version, and its source identifies it.
impl Encode for Program {
    fn encode(&self, out: &mut Encoder) {
        let Self { module: _, values, subgroup_size, full_subgroups, slots, push_bytes, kind } = self;
        out.put(values).put(subgroup_size).put(full_subgroups).put(slots).put(push_bytes).put(kind);
    }
}

/// How many invocations a launch starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grid {
    Groups([u32; 3]),
    /// As many groups as fill `auto_ms`, which only the device can tell.
    Auto,
    /// The counts that the job's resource `buffer` holds at `offset`. `groups` are ones until the device has told.
    Indirect {
        buffer: usize,
        offset: u64,
        groups: [u32; 3],
    },
    /// `color` is the position of the target among the job's resources.
    Draw {
        color: usize,
        extent: [u32; 2],
        triangles: u32,
    },
}

impl Encode for Grid {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::Groups(groups) => out.variant(0).put(groups),
            Self::Auto => out.variant(1),
            Self::Draw { color, extent, triangles } => out.variant(2).put(color).put(extent).put(triangles),
            Self::Indirect { buffer, offset, groups: _ } => out.variant(3).put(buffer).put(offset),
        };
    }
}

/// One dispatch or draw, with all that it is given.
#[derive(Clone)]
pub struct Launch {
    pub request: Request,
    pub program: Program,
    pub interface: Arc<Interface>,
    /// For each of the program's slots, its resources. None is a sampler that was left unbound.
    pub bound: Vec<Vec<Option<Portion>>>,
    pub push: Vec<u8>,
    pub grid: Grid,
}

impl Launch {
    /// None for a draw. `auto` is what an automatic grid has come to.
    pub fn groups(&self, auto: [u32; 3]) -> Option<[u32; 3]> {
        match self.grid {
            Grid::Groups(groups) | Grid::Indirect { groups, .. } => Some(groups),
            Grid::Auto => Some(auto),
            Grid::Draw { .. } => None,
        }
    }

    pub fn invocations(&self, auto: [u32; 3]) -> u128 {
        match self.grid {
            Grid::Draw { extent, .. } => product(extent),
            Grid::Groups(groups) | Grid::Indirect { groups, .. } => product(groups) * product(self.interface.workgroup),
            Grid::Auto => product(auto) * product(self.interface.workgroup),
        }
    }

    /// The binding after the shader's last in set 0.
    pub fn free_binding(&self) -> u32 {
        let taken = self.interface.bindings.iter().filter(|binding| binding.set == 0);
        taken.map(|binding| binding.binding.saturating_add(1)).max().unwrap_or(0)
    }

    /// Has it run an instrumented `module`, which finds the job's resource `buffer` at the [`Self::free_binding`].
    pub fn instrument(&mut self, module: &Arc<Module>, buffer: usize) {
        let slot = Slot { set: 0, binding: self.free_binding(), descriptor: Descriptor::StorageBuffer, count: 1 };
        self.program.module = module.clone();
        self.program.slots.push(slot);
        self.bound.push(vec![Some(Portion::whole(buffer))]);
    }

    pub fn subgroup_size(&self, device: &Device) -> u32 {
        self.program.subgroup_size.unwrap_or(device.subgroup_size)
    }
}

/// Wide enough for the groups of any grid times any workgroup that a device allows.
pub fn product(sizes: impl IntoIterator<Item = u32>) -> u128 {
    sizes.into_iter().map(u128::from).product()
}
