//! Judges what changed between two results, and words it.

use super::group::{point_name, point_name_with_device};
use super::namesakes::{are_different_points, take_partners};
use super::ratio::{Ratio, Verdict};
use crate::results::{Column, Row, RowKey, Status};
use crate::support::error::{Error, Result};
use crate::support::text::{duration, joined, markdown_table, markdown_text, plain_table, printable};
use indexmap::IndexMap;
use strum::IntoEnumIterator;

const HEADINGS: [&str; 6] = ["point", "old", "new", "new/old time", "95% interval", "verdict"];

/// What became of each point between an old result and a new one.
#[derive(Debug, Default)]
pub struct Comparison {
    matched: Vec<MatchedPoint>,
    changed: Vec<ChangedPoint>,
    has_new_failure: bool,
}

/// A point that is `ok` in both results.
#[derive(Debug)]
struct MatchedPoint {
    name: String,
    old_ms: f64,
    new_ms: f64,
    ratio: Ratio,
    verdict: Verdict,
}

/// A point whose times cannot be compared.
#[derive(Debug)]
struct ChangedPoint {
    change: Change,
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

impl Comparison {
    pub fn new(old: &[Row], new: &[Row], threshold_pct: f64, across_devices: bool) -> Result<Self> {
        let key = if across_devices { key_on_any_device } else { Row::key };
        let name = if !across_devices && has_several_devices(old, new) { point_name_with_device } else { point_name };
        let mut old = index(old, key, "old")?;
        let mut comparison = Self::default();
        let mut vanished = Vec::new();
        for (key, new_rows) in index(new, key, "new")? {
            let mut old_rows = old.swap_remove(&key).unwrap_or_default();
            let partners = take_partners(&mut old_rows, &new_rows);
            for (row, partner) in new_rows.into_iter().zip(partners) {
                comparison.judge(name(row), partner, row, threshold_pct / 100.0);
            }
            vanished.extend(old_rows);
        }
        vanished.extend(old.into_values().flatten());
        for row in vanished {
            comparison.changed.push(ChangedPoint { change: Change::Vanished, description: name(row) });
        }
        comparison.changed.sort_by_key(|point| point.change);
        Ok(comparison)
    }

    fn judge(&mut self, name: String, old: Option<&Row>, new: &Row, threshold: f64) {
        self.has_new_failure |= is_new_failure(old, new);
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
        self.changed.push(ChangedPoint { change, description });
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.matched.iter().filter(|point| point.verdict == verdict).count()
    }

    /// Whether a point is slower or newly fails, or nothing could be compared at all.
    pub fn is_regression(&self) -> bool {
        self.has_new_failure || self.count(Verdict::Slower) > 0 || self.matched.is_empty()
    }

    /// A table of the matched points, a list of the others, and the conclusion.
    pub fn render(&self, markdown: bool) -> String {
        let mut paragraphs = Vec::new();
        if !self.matched.is_empty() {
            let lines = self.matched.iter().map(MatchedPoint::cells);
            paragraphs.push(if markdown { markdown_table(&HEADINGS, lines) } else { plain_table(&HEADINGS, lines) });
        }
        if !self.changed.is_empty() {
            let line = if markdown { ChangedPoint::markdown_line } else { ChangedPoint::plain_line };
            paragraphs.push(joined(self.changed.iter().map(line), "\n"));
        }
        paragraphs.push(self.conclusion());
        paragraphs.join("\n\n")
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
        let headline = if self.is_regression() { "Regression" } else { "No regression" };
        format!("{headline}: {}", findings.join(", "))
    }
}

impl MatchedPoint {
    fn of(name: &str, old: &Row, new: &Row, threshold: f64) -> Option<Self> {
        if !old.is_ok() || !new.is_ok() {
            return None;
        }
        let ratio = Ratio::of(old, new)?;
        Some(Self {
            name: name.into(),
            old_ms: old.number(Column::TimeMs)?,
            new_ms: new.number(Column::TimeMs)?,
            ratio,
            verdict: ratio.verdict(threshold),
        })
    }

    /// A cell for each of [`HEADINGS`].
    fn cells(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            duration(self.old_ms),
            duration(self.new_ms),
            self.ratio.describe(),
            format!("{:.3} to {:.3}", self.ratio.low, self.ratio.high),
            self.verdict.to_string(),
        ]
    }
}

impl ChangedPoint {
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
