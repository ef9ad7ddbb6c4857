//! Hooks for the commands that start work.

use crate::chain::array;
use crate::device::Device;
use crate::recorder::Grid;
use ash::vk;

/// The dispatch is recorded whatever becomes of the layer's own commands.
fn around(known: &Device, commands: vk::CommandBuffer, grid: Grid, dispatch: impl FnOnce()) {
    let is_timed = known.attempt(|recorder| recorder.before_dispatch(commands, grid));
    dispatch();
    if is_timed == Some(true) {
        known.observe(|recorder| recorder.after_dispatch(commands));
    }
}

pub unsafe extern "system" fn dispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        let grid = Grid::Groups([x, y, z]);
        around(&known, commands, grid, || (known.next.dispatch)(commands, x, y, z));
    }
}

pub unsafe extern "system" fn dispatch_base(
    commands: vk::CommandBuffer,
    first_x: u32,
    first_y: u32,
    first_z: u32,
    x: u32,
    y: u32,
    z: u32,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        let grid =
            if [first_x, first_y, first_z] == [0; 3] { Grid::Groups([x, y, z]) } else { Grid::Shifted([x, y, z]) };
        around(&known, commands, grid, || (known.next.dispatch_base)(commands, first_x, first_y, first_z, x, y, z));
    }
}

pub unsafe extern "system" fn dispatch_indirect(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        let grid = Grid::Indirect(buffer, offset);
        around(&known, commands, grid, || (known.next.dispatch_indirect)(commands, buffer, offset));
    }
}

pub unsafe extern "system" fn execute(commands: vk::CommandBuffer, count: u32, secondaries: *const vk::CommandBuffer) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            for secondary in array(secondaries, count) {
                let inner = recorder.commands.entry(*secondary).or_default().closed.clone();
                recorder.commands.entry(commands).or_default().closed.extend(inner);
            }
        });
        (known.next.execute)(commands, count, secondaries);
    }
}

pub unsafe extern "system" fn begin_condition(
    commands: vk::CommandBuffer,
    info: *const vk::ConditionalRenderingBeginInfoEXT,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| recorder.commands.entry(commands).or_default().bound.is_conditional = true);
        (known.next.begin_condition)(commands, info);
    }
}

pub unsafe extern "system" fn end_condition(commands: vk::CommandBuffer) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| recorder.commands.entry(commands).or_default().bound.is_conditional = false);
        (known.next.end_condition)(commands);
    }
}
