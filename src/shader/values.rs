//! Writes users' values into blocks.

use super::layout::{Member, Shape, Type};
use crate::data::scalar::Scalar;
use crate::expr::Value;
use crate::support::error::{Error, Result, unknown};

/// A block is built in the host's memory; larger data is streamed from `init`.
const LARGEST_BLOCK: u64 = 64 << 20;

impl Type {
    /// The type inside a compiler's wrapper, unless `value` spells the wrapper out.
    pub fn as_meant_by(&self, value: &Value) -> &Self {
        let [wrapped] = self.members() else { return self };
        let takes_one = matches!(wrapped.ty.shape, Shape::Array { length: Some(1), .. });
        let is_spelt_out = match value {
            Value::Table(_) => wrapped.name.as_ref().is_some_and(|name| value.field(name).is_ok()),
            Value::List(items) => !takes_one && matches!(items[..], [Value::List(_) | Value::Table(_) | Value::Int(0)]),
            _ => false,
        };
        if is_spelt_out { self } else { self.unwrapped() }
    }

    /// Pairs each member with its value from a table by name, or a list in order.
    /// A table may hold other names too, and a list more values, if `others_allowed`.
    pub fn assign<'a>(&'a self, value: &'a Value, others_allowed: bool) -> Result<Vec<(&'a Member, &'a Value)>> {
        let members = self.members();
        let assigned = match value {
            Value::Table(_) if others_allowed => self.assign_by_name(value),
            Value::Table(entries) => {
                self.check_names(entries.iter().map(|(name, _)| name)).and_then(|()| self.assign_by_name(value))
            }
            Value::List(items) if items.len() == members.len() || (others_allowed && items.len() > members.len()) => {
                Ok(members.iter().zip(items.iter()).collect())
            }
            Value::List(items) => Err(format!("{} values are given for {} members", items.len(), members.len()).into()),
            other => Err(other.mismatch("a table of members, or a list")),
        };
        assigned.map_err(|error| error.help(format!("the shader has {}", self.listing())))
    }

    fn check_names<'a>(&self, given: impl Iterator<Item = &'a String>) -> Result<()> {
        let known: Vec<&str> = self.members().iter().filter_map(|member| member.name.as_deref()).collect();
        for name in given {
            if known.is_empty() {
                return Err(unknown("member", name, known).context("the SPIR-V has no names, so give a list"));
            }
            if !known.contains(&name.as_str()) {
                return Err(unknown("member", name, known));
            }
        }
        Ok(())
    }

    fn assign_by_name<'a>(&'a self, table: &'a Value) -> Result<Vec<(&'a Member, &'a Value)>> {
        let mut assigned = Vec::new();
        for (position, member) in self.members().iter().enumerate() {
            let Some(value) = member.name.as_ref().and_then(|name| table.field(name).ok()) else {
                return Err(format!("`{}` is not set", member.label(position)).into());
            };
            assigned.push((member, value));
        }
        Ok(assigned)
    }

    /// Writes `value` at `offset`, growing `bytes` as needed. A plain 0 stands for a whole value of zeros.
    pub fn write(&self, value: &Value, offset: u64, bytes: &mut Vec<u8>) -> Result<()> {
        let end = offset.saturating_add(self.size);
        if end > LARGEST_BLOCK {
            return Err(Error::invalid("the block is past the limit of 64 MiB").help("use `type`, `length` and `init`"));
        }
        grow(bytes, end);
        if matches!(value, Value::Int(0)) {
            return Ok(());
        }
        let meant = self.as_meant_by(value);
        if !std::ptr::eq(meant, self) {
            return meant.write(value, offset, bytes);
        }
        match &self.shape {
            Shape::Scalar(scalar) => put(*scalar, value, offset, bytes)?,
            Shape::Pointer { .. } => put(Scalar::U64, value, offset, bytes)?,
            // Shaders without 64-bit integers take an address as a `uvec2`.
            Shape::Vector(Scalar::U32, 2) if is_past_32_bits(value) => put(Scalar::U64, value, offset, bytes)?,
            Shape::Vector(scalar, count) => {
                for (position, item) in (0..).zip(self.items(value, (*count).into())?) {
                    put(*scalar, item, offset + position * scalar.size() as u64, bytes)?;
                }
            }
            Shape::Matrix { scalar, columns, rows, stride, row_major } => {
                let rows = u64::from(*rows);
                let size = scalar.size() as u64;
                for (position, cell) in (0..).zip(self.matrix_cells(value, (*columns).into(), rows)?) {
                    let column = position / rows;
                    let row = position % rows;
                    let within = if *row_major { row * stride + column * size } else { column * stride + row * size };
                    put(*scalar, cell, offset + within, bytes)?;
                }
            }
            Shape::Array { element, length: Some(length), stride } => {
                element.write_each(self.items(value, *length)?, offset, *stride, bytes)?;
            }
            Shape::Array { element, length: None, stride } => {
                let items = self.list(value)?;
                element.write_each(items, offset, *stride, bytes)?;
                // A runtime array's length counts whole strides.
                grow(bytes, element_offset(offset, items.len(), *stride).min(LARGEST_BLOCK));
            }
            Shape::Struct(_) => self.write_members(value, offset, bytes)?,
            Shape::Opaque => return Err("this member cannot be given a value".into()),
        }
        Ok(())
    }

    fn write_each(&self, items: &[Value], offset: u64, stride: u64, bytes: &mut Vec<u8>) -> Result<()> {
        for (position, item) in items.iter().enumerate() {
            self.write(item, element_offset(offset, position, stride), bytes)?;
        }
        Ok(())
    }

    fn write_members(&self, value: &Value, offset: u64, bytes: &mut Vec<u8>) -> Result<()> {
        for (position, (member, value)) in self.assign(value, false)?.into_iter().enumerate() {
            if let Err(error) = member.ty.write(value, offset + member.offset, bytes) {
                return Err(error.context(format_args!("`{}`", member.label(position))));
            }
        }
        Ok(())
    }

    /// A matrix's cells column by column, from a list of columns or from one flat list.
    fn matrix_cells<'a>(&self, value: &'a Value, columns: u64, rows: u64) -> Result<Vec<&'a Value>> {
        let list = self.list(value)?;
        if list.len() as u64 != columns {
            return Ok(self.items(value, columns * rows)?.iter().collect());
        }
        let mut cells = Vec::new();
        for column in list {
            match column {
                Value::List(items) if items.len() as u64 == rows => cells.extend(items.iter()),
                other => return Err(other.mismatch(&format!("a column of {rows} numbers"))),
            }
        }
        Ok(cells)
    }

    fn items<'a>(&self, value: &'a Value, count: u64) -> Result<&'a [Value]> {
        let items = self.list(value)?;
        if items.len() as u64 != count {
            return Err(Error::invalid(format!("{self} takes {count} values, not {}", items.len())));
        }
        Ok(items)
    }

    fn list<'a>(&self, value: &'a Value) -> Result<&'a [Value]> {
        match value {
            Value::List(items) => Ok(items),
            other => Err(other.mismatch(&format!("a list for {self}"))),
        }
    }
}

fn is_past_32_bits(value: &Value) -> bool {
    matches!(value, Value::Int(1..)) && value.count(1 << 32).is_ok()
}

fn element_offset(start: u64, position: usize, stride: u64) -> u64 {
    start.saturating_add(stride.saturating_mul(position as u64))
}

fn grow(bytes: &mut Vec<u8>, length: u64) {
    bytes.resize(bytes.len().max(length as usize), 0);
}

fn put(scalar: Scalar, value: &Value, offset: u64, bytes: &mut [u8]) -> Result<()> {
    scalar.store(scalar.encode(value)?, &mut bytes[offset as usize..]);
    Ok(())
}
