//! What a run asks of the memory system: a trace shows how each access behaves, and the counts how often it is made.

mod amounts;
mod banks;
mod cells;
mod contention;
mod merging;
mod novelty;
mod reach;
mod request;
#[cfg(test)]
mod tests;

use super::profile::Profile;
use super::tracing::Traces;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::shader::Location;
use crate::shader::instrument::Visits;
use crate::shader::instrument::trace::{AccessKind, Site, Space, Trace, TracedWorkgroup};
use crate::support::error::Error;
pub use amounts::Amounts;
use merging::Merger;
use rayon::prelude::*;
use reach::{Reach, Spans};
use std::collections::BTreeMap;

/// The accesses of one whole run to buffers and shared memory.
#[derive(Debug, Default)]
pub struct Traffic {
    /// In the order of their locations. Only those that ran are here.
    pub lines: Vec<LineTraffic>,
    pub reach: Reach,
    /// Why some accesses are in no line.
    pub left_out: Option<String>,
    /// A table that fits there stays from workgroup to workgroup.
    first_cache_bytes: f64,
}

/// The accesses of one kind that a source line makes, in all programs and dispatches.
#[derive(Debug)]
pub struct LineTraffic {
    pub location: Option<Location>,
    pub space: Space,
    pub kind: AccessKind,
    /// An access that no traced workgroup made is taken to be ideal.
    pub amounts: Amounts,
    /// Only the accesses that were traced, for ratios.
    pub traced: Amounts,
}

impl Traffic {
    pub fn new(traces: &Traces, profile: &Profile, ceilings: &Ceilings) -> Self {
        let first_cache_bytes = 1024.0 * ceilings.get(Ceiling::FirstCacheSize).unwrap_or(0.0);
        let mut traffic = Self { left_out: traces.left_out.clone(), first_cache_bytes, ..Self::default() };
        for program in &profile.programs {
            if let Some(trace) = traces.by_program.get(&program.key) {
                traffic.add(trace, &program.visits);
            }
        }
        traffic
    }

    /// No traffic, because of `error`.
    pub fn unknown(error: &Error) -> Self {
        Self { left_out: Some(error.to_string()), ..Self::default() }
    }

    /// Adds one program. `visits` are those of each of its blocks.
    fn add(&mut self, trace: &Trace, visits: &[Visits]) {
        let sampled = sampled(trace);
        let mut whole = vec![Amounts::default(); trace.sites.len()];
        contention::set_hottest(trace, visits, &mut whole);
        let spans = Spans::of(trace);
        spans.add_to(&mut self.reach);
        for (position, (site, mut amounts)) in trace.sites.iter().zip(whole).enumerate() {
            let Visits { subgroups, lanes, .. } = visits[site.block];
            if subgroups <= 0.0 || lanes <= 0.0 {
                continue;
            }
            let sampled = &sampled[position];
            let is_buffer = site.space == Space::Buffer;
            let mut traced = Amounts::default();
            if sampled.requests > 0.0 {
                // The two differ where the sample's requests are fuller or emptier than most. Too little is safe.
                traced.add(sampled, (subgroups / sampled.requests).min(lanes / sampled.lanes));
                amounts.add(&traced, 1.0);
                let table_bytes = spans.loaded_around(position);
                if is_buffer && site.kind == AccessKind::Load && table_bytes <= self.first_cache_bytes {
                    amounts.keep_between_workgroups(table_bytes);
                }
            } else {
                amounts.add(&request::ideal(lanes / subgroups, site), subgroups);
                if is_buffer {
                    self.reach.add(site.kind, amounts.new_bytes);
                }
            }
            let line = self.line_of(site);
            let lane_bytes = lanes * f64::from(site.bytes);
            line.amounts.add(&Amounts { requests: subgroups, lanes, lane_bytes, ..amounts }, 1.0);
            line.traced.add(&traced, 1.0);
        }
    }

    fn line_of(&mut self, site: &Site) -> &mut LineTraffic {
        let Site { location, space, kind, .. } = site.clone();
        let key = (&location, space, kind);
        let found = self.lines.binary_search_by(|line| (&line.location, line.space, line.kind).cmp(&key));
        let (Ok(position) | Err(position)) = found;
        if found.is_err() {
            let none = Amounts::default();
            self.lines.insert(position, LineTraffic { location, space, kind, amounts: none, traced: none });
        }
        &mut self.lines[position]
    }
}

/// The amounts of each site in the traced workgroups, each taken as often as it stands for.
fn sampled(trace: &Trace) -> Vec<Amounts> {
    let sites = &trace.sites;
    let each: Vec<Vec<Amounts>> = trace.workgroups.par_iter().map(|workgroup| of_workgroup(workgroup, sites)).collect();
    let mut sums = vec![Amounts::default(); sites.len()];
    for (workgroup, by_site) in trace.workgroups.iter().zip(each) {
        for (sum, amounts) in sums.iter_mut().zip(by_site) {
            sum.add(&amounts, workgroup.stands_for);
        }
    }
    sums
}

/// The amounts of each site, but for the hottest.
fn of_workgroup(workgroup: &TracedWorkgroup, sites: &[Site]) -> Vec<Amounts> {
    let mut by_site = vec![Amounts::default(); sites.len()];
    let mut mergers: BTreeMap<u32, Merger> = BTreeMap::new();
    for request in &workgroup.requests {
        let written = request::as_written(&request.lanes, &sites[request.site]);
        by_site[request.site].add(&written, 1.0);
        mergers.entry(request.subgroup).or_default().add(request, &written, sites, &mut by_site);
    }
    for merger in mergers.into_values() {
        merger.finish(sites, &mut by_site);
    }
    novelty::add_new(&workgroup.requests, sites, &mut by_site);
    by_site
}
