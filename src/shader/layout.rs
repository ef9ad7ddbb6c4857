//! The types of a shader's blocks, and how they lie in memory.

use crate::data::scalar::Scalar;
use crate::support::text::joined;
use std::{fmt, sync::Arc};

/// Far past any device, and low enough that sums cannot overflow.
const LARGEST_SIZE: u64 = 1 << 46;
const POINTER_BYTES: u64 = 8;

/// A type, with the room that it takes.
#[derive(Debug)]
pub struct Type {
    pub shape: Shape,
    /// Up to the end of the last fixed member.
    pub size: u64,
    /// The size without padding.
    pub payload: u64,
    /// Used only where the SPIR-V gives no offsets, as in shared memory.
    pub alignment: u64,
    /// The most room that a driver may give it there.
    pub std430: Room,
}

/// A size, and the alignment of its start.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub size: u64,
    alignment: u64,
}

impl Room {
    /// Three components are aligned as four are.
    fn of_vector(scalar: Scalar, count: u32) -> Self {
        Self { size: bytes_of(scalar, count), alignment: bytes_of(scalar, count.next_power_of_two()) }
    }

    fn repeated(self, count: u64) -> Self {
        Self { size: self.size.next_multiple_of(self.alignment).saturating_mul(count).min(LARGEST_SIZE), ..self }
    }

    fn followed_by(self, next: Self) -> Self {
        let size = (self.size.next_multiple_of(next.alignment) + next.size).min(LARGEST_SIZE);
        Self { size, alignment: self.alignment.max(next.alignment) }
    }
}

/// What a type is made of. An array without a length runs to the end of its buffer.
#[derive(Debug)]
pub enum Shape {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Matrix {
        scalar: Scalar,
        columns: u32,
        rows: u32,
        stride: u64,
        row_major: bool,
    },
    Array {
        element: Arc<Type>,
        length: Option<u64>,
        stride: u64,
    },
    Struct(Vec<Member>),
    /// `leads_to_pointers` where what it points at ends in further addresses.
    Pointer {
        leads_to_pointers: bool,
    },
    Opaque,
}

impl Shape {
    fn size(&self) -> u64 {
        match self {
            Self::Scalar(_) | Self::Vector(..) | Self::Pointer { .. } => self.payload(),
            Self::Matrix { scalar, columns, rows, stride, row_major: true } => {
                stride * u64::from(rows - 1) + bytes_of(*scalar, *columns)
            }
            Self::Matrix { scalar, columns, rows, stride, row_major: false } => {
                stride * u64::from(columns - 1) + bytes_of(*scalar, *rows)
            }
            Self::Array { element, length: Some(length), stride } => {
                stride.saturating_mul(length - 1).saturating_add(element.size)
            }
            Self::Struct(members) => members.iter().map(Member::end).max().unwrap_or(0),
            Self::Array { length: None, .. } | Self::Opaque => 0,
        }
    }

    fn payload(&self) -> u64 {
        match self {
            Self::Scalar(scalar) => bytes_of(*scalar, 1),
            Self::Vector(scalar, count) => bytes_of(*scalar, *count),
            Self::Matrix { scalar, columns, rows, .. } => bytes_of(*scalar, rows * columns),
            Self::Array { element, length, .. } => element.payload.saturating_mul(length.unwrap_or(0)),
            Self::Struct(members) => members.iter().map(|member| member.ty.payload).sum(),
            Self::Pointer { .. } => POINTER_BYTES,
            Self::Opaque => 0,
        }
    }

    fn std430(&self) -> Room {
        match self {
            Self::Vector(scalar, count) => Room::of_vector(*scalar, *count),
            Self::Matrix { scalar, columns, rows, .. } => Room::of_vector(*scalar, *rows).repeated((*columns).into()),
            Self::Array { element, length, .. } => element.std430.repeated(length.unwrap_or(0)),
            Self::Struct(members) => {
                let mut room = Room { size: 0, alignment: 1 };
                for member in members {
                    room = room.followed_by(member.ty.std430);
                }
                room.repeated(1)
            }
            Self::Scalar(_) | Self::Pointer { .. } | Self::Opaque => {
                Room { size: self.size(), alignment: self.alignment() }
            }
        }
    }

    fn alignment(&self) -> u64 {
        match self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) | Self::Matrix { scalar, .. } => bytes_of(*scalar, 1),
            Self::Array { element, .. } => element.alignment,
            Self::Struct(members) => members.iter().map(|member| member.ty.alignment).max().unwrap_or(1),
            Self::Pointer { .. } => POINTER_BYTES,
            Self::Opaque => 1,
        }
    }
}

fn bytes_of(scalar: Scalar, count: u32) -> u64 {
    scalar.size() as u64 * u64::from(count)
}

/// A member of a struct. SPIR-V that was stripped has no names.
#[derive(Debug)]
pub struct Member {
    pub name: Option<String>,
    pub offset: u64,
    pub ty: Arc<Type>,
    /// Whether it is alone in a struct that a compiler made up, and that the shader's author has never seen.
    pub is_wrapped: bool,
}

impl Member {
    pub fn end(&self) -> u64 {
        self.offset + self.ty.size
    }

    /// Its name, or else its position, for messages.
    pub fn label(&self, position: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("member {position}"))
    }
}

impl Type {
    pub fn new(shape: Shape) -> Self {
        Self {
            size: shape.size().min(LARGEST_SIZE),
            payload: shape.payload().min(LARGEST_SIZE),
            alignment: shape.alignment(),
            std430: shape.std430(),
            shape,
        }
    }

    /// Empty unless it is a struct.
    pub fn members(&self) -> &[Member] {
        if let Shape::Struct(members) = &self.shape { members } else { &[] }
    }

    /// The type as the shader's author wrote it.
    pub fn unwrapped(&self) -> &Self {
        match self.members() {
            [only] if only.is_wrapped => &only.ty,
            _ => self,
        }
    }

    /// The number type at the bottom of arrays, vectors and last members.
    pub fn innermost(&self) -> Option<Scalar> {
        match &self.shape {
            Shape::Scalar(scalar) | Shape::Vector(scalar, _) | Shape::Matrix { scalar, .. } => Some(*scalar),
            Shape::Array { element, .. } => element.innermost(),
            Shape::Struct(members) => members.last()?.ty.innermost(),
            Shape::Pointer { .. } => Some(Scalar::U64),
            Shape::Opaque => None,
        }
    }

    /// The members as `name: type`, for messages.
    pub fn listing(&self) -> String {
        let members = self.unwrapped().members().iter().enumerate();
        joined(members.map(|(position, member)| format!("{}: {}", member.label(position), member.ty)), ", ")
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.unwrapped().shape {
            Shape::Scalar(scalar) => out.write_str(scalar.name()),
            Shape::Vector(scalar, count) => write!(out, "vec{count}<{}>", scalar.name()),
            Shape::Matrix { scalar, columns, rows, .. } => write!(out, "mat{columns}x{rows}<{}>", scalar.name()),
            Shape::Array { element, length: Some(length), .. } => write!(out, "{element}[{length}]"),
            Shape::Array { element, length: None, .. } => write!(out, "{element}[]"),
            Shape::Struct(members) => {
                let labels = members.iter().enumerate().map(|(position, member)| member.label(position));
                write!(out, "{{{}}}", joined(labels, ", "))
            }
            Shape::Pointer { .. } => out.write_str("address"),
            Shape::Opaque => out.write_str("opaque"),
        }
    }
}
