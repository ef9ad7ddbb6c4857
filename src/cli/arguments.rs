//! The command line.

use crate::experiment::Shard;
use crate::results::Preset;
use crate::shader::LANGUAGES;
use clap::{ArgGroup, Args, Parser, Subcommand};
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  runner experiments/fma_sweep.toml                 run on every device; writes results/fma_sweep.csv
  runner my.toml --set n=4096 --where 'tile <= 16'  change a parameter, narrow the sweep
  runner init blur.comp > blur.toml                 start from your own shader
  runner capture --out captured -- ./app            start from a program's kernels
  runner peak                                       find the device's ceilings
  runner audit my.toml --lines lines.csv            say what limits each point
  runner compile my.toml --target radv:navi21       registers and occupancy on a GPU that you lack
  runner tune my.toml --budget 200                  search a large space
  runner ab my.toml --rev HEAD                      is my edit faster?
  runner compare old.csv new.csv                    fail on a slowdown
  runner report results/my.csv --out report.html    look at the results

Exit status: 0 fine; 1 a point failed, nothing was measured, or a regression; 2 bad usage or a bad file; 130 interrupted.";

/// Times GPU kernels on every Vulkan device
#[derive(Parser)]
#[command(name = "runner", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, arg_required_else_help = true, subcommand_negates_reqs = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Experiment files
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub sweep: SweepFlags,
}

/// What `runner` does in place of a sweep.
#[derive(Subcommand)]
pub enum Command {
    /// List the Vulkan devices
    Devices {
        /// Print all that is known of each, as JSON
        #[arg(long)]
        json: bool,
        /// List the GPUs that `compile --target` can build for here
        #[arg(long)]
        targets: bool,
    },
    /// Validate, expand and compile experiments; dispatch nothing
    Check {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        points: PointFlags,
        #[command(flatten)]
        devices: DeviceFlags,
    },
    /// Show each point's registers, spills, occupancy and machine code, for GPUs that you lack too; dispatch nothing
    Compile(CompileFlags),
    /// Print a starter experiment for a shader
    Init {
        /// A GLSL, HLSL, Slang, WGSL or .spv file
        shader: PathBuf,
        /// The entry point [default: main, or else the first]
        #[arg(long, value_name = "NAME")]
        entry: Option<String>,
        /// Read the file as this language [default: by its name and text]
        #[arg(long, value_parser = LANGUAGES.map(|(name, _)| name))]
        language: Option<String>,
        /// A folder that #include searches
        #[arg(long, short = 'I', value_name = "DIR")]
        include: Vec<PathBuf>,
        /// A preprocessor value that the shader needs
        #[arg(long, short = 'D', value_name = "NAME=VALUE")]
        define: Vec<String>,
    },
    /// Run a Vulkan program, say which kernels cost the time, and write each as an experiment; exit with its status
    Capture(CaptureFlags),
    /// List the shipped experiments, or write them out with their shaders
    Examples { dir: Option<PathBuf> },
    /// Measure the devices' ceilings, and save them for later runs
    Peak {
        /// Run only these tests
        #[arg(long, value_name = "TEST", value_delimiter = ',')]
        only: Vec<String>,
        #[command(flatten)]
        output: OutputFlags,
        #[command(flatten)]
        devices: DeviceFlags,
    },
    /// Say what each point loses the most time to, and on which line
    Audit {
        file: PathBuf,
        /// Write every source line's lane use, coalescing and bank conflicts to this CSV
        #[arg(long, value_name = "FILE")]
        lines: Option<PathBuf>,
        #[command(flatten)]
        sweep: SweepFlags,
    },
    /// Search a space that is too large to sweep
    Tune(TuneFlags),
    /// Time two kernels in turns; exit with 1 if B is slower, fails or computes something else
    Ab(AbFlags),
    /// Print the best point of each problem on each device, with those that tie with it
    Best(BestFlags),
    /// Compare two results; exit with 1 on a regression
    Compare(CompareFlags),
    /// Join shards, or results from several machines; exit with 1 if points are missing
    Merge {
        #[arg(value_name = "CSV", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Write an HTML page of results, or their main chart as SVG
    Report {
        /// Results, what `ab` or `compare` wrote, an audit's --lines file, and a folder of --dump
        #[arg(value_name = "CSV", required = true)]
        files: Vec<PathBuf>,
        /// An .html or .svg file [default: beside the first CSV]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Print the JSON Schema of experiment files
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// The arguments of `capture`.
#[derive(Args)]
pub struct CaptureFlags {
    /// The folder for kernels.csv, the experiments and the program's data
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Keep only the N most costly kernels
    #[arg(long, value_name = "N")]
    pub top: Option<NonZero<usize>>,
    /// Ignore the first N submissions, such as those of loading and warming up
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: u64,
    /// The most data to save; kernels beyond it are still timed
    #[arg(long, value_name = "MIB", default_value = "4096")]
    pub max_mib: NonZero<u64>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", last = true, required = true)]
    pub command: Vec<OsString>,
}

/// The arguments of `compile`.
#[derive(Args)]
pub struct CompileFlags {
    pub file: PathBuf,
    /// A GPU that is not in the machine, such as radv:navi21; `runner devices --targets` lists them
    #[arg(long, value_name = "DRIVER:MODEL", value_delimiter = ',')]
    pub target: Vec<String>,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub points: PointFlags,
    #[command(flatten)]
    pub devices: DeviceFlags,
}

/// The flags that say what a winner is.
#[derive(Args)]
pub struct RankFlags {
    /// The column to rank by; `min:` or `max:` before it sets the direction [default: the rate, or else the time]
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Find a winner for each value of this column [default: the experiment's `problem`]
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pub per: Vec<String>,
}

/// The arguments of `tune`.
#[derive(Args)]
pub struct TuneFlags {
    pub file: PathBuf,
    /// How many points to try, over all problems
    #[arg(long, value_name = "POINTS", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub budget: u32,
    /// The same seed tries the same points, as long as their timings rank alike
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub rank: RankFlags,
    /// Write the winners to a .csv, .json or .md file
    #[arg(long, value_name = "FILE")]
    pub winners: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunFlags,
}

/// The arguments of `best`.
#[derive(Args)]
pub struct BestFlags {
    pub csv: PathBuf,
    #[command(flatten)]
    pub rank: RankFlags,
    /// Leave out the rows for which this is false; it sees every column
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub filter: Vec<String>,
    /// Write to a file: .csv, .json, .md, or else text
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

/// The arguments of `ab`.
#[derive(Args)]
#[command(group = ArgGroup::new("against").required(true))]
pub struct AbFlags {
    /// A; or with --axis or --rev, the one experiment
    pub file: PathBuf,
    /// B, which is held against A at every point that they share
    #[arg(value_name = "B", group = "against")]
    pub other: Option<PathBuf>,
    /// Hold each value of this axis against its first
    #[arg(long, value_name = "NAME", group = "against")]
    pub axis: Option<String>,
    /// Hold the working tree against this git revision of the experiment and all that it reads
    #[arg(long, value_name = "REV", group = "against")]
    pub rev: Option<String>,
    /// The change that counts as faster or slower
    #[arg(long, value_name = "PCT", default_value_t = 5.0, value_parser = percentage)]
    pub threshold: f64,
    /// How long to go on with a point whose verdict is not clear
    #[arg(long, value_name = "SECONDS", default_value_t = 5.0, value_parser = seconds)]
    pub max_time: f64,
    /// Do not fail if B computes something else
    #[arg(long)]
    pub any_output: bool,
    /// Print Markdown, for a pull request
    #[arg(long)]
    pub markdown: bool,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub points: PointFlags,
    #[command(flatten)]
    pub devices: DeviceFlags,
}

/// The arguments of `compare`.
#[derive(Args)]
pub struct CompareFlags {
    pub old: PathBuf,
    pub new: PathBuf,
    /// The slowdown that counts as a regression
    #[arg(long, value_name = "PCT", default_value_t = 5.0, value_parser = percentage)]
    pub threshold: f64,
    /// Print Markdown, for a pull request; implied by an --out that ends in .md
    #[arg(long)]
    pub markdown: bool,
    /// Also fail on a point that has vanished, or is now skipped
    #[arg(long)]
    pub strict: bool,
    /// Match points whatever their device
    #[arg(long)]
    pub across_devices: bool,
    /// Keep only the devices whose name holds this; with --across-devices, give the old one and then the new one
    #[arg(long, value_name = "NAME")]
    pub device: Vec<String>,
    /// Write to a file: .csv, .json, .html, .md, or else text
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

/// The flags of every command that uses a device.
#[derive(Args)]
pub struct DeviceFlags {
    /// Use only these devices: an index, part of a name, or a type such as discrete or cpu
    #[arg(long, value_name = "INDEX|NAME|TYPE")]
    pub device: Vec<String>,
    /// Keep no SPIR-V or pipelines on disk, and use none from there
    #[arg(long)]
    pub no_cache: bool,
    /// Turn the Khronos validation layer on; any message fails its point
    #[arg(long)]
    pub validate: bool,
    /// Print only warnings and errors
    #[arg(long, short)]
    pub quiet: bool,
}

/// The flags that choose and show points.
#[derive(Args)]
pub struct PointFlags {
    /// Replace a parameter or an axis with a TOML value, or else with text
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Leave out the points for which this is false
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub filter: Vec<String>,
    /// Write each point's expanded source, SPIR-V and any machine code to this folder
    #[arg(long, value_name = "DIR")]
    pub emit: Option<PathBuf>,
}

/// The flags of every command that writes a CSV.
#[derive(Args)]
pub struct OutputFlags {
    /// The CSV to write; `-` is standard output. `ab` also writes .json, .md or .html
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The CSV's dialect [default: plain]
    #[arg(long, value_name = "PRESET")]
    pub csv: Option<Preset>,
}

/// The flags that sweeps and searches share.
#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub points: PointFlags,
    /// Keep the CSV's finished rows, and measure what is missing or has changed
    #[arg(long)]
    pub resume: bool,
    /// Write every raw sample to this CSV
    #[arg(long, value_name = "FILE")]
    pub samples: Option<PathBuf>,
    /// Write each point's outputs to this folder, as .npy and .png
    #[arg(long, value_name = "DIR")]
    pub dump: Option<PathBuf>,
    /// Write an HTML page beside the CSV
    #[arg(long)]
    pub report: bool,
    /// Exit with 1 on a suspect row too
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub devices: DeviceFlags,
}

/// The flags of a sweep.
#[derive(Args)]
pub struct SweepFlags {
    /// Run part I of N of the points, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// Visit every point so many times, spread over the run; its interval then covers the spread between visits
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub rounds: Option<u32>,
    #[command(flatten)]
    pub run: RunFlags,
}

impl OutputFlags {
    pub fn path_or_default(&self, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| Path::new("results").join(format!("{name}.csv")))
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    if let Some((index, count)) = text.split_once('/')
        && let (Ok(index), Ok(count)) = (index.parse(), count.parse())
        && (1..=count).contains(&index)
    {
        return Ok(Shard { index, count });
    }
    Err("expected I/N with I from 1 to N, such as 1/4")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse() {
        Ok(number) if (0.0..1e6).contains(&number) => Ok(number),
        _ => Err("expected a percentage, 0 or more"),
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(number) if (0.0..1e6).contains(&number) => Ok(number),
        _ => Err("expected a number of seconds, 0 or more"),
    }
}
