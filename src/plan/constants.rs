//! The values of a shader's specialisation constants and push constants.

use crate::experiment::Pass;
use crate::expr::{Expr, Names};
use crate::shader::{Interface, Reflection, SpecConstant, Specialisation};
use crate::support::error::{Error, Result};
use crate::support::text::joined;

/// Vulkan takes push constants in whole words.
const PUSH_ALIGNMENT: usize = 4;

/// The constants that `workgroup` and `spec` set.
pub fn specialise(
    spec: &[(String, Expr)],
    names: &dyn Names,
    reflection: &Reflection,
    workgroup: Option<[u32; 3]>,
) -> Result<Specialisation> {
    let mut values = Specialisation::new();
    if let Some(workgroup) = workgroup {
        for (id, size) in reflection.workgroup_ids.into_iter().zip(workgroup) {
            if let Some(id) = id {
                values.insert(id, size.into());
            }
        }
    }
    for (key, value) in spec {
        let constant = find_constant(key, &reflection.constants).map_err(|error| error.at(&value.place))?;
        let bits = if constant.is_bool {
            value.truth(names)?.into()
        } else {
            value.eval_as(names, |value| constant.scalar.encode(value))?
        };
        let earlier = values.insert(constant.id, bits);
        if earlier.is_some_and(|earlier| earlier != bits) {
            let message =
                format!("`{key}` has id {}, which `workgroup` or another entry sets differently", constant.id);
            return Err(value.place.error(message));
        }
    }
    Ok(values)
}

/// `key` is a constant's name or its id.
fn find_constant<'a>(key: &str, constants: &'a [SpecConstant]) -> Result<&'a SpecConstant> {
    for constant in constants {
        if constant.names.iter().any(|name| name == key) || key.parse() == Ok(constant.id) {
            return Ok(constant);
        }
    }
    let listing = if constants.is_empty() { "none".into() } else { joined(constants.iter().map(describe), ", ") };
    Err(Error::invalid(format!("the shader has no specialisation constant `{key}`")).help(format!("it has {listing}")))
}

fn describe(constant: &SpecConstant) -> String {
    format!("{} (id {})", constant.names.first().map_or("unnamed", String::as_str), constant.id)
}

/// `push`, as the shader's block lays it out.
pub fn push_constants(pass: &Pass, names: &dyn Names, interface: &Interface) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match (&interface.push, &pass.push) {
        (Some(block), Some(values)) => {
            let written = values.eval_as(names, |values| block.write(values, 0, &mut bytes));
            written.map_err(|error| error.context("`push`"))?;
        }
        (Some(block), None) if interface.uses_push => {
            let error = Error::invalid("the push constants are not set");
            return Err(error.help(format!("add `push`, with {}", block.listing())));
        }
        (None, Some(values)) if values.eval(names)?.truth() => {
            return Err(values.place.error("the shader has no push constants"));
        }
        _ => {}
    }
    bytes.resize(bytes.len().next_multiple_of(PUSH_ALIGNMENT), 0);
    Ok(bytes)
}
