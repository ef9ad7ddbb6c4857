//! Matches the rows of two results, and judges each change.

use crate::results::Column;
use crate::results::{Row, RowKey, Status};
use crate::support::error::{Error, Result};
use crate::support::text::{duration, joined, markdown_text, printable, table};
use indexmap::IndexMap;

/// New time over old time for the same work: above 1 is slower.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// The column whose amount the times were divided by, if the rows differ in it.
    per: Option<Column>,
}

impl Ratio {
    pub fn of(old: &Row, new: &Row) -> Option<Self> {
        let amounts = |column| {
            Some((
                column,
                old.number(column).filter(|amount| *amount > 0.0)?,
                new.number(column).filter(|amount| *amount > 0.0)?,
            ))
        };
        let declared = [Column::Flops, Column::Ops, Column::Bytes].into_iter().find_map(amounts);
        let sized = amounts(Column::Invocations).filter(|_| [old, new].iter().any(|row| row.is_sized_automatically()));
        let (per, old_amount, new_amount) = declared.or(sized).unwrap_or((Column::Invocations, 1.0, 1.0));
        let value = (new.number(Column::TimeMs)? / new_amount) / (old.number(Column::TimeMs)? / old_amount);
        let (old, new) = (old.relative_interval(), new.relative_interval());
        let per = ((old_amount / new_amount - 1.0).abs() > 1e-9).then_some(per);
        Some(Self { value, low: value * new.low / old.high, high: value * new.high / old.low, per })
            .filter(|_| value.is_finite())
    }

    fn verdict(&self, threshold: f64) -> &'static str {
        let (most, least) = (1.0 + threshold, 1.0 / (1.0 + threshold));
        match () {
            // One measurement is the same as itself, however noisy it was.
            () if (self.value - 1.0).abs() < 1e-9 => "same",
            () if self.value > most && self.low > 1.0 + threshold / 2.0 => "slower",
            () if self.value < least && self.high < 1.0 / (1.0 + threshold / 2.0) => "faster",
            () if self.high <= most && self.low >= least => "same",
            () => "unclear",
        }
    }
}

pub struct Comparison {
    /// Cells of the table, the verdict last.
    matched: Vec<Vec<String>>,
    /// What happened to a point that cannot be compared, and which point it is.
    changes: Vec<(&'static str, String)>,
    has_new_failure: bool,
}

fn index<'a>(rows: &'a [Row], across_devices: bool, which: &str) -> Result<IndexMap<RowKey, &'a Row>> {
    let mut indexed = IndexMap::new();
    for row in rows {
        if let Some(other) = indexed.insert(
            if across_devices { RowKey { device: String::new(), point: row.point_key() } } else { row.key() },
            row,
        ) {
            let error = Error::invalid(format!("the {which} results hold {} twice", label(row, false)));
            return Err(error.help(if other.text(Column::Device) == row.text(Column::Device) {
                "`runner merge` keeps one of each"
            } else {
                "give each side one device, with --device"
            }));
        }
    }
    Ok(indexed)
}

fn label(row: &Row, with_device: bool) -> String {
    format!(
        "{} {}{}",
        row.text(Column::Experiment),
        row.describe(),
        if with_device { format!(" on {}", row.text(Column::Device)) } else { String::new() }
    )
}

impl Comparison {
    pub fn new(old: &[Row], new: &[Row], threshold_pct: f64, across_devices: bool) -> Result<Self> {
        let several_devices = !across_devices
            && old
                .iter()
                .chain(new)
                .any(|row| old.first().is_some_and(|first| first.text(Column::Device) != row.text(Column::Device)));
        let (mut old, new) = (index(old, across_devices, "old")?, index(new, across_devices, "new")?);
        let mut comparison = Self { matched: Vec::new(), changes: Vec::new(), has_new_failure: false };
        for (key, new) in new {
            let (name, status) = (label(new, several_devices), new.status());
            let with_reason = format!(
                "{name}: {}{}",
                status.name(),
                if new.is_ok() { String::new() } else { format!(": {}", new.text(Column::Reason)) }
            );
            let old = old.swap_remove(&key);
            let was_ok = old.is_some_and(Row::is_ok);
            comparison.has_new_failure |= (was_ok && status == Status::Suspect)
                || (status.is_failure() && old.is_none_or(|old| !old.status().is_failure()));
            match (old, old.and_then(|old| Ratio::of(old, new)).filter(|_| was_ok && new.is_ok())) {
                (Some(old), Some(ratio)) => {
                    let time = |row: &Row| row.number(Column::TimeMs).map_or(String::new(), duration);
                    let value = format!(
                        "{:.3}{}",
                        ratio.value,
                        ratio.per.map_or(String::new(), |per| format!(" (per {})", per.name().trim_end_matches('s')))
                    );
                    let interval = format!("{:.3} to {:.3}", ratio.low, ratio.high);
                    comparison.matched.push(vec![
                        name,
                        time(old),
                        time(new),
                        value,
                        interval,
                        ratio.verdict(threshold_pct / 100.0).into(),
                    ]);
                }
                (None, _) => comparison.changes.push(("appeared", with_reason)),
                (Some(_), None) if was_ok => comparison.changes.push(("no longer ok", with_reason)),
                (Some(old), None) if old.status() != status => comparison.changes.push(("changed status", with_reason)),
                _ => {}
            }
        }
        comparison.changes.extend(old.into_values().map(|row| ("vanished", label(row, several_devices))));
        comparison.changes.sort_by_key(|(change, _)| *change);
        Ok(comparison)
    }

    fn count(&self, verdict: &str) -> usize {
        self.matched.iter().filter(|cells| cells.last().is_some_and(|last| last == verdict)).count()
    }

    pub fn is_regression(&self) -> bool {
        self.has_new_failure || self.count("slower") > 0 || self.matched.is_empty()
    }

    pub fn render(&self, markdown: bool) -> String {
        let header = ["point", "old", "new", "new/old time", "95% interval", "verdict"];
        let table = (!self.matched.is_empty()).then(|| table(&header, self.matched.iter().cloned(), markdown));
        let change = |(change, what): &(&str, String)| {
            if markdown {
                format!("- **{change}**: {}", markdown_text(what))
            } else {
                format!("{change}: {}", printable(what))
            }
        };
        let changes = (!self.changes.is_empty()).then(|| joined(self.changes.iter().map(change), "\n"));
        let counts = ["slower", "faster", "same", "unclear"]
            .into_iter()
            .filter(|verdict| self.count(verdict) > 0)
            .map(|verdict| format!("{} {verdict}", self.count(verdict)));
        let conclusion = match self.matched.is_empty() {
            true => {
                "Nothing matches: no point is `ok` in both. For two different devices, add --across-devices.".into()
            }
            false => format!(
                "{}: {}",
                if self.is_regression() { "Regression" } else { "No regression" },
                joined(counts.chain(self.has_new_failure.then(|| "a point now fails".into())), ", ")
            ),
        };
        joined(table.into_iter().chain(changes).chain([conclusion]), "\n\n")
    }
}
