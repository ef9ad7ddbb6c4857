//! The commands that work on results: `best`, `compare`, `merge` and `report`.

use super::Passed;
use super::arguments::OutputFlags;
use crate::analysis::{self, Comparison};
use crate::cli::terminal;
use crate::report;
use crate::results::Column;
use crate::results::{self, Destination, Output, Row};
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::text::{counted, printable};
use std::path::{Path, PathBuf};

const MOST_DUPLICATES_SHOWN: usize = 10;

fn read_any(path: &Path) -> Result<Vec<Row>> {
    let table = results::Table::read(path)?;
    if table.is_torn {
        terminal::warn(&format!("{}: the last row is cut short and is left out", path.display()));
    }
    Ok(table.rows)
}

fn read(path: &Path) -> Result<Vec<Row>> {
    let rows = read_any(path)?;
    if rows.first().is_some_and(|row| !row.header.has(Column::Status)) {
        return Err(Error::invalid(format!("{} has no `status` column", path.display())).help("give a file of results"));
    }
    Ok(rows)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn deliver(text: &str, out: Option<&Path>) -> Result<()> {
    match out.filter(|path| *path != Path::new("-")) {
        Some(path) if has_extension(path, "csv") && path.exists() => {
            Err(Error::io("write", path, "this output is no CSV, and would replace one"))
        }
        Some(path) => files::write(path, format!("{text}\n")),
        None => terminal::print(text),
    }
}

pub fn best(path: &Path, by: Option<&str>, out: Option<&Path>) -> Result<Passed> {
    let text = analysis::best(&read(path)?, by)?;
    let text = text.ok_or_else(|| {
        Error::runtime(format!("{} has no `ok` row with a number in `{}`", path.display(), by.unwrap_or("time_ms")))
    })?;
    deliver(&text, out).map(|()| true)
}

pub fn read_sides(paths: [&Path; 2], devices: &[String], across_devices: bool) -> Result<[Vec<Row>; 2]> {
    let side = |position: usize| {
        let wanted = if across_devices && devices.len() == 2 { &devices[position..=position] } else { devices };
        let mut rows = read(paths[position])?;
        // A whole name wins over a part, or `X` could never be told from `X #2`.
        let is_whole: Vec<bool> =
            wanted.iter().map(|name| rows.iter().any(|row| row.text(Column::Device) == name)).collect();
        let matches = |device: &str| {
            wanted.iter().zip(&is_whole).any(|(name, is_whole)| {
                if *is_whole { device == name } else { device.to_lowercase().contains(&name.to_lowercase()) }
            })
        };
        rows.retain(|row| wanted.is_empty() || matches(row.text(Column::Device)));
        Ok::<_, Error>(rows)
    };
    Ok([side(0)?, side(1)?])
}

pub fn deliver_comparison(comparison: &Comparison, markdown: bool, out: Option<&Path>) -> Result<Passed> {
    let delivered = deliver(&comparison.render(markdown || out.is_some_and(|path| has_extension(path, "md"))), out);
    // A reader that stops early must not turn a regression into a success.
    if comparison.is_regression()
        && delivered.as_ref().is_err_and(|error| error.kind() == crate::support::error::Kind::ClosedPipe)
    {
        return Ok(false);
    }
    delivered.map(|()| !comparison.is_regression())
}

pub fn merge(paths: &[PathBuf], flags: &OutputFlags) -> Result<Passed> {
    let rows: Vec<Row> =
        paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    if rows.is_empty() {
        return Err(Error::runtime("there is no row to merge"));
    }
    let merged = analysis::merge(rows);
    let destination = Destination { path: flags.out.clone().unwrap_or("-".into()), preset: flags.csv, resume: false };
    let mut output = Output::open(&destination, merged.header)?;
    merged.rows.iter().try_for_each(|row| output.push(row))?;
    merged
        .duplicates
        .iter()
        .take(MOST_DUPLICATES_SHOWN)
        .for_each(|duplicate| terminal::warn(&format!("duplicate: {duplicate}")));
    merged.gaps.iter().for_each(|gap| terminal::warn(&format!("gap: {gap}")));
    output.warnings.iter().for_each(|warning| terminal::warn(warning));
    let dropped = Some(merged.duplicates.len() as u64)
        .filter(|count| *count > 0)
        .map(|count| format!("; of {}, the `ok` or later row was kept", counted(count, "duplicate")));
    terminal::inform(&format!(
        "merged {} from {}{}",
        counted(merged.rows.len() as u64, "row"),
        counted(paths.len() as u64, "file"),
        dropped.unwrap_or_default()
    ));
    Ok(merged.gaps.is_empty())
}

pub fn report(paths: &[PathBuf], out: Option<PathBuf>) -> Result<()> {
    let rows: Vec<Row> =
        paths.iter().map(|path| read_any(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let out = out.unwrap_or_else(|| paths[0].with_extension("html"));
    deliver(&if has_extension(&out, "svg") { report::chart(&rows)? } else { report::page(&rows) }, Some(&out))?;
    if out != Path::new("-") {
        terminal::summarise(&printable(&format!("wrote {}", out.display())));
    }
    Ok(())
}
