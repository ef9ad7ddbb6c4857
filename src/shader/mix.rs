//! The kinds of work that a shader does, and amounts of them.

use enum_map::EnumMap;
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

/// The operations in one instruction of each kind. Matrices are of NVIDIA's shape 16 × 8 × 16, or 32 for integers.
pub const OPERATIONS_IN_AN_INSTRUCTION: [(Operation, f64); 8] = [
    (Operation::Fp16, 4.0),
    (Operation::Fp32, 2.0),
    (Operation::Fp64, 2.0),
    (Operation::Integer, 2.0),
    (Operation::Transcendental, 1.0),
    (Operation::PackedDot, 8.0),
    (Operation::MatrixFloat, 128.0),
    (Operation::MatrixInteger, 256.0),
];

impl Operation {
    /// How many of these one lane's machine instruction does.
    pub fn in_an_instruction(self) -> f64 {
        OPERATIONS_IN_AN_INSTRUCTION.iter().find(|(operation, _)| *operation == self).map_or(1.0, |(_, count)| *count)
    }

    /// Roughly the machine instructions that one operation, or one byte, takes.
    fn weight(self) -> f64 {
        match self {
            Self::MatrixInteger => 0.05,
            Self::MatrixFloat => 0.1,
            Self::PackedDot => 0.125,
            Self::SharedLoad | Self::SharedStore => 0.5,
            Self::Fp16 | Self::Fp32 | Self::Integer => 1.0,
            Self::BufferLoad | Self::BufferStore | Self::ImageLoad | Self::ImageStore => 1.0,
            Self::Fp64 | Self::Barrier => 2.0,
            Self::Transcendental | Self::Division => 4.0,
            Self::Atomic => 8.0,
        }
    }
}

/// An amount of each kind of [`Operation`]: operations, or bytes for loads and stores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mix(EnumMap<Operation, f64>);

impl Index<Operation> for Mix {
    type Output = f64;

    fn index(&self, operation: Operation) -> &f64 {
        &self.0[operation]
    }
}

impl IndexMut<Operation> for Mix {
    fn index_mut(&mut self, operation: Operation) -> &mut f64 {
        &mut self.0[operation]
    }
}

impl Mix {
    pub fn add(&mut self, other: &Self, times: f64) {
        for (total, amount) in self.0.values_mut().zip(other.0.values()) {
            *total += amount * times;
        }
    }

    pub fn flops(&self) -> f64 {
        self[Operation::Fp16] + self[Operation::Fp32] + self[Operation::Fp64] + self[Operation::MatrixFloat]
    }

    /// The bytes read from buffers and images.
    pub fn loaded(&self) -> f64 {
        self[Operation::BufferLoad] + self[Operation::ImageLoad]
    }

    /// The bytes written to buffers and images.
    pub fn stored(&self) -> f64 {
        self[Operation::BufferStore] + self[Operation::ImageStore]
    }

    /// A rough count of machine instructions, to weigh lines against each other.
    pub fn effort(&self) -> f64 {
        self.0.iter().map(|(operation, amount)| amount * operation.weight()).sum()
    }
}
