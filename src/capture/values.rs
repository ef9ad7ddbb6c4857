//! Spells the bytes of constants as an experiment's values.

use crate::data::scalar::Scalar;
use crate::expr::Value;
use crate::shader::{Interface, Shape, Type};
use crate::starter::syntax::{key, list, quoted};
use crate::support::text::joined;
use std::collections::BTreeMap;

/// In the shortest form that gives the same bits, but for those of a NaN.
pub fn number(scalar: Scalar, value: &Value) -> String {
    match value {
        Value::Float(number) if number.is_nan() => "nan".into(),
        Value::Float(number) => {
            let short = format!("{:?}", *number as f32);
            let is_same = short.parse().is_ok_and(|parsed| scalar.float_bits(parsed) == scalar.float_bits(*number));
            if is_same { short } else { format!("{number:?}") }
        }
        // TOML's integers end there, and an expression's do not.
        Value::Int(integer) if *integer > i64::MAX.into() => quoted(&integer.to_string()),
        other => other.to_string(),
    }
}

/// Reads values out of a block's bytes.
pub struct Speller<'a> {
    pub bytes: &'a [u8],
    /// The expression for each address, by its offset. Each is taken out when it is used.
    pub addresses: BTreeMap<u64, String>,
    /// Whether a pointer was met that is neither null nor among those. It is spelt as 0.
    pub has_stray_pointer: bool,
}

/// Equal for push constants that differ only in their padding, and in the buffers that they point to.
pub fn identity(interface: &Interface, bytes: &[u8]) -> String {
    match &interface.push {
        Some(block) if interface.uses_push => {
            Speller { bytes, addresses: BTreeMap::new(), has_stray_pointer: false }.value(block, 0)
        }
        _ => String::new(),
    }
}

impl Speller<'_> {
    /// The lines that set `push`.
    pub fn push_lines(&mut self, block: &Type) -> Vec<String> {
        let members = block.unwrapped().members();
        if members.is_empty() || members.iter().any(|member| member.name.is_none()) {
            return vec![format!("push = {}", self.value(block, 0))];
        }
        let mut lines = Vec::new();
        for (position, member) in members.iter().enumerate() {
            lines.push(format!("push.{} = {}", key(&member.label(position)), self.value(&member.ty, member.offset)));
        }
        lines
    }

    fn value(&mut self, ty: &Type, offset: u64) -> String {
        let shape = &ty.unwrapped().shape;
        let is_as_wide_as_address = matches!(
            shape,
            Shape::Pointer { .. } | Shape::Scalar(Scalar::U64 | Scalar::I64) | Shape::Vector(Scalar::U32, 2)
        );
        if is_as_wide_as_address && let Some(address) = self.addresses.remove(&offset) {
            return quoted(&address);
        }
        match shape {
            Shape::Pointer { .. } => {
                self.has_stray_pointer |= self.scalar(Scalar::U64, offset) != "0";
                "0".into()
            }
            Shape::Scalar(scalar) => self.scalar(*scalar, offset),
            Shape::Vector(scalar, count) => self.row(*scalar, offset, *count, scalar.size() as u64),
            Shape::Matrix { scalar, columns, rows, stride, row_major } => {
                let size = scalar.size() as u64;
                let (across, down) = if *row_major { (size, *stride) } else { (*stride, size) };
                list((0..u64::from(*columns)).map(|column| self.row(*scalar, offset + column * across, *rows, down)))
            }
            Shape::Array { element, length, stride } => {
                list((0..length.unwrap_or(0)).map(|index| self.value(element, offset + index * stride)))
            }
            Shape::Struct(members) if !members.is_empty() && members.iter().all(|member| member.name.is_some()) => {
                let entries = members.iter().enumerate().map(|(position, member)| {
                    format!("{} = {}", key(&member.label(position)), self.value(&member.ty, offset + member.offset))
                });
                format!("{{ {} }}", joined(entries, ", "))
            }
            Shape::Struct(members) => list(members.iter().map(|member| self.value(&member.ty, offset + member.offset))),
            Shape::Opaque => "0".into(),
        }
    }

    fn row(&self, scalar: Scalar, offset: u64, count: u32, stride: u64) -> String {
        list((0..u64::from(count)).map(|index| self.scalar(scalar, offset + index * stride)))
    }

    /// What the application never pushed is 0.
    fn scalar(&self, scalar: Scalar, offset: u64) -> String {
        match self.bytes.get(offset as usize..offset as usize + scalar.size()) {
            Some(bytes) => number(scalar, &scalar.load(bytes)),
            None => "0".into(),
        }
    }
}
