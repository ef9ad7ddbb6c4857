//! What an audit says: the lines of its verdict, and a row's notes.

use super::occupancy::Occupancy;
use super::profile::Fork;
use super::roofline::{Bound, Roof, share_of};
use crate::experiment::WorkKind;
use crate::protocol::{NO_LINES_NOTE, NOT_COUNTED_NOTE};
use crate::shader::Location;
use crate::support::text::{duration, readable};
use std::fmt;
use std::path::Path;

/// A point is above its roof, by more than noise, from this share on.
const ABOVE_ROOF: f64 = 1.05;
/// Below this share of an arithmetic roof, there is something to gain with the same arithmetic.
const NEAR_ROOF: f64 = 0.8;

/// What an audit adds to a row's `notes`.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    Miscounted { kind: WorkKind, declared: f64, counted: f64 },
    NoLines,
    UnknownOccupancy,
    SmallDispatch { groups: u128, at_once: u64 },
    NotCounted { reason: String },
    NotTraced { reason: String },
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Miscounted { kind, declared, counted } => {
                write!(
                    out,
                    "`{}` declares {}, but {} were counted",
                    kind.key(),
                    readable(*declared),
                    readable(*counted)
                )
            }
            Self::NoLines => out.write_str(NO_LINES_NOTE),
            Self::UnknownOccupancy => out.write_str("occupancy is unknown: the device does not describe its cores"),
            Self::SmallDispatch { groups, at_once } => write!(
                out,
                "the dispatch is too small to fill the device: {groups} workgroups, where {at_once} fit at once"
            ),
            Self::NotCounted { reason } => write!(out, "{NOT_COUNTED_NOTE}: {reason}"),
            Self::NotTraced { reason } => write!(out, "addresses are not traced in full: {reason}"),
        }
    }
}

/// One line of a verdict. Shares are from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Bound { bound: Bound, roof: Option<Roof>, floor_ms: f64 },
    PartlyFilled { idle_share: f64 },
    IdlestLine { location: Location, lane_use: f64, work_share: f64 },
    Diverges { fork: Fork, idle_share: f64 },
    LowOccupancy(Occupancy),
    Note(Note),
    Warning(Note),
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bound { bound, roof, floor_ms } => out.write_str(&explain_bound(*bound, *roof, *floor_ms)),
            Self::PartlyFilled { idle_share } => write!(
                out,
                "subgroups start partly filled, which idles {} of the lanes: make the workgroup a multiple of the \
                 subgroup size",
                percent(*idle_share)
            ),
            Self::IdlestLine { location, lane_use, work_share } => write!(
                out,
                "{} runs with {} of its lanes, and holds {} of the work",
                short_name(location),
                percent(*lane_use),
                percent(*work_share)
            ),
            Self::Diverges { fork, idle_share } => {
                write!(out, "the {}", fork.construct)?;
                if let Some(location) = &fork.location {
                    write!(out, " at {}", short_name(location))?;
                }
                write!(out, " diverges, which idles {} of all lane time", percent(*idle_share))
            }
            Self::LowOccupancy(Occupancy { percent, groups_per_core, limit }) => {
                write!(out, "occupancy is {percent:.0}%: {groups_per_core} workgroups a core, limited by {limit}")
            }
            Self::Note(note) => note.fmt(out),
            Self::Warning(note) => write!(out, "warning: {note}"),
        }
    }
}

fn explain_bound(bound: Bound, roof: Option<Roof>, floor_ms: f64) -> String {
    let advice = match bound {
        Bound::Overhead => {
            let floor = duration(floor_ms);
            return format!("{bound}-bound: an empty dispatch takes {floor}; give each dispatch more to do");
        }
        Bound::Latency => "it waits on dependent loads, chains, atomics or barriers; more independent work is free",
        _ if share_of(roof) > ABOVE_ROOF => {
            "above the roof, so the driver or the caches spare it some of the counted work"
        }
        Bound::Memory => "more arithmetic is free",
        Bound::Compute if share_of(roof) < NEAR_ROOF => {
            "the rest goes to idle lanes, dependent chains, or operations that are no multiply-adds"
        }
        Bound::Compute => "only less arithmetic, or a cheaper kind, makes it faster",
    };
    let reached = match roof {
        Some(Roof { part, ceiling, share }) => {
            format!("at {} of this device's {} {} ({part})", percent(share), readable(ceiling), part.unit())
        }
        None => "with no roof to compare with".into(),
    };
    format!("{bound}-bound, {reached}: {advice}")
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The file without its folder, and the line.
fn short_name(location: &Location) -> String {
    let file = Path::new(&*location.file).file_name().unwrap_or_default();
    format!("{}:{}", file.display(), location.line)
}
