//! Where an expression finds the values of its names.

use super::value::Value;
use crate::support::error::{Error, Result};
use crate::support::kept::Kept;

/// What the names in an expression stand for.
pub trait Names: Sync {
    /// None if the name is not one of these; an error if it is, but its value could not be computed.
    fn get(&self, name: &str) -> Option<Result<Value>>;

    /// Answers `supports(subject)` and `address(subject)`. The default leaves the question to a lower layer.
    fn ask(&self, function: &str, _subject: &str) -> Result<Value> {
        Err(cannot_answer(function))
    }

    /// Where the results of `sorted` and `cumsum` are kept, if they are.
    fn whole_results(&self) -> Option<&Kept<Value>> {
        None
    }
}

/// The error of names that know nothing of `function`, as against those that know the subject to be wrong.
pub fn cannot_answer(function: &str) -> Error {
    Error::invalid(format!("`{function}()` cannot be used here")).unanswered()
}

impl Names for () {
    fn get(&self, _: &str) -> Option<Result<Value>> {
        None
    }
}

impl<S: AsRef<str> + Sync> Names for Vec<(S, Value)> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        let (_, value) = self.iter().find(|(known, _)| known.as_ref() == name)?;
        Some(Ok(value.clone()))
    }
}

/// What is left of the names once an expression is bound.
pub struct AllBound;

impl Names for AllBound {
    fn get(&self, _: &str) -> Option<Result<Value>> {
        None
    }

    /// Binding has answered each question that has a constant subject.
    fn ask(&self, function: &str, _: &str) -> Result<Value> {
        Err(cannot_answer(function).help("its argument cannot change with `i`, nor with the counter of a `sum`"))
    }
}

/// Two sets of names, of which the first hides the second.
pub struct Layered<'a>(pub &'a dyn Names, pub &'a dyn Names);

impl Names for Layered<'_> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        let Self(upper, lower) = self;
        upper.get(name).or_else(|| lower.get(name))
    }

    fn ask(&self, function: &str, subject: &str) -> Result<Value> {
        let Self(upper, lower) = self;
        match upper.ask(function, subject) {
            Err(error) if error.is_unanswered() => lower.ask(function, subject),
            answer => answer,
        }
    }

    fn whole_results(&self) -> Option<&Kept<Value>> {
        let Self(upper, lower) = self;
        upper.whole_results().or(lower.whole_results())
    }
}
