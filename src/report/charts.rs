//! The kinds of chart, each drawn from plain values.

use super::svg::{CHARACTER, Canvas, Scale, color, shortened, tick_label};

const PLOT_HEIGHT: f64 = 280.0;
const BAR: f64 = 16.0;

#[derive(Clone, Debug)]
pub struct Mark {
    pub value: f64,
    pub interval: (f64, f64),
    pub hover: String,
}

pub struct Labels<'a> {
    pub title: &'a str,
    pub x: &'a str,
    pub y: &'a str,
}

fn wants_log(values: impl Iterator<Item = f64>) -> bool {
    let (low, high) = values.fold((f64::MAX, 0.0), |(low, high), value| (value.min(low), value.max(high)));
    low > 0.0 && high > 50.0 * low
}

/// Each series has its marks in the order of x.
pub fn lines(labels: &Labels, series: &[(String, Vec<(f64, Mark)>)]) -> Canvas {
    let marks = || series.iter().flat_map(|(_, marks)| marks);
    let mut xs: Vec<f64> = marks().map(|(x, _)| *x).collect();
    xs.sort_by(f64::total_cmp);
    xs.dedup();
    let is_log = wants_log(marks().map(|(_, mark)| mark.value));
    let (x_scale, y_scale) = (Scale::along(&xs), Scale::spanning(marks().map(|(_, mark)| mark.value), is_log, true));
    let names: Vec<String> = series.iter().map(|(name, _)| name.clone()).collect();
    let mut canvas = Canvas::new(labels.title, &names, 70.0, PLOT_HEIGHT);
    canvas.x_axis(&x_scale, labels.x);
    canvas.y_axis(&y_scale, &format!("{}{}", labels.y, if is_log { " (log scale)" } else { "" }));
    for (position, (_, marks)) in series.iter().enumerate() {
        let trace = |y: fn(&Mark) -> f64| {
            marks
                .iter()
                .map(|(x, mark)| (canvas.x(x_scale.share(*x)), canvas.y(y_scale.share(y(mark)))))
                .collect::<Vec<_>>()
        };
        let (middle, low, high, color) =
            (trace(|mark| mark.value), trace(|mark| mark.interval.0), trace(|mark| mark.interval.1), color(position));
        canvas.path(
            low.into_iter().chain(high.into_iter().rev()),
            &format!(r#"class="band" fill="{color}" opacity="0.18""#),
        );
        canvas.path(middle.iter().copied(), &format!(r#"fill="none" stroke="{color}" stroke-width="1.6""#));
        middle.into_iter().zip(marks).for_each(|(place, (_, mark))| canvas.dot(place, color, &mark.hover));
    }
    canvas
}

fn label_width<'a>(labels: impl Iterator<Item = &'a String>) -> f64 {
    16.0 + CHARACTER * labels.map(|label| label.chars().count()).max().unwrap_or(0).min(44) as f64
}

/// Each group has a mark for each name of the legend, side by side or `stacked`.
pub fn bars(labels: &Labels, legend: &[String], groups: &[(String, Vec<Option<Mark>>)], stacked: bool) -> Canvas {
    let values = |marks: &[Option<Mark>]| marks.iter().flatten().map(|mark| mark.value).collect::<Vec<_>>();
    let lengths: Vec<f64> = groups
        .iter()
        .flat_map(|(_, marks)| if stacked { vec![values(marks).iter().sum()] } else { values(marks) })
        .collect();
    let is_log = !stacked && wants_log(lengths.iter().copied());
    // Room for the figure after the longest bar.
    let scale = Scale::spanning(
        lengths.iter().map(|length| length * 1.1).chain(lengths.iter().map(|length| length * 0.9)),
        is_log,
        true,
    );
    let pitch = 6.0 + BAR * if stacked { 1 } else { legend.len().max(1) } as f64;
    let mut canvas = Canvas::new(
        labels.title,
        legend,
        label_width(groups.iter().map(|(label, _)| label)),
        pitch * groups.len() as f64,
    );
    canvas.x_axis(&scale, &format!("{}{}", labels.y, if is_log { " (log scale)" } else { "" }));
    for (position, (label, marks)) in groups.iter().enumerate() {
        let top = canvas.top + pitch * position as f64 + 3.0;
        canvas.text(canvas.left - 6.0, top + pitch / 2.0 + 1.0, "end", &shortened(label, 44));
        let mut start = 0.0;
        for (kind, mark) in marks.iter().enumerate().filter_map(|(kind, mark)| Some((kind, mark.as_ref()?))) {
            let y = if stacked { top } else { top + BAR * kind as f64 };
            let [from, to, low, high] =
                [start, start + mark.value, mark.interval.0, mark.interval.1].map(|value| canvas.x(scale.share(value)));
            canvas.rect([from.min(to), y, (to - from).abs(), BAR - 2.0], color(kind), &mark.hover);
            if stacked {
                start += mark.value;
            } else {
                canvas.path([(low, y + 7.0), (high, y + 7.0)], r#"stroke="black""#);
                canvas.text(to.max(high) + 4.0, y + 11.0, "start", &tick_label(mark.value));
            }
        }
        if stacked {
            canvas.text(canvas.x(scale.share(start)) + 4.0, top + 11.0, "start", &tick_label(start));
        }
    }
    canvas
}

/// `cells` has a row for each of `ys`. Darker is higher.
pub fn heat_map(labels: &Labels, xs: &[String], ys: &[String], cells: &[Vec<Option<Mark>>]) -> Canvas {
    let values = || cells.iter().flatten().flatten().map(|mark| mark.value);
    let scale = Scale::spanning(values(), wants_log(values()), false);
    let (low, high) = values().fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let height = (PLOT_HEIGHT / ys.len() as f64).clamp(6.0, 32.0);
    let title = format!("{}: {} (light) to {} (dark)", labels.title, tick_label(low), tick_label(high));
    let mut canvas = Canvas::new(&title, &[], 18.0 + label_width(ys.iter()).min(180.0), height * ys.len() as f64);
    let width = (canvas.x(1.0) - canvas.x(0.0)) / xs.len() as f64;
    for (row, (label, marks)) in ys.iter().zip(cells).enumerate() {
        let y = canvas.top + height * row as f64;
        if row % (14.0 / height).ceil() as usize == 0 {
            canvas.text(canvas.left - 6.0, y + height / 2.0 + 4.0, "end", &shortened(label, 24));
        }
        for (column, mark) in marks.iter().enumerate().filter_map(|(column, mark)| Some((column, mark.as_ref()?))) {
            let x = canvas.left + width * column as f64;
            let share = (scale.share(mark.value) - scale.share(low)) / (scale.share(high) - scale.share(low)).max(1e-9);
            canvas.rect(
                [x, y, width - 1.0, height - 1.0],
                &format!("hsl(205,75%,{:.0}%)", 95.0 - 48.0 * share),
                &mark.hover,
            );
            if width >= 48.0 && height >= 14.0 {
                canvas.text(x + width / 2.0, y + height / 2.0 + 4.0, "middle", &tick_label(mark.value));
            }
        }
    }
    let every = (label_width(xs.iter()).min(110.0) / width).ceil() as usize;
    for (column, label) in xs.iter().enumerate().step_by(every.max(1)) {
        canvas.text(canvas.left + width * (column as f64 + 0.5), canvas.y(0.0) + 16.0, "middle", &shortened(label, 15));
    }
    canvas.x_label(labels.x);
    canvas.y_label(labels.y);
    canvas
}

/// `roofs` are pairs of GFLOPS and GB/s; each mark is GFLOPS at an intensity.
pub fn roofline(title: &str, roofs: &[(f64, f64)], marks: &[(f64, Mark)]) -> Canvas {
    let ridges = roofs.iter().flat_map(|(gflops, bandwidth)| [0.5, 2.0].map(|margin| margin * gflops / bandwidth));
    let x_scale = Scale::spanning(marks.iter().map(|(intensity, _)| *intensity).chain(ridges), true, false);
    let (least, most) = x_scale.bounds();
    let heights = roofs.iter().flat_map(|(gflops, bandwidth)| [*gflops, least * bandwidth]);
    let y_scale = Scale::spanning(marks.iter().map(|(_, mark)| mark.value).chain(heights), true, false);
    let legend: Vec<String> = roofs
        .iter()
        .map(|(gflops, bandwidth)| format!("{} GFLOPS, {} GB/s", tick_label(*gflops), tick_label(*bandwidth)))
        .collect();
    let mut canvas = Canvas::new(title, &legend, 70.0, PLOT_HEIGHT);
    canvas.x_axis(&x_scale, "FLOP per byte");
    canvas.y_axis(&y_scale, "GFLOPS");
    let place = |canvas: &Canvas, x: f64, y: f64| (canvas.x(x_scale.share(x)), canvas.y(y_scale.share(y)));
    for (position, (gflops, bandwidth)) in roofs.iter().enumerate() {
        let corners = [least, gflops / bandwidth, most].map(|x| place(&canvas, x, gflops.min(x * bandwidth)));
        canvas.path(corners, &format!(r#"fill="none" stroke="{}" stroke-width="2""#, color(position)));
    }
    marks.iter().for_each(|(intensity, mark)| canvas.dot(place(&canvas, *intensity, mark.value), "#222", &mark.hover));
    canvas
}
