//! A point, ready for a device: plain data with nothing left to evaluate but the work counts.

use crate::data::scalar::Format;
use crate::data::{Contents, DataFile};
use crate::shader::{Descriptor, Interface, Module, Request, Specialisation, View};
use crate::support::digest::Digest;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Device,
    Host,
    HostCached,
    Mapped,
}

encode_as_tags!(Memory { Device = 0, Host = 1, HostCached = 2, Mapped = 3 });

pub const MEMORIES: [(&str, Memory); 4] = [
    ("device", Memory::Device),
    ("host", Memory::Host),
    ("host_cached", Memory::HostCached),
    ("mapped", Memory::Mapped),
];

impl Memory {
    pub fn name(self) -> &'static str {
        MEMORIES[self as usize].0
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Image {
    pub format: Format,
    /// The size after a view's dimensions counts layers.
    pub extent: [u32; 3],
    pub view: View,
    pub linear: bool,
    pub stored: bool,
    pub sampled: bool,
    pub drawn: bool,
}

impl Encode for Image {
    fn encode(&self, out: &mut Encoder) {
        let Self { format, extent, view, linear, stored, sampled, drawn } = self;
        out.put(format).put(extent).put(view).put(linear).put(stored).put(sampled).put(drawn);
    }
}

/// Which of the two a resource is, with what only that kind has.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum ResourceKind {
    /// `texels` is the format in which a shader reads it as a texel buffer, if one does.
    Buffer {
        texels: Option<Format>,
    },
    Image(Image),
}

/// A buffer or an image.
#[derive(Clone, Debug)]
pub struct Resource {
    pub name: String,
    pub contents: Contents,
    pub memory: Memory,
    pub kind: ResourceKind,
    pub reset: bool,
    pub upload: bool,
    pub download: bool,
    /// Whether any pass may change it.
    pub written: bool,
    pub written_in_set_up: bool,
    /// Whether a timed pass may touch it.
    pub in_working_set: bool,
    /// The `file` of its `[verify]`, in the version that the point's identity names.
    pub expected_file: Option<Arc<DataFile>>,
}

impl Encode for Resource {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.name).put(&self.contents).put(&self.memory).put(&self.image()).put(&self.texels());
        out.put(&self.reset).put(&self.upload).put(&self.download);
        out.put(&self.written).put(&self.written_in_set_up).put(&self.in_working_set);
    }
}

impl Resource {
    pub fn image(&self) -> Option<&Image> {
        match &self.kind {
            ResourceKind::Image(image) => Some(image),
            ResourceKind::Buffer { .. } => None,
        }
    }

    pub fn image_mut(&mut self) -> Option<&mut Image> {
        match &mut self.kind {
            ResourceKind::Image(image) => Some(image),
            ResourceKind::Buffer { .. } => None,
        }
    }

    pub fn texels(&self) -> Option<&Format> {
        match &self.kind {
            ResourceKind::Buffer { texels } => texels.as_ref(),
            ResourceKind::Image(_) => None,
        }
    }

    pub fn buffer(name: &str, contents: Contents) -> Self {
        Self {
            name: name.into(),
            contents,
            memory: Memory::Device,
            kind: ResourceKind::Buffer { texels: None },
            reset: false,
            upload: false,
            download: false,
            written: false,
            written_in_set_up: false,
            in_working_set: false,
            expected_file: None,
        }
    }
}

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grid {
    Groups([u32; 3]),
    Auto,
    Draw { color: usize, extent: [u32; 2], triangles: u32 },
}

impl Encode for Grid {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::Groups(groups) => out.variant(0).put(groups),
            Self::Auto => out.variant(1),
            Self::Draw { color, extent, triangles } => out.variant(2).put(color).put(extent).put(triangles),
        };
    }
}

#[derive(Clone)]
pub struct Launch {
    pub request: Request,
    pub program: Program,
    pub interface: Arc<Interface>,
    /// For each of the program's slots, the positions of its resources. None is a sampler that was left unbound.
    pub bound: Vec<Vec<Option<usize>>>,
    pub push: Vec<u8>,
    pub grid: Grid,
}

impl Launch {
    pub fn groups(&self, auto: [u32; 3]) -> Option<[u32; 3]> {
        match self.grid {
            Grid::Groups(groups) => Some(groups),
            Grid::Auto => Some(auto),
            Grid::Draw { .. } => None,
        }
    }

    pub fn invocations(&self, auto: [u32; 3]) -> u128 {
        match self.grid {
            Grid::Draw { extent, .. } => product(extent),
            _ => self.groups(auto).map_or(0, product) * product(self.interface.workgroup),
        }
    }

    pub fn subgroup_size(&self, device: &crate::device::Device) -> u32 {
        self.program.subgroup_size.unwrap_or(device.subgroup_size)
    }
}

pub fn product(sizes: impl IntoIterator<Item = u32>) -> u128 {
    sizes.into_iter().map(u128::from).product()
}

#[derive(Clone)]
pub enum Action {
    Launch(Box<Launch>),
    Copy { from: usize, to: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separation {
    Barrier,
    None,
    Submit,
}

encode_as_tags!(Separation { Barrier = 0, None = 1, Submit = 2 });

#[derive(Clone)]
pub struct Pass {
    /// Its position among the experiment's passes.
    pub position: usize,
    pub timed: bool,
    pub separation: Separation,
    pub repeat: u64,
    /// One for each dispatch, or a single one if all are alike.
    pub actions: Vec<Action>,
}

impl Pass {
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.actions
            .iter()
            .filter_map(|action| if let Action::Launch(launch) = action { Some(&**launch) } else { None })
    }

    /// How often each of its actions runs.
    pub fn times(&self) -> u64 {
        self.repeat / self.actions.len() as u64
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub precision_pct: f64,
    pub min_samples: usize,
    pub max_time_s: f64,
    pub timeout_s: f64,
    pub auto_ms: f64,
    pub cold: bool,
}

impl Encode for Settings {
    fn encode(&self, out: &mut Encoder) {
        let Self { precision_pct, min_samples, max_time_s, timeout_s, auto_ms, cold } = self;
        out.put(&[precision_pct, max_time_s, timeout_s, auto_ms]).put(min_samples).put(cold);
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { precision_pct: 0.5, min_samples: 3, max_time_s: 0.5, timeout_s: 10.0, auto_ms: 4.0, cold: false }
    }
}

#[derive(Clone)]
pub struct Job {
    /// The experiment's resources in its order, then any private ones.
    pub resources: Vec<Resource>,
    pub passes: Vec<Pass>,
    pub settings: Settings,
}

impl Job {
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.passes.iter().flat_map(Pass::launches)
    }

    pub fn timed(&self) -> impl Iterator<Item = &Pass> {
        self.passes.iter().filter(|pass| pass.timed)
    }

    pub fn timed_launches(&self) -> impl Iterator<Item = &Launch> {
        self.timed().flat_map(Pass::launches)
    }

    pub fn is_auto(&self) -> bool {
        self.timed_launches().any(|launch| launch.grid == Grid::Auto)
    }

    pub fn working_set(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.in_working_set)
    }

    pub fn working_set_bytes(&self) -> u64 {
        self.working_set().map(|resource| resource.contents.bytes()).sum()
    }

    pub fn position_of(&self, resource: &str) -> usize {
        self.resources.iter().position(|known| known.name == resource).unwrap_or(0)
    }
}
