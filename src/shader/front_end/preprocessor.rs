//! Reads and writes the directives of the C preprocessor, for the languages that have it.

use super::overriding::overridden;
use super::seam::{Code, Outline};
use crate::shader::definitions::Definition;
use crate::shader::options::{Options, Stage};
use crate::shader::text::without_comments;
use std::fmt::Write;

/// The start of each qualifier that sets a workgroup size.
pub const LOCAL_SIZE: &str = "local_size_";

pub fn outline(file_name: &str, text: &str) -> Outline {
    let code = without_comments(text);
    let unconditional = code.split("#if").next().unwrap_or("");
    Outline {
        stage: stage(file_name, &code),
        ignores_workgroup: unconditional.contains(LOCAL_SIZE)
            && !code.contains("WORKGROUP_")
            && !code.contains("include"),
    }
}

fn stage(file_name: &str, code: &str) -> Option<Stage> {
    match code.lines().find(|line| line.contains("pragma") && line.contains("shader_stage")) {
        Some(pragma) if pragma.contains("fragment") => Some(Stage::Fragment),
        Some(_) => Some(Stage::Compute),
        None if file_name.split('.').skip(1).any(|extension| extension == "frag") => Some(Stage::Fragment),
        None => None,
    }
}

/// A `#define` for each.
pub fn directives(definitions: &[Definition]) -> String {
    let mut text = String::new();
    for Definition { name, code } in definitions {
        let _ = writeln!(text, "#define {name} {code}");
    }
    text
}

/// What goes in front of a user's code.
pub struct Preamble<'a> {
    /// The directive for code that has no `#version` of its own.
    pub default_version: Option<&'a str>,
    pub definitions: &'a [Definition],
    /// Whole lines, which follow the definitions.
    pub declarations: &'a str,
    pub options: &'a Options,
}

impl Preamble<'_> {
    /// The preamble and then `code`, whose lines keep their numbers. Its `#version` moves to the top, where it must be.
    pub fn before(&self, code: &Code) -> String {
        let version = VersionDirective::find(&code.text);
        let mut text = String::new();
        if let Some(directive) = version.as_ref().map(|own| own.text.as_str()).or(self.default_version) {
            let _ = writeln!(text, "{directive}");
        }
        text += &directives(self.definitions);
        text += self.declarations;
        let _ = writeln!(text, "#line {}", code.first_line);
        for (position, line) in overridden(&code.text, self.options).lines().enumerate() {
            match &version {
                Some(own) if own.position == position => text += &line.replacen(&own.text, "", 1),
                _ => text += line,
            }
            text.push('\n');
        }
        text
    }
}

struct VersionDirective {
    /// Its line, counted from 0.
    position: usize,
    text: String,
}

impl VersionDirective {
    fn find(text: &str) -> Option<Self> {
        for (position, line) in without_comments(text).lines().enumerate() {
            if let Some(directive) = line.trim_start().strip_prefix('#')
                && directive.trim_start().starts_with("version")
            {
                return Some(Self { position, text: line.trim().into() });
            }
        }
        None
    }
}
