//! The layout of blocks, and writing users' values into them.

use crate::data::scalar::Scalar;
use crate::expr::Value;
use crate::support::error::{Error, Result, unknown};
use crate::support::text::joined;
use std::{fmt, sync::Arc};

const LARGEST_BLOCK: u64 = 64 << 20;

#[derive(Debug)]
pub struct Type {
    pub shape: Shape,
    /// Up to the end of the last fixed member.
    pub size: u64,
    /// The size without padding.
    pub payload: u64,
    /// Used only where the SPIR-V gives no offsets, as in shared memory.
    pub alignment: u64,
}

#[derive(Debug)]
pub enum Shape {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Matrix { scalar: Scalar, columns: u32, rows: u32, stride: u64, row_major: bool },
    Array { element: Arc<Type>, length: Option<u64>, stride: u64 },
    Struct(Vec<Member>),
    Pointer,
    Opaque,
}

#[derive(Debug)]
pub struct Member {
    pub name: Option<String>,
    pub offset: u64,
    pub ty: Arc<Type>,
}

impl Member {
    pub fn end(&self) -> u64 {
        self.offset + self.ty.size
    }

    pub fn label(&self, position: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("member {position}"))
    }
}

impl Type {
    pub fn new(shape: Shape) -> Self {
        // Far past any device, and low enough that sums cannot overflow.
        const HUGE: u64 = 1 << 46;
        let of = |scalar: &Scalar, count: u32| scalar.size() as u64 * u64::from(count);
        let (size, payload, alignment) = match &shape {
            Shape::Scalar(scalar) => (of(scalar, 1), of(scalar, 1), of(scalar, 1)),
            Shape::Vector(scalar, count) => (of(scalar, *count), of(scalar, *count), of(scalar, 1)),
            Shape::Matrix { scalar, columns, rows, stride, row_major } => {
                let (lines, across) = if *row_major { (rows, columns) } else { (columns, rows) };
                (stride * u64::from(lines - 1) + of(scalar, *across), of(scalar, rows * columns), of(scalar, 1))
            }
            Shape::Array { element, length: None, .. } => (0, 0, element.alignment),
            Shape::Array { element, length: Some(length), stride } => {
                let size = stride.saturating_mul(length - 1).saturating_add(element.size);
                (size, element.payload.saturating_mul(*length), element.alignment)
            }
            Shape::Struct(members) => (
                members.iter().map(Member::end).max().unwrap_or(0),
                members.iter().map(|member| member.ty.payload).sum(),
                members.iter().map(|member| member.ty.alignment).max().unwrap_or(1),
            ),
            Shape::Pointer => (8, 8, 8),
            Shape::Opaque => (0, 0, 1),
        };
        Self { shape, size: size.min(HUGE), payload: payload.min(HUGE), alignment }
    }

    pub fn members(&self) -> &[Member] {
        if let Shape::Struct(members) = &self.shape { members } else { &[] }
    }

    /// The number type at the bottom of arrays, vectors and last members.
    pub fn innermost(&self) -> Option<Scalar> {
        match &self.shape {
            Shape::Scalar(scalar) | Shape::Vector(scalar, _) | Shape::Matrix { scalar, .. } => Some(*scalar),
            Shape::Array { element, .. } => element.innermost(),
            Shape::Struct(members) => members.last()?.ty.innermost(),
            Shape::Pointer => Some(Scalar::U64),
            Shape::Opaque => None,
        }
    }

    /// The members as `name: type`, for messages.
    pub fn listing(&self) -> String {
        joined(
            self.members()
                .iter()
                .enumerate()
                .map(|(position, member)| format!("{}: {}", member.label(position), member.ty)),
            ", ",
        )
    }

    /// Pairs each member with its value from a table by name, or a list in order.
    /// A table may hold other names too if `others_allowed`.
    pub fn assign<'a>(&'a self, value: &'a Value, others_allowed: bool) -> Result<Vec<(&'a Member, &'a Value)>> {
        let members = self.members();
        let with_listing = |error: Error| error.help(format!("the shader has {}", self.listing()));
        let entries = match value {
            Value::Table(entries) => entries,
            Value::List(items) if items.len() == members.len() || (others_allowed && items.len() > members.len()) => {
                return Ok(members.iter().zip(items.iter()).collect());
            }
            Value::List(items) => {
                return Err(with_listing(
                    format!("{} values are given for {} members", items.len(), members.len()).into(),
                ));
            }
            other => return Err(with_listing(other.mismatch("a table of members, or a list"))),
        };
        let names = || members.iter().filter_map(|member| member.name.as_deref());
        if let Some((stray, _)) = entries.iter().find(|(key, _)| !others_allowed && !names().any(|name| name == key)) {
            let error = unknown("member", stray, names());
            return Err(with_listing(if names().next().is_none() {
                error.context("the SPIR-V has no names, so give a list")
            } else {
                error
            }));
        }
        let pair = |(position, member): (usize, &'a Member)| {
            let found = member.name.as_ref().and_then(|name| value.field(name).ok());
            found
                .map(|value| (member, value))
                .ok_or_else(|| with_listing(format!("`{}` is not set", member.label(position)).into()))
        };
        members.iter().enumerate().map(pair).collect()
    }

    /// Writes `value` at `offset`, growing `bytes` as needed. A plain 0 stands for a whole value of zeros.
    pub fn write(&self, value: &Value, offset: u64, bytes: &mut Vec<u8>) -> Result<()> {
        let end = offset.saturating_add(self.size);
        if end > LARGEST_BLOCK {
            return Err(Error::invalid("the block is past the limit of 64 MiB").help("use `type`, `length` and `init`"));
        }
        bytes.resize(bytes.len().max(end as usize), 0);
        let items = |count: u64| match value {
            Value::List(items) if items.len() as u64 == count => Ok(items),
            Value::List(items) => Err(Error::invalid(format!("{self} takes {count} values, not {}", items.len()))),
            other => Err(other.mismatch(&format!("a list for {self}"))),
        };
        let mut put = |scalar: &Scalar, value: &Value, at: u64| {
            scalar.encode(value).map(|bits| scalar.store(bits, &mut bytes[at as usize..]))
        };
        match &self.shape {
            _ if matches!(value, Value::Int(0)) => Ok(()),
            Shape::Scalar(scalar) => put(scalar, value, offset),
            Shape::Pointer => put(&Scalar::U64, value, offset),
            // Shaders without 64-bit integers take an address as a `uvec2`.
            Shape::Vector(Scalar::U32, 2) if matches!(value, Value::Int(1..)) && value.count(1 << 32).is_ok() => {
                put(&Scalar::U64, value, offset)
            }
            Shape::Vector(scalar, count) => (0..)
                .zip(items((*count).into())?.iter())
                .try_for_each(|(position, item)| put(scalar, item, offset + position * scalar.size() as u64)),
            Shape::Matrix { scalar, columns, rows, stride, row_major } => {
                let (rows, size) = (u64::from(*rows), scalar.size() as u64);
                let flat = match items((*columns).into()) {
                    Ok(columns) => columns
                        .iter()
                        .map(|column| match column {
                            Value::List(cells) if cells.len() as u64 == rows => Ok(cells.to_vec()),
                            other => Err(other.mismatch(&format!("a column of {rows} numbers"))),
                        })
                        .collect::<Result<Vec<_>>>()?
                        .concat(),
                    Err(_) => items(u64::from(*columns) * rows)?.to_vec(),
                };
                let (per_column, per_row) = if *row_major { (size, *stride) } else { (*stride, size) };
                (0..).zip(&flat).try_for_each(|(cell, item)| {
                    put(scalar, item, offset + cell / rows * per_column + cell % rows * per_row)
                })
            }
            Shape::Array { element, length, stride } => {
                let given = if let Value::List(items) = value { items.len() as u64 } else { 0 };
                for (position, item) in (0u64..).zip(items(length.unwrap_or(given))?.iter()) {
                    element.write(item, offset.saturating_add(position.saturating_mul(*stride)), bytes)?;
                }
                // A runtime array's length counts whole strides.
                let padded = if length.is_none() {
                    offset.saturating_add(given.saturating_mul(*stride)).min(LARGEST_BLOCK)
                } else {
                    0
                };
                bytes.resize(bytes.len().max(padded as usize), 0);
                Ok(())
            }
            Shape::Struct(_) => {
                self.assign(value, false)?.into_iter().enumerate().try_for_each(|(position, (member, value))| {
                    member
                        .ty
                        .write(value, offset + member.offset, bytes)
                        .map_err(|error| error.context(format_args!("`{}`", member.label(position))))
                })
            }
            Shape::Opaque => Err("this member cannot be given a value".into()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.shape {
            Shape::Scalar(scalar) => out.write_str(scalar.name()),
            Shape::Vector(scalar, count) => write!(out, "vec{count}<{}>", scalar.name()),
            Shape::Matrix { scalar, columns, rows, .. } => write!(out, "mat{columns}x{rows}<{}>", scalar.name()),
            Shape::Array { element, length, .. } => write!(out, "{element}[{}]", joined(length, "")),
            Shape::Struct(members) => write!(
                out,
                "{{{}}}",
                joined(members.iter().enumerate().map(|(position, member)| member.label(position)), ", ")
            ),
            Shape::Pointer => out.write_str("address"),
            Shape::Opaque => out.write_str("opaque"),
        }
    }
}
