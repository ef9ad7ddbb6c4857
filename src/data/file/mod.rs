//! NumPy's files, pictures, text and raw files as a run of elements.

mod cell;
mod decoding;
mod hashed;
mod kinds;
mod npy;
mod npz;
mod picture;
mod sheet;
#[cfg(test)]
mod tests;
mod text;

use crate::data::scalar::{Format, Scalar};
use crate::support::digest::Digest;
use crate::support::encoding::stable_digest;
use crate::support::error::{Error, Result, without_panic};
use crate::support::files;
use crate::support::text::size;
use decoding::{damaged, zeroed};
use hashed::HashedFile;
use kinds::{FileKind, TELLING_BYTES};
pub use npy::npy_header;
use npy::{Elements, Location};
use picture::Picture;
pub use picture::{png, thumbnail};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// What an experiment says of the contents of a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wanted {
    /// The name of an array in an `.npz`.
    pub key: Option<String>,
    /// What a picture is converted to.
    pub format: Option<Format>,
    /// The type that text is read as.
    pub scalar: Option<Scalar>,
    /// The number of elements, which tells between two ways to read some text.
    pub count: Option<u64>,
}

impl Wanted {
    /// Without what makes no difference to the file at `path`, so that its uses can share one reading.
    pub fn narrowed_to(self, path: &Path) -> Self {
        if FileKind::named_by(path) == Some(FileKind::Text) { self } else { Self { scalar: None, count: None, ..self } }
    }
}

/// One version of a data file: a read gives the elements that `digest` names, or fails as disturbed.
#[derive(Debug)]
pub struct DataFile {
    pub path: PathBuf,
    /// None for a raw file, which holds whatever type it is read as.
    pub scalar: Option<Scalar>,
    /// The size of the elements alone.
    pub bytes: u64,
    /// A picture's width and height.
    pub extent: Option<[u32; 2]>,
    pub digest: Digest,
    stored: HashedFile,
    header_bytes: u64,
    /// Loaded only when elements are needed out of order; else the file is streamed.
    loaded: OnceLock<Result<Vec<u8>>>,
}

impl DataFile {
    pub fn open(path: &Path, wanted: &Wanted) -> Result<Self> {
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
        // Some decoders panic on some damage.
        match without_panic(|| file.decode(wanted)).unwrap_or_else(|| Err("it is damaged".into())) {
            Ok(()) => Ok(file),
            Err(_) if file.is_stale() => Err(file.stored.changed()),
            Err(error) => Err(error.context(format_args!("cannot read {}", path.display()))),
        }
    }

    fn decode(&mut self, wanted: &Wanted) -> Result<()> {
        let kind = FileKind::of(&self.path, &self.first_bytes(TELLING_BYTES as u64)?)?;
        let key = wanted.key.as_deref();
        if key.is_some() && kind != FileKind::Npz {
            return Err(Error::invalid("`key` names an array, but this is no .npz file").help("leave `key` out"));
        }
        let mut reader = self.stored.reader();
        let elements = match kind {
            FileKind::Raw => return Ok(()),
            FileKind::Npy => npy::read(&mut reader, self.stored.bytes, Some(0))?,
            FileKind::Npz => npz::read(reader, key)?,
            FileKind::Png => self.pixels_of(Picture::from_png(reader)?, wanted)?,
            FileKind::Jpeg => self.pixels_of(Picture::from_jpeg(reader)?, wanted)?,
            FileKind::Text => self.read_text(wanted)?,
        };
        self.scalar = Some(elements.scalar);
        self.bytes = elements.bytes;
        match elements.location {
            Location::File(start) => self.header_bytes = start,
            Location::Memory(bytes) => self.loaded = OnceLock::from(Ok(bytes)),
        }
        // Any other file was once read as raw bytes, and the ids of those rows must not be met again.
        if !matches!(FileKind::named_by(&self.path), Some(FileKind::Npy | FileKind::Png)) || kind == FileKind::Npz {
            self.digest = stable_digest(&(self.stored.digest, key));
        }
        Ok(())
    }

    fn first_bytes(&self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stored.reader().take(most).read_to_end(&mut bytes).map_err(damaged)?;
        Ok(bytes)
    }

    fn pixels_of(&mut self, mut picture: Picture, wanted: &Wanted) -> Result<Elements> {
        if let Some(format) = &wanted.format {
            picture = picture.converted(format)?;
        }
        self.extent = Some(picture.extent);
        Ok(Elements::in_memory(picture.scalar, picture.pixels))
    }

    fn read_text(&self, wanted: &Wanted) -> Result<Elements> {
        if self.stored.bytes > text::MOST_TEXT_BYTES {
            let message = format!("it is past the limit of {} for text", size(text::MOST_TEXT_BYTES));
            return Err(Error::invalid(message).help("save the numbers with numpy.save"));
        }
        let scalar = wanted.scalar.ok_or("text does not say what type its numbers have, so `type` is needed")?;
        let usual_delimiter = match kinds::extension_of(&self.path).as_str() {
            "csv" => Some(','),
            "tsv" => Some('\t'),
            _ => None,
        };
        let decoded = files::decode(&self.first_bytes(self.stored.bytes)?)?;
        let elements = text::read(&decoded, text::Expected { scalar, count: wanted.count, usual_delimiter })?;
        Ok(Elements::in_memory(scalar, elements))
    }

    /// The hash of the file's bytes, whatever was read from them.
    pub fn stored_digest(&self) -> Digest {
        self.stored.digest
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
        let mut bytes = zeroed(self.bytes).map_err(|error| error.context(self.path.display()))?;
        self.stored.read_at(self.header_bytes, &mut bytes)?;
        Ok(bytes)
    }
}
