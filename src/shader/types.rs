//! SPIR-V's types and constants, as they are once specialisation constants have their values.

use super::fold::{Unfolded, fold, truncated};
use super::globals::{Globals, Subject};
use super::layout::{Member, Shape, Type};
use super::spirv::{malformed, word};
use crate::data::scalar::Scalar;
use crate::support::error::{Error, Result};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, FPEncoding, Op, Scope, Word};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// Bounds the recursion, as a damaged module can define a type or a constant by itself.
const DEEPEST_NESTING: usize = 64;
/// The longest vector that any of SPIR-V's capabilities allows.
const MOST_COMPONENTS: u32 = 16;

/// The bits of specialisation constants, by id.
pub type Specialisation = BTreeMap<u32, u64>;

/// A cooperative matrix type.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    pub component: &'static str,
    pub rows: u32,
    pub columns: u32,
    pub role: TileRole,
    pub spans_subgroup: bool,
}

/// A cooperative matrix's place in `A * B + accumulator`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TileRole {
    A,
    B,
    Accumulator,
}

/// How a matrix lies in memory. The struct that holds it says so, not its own type.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct MatrixLayout {
    stride: Option<u32>,
    row_major: bool,
}

/// Works out types and constants for one set of specialisation values, each once.
pub struct Resolver<'a> {
    pub globals: &'a Globals,
    values: &'a Specialisation,
    /// The specialisation constants that an answer so far depended on.
    pub consulted: BTreeSet<u32>,
    types: HashMap<(Word, MatrixLayout), Arc<Type>>,
    constants: HashMap<Word, u64>,
    depth: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(globals: &'a Globals, values: &'a Specialisation) -> Self {
        Self { globals, values, consulted: BTreeSet::new(), types: HashMap::new(), constants: HashMap::new(), depth: 0 }
    }

    fn nested<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= DEEPEST_NESTING {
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
        let is_signed = word(definition, 1) == Some(1);
        let has_encoding = definition.operands.len() > 1;
        Ok(match (definition.class.opcode, word(definition, 0)) {
            (Op::TypeInt, Some(8)) if is_signed => Scalar::I8,
            (Op::TypeInt, Some(16)) if is_signed => Scalar::I16,
            (Op::TypeInt, Some(32)) if is_signed => Scalar::I32,
            (Op::TypeInt, Some(64)) if is_signed => Scalar::I64,
            (Op::TypeInt | Op::TypeFloat, Some(8)) => Scalar::U8,
            (Op::TypeInt, Some(16)) => Scalar::U16,
            (Op::TypeInt, Some(32)) | (Op::TypeBool, _) => Scalar::U32,
            (Op::TypeInt, Some(64)) => Scalar::U64,
            (Op::TypeFloat, Some(16)) if has_encoding => Scalar::Bf16,
            (Op::TypeFloat, Some(16)) => Scalar::F16,
            (Op::TypeFloat, Some(32)) => Scalar::F32,
            (Op::TypeFloat, Some(64)) => Scalar::F64,
            _ => return Err(malformed("a number type was expected")),
        })
    }

    pub fn resolve(&mut self, id: Option<Word>) -> Result<Arc<Type>> {
        self.resolve_with(id, MatrixLayout::default())
    }

    fn resolve_with(&mut self, id: Option<Word>, matrices: MatrixLayout) -> Result<Arc<Type>> {
        let definition = self.globals.definition(id)?;
        let id = id.unwrap_or(0);
        if let Some(known) = self.types.get(&(id, matrices)) {
            return Ok(known.clone());
        }
        let shape = self.nested(|this| this.shape(id, definition, matrices))?;
        let resolved = Arc::new(Type::new(shape));
        self.types.insert((id, matrices), resolved.clone());
        Ok(resolved)
    }

    fn shape(&mut self, id: Word, definition: &Instruction, matrices: MatrixLayout) -> Result<Shape> {
        match definition.class.opcode {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => Ok(Shape::Scalar(self.scalar(Some(id))?)),
            Op::TypeVector => Ok(Shape::Vector(self.scalar(word(definition, 0))?, component_count(definition)?)),
            Op::TypeMatrix => self.matrix(definition, matrices),
            Op::TypeArray | Op::TypeRuntimeArray => self.array(id, definition, matrices),
            Op::TypeStruct => self.structure(id, definition),
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                Ok(Shape::Pointer { leads_to_pointers: self.ends_in_pointer(word(definition, 1)) })
            }
            _ => Ok(Shape::Opaque),
        }
    }

    fn ends_in_pointer(&self, mut ty: Option<Word>) -> bool {
        for _ in 0..DEEPEST_NESTING {
            let Ok(definition) = self.globals.definition(ty) else { break };
            ty = match definition.class.opcode {
                Op::TypePointer => return true,
                Op::TypeArray | Op::TypeRuntimeArray => word(definition, 0),
                Op::TypeStruct => word(definition, definition.operands.len().saturating_sub(1)),
                _ => None,
            };
        }
        false
    }

    fn matrix(&self, definition: &Instruction, layout: MatrixLayout) -> Result<Shape> {
        let column = self.globals.definition(word(definition, 0))?;
        let scalar = self.scalar(word(column, 0))?;
        let rows = component_count(column)?;
        let stride = layout.stride.unwrap_or(rows * scalar.size() as u32).into();
        Ok(Shape::Matrix { scalar, columns: component_count(definition)?, rows, stride, row_major: layout.row_major })
    }

    fn array(&mut self, id: Word, definition: &Instruction, matrices: MatrixLayout) -> Result<Shape> {
        let element = self.resolve_with(word(definition, 0), matrices)?;
        let length = match word(definition, 1) {
            Some(constant) => Some(self.array_length(constant)?),
            None => None,
        };
        let stride = match self.globals.number(id, Decoration::ArrayStride) {
            Some(stride) => stride.into(),
            None => element.size.next_multiple_of(element.alignment),
        };
        Ok(Shape::Array { element, length, stride })
    }

    fn array_length(&mut self, constant: Word) -> Result<u64> {
        let length = self.constant(Some(constant))?;
        if length < 1 {
            return Err(Error::invalid(format!("an array's length comes to {length}")).help("check the `spec` values"));
        }
        Ok(length as u64)
    }

    fn structure(&mut self, id: Word, definition: &Instruction) -> Result<Shape> {
        let globals = self.globals;
        let mut members: Vec<Member> = Vec::new();
        for position in 0..definition.operands.len() {
            let member = Subject::Member { of: id, position: position as u32 };
            let matrices = MatrixLayout {
                stride: globals.number(member, Decoration::MatrixStride),
                row_major: globals.has(member, Decoration::RowMajor),
            };
            let ty = self.resolve_with(word(definition, position), matrices)?;
            let offset = match globals.number(member, Decoration::Offset) {
                Some(offset) => offset.into(),
                None => members.last().map_or(0, Member::end).next_multiple_of(ty.alignment),
            };
            members.push(Member { name: globals.name(member).map(String::from), offset, ty, is_wrapped: false });
        }
        if let [only] = members.as_mut_slice() {
            only.is_wrapped = is_wrapper(globals.name(id), only);
        }
        Ok(Shape::Struct(members))
    }

    /// None unless `id` is a cooperative matrix type.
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
        Ok(Some(Tile {
            component,
            rows: self.constant(word(definition, 2))? as u32,
            columns: self.constant(word(definition, 3))? as u32,
            role: match self.constant(word(definition, 4))? {
                0 => TileRole::A,
                1 => TileRole::B,
                _ => TileRole::Accumulator,
            },
            spans_subgroup: self.constant(word(definition, 1))? as u32 == Scope::Subgroup as u32,
        }))
    }

    /// The value of an integer or boolean constant.
    pub fn constant(&mut self, id: Option<Word>) -> Result<i128> {
        let bits = self.bits(id)?;
        self.scalar(self.globals.definition(id)?.result_type)?.decode(bits).integer()
    }

    /// The bits of a scalar constant.
    pub fn bits(&mut self, id: Option<Word>) -> Result<u64> {
        let definition = self.globals.definition(id)?;
        let id = id.unwrap_or(0);
        if let Some(known) = self.constants.get(&id) {
            return Ok(*known);
        }
        let bits = if let Some(spec_id) = self.globals.number(id, Decoration::SpecId) {
            self.consulted.insert(spec_id);
            self.values.get(&spec_id).copied().unwrap_or(default_bits(definition))
        } else if definition.class.opcode == Op::SpecConstantOp {
            self.nested(|this| this.derived_constant(definition))?
        } else {
            default_bits(definition)
        };
        let bits = truncated(bits, self.width(definition.result_type)?);
        self.constants.insert(id, bits);
        Ok(bits)
    }

    /// The bits in a scalar type.
    fn width(&self, ty: Option<Word>) -> Result<u32> {
        Ok(8 * self.scalar(ty)?.size() as u32)
    }

    fn derived_constant(&mut self, definition: &Instruction) -> Result<u64> {
        let Some(Operand::LiteralSpecConstantOpInteger(operation)) = definition.operands.first() else {
            return Err(malformed("a specialisation constant has no operation"));
        };
        if *operation == Op::CompositeExtract {
            let mut part = word(definition, 1);
            for position in 2..definition.operands.len() {
                let index = word(definition, position).unwrap_or(0);
                part = word(self.globals.definition(part)?, index as usize);
            }
            return self.bits(part);
        }
        let mut operands = [0; 3];
        for (operand, position) in operands.iter_mut().zip(1..definition.operands.len()) {
            *operand = self.bits(word(definition, position))?;
        }
        let width = self.width(self.globals.definition(word(definition, 1))?.result_type)?;
        fold(*operation, width, operands).map_err(|cause| match cause {
            Unfolded::DividesByZero => {
                Error::invalid("a specialisation constant divides by zero").help("check the `spec` values")
            }
            Unfolded::Unsupported => {
                format!("a size depends on Op{operation:?} of a specialisation constant, which is not supported").into()
            }
        })
    }
}

/// Slang puts arrays and matrices in structs of their own, and naga a block's struct in another that has no names.
fn is_wrapper(name: Option<&str>, only: &Member) -> bool {
    let is_made_up = match name {
        Some(name) => name.starts_with("_Array_") || name.starts_with("_MatrixStorage_"),
        None => only.name.is_none() && only.ty.members().iter().any(|member| member.name.is_some()),
    };
    is_made_up && only.offset == 0
}

/// The bits that a scalar constant has unless it is specialised.
pub fn default_bits(definition: &Instruction) -> u64 {
    match definition.operands.first() {
        Some(Operand::LiteralBit32(bits)) => (*bits).into(),
        Some(Operand::LiteralBit64(bits)) => *bits,
        _ => matches!(definition.class.opcode, Op::ConstantTrue | Op::SpecConstantTrue).into(),
    }
}

/// The components of a vector type, or the columns of a matrix type.
fn component_count(definition: &Instruction) -> Result<u32> {
    match word(definition, 1) {
        Some(count @ 1..=MOST_COMPONENTS) => Ok(count),
        _ => Err(malformed("a vector's size")),
    }
}
