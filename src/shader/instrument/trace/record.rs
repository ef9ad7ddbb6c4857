//! What a trace holds, as plain data. It may leave accesses out, but never invents one or miscounts a barrier.

use crate::shader::location::Location;

/// The accesses that a sample of one program's workgroups made.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub sites: Vec<Site>,
    pub workgroups: Vec<TracedWorkgroup>,
}

/// The kind of memory that an access goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Buffer,
    Shared,
}

/// What an access does there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// An instruction that touches memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub location: Option<Location>,
    /// The position of its block among the counted ones.
    pub block: usize,
    pub space: Space,
    pub kind: AccessKind,
    /// What each lane touches, from its address on.
    pub bytes: u32,
    /// A bit for each of the first 32 of those whose old contents it makes no use of.
    pub ignored: u32,
    /// Whether what it loads goes into a shuffle or a quad operation, which the subgroup has to wait for.
    pub is_exchanged: bool,
    /// That of the shared variable.
    pub name: Option<String>,
}

/// One workgroup of one dispatch.
#[derive(Clone, Debug, Default)]
pub struct TracedWorkgroup {
    /// Each subgroup's are in program order.
    pub requests: Vec<Request>,
    /// How many requests of the whole run each of these stands for.
    pub stands_for: f64,
}

/// The lanes of a subgroup that ran one access together.
#[derive(Clone, Debug)]
pub struct Request {
    /// The position of its site.
    pub site: usize,
    pub subgroup: u32,
    pub lanes: Vec<Lane>,
}

/// One invocation's part in a request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lane {
    /// Its local index.
    pub invocation: u32,
    /// Its place in its subgroup.
    pub position: u32,
    /// In bytes. No two variables or buffers of one space share an address.
    pub address: u64,
    /// The workgroup's control barriers that it had passed.
    pub barriers: u32,
    /// The subgroup's control barriers that it had passed, or that a lane which it met at one had.
    pub subgroup_barriers: u32,
    /// For a store to shared memory, the value's bits or a hash of them; else 0.
    pub stored: u32,
}
