//! What some accesses to memory come to.

/// A device's caches fetch and write buffers in pieces of this size,
pub const SECTOR_BYTES: u64 = 32;
/// and look them up in pieces of this.
pub const LINE_BYTES: u64 = 128;

macro_rules! amounts {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// Sums over requests. Those about sectors and cache lines are 0 for shared memory, and those about passes for
        /// buffers.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Amounts {
            $($(#[$doc])* pub $field: f64,)*
        }

        impl Amounts {
            /// Adds `other`, so many `times`.
            pub fn add(&mut self, other: &Self, times: f64) {
                $(self.$field += other.$field * times;)*
            }
        }
    };
}

amounts! {
    requests,
    lanes,
    /// What each lane asks for.
    lane_bytes,
    /// Within each request, so that a broadcast counts once.
    distinct_bytes,
    sectors,
    cache_lines,
    /// Through the banks of shared memory,
    passes,
    /// and the same if there were no conflict.
    fewest_passes,
    /// This and the next four are the least that is left once a compiler has dropped repeated loads, and joined
    /// neighbouring accesses.
    merged_distinct_bytes,
    merged_sectors,
    merged_cache_lines,
    merged_passes,
    merged_fewest_passes,
    /// This and the next two are what the workgroup had not touched before, with accesses of the same kind.
    new_bytes,
    new_sectors,
    new_cache_lines,
    /// Left out of `new_bytes`, as the first cache keeps them from one workgroup to the next.
    kept_bytes,
    /// Of atomics: the most lanes on one address in each request.
    serial_steps,
    /// Of atomics on buffers: the lanes that go to the program's most contended sector,
    hottest_lanes,
    /// and the requests that they are in.
    hottest_requests,
}

impl Amounts {
    /// As if the compiler joined and dropped nothing.
    pub fn unmerged(&self) -> Self {
        Self {
            merged_distinct_bytes: self.distinct_bytes,
            merged_sectors: self.sectors,
            merged_cache_lines: self.cache_lines,
            merged_passes: self.passes,
            merged_fewest_passes: self.fewest_passes,
            ..*self
        }
    }

    /// For a table that stays in the first cache: no more of it is new than it has.
    pub(super) fn keep_between_workgroups(&mut self, table_bytes: f64) {
        let share = (table_bytes / (self.new_sectors * SECTOR_BYTES as f64)).min(1.0);
        self.kept_bytes += self.new_bytes * (1.0 - share);
        self.new_bytes *= share;
        self.new_sectors *= share;
        self.new_cache_lines *= share;
    }

    /// The merged amounts of accesses that merge into just this.
    pub(super) fn as_merged(&self) -> Self {
        let Self {
            merged_distinct_bytes, merged_sectors, merged_cache_lines, merged_passes, merged_fewest_passes, ..
        } = self.unmerged();
        Self {
            merged_distinct_bytes,
            merged_sectors,
            merged_cache_lines,
            merged_passes,
            merged_fewest_passes,
            ..Self::default()
        }
    }
}
