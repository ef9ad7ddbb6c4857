//! A grid of cells over two axes. Darker is higher.

use super::canvas::{Anchor, BASELINE_DROP, Canvas, Frame, PLOT_HEIGHT, Position, Rectangle};
use super::labels::{short_number, shortened, widest_label};
use super::mark::Mark;
use super::scale::{Extent, Scale, Spacing};

// In pixels. A row stays easy to point at, and a few rows do not fill the whole height.
const LEAST_ROW_HEIGHT: f64 = 6.0;
const MOST_ROW_HEIGHT: f64 = 32.0;
/// The room that a label or a cell's figure needs.
const TEXT_HEIGHT: f64 = 14.0;
const FIGURE_WIDTH: f64 = 48.0;
const Y_TITLE_WIDTH: f64 = 18.0;
const CELL_GAP: f64 = 1.0;

// Labels are cut to so many characters, which take about so many pixels.
const LONGEST_ROW_LABEL: usize = 24;
const WIDEST_ROW_LABEL: f64 = 180.0;
const LONGEST_COLUMN_LABEL: usize = 15;
const WIDEST_COLUMN_LABEL: f64 = 110.0;

// The lowest cell still stands out from the page, and a figure is still legible on the highest.
const LIGHTEST_PCT: f64 = 95.0;
const DARKEST_PCT: f64 = 47.0;
/// Keeps equal values from dividing by zero.
const LEAST_SPREAD: f64 = 1e-9;

/// A cell for each pair of a column and a row.
pub struct HeatMap {
    pub title: String,
    pub x_title: String,
    pub y_title: String,
    pub column_labels: Vec<String>,
    pub row_labels: Vec<String>,
    /// By row, and then by column.
    pub cells: Vec<Vec<Option<Mark>>>,
}

/// Spreads the shades between the lowest value and the highest.
struct Shading {
    extent: Extent,
    scale: Scale,
}

impl Shading {
    fn of(values: &[f64]) -> Self {
        let scale = Scale::spanning(values, Spacing::Linear.or_logarithmic_for(values));
        Self { extent: Extent::of(values.iter().copied()), scale }
    }

    fn fill(&self, value: f64) -> String {
        let low = self.scale.share(self.extent.low);
        let high = self.scale.share(self.extent.high);
        let darkness = (self.scale.share(value) - low) / (high - low).max(LEAST_SPREAD);
        format!("hsl(205,75%,{:.0}%)", LIGHTEST_PCT - (LIGHTEST_PCT - DARKEST_PCT) * darkness)
    }
}

impl HeatMap {
    pub fn draw(&self) -> Canvas {
        let values: Vec<f64> = self.cells.iter().flatten().flatten().map(|mark| mark.value).collect();
        let shading = Shading::of(&values);
        let Extent { low, high } = shading.extent;
        let title = format!("{}: {} (light) to {} (dark)", self.title, short_number(low), short_number(high));

        let row_count = self.row_labels.len() as f64;
        let height = (PLOT_HEIGHT / row_count).clamp(LEAST_ROW_HEIGHT, MOST_ROW_HEIGHT);
        let left = Y_TITLE_WIDTH + widest_label(&self.row_labels).min(WIDEST_ROW_LABEL);
        let mut canvas = Canvas::new(&Frame::titled(&title), left, height * row_count);
        let width = canvas.plot.width / self.column_labels.len() as f64;

        let rows_per_label = (TEXT_HEIGHT / height).ceil() as usize;
        for (row, (label, marks)) in self.row_labels.iter().zip(&self.cells).enumerate() {
            let y = canvas.plot.y + height * row as f64;
            if row % rows_per_label == 0 {
                canvas.side_label(y + height / 2.0 + BASELINE_DROP, &shortened(label, LONGEST_ROW_LABEL));
            }
            for (column, mark) in marks.iter().enumerate() {
                let Some(mark) = mark else { continue };
                let x = canvas.plot.x + width * column as f64;
                draw_cell(&mut canvas, Rectangle { x, y, width, height }, mark, &shading);
            }
        }
        self.draw_column_labels(&mut canvas, width);
        canvas.x_title(&self.x_title);
        canvas.y_title(&self.y_title);
        canvas
    }

    /// Labels as many columns as there is room for.
    fn draw_column_labels(&self, canvas: &mut Canvas, column_width: f64) {
        let label_width = widest_label(&self.column_labels).min(WIDEST_COLUMN_LABEL);
        let columns_per_label = ((label_width / column_width).ceil() as usize).max(1);
        for (column, label) in self.column_labels.iter().enumerate().step_by(columns_per_label) {
            let x = canvas.plot.x + column_width * (column as f64 + 0.5);
            let position = Position { x, y: canvas.bottom() + 16.0 };
            canvas.text(position, Anchor::Middle, &shortened(label, LONGEST_COLUMN_LABEL));
        }
    }
}

fn draw_cell(canvas: &mut Canvas, cell: Rectangle, mark: &Mark, shading: &Shading) {
    let Rectangle { x, y, width, height } = cell;
    let filled = Rectangle { x, y, width: width - CELL_GAP, height: height - CELL_GAP };
    canvas.rectangle(filled, &shading.fill(mark.value), &mark.hover);
    if width >= FIGURE_WIDTH && height >= TEXT_HEIGHT {
        let centre = Position { x: x + width / 2.0, y: y + height / 2.0 + BASELINE_DROP };
        canvas.text(centre, Anchor::Middle, &short_number(mark.value));
    }
}
