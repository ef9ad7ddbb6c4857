//! The one error type: what is wrong, where, and what to do about it.

use crate::support::text::{joined, printable};
use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::{files::SimpleFile, term};
use std::cell::Cell;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Once};
use std::{fmt, panic};

/// A longer line is generated or minified, and would bury the message.
const LONGEST_SHOWN_LINE: usize = 400;

/// An unknown name is cut to this many characters, as it may be any text at all.
const LONGEST_SHOWN_NAME: usize = 80;

/// A longer list of the known names is more than anyone reads.
const MOST_LISTED_NAMES: usize = 24;

/// The Jaro-Winkler similarity above which one name is likely a slip for another.
const LIKELY_SLIP: f64 = 0.8;

/// A result whose error is an [`Error`], unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Decides the status of a point's row, or the exit status when no point is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The user's input is at fault.
    Invalid,
    Unsupported,
    Compile,
    Timeout,
    DeviceLost,
    Runtime,
    /// The validation layer objected, under `--validate`.
    Validation,
    /// The machine is at fault and not the point, as with a full disk, so the point is worth another try later.
    Host,
    /// Something changed under a measurement, such as a data file or a paused process. Starting over is the remedy.
    Disturbed,
    Interrupted,
    /// The reader of standard output has gone, which ends a command quietly.
    ClosedPipe,
}

/// Text that a user wrote, and the name by which messages call it.
#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

/// The bytes of a source file that an error points at.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<SourceFile>,
    pub span: Range<usize>,
}

impl Place {
    /// All of a text that is no part of a file, such as a flag's value.
    pub fn whole(name: &str, text: &str) -> Self {
        Self { file: Arc::new(SourceFile { name: name.into(), text: text.into() }), span: 0..text.len() }
    }

    /// Another span of the same file, counted from the file's start.
    pub fn narrowed(&self, span: Range<usize>) -> Self {
        Self { file: self.file.clone(), span }
    }

    /// The number of the first line, from 1.
    pub fn line(&self) -> usize {
        1 + self.file.text.bytes().take(self.span.start).filter(|&byte| byte == b'\n').count()
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self)
    }
}

/// Any failure. It is boxed, so that a `Result` is small on the paths that succeed.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: Kind,
    message: String,
    place: Option<Place>,
    help: Option<String>,
    is_costly: bool,
    is_unanswered: bool,
    is_past_end: bool,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            kind,
            message,
            place: None,
            help: None,
            is_costly: false,
            is_unanswered: false,
            is_past_end: false,
        }))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, message)
    }

    /// An invalid input that a worker has already put in the form for a terminal.
    pub fn rendered(diagnostic: &str) -> Self {
        Self::invalid(diagnostic.trim_start_matches("error: "))
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Kind::Unsupported, message)
    }

    pub fn runtime(message: impl Into<String>) -> Self {
        Self::new(Kind::Runtime, message)
    }

    pub fn io(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::invalid(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Keeps a place that is already set, as the innermost one says the most.
    pub fn at(mut self, place: &Place) -> Self {
        if self.0.place.is_none() {
            self.0.place = Some(place.clone());
        }
        self
    }

    /// Says what to do about it.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub fn has_help(&self) -> bool {
        self.0.help.is_some()
    }

    /// Puts `context` in front of the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Marks an error that took long to reach, so that its caller does not go on to meet it at every point.
    pub fn costly(mut self) -> Self {
        self.0.is_costly = true;
        self
    }

    pub fn is_costly(&self) -> bool {
        self.0.is_costly
    }

    /// Marks an index that is just past the last element.
    pub fn past_end(mut self) -> Self {
        self.0.is_past_end = true;
        self
    }

    pub fn is_past_end(&self) -> bool {
        self.0.is_past_end
    }

    /// Marks an error that says only that the one who was asked has no answer, so that another may be asked.
    pub fn unanswered(mut self) -> Self {
        self.0.is_unanswered = true;
        self
    }

    pub fn is_unanswered(&self) -> bool {
        self.0.is_unanswered
    }

    /// Whether it says nothing of the point that met it, which is therefore to be tried again.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind(), Kind::Host | Kind::Disturbed)
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// The form for a terminal, with the offending line shown.
    pub fn render(&self) -> String {
        let text = self.with_source_lines().unwrap_or_else(|| format!("error: {self}"));
        joined(text.trim_end().lines().map(printable), "\n")
    }

    /// None if there is no place, or if its lines are too long to show.
    fn with_source_lines(&self) -> Option<String> {
        let place = self.0.place.as_ref()?;
        let source = &place.file.text;
        let line_count = source.get(place.span.clone())?.lines().count().max(1);
        let mut shown = source.lines().skip(place.line() - 1).take(line_count);
        if shown.any(|line| line.len() > LONGEST_SHOWN_LINE) {
            return None;
        }
        let label = Label::primary((), place.span.clone()).with_message(self.0.help.as_deref().unwrap_or(""));
        let diagnostic = Diagnostic::error().with_message(&self.0.message).with_label(label);
        let file = SimpleFile::new(&place.file.name, source);
        term::emit_into_string(&term::Config::default(), &file, &diagnostic).ok()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(out, "{}:{}: ", place.file.name, place.line())?;
        }
        out.write_str(&self.0.message)?;
        if let Some(help) = &self.0.help {
            write!(out, "; {help}")?;
        }
        Ok(())
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::invalid(message)
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        Self::invalid(message)
    }
}

/// An error for a name that is not among `known`, which suggests the nearest or lists them.
pub fn unknown<S: AsRef<str>>(what: &str, name: &str, known: impl IntoIterator<Item = S>) -> Error {
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let name: String = name.chars().take(LONGEST_SHOWN_NAME).collect();
    let help = if let Some(nearest) = likely_meant(&name, &known) {
        format!("did you mean `{nearest}`?")
    } else if known.is_empty() {
        "none is defined".into()
    } else if known.len() > MOST_LISTED_NAMES {
        format!("expected one of: {}, …", known[..MOST_LISTED_NAMES].join(", "))
    } else {
        format!("expected one of: {}", known.join(", "))
    };
    Error::invalid(format!("unknown {what} `{name}`")).help(help)
}

/// The known name that is most like `name`, if it is like enough.
fn likely_meant<'a>(name: &str, known: &'a [String]) -> Option<&'a String> {
    let name = name.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&name, &other.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(nearest) > LIKELY_SLIP).then_some(nearest)
}

/// Looks `name` up in a table of choices.
pub fn choose<T: Clone>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    match choices.iter().find(|(choice, _)| *choice == name) {
        Some((_, value)) => Ok(value.clone()),
        None => Err(unknown(what, name, choices.iter().map(|(choice, _)| choice))),
    }
}

thread_local!(static EXPECTS_PANIC: Cell<bool> = const { Cell::new(false) });

/// Runs a dependency's parser that panics on some malformed input; none if it did.
pub fn without_panic<T>(parse: impl FnOnce() -> T) -> Option<T> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(silence_expected_panics);
    EXPECTS_PANIC.set(true);
    let parsed = panic::catch_unwind(panic::AssertUnwindSafe(parse)).ok();
    EXPECTS_PANIC.set(false);
    parsed
}

fn silence_expected_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !EXPECTS_PANIC.get() {
            report(info);
        }
    }));
}
