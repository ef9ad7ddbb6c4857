//! Makes `docs/columns.md` from the table of columns, and holds that the page is up to date.

use super::columns::{Better, Column, PEAK_COLUMNS, Presence};
use crate::support::text::joined;
use strum::IntoEnumIterator;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/columns.md");
const UPDATE: &str = "UPDATE_DOCS=1 scripts/test --lib manual";

const SECTIONS: [(&str, &[Presence]); 15] = [
    ("In every file", &[Presence::EveryFile]),
    ("In all results", &[Presence::Results]),
    ("Where work is declared", &[Presence::IfFlops, Presence::IfOps, Presence::IfBytes]),
    ("In an audit, or where work is declared and peaks are saved", &[Presence::IfRoof]),
    ("In an audit", &[Presence::IfAudit]),
    ("With `[plot]`", &[Presence::IfPlot]),
    ("With `[verify]`", &[Presence::IfVerify]),
    (
        "With `params`, named passes, `problem` or `description`",
        &[Presence::IfParams, Presence::IfPasses, Presence::IfProblem, Presence::IfDescription],
    ),
    ("With `groups = \"auto\"`, or `--rounds`", &[Presence::IfAuto, Presence::IfRounds]),
    ("In the files of `ab` and `compare`, beside the axes, `status`, `reason` and `notes`", &[Presence::RatiosFile]),
    ("In a file of winners, after their rows' own", &[Presence::WinnersFile]),
    ("In the file of `--samples`", &[Presence::SamplesFile]),
    ("In the file of `--lines`", &[Presence::LinesFile]),
    ("In the file of [`runner compile`](compile.md), among others from above", &[Presence::CompileFile]),
    ("In the file of `runner peak`", &[Presence::PeakFile]),
];

fn table_row(column: Column) -> String {
    let definition = column.definition();
    let better = match definition.better {
        Better::Lower => "lower",
        Better::Higher => "higher",
        Better::Neither => "",
    };
    format!("| `{}` | {} | {better} | {} |\n", definition.name, definition.unit, definition.doc)
}

fn page() -> String {
    let quoted = |column: Column| format!("`{}`", column.name());
    let mut page = format!("# Columns\n\n<!-- Made from src/results/columns.rs by `{UPDATE}`. -->\n\n");
    page += &format!(
        "No axis or metric may be called {}.\nIf one takes any other name on this page, the runner's column becomes \
         `result.NAME`.\n",
        joined(Column::iter().filter(|column| column.is_reserved()).map(quoted), ", ")
    );
    for (title, presences) in SECTIONS {
        page += &format!("\n## {title}\n\n| Column | Unit | Better | Meaning |\n|---|---|---|---|\n");
        for column in Column::iter().filter(|column| presences.contains(&column.definition().presence)) {
            page += &table_row(column);
        }
    }
    page + &format!("\nThat file has only {}.\n", joined(PEAK_COLUMNS.iter().copied().map(quoted), ", "))
}

#[test]
fn the_manual_describes_every_column() {
    let page = page();
    for column in Column::iter() {
        assert!(page.contains(&table_row(column)), "no section has {column:?}");
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE).is_ok_and(|stored| stored == page),
        "docs/columns.md is outdated: run `{UPDATE}`"
    );
}
