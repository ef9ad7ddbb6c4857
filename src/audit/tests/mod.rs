//! Audits hand-made counts.

mod lanes;
mod occupancy;
mod roofline;
mod verdicts;

use crate::device::ceilings::{Ceiling, Ceilings};
use crate::device::{Cores, Device};
use crate::measure::tests::saved;
use crate::shader::Location;
use crate::shader::instrument::{Block, Visits};
use crate::shader::{Mix, Operation};

const WIDTH: f64 = 32.0;

fn mix_of(amounts: &[(Operation, f64)]) -> Mix {
    let mut mix = Mix::default();
    for (operation, amount) in amounts {
        mix[*operation] = *amount;
    }
    mix
}

/// A rate of 1 is 10^6 in a millisecond.
fn ceilings() -> Ceilings {
    saved(&[
        (Ceiling::Fp16, 2000.0),
        (Ceiling::Fp32, 1000.0),
        (Ceiling::Fp64, 20.0),
        (Ceiling::Int32, 500.0),
        (Ceiling::Int8Dot, 4000.0),
        (Ceiling::Transcendental, 125.0),
        (Ceiling::MatrixFp16, 8000.0),
        (Ceiling::MatrixInt8, 16000.0),
        (Ceiling::Upload, 10.0),
        (Ceiling::MemoryRead, 100.0),
        (Ceiling::MemoryWrite, 50.0),
        (Ceiling::LastCacheRead, 400.0),
        (Ceiling::FirstCacheRead, 1600.0),
        (Ceiling::SharedRead, 3200.0),
    ])
}

fn hopper() -> Device {
    let cores = Some(Cores { count: 132, resident_invocations: 2048, ..Cores::default() });
    Device { vendor: "nvidia".into(), device_id: 0x2330, max_shared_bytes: 49152, cores, ..Device::default() }
}

fn at(line: u32) -> Location {
    Location { file: "shaders/k.comp".into(), line }
}

/// A block on one line, which does `flops` and goes on to `successors`.
fn block(line: u32, flops: f64, successors: &[usize]) -> Block {
    let lines = vec![(Some(at(line)), mix_of(&[(Operation::Fp32, flops)]))];
    Block { lines, successors: successors.into(), ..Block::default() }
}

/// `subgroups` entered, with a mean of `lanes` each.
fn entered(subgroups: f64, lanes: f64) -> Visits {
    Visits { subgroups, lanes: subgroups * lanes, busiest: subgroups }
}

/// `if (…)` on line 1, a body on line 2, and the end on line 3.
fn branch() -> Vec<Block> {
    vec![Block { merge: Some(2), ..block(1, 0.0, &[1, 2]) }, block(2, 100.0, &[2]), block(3, 0.0, &[])]
}
