//! Reads a file that went through a spreadsheet or a data frame, or that a kill cut short.

use super::{Table, headings, offset_of, records, sanity};
use crate::results::columns::{Column, ColumnKind};
use crate::results::header::Header;
use crate::results::row::Row;
use crate::results::spelling::MISSING_WORDS;
use crate::results::spelling::{Preset, unquoted};
use crate::results::status::Status;
use crate::results::value::PointId;
use crate::support::error::{Error, Result};
use crate::support::numbers::Locale;
use csv::StringRecord;

/// What a column of the file may hold.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// Always filled in, and with any text that the user or the driver chose.
    Name,
    Text,
    Number,
    /// An axis, a metric or a column that someone added.
    Either,
}

/// Where in the file one of the header's columns is.
struct Field {
    /// None for a column that the file lacks.
    position: Option<usize>,
    content: Content,
}

impl Field {
    fn text<'a>(&self, record: &'a StringRecord) -> &'a str {
        self.position.and_then(|position| record.get(position)).unwrap_or("")
    }
}

struct Sheet {
    header: Header,
    fields: Vec<Field>,
    is_padded: bool,
    locale: Locale,
}

pub fn table(text: &str, has_mark: bool) -> Result<Table> {
    let no_header =
        || Error::invalid("no header row with `device` and `status` was found").help("give a CSV that runner wrote");
    let found = headings::find(text).ok_or_else(no_header)?;
    let (titles, body) = text.split_at_checked(found.body_start).ok_or_else(no_header)?;
    let positions = found.positions(body)?;
    let header = Header::stored(positions.keys());
    let mut fields = Vec::new();
    for heading in header.names() {
        let position = positions.get(heading).copied();
        fields.push(Field { position, content: content_of(header.column_under(heading)) });
    }
    let mut sheet = Sheet { header, fields, is_padded: found.is_padded(), locale: Locale::new(found.delimiter) };

    let mut last = None;
    for record in records(body, found.delimiter) {
        sheet.observe_locale(&record);
        last = Some(record);
    }
    let torn = last.filter(|record| sheet.is_short(record, found.cells.len()) && is_unfinished(record, body));
    let body = body.get(..torn.as_ref().map_or(body.len(), offset_of)).unwrap_or("");

    let title_lines = titles.matches('\n').count() as u64;
    let mut rows = Vec::new();
    for record in records(body, found.delimiter) {
        let line = title_lines + record.position().map_or(0, csv::Position::line);
        rows.extend(sheet.row(&record).map_err(|error| error.context(format_args!("line {line}")))?);
    }
    Ok(Table {
        header: sheet.header,
        rows,
        preset: Preset::of_file(found.delimiter, has_mark),
        is_torn: torn.is_some(),
    })
}

fn content_of(column: Option<Column>) -> Content {
    match column {
        None => Content::Either,
        Some(Column::Experiment | Column::Device | Column::Source) => Content::Name,
        Some(column) if column.kind() == ColumnKind::Text => Content::Text,
        Some(_) => Content::Number,
    }
}

/// Whether the last record has no line end of its own: one inside quotes does not count.
fn is_unfinished(last: &StringRecord, body: &str) -> bool {
    let quotes = body.as_bytes()[offset_of(last)..].iter().filter(|byte| **byte == b'"').count();
    !body.ends_with('\n') || quotes % 2 == 1
}

impl Sheet {
    fn observe_locale(&mut self, record: &StringRecord) {
        for field in &self.fields {
            if field.content == Content::Number {
                self.locale.observe(field.text(record));
            }
        }
    }

    fn is_short(&self, record: &StringRecord, width: usize) -> bool {
        if record.len() < width {
            return true;
        }
        // Other cells have no fixed length to tell by, and editors save whole rows with no line end.
        let Some(position) = self.header.position(Column::PointId) else { return false };
        let id = &self.fields[position];
        id.position == Some(width - 1) && id.text(record).len() < PointId::LENGTH
    }

    /// None for a line that is no row of the runner's.
    fn row(&self, record: &StringRecord) -> Result<Option<Row>> {
        let mut written = Row::empty(&self.header);
        for (cell, field) in written.cells.iter_mut().zip(&self.fields) {
            let text = field.text(record);
            *cell = if self.is_padded { text.trim() } else { text }.into();
        }
        if sanity::is_remark(&written) {
            return Ok(None);
        }
        let axes: Vec<&str> = written.text(Column::Axes).split_whitespace().collect();
        let mut row = Row::empty(&self.header);
        for (position, heading) in self.header.names().iter().enumerate() {
            let text = &written.cells[position];
            let content = self.fields[position].content;
            let may_be_any_word = content == Content::Name || axes.contains(&heading.as_str());
            let is_missing = text.trim().is_empty() || (!may_be_any_word && MISSING_WORDS.contains(&text.trim()));
            if !is_missing {
                let cell = self.cell(text, content);
                row.cells[position] = cell.map_err(|error| error.context(format_args!("column `{heading}`")))?;
            }
        }
        if self.header.has(Column::Status) {
            let status = written.text(Column::Status).trim();
            row.set(Column::Status, status.parse::<Status>().map_err(|_| format!("`{status}` is not a status"))?);
        }
        sanity::check(&row)?;
        Ok(Some(row))
    }

    fn cell(&self, written: &str, content: Content) -> Result<String> {
        match content {
            Content::Name | Content::Text => Ok(unquoted(written).into()),
            Content::Either => Ok(self.locale.number(written)?.unwrap_or_else(|| unquoted(written).into())),
            Content::Number => {
                let number = self.locale.number(written.trim_start_matches('\''))?;
                number.ok_or_else(|| format!("`{written}` is not a number").into())
            }
        }
    }
}
