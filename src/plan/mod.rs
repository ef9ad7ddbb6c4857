//! From a point to a job, or to the reason why it cannot run. Nothing here touches a device.

mod attach;
mod bind;
mod capabilities;
mod carried;
mod constants;
mod evaluate;
mod fields;
mod formatless;
mod grid;
mod inputs;
mod job;
mod launch;
mod limits;
mod mips;
mod pass;
mod planner;
mod point;
mod portions;
mod request;
mod resources;
mod settings;
#[cfg(test)]
mod tests;
mod transfer;
mod unchecked;
mod work;

pub use capabilities::{FRAGMENT_SUBGROUPS, check_module, need};
pub use carried::{Carried, stores_to};
pub use inputs::Inputs;
pub use job::*;
pub use limits::{check_groups, check_launch};
pub use point::plan;
pub use resources::file_contents;
pub use work::work;
