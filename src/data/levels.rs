//! The levels of an image, which lie one after the other in its contents, and how each is made from the last.

use super::scalar::Format;
use super::texels::Color;
use crate::support::encoding::{Encode, Encoder};
use rayon::prelude::*;
use std::ops::Range;

/// The shape of an image with its mips.
#[derive(Clone, Debug)]
pub struct Levels {
    pub format: Format,
    /// Of level 0.
    pub extent: [u32; 3],
    /// The sizes that shrink. One after them counts layers.
    pub dimensions: usize,
    pub count: u32,
}

impl Encode for Levels {
    fn encode(&self, out: &mut Encoder) {
        let Self { format, extent, dimensions, count } = self;
        out.put(format).put(extent).put(dimensions).put(count);
    }
}

impl Levels {
    /// The count at which the last level is a single texel.
    pub fn most(&self) -> u32 {
        self.extent[..self.dimensions].iter().map(|size| size.ilog2() + 1).max().unwrap_or(1)
    }

    pub fn extent_of(&self, level: u32) -> [u32; 3] {
        let mut extent = self.extent;
        for size in &mut extent[..self.dimensions] {
            *size = size.checked_shr(level).unwrap_or(0).max(1);
        }
        extent
    }

    pub fn bytes_of(&self, level: u32) -> Range<u64> {
        let mut bytes = 0..0u64;
        for next in 0..=level {
            let texels = self.extent_of(next).into_iter().map(u64::from).fold(1, u64::saturating_mul);
            bytes = bytes.end..bytes.end.saturating_add(texels.saturating_mul(self.format.texel_bytes()));
        }
        bytes
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_of(self.count - 1).end
    }

    /// Makes the levels from 1 up to, but without, `end`. Each texel is the mean of the two by two above it.
    pub fn generate(&self, contents: &mut [u8], end: u32) {
        for level in 1..end {
            let Range { start, end } = self.bytes_of(level);
            let (earlier, target) = contents[..end as usize].split_at_mut(start as usize);
            let source = &earlier[self.bytes_of(level - 1).start as usize..];
            let [width, height, _] = self.extent_of(level).map(|size| size as usize);
            let texel_bytes = self.format.texel_bytes() as usize;
            target.par_chunks_mut(width * texel_bytes).enumerate().for_each(|(row, texels)| {
                for (x, texel) in texels.chunks_exact_mut(texel_bytes).enumerate() {
                    self.format.store_color(self.mean(source, level - 1, [x, row % height, row / height]), texel);
                }
            });
        }
    }

    /// Of the texels of `source`, which is `level`, that lie over `below`.
    fn mean(&self, source: &[u8], level: u32, below: [usize; 3]) -> Color {
        let extent = self.extent_of(level).map(|size| size as usize);
        let texel_bytes = self.format.texel_bytes() as usize;
        let corners = 1usize << self.dimensions;
        let mut mean = Color::default();
        for corner in 0..corners {
            let mut place = below;
            for axis in 0..self.dimensions {
                place[axis] = (2 * below[axis] + (corner >> axis & 1)).min(extent[axis] - 1);
            }
            let [x, y, z] = place;
            let start = ((z * extent[1] + y) * extent[0] + x) * texel_bytes;
            for (sum, component) in mean.iter_mut().zip(self.format.color_of(&source[start..][..texel_bytes])) {
                *sum += component / corners as f64;
            }
        }
        mean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generated(format: &str, extent: [u32; 3], dimensions: usize, first: &[u8]) -> Vec<u8> {
        let mut levels = Levels { format: Format::named(format).unwrap(), extent, dimensions, count: 1 };
        levels.count = levels.most();
        let mut contents = first.to_vec();
        contents.resize(levels.bytes() as usize, 0);
        levels.generate(&mut contents, levels.count);
        contents.split_off(first.len())
    }

    #[test]
    fn layers_stay_apart_while_depth_shrinks_and_an_odd_edge_is_dropped() {
        let cube = [0, 4, 8, 12, 100, 100, 100, 100];
        assert_eq!(generated("r8", [2, 2, 2], 2, &cube), [6, 100]);
        assert_eq!(generated("r8", [2, 2, 2], 3, &cube), [53]);
        assert_eq!(generated("r8ui", [5, 1, 1], 2, &[0, 2, 10, 20, 255]), [1, 15, 8]);
    }

    #[test]
    fn srgb_is_averaged_as_light_and_its_alpha_as_it_is() {
        assert_eq!(generated("rgba8_srgb", [2, 1, 1], 2, &[0, 0, 7, 0, 255, 0, 7, 200]), [188, 0, 7, 100]);
    }
}
