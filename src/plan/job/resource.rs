//! A job's buffers and images.

use crate::data::scalar::Format;
use crate::data::{Contents, DataFile, Levels};
use crate::shader::View;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
use std::collections::BTreeSet;
use std::ops::Range;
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

/// How much of a resource is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Whole,
    Bytes { offset: u64, size: u64 },
    Level(u32),
}

/// A part of one of a job's resources.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Portion {
    pub position: usize,
    pub part: Part,
}

impl Portion {
    pub fn whole(position: usize) -> Self {
        Self { position, part: Part::Whole }
    }
}

impl Encode for Portion {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.position);
        match &self.part {
            Part::Whole => out,
            Part::Bytes { offset, size } => out.put("bytes").put(offset).put(size),
            Part::Level(level) => out.put("level").put(level),
        };
    }
}

/// What a sampler finds past the edge of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Address {
    #[default]
    Clamp,
    Repeat,
    Mirror,
    Border,
}

encode_as_tags!(Address { Clamp = 0, Repeat = 1, Mirror = 2, Border = 3 });

/// The shape of an image, and the ways in which the passes use it.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Image {
    pub format: Format,
    /// The size after a view's dimensions counts layers.
    pub extent: [u32; 3],
    pub view: View,
    /// Whether sampling filters it linearly.
    pub linear: bool,
    pub address: Address,
    /// None for all that there can be, which depends on the view.
    pub mips: Option<u32>,
    /// The levels before this one are made from the first.
    pub generated_levels: u32,
    /// Whether it is bound as a storage image.
    pub stored: bool,
    pub sampled: bool,
    /// Whether it is the colour target of a draw.
    pub drawn: bool,
}

impl Encode for Image {
    fn encode(&self, out: &mut Encoder) {
        let Self { format, extent, view, linear, address, mips, generated_levels: _, stored, sampled, drawn } = self;
        out.put(format).put(extent).put(view).put(linear).put(stored).put(sampled).put(drawn);
        if *address != Address::Clamp {
            out.put("address").put(address);
        }
        if self.has_mips() {
            out.put("mips").put(mips);
        }
    }
}

impl Image {
    pub fn has_mips(&self) -> bool {
        self.mips != Some(1)
    }

    pub fn levels(&self) -> Levels {
        let levels =
            Levels { format: self.format.clone(), extent: self.extent, dimensions: self.view.dimensions, count: 1 };
        Levels { count: self.mips.unwrap_or(levels.most()), ..levels }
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
    /// What those passes name of it.
    pub timed_parts: BTreeSet<Part>,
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

    /// Where `part` lies in its contents.
    pub fn bytes_of(&self, part: Part) -> Range<u64> {
        match (part, self.image()) {
            (Part::Bytes { offset, size }, _) => offset..offset + size,
            (Part::Level(level), Some(image)) => image.levels().bytes_of(level),
            _ => 0..self.contents.bytes(),
        }
    }

    pub fn size_of(&self, part: Part) -> u64 {
        let bytes = self.bytes_of(part);
        bytes.end - bytes.start
    }

    /// What a copy, a draw or a storage image takes of it: of an image with mips, the first level.
    pub fn first_level(&self) -> Part {
        if self.image().is_some_and(Image::has_mips) { Part::Level(0) } else { Part::Whole }
    }

    /// The bytes that a timed pass may touch.
    pub fn working_bytes(&self) -> u64 {
        let mut ranges: Vec<Range<u64>> = self.timed_parts.iter().map(|part| self.bytes_of(*part)).collect();
        ranges.sort_by_key(|range| range.start);
        let mut bytes = 0;
        let mut counted_to = 0;
        for range in ranges {
            bytes += range.end.saturating_sub(range.start.max(counted_to));
            counted_to = counted_to.max(range.end);
        }
        bytes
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
            timed_parts: BTreeSet::new(),
            expected_file: None,
        }
    }
}
