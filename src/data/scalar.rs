//! Element types and image formats, and their little-endian bits.

use crate::expr::Value;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
use crate::support::error::{Result, unknown};
use Scalar::*;
use half::{bf16, f16};
use strum::IntoEnumIterator;

/// The type of a buffer's elements, or of an image's components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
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

impl Scalar {
    pub fn named(name: &str) -> Result<Self> {
        let found = Self::iter().find(|scalar| scalar.name() == name);
        found.ok_or_else(|| unknown("type", name, Self::iter().map(Self::name)))
    }

    pub fn name(self) -> &'static str {
        self.into()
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

    /// The bits of the nearest value of a float type.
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
            let number = value.number()?;
            let bits = self.float_bits(number);
            if number.is_finite() && !self.decode(bits).number()?.is_finite() {
                return Err(format!("{value} is too large for {}", self.name()).into());
            }
            return Ok(bits);
        }
        let integer = value.integer()?;
        let (least, most) = self.range();
        if !(least..=most).contains(&integer) {
            return Err(format!("{value} does not fit {}, which holds {least} to {most}", self.name()).into());
        }
        Ok(integer as u64)
    }

    /// The value in the low bits of `bits`.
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
        let mut bits = 0;
        for &byte in bytes[..self.size()].iter().rev() {
            bits = bits << 8 | u64::from(byte);
        }
        self.decode(bits)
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
        if scalar.is_float() {
            Self::Float
        } else if scalar.is_signed() {
            Self::Signed
        } else {
            Self::Unsigned
        }
    }
}

/// The format of an image or a texel buffer, under GLSL's name for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub name: String,
    /// The elements of a texel.
    pub channels: u32,
    pub scalar: Scalar,
    pub sampled: Sampled,
    /// The value of its `VkFormat`.
    pub vulkan: i32,
    pub packing: Packing,
    /// Whether its colours are stored with sRGB's curve.
    pub is_srgb: bool,
}

/// How the elements of a texel hold its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// One each, from red on.
    Plain,
    BlueFirst,
    /// One `u32` holds them all, with red in its low bits.
    Rgb10A2,
    Rg11B10Float,
}

impl Encode for Format {
    fn encode(&self, out: &mut Encoder) {
        // The name tells the rest.
        let Self { name, channels, scalar, sampled, vulkan, packing: _, is_srgb: _ } = self;
        out.put(name).put(channels).put(scalar).put(sampled).put(vulkan);
    }
}

/// The formats that differ only in their channels.
struct Family {
    /// What follows the channels in GLSL's name.
    suffix: &'static str,
    scalar: Scalar,
    sampled: Sampled,
    /// The `VkFormat`s for one, two and four channels.
    r: i32,
    rg: i32,
    rgba: i32,
}

const FAMILIES: [Family; 12] = [
    Family { suffix: "8", scalar: U8, sampled: Sampled::Float, r: 9, rg: 16, rgba: 37 },
    Family { suffix: "8_snorm", scalar: I8, sampled: Sampled::Float, r: 10, rg: 17, rgba: 38 },
    Family { suffix: "8ui", scalar: U8, sampled: Sampled::Unsigned, r: 13, rg: 20, rgba: 41 },
    Family { suffix: "8i", scalar: I8, sampled: Sampled::Signed, r: 14, rg: 21, rgba: 42 },
    Family { suffix: "16", scalar: U16, sampled: Sampled::Float, r: 70, rg: 77, rgba: 91 },
    Family { suffix: "16_snorm", scalar: I16, sampled: Sampled::Float, r: 71, rg: 78, rgba: 92 },
    Family { suffix: "16ui", scalar: U16, sampled: Sampled::Unsigned, r: 74, rg: 81, rgba: 95 },
    Family { suffix: "16i", scalar: I16, sampled: Sampled::Signed, r: 75, rg: 82, rgba: 96 },
    Family { suffix: "16f", scalar: F16, sampled: Sampled::Float, r: 76, rg: 83, rgba: 97 },
    Family { suffix: "32ui", scalar: U32, sampled: Sampled::Unsigned, r: 98, rg: 101, rgba: 107 },
    Family { suffix: "32i", scalar: I32, sampled: Sampled::Signed, r: 99, rg: 102, rgba: 108 },
    Family { suffix: "32f", scalar: F32, sampled: Sampled::Float, r: 100, rg: 103, rgba: 109 },
];

const SRGB: &str = "_srgb";

/// The formats that belong to no family, each with its `VkFormat`.
const OTHER_FORMATS: [(&str, Packing, i32); 6] = [
    ("rgba8_srgb", Packing::Plain, 43),
    ("bgra8", Packing::BlueFirst, 44),
    ("bgra8_srgb", Packing::BlueFirst, 50),
    ("rgb10a2", Packing::Rgb10A2, 64),
    ("rgb10a2ui", Packing::Rgb10A2, 68),
    ("rg11b10f", Packing::Rg11B10Float, 122),
];

impl Family {
    fn formats(&self) -> impl Iterator<Item = Format> {
        let members = [("r", self.r), ("rg", self.rg), ("rgba", self.rgba)];
        members.into_iter().map(|(channels, vulkan)| Format {
            name: format!("{channels}{}", self.suffix),
            channels: channels.len() as u32,
            scalar: self.scalar,
            sampled: self.sampled,
            vulkan,
            packing: Packing::Plain,
            is_srgb: false,
        })
    }
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        FAMILIES.iter().flat_map(Family::formats).chain(OTHER_FORMATS.into_iter().map(Self::other))
    }

    fn other((name, packing, vulkan): (&str, Packing, i32)) -> Self {
        let (scalar, channels) =
            if matches!(packing, Packing::Plain | Packing::BlueFirst) { (U8, 4) } else { (U32, 1) };
        let sampled = if name.ends_with("ui") { Sampled::Unsigned } else { Sampled::Float };
        Self { name: name.into(), channels, scalar, sampled, vulkan, packing, is_srgb: name.ends_with(SRGB) }
    }

    /// The same bits without sRGB's curve, which is how a storage image sees them.
    pub fn without_curve(&self) -> Self {
        Self::named(self.name.trim_end_matches(SRGB)).unwrap_or_else(|_| self.clone())
    }

    /// Whether a texel is one element that holds several components.
    pub fn is_packed(&self) -> bool {
        matches!(self.packing, Packing::Rgb10A2 | Packing::Rg11B10Float)
    }

    pub fn components(&self) -> usize {
        match self.packing {
            Packing::Plain | Packing::BlueFirst => self.channels as usize,
            Packing::Rgb10A2 => 4,
            Packing::Rg11B10Float => 3,
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::all().find(|format| format.name == name);
        found.ok_or_else(|| unknown("image format", name, Self::all().map(|format| format.name)))
    }

    /// The format with these components, if there is one.
    pub fn holding(scalar: Scalar, channels: u32, sampled: Sampled) -> Option<Self> {
        Self::all().find(|format| format.scalar == scalar && format.channels == channels && format.sampled == sampled)
    }

    pub fn texel_bytes(&self) -> u64 {
        u64::from(self.channels) * self.scalar.size() as u64
    }
}
