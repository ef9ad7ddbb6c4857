//! Puts an access that was out of bounds into words.

use super::rules_for;
use crate::plan::{Job, Launch, Part, Portion};
use crate::shader::Compiler;
use crate::shader::instrument::bounds::{Checks, Excess, Fault, Origin, Report, Site, Span};
use crate::support::error::{Error, Result};
use crate::support::text::counted;

/// An address further than this from every buffer is taken for a wild one, and not for an overrun of the nearest.
const FURTHEST_OVERRUN_BYTES: u64 = 1 << 24;

/// The first load and the first store that were out of bounds, as sentences.
#[derive(Clone, Default)]
pub struct Trespasses {
    pub load: Option<String>,
    pub store: Option<String>,
    /// Whether the load made a loop endless.
    pub is_endless: bool,
}

impl Trespasses {
    /// For work that needs the real shader, which may not run if it leaves its bounds.
    pub fn refuse_any(self) -> Result<()> {
        match self.store.or(self.load) {
            Some(trespass) => Err(Error::runtime(trespass)),
            None => Ok(()),
        }
    }
}

/// All that a report is about.
pub struct Context<'a> {
    pub checks: &'a Checks,
    pub launch: &'a Launch,
    pub job: &'a Job,
    pub spans: &'a [Span],
    pub compiler: &'a Compiler,
}

impl Trespasses {
    pub(super) fn add(&mut self, report: &Report, context: &Context) {
        self.is_endless |= report.is_endless;
        if let (None, Some(fault)) = (&self.load, &report.load) {
            self.load = Some(context.describe(fault, "load"));
        }
        if let (None, Some(fault)) = (&self.store, &report.store) {
            self.store = Some(context.describe(fault, "store"));
        }
    }
}

impl Context<'_> {
    fn describe(&self, fault: &Fault, verb: &str) -> String {
        let with_lines = self.checks_with_lines();
        let site = with_lines.as_ref().unwrap_or(self.checks).site(fault.check);
        let place = match site.location {
            Some(location) => format!("{}:{}", location.file, location.line),
            None => self.launch.request.source.path().display().to_string(),
        };
        let excess = match fault.excess {
            Excess::Element { index, length } => {
                format!("{} at index {}, of length {length}", self.array(&site, fault), spelt(index))
            }
            Excess::Descriptor { index, length } => {
                format!(
                    "the descriptors of {} at index {}, of length {length}",
                    self.binding(site.origin),
                    spelt(index)
                )
            }
            Excess::Address { address, from } => self.address(address, from),
        };
        let invocations = counted(fault.invocations.into(), "invocation");
        format!("{place}: {verb} out of bounds: {excess} ({invocations})")
    }

    /// Compiling with lines waits for a fault, as most kernels have none.
    fn checks_with_lines(&self) -> Option<Checks> {
        let module = self.compiler.compile(&self.launch.request.with_lines()).module.clone().ok()?;
        Checks::of(&module, &rules_for(&[self.launch], self.job)).ok().filter(|other| other.is_like(self.checks))
    }

    /// The memory as the experiment names it, with the shader's name for the array if that is another.
    fn array(&self, site: &Site, fault: &Fault) -> String {
        let mut bound = None;
        let (kind, name) = match site.origin {
            Origin::Binding { set, binding } => {
                bound = self.bound_at(*set, *binding, fault.descriptor);
                ("", bound.map(|portion| self.job.resources[portion.position].name.as_str()))
            }
            Origin::Shared(name) => ("shared memory ", name.as_deref()),
            Origin::PushConstants => ("the push constants ", None),
            Origin::Address => ("a buffer reference ", None),
            Origin::Parameter(name) => ("the parameter ", name.as_deref()),
        };
        let mut words = kind.to_owned();
        if let Some(name) = name {
            words += &format!("`{name}` ");
        }
        if let Some(Portion { part: Part::Bytes { offset, .. }, .. }) = bound {
            words += &format!("(its range from byte {offset}) ");
        }
        // glslang makes up names such as `@data` for HLSL's buffers, and Slang `__member0`.
        let is_made_up = |member: &str| member.starts_with('@') || member.starts_with("__member");
        if let Some(member) = site.member.filter(|member| Some(*member) != name && !is_made_up(member)) {
            words += &format!("(member `{member}`) ");
        }
        words.trim_end().into()
    }

    fn bound_at(&self, set: u32, binding: u32, descriptor: usize) -> Option<Portion> {
        let slot = self.launch.program.slots.iter().position(|slot| slot.set == set && slot.binding == binding)?;
        *self.launch.bound[slot].get(descriptor)?
    }

    fn binding(&self, origin: &Origin) -> String {
        let Origin::Binding { set, binding } = *origin else { return "a parameter".into() };
        let mut declared = self.launch.interface.bindings.iter();
        match declared.find(|other| other.set == set && other.binding == binding).and_then(|found| found.names.first())
        {
            Some(name) => format!("`{name}`"),
            None => format!("binding {set}.{binding}"),
        }
    }

    /// An address counts in the elements of the buffer that it strayed from.
    fn address(&self, address: u64, from: Option<usize>) -> String {
        let distance = |position: &usize| {
            let Span { start, bytes } = self.spans[*position];
            start.saturating_sub(address).max(address.saturating_sub(start + bytes))
        };
        let nearest =
            (0..self.spans.len()).min_by_key(distance).filter(|span| distance(span) <= FURTHEST_OVERRUN_BYTES);
        let Some(position) = from.filter(|from| *from < self.spans.len()).or(nearest) else {
            return format!("the address {address:#x} is in no buffer");
        };
        let resource = &self.job.resources[position];
        let offset = address.wrapping_sub(self.spans[position].start) as i64;
        let index = offset.div_euclid(resource.contents.scalar.size() as i64);
        let length = resource.contents.count;
        let is_inside = u64::try_from(index).is_ok_and(|index| index < length);
        let reach = if is_inside { "past its end from index" } else { "at index" };
        format!("`{}`, by address, {reach} {index}, of length {length}", resource.name)
    }
}

/// An unsigned index that went below zero is given both ways.
fn spelt(index: i128) -> String {
    match u32::try_from(index) {
        Ok(bits) if bits.cast_signed() < 0 => format!("{index} ({})", bits.cast_signed()),
        _ => index.to_string(),
    }
}
