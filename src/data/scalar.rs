//! Element types and image formats, and their little-endian bits.

use crate::expr::Value;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
use crate::support::error::{Result, choose};
use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

encode_as_tags!(Scalar { U8 = 0, I8 = 1, U16 = 2, I16 = 3, U32 = 4, I32 = 5, U64 = 6, I64 = 7, F16 = 8, Bf16 = 9, F32 = 10, F64 = 11 });

use Scalar::*;

pub const SCALARS: [(&str, Scalar); 12] = [
    ("u8", U8),
    ("i8", I8),
    ("u16", U16),
    ("i16", I16),
    ("u32", U32),
    ("i32", I32),
    ("u64", U64),
    ("i64", I64),
    ("f16", F16),
    ("bf16", Bf16),
    ("f32", F32),
    ("f64", F64),
];

impl Scalar {
    pub fn named(name: &str) -> Result<Self> {
        choose("type", name, &SCALARS)
    }

    pub fn name(self) -> &'static str {
        SCALARS[self as usize].0
    }

    pub fn size(self) -> usize {
        match self {
            U8 | I8 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | Bf16 | F32 | F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// The least and greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        let values = 1i128 << (8 * self.size());
        if self.is_signed() { (-values / 2, values / 2 - 1) } else { (0, values - 1) }
    }

    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            F16 => f16::from_f64(value).to_bits().into(),
            Bf16 => bf16::from_f64(value).to_bits().into(),
            F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// Refuses a value that the type cannot hold, where a cast would change it in silence.
    pub fn encode(self, value: &Value) -> Result<u64> {
        if self.is_float() {
            let (number, bits) = value.number().map(|number| (number, self.float_bits(number)))?;
            let overflowed = number.is_finite() && !self.decode(bits).number()?.is_finite();
            return if overflowed { Err(format!("{value} is too large for {}", self.name()).into()) } else { Ok(bits) };
        }
        match (value.integer()?, self.range()) {
            (integer, (least, most)) if (least..=most).contains(&integer) => Ok(integer as u64),
            (_, (least, most)) => {
                Err(format!("{value} does not fit {}, which holds {least} to {most}", self.name()).into())
            }
        }
    }

    pub fn decode(self, bits: u64) -> Value {
        let unused = 64 - 8 * self.size();
        match self {
            F16 => Value::Float(f16::from_bits(bits as u16).into()),
            Bf16 => Value::Float(bf16::from_bits(bits as u16).into()),
            F32 => Value::Float(f32::from_bits(bits as u32).into()),
            F64 => Value::Float(f64::from_bits(bits)),
            _ if self.is_signed() => Value::Int(((bits << unused) as i64 >> unused).into()),
            _ => Value::Int((bits << unused >> unused).into()),
        }
    }

    /// The element at the start of `bytes`.
    pub fn load(self, bytes: &[u8]) -> Value {
        self.decode(bytes[..self.size()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// Writes one element. Fixed lengths keep this from becoming a call to `memcpy`.
    pub fn store(self, bits: u64, bytes: &mut [u8]) {
        let bits = bits.to_le_bytes();
        match self.size() {
            1 => bytes[0] = bits[0],
            2 => bytes[..2].copy_from_slice(&bits[..2]),
            4 => bytes[..4].copy_from_slice(&bits[..4]),
            _ => bytes[..8].copy_from_slice(&bits),
        }
    }
}

/// How a shader sees an image's components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampled {
    Float,
    Unsigned,
    Signed,
}

encode_as_tags!(Sampled { Float = 0, Unsigned = 1, Signed = 2 });

impl Sampled {
    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            _ if scalar.is_float() => Self::Float,
            _ if scalar.is_signed() => Self::Signed,
            _ => Self::Unsigned,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub name: String,
    pub channels: u32,
    pub scalar: Scalar,
    pub sampled: Sampled,
    /// The value of its `VkFormat`.
    pub vulkan: i32,
}

impl Encode for Format {
    fn encode(&self, out: &mut Encoder) {
        let Self { name, channels, scalar, sampled, vulkan } = self;
        out.put(name).put(channels).put(scalar).put(sampled).put(vulkan);
    }
}

/// GLSL's suffixes, each with its `VkFormat` for one, two and four channels.
const FORMATS: [(&str, Scalar, Sampled, [i32; 3]); 12] = [
    ("8", U8, Sampled::Float, [9, 16, 37]),
    ("8_snorm", I8, Sampled::Float, [10, 17, 38]),
    ("8ui", U8, Sampled::Unsigned, [13, 20, 41]),
    ("8i", I8, Sampled::Signed, [14, 21, 42]),
    ("16", U16, Sampled::Float, [70, 77, 91]),
    ("16_snorm", I16, Sampled::Float, [71, 78, 92]),
    ("16ui", U16, Sampled::Unsigned, [74, 81, 95]),
    ("16i", I16, Sampled::Signed, [75, 82, 96]),
    ("16f", F16, Sampled::Float, [76, 83, 97]),
    ("32ui", U32, Sampled::Unsigned, [98, 101, 107]),
    ("32i", I32, Sampled::Signed, [99, 102, 108]),
    ("32f", F32, Sampled::Float, [100, 103, 109]),
];

impl Format {
    fn all() -> impl Iterator<Item = Self> {
        FORMATS.into_iter().flat_map(|(suffix, scalar, sampled, codes)| {
            let format = move |(prefix, vulkan): (&str, i32)| Self {
                name: format!("{prefix}{suffix}"),
                channels: prefix.len() as u32,
                scalar,
                sampled,
                vulkan,
            };
            ["r", "rg", "rgba"].into_iter().zip(codes).map(format)
        })
    }

    pub fn named(name: &str) -> Result<Self> {
        let unknown = || crate::support::error::unknown("image format", name, Self::all().map(|format| format.name));
        Self::all().find(|format| format.name == name).ok_or_else(unknown)
    }

    pub fn holding(scalar: Scalar, channels: u32, sampled: Sampled) -> Option<Self> {
        Self::all().find(|format| (format.scalar, format.channels, format.sampled) == (scalar, channels, sampled))
    }

    pub fn texel_bytes(&self) -> u64 {
        u64::from(self.channels) * self.scalar.size() as u64
    }
}
