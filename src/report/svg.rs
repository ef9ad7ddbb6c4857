//! Drawing: scales, axes and legends. All text goes through [`escape`].

use crate::support::text::{printable, readable};
use std::fmt::Write;

pub const WIDTH: f64 = 640.0;
const LINE: f64 = 17.0;
/// About the width of a character at the charts' font size.
pub const CHARACTER: f64 = 7.0;
const COLORS: [&str; 10] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4e9c", "#7f7f7f", "#8c564b", "#222222"];

pub fn color(position: usize) -> &'static str {
    COLORS[position % COLORS.len()]
}

pub fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() > most { text.chars().take(most - 1).chain(['…']).collect() } else { text.into() }
}

/// Short enough for an axis.
pub fn tick_label(value: f64) -> String {
    let is_binary = value >= 1024.0 && value.log2().fract() == 0.0;
    let units = if is_binary {
        [(1073741824.0, "Gi"), (1048576.0, "Mi"), (1024.0, "Ki")]
    } else {
        [(1e9, "G"), (1e6, "M"), (1e3, "k")]
    };
    match units.into_iter().find(|(scale, _)| value.abs() >= *scale) {
        Some((scale, unit)) => format!("{}{unit}", readable(value / scale)),
        None if value != 0.0 && value.abs() < 1e-3 => format!("{value:.1e}").replace(".0e", "e"),
        None => readable(value),
    }
}

#[derive(Clone, Debug)]
pub struct Scale {
    low: f64,
    high: f64,
    is_log: bool,
    pub ticks: Vec<f64>,
}

impl Scale {
    /// Spans `values` out to round numbers. A linear scale of measurements starts at zero.
    pub fn spanning(values: impl Iterator<Item = f64>, is_log: bool, from_zero: bool) -> Self {
        let (low, high) = values
            .filter(|value| !is_log || *value > 0.0)
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low > high { (1.0, 10.0) } else { (low, high) };
        if is_log {
            let (first, last) =
                (low.log10().floor() as i32, (high.log10().ceil() as i32).max(low.log10().floor() as i32 + 1));
            let ticks =
                (first..=last).step_by(((last - first) as usize).div_ceil(8)).map(|power| 10f64.powi(power)).collect();
            return Self { low: 10f64.powi(first), high: 10f64.powi(last), is_log, ticks };
        }
        let (low, high) = if from_zero { (low.min(0.0), high.max(0.0)) } else { (low, high) };
        let rough = (if high > low { high - low } else { high.abs().max(1.0) }) / 6.0;
        let decade = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|times| times * decade)
            .find(|step| *step >= rough)
            .unwrap_or(10.0 * decade);
        let first = (low / step).floor();
        let steps = ((high / step).ceil() - first).clamp(1.0, 20.0);
        Self {
            low: first * step,
            high: (first + steps) * step,
            is_log,
            ticks: (0..=steps as u32).map(|tick| (first + f64::from(tick)) * step).collect(),
        }
    }

    /// A scale for an axis's sorted values: logarithmic if they grow by factors, and then ticked at the values.
    pub fn along(values: &[f64]) -> Self {
        let (first, last) = (values[0], values[values.len() - 1]);
        let widest_gap = |map: fn(f64) -> f64| {
            values.windows(2).map(|pair| map(pair[1]) - map(pair[0])).fold(0.0, f64::max) / (map(last) - map(first))
        };
        let is_geometric = first > 0.0 && last >= 4.0 * first && widest_gap(f64::ln) < widest_gap(|value| value);
        if !is_geometric {
            return Self::spanning(values.iter().copied(), false, false);
        }
        // Labels need a thirteenth of the axis each.
        let mut ticks = values.to_vec();
        ticks.dedup_by(|next, kept| (*next / *kept).ln() < (last / first).ln() / 13.0);
        Self { low: first, high: last, is_log: true, ticks }
    }

    pub fn bounds(&self) -> (f64, f64) {
        (self.low, self.high)
    }

    /// From 0 at the low end to 1 at the high end.
    pub fn share(&self, value: f64) -> f64 {
        let map = |value: f64| if self.is_log { value.max(f64::MIN_POSITIVE).ln() } else { value };
        ((map(value) - map(self.low)) / (map(self.high) - map(self.low))).clamp(0.0, 1.0)
    }
}

pub struct Canvas {
    pub body: String,
    pub height: f64,
    pub left: f64,
    pub top: f64,
    plot_height: f64,
}

impl Canvas {
    /// Lays out a title and a legend above a plot of `plot_height`, with `left` free for its labels.
    pub fn new(title: &str, legend: &[String], left: f64, plot_height: f64) -> Self {
        let mut canvas = Self { body: String::new(), height: 0.0, left, top: 0.0, plot_height };
        let _ = write!(
            canvas.body,
            r#"<text x="8" y="18" font-weight="bold">{}<title>{}</title></text>"#,
            escape(&shortened(title, 88)),
            escape(title)
        );
        let (mut x, mut y) = (8.0, 20.0 + LINE);
        for (position, name) in legend.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let name = shortened(name, 88);
            let width = 28.0 + CHARACTER * name.chars().count() as f64;
            if x + width > WIDTH && x > 8.0 {
                (x, y) = (8.0, y + LINE);
            }
            canvas.rect([x, y - 10.0, 11.0, 11.0], color(position), &name);
            canvas.text(x + 15.0, y, "start", &name);
            x += width;
        }
        canvas.top = if x > 8.0 { y + 16.0 } else { y };
        canvas.height = canvas.top + plot_height + 46.0;
        canvas
    }

    pub fn x(&self, share: f64) -> f64 {
        self.left + share * (WIDTH - 28.0 - self.left)
    }

    pub fn y(&self, share: f64) -> f64 {
        self.top + (1.0 - share) * self.plot_height
    }

    pub fn text(&mut self, x: f64, y: f64, anchor: &str, text: &str) {
        let _ = write!(self.body, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escape(text));
    }

    pub fn rect(&mut self, [x, y, width, height]: [f64; 4], fill: &str, hover: &str) {
        let _ = write!(
            self.body,
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}"><title>{}</title></rect>"#,
            escape(hover)
        );
    }

    pub fn dot(&mut self, (x, y): (f64, f64), fill: &str, hover: &str) {
        let _ = write!(
            self.body,
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="{fill}"><title>{}</title></circle>"#,
            escape(hover)
        );
    }

    /// `style` is SVG attributes, from this program alone.
    pub fn path(&mut self, points: impl IntoIterator<Item = (f64, f64)>, style: &str) {
        let points: String = points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        let _ = write!(self.body, r#"<polyline points="{}" {style}/>"#, points.trim_end());
    }

    pub fn x_axis(&mut self, scale: &Scale, label: &str) {
        for tick in &scale.ticks {
            let x = self.x(scale.share(*tick));
            self.path([(x, self.y(0.0)), (x, self.y(1.0))], r##"stroke="#e4e4e4""##);
            self.text(x, self.y(0.0) + LINE, "middle", &tick_label(*tick));
        }
        self.x_label(label);
    }

    pub fn x_label(&mut self, label: &str) {
        self.text(self.x(0.5), self.y(0.0) + 2.2 * LINE, "middle", &shortened(label, 80));
    }

    pub fn y_axis(&mut self, scale: &Scale, label: &str) {
        for tick in &scale.ticks {
            let y = self.y(scale.share(*tick));
            self.path([(self.x(0.0), y), (self.x(1.0), y)], r##"stroke="#e4e4e4""##);
            self.text(self.left - 6.0, y + 4.0, "end", &tick_label(*tick));
        }
        self.y_label(label);
    }

    pub fn y_label(&mut self, label: &str) {
        let _ = write!(
            self.body,
            r#"<text transform="translate(14 {:.1}) rotate(-90)" text-anchor="middle">{}</text>"#,
            self.y(0.5),
            escape(&shortened(label, 40))
        );
    }
}

/// One image of charts, two to a row.
pub fn document(charts: &[Canvas]) -> String {
    let (mut body, mut top) = (String::new(), 0.0);
    for row in charts.chunks(2) {
        for (column, chart) in row.iter().enumerate() {
            let _ = write!(body, r#"<g transform="translate({} {top:.0})">{}</g>"#, column as f64 * WIDTH, chart.body);
        }
        top += row.iter().map(|chart| chart.height).fold(0.0, f64::max);
    }
    let width = WIDTH * charts.len().min(2) as f64;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top:.0}" viewBox="0 0 {width} {top:.0}" font-family="sans-serif" font-size="12" fill="#222"><rect width="100%" height="100%" fill="white"/>{body}</svg>"##
    )
}
