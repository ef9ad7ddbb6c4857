//! SPIR-V's types and constants, as they are once specialisation constants have their values.

use super::layout::{Member, Shape, Type};
use super::spirv::{Globals, malformed, word};
use crate::data::scalar::Scalar;
use crate::support::error::{Error, Result};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, FPEncoding, Op, Word};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// The bits of specialisation constants, by id.
pub type Specialisation = BTreeMap<u32, u64>;

/// A matrix's stride and whether it is row-major. The struct that holds it says so, not its own type.
type MatrixLayout = (Option<u32>, bool);

pub struct Resolver<'a> {
    pub globals: &'a Globals,
    values: &'a Specialisation,
    /// The specialisation constants that an answer so far depended on.
    pub consulted: BTreeSet<u32>,
    types: HashMap<(Word, MatrixLayout), Arc<Type>>,
    constants: HashMap<Word, i128>,
    depth: usize,
}

/// A cooperative matrix type.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    pub component: &'static str,
    pub rows: u32,
    pub columns: u32,
    /// 0 for A, 1 for B, 2 for the accumulator.
    pub role: u32,
    pub spans_subgroup: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(globals: &'a Globals, values: &'a Specialisation) -> Self {
        Self { globals, values, consulted: BTreeSet::new(), types: HashMap::new(), constants: HashMap::new(), depth: 0 }
    }

    fn nested<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= 64 {
            return Err("the shader's types or constants are nested past the limit of 64 levels".into());
        }
        self.depth += 1;
        let resolved = resolve(self);
        self.depth -= 1;
        resolved
    }

    /// Booleans read as `u32`, and 8-bit floats as `u8`: that is how the host supplies them.
    pub fn scalar(&self, id: Option<Word>) -> Result<Scalar> {
        let definition = self.globals.definition(id)?;
        let encoded = definition.operands.len() > 1;
        Ok(match (definition.class.opcode, word(definition, 0), word(definition, 1) == Some(1)) {
            (Op::TypeBool, ..) | (Op::TypeInt, Some(32), false) => Scalar::U32,
            (Op::TypeInt, Some(8), true) => Scalar::I8,
            (Op::TypeInt | Op::TypeFloat, Some(8), _) => Scalar::U8,
            (Op::TypeInt, Some(16), signed) => {
                if signed {
                    Scalar::I16
                } else {
                    Scalar::U16
                }
            }
            (Op::TypeInt, Some(32), true) => Scalar::I32,
            (Op::TypeInt, Some(64), signed) => {
                if signed {
                    Scalar::I64
                } else {
                    Scalar::U64
                }
            }
            (Op::TypeFloat, Some(16), _) => {
                if encoded {
                    Scalar::Bf16
                } else {
                    Scalar::F16
                }
            }
            (Op::TypeFloat, Some(32), _) => Scalar::F32,
            (Op::TypeFloat, Some(64), _) => Scalar::F64,
            _ => return Err(malformed("a number type was expected")),
        })
    }

    pub fn resolve(&mut self, id: Option<Word>) -> Result<Arc<Type>> {
        self.resolve_with(id, (None, false))
    }

    fn resolve_with(&mut self, id: Option<Word>, matrices: MatrixLayout) -> Result<Arc<Type>> {
        let (definition, key) = (self.globals.definition(id)?, (id.unwrap_or(0), matrices));
        if let Some(known) = self.types.get(&key) {
            return Ok(known.clone());
        }
        let resolved = Arc::new(Type::new(self.nested(|this| this.shape(key.0, definition, matrices))?));
        self.types.insert(key, resolved.clone());
        Ok(resolved)
    }

    fn shape(&mut self, id: Word, definition: &Instruction, matrices: MatrixLayout) -> Result<Shape> {
        let globals = self.globals;
        let small = |definition| {
            word(definition, 1).filter(|count| (1..=16).contains(count)).ok_or_else(|| malformed("a vector's size"))
        };
        Ok(match definition.class.opcode {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => Shape::Scalar(self.scalar(Some(id))?),
            Op::TypeVector => Shape::Vector(self.scalar(word(definition, 0))?, small(definition)?),
            Op::TypeMatrix => {
                let column = globals.definition(word(definition, 0))?;
                let (scalar, rows) = (self.scalar(word(column, 0))?, small(column)?);
                let stride = matrices.0.unwrap_or(rows * scalar.size() as u32).into();
                Shape::Matrix { scalar, columns: small(definition)?, rows, stride, row_major: matrices.1 }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.resolve_with(word(definition, 0), matrices)?;
                let length = word(definition, 1).map(|length| self.constant(Some(length))).transpose()?;
                if let Some(length) = length.filter(|length| *length < 1) {
                    return Err(
                        Error::invalid(format!("an array's length comes to {length}")).help("check the `spec` values")
                    );
                }
                let stride = globals
                    .number((id, None), Decoration::ArrayStride)
                    .map_or(element.size.next_multiple_of(element.alignment), u64::from);
                Shape::Array { element, length: length.map(|length| length as u64), stride }
            }
            Op::TypeStruct => {
                let mut members: Vec<Member> = Vec::new();
                for position in 0..definition.operands.len() {
                    let target = (id, Some(position as u32));
                    let layout =
                        (globals.number(target, Decoration::MatrixStride), globals.has(target, Decoration::RowMajor));
                    let member = self.resolve_with(word(definition, position), layout)?;
                    let packed = members.last().map_or(0, Member::end).next_multiple_of(member.alignment);
                    let offset = globals.number(target, Decoration::Offset).map_or(packed, u64::from);
                    members.push(Member { name: globals.name(target).map(String::from), offset, ty: member });
                }
                Shape::Struct(members)
            }
            Op::TypePointer | Op::TypeUntypedPointerKHR => Shape::Pointer,
            _ => Shape::Opaque,
        })
    }

    pub fn tile(&mut self, id: Option<Word>) -> Result<Option<Tile>> {
        let definition = self.globals.definition(id)?;
        if definition.class.opcode != Op::TypeCooperativeMatrixKHR {
            return Ok(None);
        }
        let component = match self.globals.definition(word(definition, 0))?.operands.get(1) {
            Some(Operand::FPEncoding(FPEncoding::Float8E4M3EXT)) => "e4m3",
            Some(Operand::FPEncoding(FPEncoding::Float8E5M2EXT)) => "e5m2",
            _ => self.scalar(word(definition, 0))?.name(),
        };
        let [scope, rows, columns, role] =
            [1, 2, 3, 4].map(|position| self.constant(word(definition, position)).map(|value| value as u32));
        Ok(Some(Tile {
            component,
            rows: rows?,
            columns: columns?,
            role: role?,
            spans_subgroup: scope? == rspirv::spirv::Scope::Subgroup as u32,
        }))
    }

    /// The bits that a scalar constant has unless it is specialised.
    pub fn default_bits(definition: &Instruction) -> u64 {
        match definition.operands.first() {
            Some(Operand::LiteralBit32(bits)) => (*bits).into(),
            Some(Operand::LiteralBit64(bits)) => *bits,
            _ => matches!(definition.class.opcode, Op::ConstantTrue | Op::SpecConstantTrue).into(),
        }
    }

    /// The value of an integer or boolean constant.
    pub fn constant(&mut self, id: Option<Word>) -> Result<i128> {
        let (definition, id) = (self.globals.definition(id)?, id.unwrap_or(0));
        if let Some(known) = self.constants.get(&id) {
            return Ok(*known);
        }
        let bits = match self.globals.number((id, None), Decoration::SpecId) {
            Some(spec_id) => {
                self.consulted.insert(spec_id);
                self.values.get(&spec_id).copied().unwrap_or(Self::default_bits(definition))
            }
            None if definition.class.opcode == Op::SpecConstantOp => {
                self.nested(|this| this.operation(definition))? as u64
            }
            None => Self::default_bits(definition),
        };
        let value = self.scalar(definition.result_type)?.decode(bits).integer()?;
        self.constants.insert(id, value);
        Ok(value)
    }

    fn operation(&mut self, definition: &Instruction) -> Result<i128> {
        let Some(Operand::LiteralSpecConstantOpInteger(operation)) = definition.operands.first() else {
            return Err(malformed("a specialisation constant has no operation"));
        };
        if *operation == Op::CompositeExtract {
            let mut part = word(definition, 1);
            for position in 2..definition.operands.len() {
                part = word(self.globals.definition(part)?, word(definition, position).unwrap_or(0) as usize);
            }
            return self.constant(part);
        }
        let mut operands = [0; 3];
        for (position, operand) in operands.iter_mut().enumerate().take(definition.operands.len() - 1) {
            *operand = self.constant(word(definition, position + 1))?;
        }
        let [a, b, c] = operands;
        let by_zero = || Error::invalid("a specialisation constant divides by zero").help("check the `spec` values");
        Ok(match operation {
            Op::SConvert | Op::UConvert => a,
            Op::SNegate => -a,
            Op::Not => !a,
            Op::IAdd => a + b,
            Op::ISub => a - b,
            Op::IMul => a.wrapping_mul(b),
            Op::UDiv | Op::SDiv => a.checked_div(b).ok_or_else(by_zero)?,
            Op::UMod | Op::SMod => a.checked_rem_euclid(b).ok_or_else(by_zero)?,
            Op::SRem => a.checked_rem(b).ok_or_else(by_zero)?,
            Op::ShiftLeftLogical => a << (b & 63),
            Op::ShiftRightLogical | Op::ShiftRightArithmetic => a >> (b & 63),
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::BitwiseXor => a ^ b,
            Op::LogicalNot => (a == 0).into(),
            Op::IEqual | Op::LogicalEqual => (a == b).into(),
            Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
            Op::ULessThan | Op::SLessThan => (a < b).into(),
            Op::ULessThanEqual | Op::SLessThanEqual => (a <= b).into(),
            Op::UGreaterThan | Op::SGreaterThan => (a > b).into(),
            Op::UGreaterThanEqual | Op::SGreaterThanEqual => (a >= b).into(),
            Op::Select => {
                if a != 0 {
                    b
                } else {
                    c
                }
            }
            other => {
                return Err(format!(
                    "a size depends on Op{other:?} of a specialisation constant, which is not supported"
                )
                .into());
            }
        })
    }
}
