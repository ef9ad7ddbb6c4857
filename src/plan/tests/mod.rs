//! Plans small experiments for a described device.

mod changed_files;
mod limits;
mod sizes;

use super::point::Plan;
use super::{Inputs, Job, plan};
use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space};
use crate::shader::Compiler;
use std::path::PathBuf;
use std::sync::Arc;
use tempfile::TempDir;

/// An experiment of one point, in a folder of its own.
struct Fixture {
    folder: TempDir,
    space: Space,
    inputs: Inputs,
}

impl Fixture {
    fn new(text: &str, device: Device) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = ExperimentFile { path: folder.path().join("test.toml"), text: text.into(), ..Default::default() };
        let experiment = Arc::new(Experiment::parse(file).unwrap());
        let space = Space::new(experiment, Arc::new(device), MOST_SWEPT_POINTS).unwrap();
        Self { folder, space, inputs: Inputs::new(Compiler::new(None)) }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn plan(&self) -> Plan {
        plan(&self.space.point(0), &self.inputs)
    }

    fn job(&self) -> Job {
        self.plan().job.unwrap()
    }
}
