//! Numbers in CSV or text, row by row. What could be read in two ways is refused.

use super::cell;
use super::decoding::refusal;
use super::sheet::{self, DELIMITERS, Line, is_name};
use crate::data::scalar::Scalar;
use crate::support::error::{Error, Result};
use crate::support::numbers::Locale;
use crate::support::text::counted;

/// Text is held in memory twice while it is read.
pub const MOST_TEXT_BYTES: u64 = 1 << 30;

/// What is known of the numbers before they are read.
#[derive(Clone, Copy)]
pub struct Expected {
    pub scalar: Scalar,
    pub count: Option<u64>,
    /// The delimiter that is usual under the file's name, if there is one.
    pub usual_delimiter: Option<char>,
}

/// The elements that `text` spells.
pub fn read(text: &str, expected: Expected) -> Result<Vec<u8>> {
    let lines = sheet::lines(text);
    let delimiter = match sheet::delimiter_of(lines.clone()) {
        ',' if has_decimal_commas_alone(lines.clone(), expected)? => ';',
        found => found,
    };
    let locale = locale_of(lines.clone(), delimiter)?;
    let mut table = Table { expected, delimiter, locale, header: None, body: None, elements: Vec::new() };
    sheet::for_each_row(lines.clone(), delimiter, |line, cells| table.take(line, cells))?;
    table.finish(lines)
}

/// Whether the start of a file is lines of numbers, with at most one line of names above them.
pub fn looks_like_numbers(start: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(start);
    // The last line may be cut anywhere.
    let Some((whole_lines, rest)) = text.rsplit_once('\n') else { return false };
    if text.contains(|character: char| character.is_control() && !character.is_ascii_whitespace()) {
        return false;
    }
    let mut lines = sheet::lines(whole_lines).peekable();
    lines.next_if(Line::starts_with_name);
    let cells = lines.flat_map(|line| line.text.split(DELIMITERS)).map(str::trim);
    let mut filled = cells.filter(|cell| !cell.is_empty()).peekable();
    rest.is_ascii() && filled.peek().is_some() && filled.all(|cell| cell.parse::<f64>().is_ok())
}

/// Whether lines such as `1,5` are one column with decimal commas, and not two columns.
fn has_decimal_commas_alone<'a>(lines: impl Iterator<Item = Line<'a>>, expected: Expected) -> Result<bool> {
    let mut header = None;
    let mut example = None;
    let mut rows = 0;
    for line in lines.filter(|line| !line.is_empty()) {
        if rows == 0 && line.starts_with_name() {
            header = Some(line);
            continue;
        }
        let is_one_number = !line.text.contains('.') && line.text.replacen(',', ".", 1).parse::<f64>().is_ok();
        if !is_one_number || line.text.starts_with(',') || line.text.ends_with(',') {
            return Ok(false);
        }
        if example.is_none() && line.text.contains(',') {
            example = Some(line);
        }
        rows += 1;
    }
    let Some(Line { number, text }) = example else { return Ok(false) };
    if header.is_some_and(|header| header.text.contains(',')) || expected.count == Some(2 * rows) {
        return Ok(false);
    }
    if header.is_some() || expected.usual_delimiter == Some('\t') {
        return Ok(true);
    }
    let message = format!("line {number}: `{text}` could be two numbers, or one with a decimal comma");
    Err(Error::invalid(message).help("put a line with a name for each column above the numbers"))
}

/// None if every cell can only have a decimal point, which is much quicker to read.
fn locale_of<'a>(lines: impl Iterator<Item = Line<'a>> + Clone, delimiter: char) -> Result<Option<Locale>> {
    let sign_of_commas = if delimiter == ',' { '"' } else { ',' };
    let mut body = lines.clone().skip_while(|line| line.is_empty() || line.starts_with_name());
    if delimiter != ';' && !body.any(|line| line.text.contains(sign_of_commas)) {
        return Ok(None);
    }
    let mut locale = Locale::new(delimiter as u8);
    sheet::for_each_row(lines, delimiter, |_, cells| {
        for cell in cells {
            locale.observe(cell);
        }
        Ok(())
    })?;
    Ok(Some(locale))
}

/// The last line above the numbers.
#[derive(Clone, Copy)]
struct Header {
    line: usize,
    width: usize,
    /// The leading columns with no name, in which pandas and R label the rows.
    labels: usize,
}

/// The rows of numbers so far.
#[derive(Clone, Copy)]
struct Body {
    first_line: usize,
    last_line: usize,
    width: usize,
    /// Whether the first row is `0,1,2`, which is also how pandas heads columns that have no names.
    may_start_with_header: bool,
}

struct Table {
    expected: Expected,
    delimiter: char,
    locale: Option<Locale>,
    header: Option<Header>,
    body: Option<Body>,
    elements: Vec<u8>,
}

impl Table {
    fn take(&mut self, line: usize, cells: &[&str]) -> Result<()> {
        if self.body.is_none()
            && let Some(header) = self.as_header(line, cells)
        {
            self.header = Some(header);
            return Ok(());
        }
        let scalar = self.expected.scalar;
        let labels = self.header.map_or(0, |header| header.labels);
        for (column, cell) in cells.iter().enumerate().skip(labels) {
            let bits = cell::bits(cell, self.locale.as_ref(), scalar);
            let bits = bits.map_err(|error| error.context(format_args!("line {line}, column {}", column + 1)))?;
            self.elements.extend(&bits.to_le_bytes()[..scalar.size()]);
        }
        let body = match self.body {
            Some(body) => body,
            None => self.start_body(line, cells)?,
        };
        check_width(line, cells.len(), body.first_line, body.width)?;
        self.body = Some(Body { last_line: line, ..body });
        Ok(())
    }

    fn as_header(&self, line: usize, cells: &[&str]) -> Option<Header> {
        let labels = cells.iter().take_while(|cell| cell.is_empty() || cell.starts_with("Unnamed: ")).count();
        let names = &cells[labels..];
        let is_text =
            names.first().is_some_and(|first| is_name(first)) && names.iter().all(|name| name.parse::<f64>().is_err());
        let is_numbered = labels > 0 && self.header.is_none() && counts_from_zero(names);
        (is_text || is_numbered).then_some(Header { line, width: cells.len(), labels })
    }

    fn start_body(&self, line: usize, cells: &[&str]) -> Result<Body> {
        if let Some(header) = self.header {
            // A name with a space in it is several cells.
            let has_long_names = self.delimiter == ' ' && header.width > cells.len();
            if !has_long_names {
                check_width(line, cells.len(), header.line, header.width)?;
            }
        }
        let may_be_from_pandas = self.delimiter != ' ' || self.expected.usual_delimiter.is_some();
        let may_start_with_header = may_be_from_pandas && self.header.is_none() && counts_from_zero(cells);
        Ok(Body { first_line: line, last_line: line, width: cells.len(), may_start_with_header })
    }

    fn count(&self) -> u64 {
        (self.elements.len() / self.expected.scalar.size()) as u64
    }

    /// The expected count settles what the text leaves open.
    fn finish<'a>(mut self, lines: impl Iterator<Item = Line<'a>>) -> Result<Vec<u8>> {
        let body = self.body.ok_or_else(|| refusal("it holds no numbers", "write numbers below the header"))?;
        if body.may_start_with_header && body.last_line > body.first_line {
            self.settle_first_row(body)?;
        }
        if self.expected.count == Some(self.count()) {
            return Ok(self.elements);
        }
        let header_line = self.header.map_or(0, |header| header.line);
        for line in lines.filter(|line| line.number > header_line && line.is_empty()) {
            let is_in_one_column = body.width == 1 && (body.first_line..body.last_line).contains(&line.number);
            if is_in_one_column || !line.is_blank() {
                return Err(cell::empty().context(format_args!("line {}, column 1", line.number)));
            }
        }
        Ok(self.elements)
    }

    fn settle_first_row(&mut self, body: Body) -> Result<()> {
        let scalar = self.expected.scalar;
        let all = self.count();
        let rest = all - body.width as u64;
        if self.expected.count.is_some_and(|count| count != rest) {
            return Ok(());
        }
        let row_bytes = body.width * scalar.size();
        let counts_on = scalar.load(&self.elements[row_bytes..]).number()? == body.width as f64;
        if self.expected.count.is_some() && !counts_on {
            self.elements.drain(..row_bytes);
            return Ok(());
        }
        let message = format!("line {} counts from 0, so it could be numbers or pandas' header", body.first_line);
        Err(Error::invalid(message).help(format!(
            "if it is a header, save with header=False; if not, put a line of names above it or set `length = {all}`"
        )))
    }
}

fn counts_from_zero(cells: &[&str]) -> bool {
    !cells.is_empty() && cells.iter().enumerate().all(|(column, cell)| *cell == column.to_string())
}

fn check_width(line: usize, width: usize, first_line: usize, first_width: usize) -> Result<()> {
    if width == first_width {
        return Ok(());
    }
    let column = width.min(first_width) + 1;
    let cells = counted(width as u64, "filled cell");
    let message = format!("line {line}, column {column}: the row has {cells}, but line {first_line} has {first_width}");
    Err(Error::invalid(message).help("give every row a value for each column, and start a title with `#`"))
}
