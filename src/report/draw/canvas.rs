//! One chart's SVG elements: its title, legend, axes and shapes. All text goes through [`escape`].

use super::labels::{short_number, shortened, text_width};
use super::scale::Scale;
use crate::report::markup::escape;

// Lengths are in pixels.
/// Two fit side by side on a laptop's screen,
pub const NARROW: f64 = 640.0;
/// and one of these.
pub const WIDE: f64 = 2.0 * NARROW;
pub const PLOT_HEIGHT: f64 = 280.0;
/// Room for the figures and the title of a numeric y axis.
pub const Y_AXIS_WIDTH: f64 = 70.0;
/// Room for the figures and the title of the x axis.
const X_AXIS_HEIGHT: f64 = 46.0;
/// Left of the title and the legend.
const LEFT_MARGIN: f64 = 8.0;
/// Room for half of the last figure on the x axis.
const RIGHT_MARGIN: f64 = 28.0;
const TITLE_HEIGHT: f64 = 20.0;
const LINE_HEIGHT: f64 = 17.0;
/// From the middle of a line of text down to its baseline.
pub const BASELINE_DROP: f64 = 4.0;
/// Between the plot and the labels on its left.
const SIDE_LABEL_GAP: f64 = 6.0;
const SWATCH_SIZE: f64 = 11.0;
/// What an entry of the legend needs besides its name: the swatch, and a gap on either side of the name.
const LEGEND_ENTRY_PADDING: f64 = 28.0;

// So many characters fit across the chart, under the plot, and up its side.
const LONGEST_LINE: usize = 88;
const LONGEST_X_TITLE: usize = 80;
const LONGEST_Y_TITLE: usize = 40;

const CHARTS_ACROSS: usize = 2;
const GRID_STYLE: &str = r##"stroke="#e4e4e4""##;
const DASHED_STYLE: &str = r##"stroke="#222" stroke-dasharray="5 4""##;
const COLORS: [&str; 10] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4e9c", "#7f7f7f", "#8c564b", "#222222"];

/// The colour of the legend's entry at `position`.
pub fn color(position: usize) -> &'static str {
    COLORS[position % COLORS.len()]
}

/// Pixels from the chart's top left corner.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub x: f64,
    pub y: f64,
}

/// A box, by its top left corner and its size.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// Which part of a text stands at its position.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// The scales of a plot whose two axes are numeric.
pub struct Scales {
    pub x: Scale,
    pub y: Scale,
}

/// What stands around a plot.
#[derive(Clone)]
pub struct Frame {
    pub title: String,
    pub legend: Vec<String>,
    pub roof: Option<RoofLine>,
    pub width: f64,
}

/// The device's ceiling. It is named in the legend, where the name covers nothing.
#[derive(Clone)]
pub struct RoofLine {
    pub value: f64,
    pub label: String,
}

impl Frame {
    pub fn titled(title: &str) -> Self {
        Self { title: title.into(), legend: Vec::new(), roof: None, width: NARROW }
    }
}

/// A chart, as far as it has been drawn.
pub struct Canvas {
    elements: String,
    width: f64,
    /// Where the values go, inside the title, the legend and the axes.
    pub plot: Rectangle,
}

impl Canvas {
    /// Lays out a title and a legend above a plot of `plot_height`, with `left` free for its labels.
    pub fn new(frame: &Frame, left: f64, plot_height: f64) -> Self {
        let Frame { title, width, .. } = frame;
        let elements = format!(
            r#"<text x="{LEFT_MARGIN}" y="18" font-weight="bold">{}<title>{}</title></text>"#,
            escape(&shortened(title, LONGEST_LINE * (width / NARROW) as usize)),
            escape(title)
        );
        let plot = Rectangle { x: left, y: 0.0, width: width - RIGHT_MARGIN - left, height: plot_height };
        let mut canvas = Self { elements, width: *width, plot };
        canvas.plot.y = canvas.legend(frame);
        canvas
    }

    /// Wraps the names that are not empty over as many lines as they need. Returns where the plot may start.
    fn legend(&mut self, frame: &Frame) -> f64 {
        let mut x = LEFT_MARGIN;
        let mut y = TITLE_HEIGHT + LINE_HEIGHT;
        for (position, name) in frame.legend.iter().chain(frame.roof.iter().map(|roof| &roof.label)).enumerate() {
            if name.is_empty() {
                continue;
            }
            let name = shortened(name, LONGEST_LINE);
            let width = LEGEND_ENTRY_PADDING + text_width(name.chars().count());
            if x + width > self.width && x > LEFT_MARGIN {
                x = LEFT_MARGIN;
                y += LINE_HEIGHT;
            }
            if position < frame.legend.len() {
                let swatch = Rectangle { x, y: y - 10.0, width: SWATCH_SIZE, height: SWATCH_SIZE };
                self.rectangle(swatch, color(position), &name);
            } else {
                self.polyline(&[x, x + SWATCH_SIZE + 2.0].map(|x| Position { x, y: y - BASELINE_DROP }), DASHED_STYLE);
            }
            self.text(Position { x: x + SWATCH_SIZE + 4.0, y }, Anchor::Start, &name);
            x += width;
        }
        let is_empty = x == LEFT_MARGIN;
        if is_empty { y } else { y + 16.0 }
    }

    /// A line up the plot, at a share of its width.
    pub fn dashed_upright(&mut self, share: f64) {
        self.polyline(&[self.plot.y, self.bottom()].map(|y| Position { x: self.x(share), y }), DASHED_STYLE);
    }

    /// A line across the plot, at a share of its height.
    pub fn dashed_level(&mut self, share: f64) {
        self.polyline(&[self.x(0.0), self.x(1.0)].map(|x| Position { x, y: self.y(share) }), DASHED_STYLE);
    }

    fn height(&self) -> f64 {
        self.bottom() + X_AXIS_HEIGHT
    }

    /// The plot's lower edge.
    pub fn bottom(&self) -> f64 {
        self.y(0.0)
    }

    /// From the plot's left edge at 0 to its right edge at 1.
    pub fn x(&self, share: f64) -> f64 {
        self.plot.x + share * self.plot.width
    }

    /// From the plot's lower edge at 0 to its upper edge at 1.
    fn y(&self, share: f64) -> f64 {
        self.plot.y + (1.0 - share) * self.plot.height
    }

    /// Where a pair of values lies.
    pub fn position(&self, scales: &Scales, x: f64, y: f64) -> Position {
        Position { x: self.x(scales.x.share(x)), y: self.y(scales.y.share(y)) }
    }

    pub fn text(&mut self, Position { x, y }: Position, anchor: Anchor, text: &str) {
        self.elements += &format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escape(text));
    }

    /// Text left of the plot, with its baseline at `y`.
    pub fn side_label(&mut self, y: f64, text: &str) {
        self.text(Position { x: self.plot.x - SIDE_LABEL_GAP, y }, Anchor::End, text);
    }

    pub fn rectangle(&mut self, Rectangle { x, y, width, height }: Rectangle, fill: &str, hover: &str) {
        let attributes = format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}""#);
        self.elements += &format!("<rect {attributes}><title>{}</title></rect>", escape(hover));
    }

    pub fn dot(&mut self, Position { x, y }: Position, fill: &str, hover: &str) {
        let attributes = format!(r#"cx="{x:.1}" cy="{y:.1}" r="3" fill="{fill}""#);
        self.elements += &format!("<circle {attributes}><title>{}</title></circle>", escape(hover));
    }

    /// `style` is SVG attributes, from this program alone.
    pub fn polyline(&mut self, corners: &[Position], style: &str) {
        let corners: Vec<String> = corners.iter().map(|Position { x, y }| format!("{x:.1},{y:.1}")).collect();
        self.elements += &format!(r#"<polyline points="{}" {style}/>"#, corners.join(" "));
    }

    pub fn x_axis(&mut self, scale: &Scale, title: &str) {
        for tick in &scale.ticks {
            let x = self.x(scale.share(*tick));
            self.polyline(&[Position { x, y: self.bottom() }, Position { x, y: self.plot.y }], GRID_STYLE);
            self.text(Position { x, y: self.bottom() + LINE_HEIGHT }, Anchor::Middle, &short_number(*tick));
        }
        self.x_title(title);
    }

    pub fn x_title(&mut self, title: &str) {
        let position = Position { x: self.x(0.5), y: self.bottom() + 2.2 * LINE_HEIGHT };
        self.text(position, Anchor::Middle, &shortened(title, LONGEST_X_TITLE));
    }

    pub fn y_axis(&mut self, scale: &Scale, title: &str) {
        for tick in &scale.ticks {
            let y = self.y(scale.share(*tick));
            self.polyline(&[Position { x: self.x(0.0), y }, Position { x: self.x(1.0), y }], GRID_STYLE);
            self.side_label(y + BASELINE_DROP, &short_number(*tick));
        }
        self.y_title(title);
    }

    pub fn y_title(&mut self, title: &str) {
        self.elements += &format!(
            r#"<text transform="translate(14 {:.1}) rotate(-90)" text-anchor="middle">{}</text>"#,
            self.y(0.5),
            escape(&shortened(title, LONGEST_Y_TITLE))
        );
    }
}

/// One image of charts, in rows.
pub fn svg(charts: &[Canvas]) -> String {
    let mut body = String::from(r#"<rect width="100%" height="100%" fill="white"/>"#);
    let mut height = 0.0;
    let each_width = charts.iter().map(|chart| chart.width).fold(0.0, f64::max);
    for row in charts.chunks(CHARTS_ACROSS) {
        for (column, chart) in row.iter().enumerate() {
            let left = column as f64 * each_width;
            body += &format!(r#"<g transform="translate({left} {height:.0})">{}</g>"#, chart.elements);
        }
        height += row.iter().map(Canvas::height).fold(0.0, f64::max);
    }
    let width = each_width * charts.len().min(CHARTS_ACROSS) as f64;
    let size = format!(r#"width="{width}" height="{height:.0}" viewBox="0 0 {width} {height:.0}""#);
    let font = r##"font-family="sans-serif" font-size="12" fill="#222""##;
    format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{body}</svg>"#)
}
