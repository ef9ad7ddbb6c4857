//! An audit's rows stay a draft until it is known that no ceiling which they were held against was low.

use super::ledger::Ledger;
use super::pending::{ABOVE_CEILING_NOTE, LOW_CEILING_NOTE};
use super::resume::{Kept, KeptRows};
use super::target::Target;
use crate::device::Device;
use crate::device::ceilings::Ceiling;
use crate::protocol::Outcome;
use crate::results::{Column, Row};
use crate::support::error::Result;
use indexmap::IndexMap;
use std::collections::BTreeSet;
use std::rc::Rc;

/// Marks every timed row of the device, whichever experiment or run it is of.
pub fn mark_file(ledger: &mut Ledger, device: &Device) -> Result<()> {
    ledger.amend(|row, _| {
        if row.text(Column::Device) == device.name {
            mark(row);
        }
    })
}

fn mark(row: &mut Row) {
    if row.status().is_timed() {
        row.remove_note(ABOVE_CEILING_NOTE);
        row.add_note(LOW_CEILING_NOTE);
    }
}

/// The rows of one audited target.
pub struct Draft {
    rows: KeptRows,
    /// The ceilings that its `ok` points have exceeded.
    pub exceeded: BTreeSet<Ceiling>,
    /// Whether its points are being judged for the last time.
    is_final: bool,
    /// A stream cannot take a row back, so its rows wait here.
    unwritten: IndexMap<u64, Unwritten>,
}

struct Unwritten {
    row: Row,
    outcome: Outcome,
}

impl Draft {
    pub fn new(kept: &KeptRows) -> Self {
        Self { rows: kept.clone(), exceeded: BTreeSet::new(), is_final: false, unwritten: IndexMap::new() }
    }

    /// Stands in for [`Ledger::record`].
    pub fn record(&mut self, index: u64, row: &Row, outcome: &Outcome, ledger: &mut Ledger) -> Result<()> {
        let earlier = self.rows.get(&index).map(|kept| kept.row.clone());
        if earlier.is_some() && outcome.id.is_none() {
            return Ok(());
        }
        let mut row = row.clone();
        if row.is_ok() && !outcome.exceeded.is_empty() && !self.is_final {
            self.exceeded.extend(&outcome.exceeded);
            row.add_note(ABOVE_CEILING_NOTE);
        }
        self.rows.insert(index, Kept { row: Rc::new(row.clone()), is_complete: true });
        if ledger.file().is_some() {
            return ledger.record(&row, outcome, earlier.as_deref());
        }
        self.unwritten.insert(index, Unwritten { row, outcome: outcome.clone() });
        Ok(())
    }

    /// The ceilings stand, and so do the rows.
    pub fn confirm(&mut self, target: &Target, ledger: &mut Ledger) -> Result<()> {
        if self.exceeded.is_empty() {
            return Ok(());
        }
        for Unwritten { row, .. } in self.unwritten.values_mut() {
            row.remove_note(ABOVE_CEILING_NOTE);
        }
        let ids: BTreeSet<&str> = self.rows.values().map(|kept| kept.row.text(Column::PointId)).collect();
        ledger.amend(|row, _| {
            if target.owns(row) && ids.contains(row.text(Column::PointId)) {
                row.remove_note(ABOVE_CEILING_NOTE);
            }
        })
    }

    /// A ceiling was low, so every timed row is to be judged again.
    pub fn reopen(&mut self) {
        self.is_final = true;
        for Unwritten { row, .. } in self.unwritten.values_mut() {
            mark(row);
        }
        for Kept { row, is_complete } in self.rows.values_mut() {
            mark(Rc::make_mut(row));
            *is_complete = !row.status().is_timed();
        }
    }

    /// Every row so far, as a resumed sweep takes them.
    pub fn rows(&self) -> &KeptRows {
        &self.rows
    }

    /// Gives a stream its rows.
    pub fn release(&mut self, ledger: &mut Ledger) -> Result<()> {
        for Unwritten { row, outcome } in std::mem::take(&mut self.unwritten).into_values() {
            ledger.record(&row, &outcome, None)?;
        }
        Ok(())
    }
}
