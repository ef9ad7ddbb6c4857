//! What one request costs by itself.

use super::amounts::{Amounts, LINE_BYTES, SECTOR_BYTES};
use super::banks::{self, PASS_BYTES};
use crate::shader::instrument::trace::{AccessKind, Lane, Site, Space};

/// The bytes of one cache line that are asked for.
#[derive(Clone, Copy, Debug)]
pub struct LinePart {
    /// The address over the size of a line.
    pub line: u64,
    /// A bit for each byte.
    pub mask: u128,
}

/// The lines that hold the `bytes` from each lane's address on, each once.
pub fn line_parts(lanes: &[Lane], bytes: u64) -> Vec<LinePart> {
    let mut parts: Vec<LinePart> = Vec::new();
    for lane in lanes {
        let mut start = lane.address;
        let end = start.saturating_add(bytes);
        while start < end {
            let first = start % LINE_BYTES;
            let length = (end - start).min(LINE_BYTES - first);
            let part = LinePart { line: start / LINE_BYTES, mask: u128::MAX >> (LINE_BYTES - length) << first };
            match parts.iter_mut().rfind(|known| known.line == part.line) {
                Some(known) => known.mask |= part.mask,
                None => parts.push(part),
            }
            start += length;
        }
    }
    parts
}

/// How many bytes `mask` has in each sector of its line.
pub fn bytes_by_sector(mask: u128) -> [u32; (LINE_BYTES / SECTOR_BYTES) as usize] {
    std::array::from_fn(|sector| ((mask >> (sector as u64 * SECTOR_BYTES)) as u32).count_ones())
}

/// The distinct bytes, and the sectors and lines or the passes, for the `bytes` from each lane's address on.
pub fn footprint(lanes: &[Lane], bytes: u64, space: Space) -> Amounts {
    let mut amounts = Amounts::default();
    for part in line_parts(lanes, bytes) {
        amounts.distinct_bytes += f64::from(part.mask.count_ones());
        if space == Space::Buffer {
            amounts.sectors += bytes_by_sector(part.mask).iter().filter(|bytes| **bytes > 0).count() as f64;
            amounts.cache_lines += 1.0;
        }
    }
    if space == Space::Shared {
        let passes = banks::passes(lanes, bytes);
        amounts.passes = passes.needed as f64;
        amounts.fewest_passes = passes.fewest as f64;
    }
    amounts
}

/// The amounts of a request that depend on no other.
pub fn as_written(lanes: &[Lane], site: &Site) -> Amounts {
    Amounts {
        requests: 1.0,
        lanes: lanes.len() as f64,
        lane_bytes: lanes.len() as f64 * f64::from(site.bytes),
        serial_steps: if site.kind == AccessKind::Atomic { most_on_one_address(lanes) as f64 } else { 0.0 },
        ..footprint(lanes, site.bytes.into(), site.space)
    }
}

fn most_on_one_address(lanes: &[Lane]) -> usize {
    let mut addresses: Vec<u64> = lanes.iter().map(|lane| lane.address).collect();
    addresses.sort_unstable();
    addresses.chunk_by(|one, next| one == next).map(<[u64]>::len).max().unwrap_or(0)
}

/// The amounts of a request whose lanes, so many on average, touch neighbouring bytes.
pub fn ideal(lanes: f64, site: &Site) -> Amounts {
    let bytes = lanes * f64::from(site.bytes);
    let pieces = |size: u64| (bytes / size as f64).max(1.0);
    let mut amounts = Amounts { requests: 1.0, lanes, lane_bytes: bytes, distinct_bytes: bytes, ..Amounts::default() };
    if site.space == Space::Buffer {
        amounts.sectors = pieces(SECTOR_BYTES);
        amounts.cache_lines = pieces(LINE_BYTES);
        amounts.new_bytes = bytes;
        amounts.new_sectors = bytes / SECTOR_BYTES as f64;
        amounts.new_cache_lines = bytes / LINE_BYTES as f64;
    } else {
        amounts.passes = pieces(PASS_BYTES);
        amounts.fewest_passes = amounts.passes;
    }
    if site.kind == AccessKind::Atomic {
        amounts.serial_steps = 1.0;
    }
    amounts.add(&amounts.as_merged(), 1.0);
    amounts
}
