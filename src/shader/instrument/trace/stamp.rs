//! The word of a record that holds its site, and how many barriers its invocation had passed.

/// Leaves at least 16 bits for the barriers.
pub const MOST_SITES: usize = u16::MAX as usize;
/// The tag of a record that holds a lane's place in a request, but no access.
pub const NO_SITE: u32 = 0;

/// Who waits at a control barrier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Barrier {
    Workgroup,
    Subgroup,
}

/// Some neighbouring bits of a word. A count stays at its largest value once it is there.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    shift: u32,
    bits: u32,
}

impl Field {
    pub fn mask(self) -> u32 {
        (((1u64 << self.bits) - 1) << self.shift) as u32
    }

    /// What adds 1 to it.
    pub fn unit(self) -> u32 {
        (1u64 << self.shift) as u32
    }

    fn value(self, word: u32) -> u32 {
        (u64::from(word & self.mask()) >> self.shift) as u32
    }

    /// None if it has run out of bits.
    fn count(self, word: u32) -> Option<u32> {
        if self.bits > 0 && word & self.mask() == self.mask() { None } else { Some(self.value(word)) }
    }
}

/// How one shader divides the word. The barriers get all the bits that its sites leave.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    tag: Field,
    workgroup_barriers: Field,
    subgroup_barriers: Field,
}

impl Stamp {
    pub fn new(sites: usize, has_subgroup_barriers: bool) -> Self {
        let tag_bits = usize::BITS - sites.leading_zeros();
        let subgroup_bits = if has_subgroup_barriers { (u32::BITS - tag_bits) / 2 } else { 0 };
        Self {
            tag: Field { shift: 0, bits: tag_bits },
            workgroup_barriers: Field { shift: tag_bits, bits: u32::BITS - tag_bits - subgroup_bits },
            subgroup_barriers: Field { shift: u32::BITS - subgroup_bits, bits: subgroup_bits },
        }
    }

    pub fn tag_of(site: usize) -> u32 {
        site as u32 + 1
    }

    pub fn field_of(&self, barrier: Barrier) -> Field {
        match barrier {
            Barrier::Workgroup => self.workgroup_barriers,
            Barrier::Subgroup => self.subgroup_barriers,
        }
    }

    /// None for [`NO_SITE`].
    pub fn site(&self, word: u32) -> Option<usize> {
        (self.tag.value(word) as usize).checked_sub(1)
    }

    /// None if there were too many to count.
    pub fn barriers(&self, word: u32, barrier: Barrier) -> Option<u32> {
        self.field_of(barrier).count(word)
    }
}
