//! Reads results back, in any of the presets and as spreadsheets save them.

use super::spelling::{is_plain_number, unquoted};
use super::{Column, ColumnKind, FileKind, Header, PointId, Preset, Row, Status};
use crate::support::error::{Error, Result};
use crate::support::files;
use std::path::Path;

const LARGEST_FILE: u64 = 4 << 30;
const MOST_TITLE_ROWS: usize = 50;
/// Some locales group digits with these.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The rows of a file, and warnings about what was left out.
pub fn read(path: &Path) -> Result<(Vec<Row>, Vec<String>)> {
    let text = files::read_text(path, LARGEST_FILE)?;
    let parse = || {
        let sheet = Sheet::new(&text)?;
        let torn = sheet.is_torn.then(|| format!("{}: the last row is cut short and is left out", path.display()));
        Ok((sheet.rows().collect::<Result<_>>()?, torn.into_iter().collect()))
    };
    parse().map_err(|error: Error| error.context(path.display()))
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Text,
    Number,
    /// An axis, a metric or a column that someone added.
    Either,
}

pub struct Sheet<'a> {
    pub header: Header,
    /// Whether the last row stops short, as a killed run can leave it.
    pub is_torn: bool,
    /// For each column of the header, its position in the file and what it holds.
    columns: Vec<(usize, Content)>,
    body: &'a str,
    first_line: u64,
    delimiter: u8,
    /// Whether a space follows each separator. Elsewhere a space is part of its cell.
    is_padded: bool,
    /// Whether the measured columns have numbers with a decimal point, and with a decimal comma.
    separators_seen: [bool; 2],
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> {
    // Reading a string as flexible CSV cannot fail.
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
}

fn offset_of(record: &csv::StringRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}

/// The number in `cell` if `decimal` is its decimal separator and the other one groups thousands.
fn number_in(cell: &str, decimal: char) -> Option<String> {
    if is_plain_number(cell) && (decimal == '.' || !cell.contains('.')) {
        return Some(cell.into());
    }
    let cell = cell.trim().replace('−', "-");
    let (mantissa, exponent) = cell.split_at(cell.find(['e', 'E']).unwrap_or(cell.len()));
    let (sign, unsigned) =
        mantissa.strip_prefix('-').map_or(("", mantissa.trim_start_matches('+')), |rest| ("-", rest));
    let (whole, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));
    let groups: Vec<&str> =
        whole.split(|character| character == '.' || character == ',' || SPACERS.contains(&character)).collect();
    let well_grouped = groups.len() == 1
        || ((1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3));
    let whole = groups.concat();
    if !well_grouped || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let number =
        format!("{sign}{whole}.{fraction}{exponent}").parse::<f64>().ok().filter(|number| number.is_finite())?;
    // Going through a float would round long integers.
    let exact = format!("{sign}{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').to_owned();
    Some(if exponent.is_empty() && is_plain_number(&exact) { exact } else { number.to_string() })
}

impl<'a> Sheet<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let is_header = |record: &csv::StringRecord| {
            let has = |name: &str| record.iter().any(|cell| cell.trim().eq_ignore_ascii_case(name));
            has("device") && (has("status") || has("executions"))
        };
        let found = [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
            let mut rest = records(text, delimiter).take(MOST_TITLE_ROWS).skip_while(|record| !is_header(record));
            Some((delimiter, rest.next()?, rest.next().as_ref().map_or(text.len(), offset_of)))
        });
        let no_header = || {
            Error::invalid("no header row with `device` and `status` was found").help("give a CSV that runner wrote")
        };
        let (delimiter, headings, body_start) = found.ok_or_else(no_header)?;
        // Where the headings were capitalised, the `axes` cells still have the axes' true names.
        let is_recased = !headings.iter().any(|cell| cell.trim() == "device");
        let heading = |cell: &str| {
            let (written, lowered) = (unquoted(cell.trim()), cell.trim().to_lowercase());
            let is_known = || {
                FileKind::Results.column_named(&lowered).is_some()
                    || text.get(body_start..).is_some_and(|body| body.contains(&lowered))
            };
            if is_recased && is_known() { lowered } else { written.into() }
        };
        let is_padded = headings.iter().any(|cell| cell.starts_with(' '));
        let named: Vec<(usize, String)> =
            headings.iter().map(heading).enumerate().filter(|(_, name)| !name.is_empty()).collect();
        let header = Header::new(named.iter().map(|(_, name)| name));
        if let Some((_, (_, name))) =
            named.iter().enumerate().find(|(position, (_, name))| header.names().get_index_of(name) != Some(*position))
        {
            return Err(Error::invalid(format!("two columns are called `{name}`")).help("rename or remove one"));
        }
        let content = |(position, name): &(usize, String)| match header.column_under(name).map(Column::kind) {
            Some(ColumnKind::Text) => (*position, Content::Text),
            Some(_) => (*position, Content::Number),
            None => (*position, Content::Either),
        };
        let columns = named.iter().map(content).collect();
        let (before, body) = text.split_at_checked(body_start).ok_or_else(no_header)?;
        let first_line = before.matches('\n').count() as u64;
        let mut sheet = Self {
            header,
            is_torn: false,
            is_padded,
            columns,
            body,
            first_line,
            delimiter,
            separators_seen: [false; 2],
        };
        sheet.survey(headings.len());
        Ok(sheet)
    }

    /// Finds the decimal separator, and a torn last row.
    fn survey(&mut self, width: usize) {
        let mut last = None;
        for record in records(self.body, self.delimiter) {
            let numeric = self.columns.iter().filter(|(_, content)| *content == Content::Number);
            for cell in
                numeric.filter_map(|(position, _)| record.get(*position)).filter(|cell| cell.contains(['.', ',']))
            {
                if let [first, second] = ['.', ','].map(|decimal| number_in(cell, decimal).is_some())
                    && first != second
                {
                    self.separators_seen[usize::from(second)] = true;
                }
            }
            last = Some(record);
        }
        // Every row that the runner writes ends in a whole `point_id`.
        let ends_in_id = self.header.names().last().is_some_and(|name| name == "point_id");
        let is_short = |record: &csv::StringRecord| {
            record.len() < width
                || (ends_in_id && record.iter().next_back().is_some_and(|id| id.len() < PointId::LENGTH))
        };
        let in_quotes = |record: &csv::StringRecord| {
            self.body.as_bytes()[offset_of(record)..].iter().filter(|byte| **byte == b'"').count() % 2 == 1
        };
        if let Some(torn) = last.filter(|record| is_short(record) && (!self.body.ends_with('\n') || in_quotes(record)))
        {
            (self.is_torn, self.body) = (true, self.body.get(..offset_of(&torn)).unwrap_or(""));
        }
    }

    /// The preset that writes this file's separators.
    pub fn preset(&self, has_mark: bool) -> Preset {
        match (self.delimiter, has_mark) {
            (b';', _) => Preset::ExcelEu,
            (_, true) => Preset::Excel,
            (_, false) => Preset::Plain,
        }
    }

    fn cell(&self, written: &str, content: Content) -> Result<String> {
        let written = if self.is_padded { written.trim() } else { written };
        let starts_as_number =
            written.trim_start().starts_with(|first: char| first.is_ascii_digit() || "-+.,−".contains(first));
        if content == Content::Text || !starts_as_number {
            let is_missing = written.trim().is_empty();
            return match content {
                Content::Number if !is_missing => {
                    self.cell(written.strip_prefix('\'').ok_or(format!("`{written}` is not a number"))?, content)
                }
                _ => Ok(if is_missing { "" } else { unquoted(written) }.into()),
            };
        }
        let with_point = number_in(written, '.');
        let with_comma = if written.contains(['.', ',']) { number_in(written, ',') } else { None };
        match (with_point, with_comma, self.separators_seen) {
            (Some(number), None, _)
            | (None, Some(number), _)
            | (Some(number), _, [true, false])
            | (_, Some(number), [false, true]) => Ok(number),
            (Some(number), _, [false, false]) if self.delimiter == b',' && !written.contains(',') => Ok(number),
            (Some(one), Some(other), _) => {
                let error = Error::invalid(format!("`{written}` is ambiguous: it could be {one} or {other}"));
                Err(error.help("save the file with one decimal separator and no thousands separators"))
            }
            (None, None, _) if content == Content::Number => Err(format!("`{written}` is not a number").into()),
            (None, None, _) => Ok(written.into()),
        }
    }

    fn row(&self, record: &csv::StringRecord) -> Result<Option<Row>> {
        let of = |name: &str| {
            self.header.names().get_index_of(name).map(|column| record.get(self.columns[column].0).unwrap_or("").trim())
        };
        // Empty rows, totals and remarks have no device or no status; a pasted header repeats the headings.
        if matches!(of("device"), Some("" | "device"))
            || (of("status") == Some("")
                && of("point_id").is_none_or(str::is_empty)
                && of("axes").is_none_or(str::is_empty))
        {
            return Ok(None);
        }
        let mut cells = Vec::with_capacity(self.columns.len());
        for (name, (position, content)) in self.header.names().iter().zip(&self.columns) {
            cells.push(
                self.cell(record.get(*position).unwrap_or(""), *content)
                    .map_err(|error| error.context(format_args!("column `{name}`")))?,
            );
        }
        let mut row = Row { header: self.header.clone(), cells };
        if let Some(status) = of("status") {
            row.set(Column::Status, status.parse::<Status>().map_err(|_| format!("`{status}` is not a status"))?);
            for needed in ["experiment", "axes", "time_ms"] {
                of(needed)
                    .ok_or_else(|| Error::invalid(format!("the column `{needed}` is missing")).help("restore it"))?;
            }
        }
        if let Some((axis, _)) = row.axes().find(|(axis, _)| !self.header.names().contains(*axis)) {
            return Err(Error::invalid(format!("the column of the axis `{axis}` is missing")).help("restore it"));
        }
        let super::Interval { low, high } = row.relative_interval();
        if row.is_ok() && (row.number(Column::TimeMs).is_none_or(|time| time <= 0.0) || low > 100.0 || high < 0.01) {
            let error =
                Error::invalid(format!("`time_ms` is `{}`, which does not fit the row", row.text(Column::TimeMs)));
            return Err(error.help("a spreadsheet may have rounded it, or read it in another locale: use the original, or `--csv excel-eu`"));
        }
        Ok(Some(row))
    }

    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        records(self.body, self.delimiter).filter_map(|record| {
            let line = self.first_line + record.position().map_or(0, csv::Position::line);
            self.row(&record).map_err(|error| error.context(format_args!("line {line}"))).transpose()
        })
    }
}
