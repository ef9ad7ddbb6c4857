use super::grid::Grid;
use super::proposals::MOST_DRAWS;
use super::*;
use crate::results::{Column, Row};
use indexmap::IndexSet;
use std::collections::HashMap;

const SEEDS: u64 = 10;

/// A sweep that was measured whole, for searches to be replayed on with a tenth of its points.
struct Recording {
    shape: Vec<u64>,
    costs: HashMap<u64, f64>,
}

impl Recording {
    fn read(path: &str) -> Self {
        let rows = crate::results::Table::read(path.as_ref()).unwrap().rows;
        let axes: Vec<IndexSet<&str>> = rows[0].axes().map(|(name, _)| cells_in_order(&rows, name)).collect();
        let grid = Grid { shape: axes.iter().map(|cells| cells.len() as u64).collect() };
        let mut costs = HashMap::new();
        for row in &rows {
            let mut coordinates = Vec::new();
            for ((_, cell), cells) in row.axes().zip(&axes) {
                coordinates.push(cells.get_index_of(cell).unwrap() as u64);
            }
            costs.insert(grid.index(&coordinates), row.number(Column::TimeMs).unwrap());
        }
        Self { shape: grid.shape, costs }
    }

    fn budget(&self) -> usize {
        self.costs.len() / 10
    }

    fn searched_excess_pct(&self, seed: u64) -> f64 {
        let is_valid = |index| self.costs.contains_key(&index);
        let mut search = Search::new(self.shape.clone(), &is_valid, seed, self.budget());
        while search.tried() < self.budget() {
            for index in search.propose(search.batch().min(self.budget() - search.tried())) {
                search.observe(index, Some(self.costs[&index]));
            }
        }
        let (_, best) = search.ranked()[0];
        self.excess_pct(best)
    }

    fn random_excess_pct(&self, seed: u64) -> f64 {
        let is_valid = |index| self.costs.contains_key(&index);
        let mut search = Search::new(self.shape.clone(), &is_valid, seed, self.budget());
        let points = search.random_points(self.budget(), MOST_DRAWS);
        self.excess_pct(points.iter().map(|index| self.costs[index]).fold(f64::MAX, f64::min))
    }

    /// How far a cost is above the best of the whole sweep.
    fn excess_pct(&self, cost: f64) -> f64 {
        let best = self.costs.values().copied().fold(f64::MAX, f64::min);
        100.0 * (cost / best - 1.0)
    }
}

/// The distinct cells of an axis, shorter ones first so that integers are in order.
fn cells_in_order<'a>(rows: &'a [Row], axis: &str) -> IndexSet<&'a str> {
    let mut cells: IndexSet<&str> = rows.iter().map(|row| row.text_under(axis)).collect();
    cells.sort_by(|one, other| one.len().cmp(&other.len()).then(one.cmp(other)));
    cells
}

#[test]
fn a_tenth_of_each_recorded_sweep_finds_its_best() {
    for name in ["matmul", "convolution"] {
        replay(&Recording::read(&format!("{}/results/examples/{name}_exhaustive.csv", env!("CARGO_MANIFEST_DIR"))));
    }
}

fn replay(sweep: &Recording) {
    let found: Vec<f64> = (0..SEEDS).map(|seed| sweep.searched_excess_pct(seed)).collect();
    let random: Vec<f64> = (0..SEEDS).map(|seed| sweep.random_excess_pct(seed)).collect();
    let figures = format!("% above the best, by seed:\n  tune   {found:.1?}\n  random {random:.1?}");
    #[expect(clippy::print_stdout, reason = "`scripts/bench tune` shows these figures")]
    {
        println!("{} points; {figures}", sweep.costs.len());
    }
    assert!(sweep.costs.len() >= 1800);
    assert!(found.iter().filter(|excess| **excess <= 3.0).count() >= 9, "{figures}");
    assert!(found.iter().sum::<f64>() < random.iter().sum::<f64>(), "{figures}");
}

fn points_tried_in_a_huge_space(seed: u64) -> Vec<u64> {
    let mut search = Search::new(vec![1_000_000, 1_000_000], &|index| index % 3 == 0, seed, 40);
    let mut tried = Vec::new();
    for _ in 0..5 {
        for index in search.propose(8) {
            search.observe(index, Some((index % 1_000_000) as f64));
            tried.push(index);
        }
    }
    assert_eq!(search.tried(), 40);
    tried
}

#[test]
fn a_seed_decides_the_points_in_a_space_too_large_to_list() {
    let tried = points_tried_in_a_huge_space(1);
    assert_eq!(tried, points_tried_in_a_huge_space(1));
    assert_ne!(tried, points_tried_in_a_huge_space(2));
    assert!(tried.iter().all(|index| index % 3 == 0));
}
