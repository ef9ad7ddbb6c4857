//! The points of a space as a grid, and how far apart they are.

/// An axis may be ordered or a mere list, so any difference on it counts as about so many steps more.
const STEPS_FOR_DIFFERING: f64 = 1.5;

/// The shape of a space, which turns a point's index into its position on each axis and back.
pub struct Grid {
    /// The number of values on each axis; the last varies fastest with a point's index.
    pub shape: Vec<u64>,
}

impl Grid {
    pub fn size(&self) -> u64 {
        self.shape.iter().product::<u64>().max(1)
    }

    pub fn coordinates(&self, mut index: u64) -> Vec<u64> {
        let mut coordinates = vec![0; self.shape.len()];
        for (coordinate, size) in coordinates.iter_mut().zip(&self.shape).rev() {
            *coordinate = index % size;
            index /= size;
        }
        coordinates
    }

    pub fn index(&self, coordinates: &[u64]) -> u64 {
        let mut index = 0;
        for (coordinate, size) in coordinates.iter().zip(&self.shape) {
            index = index * size + coordinate;
        }
        index
    }

    /// The distance between two points' coordinates, in lengths of an axis.
    pub fn distance(&self, from: &[u64], to: &[u64]) -> f64 {
        let mut distance = 0.0;
        for ((from, to), &size) in from.iter().zip(to).zip(&self.shape) {
            if from != to {
                distance += STEPS_FOR_DIFFERING / size as f64 + from.abs_diff(*to) as f64 / (size - 1) as f64;
            }
        }
        distance
    }
}
