//! The worker process: it drives one device, and may die with it.

mod batch;
mod check;
mod compile;
mod device_lock;
mod dump;
mod emit;
mod events;
mod guards;
mod identify;
mod measurer;
mod prepare;
mod program_cells;
mod serve;

pub use serve::serve;
