//! What the text of every shader has in common: its comments, and the limit on its size.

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
