//! Reads what Slang has to say, in the two forms that its versions have.

use crate::shader::definitions::Definition;
use crate::shader::front_end::diagnostics::{self, HOW_TO_OVERRIDE};
use crate::support::error::{Error, Result};
use std::path::Path;

/// An error or a warning.
#[derive(Debug, PartialEq)]
struct Diagnostic {
    is_error: bool,
    /// `file:line`, where it has one.
    place: Option<String>,
    message: String,
}

impl Diagnostic {
    /// Reads `error[E1]: title`, whose place and details follow, or the older `file(3): error 1: message`.
    fn starting_at(line: &str) -> Option<Self> {
        let (head, message) = line.split_once("]: ").unwrap_or_default();
        if let Some((severity, _)) = head.split_once('[')
            && ["error", "warning", "fatal error", "internal error"].contains(&severity)
        {
            return Some(Self { is_error: severity != "warning", place: None, message: message.into() });
        }
        let (place, rest) = line.split_once("): ")?;
        let (file, number) = place.rsplit_once('(')?;
        let (severity, message) = rest.split_once(": ")?;
        let is_error = severity.contains("error ");
        let place = if file.is_empty() { None } else { Some(format!("{file}:{number}")) };
        (is_error || severity.starts_with("warning ")).then(|| Self { is_error, place, message: message.into() })
    }

    fn take_in(&mut self, line: &str) {
        let line = line.trim();
        if let Some(place) = line.strip_prefix("--> ") {
            let (without_column, _) = place.rsplit_once(':').unwrap_or_default();
            self.place.get_or_insert(without_column.into());
        } else if let Some(label) = line.strip_prefix('|').map(str::trim).filter(|label| label.starts_with('^')) {
            let details = label.trim_start_matches('^').trim();
            if !details.is_empty() {
                self.message = details.trim_end_matches('.').into();
            }
        }
    }

    fn text(&self, source: &Path) -> String {
        format!("{}: {}", self.place.clone().unwrap_or_else(|| source.display().to_string()), self.message)
    }
}

fn parse(log: &str) -> Vec<Diagnostic> {
    let mut all: Vec<Diagnostic> = Vec::new();
    for line in log.lines() {
        if let Some(diagnostic) = Diagnostic::starting_at(line) {
            all.push(diagnostic);
        } else if let Some(last) = all.last_mut() {
            last.take_in(line);
        }
    }
    all
}

/// Why `source` did not compile.
pub fn error(log: &str, source: &Path) -> Error {
    let mut errors = parse(log);
    errors.retain(|diagnostic| diagnostic.is_error);
    // Those without a place only repeat the others.
    if errors.iter().any(|error| error.place.is_some()) {
        errors.retain(|error| error.place.is_some());
    }
    if errors.is_empty() {
        return diagnostics::error([format!("{}: Slang failed: {}", source.display(), log.trim().replace('\n', " "))]);
    }
    let error = diagnostics::error(errors.iter().map(|error| error.text(source)));
    if log.contains("cannot open file") {
        error.help("add its folder to `include`")
    } else if log.contains("downstream compiler") {
        error.help("this Slang lacks its optimiser, the library slang-glslang: leave `optimize` out")
    } else if log.contains("template<") || log.contains("template <") {
        error.help("Slang has generics, but no `template` declarations: compile those with dxc, and give the .spv file")
    } else {
        error
    }
}

/// Slang only warns where the source defines a name again, and then ignores the experiment's value.
pub fn refuse_redefinitions(log: &str, definitions: &[Definition]) -> Result<()> {
    for warning in parse(log) {
        let is_meant = |definition: &Definition| {
            warning.message.contains(&format!("redefinition of macro '{}'", definition.bare_name()))
        };
        if definitions.iter().any(is_meant) {
            return Err(diagnostics::error([warning.text(Path::new(""))]).help(HOW_TO_OVERRIDE));
        }
    }
    Ok(())
}

pub fn lacks_entry(log: &str) -> bool {
    log.contains("no function found matching entry point")
}

/// Whether HLSL's registers of different kinds have come to one binding.
pub fn has_colliding_registers(log: &str) -> bool {
    log.contains("39001")
}

#[test]
fn both_forms_give_the_place_and_the_details() {
    let newer = "warning[E1]: idle\n --> a.slang:1:1\nerror[E30015]: undefined identifier\n  --> my dir/a.slang:22:44\n   |\n\
                 22 | x = f(a[0]): blob;\n   |     ^^^^ undefined identifier 'blob'.\n---'\nerror[E39999]: compilation ceased\n";
    let older = "a.slang(1): warning 1: idle\nmy dir/a.slang(22): error 30015: undefined identifier 'blob'\nx = blob;\n    ^~~~\n";
    for log in [newer, older] {
        assert_eq!(error(log, Path::new("a.slang")).to_string(), "my dir/a.slang:22: undefined identifier 'blob'");
    }
}
