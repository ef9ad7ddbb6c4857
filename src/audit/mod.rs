//! Says what limits a timed point: from counted work, lane use, occupancy and the device's ceilings.

mod counting;
mod divergence;
mod occupancy;
mod roofline;

use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::experiment::WorkKind;
use crate::measure::Measurement;
use crate::plan::product;
use crate::protocol::NO_LINES_NOTE;
use crate::results::{Cells, Column};
use crate::shader::Operation;
use crate::shader::instrument::Location;
use crate::support::text::{duration, readable};
pub use counting::Counting;
pub use divergence::Profile;
use occupancy::{Demand, occupancy};
pub use roofline::needed_tests;
use roofline::{Placement, Timed, declared_mix, place};
use strum::IntoEnumIterator;

/// A loss below this share of the time is not worth a line.
const WORTH_SAYING: f64 = 0.03;
const MOST_BRANCHES: usize = 4;

#[derive(Debug, Default)]
pub struct Findings {
    pub cells: Cells,
    pub notes: Vec<String>,
    pub lines: Vec<Cells>,
    /// Each with the share of the time that it may cost.
    losses: Vec<(f64, String)>,
}

impl Findings {
    /// Plain lines, the largest loss first.
    pub fn verdict(&mut self) -> Vec<String> {
        self.losses.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.losses.iter().map(|(_, line)| line.clone()).collect()
    }

    fn add_placement(&mut self, placement: &Placement) {
        self.cells.set(Column::Bound, placement.bound);
        self.cells.set(Column::RoofPct, placement.roof.as_ref().map(|roof| 100.0 * roof.share));
        self.cells.set(Column::Intensity, placement.intensity);
        self.cells.set(Column::RoofGflops, placement.roof_gflops);
        self.cells.set(Column::RoofGbPerS, placement.roof_gb_per_s);
    }
}

/// Places a point by the work that it declares.
pub fn by_declaration(measurement: &Measurement, floor_ms: f64, ceilings: &Ceilings) -> Findings {
    let mut findings = Findings::default();
    let mix = declared_mix(measurement.work, &measurement.written());
    let placement = place(
        &Timed { job: measurement.job, mix, time_ms: measurement.time.median, floor_ms, lane_use: 1.0 },
        ceilings,
    );
    if placement.roof.is_some() {
        findings.add_placement(&placement);
    }
    findings
}

pub fn by_counts(
    measurement: &Measurement,
    profile: &Profile,
    floor_ms: f64,
    device: &Device,
    ceilings: &Ceilings,
) -> Findings {
    let (mut findings, mix, lane_use) = (Findings::default(), profile.mix, profile.lane_use());
    let bytes = mix.loaded() + mix.stored();
    findings.cells.set(Column::CountedFlops, Some(mix.flops()));
    findings.cells.set(Column::CountedBytes, Some(bytes));
    findings.cells.set(Column::LaneUsePct, lane_use.map(|share| 100.0 * share));
    for operation in Operation::iter() {
        findings.cells.set(column_of(operation), mix[operation]);
    }
    let shared_bytes = mix[Operation::SharedLoad] + mix[Operation::SharedStore];
    for (name, declared, counted) in [
        ("flops", measurement.work[WorkKind::Flops], [mix.flops(); 2]),
        ("bytes", measurement.work[WorkKind::Bytes], [bytes, shared_bytes]),
    ] {
        if let Some(declared) = declared
            .filter(|declared| counted.iter().all(|counted| (declared - counted).abs() > 0.1 * declared.max(*counted)))
        {
            let note = format!("`{name}` declares {}, but {} were counted", readable(declared), readable(counted[0]));
            findings.losses.push((-1.0, format!("warning: {note}")));
            findings.notes.push(note);
        }
    }
    let placement = place(
        &Timed {
            job: measurement.job,
            mix,
            time_ms: measurement.time.median,
            floor_ms,
            lane_use: lane_use.unwrap_or(1.0),
        },
        ceilings,
    );
    findings.add_placement(&placement);
    // What idle lanes explain is said on their own lines.
    let unexplained = 1.0 - placement.roof.as_ref().map_or(0.0, |roof| roof.share) / lane_use.unwrap_or(1.0).max(0.01);
    findings.losses.push((unexplained.max(WORTH_SAYING), bound_sentence(&placement, floor_ms)));
    add_divergence(&mut findings, profile);
    add_occupancy(&mut findings, measurement, device, placement.bound);
    findings
}

fn bound_sentence(placement: &Placement, floor_ms: f64) -> String {
    let reached = placement.roof.as_ref().map_or("with no roof to compare with".into(), |roof| {
        format!(
            "at {:.0}% of this device's {} {} ({})",
            100.0 * roof.share,
            readable(roof.ceiling),
            roof.unit,
            roof.name
        )
    });
    let above = placement.roof.as_ref().is_some_and(|roof| roof.share > 1.05);
    match placement.bound {
        "overhead" => {
            format!("overhead-bound: an empty dispatch takes {}; give each dispatch more to do", duration(floor_ms))
        }
        "latency" => format!(
            "latency-bound, {reached}: it waits on dependent loads, chains, atomics or barriers; more independent work is free"
        ),
        bound if above => format!(
            "{bound}-bound, {reached}: above the roof, so the driver or the caches spare it some of the counted work"
        ),
        "memory" => format!("memory-bound, {reached}: more arithmetic is free"),
        _ if placement.roof.as_ref().is_some_and(|roof| roof.share < 0.8) => {
            format!(
                "compute-bound, {reached}: the rest goes to idle lanes, dependent chains, or operations that are no multiply-adds"
            )
        }
        _ => format!("compute-bound, {reached}: only less arithmetic, or a cheaper kind, makes it faster"),
    }
}

fn place_name(location: &Location) -> String {
    format!("{}:{}", std::path::Path::new(&*location.file).file_name().unwrap_or_default().display(), location.line)
}

fn add_divergence(findings: &mut Findings, profile: &Profile) {
    let share = |time: f64| time / profile.time;
    for (Location { file, line }, used) in &profile.lines {
        let mut cells = Cells::default();
        cells.set(Column::File, &**file);
        cells.set(Column::Line, *line);
        cells.set(Column::Executions, used.executions);
        cells.set(Column::LineLaneUsePct, 100.0 * used.lane_use);
        cells.set(Column::WorkPct, 100.0 * share(used.time));
        findings.lines.push(cells);
    }
    if profile.lines.is_empty() && profile.time > 0.0 {
        findings.notes.push(NO_LINES_NOTE.into());
    }
    if share(profile.unfilled) >= WORTH_SAYING {
        let idle = 100.0 * share(profile.unfilled);
        findings.losses.push((share(profile.unfilled), format!("subgroups start partly filled, which idles {idle:.0}% of the lanes: make the workgroup a multiple of the subgroup size")));
    }
    let mut branches: Vec<_> = profile.waste.iter().filter(|(_, waste)| share(**waste) >= WORTH_SAYING).collect();
    branches.sort_by(|a, b| b.1.total_cmp(a.1));
    let idle = |line: &divergence::Line| line.time * (1.0 - line.lane_use);
    if let Some(((location, line), (_, waste))) =
        profile.lines.iter().max_by(|a, b| idle(a.1).total_cmp(&idle(b.1))).zip(branches.first())
    {
        let sentence = format!(
            "{} runs with {:.0}% of its lanes, and holds {:.0}% of the work",
            place_name(location),
            100.0 * line.lane_use,
            100.0 * share(line.time)
        );
        findings.losses.push((share(**waste), sentence));
    }
    for ((location, is_loop), waste) in branches.into_iter().take(MOST_BRANCHES) {
        let place = location.as_ref().map_or(String::new(), |location| format!(" at {}", place_name(location)));
        let kind = if *is_loop { "loop" } else { "branch" };
        findings.losses.push((
            share(*waste),
            format!("the {kind}{place} diverges, which idles {:.0}% of all lane time", 100.0 * share(*waste)),
        ));
    }
}

fn add_occupancy(findings: &mut Findings, measurement: &Measurement, device: &Device, bound: &str) {
    let Some(launch) = measurement.job.timed_launches().next() else { return };
    let demand = Demand {
        invocations: product(launch.interface.workgroup) as u64,
        subgroup_size: launch.subgroup_size(device).max(1).into(),
        registers: measurement.pipelines.get(&launch.program.key()).and_then(|pipeline| pipeline.registers),
        shared_bytes: launch.interface.shared_bytes,
    };
    let found = occupancy(device, &demand);
    findings.cells.set(Column::OccupancyPct, found.as_ref().map(|found| found.percent));
    findings.cells.set(Column::ResidentGroups, found.as_ref().map(|found| found.groups_per_core));
    match &found {
        None => findings.notes.push("occupancy is unknown: the device does not describe its cores".into()),
        Some(found) if found.percent < 100.0 => {
            let loss = if bound == "latency" { 0.5 * (1.0 - found.percent / 100.0) } else { 0.0 };
            findings.losses.push((
                loss,
                format!(
                    "occupancy is {:.0}%: {} workgroups a core, limited by {}",
                    found.percent, found.groups_per_core, found.limit
                ),
            ));
        }
        Some(_) => {}
    }
    let threads =
        device.is_cpu().then(|| std::thread::available_parallelism().map_or(1, |threads| threads.get() as u64));
    let room = found
        .map(|found| found.groups_per_core * found.cores)
        .or(device.cores.map(|cores| cores.count.into()))
        .or(threads);
    if let Some((groups, room)) =
        launch.groups(measurement.auto).map(product).zip(room).filter(|(groups, room)| *groups < u128::from(*room))
    {
        let note =
            format!("the dispatch is too small to fill the device: {groups} workgroups, where {room} fit at once");
        findings.losses.push((1.0 - groups as f64 / room as f64, note.clone()));
        findings.notes.push(note);
    }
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
