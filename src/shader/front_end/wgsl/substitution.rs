//! `defines` and `macros` for WGSL, which has no preprocessor: each name is replaced wherever it stands.

use crate::shader::definitions::Definition;
use crate::shader::front_end::diagnostics::HOW_TO_OVERRIDE;
use crate::shader::front_end::seam::Unit;
use crate::shader::text::{
    Edits, LARGEST_SOURCE, TOO_LARGE, Word, after_sign, arguments_after, with_blank_comments, words,
};
use crate::support::error::{Error, Result};
use std::collections::HashMap;
use std::ops::Range;

/// The keywords that declare a name which a definition may override.
const DECLARING: [&str; 3] = ["const", "alias", "override"];
/// Bounds the recursion, as arguments can hold further calls.
const DEEPEST_CALL: usize = 64;

/// The unit's code, with the same lines.
pub fn expanded(unit: &Unit) -> Result<String> {
    let text = &unit.code.text;
    let code = with_blank_comments(text);
    let mut expander = Expander { definitions: HashMap::new(), open: Vec::new(), depth: 0, bytes: 0 };
    for definition in unit.definitions {
        expander.definitions.insert(definition.bare_name(), definition);
    }
    let mut declared = Vec::new();
    for (keyword, name) in words(&code).zip(words(&code).skip(1)) {
        if DECLARING.contains(&keyword.text)
            && let Some(definition) = expander.definitions.get(name.text)
        {
            declared.push((name, *definition));
        }
    }
    expander.definitions.retain(|defined, _| declared.iter().all(|(name, _)| name.text != *defined));

    let mut edits = Edits::default();
    for (name, definition) in declared {
        if unit.options.overrides.definitions.iter().any(|overridden| overridden == name.text) {
            replace_value(&code, name, &expander.text(&definition.code)?, &mut edits);
        } else if is_written(unit, definition) {
            let line = unit.code.first_line + code[..name.start].matches('\n').count();
            let error = Error::invalid(format!("the source declares `{}` itself", name.text));
            return Err(error.context(format_args!("{}:{line}", unit.code.path.display())).help(HOW_TO_OVERRIDE));
        }
    }
    add_workgroup(unit, &code, &mut edits);
    expander.replace_names(&code, &mut edits)?;
    Ok(edits.applied_to(text))
}

/// Whether the experiment wrote the definition, which it did not for the workgroup's sizes.
fn is_written(unit: &Unit, definition: &Definition) -> bool {
    unit.options.defines.iter().any(|(name, _)| *name == definition.name)
        || unit.options.macros.iter().any(|written| written.name == definition.name)
}

/// Gives the declaration of `name` another value.
fn replace_value(code: &str, name: Word, new: &str, edits: &mut Edits) {
    let rest = &code[name.end()..];
    let length = rest.find(';').unwrap_or(rest.len());
    let end = name.end() + length;
    match rest[..length].split_once('=') {
        Some((declared, old)) if declared.contains(':') => {
            let is_bool = words(declared).any(|word| word.text == "bool");
            edits.replace(end - old.len()..end, format!(" {}", if is_bool { as_bool(new) } else { new }));
        }
        Some((_, old)) => edits.replace(end - old.len()..end, format!(" {}", typed_like(old.trim(), new))),
        None => edits.replace(end..end, format!(" = {new}")),
    }
}

/// An experiment's booleans come as numbers, which suits `#if`.
fn as_bool(value: &str) -> &str {
    match value {
        "0" => "false",
        "1" => "true",
        other => other,
    }
}

/// `new` with the type of `old`, for a declaration that has no other type than its value's.
fn typed_like(old: &str, new: &str) -> String {
    let digits = old.trim_end_matches(['u', 'i', 'f', 'h']);
    if matches!(old, "true" | "false") {
        return as_bool(new).into();
    }
    if old.starts_with("0x") && old.ends_with(['u', 'i']) && new.parse::<i64>().is_ok() {
        return format!("{new}{}", &old[old.len() - 1..]);
    }
    if new.parse::<f64>().is_err() {
        return new.into();
    }
    if digits.parse::<f64>().is_err() {
        // Only the compiler can tell the type of an expression.
        return format!("({}) * 0 + ({new})", old.replace('\n', " "));
    }
    let gains_point = digits.parse::<i64>().is_err() && new.parse::<i64>().is_ok();
    format!("{new}{}{}", if gains_point { ".0" } else { "" }, &old[digits.len()..])
}

/// Gives compute entry points the experiment's workgroup if the source has none.
fn add_workgroup(unit: &Unit, code: &str, edits: &mut Edits) {
    const ATTRIBUTE: &str = "@compute";
    let Some([x, y, z]) = unit.options.workgroup else { return };
    if words(code).any(|word| word.text == "workgroup_size" && after_sign(code, word.end(), '(').is_some()) {
        return;
    }
    for (start, _) in code.match_indices(ATTRIBUTE) {
        edits.replace(start..start + ATTRIBUTE.len(), format!("{ATTRIBUTE} @workgroup_size({x}, {y}, {z})"));
    }
}

/// Replaces names as the C preprocessor does, but without `#` and `##`.
struct Expander<'a> {
    definitions: HashMap<&'a str, &'a Definition>,
    /// The names whose code is being expanded, which stay as they are within it.
    open: Vec<&'a str>,
    depth: usize,
    bytes: u64,
}

impl<'a> Expander<'a> {
    fn text(&mut self, code: &str) -> Result<String> {
        self.bytes += code.len() as u64;
        if self.bytes > LARGEST_SOURCE || self.depth >= DEEPEST_CALL {
            return Err(Error::invalid(TOO_LARGE).costly());
        }
        let mut edits = Edits::default();
        self.depth += 1;
        self.replace_names(code, &mut edits)?;
        self.depth -= 1;
        Ok(edits.applied_to(code))
    }

    fn replace_names(&mut self, code: &str, edits: &mut Edits) -> Result<()> {
        let mut done = 0;
        for word in words(code) {
            let Some(&definition) = self.definitions.get(word.text) else { continue };
            if word.start < done || self.open.contains(&word.text) {
                continue;
            }
            let Some((end, body)) = self.body(definition, word, code)? else { continue };
            self.open.push(definition.bare_name());
            // `1-N` must not become `1--3`.
            let gap = if body.starts_with(['-', '+']) { " " } else { "" };
            edits.replace(word.start..end, format!("{gap}{}", self.text(&body)?));
            self.open.pop();
            done = end;
        }
        Ok(())
    }

    /// Where the use at `word` ends, and the code for it. None for a name that takes parameters and is given none.
    fn body(&mut self, definition: &'a Definition, word: Word, code: &str) -> Result<Option<(usize, String)>> {
        let Some((_, list)) = definition.name.split_once('(') else {
            return Ok(Some((word.end(), definition.code.clone())));
        };
        let Some(mut arguments) = arguments_after(code, word.end()) else { return Ok(None) };
        let end = arguments[arguments.len() - 1].end + ')'.len_utf8();
        let is_blank = |argument: &Range<usize>| code[argument.clone()].trim().is_empty();
        arguments.retain(|argument| !is_blank(argument));
        let parameters: Vec<&str> = words(list).map(|parameter| parameter.text).collect();
        if arguments.len() != parameters.len() {
            return Err(format!("`{}` is given {} arguments", definition.name, arguments.len()).into());
        }
        let mut values = Vec::new();
        for argument in arguments {
            values.push(self.text(&code[argument].trim().replace('\n', " "))?);
        }
        let mut edits = Edits::default();
        for used in words(&definition.code) {
            if let Some(position) = parameters.iter().position(|parameter| *parameter == used.text) {
                self.bytes += values[position].len() as u64;
                if self.bytes > LARGEST_SOURCE {
                    return Err(Error::invalid(TOO_LARGE).costly());
                }
                edits.replace(used.start..used.end(), &values[position]);
            }
        }
        Ok(Some((end, edits.applied_to(&definition.code))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(defined: &[(&str, &str)], code: &str) -> Result<String> {
        let all: Vec<_> =
            defined.iter().map(|(name, code)| Definition { name: (*name).into(), code: (*code).into() }).collect();
        let definitions = all.iter().map(|definition| (definition.bare_name(), definition)).collect();
        Expander { definitions, open: Vec::new(), depth: 0, bytes: 0 }.text(code)
    }

    #[test]
    fn names_expand_as_in_c() {
        let defined = [("N", "4"), ("SQ(x)", "(x * x)"), ("LOOP", "LOOP + N"), ("ZERO()", "0")];
        assert_eq!(replaced(&defined, "N N2 SQ(SQ(N)) SQ;").unwrap(), "4 N2 ((4 * 4) * (4 * 4)) SQ;");
        assert_eq!(replaced(&defined, "SQ(f(a,\nb)) LOOP ZERO()").unwrap(), "(f(a, b) * f(a, b))\n LOOP + 4 0");
        assert!(replaced(&defined, "SQ(1, 2)").unwrap_err().to_string().contains("given 2 arguments"));
        let nested = format!("{}1{}", "SQ(".repeat(40), ")".repeat(40));
        assert!(replaced(&defined, &nested).unwrap_err().is_costly());
    }

    #[test]
    fn an_overridden_literal_keeps_its_type() {
        for (old, new, expected) in [
            ("16u", "32", "32u"),
            ("0.5", "2", "2.0"),
            ("1f", "0.25", "0.25f"),
            ("0xffu", "15", "15u"),
            ("true", "0", "false"),
            ("f32", "f16", "f16"),
            ("4", "8", "8"),
            ("1.0 / 4.0", "2", "(1.0 / 4.0) * 0 + (2)"),
        ] {
            assert_eq!(typed_like(old, new), expected);
        }
    }
}
