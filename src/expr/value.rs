//! The values that expressions compute with.

use super::numbers::Numbers;
use super::rounding::Precision;
use crate::support::digest::Digest;
use crate::support::encoding::{Encode, Encoder};
use crate::support::error::{Error, Result, unknown};
use crate::support::text::joined;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

/// Enough of a text for its writer to recognise it in a message.
const QUOTED_CHARACTERS: usize = 60;

/// So much text weighs as much as one number, which takes this many bytes.
const TEXT_BYTES_PER_WEIGHT: usize = 16;

/// The contents of a buffer or image, produced on demand because they may not fit in memory.
pub trait Elements: Send + Sync + fmt::Debug {
    fn count(&self) -> u64;

    /// `index` is below the count.
    fn get(&self, index: u64) -> Result<Value>;

    /// The same for two buffers only if their elements are the same.
    fn identity(&self) -> Digest;

    /// The elements at `indices`, which are below the count. None leaves them to [`Self::get`].
    fn gather(&self, _indices: &[i64]) -> Option<Numbers> {
        None
    }

    /// How far a kernel's values for those elements may be off, if they are results of arithmetic.
    fn errors(&self, _indices: &[i64], _precision: &Precision) -> Option<Vec<f64>> {
        None
    }
}

/// What an expression gives. It is cheap to clone.
#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Arc<str>),
    List(Arc<[Value]>),
    Table(Arc<[(String, Value)]>),
    Buffer(Arc<dyn Elements>),
}

impl Value {
    pub fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Table(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// The error for finding this value where `wanted` was expected.
    pub fn mismatch(&self, wanted: &str) -> Error {
        let found = match self {
            Self::Text(text) => format!("the text '{}'", text.chars().take(QUOTED_CHARACTERS).collect::<String>()),
            Self::List(_) => "a list".into(),
            Self::Table(_) => "a table".into(),
            Self::Buffer(_) => "a whole buffer".into(),
            number => number.to_string(),
        };
        Error::invalid(format!("expected {wanted}, found {found}"))
    }

    /// As in Python: false if it is zero or empty.
    pub fn truth(&self) -> bool {
        match self {
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Table(entries) => !entries.is_empty(),
            Self::Buffer(elements) => elements.count() > 0,
        }
    }

    /// The value of an integer or boolean; a float is none even if it is whole.
    pub fn exact(&self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(*value),
            Self::Bool(value) => Some(i128::from(*value)),
            _ => None,
        }
    }

    pub fn number(&self) -> Result<f64> {
        match self {
            Self::Float(value) => Ok(*value),
            // The 64-bit conversion is one instruction; the 128-bit one is a call.
            Self::Int(value) => match i64::try_from(*value) {
                Ok(small) => Ok(small as f64),
                Err(_) => Ok(*value as f64),
            },
            Self::Bool(value) => Ok(f64::from(*value)),
            other => Err(other.mismatch("a number")),
        }
    }

    /// The value of an integer, a boolean or a whole float.
    pub fn integer(&self) -> Result<i128> {
        match self {
            Self::Float(value) if value.fract() == 0.0 && value.abs() < i128::MAX as f64 => Ok(*value as i128),
            Self::Float(_) => {
                Err(self.mismatch("an integer").help("divide with `//`, or round up with `ceil_div(a, b)`"))
            }
            other => other.exact().ok_or_else(|| other.mismatch("an integer")),
        }
    }

    /// An integer from `least` up to 2^64 - 1.
    pub fn count(&self, least: u64) -> Result<u64> {
        let value = self.integer()?;
        if value < least.into() {
            return Err(self.mismatch(&format!("{least} or more")));
        }
        u64::try_from(value).map_err(|_| self.mismatch("a number below 2**64"))
    }

    pub fn field(&self, key: &str) -> Result<&Value> {
        let Self::Table(entries) = self else { return Err(self.mismatch(&format!("a table with `{key}`"))) };
        match entries.iter().find(|(name, _)| name == key) {
            Some((_, value)) => Ok(value),
            None => Err(unknown("key", key, entries.iter().map(|(name, _)| name))),
        }
    }

    pub(super) fn length(&self) -> Result<u64> {
        match self {
            Self::List(items) => Ok(items.len() as u64),
            Self::Buffer(elements) => Ok(elements.count()),
            other => Err(other.mismatch("a list or a buffer")),
        }
    }

    /// The order of two texts or two numbers; none if either is NaN.
    pub(super) fn order(&self, other: &Self) -> Result<Option<Ordering>> {
        if let (Self::Text(a), Self::Text(b)) = (self, other) {
            return Ok(Some(a.cmp(b)));
        }
        if let (Some(a), Some(b)) = (self.exact(), other.exact()) {
            return Ok(Some(a.cmp(&b)));
        }
        let a = self.number()?;
        let b = other.number()?;
        if a != b {
            return Ok(a.partial_cmp(&b));
        }
        // A large integer can round to the float that it is compared with.
        let exact_a = self.exact().unwrap_or(a as i128);
        let exact_b = other.exact().unwrap_or(b as i128);
        Ok(Some(exact_a.cmp(&exact_b)))
    }

    /// How much there is to visit in this value. Lists can share their items, so memory does not bound it.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::weight).sum::<usize>(),
            Self::Table(entries) => 1 + entries.iter().map(|(_, value)| value.weight()).sum::<usize>(),
            Self::Text(text) => 1 + text.len() / TEXT_BYTES_PER_WEIGHT,
            _ => 1,
        }
    }

    /// Encodes the contents of the buffers in it, of which its own encoding has only the lengths.
    pub(super) fn identify_buffers(&self, out: &mut Encoder) {
        match self {
            Self::Buffer(elements) => {
                out.put(&elements.identity());
            }
            Self::List(items) => {
                for item in items.iter() {
                    item.identify_buffers(out);
                }
            }
            Self::Table(entries) => {
                for (_, value) in entries.iter() {
                    value.identify_buffers(out);
                }
            }
            Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::Text(_) => {}
        }
    }

    /// As a CSV cell shows it: a list reads `32x4x1`.
    pub fn cell(&self) -> String {
        match self {
            Self::List(items) => joined(items.iter().map(Self::cell), "x"),
            Self::Float(value) if value.is_finite() => value.to_string(),
            other => other.to_string(),
        }
    }

    /// As an experiment file would hold it.
    pub fn toml(&self) -> String {
        match self {
            Self::Text(text) => toml::Value::from(&**text).to_string(),
            Self::List(items) => format!("[{}]", joined(items.iter().map(Self::toml), ", ")),
            Self::Table(entries) => {
                let pairs = entries.iter().map(|(key, value)| format!("{key} = {}", value.toml()));
                format!("{{{}}}", joined(pairs, ", "))
            }
            other => other.to_string(),
        }
    }
}

/// As `${…}` inserts it into source code: floats keep their point, and a list reads `32, 4, 1`.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(out, "{value}"),
            Self::Int(value) => write!(out, "{value}"),
            Self::Float(value) => write!(out, "{value:?}"),
            Self::Text(text) => out.write_str(text),
            Self::List(items) => out.write_str(&joined(items.iter(), ", ")),
            Self::Table(_) => out.write_str(&self.toml()),
            Self::Buffer(elements) => write!(out, "a buffer of {} elements", elements.count()),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Table(a), Self::Table(b)) => a.len() == b.len() && a.iter().all(|entry| b.contains(entry)),
            _ => matches!(self.order(other), Ok(Some(Ordering::Equal))),
        }
    }
}

impl Encode for Value {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::Bool(value) => out.put(&0u8).put(value),
            Self::Int(value) => out.put(&1u8).put(value),
            Self::Float(value) => out.put(&2u8).put(value),
            Self::Text(text) => out.put(&3u8).put(&**text),
            Self::List(items) => out.put(&4u8).put(&**items),
            Self::Table(entries) => out.put(&5u8).put(&**entries),
            Self::Buffer(elements) => out.put(&6u8).put(&elements.count()),
        };
    }
}

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        Self::Int(value.into())
    }
}

impl From<u32> for Value {
    fn from(value: u32) -> Self {
        Self::Int(value.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
