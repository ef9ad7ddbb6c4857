//! Makes the evidence from a point's counts, traffic and forecast.

use super::evidence::{Evidence, Instructions, LineWork, Schedule};
use super::strain::{Fault, Tally};
use crate::audit::forecast::Forecast;
use crate::audit::occupancy::{Demand, groups_at_once, most_groups_per_core, occupancy};
use crate::audit::profile::{Profile, ProgramCounts};
use crate::audit::subject::Subject;
use crate::audit::traffic::Traffic;
use crate::device::Device;
use crate::device::ceilings::Ceiling;
use crate::device::costs::Cost;
use crate::shader::{LineForecast, Location, Mix, Operation};
use crate::support::digest::Digest;
use std::collections::BTreeMap;

/// No one load is wider, so bytes over this are no more than the loads.
const WIDEST_LOAD_BYTES: f64 = 16.0;

/// How one timed program is launched in a run.
#[derive(Clone, Copy, Debug)]
pub struct Launched {
    pub key: Digest,
    pub dispatches: u64,
    pub demand: Demand,
    /// For each invocation, where the driver tells.
    pub spill_bytes: Option<u64>,
}

fn idling(profile: &Profile) -> Fault {
    let diverged_time: f64 = profile.diverged_time.values().sum();
    let idle_time = diverged_time.max(profile.unfilled_time).max(profile.helper_time);
    let idle_share = if profile.time > 0.0 { idle_time / profile.time } else { 0.0 };
    if idle_time == diverged_time {
        let worst = profile.diverged_time.iter().max_by(|(_, a), (_, b)| a.total_cmp(b));
        Fault::Divergence { fork: worst.map(|(fork, _)| fork.clone()), idle_share }
    } else if idle_time == profile.unfilled_time {
        Fault::PartlyFilled { idle_share }
    } else {
        Fault::TriangleEdges { idle_share }
    }
}

impl<'a> Evidence<'a> {
    pub fn gather(subject: &Subject<'a>, profile: &Profile, traffic: &'a Traffic, launched: &[Launched]) -> Self {
        let workload = subject.workload;
        let widest = profile.programs.iter().map(|program| program.subgroup_width).reduce(f64::max);
        let mut evidence = Self {
            time_ms: subject.time_ms,
            floor_ms: subject.floor_ms,
            dispatches: workload.dispatches as f64,
            working_set: workload.working_set,
            ceilings: subject.ceilings,
            // Copies, which no program makes, are what is left once each program's counts give way to its forecast.
            mix: profile.mix,
            is_forecast: true,
            lines: Vec::new(),
            traffic,
            schedules: Vec::new(),
            subgroup_width: widest.unwrap_or(subject.device.subgroup_size.into()),
            idling: idling(profile),
        };
        let mut lines = BTreeMap::new();
        for program in &profile.programs {
            let forecast = Forecast::of(program);
            evidence.is_forecast &= forecast.is_followed();
            evidence.add_work(program, &forecast, &mut lines);
            if let Some(launched) = launched.iter().find(|launched| launched.key == program.key) {
                let schedule = evidence.schedule(program, &forecast, launched, subject.device);
                evidence.schedules.push(schedule);
            }
        }
        evidence.lines = lines.into_values().collect();
        evidence.working_set.bytes = evidence.touched_bytes();
        evidence.working_set = subject.placed(evidence.working_set, &profile.mix);
        let all_work: f64 = evidence.schedules.iter().map(|schedule| schedule.instructions).sum();
        for schedule in &mut evidence.schedules {
            schedule.work_share = schedule.instructions / all_work.max(1.0);
        }
        evidence
    }

    fn add_work(
        &mut self,
        program: &ProgramCounts,
        forecast: &Forecast,
        lines: &mut BTreeMap<Option<Location>, LineWork>,
    ) {
        for (block, visits) in program.blocks.iter().zip(&program.visits) {
            for (_, written) in &block.lines {
                self.mix.add(written, -visits.lanes);
            }
        }
        for line in &forecast.lines {
            let visits = program.visits[line.block];
            let all_lanes = visits.subgroups * program.subgroup_width;
            self.mix.add(&self.under_roofs(line), visits.lanes);
            let work = lines.entry(line.location.clone()).or_default();
            work.location.clone_from(&line.location);
            work.all.add(line, all_lanes);
            work.active.add(line, visits.lanes);
            work.barriers += line.mix[Operation::Barrier] * all_lanes;
            work.is_rolled |= line.is_rolled;
            work.indexed_bytes += line.indexed_bytes * all_lanes;
        }
    }

    /// The integer ceiling is that of multiply-adds. Other integer instructions can go as fast as those of floats.
    fn under_roofs(&self, line: &LineForecast) -> Mix {
        let mut mix = line.mix;
        let slowness = self.at_ceiling(Ceiling::Int32) / self.at_ceiling(Ceiling::Fp32);
        let as_multiplies = line.integer_multiplies.max(line.instructions[Operation::Integer] / slowness.max(1.0));
        mix[Operation::Integer] = mix[Operation::Integer].min(2.0 * as_multiplies);
        mix
    }

    fn schedule(&self, program: &ProgramCounts, forecast: &Forecast, launched: &Launched, device: &Device) -> Schedule {
        let dispatches = launched.dispatches as f64;
        let invocations = launched.demand.invocations as f64;
        let entry = program.visits[0];
        let workgroups = if launched.demand.groups.is_some() { entry.lanes / invocations } else { 0.0 };
        let mut schedule = Schedule {
            dispatches,
            groups: workgroups / dispatches,
            invocations,
            spill_bytes: launched.spill_bytes,
            ..Schedule::default()
        };
        let mut busiest_instructions = 0.0;
        let mut lead = Tally::default();
        let mut barrier_blocks = Vec::new();
        for line in &forecast.lines {
            let visits = program.visits[line.block];
            let mut each = Instructions::default();
            each.add(line, 1.0);
            schedule.instructions += each.issued() * visits.subgroups;
            busiest_instructions += each.issued() * visits.busiest;
            schedule.loads += (line.mix.loaded() / WIDEST_LOAD_BYTES).ceil() * visits.busiest / entry.busiest.max(1.0);
            lead.add(line.block, each.issued() * (visits.busiest - visits.subgroups * entry.busiest / entry.subgroups));
            if line.mix[Operation::Barrier] > 0.0 {
                schedule.barriers += line.mix[Operation::Barrier] * visits.subgroups / entry.subgroups;
                barrier_blocks.push(line.block);
            }
            schedule.busiest_block_lanes = schedule.busiest_block_lanes.max(visits.subgroups * program.subgroup_width);
        }
        let is_repeated = |block: usize| program.visits[block].subgroups > entry.subgroups;
        schedule.waits_for_busiest =
            barrier_blocks.into_iter().any(|block| is_repeated(block) || Some(block) >= lead.largest);
        // A draw has no workgroups to wait for each other, or to fill cores with.
        if workgroups > 0.0 {
            schedule.imbalance = busiest_instructions * (entry.subgroups / workgroups) / schedule.instructions.max(1.0);
            schedule.chain = forecast.chain(&self.latencies(Cost::LastCacheLatency));
            schedule.may_look_up = forecast.may_look_up();
            schedule.staging = forecast.staging();
            self.spread(&mut schedule, &launched.demand, device);
        }
        schedule
    }

    fn spread(&self, schedule: &mut Schedule, demand: &Demand, device: &Device) {
        schedule.occupancy = occupancy(device, demand);
        schedule.most_groups_per_core = most_groups_per_core(device, demand);
        if let Some(cores) = device.cores {
            let most_groups = (u64::from(cores.resident_invocations) / demand.invocations).max(1) as f64;
            let groups_per_core = schedule.most_groups_per_core.unwrap_or(most_groups);
            schedule.cores = Some(cores.count.into());
            schedule.at_once = Some(f64::from(cores.count) * groups_per_core);
        } else if device.is_cpu() {
            schedule.cores = groups_at_once(device, None).map(|threads| threads as f64);
            schedule.at_once = schedule.cores;
        } else {
            // To reach its ceiling, a device must have a multiply-add under way for each that it starts meanwhile.
            let in_flight = self.cost(Cost::ArithmeticLatency) / (2.0 * self.at_ceiling(Ceiling::Fp32));
            let at_least = (in_flight / schedule.invocations).floor();
            if at_least.is_finite() && schedule.groups < at_least {
                schedule.at_once = Some(at_least);
            }
        }
    }
}
