//! The worker process: it drives one device, and may die with it.

mod batch;
mod check;
mod device_lock;
mod dump;
mod emit;
mod events;
mod guards;
mod identify;
mod measurer;
mod prepare;
mod serve;

pub use serve::serve;
