//! Runs the program as users do: on lavapipe, with the validation layer on and any message a failure.

mod ab;
mod analysis;
mod architecture;
mod audit;
mod automatic;
mod believability;
mod bounds;
mod causes;
mod ceilings;
mod checks;
mod counters;
mod data_files;
mod docs;
mod expressions;
mod fresh_data;
mod outputs;
mod races;
mod releases;
mod resuming;
mod running;
mod sandbox;
mod shaders;
mod shipped;
mod survival;
mod traffic;
mod validation;
