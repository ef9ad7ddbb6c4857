//! Winners as text, as Markdown and as rows.

use super::standings::{Standings, Winner};
use super::steadiness::UNSTEADY_ADVICE;
use crate::results::{Column, Header, Interval, Row};
use crate::support::text::{counted, decimal, joined, markdown_table, markdown_text, plain_table, printable, readable};

/// About a screenful.
const MOST_TIES_SHOWN: usize = 20;
const WINNER_COLUMNS: [Column; 4] = [Column::MarginPct, Column::Ties, Column::Overall, Column::OverallLossPct];

/// How text is marked up.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    Markdown,
}

impl Style {
    pub fn text(self, text: &str) -> String {
        if self == Self::Markdown { markdown_text(text) } else { printable(text) }
    }

    pub fn table(self, headings: &[impl AsRef<str>], lines: impl IntoIterator<Item = Vec<String>>) -> String {
        if self == Self::Markdown { markdown_table(headings, lines) } else { plain_table(headings, lines) }
    }

    /// Markdown needs a blank line before and after a table.
    fn line_break(self) -> &'static str {
        if self == Self::Markdown { "\n\n" } else { "\n" }
    }
}

/// Such as `4.2%`.
pub fn percent(share_pct: f64) -> String {
    format!("{}%", decimal(share_pct, if share_pct < 10.0 { 2 } else { 3 }))
}

impl Standings<'_> {
    /// Each winner with its ties.
    pub fn render(&self, style: Style) -> String {
        let Some(first) = self.winners.first() else {
            return style.text(&format!("{}: no `ok` point has a number in `{}`", self.name, self.goal.heading));
        };
        let mut parts = vec![style.text(&format!("{}, by {}:", self.name, self.goal.describe(first.row)))];
        let mut headings = vec!["", "point", &self.goal.heading, "95% interval"];
        if !self.problem.is_empty() {
            headings.insert(0, "problem");
        }
        parts.push(style.table(&headings, self.winners.iter().flat_map(|winner| self.lines_of(winner))));
        parts.extend(self.remarks().iter().map(|remark| style.text(remark)));
        parts.join(style.line_break())
    }

    fn lines_of(&self, winner: &Winner) -> Vec<Vec<String>> {
        let mut lines = vec![self.line("best", winner.row)];
        lines.extend(winner.ties.iter().take(MOST_TIES_SHOWN - 1).map(|row| self.line("tie", row)));
        if winner.ties.len() >= MOST_TIES_SHOWN {
            let more = counted((winner.ties.len() + 1 - MOST_TIES_SHOWN) as u64, "more tie");
            lines.push(vec!["…".into(), format!("and {more}"), String::new(), String::new()]);
        }
        if !self.problem.is_empty() {
            for line in &mut lines {
                line.insert(0, winner.problem.clone());
            }
        }
        lines
    }

    fn line(&self, rank: &str, row: &Row) -> Vec<String> {
        let Interval { low, high } = self.goal.interval(row).unwrap_or_default();
        let interval = if low < high { format!("{} to {}", readable(low), readable(high)) } else { String::new() };
        vec![rank.into(), self.configuration_of(row), readable(self.goal.value(row).unwrap_or(0.0)), interval]
    }

    /// The sentences that follow the winners.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.caveat.clone());
        if !self.unsolved.is_empty() && !self.problem.is_empty() {
            let shown = joined(self.unsolved.iter().take(MOST_TIES_SHOWN), ", ");
            let rest = if self.unsolved.len() > MOST_TIES_SHOWN { ", and more" } else { "" };
            remarks.push(format!("No point is ok for {shown}{rest}."));
        }
        if self.winners.len() > 1 && self.has_contest() {
            remarks.push(match &self.overall {
                Some(overall) if overall.worst_loss_pct == 0.0 => {
                    let has_ties = self.winners.iter().any(|winner| !winner.ties.is_empty());
                    format!(
                        "{} wins{} every problem.",
                        overall.configuration,
                        if has_ties { " or ties in" } else { "" }
                    )
                }
                Some(overall) => format!(
                    "Over all problems, {} loses least: at most {}.",
                    overall.configuration,
                    percent(overall.worst_loss_pct)
                ),
                None => "No one configuration has a result for every problem.".into(),
            });
        }
        if self.winners.iter().any(|winner| winner.is_in_doubt) {
            remarks.push(UNSTEADY_ADVICE.into());
        }
        remarks
    }
}

/// The winners' own rows, with what is known of their wins. `header` is that of the rows.
pub fn winner_rows(all: &[Standings], header: &Header) -> (Header, Vec<Row>) {
    let header = header.extended_by(&WINNER_COLUMNS);
    let mut rows = Vec::new();
    for standings in all {
        for winner in &standings.winners {
            let mut row = winner.row.under(&header);
            row.set(Column::MarginPct, winner.margin_pct);
            row.set(Column::Ties, winner.ties.len());
            row.set(Column::Overall, standings.overall.as_ref().map(|overall| overall.configuration.as_str()));
            row.set(Column::OverallLossPct, winner.overall_loss_pct);
            rows.push(row);
        }
    }
    (header, rows)
}
