//! Where rows are written: a file, or a stream that can only be added to.

mod file;
mod history;
mod lock;

use super::header::Header;
use super::row::Row;
use super::spelling::Preset;
use crate::support::error::{Error, Kind, Result};
pub use file::CsvFile;
pub use history::copy_to_history;
use std::io::Write;
use std::path::PathBuf;

/// What the user named as an output.
pub enum Destination {
    File(PathBuf),
    /// Standard output, a pipe or a device.
    Stream {
        name: PathBuf,
        writer: Box<dyn Write>,
    },
}

/// A CSV that is being written.
pub enum Output {
    File(CsvFile),
    Stream(CsvStream),
}

/// A CSV whose rows are out of reach once they are written.
pub struct CsvStream {
    name: PathBuf,
    writer: Box<dyn Write>,
    header: Header,
    preset: Preset,
    has_header: bool,
}

impl CsvStream {
    fn append(&mut self, lines: &[u8]) -> Result<()> {
        let header = if self.has_header { Vec::new() } else { self.preset.header_line(&self.header) };
        self.has_header = true;
        let written = self.writer.write_all(&[&header, lines].concat()).and_then(|()| self.writer.flush());
        written.map_err(|cause| {
            let kind = if cause.kind() == std::io::ErrorKind::BrokenPipe { Kind::ClosedPipe } else { Kind::Host };
            Error::io("write", &self.name, cause).with_kind(kind)
        })
    }
}

impl Output {
    pub fn open(destination: Destination, header: Header, preset: Preset) -> Result<Self> {
        Ok(match destination {
            Destination::File(path) => Self::File(CsvFile::open(path, header, preset)?),
            Destination::Stream { name, writer } => {
                Self::Stream(CsvStream { name, writer, header, preset, has_header: false })
            }
        })
    }

    pub fn header(&self) -> &Header {
        match self {
            Self::File(file) => &file.header,
            Self::Stream(stream) => &stream.header,
        }
    }

    fn preset(&self) -> Preset {
        match self {
            Self::File(file) => file.preset,
            Self::Stream(stream) => stream.preset,
        }
    }

    pub fn file(&self) -> Option<&CsvFile> {
        match self {
            Self::File(file) => Some(file),
            Self::Stream(_) => None,
        }
    }

    pub fn file_mut(&mut self) -> Option<&mut CsvFile> {
        match self {
            Self::File(file) => Some(file),
            Self::Stream(_) => None,
        }
    }

    /// Adds the rows in one write.
    pub fn push(&mut self, rows: &[Row]) -> Result<()> {
        let lines = self.lines(rows);
        match self {
            Self::File(file) => file.append(&lines),
            Self::Stream(stream) => stream.append(&lines),
        }
    }

    fn lines(&self, rows: &[Row]) -> Vec<u8> {
        rows.iter().flat_map(|row| self.preset().line(&row.cells)).collect()
    }

    /// The rows as a CSV of their own, for when they cannot be written here.
    pub fn as_whole_csv(&self, rows: &[Row]) -> Vec<u8> {
        [self.preset().header_line(self.header()), self.lines(rows)].concat()
    }

    /// Makes sure that there is a header, even if no row was added.
    pub fn finish(&mut self) -> Result<()> {
        match self {
            Self::File(file) => file.finish(),
            Self::Stream(stream) => stream.append(&[]),
        }
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.file_mut().map(|file| std::mem::take(&mut file.warnings)).unwrap_or_default()
    }
}
