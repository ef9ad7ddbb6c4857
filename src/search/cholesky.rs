//! The Cholesky factorisation, which is all the linear algebra that a Gaussian process needs.

/// The lower triangle L of a symmetric matrix L Lᵀ, built a row at a time.
#[derive(Default)]
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Grows the matrix by a row, which has `before` to the left of its `diagonal`.
    ///
    /// Rounding could leave nothing of the diagonal to take a root of, so no less than `least_pivot` is kept.
    pub fn push_row(&mut self, before: &[f64], diagonal: f64, least_pivot: f64) {
        let mut row = self.solve(before);
        let pivot = diagonal - dot(&row, &row);
        row.push(pivot.max(least_pivot).sqrt());
        self.rows.push(row);
    }

    /// The x of L x = `right`, by forward substitution.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.rows.len() + 1);
        for (row, value) in self.rows.iter().zip(right) {
            let diagonal = row[solved.len()];
            solved.push((value - dot(row, &solved)) / diagonal);
        }
        solved
    }
}

/// The dot product, as far as the shorter one reaches.
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_matrix_is_factored_and_solved() {
        let mut factor = Cholesky::default();
        factor.push_row(&[], 4.0, 0.0);
        factor.push_row(&[12.0], 37.0, 0.0);
        factor.push_row(&[-16.0, -43.0], 98.0, 0.0);
        assert_eq!(factor.rows, [vec![2.0], vec![6.0, 1.0], vec![-8.0, 5.0, 3.0]]);
        assert_eq!(factor.solve(&[2.0, 8.0, 11.0]), [1.0, 2.0, 3.0]);
    }

    #[test]
    fn a_singular_matrix_keeps_the_least_pivot() {
        let mut factor = Cholesky::default();
        factor.push_row(&[], 1.0, 0.25);
        factor.push_row(&[1.0], 1.0, 0.25);
        assert_eq!(factor.solve(&[1.0, 2.0]), [1.0, 2.0]);
    }
}
