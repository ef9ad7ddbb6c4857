mod uses;

use super::Flow;
use crate::shader::{Compiler, Specialisation, Stage};
use std::sync::Arc;

fn flow_of(text: &str, values: &Specialisation) -> Arc<Flow> {
    Compiler::new(None).built_in(text, Stage::Compute).unwrap().reflection.flow(values)
}
