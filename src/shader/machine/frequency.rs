//! Shares out the visits of each block among its places.

use super::program::{Join, Loop, Program};

/// How often control gets to each place.
pub struct Frequencies(Vec<f64>);

/// The work of finding them. A place's share is in step with how often its call is made.
struct Sharing<'a> {
    program: &'a Program,
    counts: &'a [f64],
    /// The places of each block.
    places: Vec<Vec<usize>>,
    /// For each block, the sum of the calls of its places.
    calls: Vec<Option<f64>>,
}

impl Sharing<'_> {
    /// The recursion goes from a function to its callers, so it is no deeper than the calls are.
    fn frequency(&mut self, place: usize) -> f64 {
        let block = self.program.places[place].block;
        let Some(&count) = self.counts.get(block) else { return 0.0 };
        let all_calls = match self.calls[block] {
            Some(sum) => sum,
            None => std::mem::take(&mut self.places[block]).into_iter().map(|other| self.calls_of(other)).sum(),
        };
        self.calls[block] = Some(all_calls);
        if all_calls > 0.0 { count * self.calls_of(place) / all_calls } else { 0.0 }
    }

    fn calls_of(&mut self, place: usize) -> f64 {
        self.program.places[place].caller.map_or(1.0, |caller| self.frequency(caller))
    }
}

impl Frequencies {
    /// `counts` are the visits of each block.
    pub fn new(program: &Program, counts: &[f64]) -> Self {
        let mut places = vec![Vec::new(); counts.len()];
        for (position, place) in program.places.iter().enumerate() {
            if let Some(places) = places.get_mut(place.block) {
                places.push(position);
            }
        }
        let mut sharing = Sharing { program, counts, places, calls: vec![None; counts.len()] };
        Self((0..program.places.len()).map(|place| sharing.frequency(place)).collect())
    }

    pub fn at(&self, place: usize) -> f64 {
        self.0[place]
    }

    /// How often a loop is started.
    pub fn entries(&self, of: &Loop) -> f64 {
        of.before.iter().map(|place| self.at(*place)).sum()
    }

    /// The share of the arrivals that comes by each way. Conditional branches have what the others leave.
    pub fn shares(&self, join: &Join) -> Vec<f64> {
        let sum_of = |is_conditional: bool| -> f64 {
            join.ways.iter().filter(|way| way.is_conditional == is_conditional).map(|way| self.at(way.from)).sum()
        };
        let (certain, tested) = (sum_of(false), sum_of(true));
        let rest = (self.at(join.place) - certain).clamp(0.0, tested);
        let mut shares = Vec::new();
        for way in &join.ways {
            let taken = if way.is_conditional { ratio(rest, tested) } else { 1.0 };
            shares.push(ratio(self.at(way.from) * taken, certain + rest));
        }
        shares
    }
}

/// 0 where there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
