//! The languages. Each implements [`FrontEnd`], and has an entry in [`FRONT_ENDS`].

mod diagnostics;
mod entries;
pub mod glsl;
mod glslang;
mod hlsl;
mod overriding;
mod preprocessor;
mod ready;
mod resizing;
mod seam;
mod shaderc_version;
mod slang;
mod wgsl;

pub use seam::{BakedConstant, Binaries, Choices, Code, FrontEnd, Sample, Unit};

/// The first that recognises a file takes it, so one that guesses from the text comes after those that do not.
const FRONT_ENDS: &[&dyn FrontEnd] = &[&ready::ReadySpirV, &slang::Slang, &wgsl::Wgsl, &hlsl::Hlsl, &glsl::Glsl];

/// A language that an experiment can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Glsl,
    Hlsl,
    Slang,
    Wgsl,
}

/// The choices of `language`.
pub const LANGUAGES: [(&str, Language); 4] =
    [("glsl", Language::Glsl), ("hlsl", Language::Hlsl), ("slang", Language::Slang), ("wgsl", Language::Wgsl)];

impl Language {
    pub(super) fn front_end(self) -> &'static dyn FrontEnd {
        match self {
            Self::Glsl => &glsl::Glsl,
            Self::Hlsl => &hlsl::Hlsl,
            Self::Slang => &slang::Slang,
            Self::Wgsl => &wgsl::Wgsl,
        }
    }
}

/// The language of code inside an experiment, and of a file that no front end recognises.
pub const DEFAULT: &dyn FrontEnd = &glsl::Glsl;

pub fn recognise(file: &Sample) -> &'static dyn FrontEnd {
    FRONT_ENDS.iter().copied().find(|front_end| front_end.recognises(file)).unwrap_or(DEFAULT)
}
