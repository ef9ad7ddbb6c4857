//! How many passes through the banks of shared memory a request takes, by the rules of NVIDIA's devices.

use crate::shader::instrument::trace::Lane;

const BANKS: usize = 32;
const BANK_BYTES: u64 = 4;
/// What one pass can move.
pub const PASS_BYTES: u64 = BANKS as u64 * BANK_BYTES;
/// A wider subgroup is served this many lanes at a time.
const SERVED_LANES: usize = 32;
/// The most that one instruction moves for a lane.
pub const WIDEST_ACCESS: u64 = 16;

/// The address of each lane that is served together; none for an idle one.
type Served = [Option<u64>; SERVED_LANES];

/// The passes that some accesses take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Passes {
    pub needed: u64,
    /// If no two words were in one bank.
    pub fewest: u64,
}

/// For the `bytes` from each lane's address on. They go in the widest instructions that the addresses are aligned for.
pub fn passes(lanes: &[Lane], bytes: u64) -> Passes {
    let mut parts: Vec<Served> = Vec::new();
    let mut address_bits = 0;
    for lane in lanes {
        let position = lane.position as usize;
        if parts.len() <= position / SERVED_LANES {
            parts.resize(position / SERVED_LANES + 1, [None; SERVED_LANES]);
        }
        parts[position / SERVED_LANES][position % SERVED_LANES] = Some(lane.address);
        address_bits |= lane.address;
    }
    let mut passes = Passes::default();
    let mut offset = 0;
    while offset < bytes {
        let alignment = 1 << (address_bits | offset | WIDEST_ACCESS).trailing_zeros();
        let width = (1 << (bytes - offset).ilog2()).min(alignment);
        for served in &parts {
            for phase in served.chunks(lanes_in_phase(served, width)) {
                let needed = conflict_ways(phase, offset, width);
                passes.needed += needed;
                passes.fewest += needed.min(1);
            }
        }
        offset += width;
    }
    passes
}

/// Wide accesses are served in halves or quarters. Twice as many lanes fit if they share their addresses in pairs.
fn lanes_in_phase(served: &Served, width: u64) -> usize {
    if width <= BANK_BYTES {
        return SERVED_LANES;
    }
    let lanes = (PASS_BYTES / width) as usize;
    if is_paired(served, 1) || is_paired(served, 2) { 2 * lanes } else { lanes }
}

/// Whether no two active lanes whose places differ in just `bit` have different addresses.
fn is_paired(served: &Served, bit: usize) -> bool {
    (0..SERVED_LANES).all(|position| match (served[position], served[position ^ bit]) {
        (Some(own), Some(other)) => own == other,
        _ => true,
    })
}

/// The most words that one bank has to serve. Lanes that want the same word share it.
fn conflict_ways(phase: &[Option<u64>], offset: u64, width: u64) -> u64 {
    // An aligned access takes a run of banks that another takes wholly or not at all, so its first stands for all.
    let unit = width.max(BANK_BYTES);
    let mut units: Vec<u64> = phase.iter().flatten().map(|address| (address + offset) / unit).collect();
    units.sort_unstable();
    units.dedup();
    let mut ways = [0; BANKS];
    for number in units {
        ways[(number * unit / BANK_BYTES) as usize % BANKS] += 1;
    }
    ways.into_iter().max().unwrap_or(0)
}
