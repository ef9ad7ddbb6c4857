use super::*;
use crate::results::Column;
use std::collections::HashMap;

const SEEDS: u64 = 10;

/// The best cost that a search finds in `costs`, and the best of as many random points.
fn replay(shape: &[u64], costs: &HashMap<u64, f64>, seed: u64) -> (f64, f64) {
    let (is_valid, budget) = (|index| costs.contains_key(&index), costs.len() / 10);
    let mut search = Search::new(shape.to_vec(), &is_valid, seed, budget);
    while search.tried() < budget {
        for index in search.propose(crate::supervisor::tune::BATCH.min(budget - search.tried())) {
            search.observe(index, Some(costs[&index]));
        }
    }
    let random = Search::new(shape.to_vec(), &is_valid, seed, budget).random_points(budget, MOST_DRAWS);
    (search.ranked()[0].1, random.iter().map(|index| costs[index]).fold(f64::MAX, f64::min))
}

#[test]
fn a_tenth_of_the_recorded_matmul_sweep_finds_its_best() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/results/examples/matmul_exhaustive.csv");
    let (rows, _) = crate::results::read(path.as_ref()).unwrap();
    let axes: Vec<IndexSet<&str>> =
        rows[0].axes().map(|(name, _)| rows.iter().map(|row| row.text_under(name)).collect()).collect();
    let ordered: Vec<Vec<&str>> =
        axes.into_iter().map(|values| values.sorted_by(|a, b| (a.len(), a).cmp(&(b.len(), b))).collect()).collect();
    let index_of = |row: &crate::results::Row| {
        let position = |cell, values: &[&str]| values.iter().position(|value| *value == cell).unwrap() as u64;
        row.axes()
            .zip(&ordered)
            .fold(0, |index, ((_, cell), values)| index * values.len() as u64 + position(cell, values))
    };
    let costs: HashMap<u64, f64> =
        rows.iter().map(|row| (index_of(row), row.number(Column::TimeMs).unwrap())).collect();
    let (shape, best): (Vec<u64>, f64) =
        (ordered.iter().map(|values| values.len() as u64).collect(), costs.values().copied().fold(f64::MAX, f64::min));
    let (found, random): (Vec<f64>, Vec<f64>) = (0..SEEDS).map(|seed| replay(&shape, &costs, seed)).unzip();
    let [found, random] =
        [found, random].map(|costs| costs.iter().map(|cost| 100.0 * (cost / best - 1.0)).collect::<Vec<_>>());
    println!("{} points; % above the best, by seed:\n  tune   {found:.1?}\n  random {random:.1?}", costs.len());
    assert!(costs.len() >= 2000 && found.iter().filter(|excess| **excess <= 3.0).count() >= 9);
    assert!(found.iter().sum::<f64>() < random.iter().sum::<f64>());
}

#[test]
fn a_seed_decides_the_points_in_a_space_too_large_to_list() {
    let tried = |seed| {
        let mut search = Search::new(vec![1_000_000, 1_000_000], &|index| index % 3 == 0, seed, 40);
        for _ in 0..5 {
            search.propose(8).into_iter().for_each(|index| search.observe(index, Some((index % 1_000_000) as f64)));
        }
        search.tried.into_keys().collect::<Vec<_>>()
    };
    assert_eq!(tried(1), tried(1));
    assert_ne!(tried(1), tried(2));
    assert!(tried(1).len() == 40 && tried(1).iter().all(|index| index % 3 == 0));
}
