//! An audit's verdicts, each beside its source lines, which are shaded by how much they waste.

use crate::analysis::grouped;
use crate::report::markup::{escape, list};
use crate::results::{Column, Row, RowKey, VERDICT_SEPARATOR};
use crate::support::text::{counted, duration, readable};
use indexmap::IndexMap;

/// Each repeats a shader's source, so a large sweep would swamp the page.
const MOST_LISTINGS: usize = 24;
/// Enough to compare two points. The rest are folded.
const OPEN_LISTINGS: usize = 2;
/// The opacity behind a line that wastes all; text is still legible on it.
const DEEPEST_SHADE: f64 = 0.6;

/// One audited point. Either part is missing if its file was not given.
#[derive(Default)]
struct Audited<'a> {
    result: Option<&'a Row>,
    lines: Vec<&'a Row>,
}

/// The points of `winners` come first.
pub fn listings(winners: &[&Row], results: &[&Row], source_lines: &[&Row]) -> String {
    let mut points: IndexMap<RowKey, Audited> = IndexMap::new();
    let audited = winners.iter().chain(results).filter(|row| !row.text(Column::Verdict).is_empty());
    for row in audited.take(2 * MOST_LISTINGS) {
        points.entry(row.key()).or_default().result = Some(row);
    }
    for (key, lines) in grouped(source_lines.iter().copied(), Row::key) {
        points.entry(key).or_default().lines = lines;
    }
    let mut each = points.values().take(MOST_LISTINGS).map(Audited::html);
    let mut html: String = each.by_ref().take(OPEN_LISTINGS).collect();
    let folded: Vec<String> = each.collect();
    if !folded.is_empty() {
        let more = counted(folded.len() as u64, "more audited point");
        html += &format!("<details><summary>{more}</summary>{}</details>", folded.concat());
    }
    html
}

impl Audited<'_> {
    fn html(&self) -> String {
        let Some(row) = self.result.or(self.lines.first().copied()) else { return String::new() };
        let time = self.result.and_then(|row| row.number(Column::TimeMs)).map(|ms| format!(": {}", duration(ms)));
        let title = format!("Audit of {} on {}{}", row.describe(), row.text(Column::Device), time.unwrap_or_default());
        let verdict = self.result.map_or("", |row| row.text(Column::Verdict));
        let findings: Vec<&str> = verdict.split(VERDICT_SEPARATOR).filter(|finding| !finding.is_empty()).collect();
        format!("<h3>{}</h3><div class=\"audit\">{}{}</div>", escape(&title), list("verdict", &findings), self.source())
    }

    fn source(&self) -> String {
        if self.lines.is_empty() {
            return String::new();
        }
        let rows: String = self.lines.iter().map(|line| table_row(line)).collect();
        let headings = "<th>line<th>source<th>work<th>lanes<th>coalesced<th>bank ways<th>executions";
        format!("<div class=\"scroll\"><table class=\"source\"><tr>{headings}</tr>{rows}</table></div>")
    }
}

fn table_row(line: &Row) -> String {
    let share = |column| line.number(column).map(|pct| format!("{pct:.0}%")).unwrap_or_default();
    let file_name = line.text(Column::File).rsplit(['/', '\\']).next().unwrap_or("");
    let cells = [
        format!("{file_name}:{}", line.text(Column::Line)),
        line.text(Column::Source).replace('\t', "    "),
        share(Column::WorkPct),
        share(Column::LineLaneUsePct),
        share(Column::LineCoalescingPct),
        line.number(Column::LineBankWays).map(readable).unwrap_or_default(),
        readable(line.number(Column::Executions).unwrap_or(0.0)),
    ];
    let cells: String = cells.iter().map(|cell| format!("<td>{}</td>", escape(cell))).collect();
    format!("<tr style=\"background:rgba(213,94,0,{:.2})\">{cells}</tr>", DEEPEST_SHADE * wasted_share(line))
}

/// Of its lanes, its sectors or its passes, whichever is worst.
fn wasted_share(line: &Row) -> f64 {
    let used = |column| line.number(column).unwrap_or(100.0) / 100.0;
    let of_passes = 1.0 / line.number(Column::LineBankWays).unwrap_or(1.0);
    1.0 - used(Column::LineLaneUsePct).min(used(Column::LineCoalescingPct)).min(of_passes).clamp(0.0, 1.0)
}
