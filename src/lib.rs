//! `runner` times GPU kernels on every Vulkan device. The library is the program; its one entry is [`main`].
//! `docs/architecture.md` describes the modules.

mod analysis;
mod audit;
mod cache;
mod ceilings;
mod cli;
mod data;
mod device;
mod digest;
mod error;
mod experiment;
mod expr;
mod files;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod measure;
mod peak;
mod plan;
mod platform;
mod report;
mod results;
mod run;
mod scalar;
mod search;
mod shader;
mod starter;
mod stats;
mod text;
mod tune;
mod ui;
mod vulkan;

/// Runs the command line of this process.
///
/// Devices are driven by worker processes, which are this same executable: call this first in `main`.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
