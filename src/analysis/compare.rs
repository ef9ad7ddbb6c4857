//! Judges what changed between two results, and words it.

use super::best::Style;
use super::circumstances::differences;
use super::group::{point_name, point_name_with_device};
use super::namesakes::{are_different_points, take_partners};
use super::ratio::Ratio;
use super::steadiness::{UNSTEADY_ADVICE, doubt_between};
use crate::device::ceilings::Unit;
use crate::results::{Column, Header, Row, RowKey, Status, Verdict};
use crate::support::error::{Error, Result};
use crate::support::text::{duration, joined, markdown_text, printable, readable};
use indexmap::{IndexMap, IndexSet};
use strum::IntoEnumIterator;

const HEADINGS: [&str; 6] = ["point", "old", "new", "new/old time", "95% interval", "verdict"];
/// Parameters that follow an axis differ in another way at each point.
const MOST_DIFFERENCES_SHOWN: usize = 6;

/// How two results are compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub threshold_pct: f64,
    pub across_devices: bool,
    /// Whether a point that has vanished, or is now skipped, is a regression too.
    pub is_strict: bool,
}

/// What became of each point between an old result and a new one.
#[derive(Debug, Default)]
pub struct Comparison<'a> {
    matched: Vec<MatchedPoint<'a>>,
    changed: Vec<ChangedPoint<'a>>,
    has_new_failure: bool,
    /// Only under [`Rules::is_strict`].
    has_lost_point: bool,
}

/// A point that is `ok` in both results.
#[derive(Debug)]
struct MatchedPoint<'a> {
    name: String,
    old: &'a Row,
    new: &'a Row,
    ratio: Ratio,
    verdict: Verdict,
    /// Whether the verdict is `unclear` only because the device was unsteady.
    is_in_doubt: bool,
    differences: Vec<String>,
}

/// A point whose times cannot be compared.
#[derive(Debug)]
struct ChangedPoint<'a> {
    change: Change,
    /// The new one, if there is one.
    row: &'a Row,
    /// The point's name, and how it ends now.
    description: String,
}

/// Why a point's times cannot be compared, in the order in which such points are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum Change {
    #[strum(to_string = "appeared")]
    Appeared,
    #[strum(to_string = "changed status")]
    OtherStatus,
    #[strum(to_string = "no longer ok")]
    NoLongerOk,
    #[strum(to_string = "vanished")]
    Vanished,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a [Row], new: &'a [Row], rules: Rules) -> Result<Self> {
        let Rules { threshold_pct, across_devices, is_strict } = rules;
        let key = if across_devices { key_on_any_device } else { Row::key };
        let name = if !across_devices && has_several_devices(old, new) { point_name_with_device } else { point_name };
        let mut old = index(old, key, "old")?;
        let mut comparison = Self::default();
        let mut vanished = Vec::new();
        for (key, new_rows) in index(new, key, "new")? {
            let mut old_rows = old.swap_remove(&key).unwrap_or_default();
            let partners = take_partners(&mut old_rows, &new_rows);
            for (row, partner) in new_rows.into_iter().zip(partners) {
                comparison.has_lost_point |= is_strict && is_newly_skipped(partner, row);
                comparison.judge(name(row), partner, row, threshold_pct / 100.0);
            }
            vanished.extend(old_rows);
        }
        vanished.extend(old.into_values().flatten());
        for row in vanished {
            comparison.has_lost_point |= is_strict;
            comparison.changed.push(ChangedPoint { change: Change::Vanished, row, description: name(row) });
        }
        comparison.changed.sort_by_key(|point| point.change);
        Ok(comparison)
    }

    fn judge(&mut self, name: String, old: Option<&'a Row>, new: &'a Row, threshold: f64) {
        self.has_new_failure |= is_new_failure(old, new);
        // The size of a cache or a subgroup is neither faster nor slower.
        if new.header.is_of_peaks() && new.text(Column::Unit).parse().is_ok_and(Unit::is_size) {
            return;
        }
        let change = match old {
            None => Change::Appeared,
            Some(old) if old.is_ok() => {
                if let Some(point) = MatchedPoint::of(&name, old, new, threshold) {
                    self.matched.push(point);
                    return;
                }
                Change::NoLongerOk
            }
            Some(old) if old.status() != new.status() => Change::OtherStatus,
            Some(_) => return,
        };
        let description = match new.status() {
            Status::Ok => format!("{name}: {}", Status::Ok.name()),
            status => format!("{name}: {}: {}", status.name(), new.text(Column::Reason)),
        };
        self.changed.push(ChangedPoint { change, row: new, description });
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.matched.iter().filter(|point| point.verdict == verdict).count()
    }

    /// Whether a point is slower or newly fails, or nothing could be compared at all.
    pub fn is_regression(&self) -> bool {
        self.has_new_failure || self.has_lost_point || self.count(Verdict::Slower) > 0 || self.matched.is_empty()
    }

    /// A table of the matched points, a list of the others, and the conclusion.
    pub fn render(&self, style: Style) -> String {
        let mut paragraphs = Vec::new();
        if !self.matched.is_empty() {
            paragraphs.push(style.table(&HEADINGS, self.matched.iter().map(MatchedPoint::cells)));
        }
        if !self.changed.is_empty() {
            let line = if style == Style::Markdown { ChangedPoint::markdown_line } else { ChangedPoint::plain_line };
            paragraphs.push(joined(self.changed.iter().map(line), "\n"));
        }
        let differences: IndexSet<&String> = self.matched.iter().flat_map(|point| &point.differences).collect();
        for difference in differences.iter().take(MOST_DIFFERENCES_SHOWN) {
            paragraphs.push(style.text(&format!("Note that {difference}.")));
        }
        if self.matched.iter().any(|point| point.is_in_doubt) {
            paragraphs.push(UNSTEADY_ADVICE.into());
        }
        paragraphs.push(self.conclusion());
        paragraphs.join("\n\n")
    }

    /// A row for each point, as `ab` writes them. `baseline` names the old results.
    pub fn rows(&self, baseline: &str) -> (Header, Vec<Row>) {
        let all = self.matched.iter().map(|point| point.new).chain(self.changed.iter().map(|point| point.row));
        let header = Header::of_ratios(all.flat_map(|row| row.axes().map(|(heading, _)| heading)));
        let mut rows: Vec<Row> = self.matched.iter().map(|point| point.row(&header)).collect();
        for ChangedPoint { change, row, .. } in &self.changed {
            let mut row = row.as_ratio_row(&header);
            row.set(Column::Notes, change.to_string());
            if *change == Change::Vanished {
                row.set(Column::Status, Status::Skipped);
                row.set(Column::TimeMs, None::<f64>);
            }
            rows.push(row);
        }
        for row in &mut rows {
            row.set(Column::Baseline, baseline);
        }
        (header, rows)
    }

    fn conclusion(&self) -> String {
        if self.matched.is_empty() {
            return "Nothing matches: no point is `ok` in both. For two different devices, add --across-devices."
                .into();
        }
        let mut findings = Vec::new();
        for verdict in Verdict::iter() {
            let count = self.count(verdict);
            if count > 0 {
                findings.push(format!("{count} {verdict}"));
            }
        }
        if self.has_new_failure {
            findings.push("a point now fails".into());
        }
        if self.has_lost_point {
            findings.push("a point has vanished or is now skipped".into());
        }
        if self.matched.iter().any(|point| !point.differences.is_empty()) {
            findings.push("but more than the kernel differs".into());
        }
        let headline = if self.is_regression() { "Regression" } else { "No regression" };
        format!("{headline}: {}", findings.join(", "))
    }
}

impl<'a> MatchedPoint<'a> {
    fn of(name: &str, old: &'a Row, new: &'a Row, threshold: f64) -> Option<Self> {
        if !old.is_ok() || !new.is_ok() {
            return None;
        }
        let within_runs = Ratio::of(old, new)?;
        let ratio = within_runs.widened(doubt_between(old, new));
        let verdict = ratio.verdict(threshold);
        let is_in_doubt = verdict != within_runs.verdict(threshold);
        Some(Self { name: name.into(), old, new, ratio, verdict, is_in_doubt, differences: differences(old, new) })
    }

    /// A cell for each of [`HEADINGS`].
    fn cells(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            figure(self.old),
            figure(self.new),
            self.ratio.describe(),
            format!("{:.3} to {:.3}", self.ratio.low, self.ratio.high),
            self.verdict.to_string(),
        ]
    }

    fn row(&self, header: &Header) -> Row {
        let mut row = self.new.as_ratio_row(header);
        row.set(Column::Ratio, self.ratio.value);
        row.set(Column::RatioLow, self.ratio.low);
        row.set(Column::RatioHigh, self.ratio.high);
        row.set(Column::RatioVerdict, self.verdict);
        row.set(Column::BaselineMs, self.old.number(Column::TimeMs));
        row.set(Column::Notes, self.differences.join("; "));
        // A ceiling is judged by its value, and not by the time of the kernel that found it.
        if self.new.header.is_of_peaks() {
            row.set(Column::BaselineMs, None::<f64>);
            row.set(Column::TimeMs, None::<f64>);
            row.add_note(&format!("from {} to {}", figure(self.old), figure(self.new)));
        }
        if self.is_in_doubt {
            row.add_note(UNSTEADY_ADVICE);
        }
        row
    }
}

/// A row's time, or a ceiling's value.
fn figure(row: &Row) -> String {
    match row.number(Column::Value) {
        Some(value) if row.header.is_of_peaks() => format!("{} {}", readable(value), row.text(Column::Unit)),
        _ => row.number(Column::TimeMs).map(duration).unwrap_or_default(),
    }
}

impl ChangedPoint<'_> {
    fn plain_line(&self) -> String {
        format!("{}: {}", self.change, printable(&self.description))
    }

    fn markdown_line(&self) -> String {
        format!("- **{}**: {}", self.change, markdown_text(&self.description))
    }
}

fn is_new_failure(old: Option<&Row>, new: &Row) -> bool {
    match new.status() {
        Status::Suspect => old.is_some_and(Row::is_ok),
        status => status.is_failure() && old.is_none_or(|old| !old.status().is_failure()),
    }
}

fn is_newly_skipped(old: Option<&Row>, new: &Row) -> bool {
    new.status() == Status::Skipped && old.is_some_and(|old| old.status() != Status::Skipped)
}

fn has_several_devices(old: &[Row], new: &[Row]) -> bool {
    let Some(first) = old.first() else { return false };
    old.iter().chain(new).any(|row| row.text(Column::Device) != first.text(Column::Device))
}

fn key_on_any_device(row: &Row) -> RowKey {
    RowKey { device: String::new(), point: row.point_key() }
}

/// The rows of one side by their keys, one for each point. `side` is its name in an error.
fn index<'a>(rows: &'a [Row], key: fn(&Row) -> RowKey, side: &str) -> Result<IndexMap<RowKey, Vec<&'a Row>>> {
    let mut indexed = IndexMap::<RowKey, Vec<&Row>>::new();
    for row in rows {
        let namesakes = indexed.entry(key(row)).or_default();
        if let Some(earlier) = namesakes.iter().find(|earlier| !are_different_points(earlier, row)) {
            return Err(held_twice(side, earlier, row));
        }
        namesakes.push(row);
    }
    Ok(indexed)
}

fn held_twice(side: &str, earlier: &Row, row: &Row) -> Error {
    let remedy = if earlier.text(Column::Device) == row.text(Column::Device) {
        "`runner merge` keeps one of each"
    } else {
        "give each side one device, with --device"
    };
    Error::invalid(format!("the {side} results hold {} twice", point_name(row))).help(remedy)
}

#[cfg(test)]
mod tests;
