//! `[params]`: ordering them so that each follows the names that it uses.

use crate::expr::Expr;
use crate::support::error::Result;
use indexmap::IndexMap;
use std::collections::BTreeSet;

/// What a value can change with.
#[derive(Clone, Debug, Default)]
pub struct Depends {
    /// Positions of axes.
    pub axes: BTreeSet<usize>,
    pub device: bool,
    pub address: bool,
}

impl Depends {
    pub fn of(expr: &Expr, slots: &IndexMap<String, Depends>) -> Self {
        let device = expr.uses_name("device") || expr.calls("supports");
        let mut depends = Self { axes: BTreeSet::new(), device, address: expr.calls("address") };
        for used in expr.uses.names.iter().filter_map(|name| slots.get(name)) {
            depends.axes.extend(&used.axes);
            depends.device |= used.device;
            depends.address |= used.address;
        }
        depends
    }
}

const DEEPEST_NESTING: usize = 64;

/// Adds a slot for each parameter, and returns their expressions in that order.
pub fn order(params: &IndexMap<String, Expr>, slots: &mut IndexMap<String, Depends>) -> Result<Vec<Expr>> {
    let mut depths = IndexMap::new();
    for name in params.keys() {
        visit(name, params, &mut Vec::new(), &mut depths)?;
    }
    let ordered = depths.keys().map(|&name| {
        slots.insert(name.into(), Depends::of(&params[name], slots));
        params[name].clone()
    });
    Ok(ordered.collect())
}

fn visit<'a>(
    name: &'a str,
    params: &'a IndexMap<String, Expr>,
    path: &mut Vec<&'a str>,
    depths: &mut IndexMap<&'a str, usize>,
) -> Result<usize> {
    let Some(expr) = params.get(name) else { return Ok(0) };
    if let Some(&depth) = depths.get(name) {
        return Ok(depth);
    }
    if let Some(start) = path.iter().position(|visited| *visited == name) {
        let error = expr.place.error(format!("circular parameters: {} → {name}", path[start..].join(" → ")));
        return Err(error.help("give one of them a value of its own"));
    }
    let too_deep = || expr.place.error("parameters depend on each other past the limit of 64 levels");
    if path.len() >= DEEPEST_NESTING {
        return Err(too_deep());
    }
    path.push(name);
    let mut depth = 1;
    for used in &expr.uses.names {
        depth = depth.max(1 + visit(used, params, path, depths)?);
    }
    path.pop();
    depths.insert(name, depth);
    if depth > DEEPEST_NESTING { Err(too_deep()) } else { Ok(depth) }
}
