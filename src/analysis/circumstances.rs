//! What differs between two rows of one point, apart from the kernel.

use crate::results::{Column, Row};
use crate::support::text::joined;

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
