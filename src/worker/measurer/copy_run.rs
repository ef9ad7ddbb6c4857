//! One untimed run of an instrumented copy of a job, from fresh data.

use crate::plan::Job;
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{LoadedJob, Pipelines, ResourcePool};

/// What the run needs.
pub struct CopyRun<'a> {
    pub copy: &'a Job,
    /// With those of the copy.
    pub pipelines: &'a Pipelines,
    /// What an automatic grid has come to.
    pub auto: [u32; 3],
}

impl<'a> CopyRun<'a> {
    /// Overwrites the point's data. What it gives has the probes' buffers and the output to read.
    pub fn run(&self, pool: &'a mut ResourcePool) -> Result<LoadedJob<'a>> {
        pool.allocate(self.copy)?;
        let mut loaded = LoadedJob::new(pool, self.copy, self.pipelines)?;
        loaded.auto = self.auto;
        loaded.refresh()?;
        match loaded.run(1) {
            Ok(_) => Ok(loaded),
            Err(error) => Err(blame_probes(error, self.copy.settings.timeout_s)),
        }
    }
}

/// The shader itself has finished in time, so a timeout is no sign of an endless loop.
fn blame_probes(error: Error, timeout_s: f64) -> Error {
    if error.kind() != Kind::Timeout {
        return error;
    }
    Error::new(Kind::Timeout, format!("the instrumented copy, which is slower, took over {timeout_s} s"))
        .help("make the point smaller, or raise `timeout_s` in `[measure]`, of which that limit is a multiple")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_timeout_is_laid_to_the_probes() {
        let blamed = |kind| blame_probes(Error::new(kind, "late").help("look for an endless loop"), 100.0).to_string();
        let timeout = blamed(Kind::Timeout);
        assert!(
            timeout.contains("copy, which is slower, took over 100 s") && !timeout.contains("endless"),
            "{timeout}"
        );
        assert!(blamed(Kind::DeviceLost).starts_with("late"));
    }
}
