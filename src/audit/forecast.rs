//! What a program that was counted will really run, once the driver has compiled it.

use super::profile::ProgramCounts;
use crate::shader::instrument::Visits;
use crate::shader::{Chain, Latencies, LineForecast, Model, Staging};

/// The work that is left of one program after specialising, folding, sharing and hoisting.
pub struct Forecast {
    /// One for each line of each block that ran.
    pub lines: Vec<LineForecast>,
    /// None if the code cannot be followed.
    model: Option<Model>,
    visits: Vec<Visits>,
}

impl Forecast {
    pub fn of(counts: &ProgramCounts) -> Self {
        let model = Model::of(&counts.module, &counts.values);
        let lines = match &model {
            Some(model) => model.lines(&counts.blocks, &counts.visits),
            None => LineForecast::as_written(&counts.blocks, &counts.visits),
        };
        Self { lines, model, visits: counts.visits.clone() }
    }

    /// False where the lines give the work as it is written, without its integer arithmetic, which is no lower bound.
    pub fn is_followed(&self) -> bool {
        self.model.is_some()
    }

    /// The longest path of true data dependences through one run of a workgroup's busiest subgroup.
    pub fn chain(&self, latencies: &Latencies) -> Option<Chain> {
        self.model.as_ref()?.chain(&self.visits, latencies)
    }

    pub fn may_look_up(&self) -> bool {
        self.model.as_ref().is_none_or(Model::looks_up)
    }

    pub fn staging(&self) -> Option<Staging> {
        self.model.as_ref()?.staging(&self.visits)
    }
}
