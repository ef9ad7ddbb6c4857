//! The buffer through which a guarded shader reports, and the code that writes to it.
//!
//! It holds an entry for loads and one for stores: the count of invocations at fault, and the record of the first to
//! finish. A word that says whether a loop was ended follows, and then the spans of the job's buffers and
//! the sizes of those that a driver cannot be asked for.
//!
//! A record is four words: its number, two for the index or the
//! address, and the length or the buffer that this was held against. Until it finishes, an invocation keeps its first
//! record in a variable, which takes no branch and so leaves the shader's loops as easy to unroll as they were.

use super::proof::Given;
use super::{Check, Checks, Test};
use crate::shader::instrument::accesses::{Extent, Length};
use crate::shader::instrument::rewriter::{Built, Rewriter, WordBuffer};
use rspirv::spirv::Word;
use std::collections::HashMap;

const RECORD_WORDS: u32 = 4;
const ENTRY_WORDS: u32 = 1 + RECORD_WORDS;
const ENDLESS_WORD: u32 = 2 * ENTRY_WORDS;
/// Where the spans start. Each is a start and a size, of two words.
pub const FIRST_SPAN_WORD: u32 = ENDLESS_WORD + 1;
/// How many rounds of loops an invocation may make after its first load out of bounds.
pub const MOST_ROUNDS_ASTRAY: u32 = 1 << 16;
const SPAN_WORDS: u32 = 4;
/// In the record of an address: the pointer that it was reached from is in no buffer.
pub const NO_BUFFER: u32 = u32::MAX;

/// How an access went out of bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Excess {
    Element {
        index: i128,
        length: u32,
    },
    Descriptor {
        index: i128,
        length: u32,
    },
    /// `from` is the position of the span that the pointer started in.
    Address {
        address: u64,
        from: Option<usize>,
    },
}

/// One access that was out of bounds.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub check: usize,
    /// The position in an array of descriptors; else 0.
    pub descriptor: usize,
    pub excess: Excess,
    /// How many invocations went out of bounds in this way, there or elsewhere.
    pub invocations: u32,
}

/// What a run found.
#[derive(Default)]
pub struct Report {
    pub load: Option<Fault>,
    pub store: Option<Fault>,
    /// Whether a loop went on for so long after a load out of bounds that it was ended.
    pub is_endless: bool,
}

impl Checks {
    /// What the report buffer holds before a run.
    pub fn blank_report(&self, given: &Given) -> Vec<u8> {
        let mut bytes = vec![0; FIRST_SPAN_WORD as usize * size_of::<u32>()];
        for span in given.buffers {
            bytes.extend(span.start.to_le_bytes());
            bytes.extend(span.bytes.to_le_bytes());
        }
        for binding in self.listed_bindings.keys() {
            for size in given.bound_bytes.get(binding).into_iter().flatten() {
                bytes.extend((*size as u32).to_le_bytes());
            }
        }
        bytes
    }

    /// The word at which the sizes of each listed binding start, after so many spans.
    pub(super) fn size_words(&self, buffers: usize) -> HashMap<(u32, u32), u32> {
        let mut next = FIRST_SPAN_WORD + buffers as u32 * SPAN_WORDS;
        let mut words = HashMap::new();
        for (binding, count) in &self.listed_bindings {
            words.insert(*binding, next);
            next += count;
        }
        words
    }

    /// The number in the records of a check. The position in an array of descriptors is added to it; 0 is no fault.
    pub(super) fn record_number(&self, check: usize) -> u32 {
        (check as u32 + 1).wrapping_mul(self.most_descriptors)
    }

    /// Reads the report buffer after a run.
    pub fn report(&self, buffer: &[u8]) -> Report {
        let words: Vec<u32> = buffer.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let is_endless = words.get(ENDLESS_WORD as usize).is_some_and(|word| *word != 0);
        match words.as_chunks().0 {
            [load, store, ..] => Report { load: self.fault(*load), store: self.fault(*store), is_endless },
            _ => Report::default(),
        }
    }

    fn fault(&self, [invocations, number, low, high, length]: [u32; ENTRY_WORDS as usize]) -> Option<Fault> {
        let check = (number / self.most_descriptors).checked_sub(1)? as usize;
        let Check { access, test } = *self.checks.get(check)?;
        let access = &self.accesses[access];
        let bits = u64::from(high) << u32::BITS | u64::from(low);
        let (integer, is_descriptor) = match (test, access.extent) {
            (Test::Index(step) | Test::TileEnd(step), _) => {
                let step = &access.pointer.steps[step];
                (Some(step.index), matches!(step.length, Length::Descriptors(_)))
            }
            (Test::Texel, Extent::Texel { index, .. }) => (Some(index), false),
            _ => (None, false),
        };
        let index = match integer.map(|integer| integer.scalar) {
            Some(scalar) if scalar.is_signed() && scalar.size() == size_of::<i64>() => (bits as i64).into(),
            Some(scalar) if scalar.is_signed() => (low as i32).into(),
            _ => bits.into(),
        };
        let excess = match integer {
            Some(_) if is_descriptor => Excess::Descriptor { index, length },
            Some(_) => Excess::Element { index, length },
            None if length == NO_BUFFER => Excess::Address { address: bits, from: None },
            None => Excess::Address { address: bits, from: Some(length as usize) },
        };
        Some(Fault { check, descriptor: (number % self.most_descriptors) as usize, excess, invocations })
    }
}

/// Writes the code that keeps records and hands them in.
pub struct Recorder {
    buffer: WordBuffer,
    pub boolean: Word,
    pub record_type: Word,
    four_booleans: Word,
    /// The variables with an invocation's first record of each kind.
    pub load: Word,
    pub store: Word,
    /// The variable that counts the rounds of loops since the first load out of bounds.
    pub rounds_astray: Word,
}

impl Recorder {
    pub fn new(rewriter: &mut Rewriter, binding: u32) -> Self {
        let boolean = rewriter.code.type_bool();
        let record_type = rewriter.vector(rewriter.uint, RECORD_WORDS);
        Self {
            buffer: rewriter.add_buffer(binding),
            boolean,
            record_type,
            four_booleans: rewriter.vector(boolean, RECORD_WORDS),
            load: rewriter.add_private(record_type),
            store: rewriter.add_private(record_type),
            rounds_astray: rewriter.add_private(rewriter.uint),
        }
    }

    /// Whether a record stands for no fault.
    pub fn is_blank(&self, rewriter: &mut Rewriter, record: Word) -> Built<Word> {
        let zero = rewriter.constant(0);
        let number = rewriter.code.composite_extract(rewriter.uint, None, record, [0])?;
        rewriter.code.i_equal(self.boolean, None, number, zero)
    }

    /// Puts `record` into `variable`, unless all `is_well` or that holds one already.
    pub fn note(&self, rewriter: &mut Rewriter, variable: Word, is_well: Word, record: Word) -> Built<()> {
        let earlier = rewriter.code.load(self.record_type, None, variable, None, [])?;
        let is_first = self.is_blank(rewriter, earlier)?;
        let code = &mut rewriter.code;
        let is_fault = code.logical_not(self.boolean, None, is_well)?;
        let replaces = code.logical_and(self.boolean, None, is_fault, is_first)?;
        let replaces = code.composite_construct(self.four_booleans, None, [replaces; RECORD_WORDS as usize])?;
        let kept = code.select(self.record_type, None, replaces, record, earlier)?;
        code.store(variable, kept, None, [])
    }

    /// Adds `void hand_in()`, for an invocation to call as it ends.
    pub fn add_hand_in(&self, rewriter: &mut Rewriter) -> Built<Word> {
        rewriter.add_procedure(|rewriter| {
            for (variable, entry) in [(self.load, 0), (self.store, ENTRY_WORDS)] {
                let record = rewriter.code.load(self.record_type, None, variable, None, [])?;
                let is_blank = self.is_blank(rewriter, record)?;
                let is_fault = rewriter.code.logical_not(self.boolean, None, is_blank)?;
                rewriter.when(is_fault, |rewriter| self.write_entry(rewriter, entry, record))?;
            }
            let most = rewriter.constant(MOST_ROUNDS_ASTRAY);
            let rounds = rewriter.code.load(rewriter.uint, None, self.rounds_astray, None, [])?;
            let is_endless = rewriter.code.u_greater_than(self.boolean, None, rounds, most)?;
            rewriter.when(is_endless, |rewriter| self.write_word(rewriter, ENDLESS_WORD, most))
        })
    }

    pub fn read_word(&self, rewriter: &mut Rewriter, position: u32) -> Built<Word> {
        let index = rewriter.constant(position);
        self.read_word_at(rewriter, index)
    }

    /// `index` is a value of the shader's.
    pub fn read_word_at(&self, rewriter: &mut Rewriter, index: Word) -> Built<Word> {
        let pointer = rewriter.pointer_to(&self.buffer, index)?;
        rewriter.code.load(rewriter.uint, None, pointer, None, [])
    }

    fn write_word(&self, rewriter: &mut Rewriter, position: u32, value: Word) -> Built<()> {
        let index = rewriter.constant(position);
        let pointer = rewriter.pointer_to(&self.buffer, index)?;
        rewriter.code.store(pointer, value, None, [])
    }

    fn write_entry(&self, rewriter: &mut Rewriter, entry: u32, record: Word) -> Built<()> {
        let zero = rewriter.constant(0);
        let one = rewriter.constant(1);
        let count = rewriter.constant(entry);
        let earlier = rewriter.atomic_add(&self.buffer, count, one)?;
        let is_first = rewriter.code.i_equal(self.boolean, None, earlier, zero)?;
        rewriter.when(is_first, |rewriter| {
            for position in 0..RECORD_WORDS {
                let value = rewriter.code.composite_extract(rewriter.uint, None, record, [position])?;
                self.write_word(rewriter, entry + 1 + position, value)?;
            }
            Ok(())
        })
    }
}
