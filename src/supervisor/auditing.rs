//! Audits targets. Once a device is done, the ceilings that its points exceeded are measured again; if one was low,
//! all its points are audited once more. So no point is audited more than twice, however noisy the device.

use super::ceilings;
use super::draft::{self, Draft};
use super::ledger::Ledger;
use super::resume::KeptRows;
use super::sweep::{Swept, sweep};
use super::target::Target;
use super::workers::{Session, Workers};
use crate::protocol::Setup;
use crate::support::error::Result;
use crate::support::text::joined;
use std::collections::BTreeSet;

/// The targets whose device is not done yet.
#[derive(Default)]
pub struct Audits<'t> {
    open: Vec<Audit<'t>>,
}

struct Audit<'t> {
    target: &'t Target<'t>,
    setup: Setup,
    draft: Draft,
    /// None until a sweep has ended.
    swept: Option<Swept>,
}

impl Audit<'_> {
    fn sweep(&mut self, workers: &mut Workers, ledger: &mut Ledger) -> Result<()> {
        let kept = self.draft.rows().clone();
        let mut session = Session::new(workers, self.setup.clone());
        self.swept = Some(sweep(self.target, &kept, &mut session, ledger, Some(&mut self.draft))?);
        session.close()
    }
}

impl<'t> Audits<'t> {
    pub fn add(
        &mut self,
        target: &'t Target<'t>,
        kept: &KeptRows,
        setup: Setup,
        workers: &mut Workers,
        ledger: &mut Ledger,
    ) -> Result<()> {
        let position = self.open.len();
        self.open.push(Audit { target, setup, draft: Draft::new(kept), swept: None });
        self.open[position].sweep(workers, ledger)
    }

    /// Ends the audits on the device of this name, and returns what each has to say.
    pub fn conclude(&mut self, device: &str, workers: &mut Workers, ledger: &mut Ledger) -> Result<Vec<Swept>> {
        let mut audits: Vec<&mut Audit> =
            self.open.iter_mut().filter(|audit| audit.setup.device.name == device).collect();
        settle(&mut audits, workers, ledger)?;
        let mut reports = Vec::new();
        for audit in audits {
            audit.draft.release(ledger)?;
            reports.extend(audit.swept.take());
        }
        self.open.retain(|audit| audit.setup.device.name != device);
        Ok(reports)
    }

    /// Writes the rows that are waiting, when the run ends early.
    pub fn abandon(self, ledger: &mut Ledger) -> Result<()> {
        for mut audit in self.open {
            audit.draft.release(ledger)?;
        }
        Ok(())
    }
}

fn settle(audits: &mut [&mut Audit], workers: &mut Workers, ledger: &mut Ledger) -> Result<()> {
    // The last has the ceilings that were measured for all of them.
    let Some(mut setup) = audits.last().map(|last| last.setup.clone()) else { return Ok(()) };
    let exceeded: BTreeSet<_> = audits.iter().flat_map(|audit| &audit.draft.exceeded).copied().collect();
    let higher = ceilings::find_higher(workers, &setup, exceeded)?;
    if higher.is_empty() {
        for audit in audits {
            audit.draft.confirm(audit.target, ledger)?;
        }
        return Ok(());
    }
    // Once the new figures are saved, only the marks tell that a row was held against the old ones.
    draft::mark_file(ledger, &setup.device)?;
    for audit in audits.iter_mut() {
        audit.draft.reopen();
    }
    ceilings::raise(workers, &mut setup, &higher)?;
    workers.observer.inform(&format!("auditing again, as these ceilings were low: {}", joined(higher.keys(), ", ")));
    for audit in audits {
        if audit.draft.rows().values().any(|kept| !kept.is_complete) {
            audit.setup.ceilings.take_in(&setup.ceilings, &setup.device);
            audit.sweep(workers, ledger)?;
        }
    }
    Ok(())
}
