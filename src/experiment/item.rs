//! TOML values that remember their place, and their conversion to expressions.

use super::keys::{Keys, Shape};
use crate::expr::{Expr, Value};
use crate::support::error::{Error, Place, Result, unknown};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const DEEPEST_NESTING: usize = 64;

#[derive(Clone, Debug)]
pub struct Item {
    pub content: Content,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Value),
    Text(String),
    List(Vec<Item>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_place: Place,
    pub item: Item,
}

impl Item {
    pub fn parse(file: &Place) -> Result<Self> {
        let table = DeTable::parse(&file.file.text).map_err(|cause| {
            let error = file.narrowed(cause.span().unwrap_or(0..0)).error(cause.message());
            match cause.message() {
                message if message.contains("recurs") => error.help("nesting is limited to 64 levels"),
                message if message.contains("escape") => error.help("write a path with `/`, or in 'single quotes'"),
                _ => error,
            }
        })?;
        Self::convert(Spanned::new(0..0, DeValue::Table(table.into_inner())), file, 0)
    }

    /// A value from the command line: TOML if it is that, else none.
    pub fn parse_value(place: &Place) -> Option<Self> {
        Self::convert(DeValue::parse(&place.file.text).ok()?, place, 0).ok()
    }

    fn convert(value: Spanned<DeValue>, file: &Place, depth: usize) -> Result<Self> {
        let place = file.narrowed(value.span());
        if depth > DEEPEST_NESTING {
            return Err(place.error("values are nested past the limit of 64 levels"));
        }
        let content = match value.into_inner() {
            DeValue::String(text) if text.contains('\0') => return Err(place.error("the text holds a NUL byte")),
            DeValue::String(text) => Content::Text(text.into_owned()),
            DeValue::Boolean(value) => Content::Scalar(Value::Bool(value)),
            DeValue::Integer(integer) => {
                let value = i128::from_str_radix(integer.as_str(), integer.radix());
                Content::Scalar(Value::Int(
                    value.map_err(|_| place.error("the integer is past the limit of 128 bits"))?,
                ))
            }
            DeValue::Float(float) => {
                Content::Scalar(Value::Float(float.as_str().parse().map_err(|_| place.error("this is not a number"))?))
            }
            DeValue::Datetime(_) => return Err(place.error("a date cannot be used here").help("put it in quotes")),
            DeValue::Array(items) => Content::List(
                items.into_iter().map(|item| Self::convert(item, file, depth + 1)).collect::<Result<_>>()?,
            ),
            DeValue::Table(table) => {
                let mut entries = Vec::new();
                for (key, value) in table {
                    let item = Self::convert(value, file, depth + 1)?;
                    entries.push(Entry {
                        key_place: file.narrowed(key.span()),
                        key: key.into_inner().into_owned(),
                        item,
                    });
                }
                Content::Table(entries)
            }
        };
        Ok(Self { content, place })
    }

    fn mismatch(&self, wanted: &str) -> Error {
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
        Ok(match &self.content {
            Content::Scalar(value) => Expr::constant(value.clone(), &self.place),
            Content::Text(text) => parse(text, &self.place)?,
            Content::List(items) => {
                Expr::list(items.iter().map(|item| item.expression(parse)).collect::<Result<_>>()?, &self.place)
            }
            Content::Table(entries) => {
                let entries = entries.iter().map(|entry| Ok((entry.key.clone(), entry.item.expression(parse)?)));
                Expr::table(entries.collect::<Result<_>>()?, &self.place)
            }
        })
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

    pub fn one_or_many(&self) -> &[Item] {
        if let Content::List(items) = &self.content { items } else { std::slice::from_ref(self) }
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        let Content::Table(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.item)
    }

    pub fn require(&self, key: &str) -> Result<&Item> {
        self.get(key).ok_or_else(|| self.place.error(format!("`{key}` is missing")))
    }

    /// The entries of the table under `key`; none if it is absent.
    pub fn entries_of(&self, key: &str) -> Result<&[Entry]> {
        self.get(key).map_or(Ok(&[]), Self::entries)
    }

    /// The one of `keys` that this table has, if any.
    pub fn at_most_one<'a>(&self, keys: &[&'a str]) -> Result<Option<(&'a str, &Item)>> {
        let mut present = keys.iter().filter_map(|&key| Some((key, self.get(key)?)));
        match (present.next(), present.next()) {
            (Some((first, _)), Some((second, item))) => {
                Err(item.place.error(format!("`{first}` and `{second}` exclude each other")).help("keep one of them"))
            }
            (only, _) => Ok(only),
        }
    }

    pub fn exactly_one<'a>(&self, keys: &[&'a str]) -> Result<(&'a str, &Item)> {
        self.at_most_one(keys)?.ok_or_else(|| self.place.error(format!("one of `{}` is needed", keys.join("`, `"))))
    }

    pub fn check_keys(&self, keys: Keys) -> Result<()> {
        self.entries()?.iter().try_for_each(|entry| match keys.iter().find(|(name, ..)| *name == entry.key) {
            Some((_, shape, _)) => entry.item.check_shape(*shape),
            None => Err(unknown("key", &entry.key, keys.iter().map(|(name, ..)| name)).at(&entry.key_place)),
        })
    }

    fn check_shape(&self, shape: Shape) -> Result<()> {
        match shape {
            Shape::Any => Ok(()),
            Shape::Formula if matches!(self.content, Content::Table(_)) => {
                Err(self.mismatch("a value or an expression"))
            }
            Shape::Formula => Ok(()),
            Shape::Text => self.text().map(drop),
            Shape::Choice(choices) => match self.text()? {
                text if text.contains("${") || choices.contains(&text) => Ok(()),
                text => Err(unknown("value", text, choices).at(&self.place)),
            },
            Shape::Table(keys) => self.check_keys(keys),
            Shape::Named(inner) => self.entries()?.iter().try_for_each(|entry| entry.item.check_shape(*inner)),
            Shape::OneOrMany(inner) => self.one_or_many().iter().try_for_each(|item| item.check_shape(*inner)),
        }
    }
}
