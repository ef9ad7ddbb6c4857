//! Every key of the format, once: validation and the JSON Schema both read these tables.

use Shape::{Any, Choice, Formula, Named, OneOrMany, Table, Text, TextOr};

/// What a key holds.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Numbers, booleans or lists of them; a string is an expression.
    Formula,
    Text,
    /// One of these words, or text with `${…}` in it.
    Choice(&'static [&'static str]),
    /// Whatever the reader of its section accepts.
    Any,
    Table(&'static [Key]),
    /// A name, or a table of these keys.
    TextOr(&'static [Key]),
    /// A table of users' names, each holding this shape.
    Named(&'static Shape),
    /// One of this shape, or a list of them.
    OneOrMany(&'static Shape),
}

/// One key of a table in an experiment file.
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    /// What an editor shows for it.
    pub description: &'static str,
}

const fn key(name: &'static str, shape: Shape, description: &'static str) -> Key {
    Key { name, shape, description }
}

/// The keys of the whole file.
pub const TOP: &[Key] = &[
    key("format", Formula, "The version of the format; default 1"),
    key("name", Text, "Names the rows and the default CSV; default: the file's stem"),
    key("description", Text, "What the experiment measures"),
    key("problem", OneOrMany(&Text), "The axes that choose the problem; a winner is found for each of their values"),
    key("params", Named(&Any), "Constants and derived values; a string is an expression"),
    key("sweep", Named(&Any), "Axes, and the `where` and `requires` conditions"),
    key("kernel", OneOrMany(&Table(KERNEL)), "A pass, or passes that run in order"),
    key("loops", Named(&Formula), "How many rounds each loop of passes has"),
    key("buffers", Named(&Table(BUFFER)), "Buffers by name"),
    key("images", Named(&Table(IMAGE)), "Images by name"),
    key("verify", Named(&Table(VERIFY)), "Checks, by the name of a buffer or image"),
    key("metrics", Named(&Formula), "Extra columns"),
    key("measure", Table(MEASURE), "How points are timed"),
    key("plot", Table(PLOT), "The main chart of a report"),
];

/// The keys of an axis that is not a list.
pub const RANGE: &[Key] = &[
    key("from", Formula, "The first value"),
    key("to", Formula, "The last value, included"),
    key("step", Formula, "Added each time; default 1"),
    key("factor", Formula, "Multiplied each time"),
    key("each", Formula, "A list expression, in place of a range"),
];

const KERNEL: &[Key] = &[
    key("source", Text, "A GLSL, HLSL, Slang, WGSL or .spv file"),
    key("code", Text, "The shader, inline; GLSL unless `language` says otherwise"),
    key("language", Choice(&["glsl", "hlsl", "slang", "wgsl"]), "Default: by the file's name and text"),
    key("copy", Table(COPY), "A transfer in place of a shader"),
    key("fill", Table(FILL), "Clears a buffer or an image, in place of a shader"),
    key("stage", Choice(&["compute", "fragment"]), "The shader stage"),
    key("entry", Text, "The entry point"),
    key("include", OneOrMany(&Text), "Folders searched by #include"),
    key("defines", Named(&Any), "Preprocessor values"),
    key("overrides", OneOrMany(&Text), "\"workgroup\", and names of defines, that replace what the source says"),
    key("safety", Table(SAFETY), "The checks that naga adds to WGSL"),
    key("optimize", Formula, "Run the compiler's optimiser; default false"),
    key("vulkan", Choice(&["1.0", "1.1", "1.2", "1.3", "1.4"]), "The version to compile for"),
    key("macros", Named(&Table(MACRO)), "Names that expand to repeated code"),
    key("workgroup", Formula, "One to three workgroup sizes"),
    key("groups", Formula, "One to three group counts, or \"auto\""),
    key("extent", Formula, "Invocations wanted, or a fragment pass's pixels"),
    key("indirect", TextOr(INDIRECT), "The buffer that holds the three group counts"),
    key("spec", Named(&Formula), "Specialisation constants, or WGSL's overrides, by name or id"),
    key("push", Any, "Push constants by name, or a list in member order"),
    key(
        "bind",
        Named(&OneOrMany(&TextOr(PART))),
        "Binding, set.binding or block name to a buffer or image, or part of one",
    ),
    key("subgroup_size", Formula, "A required subgroup size"),
    key("color", Text, "The image that a fragment pass draws into"),
    key("triangles", Formula, "How many triangles cover the target; default 1"),
    key("flops", Formula, "Floating-point operations in one dispatch"),
    key("ops", Formula, "Other operations in one dispatch"),
    key("bytes", Formula, "Bytes read and written in one dispatch"),
    key("repeat", Formula, "Dispatches of this pass, counted by `pass`"),
    key("loop", Text, "One of the `[loops]`, which it runs in with its neighbours"),
    key("sync", Choice(&["barrier", "none", "submit"]), "What separates dispatches"),
    key("when", Formula, "Include the pass only if true"),
    key("name", Text, "Gives the pass a NAME_ms column"),
    key("timed", Formula, "false makes a set-up pass, run once"),
];

const SAFETY: &[Key] = &[
    key("loops", Formula, "Count the rounds of every loop, so that none is endless; default true"),
    key("division", Formula, "Guard integer division against zero and overflow; default true"),
    key("zeroing", Formula, "Clear workgroup memory first; default true"),
    key("indices", Formula, "Clamp every index to its array, buffer or image; default false"),
];

const COPY: &[Key] = &[key("from", Text, "The buffer or image read"), key("to", Text, "The buffer or image written")];

const WHICH_BUFFER: Key = key("buffer", Text, "One of the `[buffers]`");
const WHICH_IMAGE: Key = key("image", Text, "One of the `[images]`");
const OFFSET: Key = key("offset", Formula, "The first byte; default 0");
const SIZE: Key = key("size", Formula, "The number of bytes; default: the rest");
const MIP: Key = key("mip", Formula, "One level of the image, from 0");

const PART: &[Key] = &[WHICH_BUFFER, OFFSET, SIZE, WHICH_IMAGE, MIP];

const INDIRECT: &[Key] = &[WHICH_BUFFER, OFFSET];

const FILL: &[Key] =
    &[WHICH_BUFFER, OFFSET, SIZE, WHICH_IMAGE, MIP, key("value", Formula, "Every element, or a texel's; default 0")];

const MACRO: &[Key] =
    &[key("code", Text, "The code; ${i} counts from 0"), key("repeat", Formula, "How many times; default 1")];

const INIT_KEY: Key = key("init", Any, "A number, \"random\", or a table with `expr`, `file` or `random`");
const RESET: Key =
    key("reset", Formula, "Restore the contents before every run, untimed; default: if that changes the time");
const UPLOAD: Key = key("upload", Formula, "Time a transfer from the host");
const DOWNLOAD: Key = key("download", Formula, "Time a transfer to the host");

const ELEMENT_TYPES: &[&str] = &["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64"];

const BUFFER: &[Key] = &[
    key("type", Choice(ELEMENT_TYPES), "The element type"),
    key("length", Formula, "The number of elements"),
    INIT_KEY,
    key("fields", Any, "A block's members, by name or in order"),
    key("memory", Choice(&["device", "host", "host_cached", "mapped"]), "Where the buffer lives"),
    RESET,
    UPLOAD,
    DOWNLOAD,
];

const IMAGE: &[Key] = &[
    key("format", Text, "rgba8, rgba16f, r32f and so on"),
    key("extent", Formula, "One to three sizes"),
    key("mips", Formula, "The number of levels, or \"all\"; default 1"),
    key("filter", Choice(&["nearest", "linear"]), "The sampler's filter"),
    key("address", Choice(&["clamp", "repeat", "mirror", "border"]), "What a sampler finds past the edge"),
    INIT_KEY,
    RESET,
    UPLOAD,
    DOWNLOAD,
];

const ARRAY_KEY: Key = key("key", Text, "The name of an array in an .npz `file`");

/// The keys of an `init` that is a table.
pub const INIT: &[Key] = &[
    key("expr", Formula, "The value of element i"),
    key("file", Text, "A .npy, .npz, .png, .jpg, .csv, .tsv, .txt or raw file"),
    ARRAY_KEY,
    key("random", Formula, "[low, high]"),
    key("seed", Formula, "Chooses the random data"),
];

const VERIFY: &[Key] = &[
    key("expr", Formula, "The expected value of element i"),
    key("file", Text, "A file with the expected contents"),
    ARRAY_KEY,
    key("point", Named(&Any), "Axes to replace to get the reference point"),
    key("holds", Formula, "A condition on element i of `output`, the contents after the run"),
    key("where", Formula, "Picks the elements to check"),
    key("atol", Formula, "Absolute tolerance"),
    key("rtol", Formula, "Relative tolerance"),
    key("max_wrong_pct", Formula, "The share of elements that may differ; default 0"),
];

const MEASURE: &[Key] = &[
    key("precision_pct", Formula, "Half-width of the median's 95% interval; default 0.5"),
    key("min_samples", Formula, "The fewest samples"),
    key("max_time_s", Formula, "Sampling time for one point; default 0.5"),
    key("timeout_s", Formula, "The longest submission; default 10"),
    key("cache", Choice(&["warm", "cold"]), "\"cold\" flushes the device's caches before every run"),
    key("scales_with", Text, "The name that time must grow with"),
    key("auto_ms", Formula, "How long `groups = \"auto\"` makes a dispatch, at least; default 4"),
    key("bounds", Formula, "Check every access to buffers and shared memory in an untimed run; default true"),
    key("robust", Formula, "Turn robust buffer access on, so that accesses past a binding are legal; default false"),
    key(
        "queue",
        Choice(&["general", "compute"]),
        "\"compute\" takes a queue that cannot draw, where the device has one",
    ),
];

const PLOT: &[Key] = &[
    key("x", Text, "The column along the chart"),
    key("y", Text, "The column measured"),
    key("series", Text, "One line for each value of this column"),
    key("facet", Text, "One chart for each value of this column"),
];
