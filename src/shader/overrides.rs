//! Refuses a name in `overrides` that would leave every point of a sweep the same.

use super::front_end::Unit;
use super::text::{after_sign, without_comments, words};
use crate::support::error::{Error, Kind, Result, unknown};
use std::collections::BTreeSet;

/// The unit's code and all that compiling it has included, without comments.
fn all_code(unit: &Unit) -> String {
    let mut code = without_comments(&unit.code.text);
    for file in unit.includes.found() {
        code += "\n";
        code += &without_comments(&file.text);
    }
    code
}

/// For a unit that has compiled.
pub fn check_are_used(unit: &Unit) -> Result<()> {
    let overridden = &unit.options.overrides.definitions;
    if overridden.is_empty() {
        return Ok(());
    }
    let code = all_code(unit);
    let mut used: BTreeSet<&str> = words(&code).map(|word| word.text).collect();
    used.extend(unit.definitions.iter().flat_map(|definition| words(&definition.code)).map(|word| word.text));
    match overridden.iter().find(|name| !used.contains(name.as_str())) {
        Some(name) => {
            let names = used.into_iter().filter(|word| word.starts_with(char::is_alphabetic));
            let context = format!("{} has nothing for `overrides` to replace", unit.code.path.display());
            Err(unknown("name", name, names).context(context))
        }
        None => Ok(()),
    }
}

/// A definition spoils the declaration of a constant of its name, and the compiler's error does not say why.
pub fn blame_constants(error: Error, unit: &Unit) -> Error {
    if error.kind() != Kind::Compile || unit.options.overrides.definitions.is_empty() {
        return error;
    }
    let code = all_code(unit);
    for (keyword, name) in words(&code).zip(words(&code).skip(2)) {
        if keyword.text == "const"
            && after_sign(&code, name.end(), '=').is_some()
            && !code[keyword.end()..name.start].contains([':', '=', ';'])
            && unit.options.overrides.definitions.iter().any(|overridden| overridden == name.text)
        {
            let message = format!("`{}` is a `const`, and `overrides` replaces only a `#define`", name.text);
            let error = Error::new(Kind::Compile, message).context(unit.code.path.display());
            return error.help("make it a `#define`, or a specialisation constant that `spec` sets");
        }
    }
    error
}
