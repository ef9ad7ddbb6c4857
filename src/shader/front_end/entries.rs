//! Which of a source's entry points runs.

use super::seam::Unit;
use crate::shader::options::Stage;
use crate::shader::text::{after_sign, arguments_after, words};
use crate::support::error::{Error, Result, unknown};
use crate::support::text::joined;

pub const MAIN: &str = "main";

/// The functions of HLSL or Slang whose attributes mark them for `stage`. `code` has no comments.
pub fn marked(code: &str, stage: Stage) -> Vec<String> {
    let code = joined(code.lines().filter(|line| !line.trim_start().starts_with('#')), "\n");
    let mut entries = Vec::new();
    let mut attributes = String::new();
    let mut depth = 0;
    let mut done = 0;
    for word in words(&code) {
        let between = &code[done..word.start];
        depth += between.matches('[').count() as isize - between.matches(']').count() as isize;
        done = word.end();
        if between.contains([';', '{', '}']) {
            attributes.clear();
        }
        if depth > 0 {
            attributes += &format!(" {} ", word.text.to_lowercase());
        } else if after_sign(&code, word.end(), '(').is_some() {
            let found = stage_of(&attributes).or(gives_colour(&code, word.end()).then_some(Stage::Fragment));
            if found == Some(stage) && !entries.iter().any(|entry| entry == word.text) {
                entries.push(word.text.to_owned());
            }
            attributes.clear();
        }
    }
    entries
}

/// Whether the parameters at `position` are followed by `: SV_Target`.
fn gives_colour(code: &str, position: usize) -> bool {
    let last = arguments_after(code, position).and_then(|mut parameters| parameters.pop());
    let Some(start) = last.and_then(|last| after_sign(code, last.end + ')'.len_utf8(), ':')) else { return false };
    words(&code[start..]).next().is_some_and(|semantic| semantic.text.to_lowercase().starts_with("sv_target"))
}

/// `attributes` are words in lower case.
fn stage_of(attributes: &str) -> Option<Stage> {
    let words: Vec<&str> = attributes.split_whitespace().collect();
    match words.iter().skip_while(|word| **word != "shader").nth(1) {
        Some(&"compute") => Some(Stage::Compute),
        Some(&"fragment" | &"pixel") => Some(Stage::Fragment),
        None if words.contains(&"numthreads") => Some(Stage::Compute),
        _ => None,
    }
}

/// The one of `entries` that `entry` names; without that, `main` or the only one.
pub fn choose(unit: &Unit, entries: &[String]) -> Result<String> {
    let has = |name: &str| entries.iter().any(|entry| entry == name);
    let error = match (unit.options.entry.as_deref(), entries) {
        (Some(name), _) if has(name) => return Ok(name.into()),
        (Some(name), _) => unknown("entry point", name, entries),
        (None, [only]) => return Ok(only.clone()),
        (None, _) if has(MAIN) => return Ok(MAIN.into()),
        (None, []) => {
            let stage = format!("{:?}", unit.options.stage).to_lowercase();
            Error::invalid(format!("there is no {stage} entry point")).help("name one with `entry`, or set `stage`")
        }
        (None, _) => Error::invalid(format!("there are several entry points: {}", joined(entries, ", ")))
            .help("choose one with `entry`"),
    };
    Err(error.context(unit.code.path.display()))
}

#[test]
fn attributes_mark_the_function_that_follows_them() {
    let code = "#define SIZE [numthreads(1, 1, 1)]\nfloat helper(float x[2]) { return x[f(0)]; }\n\
                [shader(\"compute\")] [numthreads(max(N, 1), 1, 1)] void first() {}\n\
                [shader(\"mesh\")] [numthreads(1, 1, 1)] void mesh() {}\n\
                [NumThreads(1, 1, 1)]\n[[vk::other]]\nvoid second (uint3 id : SV_GroupID) {}\n\
                [shader(\"fragment\")] vector<float, 4> draw() : SV_Target {}\n\
                float4 unmarked(float2 at : TEXCOORD0) : SV_TARGET0 {}";
    assert_eq!(marked(code, Stage::Compute), ["first", "second"]);
    assert_eq!(marked(code, Stage::Fragment), ["draw", "unmarked"]);
}
