//! Slang, and the HLSL that it reads, through the user's own installation.

mod installation;
mod library;
mod log;
mod staging;

use super::entries::{self, MAIN};
use super::hlsl::{SAMPLER_BASE, TEXTURE_BASE, UNORDERED_BASE, shares_bindings};
use super::resizing::resized;
use super::seam::{Binaries, Choices, FrontEnd, Outline, Sample, Unit};
use crate::shader::options::Stage;
use crate::shader::text::without_comments;
use crate::support::error::{Result, unknown};
use installation::Installation;
use staging::Staged;

/// The oldest that Slang writes by itself.
const OLDEST_SPIRV: (u8, u8) = (1, 3);

/// The front end for `.slang` files.
#[derive(Debug)]
pub struct Slang;

impl FrontEnd for Slang {
    fn name(&self) -> &'static str {
        "Slang"
    }

    fn recognises(&self, file: &Sample) -> bool {
        file.name.ends_with(".slang")
    }

    fn takes_definitions(&self) -> bool {
        true
    }

    fn compiler(&self) -> Result<Option<String>> {
        Ok(Some(format!("slang {}", Installation::get()?.version)))
    }

    fn can_keep_lines(&self) -> bool {
        true
    }

    fn outline(&self, _file_name: &str, text: &str) -> Outline {
        let code = without_comments(text);
        let has_threads = staging::has_threads(&code);
        let only_draws = !has_threads && !entries::marked(&code, Stage::Fragment).is_empty();
        Outline {
            stage: only_draws.then_some(Stage::Fragment),
            ignores_workgroup: has_threads
                && !["WORKGROUP_", "import", "include"].iter().any(|word| code.contains(word)),
        }
    }

    fn warm_up(&self) -> Result<()> {
        Installation::get()?.warm_up()
    }

    fn text(&self, unit: &Unit) -> Result<String> {
        Ok(staging::prepared(unit, &unit.code.text, &unit.code.path, unit.code.first_line))
    }

    fn text_extension(&self, _stage: Stage) -> Option<&'static str> {
        Some("slang")
    }

    fn compile(&self, unit: &Unit, text: &str) -> Result<Binaries> {
        let mut invocation = Invocation::new(unit, text)?;
        let named = invocation.named()?;
        let optimised = if unit.options.optimize { invocation.run("-O2")?.code } else { Vec::new() };
        Ok(Binaries { named: invocation.sized(named)?, optimised: invocation.sized(optimised)?, note: None })
    }

    fn choices(&self, unit: &Unit, text: &str) -> Result<Choices> {
        Ok(Choices { entries: Staged::new(unit, text)?.entries, constants: Vec::new() })
    }
}

/// A compilation that succeeded.
struct Compiled {
    code: Vec<u8>,
    log: String,
}

/// One source, and what has been learnt of how to compile it.
struct Invocation<'a> {
    unit: &'a Unit<'a>,
    staged: Staged,
    entry: String,
    shifts_registers: bool,
}

impl<'a> Invocation<'a> {
    fn new(unit: &'a Unit<'a>, text: &str) -> Result<Self> {
        let staged = Staged::new(unit, text)?;
        // A macro can mark a function too, so Slang has the last word on a name.
        let entry = match &unit.options.entry {
            Some(entry) => entry.clone(),
            None if staged.entries.is_empty() => MAIN.into(),
            None => entries::choose(unit, &staged.entries)?,
        };
        Ok(Self { unit, staged, entry, shifts_registers: false })
    }

    /// Compiles without optimising.
    fn named(&mut self) -> Result<Vec<u8>> {
        let Compiled { code, log } = self.run("-O0")?;
        // Slang warns of other entry points' bindings too, and by itself puts several views of a buffer at one.
        if !(log::has_colliding_registers(&log) && shares_bindings(self.unit, &code)?) {
            return Ok(code);
        }
        self.shifts_registers = true;
        Ok(self.run("-O0")?.code)
    }

    /// Gives a shader that has no workgroup size the experiment's.
    fn sized(&self, code: Vec<u8>) -> Result<Vec<u8>> {
        match self.unit.options.workgroup {
            Some(workgroup) if !self.staged.has_threads && !code.is_empty() => resized(&code, None, workgroup),
            _ => Ok(code),
        }
    }

    fn run(&self, optimisation: &str) -> Result<Compiled> {
        let mut arguments = self.arguments();
        arguments.push(optimisation.into());
        let (code, log) = Installation::get()?.compile(&arguments, self.staged.folder())?;
        let log = self.staged.in_users_terms(&log);
        log::refuse_redefinitions(&log, self.unit.definitions)?;
        match code {
            Some(code) => Ok(Compiled { code, log }),
            None if log::lacks_entry(&log) => {
                let error = unknown("entry point", &self.entry, &self.staged.entries);
                Err(error.context(self.unit.code.path.display()))
            }
            None => Err(log::error(&log, &self.unit.code.path)),
        }
    }

    fn arguments(&self) -> Vec<String> {
        let options = self.unit.options;
        let (major, minor) = options.spirv_version().max(OLDEST_SPIRV);
        // The library's default for matrices is not slangc's.
        let mut flags = format!(
            "-target spirv -profile spirv_{major}_{minor} -matrix-layout-column-major -fvk-use-entrypoint-name"
        );
        if options.lines {
            flags += " -g1";
        }
        if self.shifts_registers {
            for (register, base) in [('b', 0), ('t', TEXTURE_BASE), ('u', UNORDERED_BASE), ('s', SAMPLER_BASE)] {
                flags += &format!(" -fvk-{register}-shift {base} all");
            }
        }
        let mut arguments = self.staged.arguments.clone();
        arguments.extend(flags.split(' ').map(String::from));
        let stage = format!("{:?}", options.stage).to_lowercase();
        arguments.extend(["-entry".into(), self.entry.clone(), "-stage".into(), stage]);
        arguments
    }
}
