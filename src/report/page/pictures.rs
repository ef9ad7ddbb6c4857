//! The images that the winners left, and those of points that were wrong.

use crate::analysis::{Question, Standings};
use crate::data::thumbnail;
use crate::report::markup::escape;
use crate::results::{Column, Row, Status};
use crate::support::files;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::PathBuf;

const MOST_WINNERS: usize = 4;
const MOST_WRONG: usize = 4;
/// For each point. A page stays small enough to send.
const MOST_PICTURES: usize = 4;
const LONGEST_SIDE: u32 = 384;
const LARGEST_FILE: u64 = 1 << 30;

/// The rows whose pictures a page shows.
pub fn pictured<'a>(rows: impl IntoIterator<Item = &'a Row> + Clone) -> Vec<&'a Row> {
    let mut chosen = Vec::new();
    for standings in Standings::of_each_sweep(rows.clone(), Question::default()).unwrap_or_default() {
        chosen.extend(standings.winners.iter().take(MOST_WINNERS).map(|winner| winner.row));
    }
    chosen.extend(rows.into_iter().filter(|row| row.status() == Status::Wrong).take(MOST_WRONG));
    chosen
}

/// `paths` are files of `--dump`, whose names hold their point's id and end with the image's name.
pub fn pictures(results: &[&Row], paths: &[PathBuf]) -> String {
    let mut figures = String::new();
    let mut shown = Vec::new();
    for row in pictured(results.iter().copied()) {
        // Two devices give a point the same id.
        let id = row.text(Column::PointId);
        if id.is_empty() || shown.contains(&id) {
            continue;
        }
        shown.push(id);
        let own = paths.iter().filter_map(|path| Some((path, path.file_stem()?.to_str()?.split_once(id)?.1)));
        for (path, name) in own.take(MOST_PICTURES) {
            let (device, image) = name.trim_start_matches("-device").split_once('-').unwrap_or_default();
            let outcome = if row.is_ok() { "" } else { ", which is wrong" };
            let caption = escape(&format!("{image} of {}{outcome}, on device {device}", row.describe()));
            figures += &match files::read(path, LARGEST_FILE).and_then(|file| thumbnail(&file, LONGEST_SIDE)) {
                Ok(png) => format!(
                    "<figure><img alt=\"{caption}\" src=\"data:image/png;base64,{}\"><figcaption>{caption}</figcaption></figure>",
                    BASE64_STANDARD.encode(png)
                ),
                Err(error) => {
                    format!("<figure><figcaption>{caption}: {}</figcaption></figure>", escape(&error.to_string()))
                }
            };
        }
    }
    if figures.is_empty() { figures } else { format!("<div class=\"pictures\">{figures}</div>") }
}
