//! Reads the experiment files that the command line names.

use super::arguments::{Arguments, DeviceFlags, PointFlags};
use super::terminal::Terminal;
use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, Space};
use crate::protocol::Options;
use crate::supervisor::{Observer, Workers, speed};
use crate::support::error::{Result, unknown};
use crate::support::files;
use clap::CommandFactory;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn load(paths: &[PathBuf], flags: &PointFlags, terminal: &Terminal) -> Result<Vec<Arc<Experiment>>> {
    paths.iter().map(|path| load_one(path, flags, terminal).map(Arc::new)).collect()
}

pub fn load_one(path: &Path, flags: &PointFlags, terminal: &Terminal) -> Result<Experiment> {
    let may_be_misspelt_command = path.extension().is_none() && !files::exists(path) && !files::is_special(path);
    if may_be_misspelt_command {
        let arguments = Arguments::command();
        let commands = arguments.get_subcommands().map(clap::Command::get_name);
        return Err(unknown("command or file", &path.to_string_lossy(), commands));
    }
    let file = ExperimentFile::read(path)?;
    let experiment =
        Experiment::parse(ExperimentFile { settings: flags.set.clone(), filters: flags.filter.clone(), ..file })?;
    for warning in &experiment.warnings {
        terminal.warn(warning);
    }
    Ok(experiment)
}

/// To be called before [`spaces`] by a command that runs points.
pub fn complete_speeds(workers: &mut Workers, experiments: &[Arc<Experiment>], flags: &DeviceFlags) -> Result<()> {
    speed::complete(workers, experiments, &Options { no_cache: flags.no_cache, ..Options::default() })
}

/// Each experiment on each device, the devices varying fastest.
pub fn spaces(experiments: &[Arc<Experiment>], devices: &[Device], limit: u64) -> Result<Vec<Space>> {
    let mut spaces = Vec::new();
    for experiment in experiments {
        for device in devices {
            spaces.push(Space::new(experiment.clone(), Arc::new(device.clone()), limit)?);
        }
    }
    Ok(spaces)
}
