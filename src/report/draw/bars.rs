//! Horizontal bars, in labelled groups.

use super::canvas::{Anchor, Canvas, Frame, Position, Rectangle, color};
use super::labels::{LONGEST_SIDE_LABEL, shortened, widest_label};
use super::mark::Mark;
use super::scale::{Scale, Spacing};
use crate::report::units::Unit;

/// From the top of one bar to the top of the next in its group, in pixels.
const BAR_PITCH: f64 = 16.0;
const BAR_HEIGHT: f64 = 14.0;
const GROUP_GAP: f64 = 6.0;
/// Right of the plot, where no line crosses a bar's figure.
const FIGURE_ROOM: f64 = 70.0;
/// On a logarithmic scale, keeps the shortest bar from having no length.
const SHORTEST_SHARE: f64 = 0.9;

/// A group of bars for each label.
pub struct BarChart {
    pub frame: Frame,
    pub x_title: String,
    /// That of the values.
    pub unit: Unit,
    pub groups: Vec<BarGroup>,
    pub layout: BarLayout,
}

/// The bars beside one label.
pub struct BarGroup {
    pub label: String,
    /// One for each name of the legend.
    pub marks: Vec<Option<Mark>>,
}

/// How the bars of a group stand to each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BarLayout {
    /// One under another, each with its interval.
    SideBySide,
    /// End to end, as parts of a total.
    Stacked,
}

impl BarChart {
    pub fn draw(&self) -> Canvas {
        let lengths = self.lengths();
        let spacing = match self.layout {
            BarLayout::SideBySide => Spacing::FromZero.or_logarithmic_for(&lengths),
            BarLayout::Stacked => Spacing::FromZero,
        };
        let mut reach: Vec<f64> = lengths.iter().flat_map(|length| [*length, length * SHORTEST_SHARE]).collect();
        reach.extend(self.frame.roof.iter().map(|roof| roof.value));
        let scale = Scale::spanning(&reach, spacing);

        let group_pitch = self.group_pitch();
        let left = widest_label(self.groups.iter().map(|group| &group.label));
        let mut canvas = Canvas::new(&self.frame, left, group_pitch * self.groups.len() as f64);
        canvas.plot.width -= FIGURE_ROOM;
        canvas.x_axis(&scale, &spacing.title(&self.x_title));
        if let Some(roof) = &self.frame.roof {
            canvas.dashed_upright(scale.share(roof.value));
        }
        for (position, group) in self.groups.iter().enumerate() {
            let top = canvas.plot.y + group_pitch * position as f64 + GROUP_GAP / 2.0;
            canvas.side_label(top + group_pitch / 2.0 + 1.0, &shortened(&group.label, LONGEST_SIDE_LABEL));
            match self.layout {
                BarLayout::SideBySide => group.draw_side_by_side(&mut canvas, &scale, top, &self.unit),
                BarLayout::Stacked => group.draw_stacked(&mut canvas, &scale, top, &self.unit),
            }
        }
        canvas
    }

    /// The value at the end of each bar, or of each stack.
    fn lengths(&self) -> Vec<f64> {
        let mut lengths = Vec::new();
        for group in &self.groups {
            let values = group.marks.iter().flatten().map(|mark| mark.value);
            match self.layout {
                BarLayout::SideBySide => lengths.extend(values),
                BarLayout::Stacked => lengths.push(values.sum()),
            }
        }
        lengths
    }

    fn group_pitch(&self) -> f64 {
        let bars = match self.layout {
            BarLayout::SideBySide => self.frame.legend.len().max(1),
            BarLayout::Stacked => 1,
        };
        GROUP_GAP + BAR_PITCH * bars as f64
    }
}

impl BarGroup {
    fn draw_side_by_side(&self, canvas: &mut Canvas, scale: &Scale, group_top: f64, unit: &Unit) {
        for (position, mark) in self.marks.iter().enumerate() {
            let Some(mark) = mark else { continue };
            let top = group_top + BAR_PITCH * position as f64;
            let start = canvas.x(scale.share(0.0));
            let end = canvas.x(scale.share(mark.value));
            canvas.rectangle(bar(start, end, top), color(position), &mark.hover);

            let middle = top + BAR_HEIGHT / 2.0;
            let low = Position { x: canvas.x(scale.share(mark.interval.low)), y: middle };
            let high = Position { x: canvas.x(scale.share(mark.interval.high)), y: middle };
            canvas.polyline(&[low, high], r#"stroke="black""#);
            draw_figure(canvas, top, &unit.label(mark.value));
        }
    }

    fn draw_stacked(&self, canvas: &mut Canvas, scale: &Scale, top: f64, unit: &Unit) {
        let mut total = 0.0;
        for (position, mark) in self.marks.iter().enumerate() {
            let Some(mark) = mark else { continue };
            let start = canvas.x(scale.share(total));
            total += mark.value;
            let end = canvas.x(scale.share(total));
            canvas.rectangle(bar(start, end, top), color(position), &mark.hover);
        }
        draw_figure(canvas, top, &unit.label(total));
    }
}

/// A negative value's bar ends left of its start.
fn bar(start: f64, end: f64, top: f64) -> Rectangle {
    Rectangle { x: start.min(end), y: top, width: (end - start).abs(), height: BAR_HEIGHT }
}

fn draw_figure(canvas: &mut Canvas, top: f64, figure: &str) {
    canvas.text(Position { x: canvas.x(1.0) + 8.0, y: top + 11.0 }, Anchor::Start, figure);
}
