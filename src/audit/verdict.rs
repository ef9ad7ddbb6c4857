//! What an audit says: the lines of its verdict, and a row's notes.

use super::cause::{Diagnosis, Fault, WayOn};
use super::occupancy::Occupancy;
use super::phrases::{percent, short_name};
use super::profile::Fork;
use super::roofline::Roof;
use crate::experiment::WorkKind;
use crate::protocol::{NO_LINES_NOTE, NOT_COUNTED_NOTE};
use crate::shader::Location;
use crate::support::text::{counted, readable};
use std::fmt;

/// What an audit adds to a row's `notes`.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    Miscounted {
        kind: WorkKind,
        declared: f64,
        counted: f64,
    },
    NoLines,
    AsWritten,
    UnknownOccupancy,
    UnknownSharedMemory,
    SmallDispatch {
        groups: u128,
        at_once: u64,
    },
    NotCounted {
        reason: String,
    },
    NotTraced {
        reason: String,
    },
    WeighedTogether,
    /// What a compiler says that it has added to the source.
    Added(String),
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
            Self::AsWritten => {
                out.write_str("the code is too intricate to follow, so the roofs see its work as written")
            }
            Self::NoLines => out.write_str(NO_LINES_NOTE),
            Self::UnknownOccupancy => out.write_str("occupancy is unknown: the device does not describe its cores"),
            Self::UnknownSharedMemory => out.write_str(
                "occupancy is unknown: the driver does not say how much shared memory a core has on the compute queue",
            ),
            Self::SmallDispatch { groups, at_once } => write!(
                out,
                "the dispatch is too small to fill the device: {}, where {at_once} fit at once",
                counted(*groups as u64, "workgroup")
            ),
            Self::NotCounted { reason } => write!(out, "{NOT_COUNTED_NOTE}: {reason}"),
            Self::NotTraced { reason } => write!(out, "addresses are not traced in full: {reason}"),
            Self::WeighedTogether => out.write_str(
                "the passes have no times of their own, so a fault of one may be given the time of others: audit each \
                 alone, with `timed = false` on the rest",
            ),
            Self::Added(note) => out.write_str(note),
        }
    }
}

/// One line of a verdict. Shares are from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Cause(Diagnosis),
    NextCause(Fault),
    WayOn(WayOn),
    /// That of a section which is not the longest.
    OtherSection(Diagnosis),
    NearestRoof(Roof),
    PartlyFilled {
        idle_share: f64,
    },
    IdlestLine {
        location: Location,
        lane_use: f64,
        work_share: f64,
    },
    Diverges {
        fork: Fork,
        idle_share: f64,
    },
    LowOccupancy(Occupancy),
    Note(Note),
    Warning(Note),
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cause(diagnosis) => diagnosis.fmt(out),
            Self::OtherSection(diagnosis) => write!(out, "also {diagnosis}"),
            Self::NextCause(fault) => write!(out, "close behind is {fault}"),
            Self::WayOn(way) => write!(out, "to try next: {way}"),
            Self::NearestRoof(roof @ Roof { part, ceiling, share }) => {
                let unit = part.unit();
                write!(
                    out,
                    "it reaches {} of its nearest roof, {} {unit} ({part})",
                    percent(*share),
                    readable(*ceiling)
                )?;
                if !roof.exceeded_ceilings().is_empty() {
                    out.write_str(", so the driver spares it some of the counted work, or that ceiling is low")?;
                }
                Ok(())
            }
            Self::PartlyFilled { idle_share } => write!(
                out,
                "subgroups start partly filled, which idles {} of the lanes: make the workgroup, best its x size, a multiple of the \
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
                write!(out, "{fork} diverges, which idles {} of all lane time", percent(*idle_share))
            }
            Self::LowOccupancy(Occupancy { percent, groups_per_core, limit }) => {
                write!(
                    out,
                    "occupancy is {percent:.0}%: {} a core, limited by {limit}",
                    if *groups_per_core == 1.0 {
                        "1 workgroup".into()
                    } else {
                        format!("{groups_per_core} workgroups")
                    }
                )
            }
            Self::Note(note) => note.fmt(out),
            Self::Warning(note) => write!(out, "warning: {note}"),
        }
    }
}
