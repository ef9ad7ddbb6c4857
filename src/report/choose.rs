//! Picks the charts for one experiment's rows.

use super::charts::{self, Labels, Mark};
use super::svg::{Canvas, tick_label};
use crate::analysis::Goal;
use crate::results::Column;
use crate::results::Row;
use crate::support::text::{duration, joined, readable};
use indexmap::{IndexMap, IndexSet};

const MOST_SERIES: usize = 10;
const MOST_FACETS: usize = 12;
const MOST_BARS: usize = 40;
const MOST_MARKS: usize = 300;
const MOST_CELLS_ACROSS: usize = 48;

/// A column along which the rows vary.
struct Dimension<'a> {
    name: &'a str,
    values: IndexSet<&'a str>,
    is_numeric: bool,
}

impl<'a> Dimension<'a> {
    fn of(name: &'a str, rows: &[&'a Row]) -> Self {
        let mut values: IndexSet<&str> = rows.iter().map(|row| row.text_under(name)).collect();
        let number = |cell: &str| cell.parse::<f64>().ok().filter(|number| number.is_finite());
        let is_numeric = values.iter().all(|cell| number(cell).is_some());
        if is_numeric {
            values.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
        }
        Self { name, values, is_numeric }
    }

    /// Which of at most `most` runs of neighbouring values a row lies in.
    fn bucket(&self, row: &Row, most: usize) -> usize {
        self.values.get_index_of(row.text_under(self.name)).unwrap_or(0) / self.values.len().div_ceil(most)
    }

    fn bucket_labels(&self, most: usize) -> Vec<String> {
        let label = |cell: &&str| cell.parse().ok().filter(|_| self.is_numeric).map_or(cell.to_string(), tick_label);
        self.values.iter().step_by(self.values.len().div_ceil(most)).map(label).collect()
    }
}

fn label(row: &Row, columns: &[&str]) -> String {
    let is_clear_alone = |name: &str| ["device", "unit", "test"].contains(&name);
    joined(
        columns.iter().map(|name| {
            if is_clear_alone(name) { row.text_under(name).into() } else { format!("{name}={}", row.text_under(name)) }
        }),
        " ",
    )
}

fn grouped<'a, K: Eq + std::hash::Hash>(rows: &[&'a Row], key: impl Fn(&Row) -> K) -> IndexMap<K, Vec<&'a Row>> {
    let mut groups = IndexMap::<K, Vec<&Row>>::new();
    rows.iter().for_each(|row| groups.entry(key(row)).or_default().push(row));
    groups
}

fn thinned<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

pub struct Chooser<'a> {
    experiment: &'a str,
    /// The `ok` rows that have the measured column.
    rows: Vec<&'a Row>,
    /// The choices of `[plot]`.
    plot: IndexMap<&'a str, &'a str>,
    goal: Goal,
    /// The axes that vary; of linked values only those that add something.
    axes: Vec<Dimension<'a>>,
}

impl<'a> Chooser<'a> {
    pub fn new(rows: &[&'a Row]) -> Option<Self> {
        let mut rows: Vec<&Row> = rows.iter().copied().filter(|row| row.is_ok()).collect();
        let first = *rows.first()?;
        let choices = first.text(Column::Plot).split(' ').filter_map(|choice| choice.split_once('='));
        let plot: IndexMap<_, _> =
            choices.filter(|(_, column)| rows.iter().any(|row| !row.text_under(column).is_empty())).collect();
        let chosen = plot.get("y").and_then(|y| Goal::named(y, &first.header).ok());
        let goal = chosen.unwrap_or_else(|| Goal::default_for(rows.iter().copied()));
        rows.retain(|row| goal.value(row).is_some());
        let mut axes: Vec<Dimension> = Vec::new();
        for axis in first.axes().map(|(name, _)| Dimension::of(name, &rows)).filter(|axis| axis.values.len() > 1) {
            let linked: Vec<&str> = axes
                .iter()
                .map(|known| known.name)
                .filter(|known| known.split('.').next() == axis.name.split('.').next())
                .collect();
            let kinds = |columns: &[&str]| grouped(&rows, |row| label(row, columns)).len();
            if linked.is_empty() || kinds(&[&linked[..], &[axis.name]].concat()) > kinds(&linked) {
                axes.push(axis);
            }
        }
        (!rows.is_empty()).then_some(Self { experiment: first.text(Column::Experiment), rows, plot, goal, axes })
    }

    fn measured(&self) -> String {
        self.goal.quantity(self.rows[0])
    }

    /// The best of the rows that share one place in a chart.
    fn mark(&self, rows: &[&Row]) -> Option<Mark> {
        let row = rows.iter().min_by(|a, b| self.goal.order(a, b))?;
        let (value, interval) = (self.goal.value(row)?, self.goal.interval(row)?);
        let interval = (interval.low, interval.high);
        let range = if interval.0 < interval.1 {
            format!(" ({} to {})", readable(interval.0), readable(interval.1))
        } else {
            String::new()
        };
        Some(Mark {
            value,
            interval,
            hover: format!(
                "{}: {} {}{range} on {}",
                row.describe(),
                self.measured(),
                readable(value),
                row.text(Column::Device)
            ),
        })
    }

    fn title(&self, part: &str, hidden: &[&str]) -> String {
        let hidden = (!hidden.is_empty()).then(|| format!("the best over {}", hidden.join(", ")));
        joined(
            [self.experiment.to_owned(), part.to_owned()].into_iter().filter(|part| !part.is_empty()).chain(hidden),
            ", ",
        )
    }

    /// Lines along a numeric axis, or else bars; one chart for each facet.
    pub fn main(&self) -> Vec<Canvas> {
        let is_placed = |name: &str| ["x", "series", "facet"].iter().any(|role| self.plot.get(role) == Some(&name));
        let chosen = self.plot.get("x").map(|x| Dimension::of(x, &self.rows));
        let free = self.axes.iter().rev().filter(|axis| !is_placed(axis.name));
        let x =
            chosen.as_ref().or(free.max_by_key(|axis| (axis.is_numeric && axis.values.len() > 2, axis.values.len())));
        let draws_lines = x.is_some_and(|x| x.is_numeric && x.values.len() > 1);
        // With no axis to draw lines along and none chosen, each bar is a whole point.
        let along: Vec<&str> = match x.filter(|_| draws_lines || chosen.is_some()) {
            Some(x) => vec![x.name],
            None => self.axes.iter().map(|axis| axis.name).filter(|name| !is_placed(name)).collect(),
        };
        let devices = Dimension::of("device", &self.rows);
        let role = |role| {
            self.plot
                .get(role)
                .map(|name| (vec![*name], Dimension::of(name, &self.rows).values.len()))
                .unwrap_or((Vec::new(), 1))
        };
        let (mut series, mut facets, mut hidden) = (role("series"), role("facet"), Vec::new());
        // A column that `[plot]` names may stand for an axis, which then needs no place of its own.
        let placed: Vec<&str> = [&along[..], &series.0, &facets.0].concat();
        let places = grouped(&self.rows, |row| label(row, &placed));
        let adds_something = |axis: &&Dimension| {
            places
                .values()
                .any(|rows| rows.iter().any(|row| row.text_under(axis.name) != rows[0].text_under(axis.name)))
        };
        for axis in [&devices].into_iter().chain(&self.axes).filter(adds_something) {
            let (count, most_series) = (axis.values.len(), if draws_lines { MOST_SERIES } else { 4 });
            let is_series = series.1 * count <= most_series
                && !self.plot.contains_key("series")
                && !(draws_lines && axis.name == "device" && self.axes.len() > 1);
            match if is_series {
                Some(&mut series)
            } else {
                Some(&mut facets).filter(|facets| {
                    (facets.1 * count <= MOST_FACETS && !self.plot.contains_key("series")) || axis.name == "device"
                })
            } {
                Some((names, product)) => {
                    names.push(axis.name);
                    *product *= count;
                }
                None => hidden.push(axis.name),
            }
        }
        let names: Vec<String> =
            grouped(&self.rows, |row| label(row, &series.0)).into_keys().take(2 * MOST_SERIES).collect();
        let chart = |(facet, rows): (String, Vec<&Row>)| {
            let (title, measured) = (self.title(&facet, &hidden), self.measured());
            let labels = Labels { title: &title, x: x.map_or("", |x| x.name), y: &measured };
            match x.filter(|_| draws_lines) {
                Some(x) => self.lines(&labels, x, &names, &grouped(&rows, |row| label(row, &series.0))),
                None => self.bars(&labels, &along, &names, &series.0, &rows),
            }
        };
        grouped(&self.rows, |row| label(row, &facets.0)).into_iter().take(2 * MOST_FACETS).map(chart).collect()
    }

    fn lines(&self, labels: &Labels, x: &Dimension, names: &[String], series: &IndexMap<String, Vec<&Row>>) -> Canvas {
        let marks = |name: &String| {
            let mut places = grouped(series.get(name).map_or(&[], Vec::as_slice), |row| x.bucket(row, MOST_MARKS));
            places.sort_keys();
            let place = |rows: &Vec<&Row>| {
                rows.iter().min_by(|a, b| self.goal.order(a, b))?.number_under(x.name).zip(self.mark(rows))
            };
            (name.clone(), places.values().filter_map(place).collect::<Vec<_>>())
        };
        let all: Vec<_> = names.iter().map(marks).collect();
        if all.iter().all(|(_, marks)| marks.is_empty()) {
            Canvas::new(labels.title, &[], 0.0, 0.0)
        } else {
            charts::lines(labels, &all)
        }
    }

    fn bars(&self, labels: &Labels, along: &[&str], names: &[String], series: &[&str], rows: &[&Row]) -> Canvas {
        let mut places = grouped(rows, |row| joined(along.iter().map(|name| row.text_under(name)), " · "));
        let mut title = labels.title.to_owned();
        if places.len() > MOST_BARS {
            let best = |rows: &Vec<&Row>| rows.iter().filter_map(|row| self.goal.cost(row)).fold(f64::MAX, f64::min);
            places.sort_by(|_, a, _, b| best(a).total_cmp(&best(b)));
            title += &format!(", the best {MOST_BARS} of {}", places.len());
        }
        let group = |(place, rows): (String, Vec<&Row>)| {
            let by_name = grouped(&rows, |row| label(row, series));
            (place, names.iter().map(|name| self.mark(by_name.get(name)?)).collect())
        };
        let unit = format!("{}, by {}", labels.y, along.join(" · "));
        charts::bars(
            &Labels { title: &title, y: unit.trim_end_matches(", by "), ..*labels },
            names,
            &places.into_iter().take(MOST_BARS).map(group).collect::<Vec<_>>(),
            false,
        )
    }

    /// The charts that follow the main one, for each device.
    pub fn others(&self) -> Vec<Canvas> {
        let devices = grouped(&self.rows, |row| row.text(Column::Device).to_owned());
        let kinds = [Self::heat_map, Self::roofline, Self::breakdown];
        kinds
            .into_iter()
            .flat_map(|draw| {
                devices.iter().take(MOST_FACETS).filter_map(move |(device, rows)| draw(self, device, rows))
            })
            .collect()
    }

    fn heat_map(&self, device: &str, rows: &[&Row]) -> Option<Canvas> {
        let mut axes: Vec<&Dimension> = self.axes.iter().collect();
        axes.sort_by_key(|axis| std::cmp::Reverse(axis.values.len()));
        let [x, y, rest @ ..] = axes.as_slice() else { return None };
        let places = grouped(rows, |row| (x.bucket(row, MOST_CELLS_ACROSS), y.bucket(row, MOST_CELLS_ACROSS)));
        let (xs, ys) = (x.bucket_labels(MOST_CELLS_ACROSS), y.bucket_labels(MOST_CELLS_ACROSS));
        let cells: Vec<Vec<_>> = (0..ys.len())
            .map(|row| (0..xs.len()).map(|column| self.mark(places.get(&(column, row))?)).collect())
            .collect();
        let best_of = if rest.is_empty() { "" } else { "best " };
        Some(charts::heat_map(
            &Labels { title: &format!("{best_of}{} on {device}", self.measured()), x: x.name, y: y.name },
            &xs,
            &ys,
            &cells,
        ))
    }

    fn roofline(&self, device: &str, rows: &[&Row]) -> Option<Canvas> {
        let positive = |row: &Row, column| row.number(column).filter(|number| *number > 0.0);
        let place = |row: &&Row| {
            let value = positive(row, Column::CountedFlops).or(positive(row, Column::Flops))?
                / row.number(Column::TimeMs)?
                / 1e6;
            let hover = format!(
                "{}: {} GFLOPS, {}-bound at {}% of its roof",
                row.describe(),
                readable(value),
                row.text(Column::Bound),
                row.text(Column::RoofPct)
            );
            let roof = positive(row, Column::RoofGflops).zip(positive(row, Column::RoofGbPerS))?;
            Some((roof, (positive(row, Column::Intensity)?, Mark { value, interval: (value, value), hover })))
        };
        let (mut roofs, marks): (Vec<_>, Vec<_>) = thinned(rows, MOST_MARKS).filter_map(place).unzip();
        roofs.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        roofs.dedup();
        roofs.truncate(4);
        (!marks.is_empty()).then(|| charts::roofline(&format!("roofline of {device}"), &roofs, &marks))
    }

    fn breakdown(&self, device: &str, rows: &[&Row]) -> Option<Canvas> {
        const SHOWN: usize = 24;
        let parts = [
            (Column::UploadMs, "upload"),
            (Column::TimeMs, "device"),
            (Column::OverheadMs, "submission and wait"),
            (Column::DownloadMs, "download"),
        ];
        let parts: Vec<_> =
            parts.into_iter().filter(|(column, _)| rows.iter().any(|row| row.number(*column).is_some())).collect();
        // Under `groups = "auto"` the runner chose the device time, so its share says nothing.
        if parts.len() < 2 || rows[0].is_sized_automatically() {
            return None;
        }
        let group = |row: &&Row| {
            let mark = |(column, name): &(Column, &str)| {
                let value = row.number(*column)?;
                Some(Mark {
                    value,
                    interval: (value, value),
                    hover: format!("{}: {name} {}", row.describe(), duration(value)),
                })
            };
            (joined(self.axes.iter().map(|axis| row.text_under(axis.name)), " · "), parts.iter().map(mark).collect())
        };
        let some =
            if rows.len() > SHOWN { format!(", one point in {}", rows.len().div_ceil(SHOWN)) } else { String::new() };
        let title = format!("where the time goes on {device}{some}");
        let legend: Vec<String> = parts.iter().map(|(_, name)| name.to_string()).collect();
        let unit = format!("ms, by {}", joined(self.axes.iter().map(|axis| axis.name), " · "));
        Some(charts::bars(
            &Labels { title: &title, x: "", y: unit.trim_end_matches(", by ") },
            &legend,
            &thinned(rows, SHOWN).map(group).collect::<Vec<_>>(),
            true,
        ))
    }
}
