//! `runner compile`: a row for each point, with what the driver made of its shaders.

use super::observer::Progress;
use super::rows::Origin;
use super::target::Target;
use super::workers::{Session, Workers};
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::protocol::{Options, Purpose, Setup, Task};
use crate::results::{Header, MOVED_ASIDE, Row};
use crate::support::error::Result;
use indexmap::IndexSet;

/// The rows so far. Which columns they have is known only at the end, as each driver has statistics of its own.
pub struct Compilation {
    origin: Origin,
    axes: IndexSet<String>,
    further_headings: IndexSet<String>,
    rows: Vec<(Row, Vec<(String, String)>)>,
    /// The first message for a terminal of a point at which the experiment itself is at fault.
    pub diagnostic: Option<String>,
}

impl Compilation {
    pub fn new() -> Self {
        let (axes, further_headings) = Default::default();
        Self { origin: Origin::now(), axes, further_headings, rows: Vec::new(), diagnostic: None }
    }

    /// After an error, the rows that were finished are kept.
    pub fn add(&mut self, target: &Target, workers: &mut Workers, options: &Options) -> Result<()> {
        let space = target.space;
        let axes: Vec<String> = space.point(0).cells().into_iter().map(|(name, _)| name).collect();
        let header = Header::of_compiled(axes.iter().map(String::as_str));
        self.axes.extend(axes);
        let tasks: Vec<Task> = target
            .selected()
            .map(|point| Task { index: point.index, purpose: Purpose::Compile, ..Task::default() })
            .collect();
        let device = Device::clone(&space.device);
        let sources = vec![space.experiment.source.clone()];
        let mut session =
            Session::new(workers, Setup { device, sources, options: options.clone(), ceilings: Ceilings::default() });
        let progress =
            Progress::start(session.observer(), &format!("compiling {}", target.title()), tasks.len() as u64);
        session.measure(&tasks, &mut |position, mut outcome| {
            let mut row = self.origin.row(&header, &space.point(tasks[position].index));
            let further: Vec<_> = outcome.metrics.drain(..).map(|(heading, cell)| (heading, cell.spelt())).collect();
            outcome.fill(&mut row);
            progress.step(&format!("{}: {}", row.describe(), outcome.status.name()));
            self.further_headings.extend(further.iter().map(|(heading, _)| heading.clone()));
            self.rows.push((row, further));
            self.diagnostic = self.diagnostic.take().or(outcome.diagnostic);
            Ok(())
        })?;
        session.close()
    }

    pub fn finish(self) -> (Header, Vec<Row>) {
        // A linked axis can have a name such as `driver.sgprs` too.
        let free = |heading: &str| {
            if self.axes.contains(heading) { format!("{MOVED_ASIDE}{heading}") } else { heading.into() }
        };
        let own = Header::of_compiled(self.axes.iter().map(String::as_str));
        let further = self.further_headings.iter().map(|heading| free(heading));
        let header = Header::new(own.names().iter().cloned().chain(further));
        let mut rows = Vec::new();
        for (row, further) in &self.rows {
            let mut row = row.under(&header);
            for (heading, cell) in further {
                row.set_under(&free(heading), cell);
            }
            rows.push(row);
        }
        (header, rows)
    }
}
