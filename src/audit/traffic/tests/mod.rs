mod model;
mod reach;
mod requests;
mod scaling;

use super::{Amounts, Traffic};
use crate::shader::Location;
use crate::shader::instrument::Visits;
use crate::shader::instrument::trace::AccessKind::{self, Atomic, Load, Store};
use crate::shader::instrument::trace::Space::{self, Buffer, Shared};
use crate::shader::instrument::trace::{Lane, Request, Site, Trace, TracedWorkgroup};

const WIDTH: u64 = 32;

fn location(line: usize) -> Location {
    Location { file: "k.comp".into(), line: line as u32 }
}

/// Sites of one kind. Each has a block and a line of its own, from 0.
fn sites(count: usize, space: Space, kind: AccessKind, bytes: u32) -> Vec<Site> {
    (0..count)
        .map(|block| Site {
            location: Some(location(block)),
            block,
            space,
            kind,
            bytes,
            ignored: 0,
            is_exchanged: false,
            name: None,
        })
        .collect()
}

fn lane(position: u64, address: u64) -> Lane {
    Lane { invocation: position as u32, position: position as u32, address, ..Lane::default() }
}

/// A whole subgroup's request.
fn request(site: usize, address_of: impl Fn(u64) -> u64) -> Request {
    Request { site, subgroup: 0, lanes: (0..WIDTH).map(|position| lane(position, address_of(position))).collect() }
}

fn trace_of(sites: Vec<Site>, workgroups: impl IntoIterator<Item = Vec<Request>>) -> Trace {
    let workgroups = workgroups.into_iter().map(|requests| TracedWorkgroup { requests, stands_for: 1.0 }).collect();
    Trace { sites, workgroups }
}

/// The traffic of a run that is so many `times` the trace.
fn traffic_of(trace: &Trace, times: f64) -> Traffic {
    let mut visits = vec![Visits::default(); trace.sites.len()];
    for workgroup in &trace.workgroups {
        for request in &workgroup.requests {
            visits[request.site].subgroups += times * workgroup.stands_for;
            visits[request.site].lanes += times * workgroup.stands_for * request.lanes.len() as f64;
        }
    }
    let mut traffic = Traffic { first_cache_bytes: 32768.0, ..Traffic::default() };
    traffic.add(trace, &visits);
    traffic
}

/// The sum for one workgroup that makes `requests`, at sites of one kind.
fn total(space: Space, kind: AccessKind, bytes: u32, requests: Vec<Request>) -> Amounts {
    let count = requests.iter().map(|request| request.site + 1).max().unwrap();
    traffic_of(&trace_of(sites(count, space, kind, bytes), [requests]), 1.0).total(space, kind)
}

#[track_caller]
fn assert_close(found: f64, wanted: f64) {
    assert!((found - wanted).abs() <= 1e-9 * wanted.max(1.0), "{found} is not {wanted}");
}
