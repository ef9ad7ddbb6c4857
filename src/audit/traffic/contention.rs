//! How many of a program's atomics go to the one sector of a buffer that gets the most.
//!
//! Among many sectors, some look hot in a sample by chance. So one half of the sampled workgroups names the sector,
//! and the other half says how much goes there.

use super::amounts::{Amounts, SECTOR_BYTES};
use crate::shader::instrument::Visits;
use crate::shader::instrument::trace::{AccessKind, Request, Site, Space, Trace, TracedWorkgroup};
use std::collections::HashMap;

/// Sets the hottest amounts of each site, for one whole run. `visits` are those of each block.
pub fn set_hottest(trace: &Trace, visits: &[Visits], by_site: &mut [Amounts]) {
    let sites = &trace.sites;
    let all: Vec<&TracedWorkgroup> = trace.workgroups.iter().collect();
    let naming: Vec<&TracedWorkgroup> = all.iter().copied().step_by(2).collect();
    let measuring: Vec<&TracedWorkgroup> = all.iter().copied().skip(1).step_by(2).collect();
    let Some(seen) = hottest_sector(&all, sites) else { return };
    // What the sample itself sent to one sector went there for sure.
    let mut hottest = tally(&all, sites, seen, |_| 1.0);
    if let Some(named) = hottest_sector(&naming, sites) {
        let mut scaled = tally(&measuring, sites, named, |workgroup| workgroup.stands_for);
        for (amounts, site) in scaled.iter_mut().zip(sites) {
            if amounts.requests > 0.0 {
                amounts.hottest_lanes *= visits[site.block].lanes / amounts.lanes;
                amounts.hottest_requests *= visits[site.block].subgroups / amounts.requests;
            }
        }
        let lanes = |by_site: &[Amounts]| by_site.iter().map(|amounts| amounts.hottest_lanes).sum::<f64>();
        if lanes(&scaled) > lanes(&hottest) {
            hottest = scaled;
        }
    }
    for (amounts, hottest) in by_site.iter_mut().zip(hottest) {
        amounts.hottest_lanes = hottest.hottest_lanes;
        amounts.hottest_requests = hottest.hottest_requests;
    }
}

fn atomics<'a>(workgroup: &'a TracedWorkgroup, sites: &[Site]) -> impl Iterator<Item = &'a Request> {
    let is_atomic = |site: &Site| (site.space, site.kind) == (Space::Buffer, AccessKind::Atomic);
    workgroup.requests.iter().filter(move |request| is_atomic(&sites[request.site]))
}

/// None if there is no atomic.
fn hottest_sector(workgroups: &[&TracedWorkgroup], sites: &[Site]) -> Option<u64> {
    let mut lanes: HashMap<u64, u64> = HashMap::new();
    for workgroup in workgroups {
        for lane in atomics(workgroup, sites).flat_map(|request| &request.lanes) {
            *lanes.entry(lane.address / SECTOR_BYTES).or_default() += 1;
        }
    }
    lanes.into_iter().max_by_key(|&(sector, lanes)| (lanes, sector)).map(|(sector, _)| sector)
}

/// Each site's lanes and requests: all of them, and as the hottest those that go to `sector`.
fn tally(
    workgroups: &[&TracedWorkgroup],
    sites: &[Site],
    sector: u64,
    weight_of: fn(&TracedWorkgroup) -> f64,
) -> Vec<Amounts> {
    let mut by_site = vec![Amounts::default(); sites.len()];
    for workgroup in workgroups {
        for request in atomics(workgroup, sites) {
            let hits = request.lanes.iter().filter(|lane| lane.address / SECTOR_BYTES == sector).count() as f64;
            let amounts = Amounts {
                requests: 1.0,
                lanes: request.lanes.len() as f64,
                hottest_lanes: hits,
                hottest_requests: hits.min(1.0),
                ..Amounts::default()
            };
            by_site[request.site].add(&amounts, weight_of(workgroup));
        }
    }
    by_site
}
