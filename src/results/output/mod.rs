//! The file that a run writes: locked, flushed row by row, and never at the cost of an earlier result.

use super::{Header, Preset, Row, Table};
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use indexmap::IndexMap;
use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Destination {
    /// `-` is standard output.
    pub path: PathBuf,
    /// None keeps a resumed file's own.
    pub preset: Option<Preset>,
    pub resume: bool,
}

/// Keeps two runs from writing one file. It is a file of its own, because the CSV gets replaced.
struct Lock(PathBuf, #[expect(dead_code, reason = "closing it releases the lock")] File);

impl Lock {
    fn take(csv: &Path) -> Result<Self> {
        let path = sibling(csv, ".", ".lock");
        let unwritable = |cause| Error::io("write", csv, cause).help("choose another place with --out");
        files::create_folder(files::folder_of(csv))?;
        loop {
            let file = File::create(&path).map_err(unwritable)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    let error = Error::invalid(format!("another run is writing {}", csv.display()));
                    return Err(error.help("wait for it, or choose another file with --out"));
                }
                // The last holder may have removed the file between the opening and the locking.
                _ if !path.exists() => {}
                // A file system without locks is no reason not to measure.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(Self(path, file)),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

fn sibling(path: &Path, before: &str, after: &str) -> PathBuf {
    path.with_file_name(format!("{before}{}{after}", path.file_name().unwrap_or_default().display()))
}

/// A free name in `folder` for `path`, with the time of its last change.
fn dated(path: &Path, folder: &Path) -> PathBuf {
    let changed =
        path.metadata().and_then(|found| found.modified()).ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
    let stem = format!(
        "{}.{}",
        path.file_stem().unwrap_or_default().display(),
        changed.unwrap_or_else(jiff::Timestamp::now).strftime("%Y%m%dT%H%M%SZ")
    );
    let numbered =
        |number: u32| folder.join(if number == 1 { format!("{stem}.csv") } else { format!("{stem}-{number}.csv") });
    (1..u32::MAX).map(numbered).find(|free| !free.exists()).unwrap_or_default()
}

pub struct Output {
    pub path: PathBuf,
    pub header: Header,
    /// The rows that a resumed file held, by key.
    pub earlier: IndexMap<super::RowKey, Row>,
    pub warnings: Vec<String>,
    writer: Preset,
    /// Only a regular file is locked, and only that can be rewritten.
    lock: Option<Lock>,
    /// Opened for the first row, so that a run that never starts changes nothing.
    file: Option<Box<dyn Write>>,
    /// The length of the whole rows in the file.
    length: u64,
    is_archived: bool,
}

impl Output {
    pub fn open(destination: &Destination, header: Header) -> Result<Self> {
        let path = destination.path.clone();
        if path.is_dir() {
            return Err(Error::io("write", &path, "it is a folder").help("give --out a file's name"));
        }
        let is_stream = path == Path::new("-") || files::is_special(&path);
        if is_stream && destination.resume {
            return Err(Error::invalid("--resume needs a file").help("name one with --out"));
        }
        if path.extension().is_some_and(|extension| extension == "toml") {
            return Err(Error::io("write", &path, "that is an experiment's name").help("give --out a .csv file"));
        }
        let lock = (!is_stream).then(|| Lock::take(&path)).transpose()?;
        let writer = destination.preset.unwrap_or_default();
        let mut output = Self {
            path,
            header,
            earlier: IndexMap::new(),
            warnings: Vec::new(),
            writer,
            lock,
            file: None,
            length: 0,
            is_archived: false,
        };
        if destination.resume && output.path.metadata().is_ok_and(|found| found.len() > 0) {
            output
                .read_earlier(destination.preset)
                .map_err(|error| error.context(format_args!("cannot resume {}", destination.path.display())))?;
        }
        Ok(output)
    }

    fn read_earlier(&mut self, preset: Option<Preset>) -> Result<()> {
        let bytes = files::read(&self.path, u64::MAX)?;
        if !bytes.contains(&b'\n') {
            return Ok(());
        }
        let sheet = Table::parse(&bytes)?;
        self.writer = preset.unwrap_or(sheet.preset);
        // Columns that only the file has stay, ahead of the two that end every row.
        let (ours, last_two) = (self.header.names(), self.header.names().len().saturating_sub(2));
        let others = sheet.header.names().iter().filter(|name| !ours.contains(*name));
        self.header = Header::new(ours.iter().take(last_two).chain(others).chain(ours.iter().skip(last_two)));
        for row in &sheet.rows {
            let row = row.under(&self.header);
            self.earlier.insert(row.key(), row);
        }
        Ok(())
    }

    pub fn is_file(&self) -> bool {
        self.lock.is_some()
    }

    pub fn is_stdout(&self) -> bool {
        self.path == Path::new("-") || self.path == Path::new("/dev/stdout")
    }

    /// Keeps the file as it is now in the history folder, once.
    fn archive(&mut self, keep: fn(&Path, &Path) -> std::io::Result<()>) -> Result<()> {
        if !std::mem::replace(&mut self.is_archived, true) && self.path.exists() {
            let folder = files::folder_of(&self.path).join("history");
            files::create_folder(&folder)?;
            keep(&self.path, &dated(&self.path, &folder))
                .map_err(|cause| Error::io("keep a copy of", &self.path, cause))?;
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        if !self.is_file() {
            let mut stream: Box<dyn Write> = match self.is_stdout() {
                true => Box::new(std::io::stdout()),
                false => Box::new(File::create(&self.path).map_err(|cause| Error::io("write", &self.path, cause))?),
            };
            let written = stream.write_all(&self.writer.header_line(&self.header));
            self.file = Some(stream);
            return written.map_err(|cause| self.write_error(cause));
        }
        // LibreOffice and Excel mark a file that they have open; saving it there would undo this run.
        let in_spreadsheet = self.path.exists()
            && [sibling(&self.path, ".~lock.", "#"), sibling(&self.path, "~$", "")].iter().any(|mark| mark.exists());
        let moved = match in_spreadsheet {
            true => Err(Error::invalid(format!("{} is open in a spreadsheet", self.path.display()))),
            false if self.earlier.is_empty() => self.archive(|from, to| std::fs::rename(from, to)),
            false => File::options()
                .append(true)
                .open(&self.path)
                .map(drop)
                .map_err(|cause| Error::io("write", &self.path, cause)),
        };
        if let Err(cause) = moved {
            self.path = dated(&self.path, files::folder_of(&self.path));
            self.warnings.push(format!("{cause}; writing to {} instead", self.path.display()));
        }
        let earlier = std::mem::take(&mut self.earlier);
        let written = self.replace(earlier.values().cloned().map(Ok));
        self.earlier = earlier;
        written
    }

    fn replace(&mut self, rows: impl Iterator<Item = Result<Row>>) -> Result<()> {
        // Windows cannot replace a file that is open.
        self.file = None;
        let written = files::replace(&self.path, |out| {
            out.write_all(&self.writer.header_line(&self.header))?;
            rows.into_iter().try_for_each(|row| {
                out.write_all(&self.writer.line(&row.map_err(|error| std::io::Error::other(error.to_string()))?.cells))
            })
        });
        let file = File::options().append(true).open(&self.path).map_err(|cause| self.write_error(cause));
        let file = written.map_err(|error| error.with_kind(Kind::Runtime)).and(file)?;
        self.length = file.metadata().map_or(0, |found| found.len());
        self.file = Some(Box::new(file));
        Ok(())
    }

    fn write_error(&self, cause: std::io::Error) -> Error {
        let kind = if cause.kind() == std::io::ErrorKind::BrokenPipe { Kind::ClosedPipe } else { Kind::Runtime };
        Error::io("write", &self.path, cause).with_kind(kind)
    }

    /// If the row cannot be written it goes to standard output, and the error ends the run.
    pub fn push(&mut self, row: &Row) -> Result<()> {
        let line = self.writer.line(&row.cells);
        let Err(error) = self.append(row, &line) else { return Ok(()) };
        if self.is_stdout() || error.kind() == Kind::ClosedPipe {
            return Err(error);
        }
        if self.is_file() && self.file.is_some() {
            let _ = File::options().write(true).open(&self.path).and_then(|file| file.set_len(self.length));
        }
        let _ = std::io::stdout().write_all(&[self.writer.header_line(&self.header), line].concat());
        Err(error
            .with_kind(Kind::Runtime)
            .help("the row that did not fit is on standard output; make room, then add --resume"))
    }

    fn append(&mut self, row: &Row, line: &[u8]) -> Result<()> {
        if self.file.is_none() {
            self.start()?;
        }
        if !self.earlier.is_empty() && self.earlier.contains_key(&row.key()) {
            self.archive(|from, to| std::fs::copy(from, to).map(drop))?;
        }
        let written = self.file.as_mut().map_or(Ok(()), |file| file.write_all(line).and_then(|()| file.flush()));
        written.map_err(|cause| self.write_error(cause))?;
        self.length += line.len() as u64;
        Ok(())
    }

    /// Makes sure that the file exists and is whole, even if no row was added.
    pub fn finish(&mut self) -> Result<()> {
        if self.file.is_none() { self.start() } else { Ok(()) }
    }

    /// Changes rows that are written already. A stream's are out of reach.
    pub fn amend(&mut self, mut change: impl FnMut(&mut Row)) -> Result<()> {
        self.rewrite(|output, sheet| {
            output.replace(sheet.rows.iter().cloned().map(Ok::<_, Error>).map(|row| {
                let mut row = row?;
                change(&mut row);
                Ok(row)
            }))
        })
    }

    /// Keeps only the last row of each point, in the place of its first.
    pub fn drop_superseded(&mut self) -> Result<()> {
        self.rewrite(|output, sheet| {
            let latest = sheet
                .rows
                .iter()
                .cloned()
                .map(Ok::<_, Error>)
                .map(|row| row.map(|row| (row.key(), row)))
                .collect::<Result<IndexMap<_, _>>>()?;
            output.replace(latest.into_values().map(Ok))
        })
    }

    fn rewrite(&mut self, write: impl FnOnce(&mut Self, &Table) -> Result<()>) -> Result<()> {
        if !self.is_file() {
            return Ok(());
        }
        self.finish()?;
        let table = Table::read(&self.path)?;
        write(self, &table)
    }
}
