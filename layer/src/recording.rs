//! What the layer writes and the runner reads. Both compile this file.
//!
//! A recording is a folder. Each Vulkan device of each process has a journal there, with an [`Event`] on each line. Code
//! and data are in files that are named by the hash of their contents.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A layer refuses a runner that asks for another.
pub const FORMAT: &str = "1";

pub const FORMAT_VARIABLE: &str = "RUNNER_CAPTURE_FORMAT";
pub const FOLDER_VARIABLE: &str = "RUNNER_CAPTURE_FOLDER";
pub const SKIP_VARIABLE: &str = "RUNNER_CAPTURE_SKIP";
pub const LIMIT_VARIABLE: &str = "RUNNER_CAPTURE_BYTES";

/// An empty file, which shows that a program created an instance with the layer.
pub const INSTANCE_FILE: &str = "instance";
pub const JOURNAL_EXTENSION: &str = "jsonl";

/// Of the launches of one program and size, no more are saved: their push constants are data, such as a frame's time.
pub const MOST_VARIANTS: usize = 16;

/// One line of a journal.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// The first line.
    Device {
        name: String,
        is_software: bool,
    },
    /// Launches are numbered from 0, in the order of these events. `label` is the application's name for the pipeline.
    Launch {
        launch: Launch,
        label: Option<String>,
    },
    /// The dispatches of a submission that has finished.
    Finished(Vec<Dispatch>),
    /// A later one for the same launch is the better one.
    Saved {
        launch: usize,
        ms: Option<f64>,
        snapshot: Snapshot,
    },
    Refused {
        launch: usize,
        reason: String,
    },
    /// The first submission with dispatches that `--skip` left out.
    Skipped,
    /// The last line, if the layer gave up.
    Ended {
        reason: String,
    },
}

/// A compute pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    /// The file with its SPIR-V; none if the application gave none.
    pub code: Option<String>,
    pub entry: String,
    /// The bits of specialisation constants, by id.
    pub constants: BTreeMap<u32, u64>,
    pub subgroup_size: Option<u32>,
    pub is_robust: bool,
}

/// A program, with all but its data.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Launch {
    pub program: Arc<Program>,
    /// From byte 0 of the push constants.
    pub push: Vec<u8>,
    pub groups: [u32; 3],
    pub is_indirect: bool,
    /// Whether its queue cannot draw, which can change its time.
    pub on_compute_queue: bool,
}

/// One dispatch that ran.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Dispatch {
    pub launch: usize,
    /// None on a queue without timestamps.
    pub ms: Option<f64>,
}

/// What one dispatch could reach, just before it and just after.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub bindings: Vec<Binding>,
    pub addresses: Vec<PushedAddress>,
    pub pieces: Vec<Piece>,
}

/// The files with the contents of a range or an image.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    pub before: String,
    /// None if the shader cannot write it.
    pub after: Option<String>,
}

/// A binding that the shader uses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// One for each element of an array.
    pub descriptors: Vec<Descriptor>,
}

/// What a descriptor leads to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Descriptor {
    Buffer(Range),
    Texels { range: Range, format: i32 },
    Image { image: Image, sampler: Option<Sampler> },
    Sampler(Sampler),
}

/// Part of a buffer, by its place in memory, so that two buffers on the same memory are seen to overlap.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Range {
    /// Among the snapshot's pieces.
    pub piece: usize,
    pub memory: u64,
    pub placement: Placement,
    pub offset: u64,
    pub size: u64,
}

/// Where some memory is, which can decide a kernel's time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Placement {
    Device,
    Host,
    HostCached,
}

/// A buffer's device address among the push constants.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PushedAddress {
    pub push_offset: u64,
    /// The whole buffer,
    pub buffer: Range,
    /// and the byte of it that is pointed at.
    pub within: u64,
}

/// The levels and layers that a view shows, packed one level after another.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Image {
    /// Among the snapshot's pieces.
    pub piece: usize,
    /// The value of a `VkFormat`.
    pub format: i32,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
}

/// With the values of Vulkan's enums.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampler {
    pub magnifies_linearly: bool,
    pub minifies_linearly: bool,
    pub mixes_levels: bool,
    pub address_modes: [i32; 3],
    pub has_transparent_border: bool,
    /// The smallest that it can reach.
    pub last_level: u32,
    /// Whether it has a bias, or leaves out the largest levels.
    pub shifts_levels: bool,
    /// Whether it compares, converts, reduces, or takes coordinates in texels.
    pub is_special: bool,
}
