//! One `[verify]` table: what a resource must hold after a run from fresh data.

use crate::data::scalar::{Format, Scalar};
use crate::data::{
    Comparison, Condition, Contents, Expectation, KeptReferences, Reference, Tally, Tolerance, WrongElement,
};
use crate::experiment::{Expected, OUTPUT, Point, Verify};
use crate::expr::{Expr, Layered, Names, PerElement, Value, WholeResults};
use crate::plan::{Resource, file_contents};
use crate::support::error::{Error, Result};
use crate::support::text::readable;
use crate::vulkan::LoadedJob;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// Nearly every check fails at once on the data from before the run, so that is compared in growing pieces.
const LARGEST_PIECE_ELEMENTS: u64 = 1 << 22;

/// What the checks of earlier points computed, for those of later ones.
#[derive(Default)]
pub struct KeptForChecks {
    references: KeptReferences,
    whole_results: Arc<WholeResults>,
}

/// A check with all its inputs, which can be applied to any run of the point's job.
pub struct OutputCheck {
    /// Among the job's resources.
    position: usize,
    rule: Rule,
    /// The format of a packed image that is compared component by component, as a tolerance means nothing to its words.
    unpacks: Option<Format>,
    max_wrong_pct: f64,
}

/// A reference point that gives NaN has itself gone wrong.
#[derive(PartialEq)]
enum Nan {
    MayBeExpected,
    IsWrong,
}

/// What each element is held to.
enum Rule {
    Equals(Comparison),
    Holds(UnboundCondition),
}

/// A condition that awaits the output of a run.
struct UnboundCondition {
    holds: Expr,
    only: Option<PerElement>,
    /// The buffers that it names, as they were before the run.
    initial: Vec<(String, Value)>,
    whole_results: Arc<WholeResults>,
}

impl UnboundCondition {
    fn bind(&self, output: Contents, point: &Point) -> Result<Condition<'_>> {
        let after_run = vec![(OUTPUT.to_owned(), output.clone().into_value())];
        let before_run = Layered(&self.initial, &*self.whole_results);
        let holds = self.holds.per_element(&Layered(&after_run, &Layered(&before_run, point)))?;
        Ok(Condition { holds, only: self.only.as_ref(), output })
    }
}

/// How an output failed its check. It displays as the row's `reason`.
pub struct Mismatch {
    resource: String,
    wrong: u64,
    checked: u64,
    first: WrongElement,
    /// The largest difference that would have passed there.
    allowed: f64,
}

/// What checks found after one run.
#[derive(Default)]
pub struct Checked {
    /// Of the first check that failed.
    pub mismatch: Option<Mismatch>,
    /// None if nothing was compared.
    pub max_error: Option<f64>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { resource, wrong, checked, first: WrongElement { index, actual, miss }, allowed } = self;
        write!(out, "{wrong} of {} elements of `{resource}` are wrong; ", readable(*checked as f64))?;
        write!(out, "the first is {resource}[{index}] = {}, ", shown(actual))?;
        match miss {
            Some(miss) if allowed.is_normal() => write!(out, "expected {} within {allowed:.1e}", shown(&miss.expected)),
            Some(miss) => write!(out, "expected {}", shown(&miss.expected)),
            None => write!(out, "for which `holds` is false"),
        }
    }
}

/// An f32 printed as an f64 has digits that it never had.
fn shown(value: &Value) -> String {
    match *value {
        Value::Float(float) if f64::from(float as f32) == float => (float as f32).to_string(),
        _ => value.to_string(),
    }
}

/// The buffers that `expressions` name, by name. Those that may have changed are read from the device.
pub fn named_buffers(
    expressions: &[&Expr],
    loaded: &mut LoadedJob,
    may_have_changed: fn(&Resource) -> bool,
) -> Result<Vec<(String, Value)>> {
    let mut buffers = Vec::new();
    for (position, resource) in loaded.job.resources.iter().enumerate() {
        if expressions.iter().any(|expr| expr.uses_name(&resource.name)) {
            let contents =
                if may_have_changed(resource) { loaded.contents(position)? } else { resource.contents.clone() };
            buffers.push((resource.name.clone(), contents.into_value()));
        }
    }
    Ok(buffers)
}

impl OutputCheck {
    /// `loaded` holds the fresh data. `reference` is the reference point's output, where there is one.
    pub fn new(
        written: &Verify,
        point: &Point,
        loaded: &mut LoadedJob,
        reference: Option<Contents>,
        kept: &KeptForChecks,
    ) -> Result<Self> {
        let nan = if reference.is_none() { Nan::MayBeExpected } else { Nan::IsWrong };
        Self::expecting(written, point, loaded, reference, kept, nan)
    }

    fn expecting(
        written: &Verify,
        point: &Point,
        loaded: &mut LoadedJob,
        reference: Option<Contents>,
        kept: &KeptForChecks,
        nan: Nan,
    ) -> Result<Self> {
        let position = loaded.job.position_of(&written.resource);
        let resource = &loaded.job.resources[position];
        let expressions: Vec<&Expr> = written.expressions().collect();
        let initial = named_buffers(&expressions, loaded, |resource| resource.written_in_set_up)?;
        let buffers = Layered(&initial, &*kept.whole_results);
        let names = Layered(&buffers, point);

        let only = match &written.only {
            Some(only) => Some(only.per_element(&names)?),
            None => None,
        };
        let max_wrong_pct = tolerance(&written.max_wrong_pct, point)?.unwrap_or(0.0);
        if let Expected::Holds(holds) = &written.expected {
            let whole_results = kept.whole_results.clone();
            let rule = Rule::Holds(UnboundCondition { holds: holds.clone(), only, initial, whole_results });
            return Ok(Self { position, rule, unpacks: None, max_wrong_pct });
        }
        let may_expect_nan = nan == Nan::MayBeExpected;
        let mut expected = expectation(written, resource, &names, reference)?;
        let Contents { mut scalar, mut count, .. } = resource.contents;
        let has_tolerance = written.atol.is_some() || written.rtol.is_some();
        let unpacks =
            resource.image().map(|image| image.format.clone()).filter(|format| format.is_packed() && has_tolerance);
        if let Some(format) = &unpacks {
            scalar = Scalar::F32;
            count *= format.components() as u64;
            if let Expectation::Contents(contents) = &mut expected {
                *contents = unpacked(contents, format)?;
            }
        }
        let tolerance = Tolerance::new(scalar, tolerance(&written.atol, point)?, tolerance(&written.rtol, point)?);
        let reference = Reference { expected, only, count, may_expect_nan };
        let comparison = Comparison::new(scalar, reference, tolerance).remembering(&kept.references);
        Ok(Self { position, rule: Rule::Equals(comparison), unpacks, max_wrong_pct })
    }

    /// Holds a resource to `expected`, as closely as its `written` check would. A NaN there is expected too.
    pub fn against(
        resource: &str,
        written: Option<&Verify>,
        expected: Contents,
        point: &Point,
        loaded: &mut LoadedJob,
        kept: &KeptForChecks,
    ) -> Result<Self> {
        let verify = Verify {
            resource: resource.into(),
            expected: Expected::Point(Vec::new()),
            key: None,
            only: written.and_then(|check| check.only.clone()),
            atol: written.and_then(|check| check.atol.clone()),
            rtol: written.and_then(|check| check.rtol.clone()),
            max_wrong_pct: written.and_then(|check| check.max_wrong_pct.clone()),
        };
        Self::expecting(&verify, point, loaded, Some(expected), kept, Nan::MayBeExpected)
    }

    /// Whether the check passes on the fresh data in `loaded`, before any timed pass has run.
    pub fn passes_before_run(&self, point: &Point, loaded: &mut LoadedJob) -> Result<bool> {
        let resource = &loaded.job.resources[self.position];
        let fresh =
            if resource.written_in_set_up { loaded.contents(self.position)? } else { resource.contents.clone() };
        let fresh = match &self.unpacks {
            Some(format) => unpacked(&fresh, format)?,
            None => fresh,
        };
        let count = fresh.count;
        Ok(match &self.rule {
            Rule::Equals(comparison) => self.passes_piece_by_piece(count, comparison.part_elements(), |elements| {
                let element_bytes = fresh.scalar.size() as u64;
                let mut piece = vec![0; ((elements.end - elements.start) * element_bytes) as usize];
                fresh.write(elements.start * element_bytes, &mut piece)?;
                comparison.tally(elements.start * element_bytes, &piece)
            }),
            Rule::Holds(unbound) => {
                let condition = unbound.bind(fresh, point)?;
                self.passes_piece_by_piece(count, condition.part_elements(), |elements| condition.tally(elements))
            }
        })
    }

    fn passes_piece_by_piece(
        &self,
        count: u64,
        first_piece: u64,
        tally_of: impl Fn(Range<u64>) -> Result<Tally>,
    ) -> bool {
        let mut tally = Tally::default();
        let mut start = 0;
        while start < count && !self.is_too_many(tally.wrong, count) {
            let end = count.min(start + start.clamp(first_piece, LARGEST_PIECE_ELEMENTS));
            // A fault of the check itself shows again after the run.
            let Ok(more) = tally_of(start..end) else { return false };
            tally = tally.then(more);
            start = end;
        }
        !self.is_too_many(tally.wrong, tally.checked)
    }

    fn is_too_many(&self, wrong: u64, checked: u64) -> bool {
        100.0 * wrong as f64 > self.max_wrong_pct * checked as f64
    }

    fn tally(&self, point: &Point, loaded: &mut LoadedJob) -> Result<Tally> {
        match &self.rule {
            Rule::Equals(comparison) => {
                let mut tally = Tally::default();
                loaded.read(self.position, |offset, piece| {
                    let more = match &self.unpacks {
                        Some(format) => comparison.tally(offset * format.components() as u64, &format.unpacked(piece)),
                        None => comparison.tally(offset, piece),
                    };
                    tally = std::mem::take(&mut tally).then(more?);
                    Ok(())
                })?;
                Ok(tally)
            }
            Rule::Holds(unbound) => {
                let condition = unbound.bind(loaded.contents(self.position)?, point)?;
                condition.tally(0..condition.output.count)
            }
        }
    }

    pub fn apply(&self, point: &Point, loaded: &mut LoadedJob) -> Result<Checked> {
        let resource = loaded.job.resources[self.position].name.clone();
        let Tally { checked, wrong, max_error, first } = self.tally(point, loaded)?;
        if checked == 0 {
            return Err(format!("the `where` of `[verify.{resource}]` picks no element, so nothing is checked").into());
        }
        let mut found = Checked { mismatch: None, max_error: None };
        if let Rule::Equals(_) = self.rule {
            found.max_error = Some(max_error);
        }
        if let Some(first) = first
            && self.is_too_many(wrong, checked)
        {
            let allowed = match (&self.rule, &first.miss) {
                (Rule::Equals(comparison), Some(miss)) => comparison.allowed(miss),
                _ => 0.0,
            };
            found.mismatch = Some(Mismatch { resource, wrong, checked, first, allowed });
        }
        Ok(found)
    }
}

/// The components of packed `texels`, which a file may hold in any type of integer.
fn unpacked(texels: &Contents, format: &Format) -> Result<Contents> {
    let words = Contents { scalar: format.scalar, ..texels.clone() };
    let mut bytes = vec![0; words.bytes() as usize];
    words.write(0, &mut bytes)?;
    Ok(Contents::of_bytes(Scalar::F32, format.unpacked(&bytes)))
}

/// Stops at the first check that fails.
pub fn apply_all(checks: &[OutputCheck], point: &Point, loaded: &mut LoadedJob) -> Result<Checked> {
    let mut all = Checked::default();
    for check in checks {
        let Checked { mismatch, max_error } = check.apply(point, loaded)?;
        if max_error > all.max_error {
            all.max_error = max_error;
        }
        if mismatch.is_some() {
            return Ok(Checked { mismatch, ..all });
        }
    }
    Ok(all)
}

pub fn expectation(
    written: &Verify,
    resource: &Resource,
    names: &dyn Names,
    reference: Option<Contents>,
) -> Result<Expectation> {
    let Contents { scalar, count, .. } = resource.contents;
    match &written.expected {
        Expected::PerElement(expr) => Ok(Expectation::PerElement(expr.per_element(names)?)),
        Expected::File(path) => {
            // The job's version of the file is the one that the point's identity names.
            let file = resource.expected_file.clone().ok_or_else(|| Error::runtime("the file was not planned"))?;
            let stored = file.scalar.unwrap_or(scalar);
            let contents = file_contents(file, Some(stored), Some(count)).map_err(|error| error.at(&path.place))?;
            Ok(Expectation::Contents(contents))
        }
        Expected::Holds(_) => Err(Error::runtime("a condition expects no contents")),
        Expected::Point(_) => match reference {
            Some(contents) if contents.count == count || (written.only.is_some() && contents.count > count) => {
                Ok(Expectation::Contents(contents))
            }
            other => {
                let found = other.map_or(0, |contents| contents.count);
                Err(format!("`{}` has {count} elements, but {found} at the reference point", resource.name).into())
            }
        },
    }
}

fn tolerance(written: &Option<Expr>, point: &Point) -> Result<Option<f64>> {
    let Some(expr) = written else { return Ok(None) };
    expr.eval_as(point, |value| match value.number()? {
        number @ 0.0.. => Ok(Some(number)),
        _ => Err(value.mismatch("0 or more")),
    })
}
