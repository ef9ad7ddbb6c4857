//! The kinds of value that the keys of an experiment take.

use crate::expr::{Expr, Names, Value};
use crate::support::error::{Error, Result, choose};

/// The value of a key that may be left out.
pub fn optional<T>(
    written: &Option<Expr>,
    names: &dyn Names,
    convert: impl FnOnce(&Value) -> Result<T>,
) -> Result<Option<T>> {
    match written {
        Some(expr) => Ok(Some(expr.eval_as(names, convert)?)),
        None => Ok(None),
    }
}

/// The value of a key that is true or false, if it is written.
pub fn flag(written: &Option<Expr>, names: &dyn Names) -> Result<Option<bool>> {
    match written {
        Some(expr) => Ok(Some(expr.truth(names)?)),
        None => Ok(None),
    }
}

/// The one of `choices` that a key names, if it is written. A message calls the key `what`.
pub fn choice<T: Clone>(
    written: &Option<Expr>,
    names: &dyn Names,
    what: &str,
    choices: &[(&str, T)],
) -> Result<Option<T>> {
    optional(written, names, |name| choose(what, &name.to_string(), choices))
}

/// A list's items, or the value by itself.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::List(items) => items,
        _ => std::slice::from_ref(value),
    }
}

/// A count of one or more that fits Vulkan's 32 bits.
pub fn small_count(value: &Value) -> Result<u32> {
    let count = value.count(1)?;
    u32::try_from(count).map_err(|_| Error::unsupported(format!("{value} is past Vulkan's limit of {}", u32::MAX)))
}

/// One to three sizes.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// Ones stand for the sizes that were not given.
    pub padded: [u32; 3],
    pub dimensions: usize,
}

impl Sizes {
    pub fn flat([width, height]: [u32; 2]) -> Self {
        Self { padded: [width, height, 1], dimensions: 2 }
    }

    pub fn of(value: &Value) -> Result<Self> {
        let items = one_or_many(value);
        if !(1..=3).contains(&items.len()) {
            return Err(format!("expected one to three sizes, found {}", items.len()).into());
        }
        let mut padded = [1; 3];
        for (size, item) in padded.iter_mut().zip(items) {
            *size = small_count(item)?;
        }
        Ok(Self { padded, dimensions: items.len() })
    }
}
