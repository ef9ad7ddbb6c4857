//! Remembers the failures that took long to reach, so that the points of a sweep do not each pay for the same one.
//!
//! A failure is kept under the digest of all that its evaluation could read. What is recalled is therefore what a new
//! evaluation would give, and the order of evaluations changes nothing but the time that they take.

use super::eval::Evaluator;
use super::functions::Function;
use super::names::Names;
use super::node::Node;
use super::value::Value;
use crate::support::digest::Digest;
use crate::support::encoding::{Encode, Encoder};
use crate::support::error::{Error, Result};
use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// A sweep can fail in a million ways, which would fill the memory. Starting afresh only costs time.
const MOST_REMEMBERED: usize = 4096;

/// The costly failures of one expression. Until there is one, it takes no lock and computes no key.
#[derive(Debug, Default)]
pub struct Refusals(OnceLock<Mutex<HashMap<Digest, Error>>>);

impl Refusals {
    pub fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }

    /// Runs `evaluate`, unless an evaluation with the same key has failed at a cost. No key means no memory.
    pub fn recall_or<T>(&self, key: impl Fn() -> Option<Digest>, evaluate: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.is_empty()
            && let Some(key) = key()
            && let Some(error) = self.errors().get(&key)
        {
            return Err(error.clone());
        }
        let result = evaluate();
        if let Err(error) = &result {
            self.remember(key, error);
        }
        result
    }

    /// Keeps `error` if it is costly.
    pub fn remember(&self, key: impl Fn() -> Option<Digest>, error: &Error) {
        if !error.is_costly() {
            return;
        }
        let Some(key) = key() else { return };
        let mut errors = self.errors();
        if errors.len() >= MOST_REMEMBERED {
            errors.clear();
        }
        errors.insert(key, error.clone());
    }

    fn errors(&self) -> MutexGuard<'_, HashMap<Digest, Error>> {
        self.0.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What is asked of an expression.
pub enum Task {
    Whole,
    Element(u64),
    Repeated { count: u64, separator: char },
}

impl Encode for Task {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::Whole => out.variant(0),
            Self::Element(index) => out.variant(1).put(index),
            Self::Repeated { count, separator } => out.variant(2).put(count).put(&u32::from(*separator)),
        };
    }
}

/// The digest of all that decides an evaluation's result; none if some of that cannot be told beforehand.
pub fn key(task: Task, node: &Node, names: &dyn Names) -> Option<Digest> {
    let mut inputs = Inputs { names, seen: HashSet::new(), out: Encoder::default() };
    inputs.collect(node)?;
    Some(inputs.out.put(&task).put(node).digest())
}

/// What an expression reads that its own encoding does not hold.
struct Inputs<'a> {
    names: &'a dyn Names,
    /// A name's value may be large, so it is encoded once.
    seen: HashSet<&'a str>,
    out: Encoder,
}

impl<'a> Inputs<'a> {
    fn collect(&mut self, node: &'a Node) -> Option<()> {
        match node {
            Node::Constant(value) if holds_buffer(value) => return None,
            Node::Name(name) if !self.seen.contains(name.as_str()) => {
                self.seen.insert(name);
                self.put(self.names.get(name))?;
            }
            Node::Call(function @ (Function::Supports | Function::Address), arguments) => {
                let subject = Evaluator::brief(self.names).eval(arguments.first()?).ok()?;
                self.put(Some(function.call(&[subject], self.names)))?;
            }
            Node::Failed(failure) => self.put(Some(Err(failure.error.clone())))?,
            _ => {}
        }
        for child in node.children() {
            self.collect(child)?;
        }
        Some(())
    }

    fn put(&mut self, read: Option<Result<Value>>) -> Option<()> {
        match read {
            None => self.out.variant(0),
            Some(Ok(value)) if holds_buffer(&value) => return None,
            Some(Ok(value)) => self.out.variant(1).put(&value),
            Some(Err(error)) => self.out.variant(2).put(&error.to_string()),
        };
        Some(())
    }
}

/// A buffer is encoded by its length alone, so a key cannot tell two of them apart.
fn holds_buffer(value: &Value) -> bool {
    match value {
        Value::Buffer(_) => true,
        Value::List(items) => items.iter().any(holds_buffer),
        Value::Table(entries) => entries.iter().any(|(_, value)| holds_buffer(value)),
        Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(_) => false,
    }
}
