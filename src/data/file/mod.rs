//! `.npy`, `.png` and raw files as a run of elements.

mod hashed;
mod npy;
mod picture;

use crate::data::scalar::{Format, Scalar};
use crate::support::digest::Digest;
use crate::support::error::{Error, Result};
use crate::support::files;
use hashed::HashedFile;
pub use npy::npy_header;
use picture::Picture;
pub use picture::png;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// One version of a data file: a read gives the elements that `digest` names, or fails as disturbed.
#[derive(Debug)]
pub struct DataFile {
    pub path: PathBuf,
    /// None for a raw file, which holds whatever type it is read as.
    pub scalar: Option<Scalar>,
    /// The size of the elements alone.
    pub bytes: u64,
    /// A PNG's width and height.
    pub extent: Option<[u32; 2]>,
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
        let mut file = Self {
            path: path.into(),
            scalar: None,
            bytes: stored.bytes,
            extent: None,
            digest: stored.digest,
            stored,
            header_bytes: 0,
            loaded: OnceLock::new(),
        };
        let described = match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("npy") => file.read_npy_header(),
            Some(extension) if extension.eq_ignore_ascii_case("png") => file.decode_png(format),
            _ => Ok(()),
        };
        match described {
            Ok(()) => Ok(file),
            Err(_) if file.is_stale() => Err(file.stored.changed()),
            Err(cause) => Err(Error::io("read", path, cause)),
        }
    }

    fn read_npy_header(&mut self) -> Result<(), Box<dyn std::error::Error>> {
        let mut reader = self.stored.reader();
        let array = npy::read_header(&mut reader)?;
        self.header_bytes = reader.stream_position()?;
        if array.bytes > self.stored.bytes - self.header_bytes {
            return Err("it is shorter than its header says".into());
        }
        self.scalar = Some(array.scalar);
        self.bytes = array.bytes;
        Ok(())
    }

    fn decode_png(&mut self, format: Option<&Format>) -> Result<(), Box<dyn std::error::Error>> {
        let mut picture = Picture::decode(self.stored.reader())?;
        if let Some(format) = format {
            picture = picture.converted(format).map_err(|error| error.to_string())?;
        }
        self.scalar = Some(picture.scalar);
        self.bytes = picture.pixels.len() as u64;
        self.extent = Some(picture.extent);
        self.loaded = OnceLock::from(Ok(picture.pixels));
        Ok(())
    }

    /// Whether a read has found that the file no longer holds what `digest` names.
    pub fn is_stale(&self) -> bool {
        self.stored.is_stale()
    }

    /// Fails as a read would if the file has grown, shrunk or gone.
    pub fn check_length(&self) -> Result<()> {
        self.stored.check_length()
    }

    /// Fills `out` from byte `offset` of the elements on.
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        if let Some(Ok(loaded)) = self.loaded.get() {
            out.copy_from_slice(&loaded[offset as usize..][..out.len()]);
            return Ok(());
        }
        self.stored.read_at(self.header_bytes + offset, out)
    }

    /// All the elements, which stay in memory from then on.
    pub fn whole(&self) -> Result<&[u8]> {
        self.loaded.get_or_init(|| self.load()).as_deref().map_err(Error::clone)
    }

    fn load(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.bytes as usize];
        self.stored.read_at(self.header_bytes, &mut bytes)?;
        Ok(bytes)
    }
}
