//! The typed contents of buffers and images: filling, comparing, files.

mod compare;
mod file;
mod hashed;
pub mod scalar;

use crate::data::scalar::Scalar;
use crate::expr::{Elements, PerElement, Value};
use crate::support::digest::{Digest, random};
use crate::support::encoding::{Encode, Encoder, stable_digest};
use crate::support::error::Result;
pub use compare::{Comparison, Expectation, Tally};
pub use file::{DataFile, npy_header, png};
use rayon::prelude::*;
use std::sync::Arc;

/// Elements that one task handles.
const TASK: usize = 1 << 14;

#[derive(Clone, Debug)]
pub enum Fill {
    Constant(u64),
    PerElement(PerElement),
    /// From `low` up to, but without, `low + width`.
    RandomFloats {
        seed: u64,
        low: f64,
        width: f64,
    },
    RandomIntegers {
        seed: u64,
        low: i128,
        choices: u128,
    },
    File(Arc<DataFile>),
    Bytes(Arc<Vec<u8>>),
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
            _ => (bits >> 32 == bits & 0xffff_ffff).then_some(bits as u32),
        }
    }

    fn bits(&self, index: u64) -> Result<u64> {
        let scalar = self.scalar;
        match &self.fill {
            Fill::Constant(bits) => Ok(*bits),
            Fill::PerElement(expr) => scalar.encode(&expr.at(index)?).map_err(|error| expr.blame(error, index)),
            Fill::RandomFloats { seed, low, width } => {
                // No more random bits than the type holds, so that rounding cannot reach the upper end.
                let kept = match scalar {
                    Scalar::Bf16 => 8,
                    Scalar::F16 => 11,
                    Scalar::F32 => 24,
                    _ => 53,
                };
                let share = (random(*seed, index) >> (64 - kept)) as i64 as f64 / (1i64 << kept) as f64;
                Ok(scalar.float_bits(low + width * share))
            }
            Fill::RandomIntegers { seed, low, choices } => {
                Ok((low + ((u128::from(random(*seed, index)) * choices) >> 64) as i128) as u64)
            }
            Fill::File(file) => {
                let stored = file.scalar.unwrap_or(scalar);
                let value = stored.load(&file.whole()?[index as usize * stored.size()..]);
                scalar
                    .encode(&value)
                    .map_err(|error| error.context(format_args!("element {index} of {}", file.path.display())))
            }
            Fill::Bytes(bytes) => scalar.encode(&scalar.load(&bytes[index as usize * scalar.size()..])),
        }
    }

    /// Writes the contents from byte `offset` on.
    pub fn write(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let size = self.scalar.size();
        match &self.fill {
            Fill::File(file) if file.scalar.is_none_or(|stored| stored == self.scalar) => {
                return file.read_at(offset, out);
            }
            Fill::Bytes(bytes) => {
                out.copy_from_slice(&bytes[offset as usize..][..out.len()]);
                return Ok(());
            }
            _ => {}
        }
        let failure = out.par_chunks_mut(TASK * size).enumerate().find_map_first(|(task, part)| {
            let indices = offset / size as u64 + (task * TASK) as u64..;
            let mut elements = part.chunks_exact_mut(size).zip(indices);
            elements
                .try_for_each(|(element, index)| self.bits(index).map(|bits| self.scalar.store(bits, element)))
                .err()
        });
        failure.map_or(Ok(()), Err)
    }

    pub fn into_value(self) -> Value {
        Value::Buffer(Arc::new(self))
    }
}

impl Elements for Contents {
    fn count(&self) -> u64 {
        self.count
    }

    fn get(&self, index: u64) -> Result<Value> {
        match &self.fill {
            Fill::Bytes(bytes) => Ok(self.scalar.load(&bytes[index as usize * self.scalar.size()..])),
            _ => self.bits(index).map(|bits| self.scalar.decode(bits)),
        }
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
        };
    }
}
