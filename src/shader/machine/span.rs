//! The length of a chain of dependences, and what it is made of.

use super::program::Line;
use enum_map::EnumMap;

/// So many lines of a chain are remembered. One that holds much of it is never the one to be forgotten.
const REMEMBERED_LINES: usize = 4;

/// A kind of instruction, by how long its result takes.
#[derive(Clone, Copy, Debug, PartialEq, enum_map::Enum)]
pub enum Link {
    Arithmetic,
    Transcendental,
    BufferLoad,
    SharedLoad,
}

/// A chain, or a mean of several.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub time: f64,
    pub links: EnumMap<Link, f64>,
    /// The lines that hold most of the time, each with its time.
    lines: [(Line, f64); REMEMBERED_LINES],
}

impl Span {
    /// Lengthens the chain by `count` links that take `latency` each.
    pub fn extend(&mut self, link: Link, count: f64, latency: f64, line: Line) {
        self.time += count * latency;
        self.links[link] += count;
        self.credit(line, count * latency);
    }

    pub fn add(&mut self, other: &Self, times: f64) {
        self.time += other.time * times;
        for (link, count) in other.links {
            self.links[link] += count * times;
        }
        for (line, time) in other.lines {
            self.credit(line, time * times);
        }
    }

    /// So far on the way from this span to `other`.
    pub fn towards(&self, other: &Self, share: f64) -> Self {
        let mut mean = Self::default();
        mean.add(self, 1.0 - share);
        mean.add(other, share);
        mean
    }

    pub fn chief_line(&self) -> Line {
        self.lines.iter().max_by(|one, other| one.1.total_cmp(&other.1))?.0
    }

    fn credit(&mut self, line: Line, time: f64) {
        if let Some(known) = self.lines.iter_mut().find(|known| known.0 == line) {
            known.1 += time;
        } else if let Some(least) = self.lines.iter_mut().min_by(|one, other| one.1.total_cmp(&other.1))
            && least.1 <= time
        {
            *least = (line, time);
        }
    }
}
