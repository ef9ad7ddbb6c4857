//! The commands that dispatch nothing: `devices`, `check`, `init` and `examples`.

use super::arguments::{DeviceFlags, PointFlags};
use super::exit::Exit;
use super::experiments::{load, spaces};
use super::outputs::folder_for_worker;
use super::terminal::Terminal;
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space};
use crate::protocol::{Checked, Options, Setup};
use crate::starter::{Given, starter};
use crate::supervisor::{Observer, ProcessLauncher, Session, Workers, speed};
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use crate::support::text::{counted, plain_table, printable, readable, size};
use std::path::{Path, PathBuf};

pub fn devices(json: bool, terminal: &Terminal) -> Result<String> {
    let devices = Workers::find(&ProcessLauncher::new(false), terminal, &[])?.devices;
    if json {
        return serde_json::to_string_pretty(&devices).map_err(|cause| Error::runtime(cause.to_string()));
    }
    let header = ["index", "name", "type", "vulkan", "subgroup", "memory", "driver"];
    Ok(plain_table(&header, devices.iter().map(device_cells)))
}

fn device_cells(device: &Device) -> Vec<String> {
    let (major, minor) = device.vulkan;
    vec![
        device.index.to_string(),
        device.title(),
        device.kind.to_string(),
        format!("{major}.{minor}"),
        device.subgroup_size.to_string(),
        size(device.memory_bytes),
        device.driver.clone(),
    ]
}

pub fn check(paths: &[PathBuf], points: &PointFlags, flags: &DeviceFlags, terminal: &Terminal) -> Result<Exit> {
    let experiments = load(paths, points, terminal)?;
    let options =
        Options { emit: folder_for_worker(points.emit.as_ref())?, no_cache: flags.no_cache, ..Options::default() };
    terminal.start_run(flags.quiet);
    let launcher = ProcessLauncher::new(flags.validate);
    let mut workers = match Workers::find(&launcher, terminal, &flags.device) {
        Err(error) if error.kind() == Kind::Runtime => {
            terminal.warn(&format!("checking against a generic device; {error}"));
            Workers::generic(&launcher, terminal)
        }
        found => found?,
    };
    speed::recall(&mut workers.devices);
    let mut has_failed = false;
    let mut first_invalid = None;
    for space in spaces(&experiments, &workers.devices, MOST_SWEPT_POINTS)? {
        let checked = check_space(&space, &options, &mut workers)?;
        for error in &checked.errors {
            terminal.print_error(error);
        }
        let path = space.experiment.source.path.display().to_string();
        terminal.summarise(&printable(&format!("{path} on {}: {}", space.device.title(), tally(&checked))));
        has_failed |= checked.failed > 0;
        if checked.is_invalid {
            first_invalid.get_or_insert(path);
        }
    }
    match first_invalid {
        Some(path) => Err(Error::invalid(format!("{path} is not valid"))),
        None => Ok(Exit::failed_if(has_failed)),
    }
}

fn check_space(space: &Space, options: &Options, workers: &mut Workers) -> Result<Checked> {
    // Found here, a faulty filter is shown with its line.
    if let Some(first) = space.selected(None).next() {
        first?;
    }
    let device = Device::clone(&space.device);
    let sources = vec![space.experiment.source.clone()];
    let mut session =
        Session::new(workers, Setup { device, sources, options: options.clone(), ceilings: Ceilings::default() });
    let checked = session.check()?;
    session.close()?;
    Ok(checked)
}

fn tally(checked: &Checked) -> String {
    let total = counted(checked.runnable + checked.skipped + checked.failed, "point");
    let [runnable, skipped, failed] =
        [checked.runnable, checked.skipped, checked.failed].map(|count| readable(count as f64));
    let mut tally = format!("{total}: {runnable} can run, {skipped} skipped, {failed} failed");
    if let Some(skip) = &checked.first_skip {
        tally += &format!("; the first skipped is {skip}");
    }
    if checked.was_cut_short {
        tally += "; the rest were not checked";
    }
    tally
}

/// The names and values of `-D`.
pub fn defines(flags: &[String]) -> Vec<(String, String)> {
    let mut values = Vec::new();
    for flag in flags {
        let (name, value) = flag.split_once('=').unwrap_or((flag, "1"));
        values.push((name.into(), value.into()));
    }
    values
}

pub fn init(given: Given) -> Result<String> {
    match starter(given) {
        Err(error) if error.kind() == Kind::Compile => {
            let error = Error::invalid(error.to_string());
            Err(error.help("give any values and folders that the shader needs with -D and -I"))
        }
        other => other,
    }
}

pub fn list_examples() -> Result<String> {
    let mut rows = Vec::new();
    for (path, _) in files::shipped() {
        if path.starts_with("experiments") {
            let experiment = Experiment::parse(ExperimentFile::read(&Path::new(files::SHIPPED_ROOT).join(&path))?)?;
            rows.push(vec![path.display().to_string(), experiment.description]);
        }
    }
    Ok(plain_table(&["experiment", "description"], rows) + "\n\n`runner examples DIR` writes them out.")
}

pub fn write_examples(folder: &Path) -> Result<String> {
    let shipped = files::shipped();
    for (path, bytes) in &shipped {
        let path = folder.join(path);
        if std::fs::read(&path).is_ok_and(|found| found != *bytes) {
            let error = Error::invalid(format!("{} exists and differs, so nothing was written", path.display()));
            return Err(error.help("choose another folder"));
        }
    }
    for (path, bytes) in &shipped {
        files::write(&folder.join(path), bytes)?;
    }
    Ok(printable(&format!("wrote {} to {}", counted(shipped.len() as u64, "file"), folder.display())))
}
