//! The shipped experiments size themselves by what a device can do.

use crate::device::{Device, DeviceType, MatrixShape, Speed};
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space, WorkKind};
use crate::plan::{Inputs, plan, work};
use crate::shader::Compiler;
use crate::support::files;
use std::path::Path;
use std::sync::Arc;

/// A device may have half the speed that it is rounded to, and a study reach an eighth of that.
const SHARE_OF_SPEED: f64 = 1.0 / 16.0;
/// Half of the watchdog's time.
const LONGEST_RUN_S: f64 = 1.0;

/// The longest that the declared work of a point of this size would take. Those under `groups = "auto"` size themselves.
fn longest_run_s(space: &Space, inputs: &Inputs, speed: Speed) -> f64 {
    let mut longest: f64 = 0.0;
    let indices: Vec<u64> = space.selected(None).map(|selected| selected.unwrap().index).collect();
    // The ends of a sweep hold its largest points.
    for index in [indices[0], indices[indices.len() / 2], indices[indices.len() - 1]] {
        let point = space.point(index);
        let job = plan(&point, inputs).job.unwrap();
        for (kind, amount) in work(&point, &job, [1; 3]).unwrap() {
            let rate = if kind == WorkKind::Bytes { speed.gb_per_s } else { speed.gflops };
            let amount = amount.map_or(0.0, |amount| amount.number().unwrap());
            longest = longest.max(amount / (SHARE_OF_SPEED * 1e9 * rate as f64));
        }
    }
    longest
}

fn with_matrices() -> Device {
    let shape = |sums: &str| MatrixShape {
        m: 16,
        n: 16,
        k: 16,
        a: "f16".into(),
        b: "f16".into(),
        c: sums.into(),
        result: sums.into(),
    };
    Device { matrix_shapes: vec![shape("f32"), shape("f16")], max_shared_bytes: 48 << 10, ..Device::generic() }
}

#[test]
fn no_study_nears_the_watchdog_on_a_phone_a_laptop_or_an_old_card() {
    let inputs = Inputs::new(Compiler::new(None));
    for (path, _) in files::shipped().into_iter().filter(|(path, _)| path.parent() == Some(Path::new("experiments"))) {
        let file = ExperimentFile::read(&Path::new(files::SHIPPED_ROOT).join(&path)).unwrap();
        let experiment = Arc::new(Experiment::parse(file).unwrap());
        for (kind, gflops, gb_per_s) in [
            (DeviceType::Integrated, 64, 4),
            (DeviceType::Integrated, 1024, 64),
            (DeviceType::Discrete, 256, 16),
            (DeviceType::Discrete, 4096, 256),
            (DeviceType::Discrete, 16384, 256),
            (DeviceType::Discrete, 65536, 1024),
        ] {
            let speed = Speed { gflops, gb_per_s };
            let device = Device { kind, max_allocation_bytes: 4 << 30, speed: Some(speed), ..with_matrices() };
            let space = Space::new(experiment.clone(), Arc::new(device), MOST_SWEPT_POINTS).unwrap();
            let seconds = longest_run_s(&space, &inputs, speed);
            assert!(seconds < LONGEST_RUN_S, "{} would take {seconds} s at {speed:?}", path.display());
        }
    }
}
