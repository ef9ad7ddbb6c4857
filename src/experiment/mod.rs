//! The experiment file: read and validated once, then expanded into points for each device.

mod axis;
mod columns;
mod definition;
mod file;
mod filter;
mod item;
mod keys;
mod locate;
mod loops;
mod measure;
mod params;
mod part;
mod pass;
mod problem;
mod reader;
mod resource;
mod schema;
mod space;
#[cfg(test)]
mod tests;
mod validate;
mod values;
mod variables;
mod verify;
mod work;

pub use definition::Experiment;
pub use file::ExperimentFile;
pub use locate::{Located, Locator};
pub use loops::Loop;
pub use measure::Measure;
pub use pass::{Body, OVERRIDDEN_WORKGROUP, Pass, Size};
pub use problem::is_part_of;
pub use resource::{ALL_MIPS, Init, Resource, ResourceKind};
pub use schema::schema;
pub use space::{MOST_SEARCHED_POINTS, MOST_SWEPT_POINTS, Point, Selected, Shard, Space};
pub use verify::{Expected, OUTPUT, Verify};
pub use work::{DeclaredWork, WorkKind};
