//! Charges each value once, as seldom as a compiler can make it run, to the line that asks for it most often.

use super::frequency::Frequencies;
use super::price::Price;
use super::program::{Code, Id, Line, Mention, OUTSIDE, Program};
use super::selection::Selection;
use rspirv::spirv::Op;
use std::collections::BTreeMap;

/// Compilers put about so many rounds of an innermost loop into one, which share their counting and their addresses.
const ROUNDS_TOGETHER: f64 = 4.0;

/// The mention of a value that runs most often, even when it is hoisted.
#[derive(Clone, Copy)]
pub struct Home {
    pub mention: Mention,
    pub runs: f64,
}

/// None for a value that takes no instruction.
pub fn homes(program: &Program, frequencies: &Frequencies) -> Vec<Option<Home>> {
    let mut homes: Vec<Option<Home>> = vec![None; program.values.len()];
    for &mention in &program.mentions {
        let mut runs = frequencies.at(mention.place);
        let mut scope = program.places[mention.place].scope;
        while scope > program.facts(mention.value).scope {
            runs = runs.min(frequencies.entries(&program.loops[scope]));
            scope = program.loops[scope].parent;
        }
        if homes[mention.value].is_none_or(|home| runs > home.runs) {
            homes[mention.value] = Some(Home { mention, runs });
        }
    }
    homes
}

/// What the whole run takes on each line of each block that ran.
pub fn by_line(program: &Program, selection: &Selection, frequencies: &Frequencies) -> BTreeMap<(usize, Line), Price> {
    let homes = homes(program, frequencies);
    let counting = counting(program);
    let live = selection.live();
    // How often each value is used. One that only a rare branch uses can be moved into it.
    let mut demand = vec![0.0; homes.len()];
    for &id in &live {
        if matches!(program.value(id).code, Code::Effect(_) | Code::Branch) {
            demand[id] = f64::INFINITY;
        }
        if let Some(next) = program.next(id) {
            demand[id] = f64::INFINITY;
            demand[next] = f64::INFINITY;
        }
    }
    let mut lines: BTreeMap<_, Price> = BTreeMap::new();
    for &id in live.iter().rev() {
        let runs = homes[id].map_or(demand[id], |home| home.runs.min(demand[id]));
        for &input in program.operands(id) {
            demand[input] += runs;
        }
        let mention = match homes[id] {
            Some(home) if runs > 0.0 => home.mention,
            _ => continue,
        };
        let mut price = Price::of(program, id, selection.role(id));
        if counting[id] {
            price.other /= ROUNDS_TOGETHER;
        }
        lines.entry((program.places[mention.place].block, mention.line)).or_default().add(&price, runs);
    }
    lines
}

/// Which values follow evenly from the counter of an innermost loop: its steps, its test and the addresses.
fn counting(program: &Program) -> Vec<bool> {
    let mut is_partly_unrolled: Vec<bool> = program.loops.iter().map(|each| !each.must_stay).collect();
    for each in &program.loops {
        is_partly_unrolled[each.parent] = false;
    }
    let mut counting: Vec<bool> = Vec::new();
    for (id, (value, facts)) in program.values.iter().enumerate() {
        let follows = |input: &Id| counting[*input] || program.facts(*input).scope != facts.scope;
        counting.push(match value.code {
            _ if facts.scope == OUTSIDE || !is_partly_unrolled[facts.scope] => false,
            Code::Carried => program.is_counter(id),
            Code::Branch => counting[value.inputs[0]],
            Code::Address | Code::Apply(Op::IAdd | Op::ISub | Op::IMul) => value.inputs.iter().all(follows),
            _ => value.number.bits == 1 && value.inputs.iter().all(follows),
        });
    }
    counting
}
