//! `.npy`, `.png` and raw files.

use super::hashed::HashedFile;
use crate::data::scalar::{Format, SCALARS, Sampled, Scalar};
use crate::support::digest::Digest;
use crate::support::error::{Error, Result};
use crate::support::files;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const LARGEST_PNG: usize = 1 << 30;

#[derive(Debug)]
pub struct DataFile {
    pub path: PathBuf,
    /// None for a raw file, which holds whatever type it is read as.
    pub scalar: Option<Scalar>,
    pub bytes: u64,
    /// A PNG's width, height and channels.
    pub picture: Option<[u32; 3]>,
    pub digest: Digest,
    stored: HashedFile,
    header_bytes: u64,
    /// Loaded only when elements are needed out of order; else the file is streamed.
    loaded: OnceLock<Result<Vec<u8>>>,
}

impl DataFile {
    /// A PNG is converted to `format` if there is one.
    pub fn open(path: &Path, format: Option<&Format>) -> Result<Self> {
        if files::is_special(path) {
            return Err(Error::io("read", path, "it is not a file"));
        }
        let stored = HashedFile::open(path).map_err(|cause| Error::io("read", path, cause))?;
        let mut data = Self {
            path: path.into(),
            scalar: None,
            bytes: stored.bytes,
            picture: None,
            digest: stored.digest,
            stored,
            header_bytes: 0,
            loaded: OnceLock::new(),
        };
        let described = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "npy" => data.read_npy_header(),
            Some(extension) if extension == "png" => data.decode_png(format),
            _ => Ok(()),
        };
        match described {
            Ok(()) => Ok(data),
            Err(_) if data.is_stale() => Err(data.stored.changed()),
            Err(cause) => Err(Error::io("read", path, cause)),
        }
    }

    /// Whether a read has found that the file no longer holds what `digest` names.
    pub fn is_stale(&self) -> bool {
        self.stored.is_stale()
    }

    /// Fails as a read would if the file has grown, shrunk or gone.
    pub fn check_length(&self) -> Result<()> {
        self.stored.check_length()
    }

    fn read_npy_header(&mut self) -> Result<(), Box<dyn std::error::Error>> {
        let mut file = self.stored.reader();
        let header = crate::support::error::without_panic(|| npyz::NpyHeader::from_reader(&mut file))
            .ok_or("its header is damaged")??;
        let descr = header.dtype().descr().replace('\'', "").replace('|', "<").replace("b1", "u1");
        let scalar = SCALARS
            .iter()
            .map(|(_, scalar)| *scalar)
            .find(|scalar| *scalar != Scalar::Bf16 && npy_type(*scalar) == descr);
        let scalar = scalar.ok_or(format!("its type is {descr}; save little-endian integers or floats"))?;
        if header.order() == npyz::Order::Fortran && header.shape().iter().filter(|size| **size > 1).count() > 1 {
            return Err("it is in Fortran order; save numpy.ascontiguousarray(array)".into());
        }
        self.header_bytes = file.stream_position()?;
        let needed = header.shape().iter().fold(scalar.size() as u64, |bytes, size| bytes.saturating_mul(*size));
        if needed > self.bytes - self.header_bytes {
            return Err("it is shorter than its header says".into());
        }
        (self.scalar, self.bytes) = (Some(scalar), needed);
        Ok(())
    }

    fn decode_png(&mut self, format: Option<&Format>) -> Result<(), Box<dyn std::error::Error>> {
        let mut decoder = ::png::Decoder::new(self.stored.reader());
        decoder.set_transformations(::png::Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        let size =
            reader.output_buffer_size().filter(|size| *size <= LARGEST_PNG).ok_or("it is past the limit of 1 GiB")?;
        let mut pixels = vec![0; size];
        let frame = reader.next_frame(&mut pixels)?;
        drop(reader);
        let mut channels = frame.color_type.samples();
        let mut scalar = if frame.bit_depth == ::png::BitDepth::Sixteen { Scalar::U16 } else { Scalar::U8 };
        pixels.chunks_exact_mut(scalar.size()).for_each(<[u8]>::reverse);
        if let Some(format) = format {
            pixels = convert_pixels(&pixels, scalar, channels, format).map_err(|error| error.to_string())?;
            (scalar, channels) = (format.scalar, format.channels as usize);
        }
        (self.scalar, self.bytes) = (Some(scalar), pixels.len() as u64);
        self.picture = Some([frame.width, frame.height, channels as u32]);
        self.loaded = OnceLock::from(Ok(pixels));
        Ok(())
    }

    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        if let Some(Ok(loaded)) = self.loaded.get() {
            out.copy_from_slice(&loaded[offset as usize..][..out.len()]);
            return Ok(());
        }
        self.stored.read_at(self.header_bytes + offset, out)
    }

    pub fn whole(&self) -> Result<&[u8]> {
        let load = || {
            let mut bytes = vec![0; self.bytes as usize];
            self.read_at(0, &mut bytes).map(|()| bytes)
        };
        self.loaded.get_or_init(load).as_deref().map_err(Error::clone)
    }
}

/// The stored value that a shader sees as 1.0.
fn full_scale(scalar: Scalar) -> f64 {
    if scalar.is_float() { 1.0 } else { scalar.range().1 as f64 }
}

fn convert_pixels(pixels: &[u8], stored: Scalar, channels: usize, format: &Format) -> Result<Vec<u8>> {
    let scale = if format.sampled == Sampled::Float { full_scale(format.scalar) / full_scale(stored) } else { 1.0 };
    // Where red, green, blue and alpha come from, for grey, grey with alpha, RGB and RGBA.
    let sources = [[0, 0, 0, 4], [0, 0, 0, 1], [0, 1, 2, 4], [0, 1, 2, 3]][channels - 1];
    let mut converted = Vec::new();
    for pixel in pixels.chunks_exact(channels * stored.size()) {
        for source in &sources[..format.channels as usize] {
            let value = if *source < channels {
                stored.load(&pixel[source * stored.size()..]).number()?
            } else {
                full_scale(stored)
            } * scale;
            let bits = format.scalar.encode(&crate::expr::Value::Float(if format.scalar.is_float() {
                value
            } else {
                value.round()
            }))?;
            converted.extend(&bits.to_le_bytes()[..format.scalar.size()]);
        }
    }
    Ok(converted)
}

fn npy_type(scalar: Scalar) -> String {
    format!("<{}{}", &scalar.name().trim_start_matches('b')[..1], scalar.size())
}

/// The start of a `.npy` file. npyz writes only from typed values, and outputs are streamed as bytes.
pub fn npy_header(scalar: Scalar, shape: &[u64]) -> Vec<u8> {
    let shape = crate::support::text::joined(shape, ", ");
    let dictionary = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({shape},), }}", npy_type(scalar));
    let length = (dictionary.len() + 11).next_multiple_of(64) - 10;
    [&b"\x93NUMPY\x01\x00"[..], &(length as u16).to_le_bytes(), format!("{dictionary:0$}\n", length - 1).as_bytes()]
        .concat()
}

/// An 8-bit PNG of an image. Floats are shown from 0 to 1, integers from 0 to 255; layers lie below each other.
pub fn png(pixels: &[u8], format: &Format, [width, height, depth]: [u32; 3]) -> Result<Vec<u8>> {
    let scale = if format.sampled == Sampled::Float { 255.0 / full_scale(format.scalar) } else { 1.0 };
    let mut shown = Vec::new();
    for pixel in pixels.chunks_exact(format.texel_bytes() as usize) {
        let components =
            pixel.chunks_exact(format.scalar.size()).map(|bytes| format.scalar.load(bytes).number().unwrap_or(0.0));
        shown.extend(components.map(|value| (value * scale).round() as u8).chain((format.channels == 2).then_some(0)));
    }
    let mut file = Vec::new();
    let mut encoder = ::png::Encoder::new(&mut file, width, height * depth);
    encoder.set_color(match format.channels {
        1 => ::png::ColorType::Grayscale,
        2 => ::png::ColorType::Rgb,
        _ => ::png::ColorType::Rgba,
    });
    let written =
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&shown).and_then(|()| writer.finish()));
    written.map(|()| file).map_err(|cause| Error::runtime(format!("cannot encode a PNG: {cause}")))
}
