//! Recipes for what a buffer or an image holds.

use super::file::DataFile;
use super::levels::Levels;
use super::scalar::Scalar;
use super::tally::ELEMENTS_PER_TASK;
use super::texels::packed_floats;
use crate::expr::{BLOCK_ELEMENTS, Column, Elements, Numbers, PerElement, Value, indices_from};
use crate::support::digest::{self, Digest, random};
use crate::support::encoding::{Encode, Encoder, stable_digest};
use crate::support::error::Result;
use rayon::prelude::*;
use std::sync::{Arc, OnceLock};

/// So many bytes are hashed by one core.
const BYTES_PER_HASH: usize = 1 << 20;

/// Where the elements come from.
#[derive(Clone, Debug)]
pub enum Fill {
    /// The bits of every element.
    Constant(u64),
    PerElement(PerElement),
    /// From `low` up to, but without, `low + width`.
    RandomFloats {
        seed: u64,
        low: f64,
        width: f64,
    },
    /// One of the `choices` integers from `low` on.
    RandomIntegers {
        seed: u64,
        low: i128,
        choices: u128,
    },
    File(Arc<DataFile>),
    Bytes(Arc<Vec<u8>>),
    /// Texels of `rg11b10f`, whose three floats are as [`Self::RandomFloats`]. Random bits could be NaN.
    RandomPackedFloats {
        seed: u64,
        low: f64,
        width: f64,
    },
    Mips(Arc<MipChain>),
}

/// An image whose first level has a recipe, and whose others follow from that.
#[derive(Debug)]
pub struct MipChain {
    first: Contents,
    levels: Levels,
    /// The levels from this one on are zeros.
    generated: u32,
    made: OnceLock<Result<Vec<u8>>>,
}

impl MipChain {
    fn whole(&self) -> Result<&[u8]> {
        // Making it takes every core, and a thread that waits for those may be asked for it again, so none waits here.
        if self.made.get().is_none() {
            let _ = self.made.set(self.make());
        }
        self.made.get_or_init(|| self.make()).as_deref().map_err(Clone::clone)
    }

    fn make(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.levels.bytes() as usize];
        self.first.write(0, &mut bytes[..self.first.bytes() as usize])?;
        self.levels.generate(&mut bytes, self.generated);
        Ok(bytes)
    }
}

/// A recipe for contents, from which any part can be made without holding the whole.
#[derive(Clone, Debug)]
pub struct Contents {
    pub scalar: Scalar,
    pub count: u64,
    pub fill: Fill,
}

impl Contents {
    pub fn of_bytes(scalar: Scalar, bytes: Vec<u8>) -> Self {
        Self { scalar, count: (bytes.len() / scalar.size()) as u64, fill: Fill::Bytes(Arc::new(bytes)) }
    }

    /// These contents as the first of `levels`. The next are made from them, and those from `generated` on are zeros.
    pub fn with_mips(self, levels: Levels, generated: u32) -> Self {
        let Self { scalar, .. } = self;
        let count = levels.bytes() / scalar.size() as u64;
        if matches!(self.fill, Fill::Constant(bits) if bits == 0 || generated == levels.count) {
            return Self { count, ..self };
        }
        let chain = MipChain { first: self, levels, generated, made: OnceLock::new() };
        Self { scalar, count, fill: Fill::Mips(Arc::new(chain)) }
    }

    /// The file that they come from, if any.
    pub fn file(&self) -> Option<&DataFile> {
        match &self.fill {
            Fill::File(file) => Some(file),
            Fill::Mips(chain) => chain.first.file(),
            _ => None,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.count.saturating_mul(self.scalar.size() as u64)
    }

    pub fn digest(&self) -> Digest {
        stable_digest(self)
    }

    /// The 32-bit word that the contents repeat, if they do: the device can write that by itself.
    pub fn repeated_word(&self) -> Option<u32> {
        let Fill::Constant(bits) = self.fill else { return None };
        match self.scalar.size() {
            1 => Some(u32::from(bits as u8) * 0x0101_0101),
            2 => Some(u32::from(bits as u16) * 0x0001_0001),
            4 => Some(bits as u32),
            _ if bits >> 32 == bits & 0xffff_ffff => Some(bits as u32),
            _ => None,
        }
    }

    /// The bits of one element.
    fn bits(&self, index: u64) -> Result<u64> {
        let scalar = self.scalar;
        match &self.fill {
            Fill::Constant(bits) => Ok(*bits),
            Fill::PerElement(expr) => scalar.encode(&expr.at(index)?).map_err(|error| expr.blame(error, index)),
            Fill::RandomFloats { seed, low, width } => {
                Ok(scalar.float_bits(low + width * fraction(random(*seed, index), significant_bits(scalar))))
            }
            Fill::RandomIntegers { seed, low, choices } => Ok(choice(random(*seed, index), *low, *choices)),
            Fill::File(file) => {
                let stored = file.scalar.unwrap_or(scalar);
                let value = stored.load(&file.whole()?[index as usize * stored.size()..]);
                scalar
                    .encode(&value)
                    .map_err(|error| error.context(format_args!("element {index} of {}", file.path.display())))
            }
            Fill::Bytes(bytes) => scalar.encode(&scalar.load(&bytes[index as usize * scalar.size()..])),
            Fill::RandomPackedFloats { seed, low, width } => {
                let draw = |component| fraction(random(*seed, 3 * index + component), f32::MANTISSA_DIGITS);
                Ok(packed_floats([0, 1, 2].map(|component| low + width * draw(component))).into())
            }
            Fill::Mips(chain) => Ok(scalar.load_all(chain.whole()?, &[index as i64])[0]),
        }
    }

    /// The bits of the elements at `indices`. None leaves them, and any error, to [`Self::bits`].
    fn bits_of_all(&self, indices: &[i64]) -> Option<Vec<u64>> {
        let scalar = self.scalar;
        match &self.fill {
            Fill::Constant(bits) => Some(vec![*bits; indices.len()]),
            Fill::PerElement(expr) => scalar.encode_all(&expr.block(indices, None).ok()?.values),
            Fill::RandomFloats { seed, low, width } => {
                Some(scalar.float_bits_of_all(random_floats(*seed, *low, *width, scalar, indices)))
            }
            Fill::RandomIntegers { seed, low, choices } => {
                Some(indices.iter().map(|index| choice(random(*seed, *index as u64), *low, *choices)).collect())
            }
            Fill::File(file) => {
                let stored = file.scalar.unwrap_or(scalar);
                let bits = stored.load_all(file.whole().ok()?, indices);
                if stored == scalar { Some(bits) } else { scalar.encode_all(&Column::from(stored.decode_all(&bits)?)) }
            }
            Fill::Bytes(bytes) => Some(scalar.load_all(bytes, indices)),
            Fill::RandomPackedFloats { .. } => None,
            Fill::Mips(chain) => Some(scalar.load_all(chain.whole().ok()?, indices)),
        }
    }

    /// Writes the contents from byte `offset` on.
    pub fn write(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        match &self.fill {
            Fill::File(file) if file.scalar.is_none_or(|stored| stored == self.scalar) => file.read_at(offset, out),
            Fill::Bytes(bytes) => {
                out.copy_from_slice(&bytes[offset as usize..][..out.len()]);
                Ok(())
            }
            Fill::Mips(chain) if offset + out.len() as u64 <= chain.first.bytes() => chain.first.write(offset, out),
            Fill::Mips(chain) => {
                out.copy_from_slice(&chain.whole()?[offset as usize..][..out.len()]);
                Ok(())
            }
            _ => self.compute_in_parallel(offset / self.scalar.size() as u64, out),
        }
    }

    /// Of several failures it gives the first, so that the message is the same on every run.
    fn compute_in_parallel(&self, first: u64, out: &mut [u8]) -> Result<()> {
        let tasks = out.par_chunks_mut(ELEMENTS_PER_TASK * self.scalar.size()).enumerate();
        let failure =
            tasks.find_map_first(|(task, part)| self.compute(first + (task * ELEMENTS_PER_TASK) as u64, part).err());
        match failure {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Writes the elements from number `first` on.
    fn compute(&self, first: u64, out: &mut [u8]) -> Result<()> {
        let size = self.scalar.size();
        for (block, start) in out.chunks_mut(BLOCK_ELEMENTS * size).zip((first..).step_by(BLOCK_ELEMENTS)) {
            let indices = indices_from(start, block.len() / size);
            let bits = match self.bits_of_all(&indices) {
                Some(bits) => bits,
                None => indices.iter().map(|index| self.bits(*index as u64)).collect::<Result<_>>()?,
            };
            self.scalar.store_all(&bits, block);
        }
        Ok(())
    }

    pub fn into_value(self) -> Value {
        Value::Buffer(Arc::new(self))
    }
}

/// Random bits as one of the `choices` integers from `low` on.
fn choice(random_bits: u64, low: i128, choices: u128) -> u64 {
    let offset = (u128::from(random_bits) * choices) >> 64;
    (low + offset as i128) as u64
}

/// Not yet rounded to `scalar`.
fn random_floats(seed: u64, low: f64, width: f64, scalar: Scalar, indices: &[i64]) -> impl Iterator<Item = f64> {
    let bits = significant_bits(scalar);
    // Two short loops overlap their rounds better than one long one does.
    let draws: Vec<u64> = indices.iter().map(|index| random(seed, *index as u64)).collect();
    draws.into_iter().map(move |draw| low + width * fraction(draw, bits))
}

/// A random float has no more random bits than its type holds, so that rounding cannot reach the upper end.
fn significant_bits(scalar: Scalar) -> u32 {
    match scalar {
        Scalar::Bf16 => half::bf16::MANTISSA_DIGITS,
        Scalar::F16 => half::f16::MANTISSA_DIGITS,
        Scalar::F32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    }
}

/// Random bits as a number from 0 up to, but without, 1.
fn fraction(random_bits: u64, significant_bits: u32) -> f64 {
    (random_bits >> (64 - significant_bits)) as i64 as f64 * ((1i64 << significant_bits) as f64).recip()
}

impl Elements for Contents {
    fn count(&self) -> u64 {
        self.count
    }

    fn get(&self, index: u64) -> Result<Value> {
        match &self.fill {
            Fill::Bytes(bytes) => Ok(self.scalar.load(&bytes[index as usize * self.scalar.size()..])),
            _ => Ok(self.scalar.decode(self.bits(index)?)),
        }
    }

    fn identity(&self) -> Digest {
        let Fill::Bytes(bytes) = &self.fill else { return self.digest() };
        let hashes: Vec<Digest> = bytes.par_chunks(BYTES_PER_HASH).map(digest::of_bytes).collect();
        digest::of(&(self.scalar, hashes))
    }

    fn gather(&self, indices: &[i64]) -> Option<Numbers> {
        // The commonest input of all is worth a loop that does not go by way of bits.
        if let (&Fill::RandomFloats { seed, low, width }, Scalar::F32) = (&self.fill, self.scalar) {
            let floats = random_floats(seed, low, width, Scalar::F32, indices);
            return Some(Numbers::Floats(floats.map(|float| f64::from(float as f32)).collect()));
        }
        self.scalar.decode_all(&self.bits_of_all(indices)?)
    }
}

impl Encode for Contents {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.scalar).put(&self.count);
        match &self.fill {
            Fill::Constant(bits) => out.put(&0u8).put(bits),
            Fill::PerElement(expr) => out.put(&1u8).put(expr),
            Fill::RandomFloats { seed, low, width } => out.put(&2u8).put(seed).put(low).put(width),
            Fill::RandomIntegers { seed, low, choices } => out.put(&3u8).put(seed).put(low).put(choices),
            Fill::File(file) => out.put(&4u8).put(&file.digest),
            Fill::Bytes(bytes) => out.put(&5u8).put(bytes.as_slice()),
            Fill::RandomPackedFloats { seed, low, width } => out.put(&6u8).put(seed).put(low).put(width),
            Fill::Mips(chain) => out.put(&7u8).put(&chain.first).put(&chain.levels).put(&chain.generated),
        };
    }
}
