//! Between a texel's bytes and the colour that a shader sees.

use super::scalar::{Format, Packing, Sampled, Scalar};
use half::f16;

/// Red, green, blue and alpha. Those that a format lacks are 0.
pub type Color = [f64; 4];

const RGB10A2_BITS: [u32; 4] = [10, 10, 10, 2];
const RG11B10_BITS: [u32; 3] = [11, 11, 10];
/// A small float is the top of an f16 without its sign.
const UNSIGNED_HALF_BITS: u32 = 15;

impl Format {
    pub fn color_of(&self, texel: &[u8]) -> Color {
        let mut color = [0.0; 4];
        if self.is_packed() {
            let mut word = u32::from_le_bytes([texel[0], texel[1], texel[2], texel[3]]);
            for (component, &bits) in color.iter_mut().zip(self.field_bits()) {
                *component = self.field_value(word & largest_of(bits), bits);
                word >>= bits;
            }
            return color;
        }
        for (component, element) in color.iter_mut().zip(texel.chunks_exact(self.scalar.size())) {
            let stored = self.scalar.load(element).number().unwrap_or(0.0);
            *component = if self.is_normalised() { (stored / full_scale(self.scalar)).max(-1.0) } else { stored };
        }
        if self.packing == Packing::BlueFirst {
            color.swap(0, 2);
        }
        if self.is_srgb { with_curve(color, srgb_to_linear) } else { color }
    }

    /// Stores the nearest texel that there is.
    pub fn store_color(&self, color: Color, texel: &mut [u8]) {
        let mut color = if self.is_srgb { with_curve(color, linear_to_srgb) } else { color };
        if self.is_packed() {
            let mut word = 0;
            for (component, &bits) in color.into_iter().zip(self.field_bits()).rev() {
                word = word << bits | self.field_of(component, bits);
            }
            return texel.copy_from_slice(&word.to_le_bytes());
        }
        if self.packing == Packing::BlueFirst {
            color.swap(0, 2);
        }
        let scalar = self.scalar;
        for (component, element) in color.into_iter().zip(texel.chunks_exact_mut(scalar.size())) {
            if scalar.is_float() {
                scalar.store(scalar.float_bits(component), element);
            } else {
                let stored = if self.is_normalised() { component * full_scale(scalar) } else { component };
                let (least, most) = scalar.range();
                scalar.store((stored.round() as i128).clamp(least, most) as u64, element);
            }
        }
    }

    /// The components of `texels`, as f32s.
    pub fn unpacked(&self, texels: &[u8]) -> Vec<u8> {
        let mut floats = Vec::new();
        for texel in texels.chunks_exact(self.texel_bytes() as usize) {
            for component in &self.color_of(texel)[..self.components()] {
                floats.extend((*component as f32).to_le_bytes());
            }
        }
        floats
    }

    fn is_normalised(&self) -> bool {
        self.sampled == Sampled::Float && !self.scalar.is_float()
    }

    fn field_bits(&self) -> &'static [u32] {
        if self.packing == Packing::Rgb10A2 { &RGB10A2_BITS } else { &RG11B10_BITS }
    }

    fn field_value(&self, field: u32, bits: u32) -> f64 {
        match (self.packing, self.sampled) {
            (Packing::Rg11B10Float, _) => f16::from_bits((field << (UNSIGNED_HALF_BITS - bits)) as u16).into(),
            (_, Sampled::Float) => f64::from(field) / f64::from(largest_of(bits)),
            _ => field.into(),
        }
    }

    fn field_of(&self, value: f64, bits: u32) -> u32 {
        let largest = f64::from(largest_of(bits));
        match (self.packing, self.sampled) {
            (Packing::Rg11B10Float, _) => small_float(value, bits),
            (_, Sampled::Float) => (value * largest).round().clamp(0.0, largest) as u32,
            _ => value.round().clamp(0.0, largest) as u32,
        }
    }
}

/// Three floats as a texel of `rg11b10f`.
pub fn packed_floats(values: [f64; 3]) -> u32 {
    let mut word = 0;
    for (value, bits) in values.into_iter().zip(RG11B10_BITS).rev() {
        word = word << bits | small_float(value, bits);
    }
    word
}

/// The nearest finite float of so many bits, which has no sign.
fn small_float(value: f64, bits: u32) -> u32 {
    let dropped = UNSIGNED_HALF_BITS - bits;
    let half = u32::from(f16::from_f64(value.max(0.0).abs()).to_bits());
    ((half + (1 << (dropped - 1))) >> dropped).min(u32::from(f16::MAX.to_bits()) >> dropped)
}

fn largest_of(bits: u32) -> u32 {
    (1 << bits) - 1
}

/// The stored value that a shader sees as 1.0.
pub fn full_scale(scalar: Scalar) -> f64 {
    if scalar.is_float() { 1.0 } else { scalar.range().1 as f64 }
}

/// Alpha has no curve.
fn with_curve([red, green, blue, alpha]: Color, curve: fn(f64) -> f64) -> Color {
    [curve(red), curve(green), curve(blue), alpha]
}

/// With the constants of IEC 61966-2-1.
fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn linear_to_srgb(linear: f64) -> f64 {
    if linear <= 0.0031308 { linear * 12.92 } else { 1.055 * linear.powf(2.4f64.recip()) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn a_texel_keeps_its_colour_on_the_way_there_and_back(bytes: [u8; 16]) {
            for format in Format::all() {
                let color = format.color_of(&bytes[..format.texel_bytes() as usize]);
                if color.iter().all(|component| component.is_finite()) {
                    let mut stored = vec![0; format.texel_bytes() as usize];
                    format.store_color(color, &mut stored);
                    prop_assert_eq!(format.color_of(&stored), color, "{}", format.name);
                }
            }
        }
    }
}
