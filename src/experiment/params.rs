//! `[params]`: ordering them so that each follows the names that it uses.

use crate::expr::Expr;
use crate::support::error::{Error, Result};
use indexmap::IndexMap;
use std::collections::BTreeSet;

/// Parameters are ordered by recursion, so a longer chain of them could overflow the stack.
const DEEPEST_NESTING: usize = 64;

/// The parameters' expressions, by name.
pub type Params = IndexMap<String, Expr>;

/// What each axis and parameter depends on, by name. A name's position is where a point keeps its value.
pub type Slots = IndexMap<String, Depends>;

/// What a value can change with.
#[derive(Clone, Debug, Default)]
pub struct Depends {
    /// Positions of axes.
    pub axes: BTreeSet<usize>,
    pub device: bool,
    pub address: bool,
}

impl Depends {
    pub fn on_axis(position: usize) -> Self {
        Self { axes: [position].into(), ..Self::default() }
    }

    pub fn of(expr: &Expr, slots: &Slots) -> Self {
        let device = expr.uses_name("device") || expr.calls("supports");
        let mut depends = Self { axes: BTreeSet::new(), device, address: expr.calls("address") };
        for used in expr.uses.names.iter().filter_map(|name| slots.get(name)) {
            depends.axes.extend(&used.axes);
            depends.device |= used.device;
            depends.address |= used.address;
        }
        depends
    }

    pub fn varies_by_point(&self) -> bool {
        !self.axes.is_empty()
    }
}

/// Adds a slot for each parameter, and returns their expressions in that order.
pub fn order(params: &Params, slots: &mut Slots) -> Result<Vec<Expr>> {
    let mut walk = Walk { params, path: Vec::new(), depths: IndexMap::new() };
    for name in params.keys() {
        walk.visit(name)?;
    }
    let mut ordered = Vec::new();
    for &name in walk.depths.keys() {
        let expr = &params[name];
        slots.insert(name.into(), Depends::of(expr, slots));
        ordered.push(expr.clone());
    }
    Ok(ordered)
}

/// A depth-first walk from each parameter to those that it uses.
struct Walk<'a> {
    params: &'a Params,
    path: Vec<&'a str>,
    /// The length of the longest chain from each parameter, in the order in which the walk finished them.
    depths: IndexMap<&'a str, usize>,
}

impl<'a> Walk<'a> {
    /// The depth of `name`, which is 0 unless it is a parameter.
    fn visit(&mut self, name: &'a str) -> Result<usize> {
        let Some(expr) = self.params.get(name) else { return Ok(0) };
        if let Some(&depth) = self.depths.get(name) {
            return Ok(depth);
        }
        if let Some(start) = self.path.iter().position(|visited| *visited == name) {
            let error = expr.place.error(format!("circular parameters: {} → {name}", self.path[start..].join(" → ")));
            return Err(error.help("give one of them a value of its own"));
        }
        if self.path.len() >= DEEPEST_NESTING {
            return Err(too_deep(expr));
        }
        self.path.push(name);
        let mut depth = 1;
        for used in &expr.uses.names {
            depth = depth.max(1 + self.visit(used)?);
        }
        self.path.pop();
        if depth > DEEPEST_NESTING {
            return Err(too_deep(expr));
        }
        self.depths.insert(name, depth);
        Ok(depth)
    }
}

fn too_deep(expr: &Expr) -> Error {
    expr.place.error(format!("parameters depend on each other past the limit of {DEEPEST_NESTING} levels"))
}
