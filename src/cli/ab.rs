//! `runner ab`.

use super::arguments::AbFlags;
use super::exit::Exit;
use super::experiments::{complete_speeds, load_one, spaces};
use super::outputs::{self, Format, csv_destination, deliver, folder_for_worker};
use super::revision::Checkout;
use super::terminal::Terminal;
use crate::analysis::{Style, ratios};
use crate::experiment::{Experiment, MOST_SWEPT_POINTS};
use crate::protocol::{Options, Terms};
use crate::report;
use crate::results::{Column, Header, Output, Row};
use crate::supervisor::ab::{Match, Referee};
use crate::supervisor::pairing::{along_axis, shared_points, unpaired};
use crate::supervisor::{Observer, Origin, ProcessLauncher, Workers};
use crate::support::error::{Error, Kind, Result};
use indexmap::IndexSet;
use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;

/// The two experiments, and where A comes from.
struct Sides {
    a: Arc<Experiment>,
    b: Arc<Experiment>,
    checkout: Option<Checkout>,
}

impl Sides {
    fn load(flags: &AbFlags, terminal: &Terminal) -> Result<Self> {
        let load = |path: &Path| load_one(path, &flags.points, terminal).map(Arc::new);
        let first = load(&flags.file)?;
        if let Some(other) = &flags.other {
            return Ok(Self { a: first, b: load(other)?, checkout: None });
        }
        let Some(revision) = &flags.rev else { return Ok(Self { a: first.clone(), b: first, checkout: None }) };
        let checkout = Checkout::new(&flags.file, revision)?;
        let of_revision = |error: Error| Error::rendered(&checkout.with_own_names(&error.context(revision).render()));
        let a = load(&checkout.experiment).map_err(of_revision)?;
        Ok(Self { a, b: first, checkout: Some(checkout) })
    }
}

pub fn ab(flags: &AbFlags, terminal: &Terminal) -> Result<Exit> {
    let sides = Sides::load(flags, terminal)?;
    terminal.start_run(flags.devices.quiet);
    let launcher = ProcessLauncher::new(flags.devices.validate);
    let mut workers = Workers::find(&launcher, terminal, &flags.devices.device)?;
    complete_speeds(&mut workers, &[sides.a.clone(), sides.b.clone()], &flags.devices)?;
    let of_a = spaces(std::slice::from_ref(&sides.a), &workers.devices, MOST_SWEPT_POINTS)?;
    let of_b = spaces(std::slice::from_ref(&sides.b), &workers.devices, MOST_SWEPT_POINTS)?;
    let name_of_a = flags.rev.clone().unwrap_or_else(|| flags.file.display().to_string());
    let mut matches = Vec::new();
    for (a, b) in of_a.iter().zip(&of_b) {
        let pairs = match &flags.axis {
            Some(axis) => along_axis(b, axis)?,
            None => shared_points(a, b, &name_of_a)?,
        };
        matches.push(Match { a, b, pairs });
    }
    if matches.iter().all(|game| game.pairs.is_empty()) {
        return Err(Error::runtime("A and B share no point").help("give their axes the same values, as with --set"));
    }
    let axes: Vec<String> = of_b.iter().flat_map(|space| space.point(0).cells()).map(|(heading, _)| heading).collect();
    let header = Header::of_ratios(axes.iter().map(String::as_str));
    let mut sheet = Sheet::open(flags, &header, terminal)?;
    let referee = Referee { terms: terms(flags), options: options(flags)?, header: &header, origin: Origin::now() };

    let mut caveats = points_left_out(&matches, flags)?;
    let mut is_regression = false;
    for game in &matches {
        referee.judge(game, &mut workers, &mut |mut judged| {
            is_regression |= judged.is_regression(flags.any_output);
            if let Some(checkout) = &sides.checkout {
                judged.row.set(Column::Notes, checkout.with_own_names(judged.row.text(Column::Notes)));
            }
            sheet.add(judged.row)
        })?;
    }
    if let Some(checkout) = &sides.checkout {
        let read = workers.files_read().map(Path::new).chain([checkout.experiment.as_path()]);
        for file in read.filter_map(|path| checkout.borrowed(path)).collect::<BTreeSet<_>>() {
            caveats.insert(format!("{name_of_a} does not hold {}, so A uses it as it is now.", file.display()));
        }
    }
    let is_never_ok = !sheet.rows.iter().any(Row::is_ok);
    match sheet.finish(is_regression, &Vec::from_iter(caveats), terminal) {
        // A reader that stops early must not turn a regression into a success.
        Err(error) if error.kind() != Kind::ClosedPipe => Err(error),
        _ => Ok(Exit::failed_if(is_regression || is_never_ok)),
    }
}

fn points_left_out(matches: &[Match], flags: &AbFlags) -> Result<IndexSet<String>> {
    let mut sentences = IndexSet::new();
    for Match { a, b, pairs } in matches {
        let (of_a, of_b): (HashSet<u64>, HashSet<u64>) = pairs.iter().map(|pair| (pair.a, pair.b)).unzip();
        if flags.axis.is_some() {
            sentences.extend(unpaired(b, &(&of_a | &of_b), "the sweep")?);
        } else {
            sentences.extend(unpaired(a, &of_a, "A")?);
            sentences.extend(unpaired(b, &of_b, "B")?);
        }
    }
    Ok(sentences)
}

fn terms(flags: &AbFlags) -> Terms {
    Terms { threshold: flags.threshold / 100.0, max_time_s: flags.max_time, seed: RandomState::new().hash_one(0) }
}

fn options(flags: &AbFlags) -> Result<Options> {
    let emit = folder_for_worker(flags.points.emit.as_ref())?;
    Ok(Options { emit, no_cache: flags.devices.no_cache, ..Options::default() })
}

/// The rows so far, and where they go. A CSV gets each at once.
struct Sheet<'a> {
    rows: Vec<Row>,
    csv: Option<Output>,
    /// A file that is written at the end.
    document: Option<(&'a Path, Format)>,
    style: Style,
}

impl<'a> Sheet<'a> {
    fn open(flags: &'a AbFlags, header: &Header, terminal: &Terminal) -> Result<Self> {
        let style = if flags.markdown { Style::Markdown } else { Style::Plain };
        let mut sheet = Self { rows: Vec::new(), csv: None, document: None, style };
        let Some(path) = flags.output.out.as_deref() else { return Ok(sheet) };
        match Format::of(path) {
            Some(Format::Csv) | None => {
                let preset = flags.output.csv.unwrap_or_default();
                sheet.csv = Some(Output::open(csv_destination(path, terminal)?, header.clone(), preset)?);
            }
            Some(format) => {
                outputs::check_replaceable(path)?;
                sheet.document = Some((path, format));
            }
        }
        Ok(sheet)
    }

    fn add(&mut self, row: Row) -> Result<()> {
        if let Some(csv) = &mut self.csv {
            csv.push(std::slice::from_ref(&row))?;
        }
        self.rows.push(row);
        Ok(())
    }

    fn finish(mut self, is_regression: bool, caveats: &[String], terminal: &Terminal) -> Result<()> {
        for warning in self.csv.iter_mut().flat_map(Output::take_warnings) {
            terminal.warn(&warning);
        }
        if let Some((path, format)) = self.document {
            let mut noted = self.rows.clone();
            for caveat in caveats {
                noted[0].add_note(caveat);
            }
            let text = match format {
                Format::Html => report::page(&noted, &[]),
                Format::Json => crate::analysis::json(&noted),
                Format::Markdown | Format::Csv => ratios::render(&self.rows, is_regression, caveats, Style::Markdown),
            };
            deliver(&text, Some(path), terminal)?;
        }
        terminal.answer(&ratios::render(&self.rows, is_regression, caveats, self.style))
    }
}
