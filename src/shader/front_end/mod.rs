//! The languages. Each is one file that implements [`FrontEnd`], and one entry in [`FRONT_ENDS`].

pub mod glsl;
mod glslang;
mod hlsl;
mod preprocessor;
mod ready;
mod seam;

pub use seam::{Binaries, Code, FrontEnd, Sample, Unit};

/// The first that recognises a file takes it, so one that guesses from the text comes after those that do not.
const FRONT_ENDS: &[&dyn FrontEnd] = &[&ready::ReadySpirV, &hlsl::Hlsl, &glsl::Glsl];

/// The language of code inside an experiment, and of a file that no front end recognises.
pub const DEFAULT: &dyn FrontEnd = &glsl::Glsl;

pub fn recognise(file: &Sample) -> &'static dyn FrontEnd {
    FRONT_ENDS.iter().copied().find(|front_end| front_end.recognises(file)).unwrap_or(DEFAULT)
}
