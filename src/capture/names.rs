//! Gives out the names in an experiment, and those of the kernels.

use crate::expr::is_name;
use crate::results::FileKind;
use std::collections::HashSet;

/// Those that mean something in an experiment's expressions already.
const TAKEN: [&str; 7] = ["device", "i", "pass", "output", "invocations", "groups", "workgroup"];

/// No two of them differ only in case, as files may be named by them.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// `wanted`, with a number after the `separator` if it has been given before.
    pub fn unique(&mut self, wanted: &str, separator: char) -> String {
        let mut name = wanted.to_owned();
        let mut number = 1;
        while !self.0.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{wanted}{separator}{number}");
        }
        name
    }

    /// The first of the shader's own names that an axis or a resource may have, or else `otherwise`.
    pub fn take(&mut self, own: &[String], otherwise: &str) -> String {
        let is_free = |name: &&String| {
            name.is_ascii()
                && is_name(name)
                && !TAKEN.contains(&name.as_str())
                && FileKind::Results.column_named(name).is_none()
        };
        self.unique(own.iter().find(is_free).map_or(otherwise, String::as_str), '_')
    }
}
