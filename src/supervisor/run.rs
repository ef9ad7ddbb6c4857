//! A run over the targets that share one file of results.

use super::auditing::Audits;
use super::ceilings;
use super::costs;
use super::ledger::Ledger;
use super::resume::{KeptRows, review};
use super::saved;
use super::sweep::{Swept, sweep};
use super::target::Target;
use super::tune::{Tuned, Tuning};
use super::workers::{Session, Workers};
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::protocol::{Options, Setup};
use crate::results::Column;
use crate::support::error::Result;
use crate::support::text::counted;

/// Measures targets into a ledger, after keeping what a resumed file already has of them.
pub struct Run<'a, 'w, 'l> {
    pub workers: &'a mut Workers<'w>,
    pub ledger: &'a mut Ledger<'l>,
    pub options: &'a Options,
}

impl Run<'_, '_, '_> {
    /// Measures every point. `report` gets each target's summary as soon as it is done: in an audit, its device.
    pub fn sweep(&mut self, targets: &[Target], report: &mut dyn FnMut(Swept) -> Result<()>) -> Result<()> {
        if !self.options.audit {
            return self.for_each_target(targets, &mut |target, kept, session, ledger| {
                report(sweep(target, kept, session, ledger, None)?)
            });
        }
        let mut audits = Audits::default();
        let audited = self.audit_all(targets, &mut audits, report);
        let written = audits.abandon(self.ledger);
        self.end(audited.and(written))
    }

    pub fn tune(
        &mut self,
        targets: &[Target],
        tuning: &Tuning,
        report: &mut dyn FnMut(Tuned) -> Result<()>,
    ) -> Result<()> {
        self.for_each_target(targets, &mut |target, kept, session, ledger| {
            report(tuning.run(target, kept, session, ledger)?)
        })
    }

    fn for_each_target(&mut self, targets: &[Target], measure: &mut Measure) -> Result<()> {
        let measured = self.measure_all(targets, measure);
        self.end(measured)
    }

    fn end(&mut self, measured: Result<()>) -> Result<()> {
        match measured {
            Ok(()) => self.ledger.finish(),
            Err(error) => {
                // The first error is the one to report; what cannot be written is rescued all the same.
                let _ = self.ledger.flush();
                Err(error)
            }
        }
    }

    fn measure_all(&mut self, targets: &[Target], measure: &mut Measure) -> Result<()> {
        for (target, kept) in targets.iter().zip(self.kept_rows(targets)?) {
            let setup = self.setup_for(target)?;
            let mut session = Session::new(self.workers, setup);
            measure(target, &kept, &mut session, self.ledger)?;
            session.close()?;
        }
        Ok(())
    }

    fn audit_all<'t>(
        &mut self,
        targets: &'t [Target<'t>],
        audits: &mut Audits<'t>,
        report: &mut dyn FnMut(Swept) -> Result<()>,
    ) -> Result<()> {
        for (position, kept) in self.kept_rows(targets)?.iter().enumerate() {
            let target = &targets[position];
            let setup = self.setup_for(target)?;
            audits.add(target, kept, setup, self.workers, self.ledger)?;
            let device = &target.space.device.name;
            if targets[position + 1..].iter().all(|later| later.space.device.name != *device) {
                for swept in audits.conclude(device, self.workers, self.ledger)? {
                    report(swept)?;
                }
            }
        }
        Ok(())
    }

    fn kept_rows(&mut self, targets: &[Target]) -> Result<Vec<KeptRows>> {
        let kept = review(targets, self.ledger, self.workers, self.options)?;
        // A point that was skipped or failed may never have reached what is wrong with the experiment.
        if kept.iter().flat_map(KeptRows::values).any(|kept| kept.row.status().is_timed()) {
            self.ledger.release()?;
        }
        self.warn_of_points_not_run(&kept);
        Ok(kept)
    }

    fn setup_for(&mut self, target: &Target) -> Result<Setup> {
        let device = Device::clone(&target.space.device);
        let sources = vec![target.space.experiment.source.clone()];
        let mut setup = Setup { ceilings: Ceilings::load(&device), device, sources, options: self.options.clone() };
        if self.options.audit {
            ceilings::complete(self.workers, &mut setup)?;
            costs::complete(self.workers, &mut setup)?;
        }
        if self.ledger.header().position(Column::RoofPct).is_some() {
            saved::warn_of_refused(self.workers, &setup.device, &setup.ceilings);
        }
        Ok(setup)
    }

    /// A row does not say whether it was validated or dumped, so silence would pass for that.
    fn warn_of_points_not_run(&self, kept: &[KeptRows]) {
        let count = kept.iter().flat_map(KeptRows::values).filter(|kept| kept.is_complete).count() as u64;
        for (flag, is_given) in [("--validate", self.workers.validates()), ("--dump", self.options.dump.is_some())] {
            if is_given && count > 0 {
                self.workers
                    .observer
                    .warn(&format!("{flag} does not cover what --resume keeps: {}", counted(count, "row")));
            }
        }
    }
}

type Measure<'a> = dyn FnMut(&Target, &KeptRows, &mut Session, &mut Ledger) -> Result<()> + 'a;
