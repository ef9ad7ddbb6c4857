//! The kinds of chart, each drawn as SVG from plain values. Nothing here knows of rows.

mod bars;
mod canvas;
mod heat_map;
mod intervals;
mod labels;
mod lines;
mod mark;
mod roofline;
mod scale;

pub use bars::{BarChart, BarGroup, BarLayout};
pub use canvas::{Canvas, Frame, NARROW, RoofLine, WIDE, svg};
pub use heat_map::HeatMap;
pub use intervals::{IntervalChart, LabelledRatio};
pub use labels::short_number;
pub use lines::{LineChart, Series};
pub use mark::{Mark, PlacedMark};
pub use roofline::{Roof, Roofline};
