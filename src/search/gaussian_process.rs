//! Predicts the merit of a point from the merits of the points like it.

use super::cholesky::{Cholesky, dot};
use super::grid::Grid;

/// How fast the likeness of two points falls with their distance.
const DECAY: f64 = 0.5;
/// The share of the merits' variance that is put down to timing noise. It also keeps the matrix invertible.
const NOISE: f64 = 0.01;

/// A point that was tried, and how good it was: higher is better.
pub struct Observation {
    pub index: u64,
    pub merit: f64,
}

/// What to expect of a point, in standard deviations of the observed merits from their mean.
pub struct Prediction {
    pub mean: f64,
    pub deviation: f64,
}

/// A model of merit over a grid, fitted to observations.
pub struct GaussianProcess<'a> {
    grid: &'a Grid,
    /// The coordinates of the observations.
    observed: Vec<Vec<u64>>,
    /// Of the matrix of the observations' likenesses to each other.
    factor: Cholesky,
    /// The standardised merits, solved against `factor`.
    weights: Vec<f64>,
}

impl<'a> GaussianProcess<'a> {
    /// The merits must not all be equal.
    pub fn fit(grid: &'a Grid, observations: &[Observation]) -> Self {
        let mut model = Self { grid, observed: Vec::new(), factor: Cholesky::default(), weights: Vec::new() };
        for observation in observations {
            let coordinates = grid.coordinates(observation.index);
            model.factor.push_row(&model.likenesses(&coordinates), 1.0 + NOISE, NOISE);
            model.observed.push(coordinates);
        }
        model.weights = model.factor.solve(&standardised_merits(observations));
        model
    }

    pub fn predict(&self, index: u64) -> Prediction {
        let projected = self.factor.solve(&self.likenesses(&self.grid.coordinates(index)));
        let variance = 1.0 - dot(&projected, &projected);
        Prediction { mean: dot(&projected, &self.weights), deviation: variance.max(0.0).sqrt() }
    }

    /// The covariance of a point with each observation: 1 with itself, and falling towards 0.
    fn likenesses(&self, coordinates: &[u64]) -> Vec<f64> {
        self.observed.iter().map(|known| (-DECAY * self.grid.distance(known, coordinates)).exp()).collect()
    }
}

fn standardised_merits(observations: &[Observation]) -> Vec<f64> {
    let merits: Vec<f64> = observations.iter().map(|observation| observation.merit).collect();
    let count = merits.len() as f64;
    let mean = merits.iter().sum::<f64>() / count;
    let variance = merits.iter().map(|merit| (merit - mean).powi(2)).sum::<f64>() / count;
    merits.iter().map(|merit| (merit - mean) / variance.sqrt()).collect()
}
