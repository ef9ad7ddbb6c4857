//! Points under the roofs of a device, on logarithmic scales.

use super::canvas::{Canvas, Frame, PLOT_HEIGHT, Scales, Y_AXIS_WIDTH, color};
use super::mark::PlacedMark;
use super::scale::{Scale, Spacing};
use crate::report::units::{Unit, with_unit};
use crate::results::Column;

/// The x axis reaches this far to either side of a ridge, so that both parts of a roof show.
const RIDGE_MARGINS: [f64; 2] = [0.5, 2.0];

/// The roofs that a device's points were held against, and those points.
pub struct Roofline {
    pub title: String,
    pub roofs: Vec<Roof>,
    /// Each is GFLOPS at an intensity.
    pub marks: Vec<PlacedMark>,
}

/// The most that a device can compute, and the most that it can move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roof {
    pub gflops: f64,
    pub gb_per_s: f64,
}

impl Roof {
    /// The intensity at which the sloping line meets the flat one.
    fn ridge(self) -> f64 {
        self.gflops / self.gb_per_s
    }

    fn gflops_at(self, intensity: f64) -> f64 {
        self.gflops.min(intensity * self.gb_per_s)
    }

    fn name(&self) -> String {
        format!("{}, {}", with_unit(self.gflops, Column::Gflops), with_unit(self.gb_per_s, Column::GbPerS))
    }
}

impl Roofline {
    pub fn draw(&self) -> Canvas {
        let unit = Unit::suiting(Column::Gflops.unit(), self.roofs.iter().map(|roof| roof.gflops).fold(0.0, f64::max));
        let scales = self.scales(&unit);
        let legend: Vec<String> = self.roofs.iter().map(Roof::name).collect();
        let mut canvas = Canvas::new(&Frame { legend, ..Frame::titled(&self.title) }, Y_AXIS_WIDTH, PLOT_HEIGHT);
        canvas.x_axis(&scales.x, "FLOP per byte");
        canvas.y_axis(&scales.y, &unit.name);
        for (position, roof) in self.roofs.iter().enumerate() {
            let intensities = [scales.x.ends.low, roof.ridge(), scales.x.ends.high];
            let corners = intensities
                .map(|intensity| canvas.position(&scales, intensity, roof.gflops_at(intensity) * unit.factor));
            canvas.polyline(&corners, &format!(r#"fill="none" stroke="{}" stroke-width="2""#, color(position)));
        }
        for PlacedMark { x, mark } in &self.marks {
            canvas.dot(canvas.position(&scales, *x, mark.value * unit.factor), "#222", &mark.hover);
        }
        canvas
    }

    /// Wide enough for every mark and for the whole of every roof.
    fn scales(&self, unit: &Unit) -> Scales {
        let mut intensities: Vec<f64> = self.marks.iter().map(|placed| placed.x).collect();
        for roof in &self.roofs {
            intensities.extend(RIDGE_MARGINS.map(|margin| margin * roof.ridge()));
        }
        let x = Scale::spanning(&intensities, Spacing::Logarithmic);

        let mut heights: Vec<f64> = self.marks.iter().map(|placed| placed.mark.value).collect();
        for roof in &self.roofs {
            heights.extend([roof.gflops, x.ends.low * roof.gb_per_s]);
        }
        let heights: Vec<f64> = heights.iter().map(|gflops| gflops * unit.factor).collect();
        Scales { x, y: Scale::spanning(&heights, Spacing::Logarithmic) }
    }
}
