//! From source text to SPIR-V, and what the SPIR-V says of itself.

mod binding;
mod compile;
mod costs;
mod definitions;
mod facts;
mod flow;
mod fold;
mod front_end;
mod globals;
mod includes;
pub mod instrument;
mod layout;
mod location;
mod machine;
mod mix;
mod module;
pub mod needs;
mod options;
mod overrides;
mod reflect;
mod source;
mod spirv;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod values;

pub use binding::{Binding, Descriptor, ImageUse, View};
pub use compile::Compiler;
pub use costs::{DEFAULT_SUBGROUP_SIZE, DEFAULT_TEXEL_BYTES};
pub use flow::{ContentUse, Entry, Evidence, Fate};
pub use front_end::{BakedConstant, Choices, LANGUAGES, Language};
pub use layout::{Member, Shape, Type};
pub use location::Location;
pub use machine::{Chain, Latencies, LineForecast, Model, Staging};
pub use mix::{Mix, Operation};
pub use module::Module;
pub use options::{MOST_REPEATS, Macro, Options, Safety, Stage, Zeroing};
pub use reflect::{Interface, Reflection, SpecConstant};
pub use source::{Request, ShaderSource};
pub use types::{Specialisation, Tile, TileRole};
