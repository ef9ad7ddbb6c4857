//! Arguments in, exit status out.

mod arguments;
mod inspect;
mod measure;
mod results;
pub mod terminal;

use crate::support::error::{Kind, Result};
use crate::worker;
use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

/// Whether a command that ran to its end has found all to be well.
type Passed = bool;

pub fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    if words.next().is_some_and(|first| first == worker::WORKER_ARGUMENT) {
        worker::serve(words.next().is_some());
    }
    let error = match dispatch(Arguments::parse()) {
        Ok(passed) => return ExitCode::from(u8::from(!passed)),
        Err(error) if error.kind() == Kind::ClosedPipe => return ExitCode::SUCCESS,
        Err(error) => error,
    };
    terminal::stderr(&error.render());
    ExitCode::from(match error.kind() {
        Kind::Invalid => 2,
        Kind::Interrupted => 130,
        _ => 1,
    })
}

fn dispatch(Arguments { command, files, sweep }: Arguments) -> Result<Passed> {
    let print = |text: &str| terminal::print(text).map(|()| true);
    match command {
        None => measure::run(&files, &sweep, None),
        Some(Command::Audit { file, lines, sweep }) => measure::run(&[file], &sweep, Some(lines)),
        Some(Command::Tune { file, budget, seed, by, run }) => {
            measure::tune(&file, budget as usize, seed, by.as_deref(), &run)
        }
        Some(Command::Peak { only, output, devices }) => measure::peak(&only, &output, &devices),
        Some(Command::Devices { json }) => print(&inspect::devices(json)?),
        Some(Command::Check { files, points, devices }) => inspect::check(&files, &points, &devices),
        Some(Command::Init { shader, include, define }) => print(&inspect::init(&shader, include, &define)?),
        Some(Command::Examples { dir }) => print(&inspect::examples(dir.as_deref())?),
        Some(Command::Best { csv, by, out }) => results::best(&csv, by.as_deref(), out.as_deref()),
        Some(Command::Compare { old, new, threshold, markdown, across_devices, device, out }) => {
            let [old, new] = results::read_sides([&old, &new], &device, across_devices)?;
            let comparison = crate::analysis::Comparison::new(&old, &new, threshold, across_devices)?;
            results::deliver_comparison(&comparison, markdown, out.as_deref())
        }
        Some(Command::Merge { files, output }) => results::merge(&files, &output),
        Some(Command::Report { files, out }) => results::report(&files, out).map(|()| true),
        Some(Command::Schema) => print(&format!("{:#}", crate::experiment::schema())),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "runner", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}
