//! An audit's source lines, shaded by how many lanes sit idle on them.

use crate::analysis::grouped;
use crate::report::markup::escape;
use crate::results::{Column, Row};
use crate::support::text::readable;

/// Each repeats a shader's source, so a large sweep would swamp the page.
const MOST_LISTINGS: usize = 24;
/// Enough to compare two points. The rest are folded.
const OPEN_LISTINGS: usize = 2;
/// The opacity behind a line on which every lane is idle; text is still legible on it.
const DEEPEST_SHADE: f64 = 0.6;

/// A listing for each point.
pub fn listings(source_lines: &[&Row]) -> String {
    let points = grouped(source_lines.iter().copied(), Row::key);
    let mut html = String::new();
    for (position, lines) in points.values().take(MOST_LISTINGS).enumerate() {
        let open = if position < OPEN_LISTINGS { " open" } else { "" };
        let point = escape(&format!("{} on {}", lines[0].describe(), lines[0].text(Column::Device)));
        html += &format!("<details{open}><summary>Lane use: {point}</summary>");
        html += "<table class=\"source\"><tr><th>line<th>lanes<th>work<th>executions<th>source</tr>";
        for line in lines {
            html += &table_row(line);
        }
        html += "</table></details>";
    }
    html
}

fn table_row(line: &Row) -> String {
    let lane_use_pct = line.number(Column::LineLaneUsePct).unwrap_or(0.0);
    let idle_share = 1.0 - lane_use_pct.clamp(0.0, 100.0) / 100.0;
    let file_name = line.text(Column::File).rsplit(['/', '\\']).next().unwrap_or("");
    let cells = [
        format!("{file_name}:{}", line.text(Column::Line)),
        format!("{lane_use_pct:.0}%"),
        format!("{:.0}%", line.number(Column::WorkPct).unwrap_or(0.0)),
        readable(line.number(Column::Executions).unwrap_or(0.0)),
        line.text(Column::Source).replace('\t', "    "),
    ];
    let cells: String = cells.iter().map(|cell| format!("<td>{}</td>", escape(cell))).collect();
    format!("<tr style=\"background:rgba(213,94,0,{:.2})\">{cells}</tr>", DEEPEST_SHADE * idle_share)
}
