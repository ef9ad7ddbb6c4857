//! Chooses the accesses that a trace records, and finds the barriers between them.

use super::exchanges::exchanged_values;
use super::record::{AccessKind, Site, Space};
use super::stamp::{Barrier, MOST_SITES};
use super::uses::ignored_bytes;
use crate::shader::instrument::accesses::{Access, Accesses, Effect, Extent, Listing, Origin, Pointer};
use crate::shader::instrument::splice::Place;
use crate::shader::spirv::word;
use crate::shader::types::Resolver;
use crate::support::error::Result;
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op, Scope, StorageClass, Word};
use std::collections::{BTreeSet, HashMap};

/// An access of more is the copy of a whole array, which a driver makes in a way of its own.
const MOST_BYTES: u64 = 1024;
/// All shared variables that are blocks lie over one another. No variable has this id.
const SHARED_BLOCKS: Word = 0;

/// What a recorded offset counts from.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Binding { set: u32, binding: u32 },
    Address,
    Shared { variable: Word },
}

/// An access that is recorded.
pub struct WatchedAccess {
    pub access: Access,
    pub site: Site,
    pub home: Home,
}

/// All of a shader that a trace takes notice of.
#[derive(Default)]
pub struct Watched {
    pub accesses: Vec<WatchedAccess>,
    pub barriers: HashMap<Place, Barrier>,
    /// Why the first access that is missing from the list is not recorded.
    pub left_out: Option<String>,
}

impl Watched {
    pub fn of(listing: &Listing, resolver: &mut Resolver, storage_buffers: &BTreeSet<(u32, u32)>) -> Result<Self> {
        let Accesses { followed, gap } = Accesses::of(listing, resolver);
        let mut watched = Self { left_out: gap.map(|error| error.to_string()), ..Self::default() };
        // The listing has the blocks in the order in which they are counted.
        let mut blocks: HashMap<Word, usize> = HashMap::new();
        let mut instructions: HashMap<Place, &Instruction> = HashMap::new();
        for listed in &listing.code {
            let next = blocks.len();
            blocks.entry(listed.place.block).or_insert(next);
            instructions.insert(listed.place, listed.instruction);
            if listed.instruction.class.opcode == Op::ControlBarrier {
                let scope = resolver.constant(word(listed.instruction, 0))? as u32;
                let barrier = if scope == Scope::Subgroup as u32 { Barrier::Subgroup } else { Barrier::Workgroup };
                watched.barriers.insert(listed.place, barrier);
            }
        }
        let exchanged = exchanged_values(listing);
        for access in followed {
            if !is_of_interest(&access, storage_buffers) {
                continue;
            }
            match watched.home_of(&access, listing, resolver) {
                Ok(home) => {
                    let instruction = instructions[&access.place];
                    let mut site = site_of(&access, instruction, blocks[&access.place.block], listing);
                    site.is_exchanged = instruction.result_id.is_some_and(|id| exchanged.contains(&id));
                    watched.accesses.push(WatchedAccess { access, site, home });
                }
                Err(reason) => {
                    watched.left_out.get_or_insert(reason.into());
                }
            }
        }
        Ok(watched)
    }

    pub fn has_subgroup_barriers(&self) -> bool {
        self.barriers.values().any(|barrier| *barrier == Barrier::Subgroup)
    }

    /// The error says why the bytes that the access touches cannot be told.
    fn home_of(&self, access: &Access, listing: &Listing, resolver: &mut Resolver) -> Result<Home, &'static str> {
        let pointer = &access.pointer;
        if matches!(access.extent, Extent::Tile { .. }) {
            return Err("the driver chooses which lane moves which part of a cooperative matrix");
        }
        if !(1..=MOST_BYTES).contains(&pointer.bytes) {
            return Err("a large array is copied whole");
        }
        if is_scattered(pointer, listing, resolver) {
            return Err("a column of a row-major matrix is scattered");
        }
        if self.accesses.len() >= MOST_SITES {
            return Err("the shader has too many accesses");
        }
        match pointer.origin {
            Origin::Address => Ok(Home::Address),
            Origin::Binding { set, binding } if !pointer.is_inherited => Ok(Home::Binding { set, binding }),
            Origin::Shared(_) if !pointer.is_inherited => {
                let pointee = listing.type_of(pointer.root).and_then(|ty| word(ty, 1));
                let is_block = pointee.is_some_and(|ty| listing.globals.has(ty, Decoration::Block));
                Ok(Home::Shared { variable: if is_block { SHARED_BLOCKS } else { pointer.root } })
            }
            _ => Err("a pointer is passed to a function"),
        }
    }
}

/// Whether it moves bytes of a storage buffer or of shared memory.
fn is_of_interest(access: &Access, storage_buffers: &BTreeSet<(u32, u32)>) -> bool {
    if matches!(access.effect, Effect::Pass(_)) || matches!(access.extent, Extent::Texel { .. }) {
        return false;
    }
    match (access.pointer.class, &access.pointer.origin) {
        (StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer | StorageClass::Workgroup, _) => true,
        // Before SPIR-V 1.3, storage buffers had the class of uniform blocks.
        (StorageClass::Uniform, Origin::Binding { set, binding }) => storage_buffers.contains(&(*set, *binding)),
        _ => false,
    }
}

/// Whether it points at a vector whose components lie apart.
fn is_scattered(pointer: &Pointer, listing: &Listing, resolver: &mut Resolver) -> bool {
    let Some(pointee) = listing.definition(pointer.ty).and_then(|ty| listing.operand(ty, 1)) else { return false };
    pointee.class.opcode == Op::TypeVector
        && resolver.resolve(pointee.result_id).is_ok_and(|vector| vector.size != pointer.bytes)
}

fn site_of(access: &Access, instruction: &Instruction, block: usize, listing: &Listing) -> Site {
    let kind = match access.effect {
        _ if instruction.class.opname.starts_with("Atomic") => AccessKind::Atomic,
        Effect::Load => AccessKind::Load,
        _ => AccessKind::Store,
    };
    let (space, name) = match &access.pointer.origin {
        Origin::Shared(name) => (Space::Shared, name.clone()),
        _ => (Space::Buffer, None),
    };
    let bytes = access.pointer.bytes as u32;
    let ignored =
        if instruction.class.opcode == Op::CopyMemory { 0 } else { ignored_bytes(listing, instruction, bytes) };
    Site { location: access.location.clone(), block, space, kind, bytes, ignored, is_exchanged: false, name }
}
