//! TOML values that remember their place, and their conversion to expressions.

use crate::expr::{Expr, Value};
use crate::support::error::{Error, Place, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Values are read by recursion, so deeper ones could overflow the stack.
const DEEPEST_NESTING: usize = 64;

/// A TOML value, and where it was written.
#[derive(Clone, Debug)]
pub struct Item {
    pub content: Content,
    pub place: Place,
}

/// What an item holds. Text is apart from the other scalars, as its key decides whether it is an expression.
#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Value),
    Text(String),
    List(Vec<Item>),
    Table(Vec<Entry>),
}

/// A key of a table, and its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_place: Place,
    pub item: Item,
}

impl Item {
    /// The table of a whole file.
    pub fn parse(file: &Place) -> Result<Self> {
        let table = DeTable::parse(&file.file.text).map_err(|cause| syntax_error(&cause, file))?;
        convert(Spanned::new(0..0, DeValue::Table(table.into_inner())), file, 0)
    }

    /// A value from the command line: TOML if it is that, else none.
    pub fn parse_value(place: &Place) -> Option<Self> {
        convert(DeValue::parse(&place.file.text).ok()?, place, 0).ok()
    }

    pub fn mismatch(&self, wanted: &str) -> Error {
        self.literal().mismatch(wanted).at(&self.place)
    }

    /// The value with every string taken as text.
    pub fn literal(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::Text(text) => text.as_str().into(),
            Content::List(items) => Value::list(items.iter().map(Self::literal)),
            Content::Table(entries) => Value::table(entries.iter().map(|entry| (&*entry.key, entry.item.literal()))),
        }
    }

    /// The value with every string taken as an expression.
    pub fn formula(&self) -> Result<Expr> {
        self.expression(Expr::parse)
    }

    /// The value with every string taken as text with `${…}` in it.
    pub fn template(&self) -> Result<Expr> {
        self.expression(Expr::template)
    }

    fn expression(&self, parse: fn(&str, &Place) -> Result<Expr>) -> Result<Expr> {
        match &self.content {
            Content::Scalar(value) => Ok(Expr::constant(value.clone(), &self.place)),
            Content::Text(text) => parse(text, &self.place),
            Content::List(items) => {
                let mut list = Vec::new();
                for item in items {
                    list.push(item.expression(parse)?);
                }
                Ok(Expr::list(list, &self.place))
            }
            Content::Table(entries) => {
                let mut table = Vec::new();
                for entry in entries {
                    table.push((entry.key.clone(), entry.item.expression(parse)?));
                }
                Ok(Expr::table(table, &self.place))
            }
        }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.content, Content::Table(_))
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    pub fn text(&self) -> Result<&str> {
        self.as_text().ok_or_else(|| self.mismatch("text in quotes"))
    }

    pub fn entries(&self) -> Result<&[Entry]> {
        if let Content::Table(entries) = &self.content { Ok(entries) } else { Err(self.mismatch("a table")) }
    }

    /// The items of a list, or else this one alone.
    pub fn one_or_many(&self) -> &[Item] {
        if let Content::List(items) = &self.content { items } else { std::slice::from_ref(self) }
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        let Content::Table(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        self.entry(key).map(|entry| &entry.item)
    }

    pub fn require(&self, key: &str) -> Result<&Item> {
        self.get(key).ok_or_else(|| self.place.error(format!("`{key}` is missing")))
    }

    /// The entries of the table under `key`; none if it is absent.
    pub fn entries_of(&self, key: &str) -> Result<&[Entry]> {
        match self.get(key) {
            Some(table) => table.entries(),
            None => Ok(&[]),
        }
    }

    /// The one item or the list of items under `key`; none if it is absent.
    pub fn items_of(&self, key: &str) -> &[Item] {
        match self.get(key) {
            Some(item) => item.one_or_many(),
            None => &[],
        }
    }

    /// The one of `keys` that this table has, if any.
    pub fn at_most_one(&self, keys: &[&str]) -> Result<Option<&Entry>> {
        let mut present = keys.iter().filter_map(|key| self.entry(key));
        let Some(first) = present.next() else { return Ok(None) };
        if let Some(second) = present.next() {
            let error = second.item.place.error(format!("`{}` and `{}` exclude each other", first.key, second.key));
            return Err(error.help("keep one of them"));
        }
        Ok(Some(first))
    }

    pub fn exactly_one(&self, keys: &[&str]) -> Result<&Entry> {
        self.at_most_one(keys)?.ok_or_else(|| self.place.error(format!("one of `{}` is needed", keys.join("`, `"))))
    }
}

fn syntax_error(cause: &toml::de::Error, file: &Place) -> Error {
    let message = cause.message();
    let error = file.narrowed(cause.span().unwrap_or(0..0)).error(message);
    if message.contains("recurs") {
        error.help(format!("nesting is limited to {DEEPEST_NESTING} levels"))
    } else if message.contains("escape") {
        error.help("write a path with `/`, or in 'single quotes'")
    } else {
        error
    }
}

fn convert(value: Spanned<DeValue>, file: &Place, depth: usize) -> Result<Item> {
    let place = file.narrowed(value.span());
    if depth > DEEPEST_NESTING {
        return Err(place.error(format!("values are nested past the limit of {DEEPEST_NESTING} levels")));
    }
    let content = match value.into_inner() {
        DeValue::String(text) if text.contains('\0') => return Err(place.error("the text holds a NUL byte")),
        DeValue::String(text) => Content::Text(text.into_owned()),
        DeValue::Boolean(value) => Content::Scalar(Value::Bool(value)),
        DeValue::Integer(integer) => match i128::from_str_radix(integer.as_str(), integer.radix()) {
            Ok(value) => Content::Scalar(Value::Int(value)),
            Err(_) => return Err(place.error("the integer is past the limit of 128 bits")),
        },
        DeValue::Float(float) => match float.as_str().parse() {
            Ok(value) => Content::Scalar(Value::Float(value)),
            Err(_) => return Err(place.error("this is not a number")),
        },
        DeValue::Datetime(_) => return Err(place.error("a date cannot be used here").help("put it in quotes")),
        DeValue::Array(array) => {
            let mut items = Vec::new();
            for value in array {
                items.push(convert(value, file, depth + 1)?);
            }
            Content::List(items)
        }
        DeValue::Table(table) => {
            let mut entries = Vec::new();
            for (key, value) in table {
                let key_place = file.narrowed(key.span());
                let item = convert(value, file, depth + 1)?;
                entries.push(Entry { key: key.into_inner().into_owned(), key_place, item });
            }
            Content::Table(entries)
        }
    };
    Ok(Item { content, place })
}
