//! The names that an experiment defines for a shader: its defines, its workgroup size and its macros.

use super::options::{Macro, Options};
use super::text::{LARGEST_SOURCE, TOO_LARGE, without_comments};
use crate::expr::is_word_character;
use crate::support::error::{Error, Result};
use std::collections::HashMap;

/// A longer chain of names that use each other counts as too large, which bounds the recursion that measures it.
const DEEPEST_DEFINITION: u32 = 64;

/// A name, and the code that replaces it. The code is on one line, which keeps the user's line numbers true.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub code: String,
}

impl Definition {
    /// Without its parameters.
    pub fn bare_name(&self) -> &str {
        self.name.split('(').next().unwrap_or(&self.name)
    }
}

/// What `options` define, unless that would make `source` too large.
pub fn definitions(options: &Options, source: &str) -> Result<Vec<Definition>> {
    let mut definitions = Vec::new();
    for (name, value) in &options.defines {
        definitions.push(Definition { name: name.clone(), code: on_one_line(value) });
    }
    if let Some(workgroup) = options.workgroup {
        for (name, size) in ["WORKGROUP_X", "WORKGROUP_Y", "WORKGROUP_Z"].into_iter().zip(workgroup) {
            if options.defines.iter().all(|(defined, _)| defined != name) {
                definitions.push(Definition { name: name.into(), code: size.to_string() });
            }
        }
    }
    let mut macro_bytes = 0;
    for written in &options.macros {
        let definition = unroll(written)?;
        macro_bytes += definition.code.len() as u64;
        check_size(macro_bytes)?;
        definitions.push(definition);
    }
    check_size(Expansion::new(&definitions).size_of(source, 0))?;
    Ok(definitions)
}

fn unroll(Macro { name, code, repeat }: &Macro) -> Result<Definition> {
    if code.at(0)?.to_string().lines().any(|line| line.trim_start().starts_with('#')) {
        let error = Error::invalid(format!("the macro `{name}` holds a preprocessor directive"));
        return Err(error.help("move the directive to the shader's source"));
    }
    Ok(Definition { name: name.clone(), code: on_one_line(&code.repeated(*repeat, '\n')?) })
}

fn on_one_line(code: &str) -> String {
    without_comments(code).replace("\\\n", "").replace('\n', " ")
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > LARGEST_SOURCE {
        return Err(Error::invalid(TOO_LARGE).help("lower `repeat`, and loop instead").costly());
    }
    Ok(())
}

/// Finds the size that text has once every name is replaced, without replacing any.
struct Expansion<'a> {
    /// The code of each name that has not been met yet.
    unmeasured: HashMap<&'a str, &'a str>,
    sizes: HashMap<&'a str, u64>,
}

impl<'a> Expansion<'a> {
    fn new(definitions: &'a [Definition]) -> Self {
        let mut unmeasured = HashMap::new();
        for definition in definitions {
            unmeasured.insert(definition.bare_name(), definition.code.as_str());
        }
        Self { unmeasured, sizes: HashMap::new() }
    }

    fn size_of(&mut self, text: &'a str, depth: u32) -> u64 {
        let mut size = text.len() as u64;
        // Each test for an empty map saves hashing every word of a long text.
        for word in text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty()) {
            if !self.unmeasured.is_empty()
                && let Some(code) = self.unmeasured.remove(word)
            {
                let inner = if depth < DEEPEST_DEFINITION { self.size_of(code, depth + 1) } else { u64::MAX };
                self.sizes.insert(word, inner);
            }
            if !self.sizes.is_empty()
                && let Some(inner) = self.sizes.get(word)
            {
                size = size.saturating_add(*inner);
            }
        }
        size
    }
}
