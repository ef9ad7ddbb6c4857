//! A job's buffers and images.

use crate::data::scalar::Format;
use crate::data::{Contents, DataFile};
use crate::shader::View;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
use std::sync::Arc;

/// Where a resource is allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Device,
    Host,
    HostCached,
    Mapped,
}

encode_as_tags!(Memory { Device = 0, Host = 1, HostCached = 2, Mapped = 3 });

/// The choices of `memory`.
pub const MEMORIES: [(&str, Memory); 4] =
    [Memory::Device.choice(), Memory::Host.choice(), Memory::HostCached.choice(), Memory::Mapped.choice()];

impl Memory {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Host => "host",
            Self::HostCached => "host_cached",
            Self::Mapped => "mapped",
        }
    }

    const fn choice(self) -> (&'static str, Self) {
        (self.name(), self)
    }
}

/// The shape of an image, and the ways in which the passes use it.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Image {
    pub format: Format,
    /// The size after a view's dimensions counts layers.
    pub extent: [u32; 3],
    pub view: View,
    /// Whether sampling filters it linearly.
    pub linear: bool,
    /// Whether it is bound as a storage image.
    pub stored: bool,
    pub sampled: bool,
    /// Whether it is the colour target of a draw.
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
    /// None leaves it to the runner.
    pub reset: Option<bool>,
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
        out.put(&self.reset.unwrap_or(false)).put(&self.upload).put(&self.download);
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

    /// A buffer in device memory that no pass uses yet.
    pub fn buffer(name: &str, contents: Contents) -> Self {
        Self {
            name: name.into(),
            contents,
            memory: Memory::Device,
            kind: ResourceKind::Buffer { texels: None },
            reset: None,
            upload: false,
            download: false,
            written: false,
            written_in_set_up: false,
            in_working_set: false,
            expected_file: None,
        }
    }
}
