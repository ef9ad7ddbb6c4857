//! A race, and how the user is told of it.

use super::touch::Touch;
use crate::shader::Location;
use crate::shader::instrument::trace::{AccessKind, Site, TracedWorkgroup};
use std::fmt;
use std::path::Path;

/// Two accesses to shared memory that nothing orders. It displays as the row's `reason`.
#[derive(Clone, Debug, PartialEq)]
pub struct Race {
    /// The one that comes first in the program.
    pub first: Site,
    pub second: Site,
    /// Whether only a subgroup barrier parts them, and they are of two subgroups.
    outreaches_subgroup: bool,
}

impl Race {
    pub(super) fn between([a, b]: [Touch; 2], sites: &[Site], workgroup: &TracedWorkgroup) -> Self {
        let [first, second] = if comes_first(a, b, workgroup) { [a, b] } else { [b, a] };
        let site = |touch: Touch| sites[workgroup.requests[touch.request].site].clone();
        let outreaches_subgroup = a.lane.subgroup_barriers != b.lane.subgroup_barriers;
        Self { first: site(first), second: site(second), outreaches_subgroup }
    }

    fn barrier(&self) -> &'static str {
        match self.first.location.as_ref().and_then(|location| location.file.rsplit('.').next()) {
            Some("hlsl" | "slang") => "GroupMemoryBarrierWithGroupSync()",
            Some("wgsl") => "workgroupBarrier()",
            _ => "barrier()",
        }
    }

    fn remedy(&self) -> String {
        let barrier = self.barrier();
        let are_stores = self.first.kind == AccessKind::Store && self.second.kind == AccessKind::Store;
        match (&self.first.location, &self.second.location) {
            (Some(first), Some(second)) if first == second && are_stores => {
                format!(
                    "let one invocation write each element, use an atomic, or in a loop put {barrier} after the line"
                )
            }
            (Some(first), Some(second)) if first == second => {
                format!("put {barrier} between the line's read and its write, and after it, or use an atomic")
            }
            (Some(first), Some(second)) if first.file == second.file && second.line < first.line => {
                format!("put {barrier} after line {}, before line {} next runs", first.line, second.line)
            }
            (Some(_), Some(_)) => format!("put {barrier} between them"),
            _ => format!("put {barrier} between them, and compile with -g to see their lines"),
        }
    }
}

/// Two subgroups have no common order, so it goes by the two sites in one that runs both, and else by their places.
fn comes_first(a: Touch, b: Touch, workgroup: &TracedWorkgroup) -> bool {
    if a.subgroup == b.subgroup {
        return a.request <= b.request;
    }
    let site_of = |touch: Touch| workgroup.requests[touch.request].site;
    let first_request = |subgroup: u32, touch: Touch| {
        workgroup.requests.iter().position(|request| {
            request.subgroup == subgroup
                && request.site == site_of(touch)
                && request.lanes.iter().any(|lane| lane.barriers == touch.lane.barriers)
        })
    };
    for subgroup in [a.subgroup, b.subgroup] {
        if let Some(of_a) = first_request(subgroup, a)
            && let Some(of_b) = first_request(subgroup, b)
        {
            return of_a <= of_b;
        }
    }
    site_of(a) <= site_of(b)
}

fn place(location: Option<&Location>, otherwise: &str) -> String {
    match location {
        Some(Location { file, line }) => {
            format!("{}:{line}", Path::new(&**file).file_name().unwrap_or_default().display())
        }
        None => otherwise.into(),
    }
}

fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Load => "reads",
        AccessKind::Store => "writes",
        AccessKind::Atomic => "makes an atomic access to",
    }
}

impl fmt::Display for Race {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { first, second, .. } = self;
        let variable = match first.name.as_ref().or(second.name.as_ref()) {
            Some(name) => format!("`{name}`"),
            None => "shared memory".into(),
        };
        write!(out, "{} {} {variable} and ", place(first.location.as_ref(), "one instruction"), verb(first.kind))?;
        write!(out, "{} {} it from another ", place(second.location.as_ref(), "one"), verb(second.kind))?;
        if self.outreaches_subgroup {
            write!(out, "subgroup, which a subgroup barrier does not wait for; {}", self.remedy())
        } else {
            write!(out, "invocation, with no barrier between; {}", self.remedy())
        }
    }
}
