//! Ratios with their intervals, one under another, on either side of 1.

use super::canvas::{BASELINE_DROP, Canvas, Frame, Position};
use super::labels::{LONGEST_SIDE_LABEL, shortened, widest_label};
use super::mark::Mark;
use super::scale::{Scale, Spacing};

const ROW_PITCH: f64 = 22.0;
/// The scale reaches at least this far, so that noise does not look large.
const LEAST_REACH: [f64; 2] = [0.9, 1.1];

/// A ratio for each label.
pub struct IntervalChart {
    pub frame: Frame,
    pub x_title: String,
    pub ratios: Vec<LabelledRatio>,
}

/// One line of the chart.
pub struct LabelledRatio {
    pub label: String,
    pub mark: Mark,
    pub color: &'static str,
}

impl IntervalChart {
    pub fn draw(&self) -> Canvas {
        let mut reach = LEAST_REACH.to_vec();
        reach.extend(self.ratios.iter().flat_map(|ratio| [ratio.mark.interval.low, ratio.mark.interval.high]));
        let spacing = Spacing::Linear.or_logarithmic_for(&reach);
        let scale = Scale::spanning(&reach, spacing);
        let left = widest_label(self.ratios.iter().map(|ratio| &ratio.label));
        let mut canvas = Canvas::new(&self.frame, left, ROW_PITCH * self.ratios.len() as f64);
        canvas.x_axis(&scale, &spacing.title(&self.x_title));
        canvas.dashed_upright(scale.share(1.0));
        for (position, LabelledRatio { label, mark, color }) in self.ratios.iter().enumerate() {
            let y = canvas.plot.y + ROW_PITCH * (position as f64 + 0.5);
            let [low, middle, high] = [mark.interval.low, mark.value, mark.interval.high]
                .map(|value| Position { x: canvas.x(scale.share(value)), y });
            canvas.side_label(y + BASELINE_DROP, &shortened(label, LONGEST_SIDE_LABEL));
            canvas.polyline(&[low, high], &format!(r#"stroke="{color}" stroke-width="2""#));
            canvas.dot(middle, color, &mark.hover);
        }
        canvas
    }
}
