//! The paths that commands write to. None may cost the user an experiment, a shader, data or results.

use super::terminal::Terminal;
use crate::results::{Destination, Header, Output, Preset, Row, Table, copy_to_history};
use crate::supervisor::Observer;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::text::printable;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Files of these kinds are only ever read.
const INPUT_EXTENSIONS: [&str; 16] = [
    "toml", "comp", "frag", "glsl", "hlsl", "hlsli", "slang", "wgsl", "h", "inc", "inl", "spv", "npy", "npz", "png",
    "bin",
];
/// Pages and tables are made again and again under these names. Other text that is replaced is kept in `history/`.
const TEXT_EXTENSIONS: [&str; 4] = ["html", "svg", "md", "txt"];
/// Enough of a file to tell what it is, whatever titles it starts with.
const TELLING_BYTES: u64 = 64 << 10;
const WOULD_LOSE_INPUT: &str = "it is an experiment, a shader or data, and would be lost";

/// What a path holds before it is written.
#[derive(PartialEq)]
enum Occupant {
    Nothing,
    Input,
    Results,
    Other,
}

/// What a file's name asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Json,
    Markdown,
    Html,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let known = [("csv", Self::Csv), ("json", Self::Json), ("md", Self::Markdown), ("html", Self::Html)];
        known.into_iter().find(|(extension, _)| has_extension(path, extension)).map(|(_, format)| format)
    }
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

fn occupant(path: &Path) -> Occupant {
    let mut start = Vec::new();
    if !files::is_special(path) {
        let _ = File::open(path).and_then(|file| file.take(TELLING_BYTES).read_to_end(&mut start));
    }
    if start.is_empty() {
        return Occupant::Nothing;
    }
    if has_extension(path, "csv") || Table::is_recognised(&start) {
        return Occupant::Results;
    }
    let has_input_extension = INPUT_EXTENSIONS.iter().any(|extension| has_extension(path, extension));
    if has_input_extension || looks_like_input(&start) { Occupant::Input } else { Occupant::Other }
}

/// An experiment, a shader or binary data, under any name.
fn looks_like_input(start: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(start);
    let openings = ["[kernel]", "[[kernel]]", "#version", "#include", "#define"];
    text.contains('\0')
        || text.lines().any(|line| openings.iter().any(|opening| line.trim_start().starts_with(opening)))
}

/// Where a CSV goes. An earlier CSV or other text there is no obstacle, as it moves to `history/`.
pub fn csv_destination(path: &Path, terminal: &Terminal) -> Result<Destination> {
    if is_stdout(path) {
        return Ok(Destination::Stream { name: path.into(), writer: terminal.take_stdout() });
    }
    if files::is_special(path) && !path.is_dir() {
        let writer = File::create(path).map_err(|cause| Error::io("write", path, cause))?;
        return Ok(Destination::Stream { name: path.into(), writer: Box::new(writer) });
    }
    if has_extension(path, "toml") {
        return Err(Error::io("write", path, "that is an experiment's name").help("give --out a .csv file"));
    }
    match occupant(path) {
        Occupant::Nothing | Occupant::Results | Occupant::Other => Ok(Destination::File(path.into())),
        Occupant::Input => Err(Error::io("write", path, WOULD_LOSE_INPUT).help("name a new file, or a .csv file")),
    }
}

/// Finds out before any measuring whether a file of the [`Format`] that its name asks for may go there.
pub fn check_writable(path: &Path, terminal: &Terminal) -> Result<()> {
    if Format::of(path) == Some(Format::Csv) {
        csv_destination(path, terminal).map(drop)
    } else {
        check_replaceable(path)
    }
}

pub fn write_csv(destination: Destination, header: Header, rows: &[Row], terminal: &Terminal) -> Result<()> {
    let mut output = Output::open(destination, header, Preset::default())?;
    output.push(rows)?;
    for warning in output.take_warnings() {
        terminal.warn(&warning);
    }
    Ok(())
}

pub fn say_written(path: &Path, terminal: &Terminal) {
    if !is_stdout(path) {
        terminal.summarise(&printable(&format!("wrote {}", path.display())));
    }
}

/// Refuses an output that is one of the command's own inputs.
pub fn check_is_no_input(out: Option<&Path>, inputs: &[&Path]) -> Result<()> {
    match out {
        Some(out) if inputs.iter().any(|input| same_file::is_same_file(input, out).unwrap_or(false)) => {
            Err(Error::io("write", out, "this output is no CSV of the same rows, and would replace one")
                .help("choose another name with --out"))
        }
        _ => Ok(()),
    }
}

/// Refuses two outputs of one run that are the same file.
pub fn check_distinct(paths: &[&Path]) -> Result<()> {
    for (position, path) in paths.iter().enumerate() {
        let is_same = |other: &&Path| {
            std::path::absolute(other).ok() == std::path::absolute(path).ok()
                || same_file::is_same_file(other, path).unwrap_or(false)
        };
        if !files::is_special(path) && !is_stdout(path) && paths[..position].iter().any(is_same) {
            return Err(Error::io("write", path, "two outputs are given this name").help("give each a file of its own"));
        }
    }
    Ok(())
}

/// Refuses a path where a page or a table would replace something that cannot be made again.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let cause = match occupant(path) {
        Occupant::Nothing | Occupant::Other => return Ok(()),
        Occupant::Results => "this output is no CSV, and would replace one",
        Occupant::Input => WOULD_LOSE_INPUT,
    };
    Err(Error::io("write", path, cause).help("choose another name with --out"))
}

/// Writes text that is no CSV to `out`, or prints it.
pub fn deliver(text: &str, out: Option<&Path>, terminal: &Terminal) -> Result<()> {
    match out {
        Some(path) if path != Path::new("-") => {
            check_replaceable(path)?;
            let has_text_extension = TEXT_EXTENSIONS.iter().any(|extension| has_extension(path, extension));
            if !has_text_extension && occupant(path) == Occupant::Other {
                copy_to_history(path)?;
            }
            files::write(path, format!("{text}\n"))
        }
        _ => terminal.print(text),
    }
}

/// The folder of `--emit` or `--dump`, created. Workers get its path as text.
pub fn folder_for_worker(folder: Option<&PathBuf>) -> Result<Option<PathBuf>> {
    let Some(folder) = folder else { return Ok(None) };
    if folder.to_str().is_none() {
        return Err(
            Error::io("write to", folder, "the path is not valid Unicode (UTF-8)").help("choose another folder")
        );
    }
    files::create_folder(folder)?;
    Ok(Some(folder.clone()))
}
