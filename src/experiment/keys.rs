//! Every key of the format, once: validation and the JSON Schema both read these tables.

/// What a key holds.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Numbers, booleans or lists of them; a string is an expression.
    Formula,
    Text,
    Choice(&'static [&'static str]),
    Any,
    Table(Keys),
    /// A table of users' names, each holding this shape.
    Named(&'static Shape),
    /// One of this shape, or a list of them.
    OneOrMany(&'static Shape),
}

/// A key's name, shape and description.
pub type Keys = &'static [(&'static str, Shape, &'static str)];

use Shape::*;

pub const TOP: Keys = &[
    ("format", Formula, "The version of the format; default 1"),
    ("name", Text, "Names the rows and the default CSV; default: the file's stem"),
    ("description", Text, "What the experiment measures"),
    ("params", Named(&Any), "Constants and derived values; a string is an expression"),
    ("sweep", Named(&Any), "Axes, and the `where` and `requires` conditions"),
    ("kernel", OneOrMany(&Table(KERNEL)), "A pass, or passes that run in order"),
    ("buffers", Named(&Table(BUFFER)), "Buffers by name"),
    ("images", Named(&Table(IMAGE)), "Images by name"),
    ("verify", Named(&Table(VERIFY)), "Checks, by the name of a buffer or image"),
    ("metrics", Named(&Formula), "Extra columns"),
    ("measure", Table(MEASURE), "How points are timed"),
    ("plot", Table(PLOT), "The main chart of a report"),
];

pub const RANGE: Keys = &[
    ("from", Formula, "The first value"),
    ("to", Formula, "The last value, included"),
    ("step", Formula, "Added each time; default 1"),
    ("factor", Formula, "Multiplied each time"),
    ("each", Formula, "A list expression, in place of a range"),
];

pub const KERNEL: Keys = &[
    ("source", Text, "A GLSL, HLSL or .spv file"),
    ("code", Text, "GLSL, inline"),
    ("copy", Table(COPY), "A transfer in place of a shader"),
    ("stage", Choice(&["compute", "fragment"]), "The shader stage"),
    ("entry", Text, "The entry point"),
    ("include", OneOrMany(&Text), "Folders searched by #include"),
    ("defines", Named(&Any), "Preprocessor values"),
    ("optimize", Formula, "Run shaderc's optimiser; default false"),
    ("vulkan", Choice(&["1.0", "1.1", "1.2", "1.3", "1.4"]), "The version to compile for"),
    ("macros", Named(&Table(MACRO)), "Names that expand to repeated code"),
    ("workgroup", Formula, "One to three workgroup sizes"),
    ("groups", Formula, "One to three group counts, or \"auto\""),
    ("extent", Formula, "Invocations wanted, or a fragment pass's pixels"),
    ("spec", Named(&Formula), "Specialisation constants by name or id"),
    ("push", Any, "Push constants by name, or a list in member order"),
    ("bind", Named(&OneOrMany(&Text)), "Binding, set.binding or block name to a buffer or image"),
    ("subgroup_size", Formula, "A required subgroup size"),
    ("color", Text, "The image that a fragment pass draws into"),
    ("triangles", Formula, "How many triangles cover the target; default 1"),
    ("flops", Formula, "Floating-point operations in one dispatch"),
    ("ops", Formula, "Other operations in one dispatch"),
    ("bytes", Formula, "Bytes read and written in one dispatch"),
    ("repeat", Formula, "Dispatches of this pass, counted by `pass`"),
    ("sync", Choice(&["barrier", "none", "submit"]), "What separates dispatches"),
    ("when", Formula, "Include the pass only if true"),
    ("name", Text, "Gives the pass a NAME_ms column"),
    ("timed", Formula, "false makes a set-up pass, run once"),
];

pub const COPY: Keys = &[("from", Text, "The buffer or image read"), ("to", Text, "The buffer or image written")];

pub const MACRO: Keys =
    &[("code", Text, "The code; ${i} counts from 0"), ("repeat", Formula, "How many times; default 1")];

const INIT_KEY: (&str, Shape, &str) = ("init", Any, "A number, \"random\", or a table with `expr`, `file` or `random`");
const RESET: (&str, Shape, &str) = ("reset", Formula, "Restore the contents before every run, untimed");
const UPLOAD: (&str, Shape, &str) = ("upload", Formula, "Time a transfer from the host");
const DOWNLOAD: (&str, Shape, &str) = ("download", Formula, "Time a transfer to the host");

pub const BUFFER: Keys = &[
    (
        "type",
        Choice(&["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64"]),
        "The element type",
    ),
    ("length", Formula, "The number of elements"),
    INIT_KEY,
    ("fields", Any, "A block's members, by name or in order"),
    ("memory", Choice(&["device", "host", "host_cached", "mapped"]), "Where the buffer lives"),
    RESET,
    UPLOAD,
    DOWNLOAD,
];

pub const IMAGE: Keys = &[
    ("format", Text, "rgba8, rgba16f, r32f and so on"),
    ("extent", Formula, "One to three sizes"),
    ("filter", Choice(&["nearest", "linear"]), "The sampler's filter"),
    INIT_KEY,
    RESET,
    UPLOAD,
    DOWNLOAD,
];

pub const INIT: Keys = &[
    ("expr", Formula, "The value of element i"),
    ("file", Text, "A .npy, .png or raw file"),
    ("random", Formula, "[low, high]"),
    ("seed", Formula, "Chooses the random data"),
];

pub const VERIFY: Keys = &[
    ("expr", Formula, "The expected value of element i"),
    ("file", Text, "A file with the expected contents"),
    ("point", Named(&Any), "Axes to replace to get the reference point"),
    ("where", Formula, "Picks the elements to check"),
    ("atol", Formula, "Absolute tolerance"),
    ("rtol", Formula, "Relative tolerance"),
    ("max_wrong_pct", Formula, "The share of elements that may differ; default 0"),
];

pub const MEASURE: Keys = &[
    ("precision_pct", Formula, "Half-width of the median's 95% interval; default 0.5"),
    ("min_samples", Formula, "The fewest samples"),
    ("max_time_s", Formula, "Sampling time for one point; default 0.5"),
    ("timeout_s", Formula, "The longest submission; default 10"),
    ("cache", Choice(&["warm", "cold"]), "\"cold\" flushes the device's caches before every run"),
    ("scales_with", Text, "The name that time must grow with"),
    ("auto_ms", Formula, "How long `groups = \"auto\"` makes a dispatch, at least; default 4"),
];

pub const PLOT: Keys = &[
    ("x", Text, "The column along the chart"),
    ("y", Text, "The column measured"),
    ("series", Text, "One line for each value of this column"),
    ("facet", Text, "One chart for each value of this column"),
];

/// The JSON Schema of an experiment file.
pub fn schema() -> serde_json::Value {
    let mut schema = schema_of(Table(TOP));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "runner experiment".into();
    schema["required"] = ["kernel"].as_slice().into();
    schema
}

fn schema_of(shape: Shape) -> serde_json::Value {
    use serde_json::json;
    match shape {
        Formula => json!({ "type": ["number", "boolean", "string", "array"] }),
        Text => json!({ "type": "string" }),
        Choice(choices) => json!({ "anyOf": [{ "enum": choices }, { "type": "string", "pattern": "\\$\\{" }] }),
        Any => json!({}),
        Named(inner) => json!({ "type": "object", "additionalProperties": schema_of(*inner) }),
        OneOrMany(inner) => json!({ "anyOf": [schema_of(*inner), { "type": "array", "items": schema_of(*inner) }] }),
        Table(keys) => {
            let property = |&(name, shape, description): &(&str, Shape, &str)| {
                let mut schema = schema_of(shape);
                schema["description"] = description.into();
                (name.to_owned(), schema)
            };
            let properties: serde_json::Map<_, _> = keys.iter().map(property).collect();
            json!({ "type": "object", "additionalProperties": false, "properties": properties })
        }
    }
}
