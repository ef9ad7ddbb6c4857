//! What a workgroup touches in buffers for the first time, which its core's cache cannot have kept for it.

use super::amounts::Amounts;
use super::request::{bytes_by_sector, line_parts};
use crate::shader::instrument::trace::{AccessKind, Request, Site, Space};
use indexmap::IndexMap;

/// The bytes of a line that a site was the first to touch.
struct Claim {
    site: usize,
    /// The position among the touched lines.
    line: usize,
    mask: u128,
}

/// Adds the new amounts of one workgroup's `requests` to those of their sites. The sites that share a sector or a line
/// divide it by the bytes that each was first to touch.
pub fn add_new(requests: &[Request], sites: &[Site], by_site: &mut [Amounts]) {
    let mut touched: IndexMap<(AccessKind, u64), u128> = IndexMap::new();
    let mut claims = Vec::new();
    for request in requests {
        let site = &sites[request.site];
        if site.space != Space::Buffer {
            continue;
        }
        for part in line_parts(&request.lanes, site.bytes.into()) {
            let entry = touched.entry((site.kind, part.line));
            let line = entry.index();
            let known = entry.or_default();
            if part.mask & !*known != 0 {
                claims.push(Claim { site: request.site, line, mask: part.mask & !*known });
                *known |= part.mask;
            }
        }
    }
    for Claim { site, line, mask } in claims {
        let amounts = &mut by_site[site];
        let all = touched[line];
        amounts.new_bytes += f64::from(mask.count_ones());
        amounts.new_cache_lines += f64::from(mask.count_ones()) / f64::from(all.count_ones());
        for (own, all) in bytes_by_sector(mask).into_iter().zip(bytes_by_sector(all)) {
            if own > 0 {
                amounts.new_sectors += f64::from(own) / f64::from(all);
            }
        }
    }
}
