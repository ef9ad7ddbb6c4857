//! The one error type: what is wrong, where, and what to do about it.

use crate::support::text::printable;
use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::{files::SimpleFile, term};
use std::sync::{Arc, Once};
use std::{cell::Cell, fmt, ops::Range, panic, path::Path};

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
    /// The machine is at fault and not the point, as with a full disk, so the point is worth another try later.
    #[allow(dead_code)]
    Host,
    /// Something changed under a measurement, such as a data file or a paused process. Starting over is the remedy.
    #[allow(dead_code)]
    Disturbed,
    Interrupted,
    /// The reader of standard output has gone, which ends a command quietly.
    ClosedPipe,
}

#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<SourceFile>,
    pub span: Range<usize>,
}

impl Place {
    pub fn whole(name: &str, text: &str) -> Self {
        Self { file: Arc::new(SourceFile { name: name.into(), text: text.into() }), span: 0..text.len() }
    }

    pub fn narrowed(&self, span: Range<usize>) -> Self {
        Self { file: self.file.clone(), span }
    }

    pub fn line(&self) -> usize {
        1 + self.file.text.bytes().take(self.span.start).filter(|&byte| byte == b'\n').count()
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self)
    }
}

#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: Kind,
    message: String,
    place: Option<Place>,
    help: Option<String>,
    is_costly: bool,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), place: None, help: None, is_costly: false }))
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
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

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

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// The form for a terminal, with the offending line shown.
    pub fn render(&self) -> String {
        const LONGEST_SHOWN_LINE: usize = 400;
        let Details { message, place, help, .. } = &*self.0;
        let with_source = place.as_ref().and_then(|place| {
            let lines = place.file.text.get(place.span.clone())?.lines().count().max(1);
            let mut shown = place.file.text.lines().skip(place.line() - 1).take(lines);
            if shown.any(|line| line.len() > LONGEST_SHOWN_LINE) {
                return None;
            }
            let label = Label::primary((), place.span.clone()).with_message(help.as_deref().unwrap_or(""));
            let diagnostic = Diagnostic::error().with_message(message).with_label(label);
            let file = SimpleFile::new(&place.file.name, &place.file.text);
            term::emit_into_string(&term::Config::default(), &file, &diagnostic).ok()
        });
        let text = with_source.unwrap_or_else(|| format!("error: {self}"));
        text.trim_end().lines().map(printable).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(out, "{}:{}: ", place.file.name, place.line())?;
        }
        out.write_str(&self.0.message)?;
        self.0.help.iter().try_for_each(|help| write!(out, "; {help}"))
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
    const LISTED: usize = 24;
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let name: String = name.chars().take(80).collect();
    let likeness = |other: &&String| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|best| likeness(best) > 0.8);
    let help = match nearest {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "none is defined".into(),
        None if known.len() > LISTED => format!("expected one of: {}, …", known[..LISTED].join(", ")),
        None => format!("expected one of: {}", known.join(", ")),
    };
    Error::invalid(format!("unknown {what} `{name}`")).help(help)
}

/// Looks `name` up in a table of choices.
pub fn choose<T: Clone>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(choice, _)| *choice == name).map(|(_, value)| value.clone());
    found.ok_or_else(|| unknown(what, name, choices.iter().map(|(choice, _)| choice)))
}

thread_local!(static EXPECTS_PANIC: Cell<bool> = const { Cell::new(false) });

/// Runs a dependency's parser that panics on some malformed input; none if it did.
pub fn without_panic<T>(parse: impl FnOnce() -> T) -> Option<T> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !EXPECTS_PANIC.get() {
                report(info);
            }
        }));
    });
    EXPECTS_PANIC.set(true);
    let parsed = panic::catch_unwind(panic::AssertUnwindSafe(parse)).ok();
    EXPECTS_PANIC.set(false);
    parsed
}
