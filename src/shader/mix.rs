//! The kinds of work that a shader does, and amounts of them.

use std::ops::{Index, IndexMut};

/// A kind of thing that a shader does, as an audit counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, enum_map::Enum, strum::EnumIter)]
pub enum Operation {
    Fp16,
    Fp32,
    Fp64,
    Transcendental,
    Division,
    Integer,
    PackedDot,
    MatrixFloat,
    MatrixInteger,
    Atomic,
    Barrier,
    BufferLoad,
    BufferStore,
    ImageLoad,
    ImageStore,
    SharedLoad,
    SharedStore,
}

/// An amount of each kind of [`Operation`]: operations, or bytes for loads and stores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mix(pub [f64; 17]);

impl Index<Operation> for Mix {
    type Output = f64;
    fn index(&self, work: Operation) -> &f64 {
        &self.0[work as usize]
    }
}

impl IndexMut<Operation> for Mix {
    fn index_mut(&mut self, work: Operation) -> &mut f64 {
        &mut self.0[work as usize]
    }
}

impl Mix {
    pub fn add(&mut self, other: &Self, times: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(total, amount)| *total += amount * times);
    }

    pub fn flops(&self) -> f64 {
        self[Operation::Fp16] + self[Operation::Fp32] + self[Operation::Fp64] + self[Operation::MatrixFloat]
    }

    pub fn loaded(&self) -> f64 {
        self[Operation::BufferLoad] + self[Operation::ImageLoad]
    }

    pub fn stored(&self) -> f64 {
        self[Operation::BufferStore] + self[Operation::ImageStore]
    }

    /// A rough count of machine instructions, to weigh lines against each other.
    pub fn effort(&self) -> f64 {
        const WEIGHTS: [f64; 17] = [1., 1., 2., 4., 4., 1., 0.125, 0.1, 0.05, 8., 2., 1., 1., 1., 1., 0.5, 0.5];
        self.0.iter().zip(WEIGHTS).map(|(amount, weight)| amount * weight).sum()
    }
}
