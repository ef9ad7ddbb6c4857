//! The commands that time things: a sweep, `audit`, `tune` and `peak`.

use super::arguments::{DeviceFlags, OutputFlags, RunFlags, SweepFlags, TuneFlags};
use super::exit::Exit;
use super::experiments::{complete_speeds, load, load_one, spaces};
use super::outputs::{self, csv_destination, folder_for_worker, say_written};
use super::portrait::portrait;
use super::results;
use super::summary::Summaries;
use super::terminal::Terminal;
use super::winners::write_winners;
use crate::analysis::{Question, Standings};
use crate::experiment::{Experiment, MOST_SEARCHED_POINTS, MOST_SWEPT_POINTS, Shard};
use crate::protocol::Options;
use crate::report;
use crate::results::{Destination, Header, Output, Row, Table};
use crate::supervisor::{
    Files, Ledger, Observer, ProcessLauncher, Run, Target, Tuning, Workers, dump_pictures, layout, peak,
};
use crate::support::error::{Error, Kind, Result};
use crate::support::text::{file_safe, shell_word};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempDir;

/// How far a sweep looks into each point.
#[derive(Clone, Copy)]
pub enum Depth<'a> {
    Timing,
    Audit { lines: Option<&'a Path> },
}

/// The part of a measuring command that is about its files.
struct Recording<'a> {
    flags: &'a RunFlags,
    lines: Option<&'a Path>,
    rounds: Option<u32>,
    options: Options,
    terminal: &'a Terminal,
}

pub fn sweep(
    paths: &[PathBuf],
    SweepFlags { shard, rounds, run: flags }: &SweepFlags,
    depth: Depth,
    terminal: &Terminal,
) -> Result<Exit> {
    let experiments = load(paths, &flags.points, terminal)?;
    check_names_differ(&experiments)?;
    terminal.start_run(flags.devices.quiet);
    let launcher = ProcessLauncher::new(flags.devices.validate);
    let mut workers = Workers::find(&launcher, terminal, &flags.devices.device)?;
    complete_speeds(&mut workers, &experiments, &flags.devices)?;
    let device_count = workers.devices.len();
    let spaces = spaces(&experiments, &workers.devices, MOST_SWEPT_POINTS)?;
    let targets = spaces.iter().map(|space| Target::swept(space, *shard)).collect::<Result<Vec<_>>>()?;
    for of_experiment in targets.chunks(device_count) {
        if of_experiment.iter().all(Target::has_no_point) {
            let name = &of_experiment[0].space.experiment.name;
            return Err(Error::runtime(format!("`where` leaves no point of {name}, so nothing was measured")));
        }
    }
    let recording = Recording { rounds: *rounds, ..Recording::new(flags, depth, terminal)? };
    // Experiments get a file each, unless the user names one.
    let shares_file = flags.output.out.is_some() || flags.samples.is_some();
    let mut worst = Exit::Fine;
    for targets in targets.chunks(if shares_file { targets.len() } else { device_count }) {
        let name = default_name(&targets[0].space.experiment, depth, *shard);
        let exit = recording.record(targets, &name, &mut workers, |run, summaries| {
            run.sweep(targets, &mut |swept| {
                summaries.print_sweep(&swept);
                Ok(())
            })
        })?;
        // With more shards than points some are empty, which must not fail a job array.
        if !targets.iter().all(Target::has_empty_shard) {
            worst = worst.max(exit);
        }
    }
    Ok(worst)
}

fn check_names_differ(experiments: &[Arc<Experiment>]) -> Result<()> {
    for (position, experiment) in experiments.iter().enumerate() {
        if experiments[..position].iter().any(|other| other.name == experiment.name) {
            let error = Error::invalid(format!("two experiments are called `{}`", experiment.name));
            return Err(error.help("give one another `name`"));
        }
    }
    Ok(())
}

fn default_name(experiment: &Experiment, depth: Depth, shard: Option<Shard>) -> String {
    let mut name = file_safe(&experiment.name);
    if let Depth::Audit { .. } = depth {
        name += ".audit";
    }
    if let Some(Shard { index, count }) = shard {
        name += &format!(".{index}-of-{count}");
    }
    name
}

pub fn tune(
    TuneFlags { file, budget, seed, rank, winners, run: flags }: &TuneFlags,
    terminal: &Terminal,
) -> Result<Exit> {
    let experiments = [Arc::new(load_one(file, &flags.points, terminal)?.with_problem(&rank.per)?)];
    let tuning = Tuning { budget: *budget as usize, seed: *seed, by: rank.by.as_deref() };
    terminal.start_run(flags.devices.quiet);
    let launcher = ProcessLauncher::new(flags.devices.validate);
    let mut workers = Workers::find(&launcher, terminal, &flags.devices.device)?;
    complete_speeds(&mut workers, &experiments, &flags.devices)?;
    let spaces = spaces(&experiments, &workers.devices, MOST_SEARCHED_POINTS)?;
    let targets = spaces.iter().map(Target::searched).collect::<Result<Vec<_>>>()?;
    let name = format!("{}.tune", file_safe(&experiments[0].name));
    if let Some(winners) = winners {
        outputs::check_distinct(&[&flags.output.path_or_default(&name), winners])?;
        outputs::check_writable(winners, terminal)?;
    }
    let mut rows = Vec::new();
    let exit =
        Recording::new(flags, Depth::Timing, terminal)?.record(&targets, &name, &mut workers, |run, summaries| {
            run.tune(&targets, &tuning, &mut |tuned| {
                summaries.print_search(&tuned, tuning.by)?;
                rows.extend(tuned.rows);
                Ok(())
            })
        })?;
    if let Some(winners) = winners
        && rows.iter().any(Row::is_ok)
    {
        let all = Standings::of_each_sweep(&rows, Question { by: tuning.by, per: &experiments[0].problem })?;
        write_winners(&all, &rows[0].header, Some(winners), terminal)?;
        say_written(winners, terminal);
    }
    Ok(exit)
}

pub fn peak(only: &[String], flags: &OutputFlags, devices: &DeviceFlags, terminal: &Terminal) -> Result<Exit> {
    peak::check_names(only)?;
    terminal.start_run(devices.quiet);
    let launcher = ProcessLauncher::new(devices.validate);
    let mut workers = Workers::find(&launcher, terminal, &devices.device)?;
    let path = flags.path_or_default("peak");
    let mut output =
        Output::open(csv_destination(&path, terminal)?, Header::of_peaks(), flags.csv.unwrap_or_default())?;
    let mut summaries = Summaries::new(terminal);
    for device in workers.devices.clone() {
        let rows =
            peak::find(&mut workers, &device, only, Options { no_cache: devices.no_cache, ..Options::default() })?;
        if let Err(error) = output.push(&rows) {
            return Err(rescue(error, &output.as_whole_csv(&rows), terminal));
        }
        summaries.print_peaks(&device, &rows);
        if only.is_empty() {
            terminal.summarise(&portrait(&device, &rows));
        }
    }
    for warning in output.take_warnings() {
        terminal.warn(&warning);
    }
    say_written(output.file().map_or(&path, |file| &file.path), terminal);
    Ok(Exit::of_rows(&summaries.counts, false))
}

/// Puts rows that did not fit in their file on standard output.
fn rescue(error: Error, unwritten: &[u8], terminal: &Terminal) -> Error {
    if unwritten.is_empty() || terminal.is_stdout_taken() || terminal.print_bytes(unwritten).is_err() {
        return error;
    }
    error.help("the row that did not fit is on standard output; make room, then add --resume")
}

impl<'a> Recording<'a> {
    fn new(flags: &'a RunFlags, depth: Depth<'a>, terminal: &'a Terminal) -> Result<Self> {
        let options = Options {
            emit: folder_for_worker(flags.points.emit.as_ref())?,
            dump: folder_for_worker(flags.dump.as_ref())?,
            dumps_only_pictures: false,
            no_cache: flags.devices.no_cache,
            audit: matches!(depth, Depth::Audit { .. }),
            keep_samples: flags.samples.is_some(),
        };
        let lines = match depth {
            Depth::Timing => None,
            Depth::Audit { lines } => lines,
        };
        Ok(Self { flags, lines, rounds: None, options, terminal })
    }

    fn files(&self, results: &Path, lines: Option<&Path>) -> Result<Files> {
        let samples = self.flags.samples.as_deref();
        outputs::check_distinct(&[Some(results), samples, lines].into_iter().flatten().collect::<Vec<_>>())?;
        let destination = |path: Option<&Path>| path.map(|path| csv_destination(path, self.terminal)).transpose();
        let files = Files {
            results: csv_destination(results, self.terminal)?,
            samples: destination(samples)?,
            lines: destination(lines)?,
            preset: self.flags.output.csv,
            resume: self.flags.resume,
        };
        if self.flags.report {
            if !matches!(files.results, Destination::File(_)) {
                return Err(Error::invalid("--report needs the CSV in a file").help("name one with --out"));
            }
            outputs::check_replaceable(&results.with_extension("html"))?;
        }
        Ok(files)
    }

    /// Opens the files, runs `measure`, and says where the rows are.
    fn record(
        &self,
        targets: &[Target],
        default_name: &str,
        workers: &mut Workers,
        measure: impl FnOnce(&mut Run, &mut Summaries) -> Result<()>,
    ) -> Result<Exit> {
        let path = self.flags.output.path_or_default(default_name);
        let mut layout = layout(targets.iter().map(|target| target.space), self.options.audit);
        layout.rounds = self.rounds;
        let scratch = self.scratch_folder()?;
        // A page shows an audit's source. To a resumed run, lines that are missing would be a reason to measure again.
        let own_lines = match &scratch {
            Some(folder) if self.options.audit && !self.flags.resume => Some(folder.path().join("lines.csv")),
            _ => None,
        };
        let lines = self.lines.or(own_lines.as_deref());
        let mut ledger = Ledger::open(self.files(&path, lines)?, &layout, self.terminal)?;
        let mut summaries = Summaries::new(self.terminal);
        if let Err(error) = measure(&mut Run { workers, ledger: &mut ledger, options: &self.options }, &mut summaries) {
            return Err(self.with_way_on(error, &ledger));
        }
        if ledger.is_invalid() {
            return Ok(Exit::Invalid);
        }
        let written = ledger.file().map_or(&path, |file| &file.path);
        say_written(written, self.terminal);
        if let Some(scratch) = &scratch {
            let mut paths = vec![written.clone(), self.flags.dump.clone().unwrap_or(scratch.path().into())];
            paths.extend(lines.filter(|lines| lines.is_file()).map(PathBuf::from));
            if self.flags.dump.is_none() && targets.iter().any(Target::has_images) {
                let rows = Table::read(written)?.rows;
                dump_pictures(targets, &report::pictured(&rows), scratch.path(), workers)?;
            }
            results::report(&paths, None, self.terminal)?;
        }
        Ok(Exit::of_rows(&summaries.counts, self.flags.strict))
    }

    /// Under `--report`, for the files that only the page needs.
    fn scratch_folder(&self) -> Result<Option<TempDir>> {
        let made = self.flags.report.then(tempfile::tempdir).transpose();
        made.map_err(|cause| Error::io("write to", &std::env::temp_dir(), cause))
    }

    /// Says how to go on after Ctrl-C or a full disk.
    fn with_way_on(&self, error: Error, ledger: &Ledger) -> Error {
        let (Kind::Interrupted, Some(file)) = (error.kind(), ledger.file()) else {
            return rescue(error, &ledger.unwritten, self.terminal);
        };
        let mut words: Vec<String> = std::env::args_os().map(|word| shell_word(&word.to_string_lossy())).collect();
        if !self.flags.resume {
            words.push("--resume".into());
        }
        error.help(format!("the finished rows are in {}; to go on: {}", file.path.display(), words.join(" ")))
    }
}
