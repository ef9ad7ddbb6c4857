//! Content hashes and counter-based random numbers.

use std::hash::{Hash, Hasher};

/// The first half of a BLAKE3 hash.
pub type Digest = [u8; 16];

/// Room for most keys, so that collecting one allocates once.
const USUAL_KEY_BYTES: usize = 512;

/// Collects bytes first, because BLAKE3 is slow on many tiny writes.
struct Collected<'a>(&'a mut Vec<u8>);

impl Hasher for Collected<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        seed_of(self.0)
    }
}

pub fn of_bytes(bytes: &[u8]) -> Digest {
    shortened(blake3::hash(bytes))
}

pub fn shortened(hash: blake3::Hash) -> Digest {
    std::array::from_fn(|index| hash.as_bytes()[index])
}

/// For caches alone: Rust does not keep `Hash` the same between versions. What is stored uses `encoding`.
pub fn of(value: &impl Hash) -> Digest {
    let mut bytes = Vec::with_capacity(USUAL_KEY_BYTES);
    value.hash(&mut Collected(&mut bytes));
    of_bytes(&bytes)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A seed for [`random`] that depends on all of `bytes`.
pub fn seed_of(bytes: &[u8]) -> u64 {
    u128::from_le_bytes(of_bytes(bytes)) as u64
}

/// Output number `index` of the SplitMix64 generator that starts at `seed`.
pub fn random(seed: u64, index: u64) -> u64 {
    let mut bits = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
