//! The commands that work on results: `best`, `compare`, `merge` and `report`.

use super::arguments::{BestFlags, CompareFlags, OutputFlags};
use super::exit::Exit;
use super::outputs::{Format, check_is_no_input, csv_destination, deliver, has_extension, write_csv};
use super::terminal::Terminal;
use super::winners::write_winners;
use crate::analysis::{self, Comparison, Question, Rules, Standings, Style};
use crate::report;
use crate::results::{Column, FileKind, Output, Row, Table};
use crate::supervisor::Observer;
use crate::support::error::{Error, Kind, Result};
use crate::support::text::{counted, printable};
use std::path::{Path, PathBuf};

const MOST_DUPLICATES_SHOWN: usize = 10;

/// The rows of a file that must be of one of these kinds.
fn read(path: &Path, kinds: &[FileKind], terminal: &Terminal) -> Result<Vec<Row>> {
    let table = Table::read(path)?;
    if !kinds.contains(&table.header.kind()) {
        return Err(Error::invalid(format!("{} has no `status` column", path.display())).help("give a file of results"));
    }
    if table.is_torn {
        terminal.warn(&format!("{}: the last row is cut short and is left out", path.display()));
    }
    Ok(table.rows)
}

fn read_all(paths: &[PathBuf], kinds: &[FileKind], terminal: &Terminal) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for path in paths {
        rows.extend(read(path, kinds, terminal)?);
    }
    Ok(rows)
}

pub fn best(BestFlags { csv, rank, filter, out }: &BestFlags, terminal: &Terminal) -> Result<Exit> {
    check_is_no_input(out.as_deref(), &[csv])?;
    let rows = analysis::rows_where(read(csv, &[FileKind::Results], terminal)?, filter)?;
    let all = Standings::of_each_sweep(&rows, Question { by: rank.by.as_deref(), per: &rank.per })?;
    if all.iter().all(|standings| standings.winners.is_empty()) {
        let column = rank.by.as_deref().unwrap_or(Column::TimeMs.name());
        let left = if filter.is_empty() { "" } else { " that --where leaves" };
        return Err(Error::runtime(format!("{} has no `ok` row with a number in `{column}`{left}", csv.display())));
    }
    write_winners(&all, &rows[0].header, out.as_deref(), terminal)?;
    Ok(Exit::Fine)
}

pub fn compare(flags: &CompareFlags, terminal: &Terminal) -> Result<Exit> {
    let (old_devices, new_devices) = match flags.device.as_slice() {
        both @ [_, _] if flags.across_devices => both.split_at(1),
        all => (all, all),
    };
    let old = of_devices(read(&flags.old, &[FileKind::Results], terminal)?, old_devices);
    let new = of_devices(read(&flags.new, &[FileKind::Results], terminal)?, new_devices);
    let rules = Rules { threshold_pct: flags.threshold, across_devices: flags.across_devices, is_strict: flags.strict };
    let comparison = Comparison::new(&old, &new, rules)?;
    match write_comparison(&comparison, flags, terminal) {
        // A reader that stops early must not turn a regression into a success.
        Err(error) if error.kind() != Kind::ClosedPipe => Err(error),
        _ => Ok(Exit::failed_if(comparison.is_regression())),
    }
}

fn write_comparison(comparison: &Comparison, flags: &CompareFlags, terminal: &Terminal) -> Result<()> {
    let out = flags.out.as_deref();
    check_is_no_input(out, &[&flags.old, &flags.new])?;
    let as_rows = || comparison.rows(&flags.old.display().to_string());
    let text = match (out, out.and_then(Format::of)) {
        (Some(path), Some(Format::Csv)) => {
            let (header, rows) = as_rows();
            return write_csv(csv_destination(path, terminal)?, header, &rows, terminal);
        }
        (_, Some(Format::Json)) => analysis::json(&as_rows().1),
        (_, Some(Format::Html)) => report::page(&as_rows().1, &[]),
        (_, None) if !flags.markdown => comparison.render(Style::Plain),
        _ => comparison.render(Style::Markdown),
    };
    deliver(&text, out, terminal)
}

/// The rows of the devices with these names, or parts of names; all rows if there are no names.
fn of_devices(mut rows: Vec<Row>, names: &[String]) -> Vec<Row> {
    if names.is_empty() {
        return rows;
    }
    // A whole name wins over a part, or `X` could never be told from `X #2`.
    let (whole, parts): (Vec<&String>, Vec<&String>) =
        names.iter().partition(|name| rows.iter().any(|row| row.text(Column::Device) == *name));
    rows.retain(|row| {
        let device = row.text(Column::Device);
        whole.iter().any(|name| *name == device)
            || parts.iter().any(|part| device.to_lowercase().contains(&part.to_lowercase()))
    });
    rows
}

pub fn merge(paths: &[PathBuf], flags: &OutputFlags, terminal: &Terminal) -> Result<Exit> {
    let rows = read_all(paths, &[FileKind::Results], terminal)?;
    if rows.is_empty() {
        return Err(Error::runtime("there is no row to merge"));
    }
    let merged = analysis::merge(rows);
    let destination = csv_destination(flags.out.as_deref().unwrap_or(Path::new("-")), terminal)?;
    let mut output = Output::open(destination, merged.header, flags.csv.unwrap_or_default())?;
    output.push(&merged.rows)?;
    for duplicate in merged.duplicates.iter().take(MOST_DUPLICATES_SHOWN) {
        terminal.warn(&format!("duplicate: {duplicate}"));
    }
    for caveat in &merged.caveats {
        terminal.warn(caveat);
    }
    for gap in &merged.gaps {
        terminal.warn(&format!("gap: {gap}"));
    }
    for warning in output.take_warnings() {
        terminal.warn(&warning);
    }
    let mut tally =
        format!("merged {} from {}", counted(merged.rows.len() as u64, "row"), counted(paths.len() as u64, "file"));
    if !merged.duplicates.is_empty() {
        tally += &format!(
            "; of {}, the `ok` or later of the measured rows was kept",
            counted(merged.duplicates.len() as u64, "duplicate")
        );
    }
    terminal.inform(&tally);
    Ok(Exit::failed_if(!merged.gaps.is_empty()))
}

pub fn report(paths: &[PathBuf], out: Option<PathBuf>, terminal: &Terminal) -> Result<Exit> {
    let (folders, files): (Vec<PathBuf>, Vec<PathBuf>) = paths.iter().cloned().partition(|path| path.is_dir());
    let Some(first) = files.first() else {
        return Err(Error::invalid(format!("{} is a folder", paths[0].display())).help("give a CSV of results too"));
    };
    let rows = read_all(&files, &[FileKind::Results, FileKind::Lines], terminal)?;
    let out = out.unwrap_or_else(|| first.with_extension("html"));
    let text =
        if has_extension(&out, "svg") { report::chart(&rows)? } else { report::page(&rows, &pictures_in(&folders)?) };
    deliver(&text, Some(&out), terminal)?;
    if out != Path::new("-") {
        terminal.summarise(&printable(&format!("wrote {}", out.display())));
    }
    Ok(Exit::Fine)
}

fn pictures_in(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut pictures = Vec::new();
    for folder in folders {
        let entries = std::fs::read_dir(folder).map_err(|cause| Error::io("read", folder, cause))?;
        pictures.extend(entries.flatten().map(|entry| entry.path()).filter(|path| has_extension(path, "png")));
    }
    pictures.sort();
    Ok(pictures)
}
