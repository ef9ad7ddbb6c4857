//! Lines along a numeric axis, each in the band of its intervals.

use super::canvas::{Canvas, Frame, PLOT_HEIGHT, Scales, Y_AXIS_WIDTH, color};
use super::mark::PlacedMark;
use super::scale::{Scale, Spacing};

/// A line for each series.
pub struct LineChart {
    /// Its legend names the series.
    pub frame: Frame,
    pub x_title: String,
    pub y_title: String,
    pub series: Vec<Series>,
}

/// One line, with its marks in the order of x.
pub struct Series {
    pub marks: Vec<PlacedMark>,
}

impl LineChart {
    pub fn draw(&self) -> Canvas {
        let marks: Vec<&PlacedMark> = self.series.iter().flat_map(|series| &series.marks).collect();
        if marks.is_empty() {
            return Canvas::new(&Frame::titled(&self.frame.title), 0.0, 0.0);
        }
        let mut xs: Vec<f64> = marks.iter().map(|placed| placed.x).collect();
        xs.sort_by(f64::total_cmp);
        xs.dedup();
        let mut values: Vec<f64> = marks.iter().map(|placed| placed.mark.value).collect();
        let spacing = Spacing::FromZero.or_logarithmic_for(&values);
        values.extend(self.frame.roof.iter().map(|roof| roof.value));
        let scales = Scales { x: Scale::along(&xs), y: Scale::spanning(&values, spacing) };

        let mut canvas = Canvas::new(&self.frame, Y_AXIS_WIDTH, PLOT_HEIGHT);
        canvas.x_axis(&scales.x, &self.x_title);
        canvas.y_axis(&scales.y, &spacing.title(&self.y_title));
        if let Some(roof) = &self.frame.roof {
            canvas.dashed_level(scales.y.share(roof.value));
        }
        for (position, series) in self.series.iter().enumerate() {
            series.draw(&mut canvas, &scales, color(position));
        }
        canvas
    }
}

impl Series {
    fn draw(&self, canvas: &mut Canvas, scales: &Scales, color: &str) {
        let mut line = Vec::new();
        // The band's outline runs out along the low ends, and back along the high ones.
        let mut band = Vec::new();
        for PlacedMark { x, mark } in &self.marks {
            line.push(canvas.position(scales, *x, mark.value));
            band.push(canvas.position(scales, *x, mark.interval.low));
        }
        for PlacedMark { x, mark } in self.marks.iter().rev() {
            band.push(canvas.position(scales, *x, mark.interval.high));
        }
        canvas.polyline(&band, &format!(r#"class="band" fill="{color}" opacity="0.18""#));
        canvas.polyline(&line, &format!(r#"fill="none" stroke="{color}" stroke-width="1.6""#));
        for (position, placed) in line.into_iter().zip(&self.marks) {
            canvas.dot(position, color, &placed.mark.hover);
        }
    }
}
