//! The commands that dispatch nothing: `devices`, `check`, `init` and `examples`.

use super::Passed;
use super::arguments::{DeviceFlags, PointFlags};
use super::measure::{load, spaces};
use crate::cli::terminal;
use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS};
use crate::protocol::Options;
use crate::supervisor::Workers;
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use crate::support::text::{counted, printable, readable, size, table};
use std::path::{Path, PathBuf};

pub fn devices(json: bool) -> Result<String> {
    let devices = Workers::find(&[], false)?.devices;
    if json {
        return serde_json::to_string_pretty(&devices).map_err(|cause| Error::runtime(cause.to_string()));
    }
    let cells = |device: &Device| {
        let version = format!("{}.{}", device.vulkan.0, device.vulkan.1);
        vec![
            device.index.to_string(),
            device.title(),
            device.kind.to_string(),
            version,
            device.subgroup_size.to_string(),
            size(device.memory_bytes),
            device.driver.clone(),
        ]
    };
    Ok(table(&["index", "name", "type", "vulkan", "subgroup", "memory", "driver"], devices.iter().map(cells), false))
}

pub fn check(paths: &[PathBuf], points: &PointFlags, flags: &DeviceFlags) -> Result<Passed> {
    let experiments = load(paths, points)?;
    let mut workers = flags.find().or_else(|error| match error.kind() {
        Kind::Runtime => {
            terminal::warn(&format!("checking against a generic device; {error}"));
            Ok(Workers::generic())
        }
        _ => Err(error),
    })?;
    let options = Options { emit: points.emit.clone(), no_cache: flags.no_cache, ..Options::default() };
    let (mut passed, mut invalid) = (true, None);
    for space in spaces(&experiments, &workers.devices, MOST_SWEPT_POINTS)? {
        space.selected(None).next().transpose()?;
        let checked = workers
            .session(&space.device, vec![space.experiment.source.clone()], options.clone(), Default::default())
            .check()?;
        checked.errors.iter().for_each(|error| terminal::stderr(error));
        let path = space.experiment.source.path.display();
        let total = counted(checked.runnable + checked.skipped + checked.failed, "point");
        let [runnable, skipped, failed] =
            [checked.runnable, checked.skipped, checked.failed].map(|count| readable(count as f64));
        let example = checked.first_skip.map_or(String::new(), |skip| format!("; the first skipped is {skip}"));
        terminal::summarise(&printable(&format!(
            "{path} on {}: {total}: {runnable} can run, {skipped} skipped, {failed} failed{example}",
            space.device.title()
        )));
        passed &= checked.failed == 0;
        invalid = invalid.or(checked.is_invalid.then(|| Error::invalid(format!("{path} is not valid"))));
    }
    invalid.map_or(Ok(passed), Err)
}

pub fn init(shader: &Path, include: Vec<PathBuf>, defines: &[String]) -> Result<String> {
    let defines = defines
        .iter()
        .map(|define| define.split_once('=').unwrap_or((define, "1")))
        .map(|(name, value)| (name.into(), value.into()));
    crate::starter::starter(shader, include, defines.collect()).map_err(|error| match error.kind() {
        Kind::Compile => {
            error.with_kind(Kind::Invalid).help("give any values and folders that the shader needs with -D and -I")
        }
        _ => error,
    })
}

pub fn examples(folder: Option<&Path>) -> Result<String> {
    let shipped = files::shipped();
    let Some(folder) = folder else {
        let describe = |path: &PathBuf| {
            let experiment = Experiment::parse(ExperimentFile::read(&Path::new(files::SHIPPED_ROOT).join(path))?)?;
            Ok(vec![path.display().to_string(), experiment.description])
        };
        let rows = shipped
            .iter()
            .map(|(path, _)| path)
            .filter(|path| path.starts_with("experiments"))
            .map(describe)
            .collect::<Result<Vec<_>>>()?;
        return Ok(table(&["experiment", "description"], rows, false) + "\n\n`runner examples DIR` writes them out.");
    };
    if let Some((changed, _)) =
        shipped.iter().find(|(path, bytes)| std::fs::read(folder.join(path)).is_ok_and(|found| found != *bytes))
    {
        return Err(Error::invalid(format!(
            "{} exists and differs, so nothing was written",
            folder.join(changed).display()
        ))
        .help("choose another folder"));
    }
    shipped.iter().try_for_each(|(path, bytes)| files::write(&folder.join(path), bytes))?;
    Ok(printable(&format!("wrote {} to {}", counted(shipped.len() as u64, "file"), folder.display())))
}
