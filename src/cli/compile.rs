//! `runner compile`, and the list of its targets.

use super::arguments::CompileFlags;
use super::exit::Exit;
use super::experiments::{load_one, spaces};
use super::outputs::{csv_destination, folder_for_worker, say_written};
use super::summary::Summaries;
use super::terminal::Terminal;
use crate::device::Device;
use crate::experiment::{Experiment, MOST_SWEPT_POINTS};
use crate::protocol::Options;
use crate::results::{Output, Row, Status};
use crate::supervisor::offline::{OfflineTarget, Reached, all_reachable};
use crate::supervisor::{Compilation, Observer, ProcessLauncher, Target, Workers, speed};
use crate::support::error::{Error, Result};
use crate::support::text::{file_safe, plain_table};
use std::sync::Arc;

pub fn compile(flags: &CompileFlags, terminal: &Terminal) -> Result<Exit> {
    let experiment = Arc::new(load_one(&flags.file, &flags.points, terminal)?);
    let mut targets: Vec<Reached> = Vec::new();
    for name in &flags.target {
        let reached = OfflineTarget::named(name)?.reach()?;
        if targets.iter().all(|earlier| earlier.name != reached.name) {
            targets.push(reached);
        }
    }
    let path = flags.output.path_or_default(&format!("{}.compile", file_safe(&experiment.name)));
    let destination = csv_destination(&path, terminal)?;
    terminal.start_run(flags.devices.quiet);

    let mut compilation = Compilation::new();
    let compiled = compile_for_each(&experiment, targets, flags, &mut compilation, terminal);
    let diagnostic = compilation.diagnostic.take();
    let (header, rows) = compilation.finish();
    if rows.is_empty() {
        compiled?;
        return Err(Error::runtime(format!("`where` leaves no point of {}, so nothing was compiled", experiment.name)));
    }
    if let Some(diagnostic) = diagnostic
        && rows.iter().all(|row| matches!(row.status(), Status::Error | Status::Skipped))
    {
        terminal.print_error(&diagnostic);
        return Ok(Exit::Invalid);
    }
    let mut output = Output::open(destination, header, flags.output.csv.unwrap_or_default())?;
    output.push(&rows)?;
    for warning in output.take_warnings() {
        terminal.warn(&warning);
    }
    let mut summaries = Summaries::new(terminal);
    for of_device in rows.chunk_by(Row::is_of_same_device) {
        summaries.print_compiled(of_device);
    }
    say_written(output.file().map_or(&path, |file| &file.path), terminal);
    compiled?;
    Ok(Exit::of_rows(&summaries.counts, false))
}

/// The machine's own devices count if there is no target, or if `--device` names them.
fn compile_for_each(
    experiment: &Arc<Experiment>,
    targets: Vec<Reached>,
    flags: &CompileFlags,
    compilation: &mut Compilation,
    terminal: &Terminal,
) -> Result<()> {
    let emit = folder_for_worker(flags.points.emit.as_ref())?;
    let options = Options { emit, no_cache: flags.devices.no_cache, ..Options::default() };
    let mut add = |workers: &mut Workers| {
        speed::recall(&mut workers.devices);
        for space in spaces(std::slice::from_ref(experiment), &workers.devices, MOST_SWEPT_POINTS)? {
            compilation.add(&Target::swept(&space, None)?, workers, &options)?;
        }
        Ok::<_, Error>(())
    };
    let validate = flags.devices.validate;
    if targets.is_empty() || !flags.devices.device.is_empty() {
        add(&mut Workers::find(&ProcessLauncher::new(validate), terminal, &flags.devices.device)?)?;
    }
    for Reached { name, device, environment } in targets {
        let launcher = ProcessLauncher { validate, environment };
        let mut workers = Workers::generic(&launcher, terminal);
        workers.devices = vec![Device { name, ..device }];
        add(&mut workers)?;
    }
    Ok(())
}

pub fn list_targets(json: bool, terminal: &Terminal) -> Result<String> {
    let targets = all_reachable(terminal);
    if json {
        let devices: Vec<Device> =
            targets.into_iter().map(|target| Device { name: target.name, ..target.device }).collect();
        return serde_json::to_string_pretty(&devices).map_err(|cause| Error::runtime(cause.to_string()));
    }
    if targets.is_empty() {
        return Ok("no target works here".into());
    }
    let cells = |target: Reached| vec![target.name, target.device.name, target.device.driver];
    Ok(plain_table(&["target", "device", "driver"], targets.into_iter().map(cells)))
}
