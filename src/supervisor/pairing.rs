//! Which points `runner ab` holds against each other.

use crate::experiment::{Space, is_part_of};
use crate::results::describe_axes;
use crate::support::error::{Error, Result, unknown};
use crate::support::text::counted;
use std::collections::{HashMap, HashSet};

/// A point of A and one of B, by their indices.
#[derive(Debug, PartialEq)]
pub struct Pair {
    pub a: u64,
    pub b: u64,
    /// What the user knows A by.
    pub baseline: String,
}

type Cells = Vec<(String, String)>;

/// A point whose cells are split into those that its partner must share, and its own.
struct Split {
    index: u64,
    shared: Cells,
    own: Cells,
}

fn split_points(space: &Space, is_shared: impl Fn(&str) -> bool) -> Result<Vec<Split>> {
    let mut points = Vec::new();
    for selected in space.selected(None) {
        let index = selected?.index;
        let (mut shared, own): (Cells, Cells) =
            space.point(index).cells().into_iter().partition(|(heading, _)| is_shared(heading));
        shared.sort();
        points.push(Split { index, shared, own });
    }
    Ok(points)
}

/// The points that agree on every axis which both have. `name` is A's.
pub fn shared_points(a: &Space, b: &Space, name: &str) -> Result<Vec<Pair>> {
    let (of_a, of_b) = (a.point(0).cells(), b.point(0).cells());
    let is_shared = |heading: &str| [&of_a, &of_b].iter().all(|cells| cells.iter().any(|(own, _)| own == heading));
    let mut partners: HashMap<Cells, Vec<(u64, String)>> = HashMap::new();
    for Split { index, shared, own } in split_points(a, is_shared)? {
        let baseline = if own.is_empty() { name.to_owned() } else { format!("{name} {}", describe_axes(own)) };
        partners.entry(shared).or_default().push((index, baseline));
    }
    let mut pairs = Vec::new();
    for point in split_points(b, is_shared)? {
        for (index, baseline) in partners.get(&point.shared).into_iter().flatten() {
            pairs.push(Pair { a: *index, b: point.index, baseline: baseline.clone() });
        }
    }
    Ok(pairs)
}

/// Each value of `axis` against its first, with the other axes alike.
pub fn along_axis(space: &Space, axis: &str) -> Result<Vec<Pair>> {
    let names = || space.experiment.axes.iter().map(|axis| &axis.name);
    if !names().any(|name| name == axis) {
        return Err(unknown("axis", axis, names()));
    }
    let points = split_points(space, |heading| !is_part_of(heading, axis))?;
    // The filters may leave the first value out.
    let slot = names().position(|name| name == axis).unwrap_or(0);
    let Some(first) = points.iter().min_by_key(|point| space.position_on(slot, point.index)) else {
        return Ok(Vec::new());
    };
    if points.iter().all(|point| point.own == first.own) {
        return Err(Error::invalid(format!("the axis `{axis}` has only one value here")).help("give it two or more"));
    }
    let (baselines, others): (Vec<&Split>, Vec<&Split>) = points.iter().partition(|point| point.own == first.own);
    let by_shared: HashMap<&Cells, u64> = baselines.iter().map(|point| (&point.shared, point.index)).collect();
    let mut pairs = Vec::new();
    for point in others {
        // A filter may give the first value just one point, as when a naive variant has no tiles to sweep.
        let only = if let [only] = baselines[..] { Some(only) } else { None };
        let (a, cells) = match (by_shared.get(&point.shared), only) {
            (Some(index), _) => (*index, first.own.clone()),
            (None, Some(only)) if is_same_problem(space, only, point) => (only.index, space.point(only.index).cells()),
            (None, _) => continue,
        };
        pairs.push(Pair { a, b: point.index, baseline: describe_axes(cells) });
    }
    Ok(pairs)
}

/// A sentence on the points of `space` that are not among the `paired`, if there are any. `owner` is whose they are.
pub fn unpaired(space: &Space, paired: &HashSet<u64>, owner: &str) -> Result<Option<String>> {
    let mut left = Vec::new();
    for selected in space.selected(None) {
        left.push(selected?.index);
    }
    left.retain(|index| !paired.contains(index));
    let Some(&first) = left.first() else { return Ok(None) };
    let (count, first) = (counted(left.len() as u64, "point"), space.point(first).describe());
    Ok(Some(format!("Not run, for want of a partner: {count} of {owner}, from {first}.")))
}

fn is_same_problem(space: &Space, one: &Split, other: &Split) -> bool {
    let is_of_problem = |heading: &str| space.experiment.problem.iter().any(|name| is_part_of(heading, name));
    one.shared.iter().zip(&other.shared).all(|(one, other)| one == other || !is_of_problem(&one.0))
}
