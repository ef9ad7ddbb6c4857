//! The longest path of true data dependences through one run. Too short is safe; too long would be wrong advice.
//!
//! Where ways meet, a value takes the mean of their chains. A loop lengthens a chain in each round only by a path that
//! leads from a variable back to itself, and no chain goes through memory or through an index that is not constant.

use super::frequency::{Frequencies, ratio};
use super::price::Price;
use super::program::{Code, Detail, Id, Line, Program, Space};
use super::selection::Selection;
use super::span::{Link, Span};
use super::tally::homes;
use crate::shader::location::Location;
use crate::shader::mix::Operation;
use rspirv::spirv::Op;
use std::collections::HashMap;
use std::ops::Range;

/// In values that are gone through. Past this, loops are taken to have no more recurrences, and to make one round.
const MOST_EFFORT: usize = 8 << 20;
/// A way that is taken more seldom than this is the rounding of one that never is.
const NEVER: f64 = 1e-9;

/// How long the result of each kind of instruction takes, in any one unit.
#[derive(Clone, Copy, Debug)]
pub struct Latencies {
    pub arithmetic: f64,
    pub transcendental: f64,
    pub buffer_load: f64,
    pub shared_load: f64,
}

/// The machine instructions on a chain, each of which waits for the one before.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    pub arithmetic: f64,
    pub transcendentals: f64,
    /// With loads from images, and atomics whose result is used.
    pub buffer_loads: f64,
    pub shared_loads: f64,
    /// The line that holds most of its time.
    pub location: Option<Location>,
}

impl Chain {
    pub(super) fn new(span: &Span, location: Option<Location>) -> Self {
        Self {
            arithmetic: span.links[Link::Arithmetic],
            transcendentals: span.links[Link::Transcendental],
            buffer_loads: span.links[Link::BufferLoad],
            shared_loads: span.links[Link::SharedLoad],
            location,
        }
    }
}

impl Latencies {
    fn of(&self, link: Link) -> f64 {
        match link {
            Link::Arithmetic => self.arithmetic,
            Link::Transcendental => self.transcendental,
            Link::BufferLoad => self.buffer_load,
            Link::SharedLoad => self.shared_load,
        }
    }
}

/// A live value, as a chain sees it.
struct Step {
    id: Id,
    /// None if it takes no time.
    link: Option<Link>,
    line: Line,
    /// How often it runs for each run of the entry point.
    runs: f64,
}

/// A loop, by the positions of its steps.
#[derive(Clone)]
struct Rounds {
    carried: Range<usize>,
    body: Range<usize>,
    /// How often it gets to its back edge each time that it is started,
    count: f64,
    /// and how often it is then left from its top.
    left_at_top: f64,
}

struct Search<'a> {
    program: &'a Program,
    frequencies: &'a Frequencies,
    latencies: &'a Latencies,
    steps: Vec<Step>,
    /// By the position of their first step.
    loops: HashMap<usize, Rounds>,
    /// What a round adds to a carried value's chain.
    rates: HashMap<Id, Span>,
    /// The chain that ends in each value. While a rate is sought, none for those that do not come from its variable.
    spans: Vec<Option<Span>>,
    is_seeking_rate: bool,
    effort: usize,
}

pub fn longest(program: &Program, selection: &Selection, frequencies: &Frequencies, latencies: &Latencies) -> Span {
    let homes = homes(program, frequencies);
    let mut steps = Vec::new();
    for id in selection.live() {
        let (line, runs) = homes[id].map_or((None, 0.0), |home| (home.mention.line, home.runs));
        steps.push(Step { id, link: link_of(program, selection, id), line, runs: ratio(runs, frequencies.at(0)) });
    }
    let spans = vec![None; program.values.len()];
    let (loops, rates) = (HashMap::new(), HashMap::new());
    let mut search =
        Search { program, frequencies, latencies, steps, loops, rates, spans, is_seeking_rate: true, effort: 0 };
    search.find_rates();
    search.is_seeking_rate = false;
    search.effort = 0;
    search.go_through(0..search.steps.len());
    let mut longest = Span::default();
    for step in &search.steps {
        if matches!(program.value(step.id).code, Code::Effect(_) | Code::Branch)
            && let Some(span) = search.latest(program.operands(step.id))
            && span.time * step.runs.min(1.0) > longest.time
        {
            longest = Span::default().towards(&span, step.runs.min(1.0));
        }
    }
    longest
}

fn link_of(program: &Program, selection: &Selection, id: Id) -> Option<Link> {
    let role = selection.role(id);
    match program.value(id).code {
        Code::Load(Space::Buffer) | Code::Effect(Space::Buffer) => Some(Link::BufferLoad),
        Code::Load(Space::Shared(_)) | Code::Effect(Space::Shared(_)) => Some(Link::SharedLoad),
        // A load can add its own base, and a packing or a change of width may be only a way to read a register.
        Code::Address | Code::Branch | Code::Opaque(Op::Bitcast) | Code::Apply(Op::UConvert | Op::SConvert) => None,
        _ => {
            let price = Price::of(program, id, role);
            if price.instructions[Operation::Transcendental] > 0.0 {
                return Some(Link::Transcendental);
            }
            (price.other + price.arithmetic_instructions() > 0.0).then_some(Link::Arithmetic)
        }
    }
}

impl Search<'_> {
    /// Inner loops come first, as the rates of the outer ones include theirs.
    fn find_rates(&mut self) {
        let (program, frequencies) = (self.program, self.frequencies);
        for (scope, each) in program.loops.iter().enumerate().rev() {
            let [start, end] =
                [each.values.start, each.values.end].map(|id| self.steps.partition_point(|step| step.id < id));
            let is_carried =
                |step: &&Step| program.value(step.id).code == Code::Carried && program.facts(step.id).scope == scope;
            let body = start + self.steps[start..end].iter().take_while(is_carried).count()..end;
            let entries = frequencies.entries(each);
            let Some(latch) = each.latch else { continue };
            if body.start == start {
                continue;
            }
            let latches = frequencies.at(latch);
            let left_at_top = ratio(frequencies.at(each.header) - latches, entries).clamp(0.0, 1.0);
            let rounds = Rounds { carried: start..body.start, body, count: ratio(latches, entries), left_at_top };
            for position in rounds.carried.clone() {
                self.find_rate(self.steps[position].id, &rounds);
            }
            self.loops.insert(start, rounds);
        }
    }

    fn find_rate(&mut self, carried: Id, rounds: &Rounds) {
        let Some(next) = self.program.next(carried) else { return };
        if self.program.is_counter(carried) || self.effort > MOST_EFFORT {
            return;
        }
        self.spans[carried] = Some(Span::default());
        self.go_through(rounds.body.clone());
        if let Some(rate) = self.spans[next] {
            self.rates.insert(carried, rate);
        }
        for step in &self.steps[rounds.carried.start..rounds.body.end] {
            self.spans[step.id] = None;
        }
    }

    fn go_through(&mut self, mut positions: Range<usize>) {
        self.effort += positions.len();
        while let Some(position) = positions.next() {
            let id = self.steps[position].id;
            if self.program.value(id).code == Code::Carried
                && let Some(rounds) = self.loops.get(&position).cloned()
            {
                positions.start = rounds.body.end;
                self.go_round(&rounds);
            } else {
                self.spans[id] = self.span_of(&self.steps[position]);
            }
        }
    }

    /// Goes through the first round and the last, and leaves the values as they are after that.
    fn go_round(&mut self, rounds: &Rounds) {
        for step in &self.steps[rounds.carried.clone()] {
            self.spans[step.id] = self.span_of(step);
        }
        self.go_through(rounds.body.clone());
        if rounds.count > 1.0 && self.effort <= MOST_EFFORT {
            self.advance(rounds, rounds.count - 1.0);
            self.go_through(rounds.body.clone());
        }
        self.advance(rounds, rounds.count.min(1.0) * rounds.left_at_top);
    }

    /// Takes the carried values `count` rounds on from the one that was just gone through.
    fn advance(&mut self, rounds: &Rounds, count: f64) {
        let mut advanced = Vec::new();
        for &Step { id, .. } in &self.steps[rounds.carried.clone()] {
            let Some(next) = self.program.next(id) else { continue };
            if self.program.is_counter(id) {
                continue;
            }
            let span = match (self.spans[id], self.spans[next]) {
                _ if count <= NEVER => continue,
                (_, Some(mut span)) if count >= 1.0 - NEVER => {
                    span.add(&self.rates.get(&id).copied().unwrap_or_default(), (count - 1.0).max(0.0));
                    Some(span)
                }
                (Some(before), Some(after)) => Some(before.towards(&after, count)),
                _ => None,
            };
            advanced.push((id, span));
        }
        for (id, span) in advanced {
            self.spans[id] = span;
        }
    }

    fn span_of(&self, step: &Step) -> Option<Span> {
        let inputs = self.program.operands(step.id);
        let mut span = match (self.program.value(step.id).code, &self.program.facts(step.id).detail) {
            // What follows a branch waits for no data.
            (Code::Branch, _) => self.latest(&[])?,
            (Code::Carried | Code::Indexed, _) => self.latest(&inputs[..1])?,
            (_, Detail::Choice(join)) => {
                let mut mean = Span::default();
                let mut is_reached = false;
                for (input, share) in
                    inputs.iter().zip(self.frequencies.shares(join)).filter(|(_, share)| *share > NEVER)
                {
                    // A variable that one way starts afresh has no recurrence.
                    mean.add(&self.latest(&[*input])?, share);
                    is_reached = true;
                }
                if is_reached { mean } else { self.latest(&[])? }
            }
            _ => self.latest(inputs)?,
        };
        if let Some(link) = step.link {
            span.extend(link, 1.0, self.latencies.of(link), step.line);
        }
        Some(span)
    }

    /// The longest of the chains that end in these values.
    fn latest(&self, inputs: &[Id]) -> Option<Span> {
        let mut latest: Option<&Span> = None;
        for span in inputs.iter().filter_map(|input| self.spans[*input].as_ref()) {
            if latest.is_none_or(|latest| span.time > latest.time) {
                latest = Some(span);
            }
        }
        latest.copied().or((!self.is_seeking_rate).then(Span::default))
    }
}
