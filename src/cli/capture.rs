//! `runner capture`. Standard output is the program's, so all that is said here goes to standard error.

use super::arguments::CaptureFlags;
use super::exit::Exit;
use super::outputs::{csv_destination, write_csv};
use super::terminal::Terminal;
use crate::capture::{Listed, Request, Session};
use crate::supervisor::Observer;
use crate::support::error::Result;
use crate::support::platform;
use crate::support::text::{counted, decimal, duration, plain_table};
use std::path::Path;

const LISTING: &str = "kernels.csv";
const MOST_SHOWN: usize = 10;

pub fn capture(flags: CaptureFlags, terminal: &Terminal) -> Result<Exit> {
    let mut words = flags.command.into_iter();
    let request = Request {
        folder: flags.out,
        program: words.next().unwrap_or_default(),
        arguments: words.collect(),
        skipped_submissions: flags.skip,
        most_kernels: flags.top.map(std::num::NonZero::get),
        most_bytes: flags.max_mib.get().saturating_mul(1 << 20),
    };
    let session = Session::run(&request, terminal)?;
    let status = session.status;
    if status.code().is_none() {
        let cause = platform::cause_of_death(status);
        terminal.warn(&format!("the program ended with {cause}; the work that it had waited for is kept"));
    }
    match session.write(terminal).and_then(|listed| list(&listed, &request.folder, terminal)) {
        Err(error) if status.success() => return Err(error),
        Err(error) => terminal.print_error(&error.render()),
        Ok(()) => {}
    }
    Ok(Exit::Program(platform::as_in_a_shell(status)))
}

fn list(listed: &[Listed], folder: &Path, terminal: &Terminal) -> Result<()> {
    let path = folder.join(LISTING);
    let header = Listed::header();
    let rows: Vec<_> = listed.iter().map(|kernel| kernel.row(&header)).collect();
    write_csv(csv_destination(&path, terminal)?, header, &rows, terminal)?;
    if listed.is_empty() {
        return Ok(());
    }
    let cells = |kernel: &Listed| {
        vec![
            kernel.name.clone(),
            kernel.dispatches.to_string(),
            kernel.median_ms.map(duration).unwrap_or_default(),
            kernel.total_ms.map(duration).unwrap_or_default(),
            kernel.share_pct.map(|share| format!("{}%", decimal(share, 3))).unwrap_or_default(),
        ]
    };
    terminal.print_error(&plain_table(
        &["kernel", "dispatches", "median", "total", "share"],
        listed.iter().take(MOST_SHOWN).map(cells),
    ));
    for kernel in listed.iter().take(MOST_SHOWN).filter(|kernel| !kernel.notes.is_empty()) {
        terminal.inform(&format!("{}: {}", kernel.name, kernel.notes.join("; ")));
    }
    let refused: Vec<_> =
        listed.iter().filter_map(|kernel| Some((&kernel.name, kernel.file.as_ref().err()?))).collect();
    for (name, reason) in refused.iter().take(MOST_SHOWN) {
        terminal.warn(&format!("{name} has no experiment: {reason}"));
    }
    let experiments = counted((listed.len() - refused.len()) as u64, "experiment");
    let kernels = counted(listed.len() as u64, "kernel");
    terminal.inform(&format!("wrote {} with {kernels}, and {experiments} beside it", path.display()));
    Ok(())
}
