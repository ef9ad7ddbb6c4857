//! Writes down what a finished submission left in the layer's buffers.

use crate::Result;
use crate::claims::{Claims, Outcome};
use crate::commands::{COUNTS_OFFSET, RESULT_BYTES, Recorded};
use crate::copies::{Copies, Moment};
use crate::gpu::Gpu;
use crate::journal::{Journal, name_of};
use crate::plan::HOLDS_ADDRESSES;
use crate::recording::{Dispatch, Event, Launch, Piece, Snapshot};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

pub fn over_limit(most_bytes: u64) -> String {
    format!("its data would pass the limit of {} MiB, which --max-mib raises", most_bytes >> 20)
}

/// One run of a command buffer.
pub struct Executed {
    pub recorded: Arc<Recorded>,
    /// Whether a later run may be overwriting its results. Its times are then either's, and its copies of no use.
    pub is_overtaken: bool,
}

/// What harvesting reads and changes.
pub struct Harvest<'a> {
    pub gpu: &'a Gpu,
    pub journal: &'a mut Journal,
    pub claims: &'a mut Claims,
}

impl Harvest<'_> {
    /// The times go first, as they are small and the data may fill the disk.
    pub fn take(&mut self, executed: &[Executed]) -> Result<()> {
        let mut finished = Vec::new();
        let mut claimed = Vec::new();
        for Executed { recorded, is_overtaken } in executed {
            for (position, dispatch) in recorded.dispatches.iter().enumerate() {
                let (block, place) = recorded.place_of(position);
                let results = block.results.bytes(u64::from(place) * RESULT_BYTES, RESULT_BYTES);
                let mut launch = dispatch.launch.clone();
                if launch.is_indirect {
                    let (counts, _) = results[COUNTS_OFFSET as usize..].as_chunks();
                    launch.groups = [0, 1, 2].map(|axis| u32::from_ne_bytes(counts[axis]));
                }
                let number = self.journal.number_of(&launch, &dispatch.pipeline)?;
                let ms = self.elapsed_ms(results, recorded.timestamp_bits);
                finished.push(Dispatch { launch: number, ms });
                self.claims.see(&launch, ms);
                if !is_overtaken && let Some((_, copies)) = &dispatch.saving {
                    claimed.push((Dispatch { launch: number, ms }, launch, copies));
                }
            }
        }
        self.journal.write(&Event::Finished(finished))?;
        for (dispatch, launch, copies) in claimed {
            if self.claims.is_wanted(&launch) {
                let outcome = match copies {
                    Ok(copies) => self.save(dispatch, &launch, copies)?,
                    Err(reason) => self.refuse(dispatch.launch, reason.clone())?,
                };
                self.claims.note(&launch, outcome, dispatch.ms);
            }
        }
        Ok(())
    }

    fn elapsed_ms(&self, results: &[u8], bits: u32) -> Option<f64> {
        let (ticks, _) = results.as_chunks();
        let valid = u64::MAX.checked_shr(u64::BITS - bits.min(u64::BITS))?;
        let elapsed = u64::from_ne_bytes(ticks[1]).wrapping_sub(u64::from_ne_bytes(ticks[0])) & valid;
        // Half way round is a clock that ran backwards.
        (elapsed <= valid / 2).then(|| elapsed as f64 * self.gpu.tick_ns / 1e6)
    }

    fn refuse(&mut self, launch: usize, reason: String) -> Result<Outcome> {
        self.journal.write(&Event::Refused { launch, reason })?;
        Ok(Outcome::Refused)
    }

    fn save(&mut self, dispatch: Dispatch, launch: &Launch, copies: &Copies) -> Result<Outcome> {
        let Dispatch { launch: number, ms } = dispatch;
        let all = 0..copies.plan.pieces.len();
        let before = |piece| copies.contents(piece, Moment::Before).unwrap_or_default();
        let is_changed = |piece| copies.contents(piece, Moment::After).is_some_and(|after| after != before(piece));
        let outcome = if all.clone().any(is_changed) { Outcome::Changed } else { Outcome::Unchanged };
        if outcome == Outcome::Unchanged && self.claims.is_saved(launch) {
            return Ok(outcome);
        }
        if all.clone().any(|piece| holds_address(before(piece), &copies.plan.addresses)) {
            return self.refuse(number, HOLDS_ADDRESSES.into());
        }
        let mut contents = HashMap::new();
        let mut add = |bytes| {
            let name = name_of(bytes);
            contents.insert(name.clone(), bytes);
            name
        };
        let mut pieces = Vec::new();
        for piece in all {
            pieces
                .push(Piece { before: add(before(piece)), after: copies.contents(piece, Moment::After).map(&mut add) });
        }
        if !self.journal.save_within_limit(&contents)? {
            return self.refuse(number, over_limit(self.journal.most_bytes));
        }
        let snapshot = Snapshot { pieces, ..copies.plan.snapshot.clone() };
        self.journal.write(&Event::Saved { launch: number, ms, snapshot })?;
        Ok(outcome)
    }
}

/// `addresses` are in order.
fn holds_address(bytes: &[u8], addresses: &[Range<u64>]) -> bool {
    let is_address = |word: &[u8; 8]| {
        let value = u64::from_ne_bytes(*word);
        let later = addresses.partition_point(|range| range.start <= value);
        addresses[..later].last().is_some_and(|range| range.contains(&value))
    };
    !addresses.is_empty() && bytes.as_chunks().0.iter().any(is_address)
}
