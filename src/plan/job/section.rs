//! Divides a run into the groups of passes that an audit can tell apart.

use super::{Action, Grid, Job, Pass, Separation};
use crate::support::digest::Digest;
use crate::support::text::joined;
use indexmap::IndexSet;
use rspirv::spirv::Capability;
use std::collections::{BTreeSet, HashSet};

/// Timed passes that share no name and no program with any others.
pub struct Section {
    /// As a sentence calls it.
    pub name: String,
    /// Among the job's passes.
    pub positions: Vec<usize>,
}

/// All that ties passes together. Work is counted by program, so passes that share one cannot be told apart.
#[derive(Default)]
struct Ties {
    /// Positions among the experiment's passes.
    declared: BTreeSet<usize>,
    names: HashSet<String>,
    programs: HashSet<Digest>,
}

impl Ties {
    fn of(pass: &Pass) -> Self {
        Self {
            declared: BTreeSet::from([pass.position]),
            names: pass.name.iter().cloned().collect(),
            programs: pass.launches().map(|launch| launch.program.key()).collect(),
        }
    }

    fn meets(&self, other: &Self) -> bool {
        !(self.declared.is_disjoint(&other.declared)
            && self.names.is_disjoint(&other.names)
            && self.programs.is_disjoint(&other.programs))
    }

    fn add(&mut self, other: Self) {
        self.declared.extend(other.declared);
        self.names.extend(other.names);
        self.programs.extend(other.programs);
    }
}

impl Job {
    /// In the order of their first passes.
    pub fn sections(&self) -> Vec<Section> {
        let mut groups: Vec<Ties> = Vec::new();
        for pass in self.timed() {
            let ties = Ties::of(pass);
            let mut met: Vec<Ties> = groups.extract_if(.., |group| group.meets(&ties)).collect();
            let mut merged = met.pop().unwrap_or_default();
            for other in met.into_iter().chain([ties]) {
                merged.add(other);
            }
            groups.push(merged);
        }
        groups.sort_by_key(|group| group.declared.first().copied());
        groups.iter().map(|group| self.section_of(&group.declared)).collect()
    }

    fn section_of(&self, declared: &BTreeSet<usize>) -> Section {
        let mut names = IndexSet::new();
        let mut positions = Vec::new();
        for (position, pass) in self.passes.iter().enumerate() {
            if pass.timed && declared.contains(&pass.position) {
                positions.push(position);
                names.insert(match &pass.name {
                    Some(name) => format!("`{name}`"),
                    None => format!("pass {}", pass.position + 1),
                });
            }
        }
        Section { name: joined(names.iter(), " with "), positions }
    }

    /// Whether a pass of one of the `sections` may still be running when one of another starts.
    pub fn overlaps(&self, sections: &[Section]) -> bool {
        for section in sections {
            for position in &section.positions {
                let next = (position + 1..self.passes.len()).find(|next| self.passes[*next].timed);
                let ends_section = next.is_some_and(|next| section.positions.binary_search(&next).is_err());
                if ends_section && self.passes[*position].separation == Separation::None {
                    return true;
                }
            }
        }
        false
    }

    /// The same job, with a timestamp wherever one of the `sections` gives way to another.
    pub fn timed_by(&self, sections: &[Section]) -> Self {
        let mut copy = self.clone();
        for section in sections {
            for position in &section.positions {
                copy.passes[*position].name = Some(section.name.clone());
            }
        }
        copy
    }

    /// For accounting only: without the others, its passes would not compute the same.
    pub fn only(&self, section: &Section) -> Self {
        let passes: Vec<Pass> = section.positions.iter().map(|position| self.passes[*position].clone()).collect();
        let mut resources = self.resources.clone();
        for (position, resource) in resources.iter_mut().enumerate() {
            resource.in_working_set &=
                passes.iter().flat_map(|pass| &pass.actions).any(|action| action.may_touch(position));
        }
        Self { resources, passes, settings: self.settings, notes: Vec::new() }
    }
}

impl Action {
    pub fn may_touch(&self, position: usize) -> bool {
        match self {
            Self::Copy { from, to } => *from == position || *to == position,
            Self::Fill { target, .. } => target.position == position,
            Self::Launch(launch) => {
                let capabilities = &launch.program.module.reflection.capabilities;
                capabilities.contains(&Capability::PhysicalStorageBufferAddresses)
                    || matches!(launch.grid, Grid::Draw { color, .. } if color == position)
                    || launch.bound.iter().flatten().flatten().any(|portion| portion.position == position)
            }
        }
    }
}
