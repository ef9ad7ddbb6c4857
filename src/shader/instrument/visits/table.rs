//! The buffer of counts: a table for each `SubgroupId`, with a slot for each probe.

use super::derivation::Derivation;
use super::paths::Paths;
use crate::shader::options::Stage;

/// Enough for 1,024 invocations in subgroups of 4. Higher ids share a table with lower ones.
pub const SUBGROUP_IDS: u32 = 256;
/// A slot counts subgroups and lanes, each in a low and a high word.
pub const SLOT_WORDS: u32 = 4;
/// The low word of each.
pub const COUNT_WORDS: [u32; 2] = [0, 2];

/// The probed blocks, in the order of their slots. One more slot follows, which every invocation marks: it has as
/// many lanes as the first unless the loop that fills the slots was cut short.
pub struct Slots {
    /// Those that count each visit as it happens, by a ballot. The entry point's first block leads them.
    pub tallied: Vec<usize>,
    /// Those that no invocation enters twice. They only set a bit, and the ballot is taken at the end.
    pub marked: Vec<usize>,
    tables: u32,
}

/// What one table counted, by slot.
pub struct Table {
    pub subgroups: Vec<f64>,
    pub lanes: Vec<f64>,
}

impl Slots {
    pub fn new(paths: &Paths, derivation: &Derivation, stage: Stage) -> Self {
        let is_repeated = paths.repeated();
        // A lane that is discarded is not there for a ballot at the end.
        let ends_together = !paths.loses_lanes.contains(&true);
        let (marked, tallied) =
            derivation.probed.iter().partition(|&&block| block != 0 && ends_together && !is_repeated[block]);
        Self { tallied, marked, tables: if stage == Stage::Fragment { 1 } else { SUBGROUP_IDS } }
    }

    pub fn blocks(&self) -> impl Iterator<Item = usize> {
        self.tallied.iter().chain(&self.marked).copied()
    }

    pub fn count(&self) -> u32 {
        (self.tallied.len() + self.marked.len() + 1) as u32
    }

    pub fn buffer_bytes(&self) -> u64 {
        u64::from(self.tables) * u64::from(self.count() * SLOT_WORDS) * size_of::<u32>() as u64
    }

    /// The tables that any subgroup counted in.
    pub fn read(&self, buffer: &[u8]) -> Vec<Table> {
        let (counts, _) = buffer.as_chunks::<8>();
        let (slots, _) = counts.as_chunks::<2>();
        let mut tables = Vec::new();
        for slots in slots.chunks_exact(self.count() as usize) {
            let column = |which: usize| slots.iter().map(|slot| u64::from_le_bytes(slot[which]) as f64).collect();
            let table = Table { subgroups: column(0), lanes: column(1) };
            if table.lanes.iter().any(|lanes| *lanes > 0.0) {
                tables.push(table);
            }
        }
        tables
    }
}

impl Table {
    pub fn is_whole(&self) -> bool {
        self.lanes.first() == self.lanes.last()
    }
}
