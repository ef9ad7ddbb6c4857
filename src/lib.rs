//! `runner` times GPU kernels on every Vulkan device. The library is the program; its one entry is [`main`].
//! `docs/architecture.md` describes the folders.

mod analysis;
mod audit;
mod capture;
mod cli;
mod data;
mod device;
mod experiment;
mod expr;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod measure;
mod plan;
mod protocol;
mod report;
mod results;
mod search;
mod shader;
mod starter;
mod supervisor;
mod support;
mod vulkan;
mod worker;

/// Runs the command line of this process.
///
/// Devices are driven by worker processes, which are this same executable: call this first in `main`.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
