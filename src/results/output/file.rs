//! A CSV on disk. It grows by whole rows, changes in any other way in one step, and never costs an earlier result.

use super::history::{copy_to_history, dated_name, move_to_history};
use super::lock::{Lock, is_open_in_spreadsheet};
use crate::results::header::Header;
use crate::results::read::{Table, strict};
use crate::results::row::Row;
use crate::results::spelling::Preset;
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use std::borrow::Borrow;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

/// A locked CSV, which stays untouched until there is something to write.
pub struct CsvFile {
    pub path: PathBuf,
    pub header: Header,
    pub preset: Preset,
    pub warnings: Vec<String>,
    /// Whether a resumed file has been copied to `history/`.
    is_archived: bool,
    /// None unless the file is resumed.
    resumed: Option<Resumed>,
    appending: Option<Appending>,
    _lock: Lock,
}

/// What a resumed file starts with, once it is first written.
#[derive(Default)]
struct Resumed {
    rows: Vec<Rc<Row>>,
    drops_rows: bool,
    /// Whether it must be written even if no row is added.
    is_outdated: bool,
}

struct Appending {
    file: File,
    /// The length of the whole rows in it.
    length: u64,
}

impl CsvFile {
    pub fn open(path: PathBuf, header: Header, preset: Preset) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::io("write", &path, "it is a folder").help("give --out a file's name"));
        }
        let _lock = Lock::take(&path)?;
        Ok(Self {
            path,
            header,
            preset,
            warnings: Vec::new(),
            is_archived: false,
            resumed: None,
            appending: None,
            _lock,
        })
    }

    /// The file's rows, under the header that it will have. [`Self::keep`] must then say which of them stay.
    pub fn resume(&mut self, preset: Option<Preset>) -> Result<Vec<Row>> {
        let bytes = if self.path.exists() { files::read(&self.path, u64::MAX)? } else { Vec::new() };
        if !bytes.contains(&b'\n') && !bytes.contains(&b'\r') {
            return Ok(Vec::new());
        }
        let cannot_resume = |error: Error| error.context(format_args!("cannot resume {}", self.path.display()));
        let table = Table::parse(&bytes).map_err(cannot_resume)?;
        if table.header.kind() != self.header.kind() {
            return Err(cannot_resume(Error::invalid("it holds another kind of row").help("name another file")));
        }
        self.preset = preset.unwrap_or(table.preset);
        self.header = self.header.widened_by(&table.header);
        let is_outdated = table.is_torn || self.preset != table.preset;
        self.resumed = Some(Resumed { rows: Vec::new(), drops_rows: table.is_torn, is_outdated });
        Ok(table.rows.into_iter().map(|row| row.under(&self.header)).collect())
    }

    /// Sets the rows of a resumed file that stay. If others go, the file is first copied to `history/`.
    pub fn keep(&mut self, rows: Vec<Rc<Row>>, drops_rows: bool) {
        if let Some(resumed) = &mut self.resumed {
            resumed.rows = rows;
            resumed.drops_rows |= drops_rows;
            resumed.is_outdated |= drops_rows;
        }
    }

    pub fn is_written(&self) -> bool {
        self.appending.is_some()
    }

    pub fn is_resumed(&self) -> bool {
        self.resumed.is_some()
    }

    /// Keeps a resumed file in `history/`, once.
    pub fn archive(&mut self) -> Result<()> {
        if self.is_resumed() && !self.is_archived {
            copy_to_history(&self.path).map_err(|error| error.with_kind(Kind::Host))?;
            self.is_archived = true;
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        if self.is_written() {
            return Ok(());
        }
        if let Err(cause) = self.make_room() {
            self.path = dated_name(&self.path, files::folder_of(&self.path));
            self.warnings.push(format!("{cause}; writing to {} instead", self.path.display()));
        }
        let rows = self.resumed.as_ref().map(|resumed| resumed.rows.clone()).unwrap_or_default();
        self.replace(rows.into_iter().map(Ok))
    }

    fn make_room(&mut self) -> Result<()> {
        if is_open_in_spreadsheet(&self.path) {
            return Err(Error::invalid(format!("{} is open in a spreadsheet", self.path.display())));
        }
        let Some(resumed) = &self.resumed else {
            return if self.path.exists() { move_to_history(&self.path) } else { Ok(()) };
        };
        File::options().append(true).open(&self.path).map_err(|cause| Error::io("write", &self.path, cause))?;
        if resumed.drops_rows { self.archive() } else { Ok(()) }
    }

    fn replace(&mut self, rows: impl Iterator<Item = std::io::Result<impl Borrow<Row>>>) -> Result<()> {
        // Windows cannot replace a file that is open.
        let was_written = self.appending.take().is_some();
        let replaced = files::replace(&self.path, |out| {
            out.write_all(&self.preset.header_line(&self.header))?;
            for row in rows {
                out.write_all(&self.preset.line(&row?.borrow().cells))?;
            }
            Ok(())
        });
        // After a failure the file is as it was, and must not be started a second time.
        if replaced.is_ok() || was_written {
            let file = File::options().append(true).open(&self.path).map_err(|cause| self.write_error(cause))?;
            let length = file.metadata().map_err(|cause| self.write_error(cause))?.len();
            self.appending = Some(Appending { file, length });
        }
        replaced.map_err(|error| error.with_kind(Kind::Host))
    }

    fn write_error(&self, cause: std::io::Error) -> Error {
        Error::io("write", &self.path, cause).with_kind(Kind::Host)
    }

    /// Adds whole lines, or on a failure nothing.
    pub fn append(&mut self, lines: &[u8]) -> Result<()> {
        self.start()?;
        let Some(Appending { file, length }) = &mut self.appending else { return Ok(()) };
        if let Err(cause) = file.write_all(lines) {
            let _ = File::options().write(true).open(&self.path).and_then(|file| file.set_len(*length));
            return Err(self.write_error(cause));
        }
        *length += lines.len() as u64;
        Ok(())
    }

    /// Makes sure that the file exists and is up to date, even if no row was added.
    pub fn finish(&mut self) -> Result<()> {
        match &self.resumed {
            Some(resumed) if !resumed.is_outdated => Ok(()),
            _ => self.start(),
        }
    }

    /// Rewrites the file with each row as `change` returns it, and without those for which it returns none.
    pub fn amend(&mut self, mut change: impl FnMut(Row) -> Option<Row>) -> Result<()> {
        let text = self.text()?;
        let header = self.header.clone();
        self.replace(strict::rows(&text, &header, self.preset).filter_map(|row| match row {
            Some(row) => change(row).map(Ok),
            None => Some(Err(changed_by_another_program())),
        }))
    }

    /// Rewrites the file with its rows in the order that `sort` leaves.
    pub fn reorder(&mut self, sort: impl FnOnce(&mut [Row])) -> Result<()> {
        let text = self.text()?;
        let rows: Option<Vec<Row>> = strict::rows(&text, &self.header, self.preset).collect();
        let mut rows = rows.ok_or_else(|| self.write_error(changed_by_another_program()))?;
        sort(&mut rows);
        self.replace(rows.into_iter().map(Ok))
    }

    fn text(&mut self) -> Result<String> {
        self.start()?;
        std::fs::read_to_string(&self.path).map_err(|cause| Error::io("read", &self.path, cause).with_kind(Kind::Host))
    }
}

fn changed_by_another_program() -> std::io::Error {
    std::io::Error::other("another program changed it during the run")
}
