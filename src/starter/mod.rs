//! `runner init`: a starter experiment for a shader, with every binding and constant filled in.

mod experiment;
mod guess;
mod resources;
mod shader;
mod sweep;
pub mod syntax;

pub use experiment::starter;
pub use shader::Given;
