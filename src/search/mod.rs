//! Chooses the next points to try in a large space, with a Gaussian process over those tried so far.

use crate::support::digest::random;
use indexmap::{IndexMap, IndexSet};

/// The model is fitted to no more points than this, which bounds its cubic cost.
const MOST_MODELLED: usize = 300;
const RANDOM_CANDIDATES: usize = 400;
const LEADERS: usize = 8;
const MOST_DRAWS: u64 = 2_000_000;
/// How fast the likeness of two points falls for each axis on which they differ.
const DECAY: f64 = 0.5;
const NOISE: f64 = 0.01;

pub struct Search<'a> {
    /// The number of values on each axis; the last varies fastest with a point's index.
    shape: Vec<u64>,
    is_valid: &'a dyn Fn(u64) -> bool,
    seed: u64,
    draws: u64,
    /// How many points are drawn at random before the model takes over.
    opening: usize,
    /// Each point's cost; none for one that failed.
    tried: IndexMap<u64, Option<f64>>,
}

impl<'a> Search<'a> {
    pub fn new(shape: Vec<u64>, is_valid: &'a dyn Fn(u64) -> bool, seed: u64, budget: usize) -> Self {
        Self {
            shape,
            is_valid,
            seed: random(seed, 0),
            draws: 0,
            opening: (budget / 6).clamp(4, 64),
            tried: IndexMap::new(),
        }
    }

    pub fn observe(&mut self, index: u64, cost: Option<f64>) {
        self.tried.insert(index, cost);
    }

    pub fn tried(&self) -> usize {
        self.tried.len()
    }

    /// The points that did not fail, the best first.
    pub fn ranked(&self) -> Vec<(u64, f64)> {
        let mut ranked: Vec<_> = self.tried.iter().filter_map(|(index, cost)| Some((*index, (*cost)?))).collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranked
    }

    fn draw(&mut self, below: u64) -> u64 {
        self.draws += 1;
        random(self.seed, self.draws) % below
    }

    fn is_open(&self, index: u64) -> bool {
        !self.tried.contains_key(&index) && (self.is_valid)(index)
    }

    fn random_points(&mut self, count: usize, most_draws: u64) -> IndexSet<u64> {
        let (size, mut points) = (self.shape.iter().product::<u64>().max(1), IndexSet::new());
        for _ in 0..most_draws.min(size.saturating_mul(20)) {
            if points.len() >= count {
                break;
            }
            let index = self.draw(size);
            points.extend(self.is_open(index).then_some(index));
        }
        points
    }

    fn coordinates(&self, mut index: u64) -> Vec<u64> {
        let mut coordinates = vec![0; self.shape.len()];
        for (coordinate, size) in coordinates.iter_mut().zip(&self.shape).rev() {
            (*coordinate, index) = (index % size, index / size);
        }
        coordinates
    }

    /// A point that differs from `index` on one to three axes, by small steps more often than by large ones.
    fn neighbour(&mut self, index: u64) -> u64 {
        let mut coordinates = self.coordinates(index);
        for _ in 0..=self.draw(3) {
            let axis = self.draw(self.shape.len() as u64) as usize;
            let size = self.shape[axis];
            let reach = 1 << self.draw(u64::from(size.ilog2()) + 1);
            let step = (1 + self.draw(reach)) % size;
            coordinates[axis] = (coordinates[axis] + if self.draw(2) == 0 { step } else { size - step }) % size;
        }
        coordinates.iter().zip(&self.shape).fold(0, |index, (coordinate, size)| index * size + coordinate)
    }

    /// Up to `count` untried valid points; none once no more can be found.
    pub fn propose(&mut self, count: usize) -> Vec<u64> {
        let ranked = self.ranked();
        if self.tried.len() < self.opening || ranked.len() < 2 {
            return self.random_points(count, MOST_DRAWS).into_iter().collect();
        }
        let mut candidates = self.random_points(RANDOM_CANDIDATES, 20_000);
        for (leader, _) in ranked.iter().take(LEADERS) {
            for _ in 0..200 {
                let neighbour = self.neighbour(*leader);
                candidates.extend((!candidates.contains(&neighbour) && self.is_open(neighbour)).then_some(neighbour));
            }
        }
        if candidates.is_empty() {
            return self.random_points(count, MOST_DRAWS).into_iter().collect();
        }
        let mut predictions: Vec<(u64, f64, f64)> = self.predict(&ranked, &candidates);
        let mut chosen = Vec::new();
        for turn in 0..count.min(predictions.len()) {
            // A batch mixes points that promise much with points of which little is known.
            let boldness = [0.0, 1.0, 0.5, 2.0][turn % 4];
            let promise = |(_, mean, deviation): &(u64, f64, f64)| mean + boldness * deviation;
            let best =
                (0..predictions.len()).max_by(|a, b| promise(&predictions[*a]).total_cmp(&promise(&predictions[*b])));
            chosen.extend(best.map(|best| predictions.swap_remove(best).0));
        }
        chosen
    }

    fn likeness(&self, a: &[u64], b: &[u64]) -> f64 {
        // An axis may be ordered or a mere list, so any difference counts, and a far one more.
        let apart = |((a, b), size): ((&u64, &u64), &u64)| {
            if a == b { 0.0 } else { 1.5 / *size as f64 + a.abs_diff(*b) as f64 / (size - 1) as f64 }
        };
        (-DECAY * a.iter().zip(b).zip(&self.shape).map(apart).sum::<f64>()).exp()
    }

    /// Each candidate's expected merit and its deviation. Merit goes by rank, so no unit or outlier matters.
    fn predict(&self, ranked: &[(u64, f64)], candidates: &IndexSet<u64>) -> Vec<(u64, f64, f64)> {
        let failed = self.tried.iter().filter(|(_, cost)| cost.is_none()).map(|(index, _)| (*index, ranked.len()));
        let all: Vec<(u64, usize)> =
            ranked.iter().enumerate().map(|(rank, (index, _))| (*index, rank)).chain(failed).collect();
        let stride = all.len().saturating_sub(MOST_MODELLED / 2).div_ceil(MOST_MODELLED / 2).max(1);
        let modelled: Vec<_> = all
            .iter()
            .enumerate()
            .filter(|(position, _)| *position < MOST_MODELLED / 2 || position % stride == 0)
            .map(|(_, point)| point)
            .collect();
        let points: Vec<Vec<u64>> = modelled.iter().map(|(index, _)| self.coordinates(*index)).collect();
        let merits: Vec<f64> =
            modelled.iter().map(|(_, rank)| -(*rank as f64 / ranked.len() as f64 + 0.2).ln()).collect();
        let mean = merits.iter().sum::<f64>() / merits.len() as f64;
        let spread = (merits.iter().map(|merit| (merit - mean).powi(2)).sum::<f64>() / merits.len() as f64).sqrt();

        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        // Solves L x = right, where the rows of L so far are the Cholesky factor of the points' likenesses.
        let solve = |factor: &[Vec<f64>], right: &mut dyn Iterator<Item = f64>| {
            let mut solved = Vec::with_capacity(factor.len() + 1);
            for (row, value) in factor.iter().zip(right) {
                solved.push((value - dot(row, &solved)) / row[solved.len()]);
            }
            solved
        };
        let against = |factor: &[Vec<f64>], point: &[u64]| {
            solve(factor, &mut points.iter().map(|known| self.likeness(known, point)))
        };
        let mut factor = Vec::new();
        for point in &points {
            let mut row = against(&factor, point);
            row.push((1.0 + NOISE - dot(&row, &row)).max(NOISE).sqrt());
            factor.push(row);
        }
        let weights = solve(&factor, &mut merits.iter().map(|merit| (merit - mean) / spread));
        let predict = |index: &u64| {
            let projected = against(&factor, &self.coordinates(*index));
            (*index, dot(&projected, &weights), (1.0 - dot(&projected, &projected)).max(0.0).sqrt())
        };
        candidates.iter().map(predict).collect()
    }
}

#[cfg(test)]
mod tests;
