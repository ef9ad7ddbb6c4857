//! Who wins on each device, by how much, and where the winner's time goes.

use crate::analysis::{Standings, Winner, percent};
use crate::report::markup::{escape, list, table};
use crate::report::units::figure;
use crate::results::{Column, Row};
use crate::support::text::{counted, duration, joined};

/// More would push the charts off the first screen.
const MOST_PROBLEMS: usize = 16;

pub fn answer(standings: &Standings) -> String {
    let html = match &standings.winners[..] {
        [] => return String::new(),
        [winner] if standings.problem.is_empty() => sentence(standings, winner),
        // With nothing to choose from, the charts say it all.
        [_, _, ..] if !standings.has_contest() => return String::new(),
        winners => winners_table(standings, winners),
    };
    html + &list("remarks", &standings.remarks())
}

fn sentence(standings: &Standings, winner: &Winner) -> String {
    let (device, figure) = (escape(winner.row.text(Column::Device)), escape(&figure(&standings.goal, winner.row)));
    let mut html = match winner.runner_up {
        None if winner.row.axes().next().is_none() => format!("<p class=\"lead\">On {device}: <b>{figure}</b>.</p>"),
        None => format!("<p class=\"lead\">On {device}, {} gives <b>{figure}</b>.</p>", escape(&winner.row.describe())),
        Some(_) => format!(
            "<p class=\"lead\">On {device} the winner is <b>{}</b>, with <b>{figure}</b>: {}.</p>",
            escape(&winner.row.describe()),
            escape(&margin(standings, winner))
        ),
    };
    let passes = pass_times(winner.row);
    if !passes.is_empty() {
        html += &format!("<p>Its passes: {}.</p>", escape(&passes));
    }
    html
}

fn margin(standings: &Standings, winner: &Winner) -> String {
    let Some(runner_up) = winner.runner_up else { return String::new() };
    let next = standings.configuration_of(runner_up);
    let lead = match winner.margin_pct {
        Some(margin_pct) => format!("{} ahead of {next}", percent(margin_pct)),
        None => format!("ahead of {next}"),
    };
    if winner.ties.is_empty() {
        lead
    } else {
        format!("{lead}, but tied with {}", counted(winner.ties.len() as u64, "other"))
    }
}

fn winners_table(standings: &Standings, winners: &[Winner]) -> String {
    let device = escape(winners[0].row.text(Column::Device));
    let mut headings = vec!["problem", "winner", "result", "margin"];
    let has_passes = winners.iter().any(|winner| !pass_times(winner.row).is_empty());
    if has_passes {
        headings.push("passes");
    }
    let mut lines = Vec::new();
    for winner in winners.iter().take(MOST_PROBLEMS) {
        let mut line = vec![
            winner.problem.clone(),
            standings.configuration_of(winner.row),
            figure(&standings.goal, winner.row),
            margin(standings, winner),
        ];
        if has_passes {
            line.push(pass_times(winner.row));
        }
        lines.push(line);
    }
    let rest = if winners.len() > MOST_PROBLEMS {
        format!(", for the first {MOST_PROBLEMS} of {}", winners.len())
    } else {
        String::new()
    };
    format!("<p class=\"lead\">The winners on {device}{rest}:</p>{}", table(&headings, lines))
}

/// Such as `first 125 µs (82%), second 28 µs (18%)`.
fn pass_times(row: &Row) -> String {
    let whole_ms = row.number(Column::TimeMs).unwrap_or(0.0);
    let passes = row.pass_times().map(|(name, ms)| format!("{name} {} ({:.0}%)", duration(ms), 100.0 * ms / whole_ms));
    joined(passes, ", ")
}
