//! The strategy of a search: random points at first, then those of many candidates that the model likes best.

use super::gaussian_process::{GaussianProcess, Observation, Prediction};
use super::grid::Grid;
use crate::support::digest::random;
use indexmap::{IndexMap, IndexSet};

/// One point in so many of the budget is drawn at random before the model takes over.
const BUDGET_PER_OPENING_POINT: usize = 6;
/// The model needs a few points to start from, and more than some dozens tell it little.
const SHORTEST_OPENING: usize = 4;
const LONGEST_OPENING: usize = 64;

/// Points are proposed so many at a time, whatever the machine, so that a seed means the same everywhere.
const SMALLEST_BATCH: usize = 8;
/// Later a batch has one point for so many that were tried. Each point then tells less, and the model costs more.
const TRIED_PER_PROPOSED: usize = 25;

/// The model is fitted to no more points than about this, which bounds its cubic cost.
const MOST_MODELLED: usize = 300;
/// Added to a point's share of the ranking before the logarithm is taken, so that the best has a finite merit.
const RANK_OFFSET: f64 = 0.2;

/// Candidates from anywhere in the space, so that the search can leave a local optimum.
const RANDOM_CANDIDATES: usize = 400;
/// The other candidates lie near so many of the best points.
const LEADERS: usize = 8;
const NEIGHBOURS_PER_LEADER: usize = 200;
/// Axes that trade off against each other only improve when they change together.
const MOST_AXES_CHANGED: u64 = 3;

/// The filters may leave very few points, so the search tries this hard before it gives up.
pub const MOST_DRAWS: u64 = 2_000_000;
/// Random candidates are drawn for every batch, and the neighbours can do without them.
const MOST_CANDIDATE_DRAWS: u64 = 20_000;
/// So many draws for each point of a small space all but surely meet every point.
const MOST_DRAWS_PER_POINT: u64 = 20;

/// Deviations added to the mean, in turn: a batch mixes points that promise much with points of which little is known.
const BOLDNESS: [f64; 4] = [0.0, 1.0, 0.5, 2.0];

/// A search for the point of least cost, in which a seed decides every choice.
pub struct Search<'a> {
    grid: Grid,
    is_valid: &'a dyn Fn(u64) -> bool,
    dice: Dice,
    /// How many points are drawn at random before the model takes over.
    opening: usize,
    /// Each point's cost; none for one that failed.
    tried: IndexMap<u64, Option<f64>>,
}

struct Dice {
    seed: u64,
    draws: u64,
}

impl Dice {
    fn below(&mut self, end: u64) -> u64 {
        self.draws += 1;
        random(self.seed, self.draws) % end
    }
}

struct Candidate {
    index: u64,
    prediction: Prediction,
}

impl<'a> Search<'a> {
    /// `shape` is the number of values on each axis; the last varies fastest with a point's index.
    pub fn new(shape: Vec<u64>, is_valid: &'a dyn Fn(u64) -> bool, seed: u64, budget: usize) -> Self {
        Self {
            grid: Grid { shape },
            is_valid,
            dice: Dice { seed: random(seed, 0), draws: 0 },
            opening: (budget / BUDGET_PER_OPENING_POINT).clamp(SHORTEST_OPENING, LONGEST_OPENING),
            tried: IndexMap::new(),
        }
    }

    /// Records a point's cost, or none if it failed.
    pub fn observe(&mut self, index: u64, cost: Option<f64>) {
        self.tried.insert(index, cost);
    }

    #[cfg(test)]
    pub fn tried(&self) -> usize {
        self.tried.len()
    }

    /// How many points to propose next.
    pub fn batch(&self) -> usize {
        SMALLEST_BATCH.max(self.tried.len() / TRIED_PER_PROPOSED)
    }

    /// The index and cost of each point that did not fail, the best first.
    pub fn ranked(&self) -> Vec<(u64, f64)> {
        let mut ranked: Vec<_> = self.tried.iter().filter_map(|(index, cost)| Some((*index, (*cost)?))).collect();
        ranked.sort_by(|(_, cost), (_, other)| cost.total_cmp(other));
        ranked
    }

    /// Up to `count` untried valid points; none once no more can be found.
    pub fn propose(&mut self, count: usize) -> Vec<u64> {
        let best_first: Vec<u64> = self.ranked().into_iter().map(|(index, _)| index).collect();
        let can_model = self.tried.len() >= self.opening && best_first.len() >= 2;
        let candidates = if can_model { self.candidates(&best_first) } else { IndexSet::new() };
        if candidates.is_empty() {
            return self.random_points(count, MOST_DRAWS).into_iter().collect();
        }
        let model = GaussianProcess::fit(&self.grid, &thinned(self.observations(&best_first)));
        let predicted = candidates.into_iter().map(|index| Candidate { index, prediction: model.predict(index) });
        most_promising(predicted.collect(), count)
    }

    fn is_open(&self, index: u64) -> bool {
        !self.tried.contains_key(&index) && (self.is_valid)(index)
    }

    pub(super) fn random_points(&mut self, count: usize, most_draws: u64) -> IndexSet<u64> {
        let size = self.grid.size();
        let mut points = IndexSet::new();
        for _ in 0..most_draws.min(size.saturating_mul(MOST_DRAWS_PER_POINT)) {
            if points.len() >= count {
                break;
            }
            let index = self.dice.below(size);
            if self.is_open(index) {
                points.insert(index);
            }
        }
        points
    }

    fn candidates(&mut self, best_first: &[u64]) -> IndexSet<u64> {
        let mut candidates = self.random_points(RANDOM_CANDIDATES, MOST_CANDIDATE_DRAWS);
        for &leader in best_first.iter().take(LEADERS) {
            for _ in 0..NEIGHBOURS_PER_LEADER {
                let neighbour = self.neighbour(leader);
                if !candidates.contains(&neighbour) && self.is_open(neighbour) {
                    candidates.insert(neighbour);
                }
            }
        }
        candidates
    }

    /// A point that differs from `index` on a few axes, by small steps more often than by large ones.
    fn neighbour(&mut self, index: u64) -> u64 {
        let mut coordinates = self.grid.coordinates(index);
        let changes = 1 + self.dice.below(MOST_AXES_CHANGED);
        for _ in 0..changes {
            let axis = self.dice.below(coordinates.len() as u64) as usize;
            let size = self.grid.shape[axis];
            let reach = 1 << self.dice.below(u64::from(size.ilog2()) + 1);
            let step = (1 + self.dice.below(reach)) % size;
            let forward = if self.dice.below(2) == 0 { step } else { size - step };
            coordinates[axis] = (coordinates[axis] + forward) % size;
        }
        self.grid.index(&coordinates)
    }

    /// Every point tried, the best first. Merit goes by rank, so no unit or outlier matters, and failures come last.
    fn observations(&self, best_first: &[u64]) -> Vec<Observation> {
        let merit_of = |rank: usize| -(rank as f64 / best_first.len() as f64 + RANK_OFFSET).ln();
        let mut observations = Vec::new();
        for (rank, &index) in best_first.iter().enumerate() {
            observations.push(Observation { index, merit: merit_of(rank) });
        }
        for (&index, cost) in &self.tried {
            if cost.is_none() {
                observations.push(Observation { index, merit: merit_of(best_first.len()) });
            }
        }
        observations
    }
}

/// Half of the model's room goes to the best observations, and half to an even sample of the rest.
fn thinned(best_first: Vec<Observation>) -> Vec<Observation> {
    let half = MOST_MODELLED / 2;
    let stride = best_first.len().saturating_sub(half).div_ceil(half).max(1);
    let mut kept = Vec::new();
    for (position, observation) in best_first.into_iter().enumerate() {
        if position < half || position % stride == 0 {
            kept.push(observation);
        }
    }
    kept
}

fn most_promising(mut candidates: Vec<Candidate>, count: usize) -> Vec<u64> {
    let mut chosen = Vec::new();
    for boldness in BOLDNESS.into_iter().cycle().take(count) {
        let promises = candidates.iter().map(|one| one.prediction.mean + boldness * one.prediction.deviation);
        let Some((best, _)) = promises.enumerate().max_by(|(_, one), (_, other)| one.total_cmp(other)) else { break };
        chosen.push(candidates.swap_remove(best).index);
    }
    chosen
}
