//! How lost devices are spaced out.

use super::{Command, Folder};
use crate::device::DeviceType;
use crate::supervisor::scripted::{Act, Script};
use crate::supervisor::workers::Launcher;
use std::cell::RefCell;
use std::rc::Rc;

/// Has every point do `act`, in so many runs of the program. Returns the second at which each was begun.
fn seconds_of_tries(kind: DeviceType, act: Act, runs: usize, sweep: &str) -> Vec<f64> {
    let script = Script::new(move |_| act);
    script.devices.borrow_mut()[0].kind = kind;
    let seconds = Rc::new(RefCell::new(Vec::new()));
    let (clock, log, start) = (script.clone(), seconds.clone(), script.now());
    *script.behaviour.borrow_mut() = Box::new(move |_| {
        log.borrow_mut().push((clock.now() - start).as_secs_f64());
        act
    });
    for _ in 0..runs {
        Folder::new().run(&Command::sweeping(sweep), &script).unwrap();
    }
    seconds.take()
}

#[test]
fn a_gpu_rests_after_each_loss_and_is_never_lost_four_times_in_a_minute() {
    let seconds = seconds_of_tries(DeviceType::Discrete, Act::Hang, 1, "n = { from = 1, to = 7 }");
    assert_eq!(seconds, [0.0, 5.0, 10.0, 61.0, 66.0, 71.0, 122.0]);
}

#[test]
fn crashes_count_too_and_so_do_those_of_earlier_runs() {
    let seconds = seconds_of_tries(DeviceType::Integrated, Act::Crash, 4, "n = [1]");
    assert_eq!(seconds, [0.0, 5.0, 10.0, 61.0]);
}

#[test]
fn a_cpu_device_and_a_crash_of_the_compiler_need_no_pause() {
    assert_eq!(seconds_of_tries(DeviceType::Cpu, Act::Hang, 1, "n = [1, 2, 3, 4]"), [0.0; 4]);
    assert_eq!(seconds_of_tries(DeviceType::Discrete, Act::CrashWhileBuilding, 4, "n = [1]"), [0.0; 4]);
}
