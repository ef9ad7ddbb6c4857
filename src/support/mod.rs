//! What any program needs: errors, files, text, hashes, caches and statistics. Nothing here knows of GPUs.

pub mod cache;
pub mod digest;
pub mod encoding;
pub mod error;
pub mod files;
pub mod kept;
pub mod numbers;
pub mod platform;
pub mod reads;
pub mod stats;
pub mod text;
