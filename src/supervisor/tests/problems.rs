//! A search with a winner for each problem, and the pairs of `ab`.

use super::{Command, Folder, forbidden};
use crate::analysis::{Question, Standings};
use crate::device::Device;
use crate::experiment::{MOST_SWEPT_POINTS, Space};
use crate::supervisor::pairing::{Pair, along_axis, shared_points};
use crate::supervisor::scripted::{Act, Script, value};
use std::sync::Arc;

fn search(budget: usize) -> Command {
    let sweep = "tile = { from = 1, to = 40 }\nn = [10, 20, 30]\nunroll = { from = 1, to = 8 }";
    Command { budget: Some(budget), problem: vec!["n".into()], ..Command::sweeping(sweep) }
}

#[test]
fn each_problem_is_searched_for_its_own_winner_within_the_one_budget() {
    // The best tile is the problem's size, and a smaller problem is far quicker.
    let script = Script::new(|point| {
        let [n, tile, unroll] = ["n", "tile", "unroll"].map(|name| value(point, name));
        Act::Time(n.powi(3) * (1.0 + 0.02 * (tile - n).abs() + 0.05 * (unroll - 4.0).abs()))
    });
    let folder = Folder::new();
    folder.run(&search(150), &script).unwrap();
    let rows = folder.rows();
    assert_eq!(rows.len(), 150);
    let standings = Standings::of_each_sweep(&rows, Question::default()).unwrap().remove(0);
    let winners: Vec<String> = standings.winners.iter().map(|winner| winner.row.describe()).collect();
    assert_eq!(winners, [10, 20, 30].map(|n| format!("tile={n} n={n} unroll=4")));
    assert!(standings.overall.unwrap().worst_loss_pct < 30.0);

    let before = folder.bytes();
    folder.run(&search(150).resumed(), &forbidden()).unwrap();
    assert!(folder.bytes() == before);
}

#[test]
fn a_small_budget_still_reaches_every_problem_or_is_refused() {
    let (folder, script) = (Folder::new(), Script::new(|_| Act::Time(1.0)));
    folder.run(&search(3), &script).unwrap();
    assert_eq!(folder.statuses(), ["10 ok", "20 ok", "30 ok"]);
    assert!(folder.run(&search(2), &script).unwrap_err().render().contains("too small for 3 problems"));
}

fn space(sweep: &str, problem: &[&str]) -> Space {
    let command = Command { problem: problem.iter().map(ToString::to_string).collect(), ..Command::sweeping(sweep) };
    Space::new(command.experiment("e"), Arc::new(Device::generic()), MOST_SWEPT_POINTS).unwrap()
}

fn described(pairs: &[Pair], a: &Space, b: &Space) -> Vec<String> {
    pairs.iter().map(|pair| format!("{} | {}", a.point(pair.a).describe(), b.point(pair.b).describe())).collect()
}

#[test]
fn two_experiments_are_paired_by_the_axes_that_they_share() {
    let (a, b) = (space("n = [1, 2]\nk = [5]", &[]), space("k = [5, 6]\ntile = [8, 9]\nn = [2, 3]", &[]));
    let pairs = shared_points(&a, &b, "old").unwrap();
    assert_eq!(described(&pairs, &a, &b), ["n=2 k=5 | k=5 tile=8 n=2", "n=2 k=5 | k=5 tile=9 n=2"]);
    assert_eq!(shared_points(&b, &a, "old").unwrap()[1].baseline, "old tile=9");
}

#[test]
fn an_axis_is_paired_with_its_first_value_that_the_filters_leave() {
    let pairs = |sweep: &str, problem: &[&str]| {
        let space = space(sweep, problem);
        described(&along_axis(&space, "v").unwrap(), &space, &space)
    };
    assert_eq!(pairs("n = [1]\nv = [7, 8, 9]\nwhere = ['v > 7']", &[]), ["n=1 v=8 | n=1 v=9"]);
    let lone = "v = [7, 8]\nn = [1, 2]\nwhere = ['v == 8 or n == 1']";
    assert_eq!(pairs(lone, &[]), ["v=7 n=1 | v=8 n=1", "v=7 n=1 | v=8 n=2"]);
    assert_eq!(pairs(lone, &["n"]), ["v=7 n=1 | v=8 n=1"]);
    assert!(along_axis(&space("v = [7]", &[]), "v").unwrap_err().render().contains("only one value"));
}
