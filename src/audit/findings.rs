//! Weighs what was declared or counted of a point into cells, notes and a verdict.

use super::cause::{Cause, Launched};
use super::moved::Moved;
use super::occupancy::{Demand, groups_at_once, most_groups_per_core, occupancy};
use super::profile::Profile;
use super::races::Race;
use super::roofline::{Bound, Placement, declared_mix, requested_bytes, shared_bytes};
use super::subject::Subject;
use super::traffic::Traffic;
use super::verdict::{Finding, Note};
use super::weighed::{CountedSection, Counts, Weighed};
use crate::device::Device;
use crate::device::ceilings::Ceiling;
use crate::experiment::{DeclaredWork, WorkKind};
use crate::results::{Cells, Column};
use crate::shader::{Mix, Operation};
use crate::support::error::Error;
use strum::IntoEnumIterator;

/// A loss below this share of the time is not worth a line.
const WORTH_SAYING: f64 = 0.03;
/// A shorter section gets no line of its own.
const NOTABLE_SECTION: f64 = 0.15;
/// More would bury the rest of the verdict.
const MOST_FORKS: usize = 4;
/// A declaration leaves out set-up and the like, so it may differ from the count by this share.
const DECLARATION_TOLERANCE: f64 = 0.1;
/// Ranks the cause and the roof above all losses.
const LEADS: f64 = f64::INFINITY;
/// Ranks a line that is about no loss of time below all that are.
const NOT_A_LOSS: f64 = -1.0;

/// All that an audit found of one point.
#[derive(Debug, Default)]
pub struct Findings {
    pub cells: Cells,
    pub notes: Vec<Note>,
    /// The cells of each source line that ran.
    pub lines: Vec<Cells>,
    /// The ceilings whose roofs the point is clearly above.
    pub exceeded: Vec<Ceiling>,
    /// The first race on shared memory that the trace shows.
    pub race: Option<Race>,
    /// The largest first.
    losses: Vec<Loss>,
}

#[derive(Debug)]
struct Loss {
    /// The share of the time that it may cost.
    share: f64,
    finding: Finding,
}

impl Findings {
    /// Places a point by the work that it declares.
    pub fn by_declaration(subject: &Subject) -> Self {
        let mut findings = Self::default();
        let mix = declared_mix(subject.workload);
        let placement = subject.timed_work(mix, Moved::as_requested(&mix), 1.0).place(subject.ceilings);
        if placement.roof.is_some() {
            findings.add_placement(&placement);
            // Far from every roof, it could be any fault that only an audit sees.
            if placement.bound != Bound::Latency {
                findings.cells.set(Column::Bound, placement.bound);
            }
        }
        findings
    }

    /// Places a point by the work that was counted. With `sections`, the cause is that of the longest.
    pub fn by_counts(subject: &Subject, counts: &Counts, sections: &[CountedSection]) -> Self {
        let Counts { profile, traffic, launched } = counts;
        let mut findings = Self::default();
        findings.add_counts(profile);
        findings.add_traffic(traffic);
        findings.check_declaration(&subject.workload.declared, &profile.mix);

        let whole = Weighed::of(subject, counts);
        findings.add_placement(&whole.placement);
        if !whole.is_forecast {
            findings.notes.push(Note::AsWritten);
        }
        let mut sections = Vec::from_iter(sections);
        sections.sort_by(|a, b| b.share.total_cmp(&a.share));
        let is_crowded = whole.outgrows_caches;
        match sections.split_first() {
            None => findings.add_cause(whole),
            Some((longest, others)) => {
                findings.add_cause(Weighed::of_section(subject, longest, is_crowded));
                for section in others.iter().filter(|section| section.share >= NOTABLE_SECTION) {
                    let diagnosis = Weighed::of_section(subject, section, is_crowded).diagnosis;
                    findings.add_loss(LEADS, Finding::OtherSection(diagnosis));
                }
            }
        }

        findings.add_lines(profile, traffic);
        findings.add_idle_lanes(profile);
        if let Some(Launched { demand, spill_bytes, .. }) = launched.first() {
            findings.cells.set(Column::SpillBytes, *spill_bytes);
            // A draw has no workgroups.
            if demand.groups.is_some() {
                findings.add_occupancy(subject.device, demand);
            }
        }
        if let Some(Launched { demand, .. }) =
            sections.first().map_or(launched, |section| &section.counts.launched).first()
            && demand.groups.is_some()
        {
            findings.add_empty_cores(subject.device, demand);
        }
        findings
    }

    /// Adds that an audit was asked for, and that `error` kept it from counting.
    pub fn not_counted(mut self, error: &Error) -> Self {
        let note = Note::NotCounted { reason: error.to_string() };
        self.cells.set(Column::Cause, Cause::Unknown);
        self.add_loss(NOT_A_LOSS, Finding::Note(note.clone()));
        self.notes.push(note);
        self
    }

    /// Adds something that the verdict should end with, as it qualifies the rest.
    pub fn qualify(&mut self, note: Note) {
        self.add_loss(NOT_A_LOSS, Finding::Note(note));
    }

    /// The largest loss first.
    pub fn verdict(&self) -> impl Iterator<Item = &Finding> {
        self.losses.iter().map(|loss| &loss.finding)
    }

    fn add_loss(&mut self, share: f64, finding: Finding) {
        let position = self.losses.partition_point(|known| known.share >= share);
        self.losses.insert(position, Loss { share, finding });
    }

    fn add_placement(&mut self, placement: &Placement) {
        self.cells.set(Column::RoofPct, placement.roof.map(|roof| 100.0 * roof.share));
        self.cells.set(Column::Intensity, placement.intensity);
        self.cells.set(Column::RoofGflops, placement.roof_gflops);
        self.cells.set(Column::RoofGbPerS, placement.roof_gb_per_s);
        self.exceeded = placement.roof.map(|roof| roof.exceeded_ceilings()).unwrap_or_default();
    }

    fn add_cause(&mut self, Weighed { diagnosis, placement, .. }: Weighed) {
        let bound = match diagnosis.cause() {
            Cause::Arithmetic | Cause::Divergence => Bound::Compute,
            Cause::Bandwidth | Cause::Uncoalesced | Cause::BankConflicts | Cause::Spills => Bound::Memory,
            Cause::Atomics | Cause::Barriers => Bound::Latency,
            Cause::Overhead => Bound::Overhead,
            Cause::Dependency | Cause::Occupancy | Cause::Unknown => placement.bound,
        };
        self.cells.set(Column::Bound, bound);
        self.cells.set(Column::Cause, diagnosis.cause());
        let (next, way_on) = (diagnosis.next.clone(), diagnosis.way_on.clone());
        self.add_loss(LEADS, Finding::Cause(diagnosis));
        if let Some(fault) = next {
            self.add_loss(LEADS, Finding::NextCause(fault));
        }
        if let Some(way) = way_on {
            self.add_loss(LEADS, Finding::WayOn(way));
        }
        if let Some(roof) = placement.roof {
            self.add_loss(LEADS, Finding::NearestRoof(roof));
        }
    }

    fn add_counts(&mut self, profile: &Profile) {
        self.cells.set(Column::CountedFlops, profile.mix.flops());
        self.cells.set(Column::CountedBytes, requested_bytes(&profile.mix));
        self.cells.set(Column::LaneUsePct, profile.lane_use().map(|share| 100.0 * share));
        for operation in Operation::iter() {
            self.cells.set(column_of(operation), profile.mix[operation]);
        }
    }

    fn add_traffic(&mut self, traffic: &Traffic) {
        self.cells.extend(traffic.cells());
        if let Some(reason) = &traffic.left_out {
            self.notes.push(Note::NotTraced { reason: reason.clone() });
        }
    }

    fn check_declaration(&mut self, declared: &DeclaredWork<f64>, mix: &Mix) {
        for (kind, amount) in *declared {
            let Some(declared) = amount else { continue };
            let counted = match kind {
                WorkKind::Flops => mix.flops(),
                // `ops` can mean anything, and `bytes` can mean those of shared memory.
                WorkKind::Ops => continue,
                WorkKind::Bytes if agree(declared, shared_bytes(mix)) => continue,
                WorkKind::Bytes => requested_bytes(mix),
            };
            if !agree(declared, counted) {
                let note = Note::Miscounted { kind, declared, counted };
                self.add_loss(NOT_A_LOSS, Finding::Warning(note.clone()));
                self.notes.push(note);
            }
        }
    }

    fn add_lines(&mut self, profile: &Profile, traffic: &Traffic) {
        for (location, line) in &profile.lines {
            let mut cells = traffic.cells_of_line(location);
            cells.set(Column::File, &*location.file);
            cells.set(Column::Line, location.line);
            cells.set(Column::Executions, line.executions);
            cells.set(Column::LineLaneUsePct, 100.0 * line.lane_use);
            cells.set(Column::WorkPct, 100.0 * (line.time / profile.time));
            self.lines.push(cells);
        }
        if profile.lines.is_empty() && profile.time > 0.0 {
            self.notes.push(Note::NoLines);
        }
    }

    fn add_idle_lanes(&mut self, profile: &Profile) {
        let unfilled_share = profile.unfilled_time / profile.time;
        if unfilled_share >= WORTH_SAYING {
            self.add_loss(unfilled_share, Finding::PartlyFilled { idle_share: unfilled_share });
        }
        let mut forks = Vec::new();
        for (fork, time) in &profile.diverged_time {
            let idle_share = time / profile.time;
            if idle_share >= WORTH_SAYING {
                forks.push(Loss { share: idle_share, finding: Finding::Diverges { fork: fork.clone(), idle_share } });
            }
        }
        forks.sort_by(|a, b| b.share.total_cmp(&a.share));
        forks.truncate(MOST_FORKS);
        // The idlest line goes right before the worst fork.
        if let Some(worst) = forks.first()
            && let Some(finding) = idlest_line(profile)
        {
            self.add_loss(worst.share, finding);
        }
        for fork in forks {
            self.add_loss(fork.share, fork.finding);
        }
    }

    fn add_occupancy(&mut self, device: &Device, demand: &Demand) {
        if let Some(occupancy) = occupancy(device, demand) {
            self.cells.set(Column::OccupancyPct, occupancy.percent);
            self.cells.set(Column::ResidentGroups, occupancy.groups_per_core);
        } else if most_groups_per_core(device, demand).is_some() {
            self.notes.push(Note::UnknownSharedMemory);
        } else {
            self.notes.push(Note::UnknownOccupancy);
        }
    }

    fn add_empty_cores(&mut self, device: &Device, demand: &Demand) {
        let occupancy = occupancy(device, demand);
        if let Some(occupancy) = occupancy.filter(|occupancy| occupancy.percent < 100.0) {
            self.add_loss(0.0, Finding::LowOccupancy(occupancy));
        }
        if let Some(groups) = demand.groups
            && let Some(at_once) = groups_at_once(device, occupancy)
            && groups < u128::from(at_once)
        {
            let note = Note::SmallDispatch { groups, at_once };
            self.add_loss(0.0, Finding::Note(note.clone()));
            self.notes.push(note);
        }
    }
}

fn agree(declared: f64, counted: f64) -> bool {
    (declared - counted).abs() <= DECLARATION_TOLERANCE * declared.max(counted)
}

fn idlest_line(profile: &Profile) -> Option<Finding> {
    let (location, line) = profile.lines.iter().max_by(|(_, a), (_, b)| a.idle_time().total_cmp(&b.idle_time()))?;
    let work_share = line.time / profile.time;
    Some(Finding::IdlestLine { location: location.clone(), lane_use: line.lane_use, work_share })
}

fn column_of(operation: Operation) -> Column {
    match operation {
        Operation::Fp16 => Column::CountedFp16,
        Operation::Fp32 => Column::CountedFp32,
        Operation::Fp64 => Column::CountedFp64,
        Operation::Transcendental => Column::CountedTranscendentals,
        Operation::Division => Column::CountedDivisions,
        Operation::Integer => Column::CountedInteger,
        Operation::PackedDot => Column::CountedIntegerDot,
        Operation::MatrixFloat => Column::CountedMatrixFloat,
        Operation::MatrixInteger => Column::CountedMatrixInteger,
        Operation::Atomic => Column::CountedAtomics,
        Operation::Barrier => Column::CountedBarriers,
        Operation::BufferLoad => Column::BufferBytesLoaded,
        Operation::BufferStore => Column::BufferBytesStored,
        Operation::ImageLoad => Column::ImageBytesLoaded,
        Operation::ImageStore => Column::ImageBytesStored,
        Operation::SharedLoad => Column::SharedBytesLoaded,
        Operation::SharedStore => Column::SharedBytesStored,
    }
}
