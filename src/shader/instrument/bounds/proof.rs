//! Settles checks without running the shader. It only ever clears an access: one that looks out of range may stand
//! in a branch that is never taken, so the copy decides.

use super::ranges::{Inputs, Ranges};
use super::{Check, Checks, Test};
use crate::shader::instrument::accesses::{Access, Extent, Length, Origin, Step};
use std::collections::HashMap;

/// The addresses of a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u64,
    pub bytes: u64,
}

/// What is known of one launch beforehand.
pub struct Given<'a> {
    pub inputs: Inputs<'a>,
    /// The sizes of the buffers at each set and binding.
    pub bound_bytes: HashMap<(u32, u32), Vec<u64>>,
    pub buffers: &'a [Span],
}

/// What the launches of a program ask of its copy, for one check.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Need {
    /// Whether one of them might fail it.
    pub is_open: bool,
    /// The most that a buffer has after the array's last whole element, if that is enough for the access: Vulkan allows
    /// the `x` of a `vec4` whose `w` is past the end.
    pub spare_bytes: u64,
    pub home: Home,
}

/// The buffer that a pointer starts in. Where the host knows it, the copy need not search for it.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
pub enum Home {
    #[default]
    NoLaunchYet,
    /// The position of its span, which is the same in all launches.
    Span(usize),
    Unknown,
}

impl Checks {
    /// One for each check, of which none is open yet.
    pub fn no_needs(&self) -> Vec<Need> {
        vec![Need::default(); self.checks.len()]
    }

    /// Adds what one more launch asks.
    pub fn add_needs(&self, given: &Given, needs: &mut [Need]) {
        let proof = Proof { checks: self, given, ranges: self.formulas.evaluate(&given.inputs) };
        for (check, need) in self.checks.iter().zip(needs) {
            let home = proof.home(check).map_or(Home::Unknown, Home::Span);
            need.home = if need.home == Home::NoLaunchYet || need.home == home { home } else { Home::Unknown };
            if proof.holds(check) != Some(true) {
                need.is_open = true;
                need.spare_bytes = need.spare_bytes.max(proof.spare_bytes(check).unwrap_or(0));
            }
        }
    }
}

struct Proof<'a> {
    checks: &'a Checks,
    given: &'a Given<'a>,
    ranges: Ranges<'a>,
}

impl Proof<'_> {
    /// None where too little is known.
    fn holds(&self, check: &Check) -> Option<bool> {
        let access = &self.checks.accesses[check.access];
        match check.test {
            Test::Index(step) => {
                let step = &access.pointer.steps[step];
                Some(self.largest_index(step)? < self.length(step, &access.pointer.origin)?)
            }
            Test::Address => self.stays_in_buffer(access),
            Test::Inherited | Test::TileEnd(_) | Test::Texel => None,
        }
    }

    /// None if it may be negative.
    fn largest_index(&self, step: &Step) -> Option<u64> {
        let most = i32::try_from(self.ranges.of(step.index.id)?.most).ok()?;
        Some(most as u64)
    }

    fn length(&self, step: &Step, origin: &Origin) -> Option<u64> {
        match (step.length, origin) {
            (Length::Fixed(length) | Length::Descriptors(Some(length)), _) => Some(length),
            (Length::RestOfBuffer { offset, .. }, &Origin::Binding { set, binding }) => {
                let smallest = self.given.bound_bytes.get(&(set, binding))?.iter().min()?;
                smallest.checked_sub(offset)?.checked_div(step.stride)
            }
            _ => None,
        }
    }

    fn spare_bytes(&self, check: &Check) -> Option<u64> {
        let pointer = &self.checks.accesses[check.access].pointer;
        let (Test::Index(step), &Origin::Binding { set, binding }) = (check.test, &pointer.origin) else { return None };
        let Step { length: Length::RestOfBuffer { offset, .. }, stride, .. } = pointer.steps[step] else { return None };
        let sizes = self.given.bound_bytes.get(&(set, binding))?;
        let most = sizes.iter().filter_map(|bytes| bytes.checked_sub(offset)?.checked_rem(stride)).max()?;
        (most >= pointer.bytes).then_some(most)
    }

    /// The address that an access starts from, if that is a push constant.
    fn base(&self, access: &Access) -> Option<u64> {
        let offset = *self.checks.pushed_addresses.get(&access.pointer.root)?;
        self.given.inputs.pushed(offset).map(u64::from_le_bytes)
    }

    /// None for a pointer to a buffer's start that is another's end too, as it may be meant for either.
    fn home(&self, check: &Check) -> Option<usize> {
        let base = self.base(&self.checks.accesses[check.access])?;
        let end_of = |span: &Span| span.start.saturating_add(span.bytes);
        if self.given.buffers.iter().any(|span| end_of(span) == base) {
            return None;
        }
        self.given.buffers.iter().position(|span| (span.start..end_of(span)).contains(&base))
    }

    fn stays_in_buffer(&self, access: &Access) -> Option<bool> {
        let Extent::Pointee = access.extent else { return None };
        let pointer = &access.pointer;
        let base = self.base(access)?;
        let mut end = base.checked_add(pointer.offset)?.checked_add(pointer.bytes)?;
        for step in &pointer.steps {
            end = end.checked_add(self.largest_index(step)?.checked_mul(step.stride)?)?;
        }
        Some(self.given.buffers.iter().any(|span| span.start <= base && end <= span.start.saturating_add(span.bytes)))
    }
}
