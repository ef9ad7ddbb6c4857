//! Images from PNG and JPEG, and to PNG.

use super::decoding::{check_unpacked, damaged, zeroed};
use crate::data::scalar::{Format, Packing, Sampled, Scalar};
use crate::data::texels::full_scale;
use crate::expr::Value;
use crate::support::error::{Error, Result};
use ::png::{BitDepth, ColorType, Decoder, Encoder, EncodingError, Transformations};
use std::io::{BufRead, Seek};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

/// A decoded picture, with little-endian components.
pub struct Picture {
    pub extent: [u32; 2],
    pub scalar: Scalar,
    channels: usize,
    pub pixels: Vec<u8>,
}

impl Picture {
    pub fn from_png(file: impl BufRead + Seek) -> Result<Self> {
        let mut decoder = Decoder::new(file);
        decoder.set_transformations(Transformations::EXPAND);
        let mut reader = decoder.read_info().map_err(damaged)?;
        let mut pixels = room_for_pixels(reader.output_buffer_size())?;
        let frame = reader.next_frame(&mut pixels).map_err(damaged)?;
        let scalar = if frame.bit_depth == BitDepth::Sixteen { Scalar::U16 } else { Scalar::U8 };
        // PNG is big-endian.
        for component in pixels.chunks_exact_mut(scalar.size()) {
            component.reverse();
        }
        Ok(Self { extent: [frame.width, frame.height], scalar, channels: frame.color_type.samples(), pixels })
    }

    /// Grey or RGB, with the rows as they are stored: an EXIF orientation is not applied.
    pub fn from_jpeg(file: impl BufRead + Seek) -> Result<Self> {
        // Unless it is strict, the decoder fills what is damaged or missing with grey.
        let any_size = usize::from(u16::MAX);
        let options = DecoderOptions::default().set_strict_mode(true).set_max_width(any_size).set_max_height(any_size);
        let mut decoder = JpegDecoder::new_with_options(file, options);
        decoder.decode_headers().map_err(damaged)?;
        let info = decoder.info().ok_or("it holds no picture")?;
        let colors = if info.components == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
        decoder.set_options(options.jpeg_set_out_colorspace(colors));
        let mut pixels = room_for_pixels(decoder.output_buffer_size())?;
        decoder.decode_into(&mut pixels).map_err(damaged)?;
        let extent = [info.width.into(), info.height.into()];
        Ok(Self { extent, scalar: Scalar::U8, channels: colors.num_components(), pixels })
    }

    /// The same picture in `format`. Grey fills all three colours, and a missing alpha is opaque.
    pub fn converted(&self, format: &Format) -> Result<Self> {
        if format.packing != Packing::Plain {
            return self.packed(&format.without_curve());
        }
        let stored = self.scalar;
        let scale = if format.sampled == Sampled::Float { full_scale(format.scalar) / full_scale(stored) } else { 1.0 };
        let channels = format.channels as usize;
        let sources = self.rgba_sources();
        let [width, height] = self.extent.map(u64::from);
        let bytes = width * height * format.texel_bytes();
        let mut pixels = Vec::new();
        if pixels.try_reserve_exact(bytes as usize).is_err() {
            return Err(format!("it does not fit in memory as {}", format.name).into());
        }
        for pixel in self.pixels.chunks_exact(self.channels * stored.size()) {
            for source in &sources[..channels] {
                let component = match source {
                    Some(channel) => stored.load(&pixel[channel * stored.size()..]).number()?,
                    None => full_scale(stored),
                };
                let scaled = component * scale;
                let value = if format.scalar.is_float() { scaled } else { scaled.round() };
                let bits = format.scalar.encode(&Value::Float(value))?;
                pixels.extend(&bits.to_le_bytes()[..format.scalar.size()]);
            }
        }
        Ok(Self { extent: self.extent, scalar: format.scalar, channels, pixels })
    }

    fn packed(&self, format: &Format) -> Result<Self> {
        let plain = Format::named(if format.sampled == Sampled::Float { "rgba16" } else { "rgba16ui" })?;
        let wide = self.converted(&plain)?.pixels;
        let colors = wide.chunks_exact(plain.texel_bytes() as usize).map(|texel| plain.color_of(texel));
        let mut pixels = zeroed(colors.len() as u64 * format.texel_bytes())?;
        for (color, texel) in colors.zip(pixels.chunks_exact_mut(format.texel_bytes() as usize)) {
            format.store_color(color, texel);
        }
        Ok(Self { extent: self.extent, scalar: format.scalar, channels: format.channels as usize, pixels })
    }

    /// The channels that red, green, blue and alpha come from, for grey, grey with alpha, RGB and RGBA.
    fn rgba_sources(&self) -> [Option<usize>; 4] {
        match self.channels {
            1 => [Some(0), Some(0), Some(0), None],
            2 => [Some(0), Some(0), Some(0), Some(1)],
            3 => [Some(0), Some(1), Some(2), None],
            _ => [Some(0), Some(1), Some(2), Some(3)],
        }
    }
}

/// `bytes` is none if a decoder could not even count them.
fn room_for_pixels(bytes: Option<usize>) -> Result<Vec<u8>> {
    let bytes = bytes.unwrap_or(usize::MAX) as u64;
    check_unpacked(bytes)?;
    zeroed(bytes)
}

/// An 8-bit PNG of an image. Floats are shown from 0 to 1, integers from 0 to 255; layers lie below each other.
pub fn png(pixels: &[u8], format: &Format, [width, height, depth]: [u32; 3]) -> Result<Vec<u8>> {
    let scale = if format.sampled == Sampled::Float { 255.0 } else { 1.0 };
    let color = match format.components() {
        1 => ColorType::Grayscale,
        // PNG has no type for red and green alone.
        2 | 3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    };
    // A PNG has sRGB's curve too.
    let format = format.without_curve();
    let mut shown = Vec::new();
    for pixel in pixels.chunks_exact(format.texel_bytes() as usize) {
        for component in &format.color_of(pixel)[..color.samples()] {
            shown.push((component * scale).round() as u8);
        }
    }
    encode(&shown, color, [width, height * depth])
        .map_err(|cause| Error::runtime(format!("cannot encode a PNG: {cause}")))
}

/// A PNG again, with only every so many pixels, so that no side is longer than `longest`.
pub fn thumbnail(file: &[u8], longest: u32) -> Result<Vec<u8>> {
    let unreadable = |cause: png::DecodingError| Error::invalid(format!("cannot read the PNG: {cause}"));
    let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(unreadable)?;
    let (width, height) = reader.info().size();
    let (color, _) = reader.output_color_type();
    let stride = width.max(height).div_ceil(longest);
    let mut kept = Vec::new();
    for y in 0..height {
        let Some(row) = reader.next_row().map_err(unreadable)? else { break };
        if y.is_multiple_of(stride) {
            kept.extend(row.data().chunks(color.samples()).step_by(stride as usize).flatten());
        }
    }
    encode(&kept, color, [width.div_ceil(stride), height.div_ceil(stride)])
        .map_err(|cause| Error::runtime(format!("cannot encode a PNG: {cause}")))
}

fn encode(pixels: &[u8], color: ColorType, [width, height]: [u32; 2]) -> Result<Vec<u8>, EncodingError> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(color);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(pixel: &[u8], from: &str, to: &str) -> Vec<u8> {
        let file = png(pixel, &Format::named(from).unwrap(), [1, 1, 1]).unwrap();
        let picture = Picture::from_png(std::io::Cursor::new(file)).unwrap();
        picture.converted(&Format::named(to).unwrap()).unwrap().pixels
    }

    #[test]
    fn a_picture_is_converted_to_the_format_of_its_image() {
        assert_eq!(converted(&[7], "r8", "rgba8"), [7, 7, 7, 255]);
        assert_eq!(converted(&[7, 8], "rg8", "rgba8"), [7, 8, 0, 255]);
        assert_eq!(converted(&[255, 2, 3, 4], "rgba8", "r32f"), 1f32.to_le_bytes());
        assert_eq!(converted(&[7], "r8", "r16ui"), [7, 0]);
        assert_eq!(converted(&[1, 2, 3, 4], "bgra8_srgb", "rgba8_srgb"), [3, 2, 1, 4]);
        assert_eq!(converted(&[1, 2, 3, 4], "rgba8", "bgra8"), [3, 2, 1, 4]);
        assert_eq!(converted(&[255, 0, 0, 255], "rgba8", "rgb10a2"), 0xc000_03ffu32.to_le_bytes());
        assert_eq!(converted(&0x7800_03c0u32.to_le_bytes(), "rg11b10f", "rgba8"), [255, 0, 255, 255]);
    }
}
