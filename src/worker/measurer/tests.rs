//! The parts of measuring that need no device: what happens when a data file changes, and the reference kernels' plans.

use super::allocated::plan_again;
use super::audit::not_counted;
use super::backend::{point_of, reference_space};
use super::metrics;
use super::output_check::expectation;
use super::references::{OutputKey, ReferenceOutputs};
use crate::audit::Findings;
use crate::data::scalar::Scalar;
use crate::data::{Contents, Expectation};
use crate::device::Device;
use crate::experiment::{Space, WorkKind};
use crate::measure::ReferenceKernel;
use crate::measure::tests::space_of;
use crate::plan::{self, Inputs, Job};
use crate::results::{Cell, Cells};
use crate::shader::Compiler;
use crate::support::error::{Error, Kind, Result};
use crate::worker::prepare::blame_reference;
use std::collections::HashSet;
use std::sync::Arc;
use tempfile::TempDir;

const COPY_OF_A_FILE: &str = "[kernel]\ncopy = { from = 'a', to = 'b' }\n\
    [buffers]\na = { type = 'u8', init.file = 'a.bin' }\nb = { type = 'u8', length = 4 }\n\
    [verify.b]\nfile = 'a.bin'\n[metrics]\nbroken = '1 / 0'\nfirst = 'a[0]'";

/// A point that was planned with the first version of its data file.
struct Planned {
    folder: TempDir,
    space: Space,
    inputs: Inputs,
    job: Job,
}

impl Planned {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.bin"), [1, 2, 3, 4]).unwrap();
        let space = space_of(folder.path().join("e.toml"), COPY_OF_A_FILE);
        let inputs = Inputs::new(Compiler::new(None));
        let job = plan::plan(&space.point(0), &inputs).job.unwrap();
        Self { folder, space, inputs, job }
    }

    fn rewrite_file(&self) {
        std::fs::write(self.folder.path().join("a.bin"), [5, 6, 7, 8]).unwrap();
    }

    /// As when an earlier point met the change, after which the file is opened anew.
    fn rewrite_file_and_notice(&self) {
        self.rewrite_file();
        assert!(self.job.resources[0].contents.write(0, &mut [0; 4]).is_err());
    }

    fn metrics(&self) -> Result<metrics::Metrics> {
        let buffers = vec![("a".into(), self.job.resources[0].contents.clone().into_value())];
        metrics::compute(&self.space.point(0), &Cells::default(), &[], buffers)
    }
}

fn kind_of<T>(result: Result<T>) -> Option<Kind> {
    result.err().map(|error| error.kind())
}

#[test]
fn a_broken_metric_is_a_note_but_a_changed_file_disturbs_the_point() {
    let metrics = Planned::new().metrics().unwrap();
    assert_eq!(metrics.cells, [("first".into(), Cell::Integer(1))]);
    assert!(metrics.notes.len() == 1 && metrics.notes[0].starts_with("no `broken`"), "{metrics:?}");

    let planned = Planned::new();
    planned.rewrite_file();
    assert_eq!(kind_of(planned.metrics()), Some(Kind::Disturbed));
}

#[test]
fn planning_again_for_addresses_does_not_bring_new_data_under_the_old_identity() {
    let planned = Planned::new();
    let again = || kind_of(plan_again(&planned.space.point(0), &planned.inputs, &planned.job));
    assert_eq!(again(), None);
    planned.rewrite_file_and_notice();
    assert_eq!(again(), Some(Kind::Disturbed));
}

#[test]
fn a_check_expects_the_version_of_its_file_that_the_identity_names() {
    let planned = Planned::new();
    planned.rewrite_file_and_notice();
    let point = planned.space.point(0);
    let expected = expectation(&point.space.experiment.checks[0], &planned.job.resources[1], &point, None);
    let Ok(Expectation::Contents(contents)) = expected else { panic!("no contents") };
    assert_eq!(kind_of(contents.write(0, &mut [0; 4])), Some(Kind::Disturbed));
}

#[test]
fn faults_that_are_worth_another_try_outlast_the_counting_run_and_a_reference_point() {
    let planned = Planned::new();
    for kind in [Kind::Disturbed, Kind::Host] {
        assert_eq!(kind_of(not_counted(Findings::default(), Error::new(kind, "why"))), Some(kind));
        assert_eq!(blame_reference(Error::new(kind, "why"), &planned.space.point(0)).kind(), kind);
    }
    let findings = not_counted(Findings::default(), Error::unsupported("why")).unwrap();
    assert_eq!(findings.notes[0].to_string(), "timed, but not counted: why");
    assert_eq!(findings.verdict().map(ToString::to_string).collect::<Vec<_>>(), ["timed, but not counted: why"]);
}

#[test]
fn a_reference_output_is_kept_only_while_its_identity_holds() {
    let mut outputs = ReferenceOutputs::default();
    // An output is told by its length, and a run that yields none fails.
    let mut length_of = |identity: u8, resource: &str, yields: Option<usize>| {
        let key = OutputKey { identity: [identity; 16], resource: resource.into() };
        let run = || Ok(Contents::of_bytes(Scalar::U8, vec![0; yields.ok_or("failed")?]));
        outputs.kept_or_run(0, key, run).ok().map(|contents| contents.count)
    };
    assert_eq!([length_of(1, "a", Some(1)), length_of(1, "a", None)], [Some(1); 2]);
    assert_eq!([length_of(2, "a", Some(2)), length_of(2, "b", Some(3))], [Some(2), Some(3)]);
    assert_eq!([length_of(3, "b", None), length_of(2, "b", None)], [None; 2]);
}

#[test]
fn each_reference_kernel_is_a_point_with_a_shader_of_its_own() {
    let space = reference_space(Arc::new(Device::generic())).unwrap();
    let inputs = Inputs::new(Compiler::new(None));
    let mut programs = HashSet::new();
    for (kernel, declared) in [
        (ReferenceKernel::Empty, None),
        (ReferenceKernel::MultiplyAdd, Some(WorkKind::Flops)),
        (ReferenceKernel::SquareAdd, Some(WorkKind::Flops)),
        (ReferenceKernel::Copy, Some(WorkKind::Bytes)),
    ] {
        let point = point_of(&space, kernel);
        let job = plan::plan(&point, &inputs).job.unwrap();
        let work = plan::work(&point, &job, [1; 3]).unwrap();
        assert_eq!(work.iter().find(|(_, amount)| amount.is_some()).map(|(kind, _)| kind), declared);
        assert_eq!(job.is_auto(), kernel.is_auto());
        assert!(job.launches().all(|launch| programs.insert(launch.program.key())), "{kernel:?}");
    }
}
