//! What the loss of a worker means for the point that it was given.

use super::link::{LONGEST_BUILD, Loss};
use crate::protocol::Outcome;
use crate::results::PointId;
use crate::support::error::{Error, Kind};

/// A worker that was lost in the middle of a request.
pub struct Casualty {
    pub loss: Loss,
    /// The point that was on the device.
    pub running: Option<PointId>,
}

impl Casualty {
    /// For the one point that is to blame. It keeps its id only if another try would end the same way.
    pub fn outcome(self) -> Outcome {
        let loss = &self.loss;
        let error = match loss {
            Loss::Died(death) if death.is_from_outside => Error::new(Kind::DeviceLost, format!("the worker {loss}"))
                .help("if memory ran out, make the point smaller; --resume tries it again"),
            Loss::Died(_) if self.running.is_some() => {
                Error::new(Kind::DeviceLost, format!("the worker {loss} while the point ran"))
                    .help("look for an access out of bounds, or through a bad address")
            }
            Loss::Died(_) => Error::new(
                Kind::DeviceLost,
                format!("the shader compiler or the driver {loss} while building the point"),
            )
            .help("check the shader with --emit and spirv-val"),
            Loss::Stalled => {
                Error::new(Kind::Timeout, format!("building the point took over {} s", LONGEST_BUILD.as_secs()))
                    .help("make the shader smaller")
            }
            Loss::Silent(_) => Error::new(Kind::Timeout, format!("the worker {loss}")).help("--resume tries it again"),
            Loss::Confused(_) => Error::runtime(format!("the worker {loss}")).help("--resume tries it again"),
        };
        Outcome::failed(if loss.is_hosts_fault() { None } else { self.running }, &error)
    }
}
