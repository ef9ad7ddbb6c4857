//! What the text of every shader has in common: comments, words and brackets, and the limit on its size.

use crate::expr::is_word_character;
use std::ops::Range;

/// Bounds the memory and the time that a file, a macro or a tree of includes can take.
pub const LARGEST_SOURCE: u64 = 64 << 20;
pub const TOO_LARGE: &str = "the expanded source is past the limit of 64 MiB";

/// Keeps the line breaks, so that line numbers still hold.
pub fn without_comments(mut text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    while let Some(slash) = text.find('/') {
        let (before, rest) = text.split_at(slash);
        code += before;
        if let Some(length) = comment_length(rest) {
            code.push(' ');
            code.extend(rest[..length].matches('\n'));
            text = &rest[length..];
        } else {
            code.push('/');
            text = &rest[1..];
        }
    }
    code + text
}

/// The length of the comment that `text` starts with, if it starts with one.
fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    match text.strip_prefix("/*")?.find("*/") {
        Some(inside) => Some(inside + "/**/".len()),
        None => Some(text.len()),
    }
}

/// With spaces in place of each comment, so that every byte keeps its position.
pub fn with_blank_comments(mut text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    while let Some(slash) = text.find('/') {
        let (before, rest) = text.split_at(slash);
        code += before;
        if let Some(length) = comment_length(rest) {
            code.extend(rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            text = &rest[length..];
        } else {
            code.push('/');
            text = &rest[1..];
        }
    }
    code + text
}

/// A name or a number in a text.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub start: usize,
    pub text: &'a str,
}

impl Word<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }
}

pub fn words(code: &str) -> impl Iterator<Item = Word<'_>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = position + code[position..].find(is_word_character)?;
        let rest = &code[start..];
        let length = rest.find(|character| !is_word_character(character)).unwrap_or(rest.len());
        position = start + length;
        Some(Word { start, text: &rest[..length] })
    })
}

/// The position after `sign`, if only white space lies between `position` and it.
pub fn after_sign(code: &str, position: usize, sign: char) -> Option<usize> {
    let rest = code[position..].trim_start().strip_prefix(sign)?;
    Some(code.len() - rest.len())
}

/// The position of the comma, semicolon or closing bracket that ends the expression at `start`.
pub fn expression_end(code: &str, start: usize) -> usize {
    let mut depth = 0;
    for (offset, byte) in code[start..].bytes().enumerate() {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' if depth > 0 => depth -= 1,
            b')' | b']' | b';' | b',' if depth == 0 => return start + offset,
            _ => {}
        }
    }
    code.len()
}

/// The arguments between the parentheses that follow `position`, if any do.
pub fn arguments_after(code: &str, position: usize) -> Option<Vec<Range<usize>>> {
    let mut start = after_sign(code, position, '(')?;
    let mut arguments = Vec::new();
    loop {
        let end = expression_end(code, start);
        arguments.push(start..end);
        match code.as_bytes().get(end)? {
            b',' => start = end + 1,
            b')' => return Some(arguments),
            _ => return None,
        }
    }
}

/// Replacements of parts of a text, after which every other line still has its number.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    /// `new` is on one line.
    pub fn replace(&mut self, old: Range<usize>, new: impl ToString) {
        self.0.push((old, new.to_string()));
    }

    /// An edit that starts inside another is dropped.
    pub fn applied_to(mut self, text: &str) -> String {
        self.0.sort_by_key(|(old, _)| old.start);
        let mut edited = String::with_capacity(text.len());
        let mut done = 0;
        for (old, new) in self.0 {
            if old.start < done {
                continue;
            }
            edited += &text[done..old.start];
            edited += &new;
            for line in text[old.clone()].split_inclusive('\n').filter(|line| line.ends_with('\n')) {
                // A directive goes on after a backslash.
                edited += if line.ends_with("\\\n") && !new.is_empty() { "\\\n" } else { "\n" };
            }
            done = old.end;
        }
        edited + &text[done..]
    }
}
