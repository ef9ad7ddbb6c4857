//! Winners, and which way is better.

use super::{Goal, Question, Standings, Style, json, rows_where, winner_rows};
use crate::results::{Header, Row, Table};

const HEADINGS: &str = "experiment,device,n,tile,status,time_ms,axes,problem,pace_ms,unsteady_pct";

/// Each line has `n`, `tile`, the status and the time.
fn rows(lines: &[&str]) -> Vec<Row> {
    let lines: String = lines.iter().map(|line| format!("e,gpu,{line},n tile,n,1,0\n")).collect();
    Table::parse(format!("{HEADINGS}\n{lines}").as_bytes()).unwrap().rows
}

fn sweep() -> Vec<Row> {
    rows(&["1,8,ok,1", "1,16,ok,1.1", "1,32,ok,3", "2,8,ok,20", "2,16,ok,12", "2,32,ok,10"])
}

fn standings(rows: &[Row]) -> Standings<'_> {
    Standings::of_each_sweep(rows, Question::default()).unwrap().remove(0)
}

fn winners(standings: &Standings) -> Vec<String> {
    standings.winners.iter().map(|winner| winner.row.describe()).collect()
}

#[test]
fn each_problem_has_its_winner_and_the_overall_choice_may_win_none() {
    let rows = sweep();
    let standings = standings(&rows);
    assert_eq!(winners(&standings), ["n=1 tile=8", "n=2 tile=32"]);
    assert_eq!(standings.remarks(), ["Over all problems, tile=16 loses least: at most 20%."]);
    let parsed: serde_json::Value = serde_json::from_str(&json(&winner_rows(&[standings], &rows[0].header).1)).unwrap();
    let first = &parsed[0];
    assert_eq!([&first["tile"], &first["margin_pct"], &first["overall_loss_pct"]], [8, 10, 10]);
    assert_eq!([&first["overall"], &first["status"]], ["tile=16", "ok"]);
}

#[test]
fn a_configuration_that_fails_a_problem_is_not_the_overall_choice() {
    let failing = rows(&["1,8,ok,1", "1,16,ok,9", "2,8,wrong,", "2,16,ok,9", "3,8,skipped,"]);
    assert_eq!(standings(&failing).remarks()[0], "No point is ok for n=3.");
    assert_eq!(standings(&failing).overall.unwrap().configuration, "tile=16");
    let disjoint = rows(&["1,8,ok,1", "1,32,ok,2", "2,16,ok,9"]);
    assert!(
        standings(&disjoint).render(Style::Plain).ends_with("No one configuration has a result for every problem.")
    );
}

#[test]
fn per_takes_the_place_of_the_rows_own_problem() {
    let rows = sweep();
    let per = |name: &str| Standings::of_each_sweep(&rows, Question { by: None, per: &[name.into()] });
    assert_eq!(winners(&per("tile").unwrap()[0]), ["n=1 tile=8", "n=1 tile=16", "n=1 tile=32"]);
    assert!(per("tiles").err().unwrap().render().contains("did you mean `tile`"));
}

#[test]
fn rows_tie_where_the_device_could_explain_their_difference() {
    let mut rows = rows(&["1,8,ok,1", "1,16,ok,1.7", "1,32,ok,9"]);
    assert!(standings(&rows).winners[0].ties.is_empty());
    rows[1].set_under("pace_ms", "1.9");
    assert_eq!(standings(&rows).winners[0].ties, [&rows[1]]);
    assert!(standings(&rows).remarks()[0].contains("`runner ab`"));
}

#[test]
fn a_name_says_which_way_is_better_or_the_user_is_asked() {
    let higher = |name: &str| Goal::named(name, &Header::new(["status", name])).map(|goal| goal.higher_is_better).ok();
    for rate in ["gb_s", "tokens_s", "GB_s", "items_ms", "tokens_per_s", "score"] {
        assert_eq!(higher(rate), Some(true), "{rate}");
    }
    for cost in ["first_ms", "elapsed_s", "time_s", "ns_per_load", "s_per_token", "host_ms"] {
        assert_eq!(higher(cost), Some(false), "{cost}");
    }
    assert_eq!(higher("steps_s"), None);
    assert_eq!(["Time_US", "runtime", "elems_ms"].map(higher), [Some(false), Some(false), Some(true)]);
}

#[test]
fn under_auto_every_time_is_ranked_by_invocation() {
    let text = "experiment,device,k,status,time_ms,host_ms,pass_ms,invocations,sizing,axes\n\
        e,gpu,slow,ok,4,4.1,4,100,auto,k\ne,gpu,fast,ok,5,5.1,5,800,auto,k\n";
    let rows = Table::parse(text.as_bytes()).unwrap().rows;
    for by in ["time_ms", "host_ms", "pass_ms"] {
        assert_eq!(
            winners(&Standings::of_each_sweep(&rows, Question { by: Some(by), per: &[] }).unwrap()[0]),
            ["k=fast"]
        );
    }
}

#[test]
fn a_condition_sees_numbers_and_text_and_passes_over_empty_cells() {
    let left = |condition: &str| rows_where(rows(&["1,8,ok,1.5", "2,8,wrong,", "2,16,ok,3"]), &[condition.into()]);
    for (condition, count) in [("tile <= 8", 2), ("time_ms < 2", 1), ("status == 'ok' and n == 2", 1)] {
        assert_eq!(left(condition).unwrap().len(), count, "{condition}");
    }
    assert!(left("tiles < 2").unwrap_err().render().contains("tiles"));
}
