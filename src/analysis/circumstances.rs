//! What differs between rows that are held against each other, apart from the kernel.

use crate::device::Speed;
use crate::results::{Column, Row};
use crate::support::text::joined;
use indexmap::IndexSet;

/// The rest mostly follow from these.
const MOST_PARAMS_SHOWN: usize = 4;

/// A sentence for each difference. A file from before a column existed says nothing of it.
pub fn differences(old: &Row, new: &Row) -> Vec<String> {
    let mut found = Vec::new();
    let mut params = Vec::new();
    for (name, value) in new.params() {
        if let Some((_, was)) = old.params().find(|(other, _)| *other == name)
            && was != value
        {
            params.push(format!("{name} was {was} and is {value}"));
        }
    }
    if !params.is_empty() {
        let more = if params.len() > MOST_PARAMS_SHOWN { ", and more" } else { "" };
        found.push(format!("the parameters differ: {}{more}", joined(params.iter().take(MOST_PARAMS_SHOWN), ", ")));
    }
    for column in [Column::Compiler, Column::Driver] {
        let (was, is) = (old.text(column), new.text(column));
        if was != is && !was.is_empty() && !is.is_empty() {
            found.push(format!("the {} differs: it was {was} and is {is}", column.name()));
        }
    }
    found
}

/// A warning, if the rows of one sweep were sized by different speeds, as shards with caches of their own can be.
pub fn mixed_speeds(rows: &[&Row]) -> Option<String> {
    let params = rows.iter().flat_map(|row| row.params());
    let speeds: IndexSet<&str> = params.filter(|(name, _)| *name == Speed::PARAM).map(|(_, speed)| speed).collect();
    if speeds.len() < 2 {
        return None;
    }
    let speeds = joined(speeds, ", and for ");
    Some(format!(
        "The rows were sized for {speeds}, so they may not be of one problem: see `params`, and fix sizes with --set."
    ))
}
