//! The commands that time things: a sweep, `audit`, `tune` and `peak`.

use super::Passed;
use super::arguments::{DeviceFlags, OutputFlags, PointFlags, RunFlags, SweepFlags};
use crate::cli::terminal;
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::{Experiment, ExperimentFile, MOST_SEARCHED_POINTS, MOST_SWEPT_POINTS, Space};
use crate::protocol::Options;
use crate::results::{Destination, Output};
use crate::supervisor::peak;
use crate::supervisor::tune::Tuning;
use crate::supervisor::{Extras, Ledger, Summary, Sweep, Workers, columns, sweep};
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use crate::support::text::{file_safe, joined, printable, shell_word};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use strum::IntoEnumIterator;

pub fn load(paths: &[PathBuf], flags: &PointFlags) -> Result<Vec<Arc<Experiment>>> {
    let load = |path: &PathBuf| {
        if !files::exists(path) && path.extension().is_none() && !files::is_special(path) {
            let commands = <super::Arguments as clap::CommandFactory>::command();
            return Err(crate::support::error::unknown(
                "command or file",
                &path.to_string_lossy(),
                commands.get_subcommands().map(clap::Command::get_name),
            ));
        }
        let experiment = Experiment::parse(ExperimentFile {
            settings: flags.set.clone(),
            filters: flags.filter.clone(),
            ..ExperimentFile::read(path)?
        })?;
        experiment.warnings.iter().for_each(|warning| terminal::warn(warning));
        Ok(Arc::new(experiment))
    };
    paths.iter().map(load).collect()
}

impl DeviceFlags {
    pub fn find(&self) -> Result<Workers> {
        terminal::QUIET.store(self.quiet, Ordering::Relaxed);
        let _ = ctrlc::set_handler(|| terminal::INTERRUPTED.store(true, Ordering::Relaxed));
        Workers::find(&self.device, self.validate)
    }
}

impl RunFlags {
    fn options(&self, audit: bool) -> Result<Options> {
        [&self.points.emit, &self.dump].into_iter().flatten().try_for_each(|folder| files::create_folder(folder))?;
        Ok(Options {
            emit: self.points.emit.clone(),
            dump: self.dump.clone(),
            no_cache: self.devices.no_cache,
            audit,
            keep_samples: self.samples.is_some(),
        })
    }

    /// Opens the CSV, runs `measure`, and closes the CSV; on Ctrl-C says how to go on.
    fn record(
        &self,
        spaces: &[Space],
        default_name: &str,
        audit: Option<&Option<PathBuf>>,
        measure: impl FnOnce(&mut Ledger) -> Result<Vec<Summary>>,
    ) -> Result<Passed> {
        let destination = Destination { resume: self.resume, ..self.output.destination(default_name) };
        let extras = Extras { samples: self.samples.clone(), lines: audit.cloned().flatten() };
        let mut ledger = Ledger::open(&destination, &columns(spaces, audit.is_some()), &extras)?;
        if self.report && !ledger.output.is_file() {
            return Err(Error::invalid("--report needs the CSV in a file").help("name one with --out"));
        }
        let summaries = measure(&mut ledger).map_err(|error| match error.kind() {
            Kind::Interrupted if ledger.output.is_file() => {
                let words = std::env::args_os()
                    .map(|word| shell_word(&word.to_string_lossy()))
                    .chain((!self.resume).then(|| "--resume".into()));
                error.help(format!(
                    "the finished rows are in {}; to go on: {}",
                    ledger.output.path.display(),
                    joined(words, " ")
                ))
            }
            _ => error,
        })?;
        ledger.finish()?;
        if !ledger.output.is_stdout() {
            terminal::summarise(&printable(&format!("wrote {}", ledger.output.path.display())));
        }
        if self.report {
            let lines = extras.lines.filter(|lines| lines.is_file());
            super::results::report(&[ledger.output.path.clone()].into_iter().chain(lines).collect::<Vec<_>>(), None)?;
        }
        Ok(!Summary::failed(&summaries, self.strict))
    }
}

impl OutputFlags {
    fn destination(&self, default_name: &str) -> Destination {
        let path = self.out.clone().unwrap_or_else(|| Path::new("results").join(format!("{default_name}.csv")));
        Destination { path, preset: self.csv, resume: false }
    }
}

pub fn spaces(experiments: &[Arc<Experiment>], devices: &[Device], limit: u64) -> Result<Vec<Space>> {
    let on_each = |experiment: &Arc<Experiment>| {
        devices.iter().map(|device| Space::new(experiment.clone(), Arc::new(device.clone()), limit)).collect::<Vec<_>>()
    };
    experiments.iter().flat_map(on_each).collect()
}

/// `audit` is set for an audit, and holds its `--lines`.
pub fn run(
    paths: &[PathBuf],
    SweepFlags { shard, run: flags }: &SweepFlags,
    audit: Option<Option<PathBuf>>,
) -> Result<Passed> {
    let experiments = load(paths, &flags.points)?;
    if let Some(twice) = experiments
        .iter()
        .enumerate()
        .find(|(position, one)| experiments[..*position].iter().any(|other| other.name == one.name))
    {
        return Err(
            Error::invalid(format!("two experiments are called `{}`", twice.1.name)).help("give one another `name`")
        );
    }
    let mut workers = flags.devices.find()?;
    let spaces = spaces(&experiments, &workers.devices, MOST_SWEPT_POINTS)?;
    let sweeps = spaces.iter().map(|space| Sweep::new(space, *shard)).collect::<Result<Vec<_>>>()?;
    if let Some(empty) = sweeps.chunks(workers.devices.len()).find(|sweeps| sweeps.iter().all(Sweep::is_empty)) {
        return Err(Error::runtime(format!(
            "`where` leaves no point of {}, so nothing was measured",
            empty[0].space.experiment.name
        )));
    }
    let options = flags.options(audit.is_some())?;
    // Experiments get a file each, unless the user names one.
    let shares_file = flags.output.out.is_some() || flags.samples.is_some();
    let in_each_file = if shares_file { spaces.len() } else { workers.devices.len() };
    let mut passed = true;
    for (spaces, sweeps) in spaces.chunks(in_each_file).zip(sweeps.chunks(in_each_file)) {
        let part = shard.map_or(String::new(), |shard| format!(".{}-of-{}", shard.index, shard.count));
        let name =
            format!("{}{}{part}", file_safe(&spaces[0].experiment.name), if audit.is_some() { ".audit" } else { "" });
        let all_passed = flags.record(spaces, &name, audit.as_ref(), |ledger| {
            let run_one = |planned: &Sweep| {
                let (device, sources) = (&planned.space.device, vec![planned.space.experiment.source.clone()]);
                if options.audit {
                    measure_missing_ceilings(&mut workers, device, &sources, &options)?;
                }
                let mut session = workers.session(device, sources, options.clone(), Ceilings::load(device));
                let summary = sweep(planned, &mut session, ledger)?;
                session.close().map(|()| summary)
            };
            sweeps.iter().map(run_one).collect()
        })?;
        // With more shards than points some are empty, which must not fail a job array.
        passed &= all_passed || sweeps.iter().all(Sweep::has_empty_shard);
    }
    Ok(passed)
}

fn measure_missing_ceilings(
    workers: &mut Workers,
    device: &Device,
    sources: &[ExperimentFile],
    options: &Options,
) -> Result<()> {
    let saved = Ceilings::load(device);
    if Ceiling::iter().all(|test| saved.was_tried(test)) {
        return Ok(());
    }
    let plain = Options { no_cache: options.no_cache, ..Options::default() };
    let checked =
        workers.session(device, sources.to_vec(), Options { audit: true, ..plain.clone() }, saved.clone()).check();
    terminal::check_interrupt()?;
    // A compiler that crashes here will do so again in the run, which names the point.
    let missing: Vec<String> = checked
        .map(|checked| checked.needed_tests)
        .unwrap_or_default()
        .into_iter()
        .filter(|test| !saved.was_tried(*test))
        .map(|test| test.name().into())
        .collect();
    if !missing.is_empty() {
        terminal::inform(&format!("measuring the ceilings that are not saved yet: {}", missing.join(", ")));
        peak::find(workers, device, &missing, plain)?;
    }
    Ok(())
}

pub fn tune(path: &Path, budget: usize, seed: u64, by: Option<&str>, flags: &RunFlags) -> Result<Passed> {
    let experiments = load(&[path.into()], &flags.points)?;
    let mut workers = flags.devices.find()?;
    let (spaces, options) = (spaces(&experiments, &workers.devices, MOST_SEARCHED_POINTS)?, flags.options(false)?);
    flags.record(&spaces, &format!("{}.tune", file_safe(&experiments[0].name)), None, |ledger| {
        let tune_one = |space: &Space| {
            let mut session = workers.session(
                &space.device,
                vec![space.experiment.source.clone()],
                options.clone(),
                Ceilings::load(&space.device),
            );
            let summary = Tuning { space, budget, seed, by }.run(&mut session, ledger)?;
            session.close().map(|()| summary)
        };
        spaces.iter().map(tune_one).collect()
    })
}

pub fn peak(only: &[String], output: &OutputFlags, flags: &DeviceFlags) -> Result<Passed> {
    peak::check_names(only)?;
    let mut workers = flags.find()?;
    let mut output = Output::open(&output.destination("peak"), peak::header())?;
    terminal::STDOUT_IS_TAKEN.store(output.is_stdout(), Ordering::Relaxed);
    let mut summary = Summary::default();
    for device in workers.devices.clone() {
        let rows = peak::find(&mut workers, &device, only, Options { no_cache: flags.no_cache, ..Options::default() })?;
        for row in &rows {
            output.push(row)?;
            summary.add(row);
        }
        terminal::summarise(&peak::summary(&device, &rows));
    }
    output.warnings.iter().for_each(|warning| terminal::warn(warning));
    if !output.is_stdout() {
        terminal::summarise(&printable(&format!("wrote {}", output.path.display())));
    }
    Ok(!Summary::failed(&[summary], false))
}
