//! WGSL's `override` constants, which naga compiles in, and the workgroup size, which may be made of them.

use crate::data::scalar::Scalar;
use crate::expr::Value;
use crate::shader::front_end::seam::BakedConstant;
use crate::shader::options::Options;
use crate::support::error::{Error, Result, unknown};
use naga::back::PipelineConstants;
use naga::back::pipeline_constants::PipelineConstantError;
use naga::{EntryPoint, Expression, Handle, Literal, Module, Override, ScalarKind};

/// Every `override` of the module.
pub fn declared(module: &Module, entry: Option<&EntryPoint>) -> Vec<BakedConstant> {
    let sizes = entry.map_or([None; 3], |entry| workgroup_constants(module, entry));
    let mut constants = Vec::new();
    for (handle, constant) in module.overrides.iter() {
        constants.push(BakedConstant {
            name: constant.name.clone().unwrap_or_default(),
            scalar: scalar_of(module, constant),
            has_default: constant.init.is_some(),
            default: constant.init.and_then(|init| number_of(&module.global_expressions[init])),
            workgroup_axes: (0..sizes.len()).filter(|axis| sizes[*axis] == Some(handle)).collect(),
        });
    }
    constants.retain(|constant| !constant.name.is_empty());
    constants
}

/// What `spec` and `workgroup` set. `module` has only the entry point that runs, whose literal sizes may be replaced.
pub fn values(module: &mut Module, options: &Options) -> Result<PipelineConstants> {
    let mut values = PipelineConstants::default();
    for (key, value) in &options.constants {
        let is_meant = |constant: &&Override| {
            constant.name.as_ref() == Some(key) || constant.id.is_some_and(|id| key.parse() == Ok(id))
        };
        let all = || module.overrides.iter().map(|(_, constant)| constant);
        let Some(constant) = all().find(is_meant) else {
            return Err(unknown("override", key, all().filter_map(|constant| constant.name.as_ref())));
        };
        if let Some(scalar) = scalar_of(module, constant) {
            // naga would drop a fraction in silence.
            scalar.encode(&Value::Float(*value)).map_err(|error| error.context(format_args!("`{key}`")))?;
        }
        set(&mut values, constant, *value)?;
    }
    let Some(workgroup) = options.workgroup else { return Ok(values) };
    let constants = workgroup_constants(module, &module.entry_points[0]);
    for axis in 0..workgroup.len() {
        if let Some(constant) = constants[axis] {
            set(&mut values, &module.overrides[constant], workgroup[axis].into())?;
        } else if options.overrides.workgroup {
            let entry = &mut module.entry_points[0];
            entry.workgroup_size[axis] = workgroup[axis];
            if let Some(computed) = &mut entry.workgroup_size_overrides {
                computed[axis] = None;
            }
        }
    }
    Ok(values)
}

/// The error in the experiment's terms, where the experiment is at fault.
pub fn refusal(cause: &PipelineConstantError) -> Option<Error> {
    let PipelineConstantError::MissingValue(key) = cause else { return None };
    Some(Error::invalid(format!("the override `{key}` has no default")).help("give it a value in `spec`"))
}

fn set(values: &mut PipelineConstants, constant: &Override, value: f64) -> Result<()> {
    let name = constant.name.clone().unwrap_or_default();
    // naga knows a constant that has an id by that alone.
    let key = constant.id.map_or(name.clone(), |id| id.to_string());
    match values.insert(key, value) {
        Some(earlier) if earlier != value => {
            Err(format!("`workgroup` and `spec` set the override `{name}` to both {earlier} and {value}").into())
        }
        _ => Ok(()),
    }
}

/// The override that each size of the workgroup is, where it is one.
fn workgroup_constants(module: &Module, entry: &EntryPoint) -> [Option<Handle<Override>>; 3] {
    entry.workgroup_size_overrides.unwrap_or_default().map(|size| match module.global_expressions[size?] {
        Expression::Override(constant) => Some(constant),
        _ => None,
    })
}

/// None for a boolean.
fn scalar_of(module: &Module, constant: &Override) -> Option<Scalar> {
    let scalar = module.types[constant.ty].inner.scalar()?;
    Some(match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => return None,
        (ScalarKind::Uint, 8) => Scalar::U64,
        (ScalarKind::Uint, _) => Scalar::U32,
        (ScalarKind::Sint, 8) => Scalar::I64,
        (ScalarKind::Sint, _) => Scalar::I32,
        (_, 2) => Scalar::F16,
        (_, 4) => Scalar::F32,
        _ => Scalar::F64,
    })
}

fn number_of(expression: &Expression) -> Option<f64> {
    let Expression::Literal(literal) = expression else { return None };
    match *literal {
        Literal::Bool(value) => Some(u8::from(value).into()),
        Literal::U32(value) => Some(value.into()),
        Literal::I32(value) => Some(value.into()),
        // By way of its shortest digits, so that 0.1 stays 0.1.
        Literal::F32(value) => value.to_string().parse().ok(),
        _ => None,
    }
}
