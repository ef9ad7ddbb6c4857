//! The code of each test.

use super::Test;
use super::addresses::{AddressTable, Placed};
use super::proof::Home;
use super::report::Recorder;
use crate::shader::instrument::accesses::{Access, Extent, Integer, Length, Listing, Origin, Pointer, Step};
use crate::shader::instrument::rewriter::{Built, Rewriter};
use rspirv::dr;
use rspirv::spirv::{Capability, Decoration, Word};
use std::collections::HashMap;

/// A test that the copy makes.
pub struct OpenTest {
    pub test: Test,
    /// That of its records.
    pub number: u32,
    /// See [`super::Need`].
    pub spare_bytes: u64,
    pub home: Home,
}

/// Whether a test holds, and the record that says how it failed.
pub struct Verdict {
    pub holds: Word,
    pub record: Word,
}

/// An integer as two words; one of 32 bits or fewer has no second.
#[derive(Clone, Copy)]
struct Words {
    low: Word,
    high: Option<Word>,
}

/// Writes the tests of accesses.
pub struct Tester<'a> {
    pub listing: &'a Listing<'a>,
    pub recorder: Recorder,
    /// None unless an address is to be tested.
    pub table: Option<AddressTable>,
    /// Where in the report buffer the sizes of the listed buffers are, by set and binding.
    pub size_words: HashMap<(u32, u32), u32>,
    /// For each parameter that is a pointer, the variable in which its caller leaves the record of its indices.
    pub inherited: HashMap<Word, Word>,
}

impl Tester<'_> {
    /// `indices` are the pointer's. A test of one replaces it with one that is in range, for the later tests and for
    /// the access itself.
    pub fn test(
        &mut self,
        rewriter: &mut Rewriter,
        access: &Access,
        open: &OpenTest,
        indices: &mut [Word],
    ) -> Built<Verdict> {
        let pointer = &access.pointer;
        let test = open.test;
        let mut number = rewriter.constant(open.number);
        if let Some(step) = pointer.descriptor_step()
            && test != Test::Index(0)
        {
            let descriptor = words_of(rewriter, Integer { id: indices[step.position], ..step.index }, self.listing)?;
            number = rewriter.code.i_add(rewriter.uint, None, number, descriptor.low)?;
        }
        match (test, access.extent) {
            (Test::Inherited, _) => {
                let variable = self.variable_of(rewriter, pointer.root);
                let record = rewriter.code.load(self.recorder.record_type, None, variable, None, [])?;
                Ok(Verdict { holds: self.recorder.is_blank(rewriter, record)?, record })
            }
            (Test::Index(step), _) => {
                let mut length = self.length_of(rewriter, pointer, &pointer.steps[step], indices)?;
                if open.spare_bytes > 0 {
                    length = self.with_partial_element(rewriter, pointer, step, length, open.spare_bytes)?;
                }
                self.test_index(rewriter, pointer, &pointer.steps[step], number, length, indices)
            }
            (Test::TileEnd(step), Extent::Tile { lines, line_bytes, stride }) => {
                let step = &pointer.steps[step];
                let first = words_of(rewriter, step.index, self.listing)?;
                let last_line = self.last_line(rewriter, lines, stride)?;
                let rest = rewriter.constant(line_bytes.div_ceil(step.stride.max(1)).saturating_sub(1) as u32);
                let reach = rewriter.code.i_add(rewriter.uint, None, last_line, rest)?;
                let last = Words { low: rewriter.code.i_add(rewriter.uint, None, first.low, reach)?, high: first.high };
                let length = self.length_of(rewriter, pointer, step, indices)?;
                self.compare(rewriter, number, last, length)
            }
            (Test::Texel, Extent::Texel { index, image, image_type }) => {
                rewriter.require(Capability::ImageQuery);
                let image = match image {
                    Some(image) => image,
                    None => {
                        let variable = self.rebuilt(rewriter, pointer, indices)?;
                        rewriter.code.load(image_type, None, variable, None, [])?
                    }
                };
                let length = rewriter.code.image_query_size(rewriter.uint, None, image)?;
                let index = words_of(rewriter, index, self.listing)?;
                self.compare(rewriter, number, index, length)
            }
            _ => self.test_address(rewriter, access, open.home, number),
        }
    }

    pub fn variable_of(&mut self, rewriter: &mut Rewriter, parameter: Word) -> Word {
        *self.inherited.entry(parameter).or_insert_with(|| rewriter.add_private(self.recorder.record_type))
    }

    /// The pointer with other indices.
    pub fn rebuilt(&self, rewriter: &mut Rewriter, pointer: &Pointer, indices: &[Word]) -> Built<Word> {
        if indices == pointer.indices {
            return Ok(pointer.id);
        }
        let rebuilt = rewriter.code.access_chain(pointer.ty, None, pointer.root, indices.iter().copied())?;
        keep_non_uniform(rewriter, pointer, rebuilt);
        Ok(rebuilt)
    }

    fn test_index(
        &self,
        rewriter: &mut Rewriter,
        pointer: &Pointer,
        step: &Step,
        number: Word,
        length: Word,
        indices: &mut [Word],
    ) -> Built<Verdict> {
        let index = words_of(rewriter, step.index, self.listing)?;
        let verdict = self.compare(rewriter, number, index, length)?;
        let zero = rewriter.constant(0);
        indices[step.position] = rewriter.code.select(rewriter.uint, None, verdict.holds, index.low, zero)?;
        if matches!(step.length, Length::Descriptors(_)) {
            keep_non_uniform(rewriter, pointer, indices[step.position]);
        }
        Ok(verdict)
    }

    /// A negative index is a very large one here.
    fn compare(&self, rewriter: &mut Rewriter, number: Word, index: Words, length: Word) -> Built<Verdict> {
        let Recorder { boolean, record_type, .. } = self.recorder;
        let zero = rewriter.constant(0);
        let code = &mut rewriter.code;
        let mut holds = code.u_less_than(boolean, None, index.low, length)?;
        if let Some(high) = index.high {
            let is_small = code.i_equal(boolean, None, high, zero)?;
            holds = code.logical_and(boolean, None, holds, is_small)?;
        }
        let record =
            code.composite_construct(record_type, None, [number, index.low, index.high.unwrap_or(zero), length])?;
        Ok(Verdict { holds, record })
    }

    /// The shader asks for a buffer's length, so that one copy serves buffers of any size.
    fn length_of(&self, rewriter: &mut Rewriter, pointer: &Pointer, step: &Step, indices: &[Word]) -> Built<Word> {
        match step.length {
            Length::Fixed(length) | Length::Descriptors(Some(length)) => {
                Ok(rewriter.constant(length.try_into().unwrap_or(u32::MAX)))
            }
            Length::RestOfBuffer { block, member, offset } => {
                if let Some(bytes) = self.listed_size(rewriter, pointer, indices)? {
                    let offset = rewriter.constant(offset as u32);
                    let stride = rewriter.constant(step.stride as u32);
                    let rest = rewriter.code.i_sub(rewriter.uint, None, bytes, offset)?;
                    return rewriter.code.u_div(rewriter.uint, None, rest, stride);
                }
                let mut buffer = pointer.root;
                if let Some(descriptor) = pointer.descriptor_step() {
                    let ty = rewriter.code.type_pointer(None, pointer.class, block);
                    buffer = rewriter.code.access_chain(ty, None, pointer.root, [indices[descriptor.position]])?;
                    keep_non_uniform(rewriter, pointer, buffer);
                }
                rewriter.code.array_length(rewriter.uint, None, buffer, member)
            }
            Length::Descriptors(None) | Length::Open => Ok(rewriter.constant(u32::MAX)),
        }
    }

    /// The bytes of a buffer, where the host lists them. Asked for the length of one in an array, a driver may give that
    /// of another lane's choice.
    fn listed_size(&self, rewriter: &mut Rewriter, pointer: &Pointer, indices: &[Word]) -> Built<Option<Word>> {
        let Origin::Binding { set, binding } = pointer.origin else { return Ok(None) };
        let Some(&first) = self.size_words.get(&(set, binding)) else { return Ok(None) };
        let mut index = rewriter.constant(first);
        if let Some(step) = pointer.descriptor_step() {
            let chosen = words_of(rewriter, Integer { id: indices[step.position], ..step.index }, self.listing)?;
            index = rewriter.code.i_add(rewriter.uint, None, index, chosen.low)?;
        }
        self.recorder.read_word_at(rewriter, index).map(Some)
    }

    /// One more than `length`, if what the pointer chooses within an element ends within `spare_bytes` of its start.
    fn with_partial_element(
        &self,
        rewriter: &mut Rewriter,
        pointer: &Pointer,
        step: usize,
        length: Word,
        spare_bytes: u64,
    ) -> Built<Word> {
        let Length::RestOfBuffer { offset, .. } = pointer.steps[step].length else { return Ok(length) };
        let uint = rewriter.uint;
        let mut end = rewriter.constant((pointer.offset - offset).saturating_add(pointer.bytes) as u32);
        for inner in &pointer.steps[step + 1..] {
            let index = words_of(rewriter, inner.index, self.listing)?;
            let stride = rewriter.constant(inner.stride as u32);
            let skipped = rewriter.code.i_mul(uint, None, index.low, stride)?;
            end = rewriter.code.i_add(uint, None, end, skipped)?;
        }
        let spare_bytes = rewriter.constant(spare_bytes as u32);
        let one = rewriter.constant(1);
        let fits = rewriter.code.u_less_than_equal(self.recorder.boolean, None, end, spare_bytes)?;
        let longer = rewriter.code.i_add(uint, None, length, one)?;
        rewriter.code.select(uint, None, fits, longer, length)
    }

    /// How many pointees after its first line a cooperative matrix's last line starts.
    fn last_line(&self, rewriter: &mut Rewriter, lines: u32, stride: Integer) -> Built<Word> {
        let stride = words_of(rewriter, stride, self.listing)?;
        let gaps = rewriter.constant(lines.saturating_sub(1));
        rewriter.code.i_mul(rewriter.uint, None, stride.low, gaps)
    }

    fn test_address(&self, rewriter: &mut Rewriter, access: &Access, home: Home, number: Word) -> Built<Verdict> {
        let pointer = &access.pointer;
        let Some(table) = &self.table else { return Err(dr::Error::FunctionNotFound) };
        let mut bytes = rewriter.constant(pointer.bytes.try_into().unwrap_or(u32::MAX));
        if let Extent::Tile { lines, line_bytes, stride } = access.extent {
            let last_line = self.last_line(rewriter, lines, stride)?;
            let line_bytes = rewriter.constant(line_bytes as u32);
            let before = rewriter.code.i_mul(rewriter.uint, None, last_line, bytes)?;
            bytes = rewriter.code.i_add(rewriter.uint, None, before, line_bytes)?;
        }
        let bytes = rewriter.code.u_convert(table.ulong, None, bytes)?;
        let address = rewriter.code.convert_ptr_to_u(table.ulong, None, pointer.id)?;
        let Placed { is_inside, from } = if let Home::Span(position) = home {
            table.place_in(rewriter, position, address, bytes)?
        } else {
            let base = table.base_of(rewriter, pointer.root, self.listing)?;
            table.place(rewriter, base, address, bytes)?
        };
        let [low, high] = halves(rewriter, address)?;
        let record = rewriter.code.composite_construct(self.recorder.record_type, None, [number, low, high, from])?;
        Ok(Verdict { holds: is_inside, record })
    }
}

/// An index that a test has replaced is a `uint`, whatever it was before.
fn words_of(rewriter: &mut Rewriter, integer: Integer, listing: &Listing) -> Built<Words> {
    let Integer { id, scalar } = integer;
    let uint = rewriter.uint;
    let low = match (scalar.size(), scalar.is_signed()) {
        _ if listing.definition(id).is_none() => id,
        (8, _) => {
            let [low, high] = halves(rewriter, id)?;
            return Ok(Words { low, high: Some(high) });
        }
        (4, false) => id,
        (4, true) => rewriter.code.bitcast(uint, None, id)?,
        (_, false) => rewriter.code.u_convert(uint, None, id)?,
        (_, true) => rewriter.code.s_convert(uint, None, id)?,
    };
    Ok(Words { low, high: None })
}

fn halves(rewriter: &mut Rewriter, long: Word) -> Built<[Word; 2]> {
    let uint = rewriter.uint;
    let pair_type = rewriter.vector(uint, 2);
    let pair = rewriter.code.bitcast(pair_type, None, long)?;
    Ok([
        rewriter.code.composite_extract(uint, None, pair, [0])?,
        rewriter.code.composite_extract(uint, None, pair, [1])?,
    ])
}

/// What stands in for a choice of descriptor must say too that it differs between invocations.
fn keep_non_uniform(rewriter: &mut Rewriter, pointer: &Pointer, stand_in: Word) {
    let Some(step) = pointer.descriptor_step() else { return };
    let is_marked = |id: Word| rewriter.globals.has(id, Decoration::NonUniform);
    if is_marked(pointer.id) || is_marked(step.index.id) {
        rewriter.code.decorate(stand_in, Decoration::NonUniform, []);
    }
}
