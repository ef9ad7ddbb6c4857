//! Runs a few points once more, for the pictures that a page shows of them.

use super::target::Target;
use super::workers::{Session, Workers};
use crate::device::ceilings::Ceilings;
use crate::protocol::{Effort, Options, Setup, Task};
use crate::results::{Column, Row};
use crate::support::error::Result;
use std::path::Path;

/// Writes to `folder` the images that the points of these `rows` leave.
pub fn dump_pictures(targets: &[Target], rows: &[&Row], folder: &Path, workers: &mut Workers) -> Result<()> {
    for target in targets {
        let experiment = &target.space.experiment;
        let mut tasks = Vec::new();
        for row in rows.iter().filter(|row| target.owns(row)) {
            let index = row.number(Column::PointNumber).and_then(|number| target.index_of(number as u64));
            tasks.extend(index.map(|index| Task { index, effort: Effort::Coarse, ..Task::default() }));
        }
        if tasks.is_empty() || !target.has_images() {
            continue;
        }
        let options = Options { dump: Some(folder.into()), dumps_only_pictures: true, ..Options::default() };
        let device = target.space.device.as_ref().clone();
        let setup = Setup { device, sources: vec![experiment.source.clone()], options, ceilings: Ceilings::default() };
        let mut session = Session::new(workers, setup);
        session.measure(&tasks, &mut |_, _| Ok(()))?;
        session.close()?;
    }
    Ok(())
}
