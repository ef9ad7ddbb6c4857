//! `[verify]`: checks a point's outputs after one run from fresh data.

use crate::data::{Comparison, Contents, Expectation, Tally};
use crate::experiment::{Expected, Point, Verify};
use crate::expr::{Expr, Layered, Value};
use crate::plan::{Inputs, file_contents};
use crate::support::error::{Error, Result};
use crate::support::text::readable;
use crate::vulkan::LoadedJob;

pub struct Check {
    position: usize,
    comparison: Comparison,
    max_wrong_pct: f64,
}

/// The buffers that `expressions` name, by name.
pub fn named_buffers<'a>(
    expressions: impl Iterator<Item = &'a Expr> + Clone,
    loaded: &mut LoadedJob,
    is_changed: fn(&crate::plan::Resource) -> bool,
) -> Result<Vec<(String, Value)>> {
    let named = loaded
        .job
        .resources
        .iter()
        .enumerate()
        .filter(|(_, resource)| expressions.clone().any(|expr| expr.uses_name(&resource.name)));
    let value = |(position, resource): (usize, &crate::plan::Resource)| {
        let contents = if is_changed(resource) { loaded.contents(position)? } else { resource.contents.clone() };
        Ok((resource.name.clone(), contents.into_value()))
    };
    named.map(value).collect()
}

impl Check {
    /// `loaded` holds the fresh data. `reference` is the reference point's output, where there is one.
    pub fn new(
        written: &Verify,
        point: &Point,
        inputs: &Inputs,
        loaded: &mut LoadedJob,
        reference: Option<Contents>,
    ) -> Result<Self> {
        let position = loaded.job.position_of(&written.resource);
        let resource = &loaded.job.resources[position];
        let Contents { scalar, count, .. } = resource.contents;
        let initial = named_buffers(written.expressions().collect::<Vec<_>>().into_iter(), loaded, |resource| {
            resource.written_in_set_up
        })?;
        let names = Layered(&initial, point);
        let may_expect_nan = reference.is_none();
        let expected = match (&written.expected, reference) {
            (Expected::PerElement(expr), _) => Expectation::PerElement(expr.per_element(&names)?),
            (Expected::File(path), _) => {
                let file = inputs.data_file(path, point, resource.image().map(|image| &image.format))?;
                let stored = file.scalar.or(Some(scalar));
                Expectation::Contents(file_contents(file, stored, Some(count)).map_err(|error| error.at(&path.place))?)
            }
            (Expected::Point(_), Some(contents))
                if contents.count == count || written.only.is_some() && contents.count > count =>
            {
                Expectation::Contents(contents)
            }
            (Expected::Point(_), other) => {
                let found = other.map_or(0, |contents| contents.count);
                return Err(
                    format!("`{}` has {count} elements, but {found} at the reference point", resource.name).into()
                );
            }
        };
        let number = |written: &Option<Expr>, default: f64| {
            let at_least_zero = |value: &Value| {
                value
                    .number()
                    .and_then(|number| if number >= 0.0 { Ok(number) } else { Err(value.mismatch("0 or more")) })
            };
            written.as_ref().map_or(Ok(default), |expr| expr.eval_as(point, at_least_zero))
        };
        let (atol, rtol) = Comparison::tolerance(scalar);
        let only = written.only.as_ref().map(|only| only.per_element(&names)).transpose()?;
        let comparison = Comparison {
            scalar,
            expected,
            only,
            atol: number(&written.atol, atol)?,
            rtol: number(&written.rtol, rtol)?,
            may_expect_nan,
        };
        Ok(Self { position, comparison, max_wrong_pct: number(&written.max_wrong_pct, 0.0)? })
    }

    /// What is wrong with the output, if anything.
    pub fn fault(&self, loaded: &mut LoadedJob) -> Result<Option<String>> {
        let (name, mut tally) = (&loaded.job.resources[self.position].name, Tally::default());
        loaded.read(self.position, |offset, piece| {
            tally = std::mem::take(&mut tally).then(self.comparison.tally(offset, piece)?);
            Ok(())
        })?;
        if tally.checked == 0 {
            return Err(Error::invalid(format!(
                "the `where` of `[verify.{name}]` picks no element, so nothing is checked"
            )));
        }
        let too_many = 100.0 * tally.wrong as f64 > self.max_wrong_pct * tally.checked as f64;
        // An f32 printed as an f64 has digits that it never had.
        let shown = |value: Value| match value {
            Value::Float(float) if f64::from(float as f32) == float => (float as f32).to_string(),
            other => other.to_string(),
        };
        Ok(tally.first.filter(|_| too_many).map(|(index, actual, expected)| {
            let (wrong, checked, actual, expected) = (tally.wrong, readable(tally.checked as f64), shown(actual), shown(expected));
            format!("{wrong} of {checked} elements of `{name}` are wrong; the first is {name}[{index}] = {actual}, expected {expected}")
        }))
    }
}
