//! The devices of this machine, and new workers for them.

use super::ceiling_log::CeilingLog;
use super::connection::Launcher;
use super::edits::Edits;
use super::link::{Link, Loss, Phase};
use crate::device::losses::Losses;
use crate::device::{self, Device};
use crate::protocol::{Event, Found};
use crate::supervisor::observer::Observer;
use crate::support::error::{Error, Result};
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const DRIVER_REMEDY: &str = "list only the good ones in VK_DRIVER_FILES";

/// Short enough for Ctrl-C to feel immediate.
const NAP: Duration = Duration::from_millis(50);

/// Hands out workers. Starting one takes up to half a second, so one that has not used its device is kept.
pub struct Workers<'a> {
    /// The devices that the user chose.
    pub devices: Vec<Device>,
    pub all_devices: Vec<Device>,
    pub observer: &'a dyn Observer,
    launcher: &'a dyn Launcher,
    spare: Option<Link>,
    losses: Losses,
    /// By the path of the experiment.
    pub(super) edits: HashMap<PathBuf, Edits>,
    pub(in crate::supervisor) ceiling_log: CeilingLog,
}

impl<'a> Workers<'a> {
    /// Asks a first worker for the devices, and keeps those that `selectors` name.
    pub fn find(launcher: &'a dyn Launcher, observer: &'a dyn Observer, selectors: &[String]) -> Result<Self> {
        let mut workers = Self::generic(launcher, observer);
        let mut link = Link::new(launcher.launch()?);
        let Found { devices, warnings } = workers.greeting(&mut link)??;
        for warning in warnings {
            observer.warn(&format!("Vulkan loader: {warning}"));
        }
        workers.devices = device::select(&devices, selectors)?;
        workers.all_devices = devices;
        workers.spare = Some(link);
        Ok(workers)
    }

    /// For checking on a machine without Vulkan.
    pub fn generic(launcher: &'a dyn Launcher, observer: &'a dyn Observer) -> Self {
        Self {
            devices: vec![Device::generic()],
            all_devices: Vec::new(),
            observer,
            launcher,
            spare: None,
            losses: Losses::default(),
            edits: HashMap::new(),
            ceiling_log: CeilingLog::default(),
        }
    }

    /// The inner error is that of a worker which is alive, but found no device.
    fn greeting(&self, link: &mut Link) -> Result<Result<Found>> {
        let loss = match link.reply(Phase::Building, self.observer)? {
            Ok(Event::Devices(found)) => return Ok(found.map_err(Error::from)),
            Ok(other) => Loss::unexpected(&other),
            Err(loss) => loss,
        };
        Err(match loss {
            Loss::Died(death) if !death.is_from_outside => {
                Error::runtime(format!("a Vulkan driver crashed on loading, with {}", death.cause)).help(DRIVER_REMEDY)
            }
            Loss::Stalled => Error::runtime("a Vulkan driver hangs on loading").help(DRIVER_REMEDY),
            other => Error::runtime(format!("a new worker {other}")),
        })
    }

    /// A worker that has greeted, and that nothing has run in.
    pub(super) fn take(&mut self) -> Result<Link> {
        if let Some(spare) = self.spare.take() {
            return Ok(spare);
        }
        let mut link = Link::new(self.launcher.launch()?);
        // Without a device it can still check, and it will say why it cannot measure.
        let _found = self.greeting(&mut link)?;
        Ok(link)
    }

    pub(super) fn give_back(&mut self, unused: Link) {
        self.spare = Some(unused);
    }

    /// A CPU device has no watchdog, and its faults end with its process.
    pub(super) fn note_loss(&mut self, device: &Device) {
        if !device.is_cpu() {
            self.losses.note(self.launcher.time_of_day());
        }
    }

    pub(super) fn wait_after_losses(&mut self, device: &Device) -> Result<()> {
        let Some(pause) = self.losses.pause(self.launcher.time_of_day()) else { return Ok(()) };
        if device.is_cpu() {
            return Ok(());
        }
        self.observer.warn(&pause.to_string());
        let mut left = pause.length;
        while !left.is_zero() {
            self.observer.check_interrupt()?;
            self.launcher.sleep(left.min(NAP));
            left = left.saturating_sub(NAP);
        }
        Ok(())
    }

    /// The shaders, includes and data files that any worker has read.
    pub fn files_read(&self) -> impl Iterator<Item = &str> {
        self.edits.values().flat_map(Edits::paths)
    }

    pub fn validates(&self) -> bool {
        self.launcher.validates()
    }

    pub fn now(&self) -> Instant {
        self.launcher.now()
    }
}
