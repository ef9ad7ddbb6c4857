//! Reads the words, symbols and literals of an expression's text.

use super::value::Value;
use crate::support::error::{Error, Result};

const KEYWORDS: [&str; 11] = ["and", "or", "not", "if", "else", "for", "in", "true", "false", "True", "False"];

/// Enough of what follows a mistake for its writer to find the place.
const QUOTED_CHARACTERS: usize = 20;

/// A letter, a digit or `_`.
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether an expression can use `word` as a name.
pub fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_numeric())
        && word.chars().all(is_word_character)
        && !KEYWORDS.contains(&word)
}

/// The text that is still to be read, which never starts with a space.
pub struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_start() }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// The error for finding something other than `wanted` next, with help for the habits of other languages.
    pub fn expected(&self, wanted: &str) -> Error {
        let Some(next) = self.rest.chars().next() else {
            return Error::invalid(format!("expected {wanted}, found the end of the expression"));
        };
        let error = Error::invalid(format!("expected {wanted}, found `{:.QUOTED_CHARACTERS$}`", self.rest));
        match next {
            '&' | '|' | '!' => error.help("write `and`, `or` and `not`, as in Python"),
            '?' => error.help("write `a if condition else b`, as in Python"),
            '=' => error.help("compare with `==`"),
            '$' => error.help("this string is an expression already: write the name without `${…}`"),
            _ => error,
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn next_word(&self) -> &'a str {
        let length = self.rest.find(|character| !is_word_character(character)).unwrap_or(self.rest.len());
        &self.rest[..length]
    }

    /// Whether the next thing is this symbol, or this whole word.
    pub fn is_at(&self, token: &str) -> bool {
        if token.starts_with(is_word_character) { self.next_word() == token } else { self.rest.starts_with(token) }
    }

    /// Passes over `token` if it is next, and says whether it was.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.is_at(token);
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    pub fn require(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let word = self.next_word();
        if is_name(word) { Ok(self.take(word.len())) } else { Err(self.expected("a value or a name")) }
    }

    /// Reads a number, a quoted text or a boolean, if one is next.
    pub fn literal(&mut self) -> Result<Option<Value>> {
        let after_point = self.rest.strip_prefix('.').unwrap_or(self.rest);
        if after_point.starts_with(|first: char| first.is_ascii_digit()) {
            return self.number().map(Some);
        }
        if let Some(quote @ ('\'' | '"')) = self.rest.chars().next() {
            return self.quoted(quote).map(Some);
        }
        if self.eat("true") || self.eat("True") {
            return Ok(Some(Value::Bool(true)));
        }
        if self.eat("false") || self.eat("False") {
            return Ok(Some(Value::Bool(false)));
        }
        Ok(None)
    }

    fn quoted(&mut self, quote: char) -> Result<Value> {
        let Some((text, rest)) = self.rest[quote.len_utf8()..].split_once(quote) else {
            return Err(format!("the text has no closing {quote}").into());
        };
        self.rest = rest.trim_start();
        Ok(text.into())
    }

    fn number(&mut self) -> Result<Value> {
        let written = self.take(number_length(self.rest));
        let digits = written.replace('_', "");
        let value = match prefixed_radix(written) {
            Some(radix) => i128::from_str_radix(&digits[RADIX_PREFIX_LENGTH..], radix).ok().map(Value::Int),
            None if digits.contains(['.', 'e', 'E']) => digits.parse().ok().map(Value::Float),
            None => digits.parse().ok().map(Value::Int),
        };
        value.ok_or_else(|| format!("`{written:.50}` is not a number, or is past the limit of 128 bits").into())
    }
}

const RADIX_PREFIX_LENGTH: usize = "0x".len();

fn prefixed_radix(number: &str) -> Option<u32> {
    match number.get(..RADIX_PREFIX_LENGTH)? {
        "0x" => Some(16),
        "0o" => Some(8),
        "0b" => Some(2),
        _ => None,
    }
}

/// The length of the number that `text` starts with. Letters count, so that `12px` is refused whole.
fn number_length(text: &str) -> usize {
    let is_decimal = prefixed_radix(text).is_none();
    for (offset, character) in text.char_indices() {
        let is_exponent_sign = is_decimal && matches!(character, '+' | '-') && text[..offset].ends_with(['e', 'E']);
        if !(is_word_character(character) || character == '.' || is_exponent_sign) {
            return offset;
        }
    }
    text.len()
}
