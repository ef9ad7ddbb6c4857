//! The worker process: it drives one device, and may die with it.

mod check;
mod device_lock;
mod dump;
mod engine;
mod measurer;
mod outputs;
mod prepare;
mod serve;

pub use serve::{WORKER_ARGUMENT, serve};
