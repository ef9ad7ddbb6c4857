//! NumPy's `.npy` files.

use super::decoding::{damaged, zeroed};
use crate::data::scalar::Scalar;
use crate::support::error::{Error, Result};
use crate::support::text::joined;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::io::Read;
use strum::IntoEnumIterator;

/// What a file of version 1.0 starts with.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The format pads a header, so that the elements start at a multiple of this.
const HEADER_ALIGNMENT: usize = 64;
/// All that version 1.0 allows. Only an array of records needs more.
const LONGEST_HEADER: u32 = u16::MAX as u32;
/// The dictionary, the shape and a unit of time open one each. Only records need more.
const MOST_BRACKETS: usize = 3;
/// How many elements are read at a time to be put in order.
const ELEMENTS_PER_READ: usize = 1 << 16;

/// An array's components, little-endian and in C order. A complex number is two of them.
pub struct Elements {
    pub scalar: Scalar,
    pub bytes: u64,
    pub location: Location,
}

impl Elements {
    pub fn in_memory(scalar: Scalar, bytes: Vec<u8>) -> Self {
        Self { scalar, bytes: bytes.len() as u64, location: Location::Memory(bytes) }
    }
}

/// Where elements are to be had.
pub enum Location {
    /// In the file as they are needed, from this byte on.
    File(u64),
    Memory(Vec<u8>),
}

/// How an array is stored.
struct Layout {
    scalar: Scalar,
    element_bytes: usize,
    is_big_endian: bool,
    /// The axes from the one that varies fastest in the file. One long axis stands for an array in C order.
    axes: Vec<Axis>,
}

struct Axis {
    length: u64,
    /// The distance in elements between its neighbours, in C order.
    stride: u64,
}

/// Reads a `.npy` file of `length` bytes. If it lies unpacked at `start` of a file, the elements may be left there.
pub fn read(file: &mut impl Read, length: u64, start: Option<u64>) -> Result<Elements> {
    let header = header_bytes(file)?;
    let layout = Layout::of(&header)?;
    let bytes = layout.axes.iter().map(|axis| axis.length).fold(layout.element_bytes as u64, u64::saturating_mul);
    if bytes > length.saturating_sub(header.len() as u64) {
        return Err("it is shorter than its header says".into());
    }
    let location = match start {
        Some(start) if !layout.is_big_endian && layout.axes.len() == 1 => Location::File(start + header.len() as u64),
        _ => Location::Memory(layout.load(file, bytes)?),
    };
    Ok(Elements { scalar: layout.scalar, bytes, location })
}

/// Everything before the elements. npyz would allocate any length that a file claims, and recurse to any depth.
fn header_bytes(file: &mut impl Read) -> Result<Vec<u8>> {
    let mut header = Vec::new();
    let version = match append(file, MAGIC.len(), &mut header)? {
        [0x93, b'N', b'U', b'M', b'P', b'Y', major, _] => *major,
        _ => return Err(Error::invalid("it is no NumPy file").help("write it with numpy.save, or name it .raw")),
    };
    let length_bytes = if version == 1 { size_of::<u16>() } else { size_of::<u32>() };
    let mut length = [0; size_of::<u32>()];
    length[..length_bytes].copy_from_slice(append(file, length_bytes, &mut header)?);
    let length = u32::from_le_bytes(length);
    if length > LONGEST_HEADER {
        return Err("its header is too long for an array of numbers".into());
    }
    let dictionary = append(file, length as usize, &mut header)?;
    if dictionary.iter().filter(|byte| b"{([".contains(byte)).count() > MOST_BRACKETS {
        return Err(records());
    }
    Ok(header)
}

/// Reads `count` more bytes of a header, and gives them.
fn append<'a>(file: &mut impl Read, count: usize, header: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    if file.take(count as u64).read_to_end(header).map_err(damaged)? < count {
        return Err("its header is cut short".into());
    }
    Ok(&header[header.len() - count..])
}

fn records() -> Error {
    Error::invalid("it holds records, not numbers")
        .help("save one field, or all of them as array.view(numpy.uint8) for their bytes")
}

impl Layout {
    fn of(header: &[u8]) -> Result<Self> {
        let header = NpyHeader::from_reader(header).map_err(|cause| damaged(cause).context("its header is damaged"))?;
        let DType::Plain(element) = header.dtype() else { return Err(records()) };
        let (letter, components) = match element.type_char() {
            TypeChar::Bool => ("u", 1),
            TypeChar::Complex => ("f", 2),
            other => (other.to_str(), 1),
        };
        let descr = format!("<{letter}{}", element.size_field() / components);
        let Some(scalar) = Scalar::iter().find(|scalar| *scalar != Scalar::Bf16 && descr_of(*scalar) == descr) else {
            let what = match element.type_char() {
                TypeChar::Object => "Python objects",
                TypeChar::ByteStr | TypeChar::UnicodeStr => "strings",
                TypeChar::DateTime | TypeChar::TimeDelta => "times",
                _ => "a type that no buffer has",
            };
            let error = Error::invalid(format!("it holds {what} ({element})"));
            return Err(error.help("save integers or floats of up to 64 bits, as in array.astype(numpy.float32)"));
        };
        Ok(Self {
            scalar,
            element_bytes: scalar.size() * components as usize,
            is_big_endian: element.endianness() == Endianness::Big,
            axes: axes_of(header.shape(), header.order()),
        })
    }

    /// Each piece of the file goes straight to its place, so that the array is in memory once.
    fn load(&self, file: &mut impl Read, bytes: u64) -> Result<Vec<u8>> {
        let mut ordered = zeroed(bytes)?;
        let piece_bytes = ELEMENTS_PER_READ * self.element_bytes;
        if self.axes.len() == 1 {
            for piece in ordered.chunks_mut(piece_bytes) {
                self.read_piece(file, piece)?;
            }
            return Ok(ordered);
        }
        let mut piece = vec![0; piece_bytes];
        let mut indices = vec![0; self.axes.len()];
        let mut place = 0;
        for start in (0..ordered.len()).step_by(piece_bytes) {
            piece.truncate(ordered.len() - start);
            self.read_piece(file, &mut piece)?;
            for element in piece.chunks_exact(self.element_bytes) {
                ordered[place as usize * element.len()..][..element.len()].copy_from_slice(element);
                place = self.next_place(place, &mut indices);
            }
        }
        Ok(ordered)
    }

    fn read_piece(&self, file: &mut impl Read, piece: &mut [u8]) -> Result<()> {
        file.read_exact(piece).map_err(damaged)?;
        if self.is_big_endian {
            for component in piece.chunks_exact_mut(self.scalar.size()) {
                component.reverse();
            }
        }
        Ok(())
    }

    /// Steps `indices` to the file's next element, and gives its place in C order.
    fn next_place(&self, mut place: u64, indices: &mut [u64]) -> u64 {
        for (index, axis) in indices.iter_mut().zip(&self.axes) {
            if *index + 1 < axis.length {
                *index += 1;
                return place + axis.stride;
            }
            place -= *index * axis.stride;
            *index = 0;
        }
        place
    }
}

fn axes_of(shape: &[u64], order: Order) -> Vec<Axis> {
    let mut axes = Vec::new();
    let mut stride: u64 = 1;
    for &length in shape.iter().rev().filter(|length| **length != 1) {
        axes.push(Axis { length, stride });
        stride = stride.saturating_mul(length);
    }
    if order == Order::C || axes.len() < 2 {
        return vec![Axis { length: stride, stride: 1 }];
    }
    axes.reverse();
    axes
}

/// NumPy's name for a type, as in `<f4`.
fn descr_of(scalar: Scalar) -> String {
    let letter = if scalar.is_float() {
        'f'
    } else if scalar.is_signed() {
        'i'
    } else {
        'u'
    };
    format!("<{letter}{}", scalar.size())
}

/// The start of a `.npy` file. npyz writes only from typed values, and outputs are streamed as bytes.
pub fn npy_header(scalar: Scalar, shape: &[u64]) -> Vec<u8> {
    let shape = joined(shape, ", ");
    let dictionary = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({shape},), }}", descr_of(scalar));
    let prefix_bytes = MAGIC.len() + size_of::<u16>();
    let total_bytes = (prefix_bytes + dictionary.len() + "\n".len()).next_multiple_of(HEADER_ALIGNMENT);
    let mut header = MAGIC.to_vec();
    header.extend(((total_bytes - prefix_bytes) as u16).to_le_bytes());
    header.extend(dictionary.as_bytes());
    header.resize(total_bytes - 1, b' ');
    header.push(b'\n');
    header
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_header_is_read_back() {
        for scalar in Scalar::iter().filter(|scalar| *scalar != Scalar::Bf16) {
            let header = npy_header(scalar, &[3, 5]);
            assert!(header.len().is_multiple_of(HEADER_ALIGNMENT));
            let mut unread = header.as_slice();
            let array = read(&mut unread, u64::MAX, Some(0)).unwrap();
            assert_eq!((array.scalar, array.bytes), (scalar, 15 * scalar.size() as u64));
            assert!(unread.is_empty());
        }
    }
}
