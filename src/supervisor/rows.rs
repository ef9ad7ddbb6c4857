//! The supervisor's share of a row: which columns a run has, which point the row is, and where it was measured.

use crate::device::Speed;
use crate::device::ceilings::Ceilings;
use crate::experiment::{Point, Space};
use crate::expr::Value;
use crate::results::{Column, Header, Layout, PARAM_SEPARATOR, Presence, Row};
use crate::support::digest;
use crate::support::text::joined;

/// In characters. A parameter can be a whole table.
const LONGEST_PARAM: usize = 40;

/// The columns of one file that holds all these spaces.
pub fn layout<'a>(spaces: impl IntoIterator<Item = &'a Space>, is_audit: bool) -> Layout {
    let mut layout = Layout::default();
    if is_audit {
        layout.conditions.extend([Presence::IfRoof, Presence::IfAudit]);
    }
    for space in spaces {
        let experiment = &space.experiment;
        layout.axes.extend(space.point(0).cells().into_iter().map(|(name, _)| name));
        layout.metrics.extend(experiment.metrics.iter().map(|(name, _)| name.clone()));
        layout.passes.extend(experiment.pass_columns());
        for (presence, holds) in [
            (Presence::IfPlot, !experiment.plot.is_empty()),
            (Presence::IfVerify, !experiment.checks.is_empty()),
            (Presence::IfAuto, experiment.has_automatic_groups()),
            (Presence::IfParams, experiment.has_params()),
            (Presence::IfPasses, !experiment.pass_columns().is_empty()),
            (Presence::IfProblem, !experiment.problem.is_empty()),
            (Presence::IfDescription, !experiment.description.is_empty()),
        ] {
            if holds {
                layout.conditions.insert(presence);
            }
        }
        let mut declares_work = false;
        for (kind, amount) in experiment.passes.iter().flat_map(|pass| &pass.work) {
            if amount.is_some() {
                layout.conditions.insert(kind.amount_column().definition().presence);
                declares_work = true;
            }
        }
        if declares_work && !Ceilings::load(&space.device).is_empty() {
            layout.conditions.insert(Presence::IfRoof);
        }
    }
    layout
}

/// Where and when a run took place.
pub struct Origin {
    host: String,
    started_at: String,
}

impl Origin {
    pub fn now() -> Self {
        let started_at = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        Self { host: gethostname::gethostname().to_string_lossy().into(), started_at }
    }

    /// A row that says which point it is, and nothing of how it went.
    pub fn row(&self, header: &Header, point: &Point) -> Row {
        let experiment = &point.space.experiment;
        let device = &point.space.device;
        let cells = point.cells();
        let mut row = Row::empty(header);
        row.set(Column::Axes, joined(cells.iter().map(|(name, _)| name), " "));
        for (name, cell) in cells {
            row.set_under(&name, cell);
        }
        row.set(Column::Experiment, experiment.name.as_str());
        row.set(Column::Plot, experiment.plot.as_str());
        row.set(Column::Description, experiment.description.as_str());
        row.set(Column::Problem, experiment.problem.join(" "));
        row.set(Column::Params, params_cell(point));
        row.set(Column::Device, device.name.as_str());
        row.set(Column::DeviceType, device.kind.name());
        row.set(Column::DeviceUuid, device.uuid.as_str());
        row.set(Column::Driver, device.driver.as_str());
        row.set(Column::Host, self.host.as_str());
        row.set(Column::RunnerVersion, env!("CARGO_PKG_VERSION"));
        row.set(Column::StartedAt, self.started_at.as_str());
        row
    }

    pub fn has_measured(&self, row: &Row) -> bool {
        row.text(Column::StartedAt) == self.started_at
    }
}

/// The device's speed counts as a parameter of an experiment that sizes itself by it.
fn params_cell(point: &Point) -> String {
    let mut cells: Vec<String> = point.param_values().map(|(name, value)| param_cell(name, value)).collect();
    if point.space.experiment.uses_speed {
        let Speed { gflops, gb_per_s } = point.space.device.speed_or_assumed();
        cells.push(format!("{}={gflops} GFLOPS and {gb_per_s} GB/s", Speed::PARAM));
    }
    cells.join(PARAM_SEPARATOR)
}

/// Such as `n=4096`.
fn param_cell(name: &str, value: &Value) -> String {
    let text = value.cell();
    if text.chars().count() <= LONGEST_PARAM && !text.contains(PARAM_SEPARATOR) {
        return format!("{name}={text}");
    }
    let start: String = text.chars().take_while(|character| *character != ';').take(LONGEST_PARAM).collect();
    format!("{name}={start}…{}", digest::hex(&digest::of_bytes(text.as_bytes())[..3]))
}

/// Which version of which point a row, a sample or a line belongs to. Unlike axis cells, no spreadsheet changes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowId {
    experiment: String,
    device: String,
    point_id: String,
}

impl RowId {
    pub fn of(row: &Row) -> Self {
        Self {
            experiment: row.text(Column::Experiment).into(),
            device: row.text(Column::Device).into(),
            point_id: row.text(Column::PointId).into(),
        }
    }
}
