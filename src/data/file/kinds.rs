//! Tells what a data file is, by its name and its first bytes.

use super::decoding::{RAW_EXTENSION, refusal};
use super::text;
use crate::support::error::{Error, Result};
use infer::{archive, audio, image, video};
use std::path::Path;

/// Enough for every signature, and for some lines of text.
pub const TELLING_BYTES: usize = 64 << 10;

/// A kind of file that can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Raw,
    Npy,
    Npz,
    Png,
    Jpeg,
    Text,
}

impl FileKind {
    /// What the extension says, if it is that of a readable kind.
    pub fn named_by(path: &Path) -> Option<Self> {
        match extension_of(path).as_str() {
            RAW_EXTENSION => Some(Self::Raw),
            "npy" => Some(Self::Npy),
            "npz" => Some(Self::Npz),
            "png" => Some(Self::Png),
            "jpg" | "jpeg" | "jpe" | "jfif" => Some(Self::Jpeg),
            "csv" | "tsv" | "txt" => Some(Self::Text),
            _ => None,
        }
    }

    /// The kind of the file at `path`, which begins with `start`; an error if it is a container that cannot be read.
    pub fn of(path: &Path, start: &[u8]) -> Result<Self> {
        let named = Self::named_by(path);
        if named == Some(Self::Raw) {
            return Ok(Self::Raw);
        }
        let extension = extension_of(path);
        if let Some(foreign) = FOREIGN.iter().find(|foreign| foreign.extensions.contains(&extension.as_str())) {
            return Err(foreign.refusal());
        }
        if let Some(signed) = Self::signed_by(start) {
            return Ok(signed);
        }
        if let Some(foreign) = FOREIGN.iter().find(|foreign| (foreign.is_signed)(start)) {
            return Err(foreign.refusal());
        }
        if named.is_none() && text::looks_like_numbers(start) {
            return Err(refusal("it seems to hold numbers as text", "name it .txt or .csv"));
        }
        Ok(named.unwrap_or(Self::Raw))
    }

    fn signed_by(start: &[u8]) -> Option<Self> {
        if start.starts_with(b"\x93NUMPY") {
            Some(Self::Npy)
        } else if archive::is_zip(start) {
            Some(Self::Npz)
        } else if image::is_png(start) {
            Some(Self::Png)
        } else if is_jpeg(start) {
            Some(Self::Jpeg)
        } else {
            None
        }
    }
}

pub fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// A container that is known, and not read.
struct Foreign {
    name: &'static str,
    extensions: &'static [&'static str],
    /// Tests at least four bytes, as raw data meets a shorter signature by chance.
    is_signed: fn(&[u8]) -> bool,
    remedy: &'static str,
}

impl Foreign {
    fn refusal(&self) -> Error {
        refusal(&format!("{} files are not read", self.name), self.remedy)
    }
}

const fn foreign(
    name: &'static str,
    extensions: &'static [&'static str],
    is_signed: fn(&[u8]) -> bool,
    remedy: &'static str,
) -> Foreign {
    Foreign { name, extensions, is_signed, remedy }
}

const TO_PNG: &str = "convert it to PNG, or save its pixels with numpy.save";
const SAVE_PIXELS: &str = "save its pixels with numpy.save";
const SAVE_SAMPLES: &str = "save its samples with numpy.save";
const SAVE_ARRAY: &str = "load it in Python and save the array with numpy.save";
const TO_CSV: &str = "save the table as CSV, or with numpy.save";
const UNPACK: &str = "unpack it";

const FOREIGN: &[Foreign] = &[
    foreign("TIFF", &["tif", "tiff", "dng"], is_tiff, TO_PNG),
    foreign("BMP", &["bmp"], is_bmp, TO_PNG),
    foreign("GIF", &["gif"], |start| begins(start, &[b"GIF87a", b"GIF89a"]), TO_PNG),
    foreign("WebP", &["webp"], image::is_webp, TO_PNG),
    foreign("AVIF and HEIF", &["avif", "heic", "heif"], |start| image::is_avif(start) || image::is_heif(start), TO_PNG),
    foreign("JPEG 2000", &["jp2", "j2k"], image::is_jpeg2000, TO_PNG),
    foreign("Netpbm", &["pbm", "pgm", "ppm", "pnm", "pam", "pfm"], is_netpbm, TO_PNG),
    foreign("TGA, JPEG XL, QOI, PSD, ICO and SVG", &["tga", "jxl", "qoi", "psd", "ico", "svg"], image::is_psd, TO_PNG),
    foreign("OpenEXR", &["exr"], |start| begins(start, &[b"\x76\x2f\x31\x01"]), SAVE_PIXELS),
    foreign("Radiance HDR", &["hdr"], |start| begins(start, &[b"#?RADIANCE", b"#?RGBE"]), SAVE_PIXELS),
    foreign("KTX", &["ktx", "ktx2"], |start| begins(start, &[b"\xabKTX "]), TO_PNG),
    foreign("DDS", &["dds"], |start| begins(start, &[b"DDS |\0\0\0"]), TO_PNG),
    foreign("DICOM", &["dcm"], archive::is_dcm, SAVE_PIXELS),
    foreign("WAV", &["wav"], audio::is_wav, SAVE_SAMPLES),
    foreign(
        "FLAC, Ogg, MP3 and AIFF",
        &["flac", "ogg", "mp3", "aiff"],
        |start| begins(start, &[b"fLaC", b"OggS\0"]),
        SAVE_SAMPLES,
    ),
    foreign("video", &["mp4", "mov", "mkv", "webm", "avi"], video::is_mp4, "save a frame as PNG"),
    foreign("gzip", &["gz", "tgz"], is_gzip, UNPACK),
    foreign("bzip2", &["bz2"], |start| archive::is_bz2(start) && holds_at(start, 4, b"1AY&SY"), UNPACK),
    foreign("xz", &["xz"], archive::is_xz, UNPACK),
    foreign("Zstandard", &["zst"], |start| begins(start, &[b"\x28\xb5\x2f\xfd"]), UNPACK),
    foreign("LZ4", &["lz4"], archive::is_lz4, UNPACK),
    foreign("tar", &["tar"], archive::is_tar, UNPACK),
    foreign("archive", &["zip", "7z", "rar"], |start| archive::is_7z(start) || archive::is_rar(start), UNPACK),
    foreign("HDF5", &["h5", "hdf5", "hdf", "keras"], |start| begins(start, &[b"\x89HDF\r\n"]), SAVE_ARRAY),
    foreign("NetCDF", &["nc"], |start| begins(start, &[b"CDF\x01", b"CDF\x02"]), SAVE_ARRAY),
    foreign("FITS", &["fits"], |start| begins(start, &[b"SIMPLE  ="]), SAVE_ARRAY),
    foreign("MATLAB", &["mat"], |start| begins(start, &[b"MATLAB 5.0", b"MATLAB 7.3"]), SAVE_ARRAY),
    foreign("Matrix Market", &["mtx"], |start| begins(start, &[b"%%MatrixMarket"]), SAVE_ARRAY),
    foreign("safetensors", &["safetensors"], is_safetensors, SAVE_ARRAY),
    foreign("GGUF and ONNX", &["gguf", "onnx"], |start| begins(start, &[b"GGUF"]), SAVE_ARRAY),
    foreign("pickle and PyTorch", &["pkl", "pickle", "joblib", "pt", "pth", "ckpt"], is_pickle, SAVE_ARRAY),
    foreign("Parquet", &["parquet"], |start| begins(start, &[b"PAR1\x15"]), TO_CSV),
    foreign("Arrow", &["arrow", "feather"], |start| begins(start, &[b"ARROW1\0\0"]), TO_CSV),
    foreign("SQLite", &["sqlite"], archive::is_sqlite, TO_CSV),
    foreign("spreadsheet", &["xlsx", "xlsm", "xls", "ods"], |start| begins(start, &[b"\xd0\xcf\x11\xe0"]), TO_CSV),
    foreign("JSON", &["json", "jsonl"], is_json, SAVE_ARRAY),
    foreign("XML and YAML", &["xml", "yaml", "yml"], |start| begins(start, &[b"<?xml"]), SAVE_ARRAY),
    foreign("mesh", &["ply", "obj", "stl", "gltf", "glb"], |start| begins(start, &[b"ply\n", b"glTF"]), SAVE_ARRAY),
];

fn begins(start: &[u8], signatures: &[&[u8]]) -> bool {
    signatures.iter().any(|signature| start.starts_with(signature))
}

fn holds_at(start: &[u8], offset: usize, bytes: &[u8]) -> bool {
    start.get(offset..offset + bytes.len()) == Some(bytes)
}

fn holds(start: &[u8], bytes: &[u8]) -> bool {
    start.windows(bytes.len()).any(|window| window == bytes)
}

/// After the signature comes a segment that names its kind, or a table of its usual length.
fn is_jpeg(start: &[u8]) -> bool {
    let is_named = [b"JFIF", b"Exif", b"Adob", b"ICC_"].iter().any(|name| holds_at(start, 6, *name));
    let has_table = holds_at(start, 3, b"\xdb\x00\x43") || holds_at(start, 3, b"\xdb\x00\x84");
    image::is_jpeg(start) && (is_named || has_table)
}

/// Both byte orders, and BigTIFF.
fn is_tiff(start: &[u8]) -> bool {
    begins(start, &[b"II*\0", b"MM\0*", b"II+\0\x08\0", b"MM\0+\0\x08"])
}

/// The pixels' offset is small, and the second header gives one of its few lengths.
fn is_bmp(start: &[u8]) -> bool {
    let is_header_length = |length: &u32| holds_at(start, 14, &length.to_le_bytes());
    image::is_bmp(start) && holds_at(start, 12, &[0, 0]) && [12, 40, 52, 56, 108, 124].iter().any(is_header_length)
}

/// The signature is followed by the width and the height as text, or by a comment.
fn is_netpbm(start: &[u8]) -> bool {
    let [b'P', b'1'..=b'6' | b'f' | b'F', b'\n', rest @ ..] = start else { return false };
    let line = rest.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let sizes: Vec<&[u8]> = line.split(|byte| *byte == b' ').collect();
    let is_size = |size: &&[u8]| !size.is_empty() && size.iter().all(u8::is_ascii_digit);
    line.starts_with(b"# ") || (sizes.len() == 2 && sizes.iter().all(is_size))
}

/// The flags, the level and the system each have few values.
fn is_gzip(start: &[u8]) -> bool {
    const FROM_UNIX_OR_WINDOWS: [u8; 5] = [3, 10, 11, 19, 255];
    let [0x1f, 0x8b, 8, flags @ (0 | 8), _, _, _, _, 0 | 2 | 4, system, ..] = start else { return false };
    // System 0, FAT, is believed only beside a file's name, as zeros are common in raw data.
    FROM_UNIX_OR_WINDOWS.contains(system) || (*system == 0 && *flags != 0)
}

/// A length of eight bytes, and then a table in JSON.
fn is_safetensors(start: &[u8]) -> bool {
    holds_at(start, 4, b"\0\0\0\0{\"") && (holds(start, b"\"dtype\"") || holds(start, b"\"__metadata__\""))
}

/// The protocol's number is all the signature there is, so the pickle must also name a module that holds arrays.
fn is_pickle(start: &[u8]) -> bool {
    let modules: [&[u8]; 3] = [b"numpy", b"torch", b"pandas"];
    matches!(start, [0x80, 2..=5, ..]) && modules.iter().any(|module| holds(start, module))
}

fn is_json(start: &[u8]) -> bool {
    if !begins(start, &[b"[", b"{"]) || !start.contains(&b',') {
        return false;
    }
    match serde_json::from_slice::<serde::de::IgnoredAny>(start) {
        Ok(_) => true,
        Err(error) => error.is_eof() && start.len() == TELLING_BYTES,
    }
}
