//! A diagnosis as a sentence: the cause, its line and evidence, the usual remedy, and the most that it could gain.

use super::strain::{Fault, Resource};
use super::{AT_ROOF, Conclusion, Diagnosis, Scope, WayOn};
use crate::audit::occupancy::{Limit, Occupancy};
use crate::audit::phrases::{percent, short_name};
use crate::audit::roofline::Level;
use crate::shader::Location;
use crate::shader::instrument::trace::AccessKind;
use crate::support::text::{counted, decimal, duration, joined, readable};
use std::fmt;

/// Above this use of its sectors, it is the scattered cache lines that make an access slow.
const FULL_SECTORS: f64 = 0.75;

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: ", self.cause())?;
        if let Some(Scope { name, share }) = &self.scope {
            write!(out, "in {name}, which is {} of the run: ", percent(*share))?;
        }
        let (time, least) = (duration(self.time_ms), duration(self.least_ms));
        match &self.conclusion {
            Conclusion::Fault(Fault::Dispatches { count, each_ms }) if *count <= 1.0 => write!(
                out,
                "an empty dispatch takes {}, and this one {time}; give each dispatch more to do",
                duration(*each_ms)
            ),
            Conclusion::Fault(fault) => {
                write!(out, "{}; {} could take {time} to {least} at best", evidence(fault), remedy(fault))
            }
            Conclusion::Guess(fault) => write!(
                out,
                "probably, as nothing else explains the time: {}; {} could take {time} to {least} at best",
                evidence(fault),
                remedy(fault)
            ),
            Conclusion::Roof { resource, busy_ms } => out.write_str(&at_roof(resource, *busy_ms, self.time_ms)),
            Conclusion::Unknown { suspects } if suspects.is_empty() => {
                out.write_str("no unit is busy for long enough, and no fault was found that accounts for the time")
            }
            Conclusion::Unknown { suspects } => {
                write!(out, "the evidence does not decide; it shows {}", joined(suspects.iter(), ", and "))
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.cause(), evidence(self))
    }
}

impl fmt::Display for WayOn {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tiling { location, times } => write!(
                out,
                "tiles. A workgroup loads each byte {} times, most of all at {}; copy what it needs to shared memory \
                 once, and let each invocation compute several results from what it loads",
                rough(*times),
                place(location)
            ),
            Self::WiderSharedLoads { location, pass_bytes } => write!(
                out,
                "vector loads. {} loads shared memory a word at a time, and a pass through the banks brings only {} \
                 bytes; lay the data out so that each lane can load a vec4",
                place(location),
                count(*pass_bytes)
            ),
            Self::DoubleBuffering { location, waits } => write!(
                out,
                "double buffering. A workgroup waits {} times for what {} copies to shared memory; load the next \
                 tile into registers before computing with this one, and store it afterwards",
                count(*waits),
                place(location)
            ),
            Self::MatrixUnits { times } => write!(
                out,
                "cooperative matrices, if this is a product of matrices and f16 inputs will do. The matrix units are \
                 {} times as fast as the fp32 ones",
                rough(*times)
            ),
            Self::LargerTiles { level, share } => write!(
                out,
                "larger tiles. To feed the matrix units, {} for {} of the time; keep more sums in each subgroup and \
                 workgroup. If f32 sums fill the registers, f16 ones make room, at a loss of precision",
                busy(&Resource::Memory { level: *level, location: None }),
                percent(*share)
            ),
        }
    }
}

fn at_roof(resource: &Resource, busy_ms: f64, time_ms: f64) -> String {
    let share = busy_ms / time_ms;
    let mut text = format!("{} for {} of the time", busy(resource), percent(share));
    let (Resource::Arithmetic { location, .. } | Resource::Memory { location, .. }) = resource;
    if let Some(location) = location {
        text += &format!(", most of all for {}", short_name(location));
    }
    if share < AT_ROOF {
        text += match resource {
            Resource::Memory { level: Level::Memory, .. } => {
                ", and more bytes in flight in each invocation may fill the rest"
            }
            _ => ", and no fault was found that explains the rest",
        };
    }
    format!("{text}; going below {} takes {}", duration(busy_ms), way_past(resource))
}

fn place(location: &Option<Location>) -> String {
    location.as_ref().map_or("the shader".into(), short_name)
}

fn count(amount: f64) -> String {
    readable(amount.round())
}

fn rough(amount: f64) -> String {
    decimal(amount, 2)
}

fn verb(kind: AccessKind) -> &'static str {
    if kind == AccessKind::Load { "loads" } else { "stores" }
}

fn evidence(fault: &Fault) -> String {
    match fault {
        Fault::Uncoalesced { location, kind, sector_use, lines_per_request } => {
            let (place, verb) = (place(location), verb(*kind));
            if *sector_use > FULL_SECTORS {
                format!("a subgroup's {verb} at {place} touch {} cache lines at a time", rough(*lines_per_request))
            } else {
                format!("{place} {verb} {} of every 32 bytes that it moves", rough(32.0 * sector_use))
            }
        }
        Fault::BankConflicts { location, kind, ways } => {
            format!("{} {} shared memory with {}-way bank conflicts", place(location), verb(*kind), rough(*ways))
        }
        Fault::Divergence { fork, idle_share } => {
            let most = fork.as_ref().map_or(String::new(), |fork| format!(", most of it at {fork}"));
            format!("{} of all lane time is idle{most}", percent(*idle_share))
        }
        Fault::TriangleEdges { idle_share } => {
            format!("{} of all lane time lies outside the triangles, along their edges", percent(*idle_share))
        }
        Fault::LoadChain { location, steps } => {
            format!("{} makes {} loads in a row, each waiting for the one before", place(location), count(*steps))
        }
        Fault::ArithmeticChain { location, steps } => {
            format!("{} is a chain of {} instructions, each waiting for the one before", place(location), count(*steps))
        }
        Fault::FewWorkgroups { groups, at_once } => {
            format!(
                "a dispatch has {} of the {} workgroups that would fill the device",
                count(*groups),
                count(*at_once)
            )
        }
        Fault::UnevenCores { groups, cores } => {
            format!("{} workgroups leave many of the {} cores idle at the end", count(*groups), count(*cores))
        }
        Fault::FewResident(Occupancy { percent, limit, .. }) => {
            format!("a core holds {percent:.0}% of the invocations that it could, limited by {limit}")
        }
        Fault::PartlyFilled { idle_share } => {
            format!("subgroups start with {} of their lanes empty", percent(*idle_share))
        }
        Fault::SmallWorkgroups { invocations, start_ns } => {
            format!(
                "workgroups of {} end as fast as the device starts them, one in {} ns",
                count(*invocations),
                rough(*start_ns)
            )
        }
        _ => evidence_of_cost(fault),
    }
}

fn evidence_of_cost(fault: &Fault) -> String {
    match fault {
        Fault::ContendedAtomics { location, on_one_place } => {
            format!("{} atomics at {} queue for the same 32 bytes", count(*on_one_place), place(location))
        }
        Fault::ContendedSharedAtomics { location, ways } => {
            format!("{} lanes of a subgroup queue for one word of shared memory at {}", rough(*ways), place(location))
        }
        Fault::ManyAtomics { location, count: atomics } => {
            format!("{} does {} atomics", place(location), count(*atomics))
        }
        Fault::ManyBarriers { location, each } => {
            format!(
                "each invocation passes {}, most often at {}",
                counted(each.round().max(1.0) as u64, "barrier"),
                place(location)
            )
        }
        Fault::WaitAtBarrier { location, imbalance } => format!(
            "a workgroup waits at a barrier for the subgroup that runs {}, which does {} times its share",
            place(location),
            rough(*imbalance)
        ),
        Fault::IndexedArray { location, spill_bytes } => {
            let size = spill_bytes.map_or(String::new(), |bytes| format!(" ({bytes} bytes for each invocation)"));
            format!("{} indexes an array at run time, which puts it in memory{size}", place(location))
        }
        Fault::SpilledRegisters { spill_bytes } => {
            format!("the driver keeps {spill_bytes} bytes of each invocation's values in memory, for want of registers")
        }
        Fault::Dispatches { count, each_ms } if *count <= 1.0 => {
            format!("an empty dispatch takes {}", duration(*each_ms))
        }
        Fault::Dispatches { count: dispatches, each_ms } => {
            format!("there are {} dispatches, and an empty one takes {}", count(*dispatches), duration(*each_ms))
        }
        Fault::BriefWorkgroups { count: groups, start_ns } => {
            format!("there are {} workgroups, and starting one takes {} ns", count(*groups), rough(*start_ns))
        }
        _ => String::new(),
    }
}

fn remedy(fault: &Fault) -> &'static str {
    match fault {
        Fault::Uncoalesced { .. } => {
            "giving neighbouring lanes neighbouring addresses, through shared memory if need be,"
        }
        Fault::BankConflicts { .. } => "padding the rows, or an odd stride between lanes,",
        Fault::Divergence { .. } => "grouping the work so that a subgroup's lanes go the same way",
        Fault::TriangleEdges { .. } => "larger triangles",
        Fault::LoadChain { .. } => "several chains in each invocation, or addresses that need no load,",
        Fault::ArithmeticChain { .. } => "several independent chains in each invocation",
        Fault::FewWorkgroups { .. } => "splitting the work over more workgroups",
        Fault::UnevenCores { .. } => "more and smaller workgroups, or as many for each core,",
        Fault::FewResident(Occupancy { limit: Limit::Registers, .. }) => "fewer live values in each invocation",
        Fault::FewResident(Occupancy { limit: Limit::SharedMemory, .. }) => "less shared memory for each invocation",
        Fault::FewResident(Occupancy { limit: Limit::Invocations, .. }) => "a workgroup size that divides a core's",
        Fault::FewResident(_) | Fault::SmallWorkgroups { .. } => "larger workgroups",
        Fault::PartlyFilled { .. } => "a workgroup whose size, best its x size, is a multiple of the subgroup size",
        Fault::ContendedAtomics { .. } => "combining them within each workgroup first",
        Fault::ContendedSharedAtomics { .. } => "combining them in each invocation or subgroup first",
        Fault::ManyAtomics { .. } => "combining them first, or giving each result one owner,",
        Fault::ManyBarriers { .. } => "subgroup operations in their place, or more work between them,",
        Fault::WaitAtBarrier { .. } => "sharing that work among all subgroups, or smaller workgroups,",
        Fault::IndexedArray { .. } => "constant indices, or a copy in shared memory,",
        Fault::SpilledRegisters { .. } => "fewer live values in each invocation",
        Fault::Dispatches { .. } => "fewer and larger dispatches",
        Fault::BriefWorkgroups { .. } => "fewer workgroups that each do more",
    }
}

fn busy(resource: &Resource) -> String {
    match resource {
        Resource::Arithmetic { unit: Some(unit), .. } => format!("the {} units are busy", unit.name()),
        Resource::Arithmetic { unit: None, .. } => "the cores are issuing instructions".into(),
        Resource::Memory { level: Level::Host, .. } => "the bus to the host's memory is busy".into(),
        Resource::Memory { level: level @ (Level::Memory | Level::Shared), .. } => format!("{level} is busy"),
        Resource::Memory { level, .. } => format!("the {level} is busy"),
    }
}

fn way_past(resource: &Resource) -> &'static str {
    match resource {
        Resource::Arithmetic { .. } => "less arithmetic, or a cheaper kind",
        Resource::Memory { level: Level::Host, .. } => "the data in device memory",
        Resource::Memory { level: Level::Memory, .. } => "fewer bytes: narrower types, or passes that are fused",
        Resource::Memory { level: Level::LastCache, .. } => "fewer bytes, or more reuse within a workgroup",
        Resource::Memory { .. } => "more reuse in registers",
    }
}
