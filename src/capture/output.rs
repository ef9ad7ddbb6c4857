//! Writes each kernel's experiment into the output's folder, and makes its row of `kernels.csv`.

use super::experiment;
use super::kernels::Kernel;
use super::names::Names;
use super::store::Store;
use crate::results::{Cell, Header, Row, copy_to_history};
use crate::support::error::Result;
use crate::support::files;
use crate::support::text::{decimal, duration, file_safe, joined};

const HEADINGS: [&str; 10] =
    ["kernel", "dispatches", "total_ms", "share_pct", "file", "reason", "median_ms", "groups", "device", "notes"];
/// Of the hash that stands for a shader without a name.
const HASH_LENGTH: usize = 6;

/// A dispatch that takes this many times the median did more than its work.
const OUTLIER: f64 = 10.0;
/// Caches and clocks rarely make a difference of this factor.
const UNLIKE: f64 = 4.0;

/// What became of one kernel.
pub struct Listed {
    pub name: String,
    pub dispatches: u64,
    pub total_ms: Option<f64>,
    pub share_pct: Option<f64>,
    pub median_ms: Option<f64>,
    groups: [u32; 3],
    device: String,
    /// Its experiment's name in the folder, or why it has none.
    pub file: std::result::Result<String, String>,
    pub notes: Vec<String>,
}

impl Listed {
    pub fn header() -> Header {
        Header::new(HEADINGS)
    }

    pub fn row(&self, header: &Header) -> Row {
        let number = |value: Option<f64>| Cell::from(value).spelt();
        let mut row = Row::empty(header);
        row.set_under("kernel", &self.name);
        row.set_under("dispatches", self.dispatches.to_string());
        row.set_under("total_ms", number(self.total_ms));
        row.set_under("share_pct", self.share_pct.map_or(String::new(), |share| decimal(share, 5)));
        match &self.file {
            Ok(file) => row.set_under("file", file),
            Err(reason) => row.set_under("reason", reason),
        }
        row.set_under("median_ms", number(self.median_ms));
        row.set_under("groups", joined(self.groups, "x"));
        row.set_under("device", &self.device);
        row.set_under("notes", joined(&self.notes, "; "));
        row
    }
}

/// What the application calls it, or else its entry point or a hash of its code.
fn wanted_name(kernel: &Kernel) -> String {
    let program = &kernel.example.launch.program;
    let own = kernel.example.label.iter().chain([&program.entry]).filter(|name| *name != "main");
    // A leading dot would hide the file, and a leading dash make it a flag.
    let mut own = own.map(|name| file_safe(name).trim_start_matches(['.', '-']).to_owned());
    own.find(|name| !name.is_empty()).unwrap_or_else(|| match &program.code {
        Some(code) => format!("shader_{}", code.chars().take(HASH_LENGTH).collect::<String>()),
        None => "shader".into(),
    })
}

fn notes_on(kernel: &Kernel) -> Vec<String> {
    let mut notes = Vec::new();
    if kernel.variants > 1 {
        let variants = kernel.variants;
        notes.push(format!(
            "it ran with {variants} sets of push constants or sizes; `median_ms` and the experiment are of one"
        ));
    }
    match (kernel.total_ms, kernel.median_ms) {
        (None, _) => notes.push("its queue gave no timestamps".into()),
        (Some(total_ms), Some(median_ms)) if kernel.longest_ms > (total_ms / 2.0).max(OUTLIER * median_ms) => {
            let longest = duration(kernel.longest_ms);
            notes.push(format!(
                "one dispatch took {longest}, which is most of `total_ms`: the driver may have compiled it then"
            ));
        }
        _ => {}
    }
    if let (Some(saved_ms), Some(median_ms)) = (kernel.example.saved_ms, kernel.median_ms) {
        // A CPU's first dispatch is slow for another reason.
        let is_slower = saved_ms > UNLIKE * median_ms && !kernel.journal.is_software;
        if is_slower || median_ms > UNLIKE * saved_ms {
            let saved = duration(saved_ms);
            notes.push(format!(
                "the saved dispatch took {saved}, unlike the median: its data may have meant other work"
            ));
        }
    }
    notes.extend(kernel.journal.ending.iter().map(|ending| format!("the recording ended early: {ending}")));
    notes
}

pub fn write_all(kernels: &[Kernel], application: &str, store: &mut Store) -> Vec<Listed> {
    let mut names = Names::default();
    let mut all = Vec::new();
    for kernel in kernels {
        let name = names.unique(&wanted_name(kernel), '-');
        let mut notes = notes_on(kernel);
        let file = write_one(kernel, &name, application, store, &mut notes);
        all.push(Listed {
            name,
            dispatches: kernel.dispatches,
            total_ms: kernel.total_ms,
            share_pct: kernel.share.map(|share| 100.0 * share),
            median_ms: kernel.median_ms,
            groups: kernel.example.launch.groups,
            device: kernel.journal.device.clone(),
            file: file.map_err(|error| error.to_string()),
            notes,
        });
    }
    all
}

fn write_one(
    kernel: &Kernel,
    name: &str,
    application: &str,
    store: &mut Store,
    notes: &mut Vec<String>,
) -> Result<String> {
    let written = experiment::write(kernel, application, store)?;
    for needed in &written.needed {
        store.keep(needed)?;
    }
    let file = format!("{name}.toml");
    let path = store.output.join(&file);
    // It may have been edited since an earlier capture.
    if path.exists() {
        copy_to_history(&path)?;
    }
    files::write(&path, written.text)?;
    if !written.is_checked {
        notes.push("the saved dispatch changed nothing, so its experiment has no check".into());
    }
    Ok(file)
}
