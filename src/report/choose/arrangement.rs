//! Gives each column that varies a role in the main chart.

use super::dataset::Dataset;
use super::dimension::{Dimension, by_label};
use crate::results::Column;

/// There are as many colours.
pub const MOST_LINES: usize = 10;
/// More bars beside one label are hard to tell apart.
const MOST_BARS_IN_GROUP: usize = 4;
/// About two screens of charts.
pub const MOST_FACETS: usize = 12;

/// The role of each column in the main chart.
pub struct Arrangement<'a> {
    pub form: Form<'a>,
    /// Makes a colour for each combination of values.
    pub series: Split<'a>,
    /// Makes a chart for each combination of values.
    pub facets: Split<'a>,
    /// Axes for which there is no room. Each mark is the best over their values.
    pub hidden: Vec<&'a str>,
}

/// The kind of chart, and the columns that run along it.
pub enum Form<'a> {
    Lines { x: Dimension<'a> },
    Bars { headings: Vec<&'a str> },
}

/// Columns that divide the rows into parts.
pub struct Split<'a> {
    pub headings: Vec<&'a str>,
    /// How many combinations their values have.
    parts: usize,
}

impl<'a> Arrangement<'a> {
    /// Follows `[plot]`, and finds a role for each column that it leaves open.
    pub fn of(dataset: &Dataset<'a>) -> Self {
        let mut arrangement = Self {
            form: Form::of(dataset),
            series: Split::by(dataset.plot.series, dataset),
            facets: Split::by(dataset.plot.facet, dataset),
            hidden: Vec::new(),
        };
        // A column that `[plot]` names may stand for an axis, which then needs no place of its own.
        let places = by_label(&dataset.rows, &arrangement.placed_headings());
        let devices = Dimension::of(Column::Device.name(), &dataset.rows);
        for dimension in [&devices].into_iter().chain(&dataset.axes) {
            if places.values().any(|rows| dimension.varies_among(rows)) {
                arrangement.place(dimension, dataset);
            }
        }
        arrangement
    }

    fn placed_headings(&self) -> Vec<&'a str> {
        let mut headings = match &self.form {
            Form::Lines { x } => vec![x.heading],
            Form::Bars { headings } => headings.clone(),
        };
        headings.extend(&self.series.headings);
        headings.extend(&self.facets.headings);
        headings
    }

    fn place(&mut self, dimension: &Dimension<'a>, dataset: &Dataset) {
        // Whoever chose the series wants no other axis to split the chart.
        let may_split = dataset.plot.series.is_none();
        if may_split && self.suits_series(dimension, dataset) {
            self.series.add(dimension);
        } else if dimension.is_device() || (may_split && self.facets.parts_with(dimension) <= MOST_FACETS) {
            // The best over several devices would mean nothing, so they are never hidden.
            self.facets.add(dimension);
        } else {
            self.hidden.push(dimension.heading);
        }
    }

    fn suits_series(&self, dimension: &Dimension, dataset: &Dataset) -> bool {
        match self.form {
            // The colours are kept for the other axes.
            Form::Lines { .. } if dimension.is_device() && dataset.axes.len() > 1 => false,
            Form::Lines { .. } => self.series.parts_with(dimension) <= MOST_LINES,
            Form::Bars { .. } => self.series.parts_with(dimension) <= MOST_BARS_IN_GROUP,
        }
    }
}

impl<'a> Form<'a> {
    /// Lines along a numeric axis, or else bars.
    fn of(dataset: &Dataset<'a>) -> Self {
        if let Some(heading) = dataset.plot.x {
            let x = Dimension::of(heading, &dataset.rows);
            return if can_carry_lines(&x) { Self::Lines { x } } else { Self::Bars { headings: vec![heading] } };
        }
        let free: Vec<&Dimension> = dataset.axes.iter().filter(|axis| !dataset.plot.places(axis.heading)).collect();
        // Reversed, so that the first of equals wins.
        match free.iter().rev().max_by_key(|axis| (shows_a_curve(axis), axis.value_count())) {
            Some(&x) if can_carry_lines(x) => Self::Lines { x: x.clone() },
            // With no axis to draw lines along and none chosen, each bar is a whole point.
            _ => Self::Bars { headings: free.iter().map(|axis| axis.heading).collect() },
        }
    }
}

fn can_carry_lines(x: &Dimension) -> bool {
    x.is_numeric && x.value_count() > 1
}

fn shows_a_curve(x: &Dimension) -> bool {
    x.is_numeric && x.value_count() > 2
}

impl<'a> Split<'a> {
    /// By the column that `[plot]` chose, if it chose one.
    fn by(chosen: Option<&'a str>, dataset: &Dataset<'a>) -> Self {
        let mut split = Self { headings: Vec::new(), parts: 1 };
        if let Some(heading) = chosen {
            split.add(&Dimension::of(heading, &dataset.rows));
        }
        split
    }

    fn parts_with(&self, dimension: &Dimension) -> usize {
        self.parts.saturating_mul(dimension.value_count())
    }

    fn add(&mut self, dimension: &Dimension<'a>) {
        self.parts = self.parts_with(dimension);
        self.headings.push(dimension.heading);
    }
}
