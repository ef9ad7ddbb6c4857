//! What single events cost on a device. An audit measures them once, and keeps them with the ceilings.

/// An event that `experiments/audit/unit_costs.toml` times, in nanoseconds.
///
/// A latency is the wait of one invocation that has the device to itself. Any other cost is the whole device's time
/// for each lane's event when it is full of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cost {
    /// A multiply-add that needs the result of the one before.
    ChainedArithmetic,
    ArithmeticLatency,
    /// Starting one, whatever its lanes.
    Workgroup,
    /// Four bytes of an invocation's own array, at an index that all lanes share.
    IndexedAccess,
    SharedLoad,
    /// With all lanes in one bank.
    ConflictingLoad,
    SharedAtomic,
    /// With all lanes on one word.
    ContendedSharedAtomic,
    /// With the store before it and the load after it that give it a purpose.
    Barrier,
    SharedLatency,
    /// Four bytes from the first cache, next to those of the next lane.
    BufferLoad,
    /// In these, each lane has a cache line of its own.
    ScatteredFirstCacheLoad,
    ScatteredLastCacheLoad,
    ScatteredLastCacheStore,
    ScatteredMemoryLoad,
    ScatteredMemoryStore,
    FirstCacheLatency,
    LastCacheLatency,
    MemoryLatency,
    /// On a word next to that of the next lane, which nobody else wants.
    Atomic,
    /// With the whole device on one word.
    UniformAtomic,
    /// On any of [`Self::COLLIDING_SECTORS`], as in a small histogram.
    CollidingAtomic,
}

impl Cost {
    pub const COLLIDING_SECTORS: f64 = 8.0;

    /// Its key among the saved ceilings, which no test of `runner peak` has.
    pub fn key(self) -> String {
        format!("{}_ns", <&str>::from(self))
    }
}
