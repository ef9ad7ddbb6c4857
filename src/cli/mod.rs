//! Arguments in, exit status out. Nothing else in the program prints.

mod ab;
mod arguments;
mod capture;
mod compile;
mod exit;
mod experiments;
mod inspect;
mod measure;
mod outputs;
mod portrait;
mod results;
mod revision;
mod summary;
mod terminal;
mod winners;

use crate::protocol::WORKER_ARGUMENT;
use crate::starter::Given;
use crate::support::error::{Kind, Result};
use crate::{experiment, worker};
use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use exit::Exit;
use measure::Depth;
use std::process::ExitCode;
use terminal::Terminal;

pub fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    if words.next().is_some_and(|first| first == WORKER_ARGUMENT) {
        worker::serve(words.next().is_some());
    }
    let terminal = Terminal::default();
    let exit = dispatch(Arguments::parse(), &terminal).unwrap_or_else(|error| {
        if error.kind() != Kind::ClosedPipe {
            terminal.print_error(&error.render());
        }
        Exit::of_error(&error)
    });
    ExitCode::from(exit.code())
}

fn dispatch(Arguments { command, files, sweep }: Arguments, terminal: &Terminal) -> Result<Exit> {
    let Some(command) = command else { return measure::sweep(&files, &sweep, Depth::Timing, terminal) };
    let text = match command {
        Command::Audit { file, lines, sweep } => {
            return measure::sweep(&[file], &sweep, Depth::Audit { lines: lines.as_deref() }, terminal);
        }
        Command::Tune(flags) => return measure::tune(&flags, terminal),
        Command::Ab(flags) => return ab::ab(&flags, terminal),
        Command::Peak { only, output, devices } => return measure::peak(&only, &output, &devices, terminal),
        Command::Check { files, points, devices } => return inspect::check(&files, &points, &devices, terminal),
        Command::Best(flags) => return results::best(&flags, terminal),
        Command::Compare(flags) => return results::compare(&flags, terminal),
        Command::Merge { files, output } => return results::merge(&files, &output, terminal),
        Command::Report { files, out } => return results::report(&files, out, terminal),
        Command::Capture(flags) => return capture::capture(flags, terminal),
        Command::Compile(flags) => return compile::compile(&flags, terminal),
        Command::Devices { json, targets: true } => compile::list_targets(json, terminal)?,
        Command::Devices { json, targets: false } => inspect::devices(json, terminal)?,
        Command::Init { shader, entry, language, include, define } => {
            inspect::init(Given { path: shader, entry, language, include, defines: inspect::defines(&define) })?
        }
        Command::Examples { dir: None } => inspect::list_examples()?,
        Command::Examples { dir: Some(folder) } => inspect::write_examples(&folder)?,
        Command::Schema => format!("{:#}", experiment::schema()),
        Command::Completions { shell } => completions(shell),
    };
    terminal.print(&text)?;
    Ok(Exit::Fine)
}

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "runner", &mut script);
    String::from_utf8_lossy(&script).into()
}
