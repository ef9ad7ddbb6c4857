//! `overrides` for the languages that have the C preprocessor: takes out what a source says for itself.

use crate::shader::options::Options;
use crate::shader::text::{Edits, after_sign, arguments_after, expression_end, with_blank_comments, words};

const LOCAL_SIZES: [&str; 3] = ["local_size_x", "local_size_y", "local_size_z"];
/// The attributes that make a constant of HLSL or Slang one that `workgroup` sets without an edit.
const SPECIALISING: [&str; 3] = ["constant_id", "SpecializationConstant", "specialization_constant"];

/// `text` is a shader, or a file that one includes.
pub fn overridden(text: &str, options: &Options) -> String {
    if options.overrides.is_empty() {
        return text.into();
    }
    let code = with_blank_comments(text);
    let mut edits = Edits::default();
    remove_definitions(&code, &options.overrides.definitions, &mut edits);
    if let Some(workgroup) = options.forced_workgroup() {
        replace_workgroup(&code, workgroup, &mut edits);
    }
    edits.applied_to(text)
}

fn remove_definitions(code: &str, names: &[String], edits: &mut Edits) {
    let mut start = 0;
    while start < code.len() {
        let end = directive_end(code, start);
        if let Some(directive) = code[start..end].trim_start().strip_prefix('#') {
            let leading: Vec<&str> = words(directive).take(2).map(|word| word.text).collect();
            if let ["define" | "undef", name] = leading[..]
                && names.iter().any(|overridden| overridden == name)
            {
                let first = end - directive.len() - '#'.len_utf8();
                // A comment that starts after it may go on below.
                edits.replace(first..first + code[first..end].trim_end().len(), "");
            }
        }
        start = end + 1;
    }
}

/// The end of the line at `start`, and of those that backslashes join to it.
fn directive_end(code: &str, start: usize) -> usize {
    for (offset, _) in code[start..].match_indices('\n') {
        if !code[..start + offset].ends_with('\\') {
            return start + offset;
        }
    }
    code.len()
}

fn replace_workgroup(code: &str, workgroup: [u32; 3], edits: &mut Edits) {
    for word in words(code) {
        if let Some(axis) = LOCAL_SIZES.iter().position(|qualifier| *qualifier == word.text)
            && let Some(start) = after_sign(code, word.end(), '=')
        {
            edits.replace(start..expression_end(code, start), workgroup[axis]);
        }
        if word.text.eq_ignore_ascii_case("numthreads")
            && let Some(arguments) = arguments_after(code, word.end())
        {
            let mut sizes = workgroup.map(|size| size.to_string());
            for (size, argument) in sizes.iter_mut().zip(&arguments) {
                let written = code[argument.clone()].trim();
                if is_specialised(written, code) {
                    *size = written.into();
                }
            }
            edits.replace(arguments[0].start..arguments[arguments.len() - 1].end, sizes.join(", "));
        }
    }
}

fn is_specialised(name: &str, code: &str) -> bool {
    for statement in code.split(';') {
        let declaration = statement.split('=').next().unwrap_or("");
        if words(declaration).last().is_some_and(|declared| declared.text == name)
            && words(declaration).any(|word| SPECIALISING.contains(&word.text))
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shader::options::{Overrides, Stage};

    fn edited(text: &str) -> String {
        let overrides = Overrides { workgroup: true, definitions: vec!["TILE".into()] };
        overridden(text, &Options { workgroup: Some([8, 4, 2]), overrides, ..Options::plain(Stage::Compute) })
    }

    #[test]
    fn only_the_named_definition_goes_and_lines_keep_their_numbers() {
        assert_eq!(
            edited("#define TILES 2\n # define TILE(x) \\\n (x) /* a\nb */\n#undef TILE\n// #define TILE 1\nTILE"),
            "#define TILES 2\n \n /* a\nb */\n\n// #define TILE 1\nTILE"
        );
    }

    #[test]
    fn sizes_are_replaced_however_they_are_written() {
        assert_eq!(
            edited("layout(local_size_x = max(1, 2), local_size_y=\n16, local_size_z_id = 3) in;"),
            "layout(local_size_x =8, local_size_y=4\n, local_size_z_id = 3) in;"
        );
        assert_eq!(edited("[numthreads((2 * 8), N, 1)] void f()"), "[numthreads(8, 4, 2)] void f()");
        let specialised = "[vk::constant_id(1)] const uint W = 4; [NumThreads(W, 1, 1)]";
        assert!(edited(specialised).ends_with("[NumThreads(W, 4, 2)]"));
    }
}
