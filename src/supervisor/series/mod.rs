//! `scales_with`: follows each series of a sweep, doubts the rows that fail to grow, and fits the rest.

mod growth;

use crate::experiment::{Point, Space};
use crate::expr::{Names, Value};
use crate::results::Column;
use crate::results::{Row, RowKey, Status, describe_axes};
use crate::support::stats::{fit_line, median};
use crate::support::text::{duration, joined, printable};
use growth::{Step, stalled};
use indexmap::IndexMap;
use std::collections::HashSet;

const MOST_FITS_SHOWN: usize = 16;
/// Judging a series takes time with its length, so a longer one waits for the end.
const LONGEST_JUDGED_AT_ONCE: usize = 64;
const HOST_COSTS: [(Column, &str); 3] =
    [(Column::UploadMs, "upload"), (Column::OverheadMs, "submission and wait"), (Column::DownloadMs, "download")];

struct Entry {
    step: Step,
    median: f64,
    host_costs: [Option<f64>; 3],
    is_per_invocation: bool,
    key: RowKey,
    is_marked: bool,
}

pub struct Series {
    name: String,
    /// The axes that the name changes with; the others tell the series apart.
    along: Vec<String>,
    all: IndexMap<String, Vec<Entry>>,
}

impl Series {
    pub fn new(space: &Space) -> Option<Self> {
        let experiment = &space.experiment;
        let name = experiment.measure.scales_with.clone()?;
        let depends = experiment.slots.get(name.split('.').next()?)?;
        let along = depends.axes.iter().map(|axis| experiment.axes[*axis].name.clone()).collect();
        Some(Self { name, along, all: IndexMap::new() })
    }

    pub fn mark(&self, row: &mut Row) {
        let reason = format!(
            "time does not grow with `{}`: the driver may cut loops short, or the compiler may fold the work; make each step depend on the last and use the result, or sweep further",
            self.name
        );
        row.set(Column::Status, Status::Suspect.name());
        row.set(Column::Reason, reason);
    }

    /// Takes a row in, and marks it if the rows before it show it to be suspect.
    pub fn add(&mut self, point: &Point, row: &mut Row, floor_ms: f64) {
        let mut path = self.name.split('.');
        let root = path.next().and_then(|name| point.get(name)?.ok());
        let amount = path.fold(root, |value, key| value?.field(key).ok().cloned()).as_ref().map(Value::number);
        let (true, Some(Ok(amount)), Some(time), Some(least)) =
            (row.is_ok(), amount, row.number(Column::TimeMs), row.number(Column::TimeMinMs))
        else {
            return;
        };
        let others = row
            .axes()
            .filter(|(axis, _)| !self.along.iter().any(|along| Some(along.as_str()) == axis.split('.').next()));
        let entries = self.all.entry(describe_axes(others)).or_default();
        let (divisor, position) = (row.time_divisor(), entries.partition_point(|entry| entry.step.amount <= amount));
        let step = Step { amount, time: least / divisor, is_clear_of_floor: least > 10.0 * floor_ms };
        let host_costs = HOST_COSTS.map(|(column, _)| row.number(column));
        entries.insert(
            position,
            Entry {
                step,
                median: time / divisor,
                host_costs,
                is_per_invocation: divisor != 1.0,
                key: row.key(),
                is_marked: false,
            },
        );
        if entries.len() <= LONGEST_JUDGED_AT_ONCE && stalled(&steps(entries), false)[position] {
            entries[position].is_marked = true;
            self.mark(row);
        }
    }

    /// The keys of the rows that only the whole series shows to be suspect.
    pub fn conclude(&mut self, is_whole_sweep: bool) -> HashSet<RowKey> {
        let largest = self.all.values().flatten().map(|entry| entry.step.amount).fold(f64::MIN, f64::max);
        let mut late = HashSet::new();
        for entries in self.all.values_mut() {
            let complete = is_whole_sweep && entries.last().is_some_and(|last| last.step.amount >= largest);
            for (suspect, entry) in
                stalled(&steps(entries), complete).into_iter().zip(entries).filter(|(_, entry)| !entry.is_marked)
            {
                entry.is_marked = suspect;
                late.extend(suspect.then(|| entry.key.clone()));
            }
        }
        late
    }

    pub fn fits(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.all.iter().filter_map(|(label, entries)| self.fit(label, entries)).collect();
        if lines.len() > MOST_FITS_SHOWN {
            let hidden = lines.split_off(MOST_FITS_SHOWN).len();
            lines.push(format!("… and {hidden} more series"));
        }
        lines
    }

    fn fit(&self, label: &str, entries: &[Entry]) -> Option<String> {
        let sound = || entries.iter().filter(|entry| !entry.is_marked);
        let (intercept, slope) = fit_line(&sound().map(|entry| (entry.step.amount, entry.median)).collect::<Vec<_>>())?;
        let label = if self.all.len() > 1 { format!("{}: ", printable(label)) } else { String::new() };
        let growth = format!("{} × {}", duration(slope), self.name);
        if entries[0].is_per_invocation {
            return Some(format!("{label}time per invocation = {} + {growth}", duration(intercept.max(0.0))));
        }
        let cost = |kind: usize| median(&sound().filter_map(|entry| entry.host_costs[kind]).collect::<Vec<_>>());
        let mut parts: Vec<(f64, &str)> =
            (0..HOST_COSTS.len()).filter_map(|kind| Some((cost(kind)?, HOST_COSTS[kind].1))).collect();
        parts.push((intercept.max(0.0), "fixed device time"));
        parts.sort_by(|a, b| b.0.total_cmp(&a.0));
        let floor = duration(parts.iter().map(|(cost, _)| cost).sum());
        let listing = joined(parts.iter().map(|(cost, name)| format!("{name} {}", duration(*cost))), ", ");
        Some(format!(
            "{label}time = {floor} + {growth}\n    the floor is {listing}; the largest part is {}",
            parts[0].1
        ))
    }
}

fn steps(entries: &[Entry]) -> Vec<Step> {
    entries.iter().map(|entry| entry.step).collect()
}
