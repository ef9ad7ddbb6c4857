//! The headers of NumPy's `.npy` files.

use crate::data::scalar::Scalar;
use crate::support::error::{Result, without_panic};
use crate::support::text::joined;
use std::error::Error;
use std::io::Read;
use strum::IntoEnumIterator;

/// What a file of version 1.0 starts with.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The format pads a header, so that the elements start at a multiple of this.
const HEADER_ALIGNMENT: usize = 64;

/// The elements that follow a header.
pub struct Array {
    pub scalar: Scalar,
    pub bytes: u64,
}

/// Leaves `file` at the first element.
pub fn read_header(file: &mut impl Read) -> Result<Array, Box<dyn Error>> {
    let header = without_panic(|| npyz::NpyHeader::from_reader(file)).ok_or("its header is damaged")??;
    // A single byte has no order, and a boolean is stored as one.
    let descr = header.dtype().descr().replace('\'', "").replace('|', "<").replace("b1", "u1");
    let Some(scalar) = Scalar::iter().find(|scalar| *scalar != Scalar::Bf16 && descr_of(*scalar) == descr) else {
        return Err(format!("its type is {descr}; save little-endian integers or floats").into());
    };
    let long_axes = header.shape().iter().filter(|size| **size > 1).count();
    if header.order() == npyz::Order::Fortran && long_axes > 1 {
        return Err("it is in Fortran order; save numpy.ascontiguousarray(array)".into());
    }
    let bytes = header.shape().iter().copied().fold(scalar.size() as u64, u64::saturating_mul);
    Ok(Array { scalar, bytes })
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
            let array = read_header(&mut unread).unwrap();
            assert_eq!((array.scalar, array.bytes), (scalar, 15 * scalar.size() as u64));
            assert!(unread.is_empty());
        }
    }
}
