//! A space, cut into its problems, each of which has the same configurations.

use crate::experiment::{Space, is_part_of};
use crate::search::Grid;

/// Turns a point's index into its problem and its configuration, and back.
pub struct Problems {
    whole: Grid,
    /// These two have one value on each axis that is the other's.
    problems: Grid,
    configurations: Grid,
}

impl Problems {
    /// A linked axis is the problem's if any of its fields is.
    pub fn of(space: &Space) -> Self {
        let experiment = &space.experiment;
        let [mut whole, mut problems, mut configurations] = [(); 3].map(|()| Grid { shape: Vec::new() });
        for (axis, values) in experiment.axes.iter().zip(&space.axes) {
            let size = values.count().max(1);
            let is_problem = experiment.problem.iter().any(|name| is_part_of(name, &axis.name));
            whole.shape.push(size);
            problems.shape.push(if is_problem { size } else { 1 });
            configurations.shape.push(if is_problem { 1 } else { size });
        }
        Self { whole, problems, configurations }
    }

    pub fn count(&self) -> u64 {
        self.problems.size()
    }

    pub fn shape_of_configurations(&self) -> Vec<u64> {
        self.configurations.shape.clone()
    }

    pub fn index(&self, problem: u64, configuration: u64) -> u64 {
        let (problem, configuration) =
            (self.problems.coordinates(problem), self.configurations.coordinates(configuration));
        let both: Vec<u64> = problem.iter().zip(configuration).map(|(one, other)| one + other).collect();
        self.whole.index(&both)
    }

    pub fn problem_of(&self, index: u64) -> u64 {
        self.within(&self.problems, index)
    }

    pub fn configuration_of(&self, index: u64) -> u64 {
        self.within(&self.configurations, index)
    }

    fn within(&self, part: &Grid, index: u64) -> u64 {
        let coordinates = self.whole.coordinates(index);
        let own: Vec<u64> = coordinates.iter().zip(&part.shape).map(|(position, size)| position % size).collect();
        part.index(&own)
    }
}
