//! What a [`Scalar`] does with one element, for many at once. The type is matched once, outside each loop.

use super::scalar::Scalar::{self, *};
use crate::expr::{Column, Numbers, map_all};
use half::{bf16, f16};

fn load<const SIZE: usize>(bytes: &[u8], indices: &[i64]) -> Vec<u64> {
    let (elements, _) = bytes.as_chunks::<SIZE>();
    let bits_at = |index: &i64| {
        let mut bits = [0; 8];
        bits[..SIZE].copy_from_slice(&elements[*index as usize]);
        u64::from_le_bytes(bits)
    };
    indices.iter().map(bits_at).collect()
}

fn store<const SIZE: usize>(bits: &[u64], bytes: &mut [u8]) {
    let (elements, _) = bytes.as_chunks_mut::<SIZE>();
    for (element, bits) in elements.iter_mut().zip(bits) {
        element.copy_from_slice(&bits.to_le_bytes()[..SIZE]);
    }
}

impl Scalar {
    /// The bits of the elements of `bytes` at `indices`.
    pub(super) fn load_all(self, bytes: &[u8], indices: &[i64]) -> Vec<u64> {
        match self.size() {
            1 => load::<1>(bytes, indices),
            2 => load::<2>(bytes, indices),
            4 => load::<4>(bytes, indices),
            _ => load::<8>(bytes, indices),
        }
    }

    pub(super) fn store_all(self, bits: &[u64], bytes: &mut [u8]) {
        match self.size() {
            1 => store::<1>(bits, bytes),
            2 => store::<2>(bits, bytes),
            4 => store::<4>(bits, bytes),
            _ => store::<8>(bits, bytes),
        }
    }

    pub(super) fn float_bits_of_all(self, floats: impl Iterator<Item = f64>) -> Vec<u64> {
        match self {
            F32 => floats.map(|float| F32.float_bits(float)).collect(),
            _ => floats.map(|float| self.float_bits(float)).collect(),
        }
    }

    /// None if [`Self::encode`] refuses a value.
    pub(super) fn encode_all(self, values: &Column) -> Option<Vec<u64>> {
        if self.is_float() {
            let floats = values.floats()?;
            let largest = self.largest_float();
            if floats.iter().all(|float| float.abs() <= largest) {
                return Some(self.float_bits_of_all(floats.iter().copied()));
            }
        } else if let Some(integers) = values.integers() {
            let (least, most) = self.range();
            let fitting = least as i64..=i64::try_from(most).unwrap_or(i64::MAX);
            return map_all(&integers, |integer| fitting.contains(&integer).then_some(integer as u64));
        }
        (0..values.lanes()).map(|lane| self.encode(&values.get(lane)).ok()).collect()
    }

    fn largest_float(self) -> f64 {
        match self {
            F16 => f16::MAX.into(),
            Bf16 => bf16::MAX.into(),
            F32 => f32::MAX.into(),
            _ => f64::MAX,
        }
    }

    /// None if an integer is past `i64`.
    pub(super) fn decode_all(self, bits: &[u64]) -> Option<Numbers> {
        let unused = 64 - 8 * self.size();
        let each = bits.iter().copied();
        Some(match self {
            F16 => Numbers::Floats(each.map(|bits| f16::from_bits(bits as u16).into()).collect()),
            Bf16 => Numbers::Floats(each.map(|bits| bf16::from_bits(bits as u16).into()).collect()),
            F32 => Numbers::Floats(each.map(|bits| f32::from_bits(bits as u32).into()).collect()),
            F64 => Numbers::Floats(each.map(f64::from_bits).collect()),
            U64 => Numbers::Integers(map_all(bits, |bits| i64::try_from(bits).ok())?),
            U8 | U16 | U32 => Numbers::Integers(each.map(|bits| (bits << unused >> unused) as i64).collect()),
            I8 | I16 | I32 | I64 => Numbers::Integers(each.map(|bits| (bits << unused) as i64 >> unused).collect()),
        })
    }

    /// The values of the elements of `bytes` at `indices`.
    pub(super) fn column(self, bytes: &[u8], indices: &[i64]) -> Column {
        let bits = self.load_all(bytes, indices);
        match self.decode_all(&bits) {
            Some(numbers) => numbers.into(),
            None => Column::Values(bits.iter().map(|bits| self.decode(*bits)).collect()),
        }
    }
}
