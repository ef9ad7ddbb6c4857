//! An experiment's buffers: one for each set of ranges that overlap, so that a replay sees the same aliasing.

use super::names::Names;
use super::recording::{Piece, Placement, Range};
use super::store::{Needed, Store};
use crate::data::scalar::Scalar;
use crate::shader::{Shape, Type};
use crate::starter::syntax::quoted;
use crate::support::error::Result;

/// A range, and how the shader sees it.
pub struct Use {
    pub range: Range,
    /// The shader's names for it, and one for when none of them will do.
    pub names: Vec<String>,
    pub fallback_name: String,
    /// The type of all its numbers, if they have one.
    pub scalar: Option<Scalar>,
    pub is_writable: bool,
}

/// One of the `[buffers]` or `[images]`, with its contents.
pub struct Resource {
    pub name: String,
    /// All keys but `init`.
    pub keys: Vec<String>,
    /// None for zeros.
    pub before: Option<Needed>,
    /// None unless the dispatch changed it.
    pub after: Option<Needed>,
    pub holds_floats: bool,
}

impl Resource {
    /// `before` and `after` name contents in the store.
    pub fn new(name: String, keys: Vec<String>, piece: &Piece, scalar: Scalar, store: &Store) -> Result<Self> {
        Ok(Self {
            name,
            keys,
            before: (!store.is_all_zeros(&piece.before)?).then(|| Needed::data(&piece.before)),
            after: piece.after.as_ref().filter(|after| **after != piece.before).map(|after| Needed::data(after)),
            holds_floats: scalar.is_float(),
        })
    }
}

/// A stretch of the application's memory.
struct Region {
    memory: u64,
    start: u64,
    end: u64,
    name: String,
}

/// All the buffers of one experiment.
pub struct Buffers {
    regions: Vec<Region>,
    pub resources: Vec<Resource>,
}

/// The type of all the numbers in `ty`, if they have one.
pub fn sole_scalar(ty: &Type) -> Option<Scalar> {
    match &ty.shape {
        Shape::Array { element, .. } => sole_scalar(element),
        Shape::Struct(members) => agreed(members.iter().map(|member| sole_scalar(&member.ty))),
        _ => ty.innermost(),
    }
}

pub fn agreed(mut scalars: impl Iterator<Item = Option<Scalar>>) -> Option<Scalar> {
    let first = scalars.next()??;
    scalars.all(|other| other == Some(first)).then_some(first)
}

impl Region {
    fn holds(&self, range: &Range) -> bool {
        range.memory == self.memory && (self.start..self.end).contains(&range.offset)
    }

    fn is(&self, range: &Range) -> bool {
        range.offset == self.start && range.offset + range.size == self.end
    }

    /// What is written decides, as that is what is checked. Bytes of mixed types are compared as words.
    fn scalar(&self, uses: &[&Use]) -> Scalar {
        let is_written = uses.iter().any(|used| used.is_writable);
        let deciding = uses.iter().filter(|used| used.is_writable == is_written);
        let sole = agreed(deciding.clone().map(|used| used.scalar));
        let fits = |scalar: &Scalar| {
            let mut places = deciding.clone().map(|used| used.range.offset).chain([self.end]);
            places.all(|place| (place - self.start).is_multiple_of(scalar.size() as u64))
        };
        sole.into_iter().chain([Scalar::U32]).find(fits).unwrap_or(Scalar::U8)
    }

    fn contents(&self, uses: &[&Use], pieces: &[Piece], store: &Store) -> Result<Piece> {
        let is_written = uses.iter().any(|used| pieces[used.range.piece].after.is_some());
        let mut whole = uses.iter().filter(|used| self.is(&used.range)).map(|used| &pieces[used.range.piece]);
        if let Some(piece) = whole.find(|piece| piece.after.is_some() == is_written) {
            return Ok(piece.clone());
        }
        let mut bytes = vec![0; (self.end - self.start) as usize];
        let mut lay = |choose: fn(&Piece) -> Option<&String>| -> Result<String> {
            for Use { range, .. } in uses {
                if let Some(name) = choose(&pieces[range.piece]) {
                    let targets = bytes.iter_mut().skip((range.offset - self.start) as usize);
                    for (target, byte) in targets.zip(store.read(name)?) {
                        *target = byte;
                    }
                }
            }
            store.add(&bytes)
        };
        Ok(Piece { before: lay(|piece| Some(&piece.before))?, after: Some(lay(|piece| piece.after.as_ref())?) })
    }
}

impl Buffers {
    pub fn new(uses: &[Use], pieces: &[Piece], names: &mut Names, store: &Store) -> Result<Self> {
        let mut ranges: Vec<Range> = uses.iter().map(|used| used.range).collect();
        ranges.sort_by_key(|range| (range.memory, range.offset));
        let mut regions: Vec<Region> = Vec::new();
        for range in ranges {
            let end = range.offset + range.size;
            match regions.last_mut() {
                Some(last) if last.holds(&range) => last.end = last.end.max(end),
                _ => regions.push(Region { memory: range.memory, start: range.offset, end, name: String::new() }),
            }
        }
        regions.sort_by_key(|region| uses.iter().position(|used| region.holds(&used.range)));
        let mut resources = Vec::new();
        for region in &mut regions {
            let own: Vec<&Use> = uses.iter().filter(|used| region.holds(&used.range)).collect();
            region.name = names.take(&own[0].names, &own[0].fallback_name);
            let scalar = region.scalar(&own);
            let length = (region.end - region.start) / scalar.size() as u64;
            let mut keys = vec![format!("type = {}", quoted(scalar.name())), format!("length = {length}")];
            match own[0].range.placement {
                Placement::Device => {}
                Placement::Host => keys.push("memory = \"host\"".into()),
                Placement::HostCached => keys.push("memory = \"host_cached\"".into()),
            }
            let contents = region.contents(&own, pieces, store)?;
            resources.push(Resource::new(region.name.clone(), keys, &contents, scalar, store)?);
        }
        Ok(Self { regions, resources })
    }

    fn region_of(&self, range: &Range) -> Result<&Region> {
        Ok(self.regions.iter().find(|region| region.holds(range)).ok_or("the recording has an empty range")?)
    }

    /// What `bind` says for one of the ranges.
    pub fn bound(&self, range: &Range) -> Result<String> {
        let region = self.region_of(range)?;
        let name = quoted(&region.name);
        if region.is(range) {
            return Ok(name);
        }
        Ok(format!("{{ buffer = {name}, offset = {}, size = {} }}", range.offset - region.start, range.size))
    }

    /// The expression for the address of a byte in one of them.
    pub fn address(&self, range: &Range, within: u64) -> Result<String> {
        let region = self.region_of(range)?;
        let start = format!("address('{}')", region.name);
        Ok(match range.offset + within - region.start {
            0 => start,
            offset => format!("{start} + {offset}"),
        })
    }
}
