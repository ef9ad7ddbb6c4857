use super::find_race;
use crate::shader::Location;
use crate::shader::instrument::trace::AccessKind::{Atomic, Load, Store};
use crate::shader::instrument::trace::{AccessKind, Lane, Request, Site, Space, Trace, TracedWorkgroup};
use proptest::prelude::*;

const WIDTH: u32 = 2;
const INVOCATIONS: u32 = 3 * WIDTH;

/// The trace of one workgroup, written a statement at a time. Each access is on a line of its own, from 1.
#[derive(Debug, Default)]
struct Program {
    sites: Vec<Site>,
    requests: Vec<Request>,
    barriers: u32,
    subgroup_barriers: u32,
}

impl Program {
    /// `touch` gives an invocation's address and value, if it takes part.
    fn access(mut self, kind: AccessKind, bytes: u32, touch: impl Fn(u32) -> Option<(u32, u32)>) -> Self {
        let Self { barriers, subgroup_barriers, .. } = self;
        let site = self.sites.len();
        let location = Some(Location { file: "k.comp".into(), line: site as u32 + 1 });
        self.sites.push(Site {
            is_exchanged: false,
            location,
            block: 0,
            space: Space::Shared,
            kind,
            bytes,
            ignored: 0,
            name: Some("tile".into()),
        });
        for subgroup in 0..INVOCATIONS / WIDTH {
            let mut lanes = Vec::new();
            for position in 0..WIDTH {
                let invocation = subgroup * WIDTH + position;
                let Some((address, value)) = touch(invocation) else { continue };
                let stored = if kind == Store { value } else { 0 };
                lanes.push(Lane { invocation, position, address: address.into(), barriers, subgroup_barriers, stored });
            }
            if !lanes.is_empty() {
                self.requests.push(Request { site, subgroup, lanes });
            }
        }
        self
    }

    /// Every invocation touches a word, and stores its own index.
    fn all(self, kind: AccessKind, element: impl Fn(u32) -> u32) -> Self {
        self.access(kind, 4, |id| Some((4 * element(id), id)))
    }

    fn one(self, invocation: u32, kind: AccessKind, element: u32) -> Self {
        self.access(kind, 4, |id| (id == invocation).then_some((4 * element, id)))
    }

    fn barrier(self) -> Self {
        Self { barriers: self.barriers + 1, ..self }
    }

    fn subgroup_barrier(self) -> Self {
        Self { subgroup_barriers: self.subgroup_barriers + 1, ..self }
    }

    fn trace(&self) -> Trace {
        let mut requests = self.requests.clone();
        // No order between subgroups is promised.
        requests.sort_by_key(|request| std::cmp::Reverse(request.subgroup));
        Trace {
            sites: self.sites.clone(),
            workgroups: vec![TracedWorkgroup::default(), TracedWorkgroup { requests, stands_for: 1.0 }],
        }
    }

    fn reason(&self) -> Option<String> {
        find_race(&self.trace()).map(|race| race.to_string())
    }

    fn races(&self) -> bool {
        self.reason().is_some()
    }
}

fn filled() -> Program {
    Program::default().all(Store, |id| id)
}

fn next_subgroups(id: u32) -> u32 {
    (id + WIDTH) % INVOCATIONS
}

#[test]
fn reading_what_another_wrote_needs_a_barrier_that_holds_both() {
    let plain = "k.comp:1 writes `tile` and k.comp:2 reads it from another invocation, with no barrier between; \
        put barrier() between them";
    assert_eq!(filled().all(Load, |id| id ^ 1).reason().unwrap(), plain);
    assert_eq!(filled().all(Load, next_subgroups).reason().unwrap(), plain);
    assert!(!filled().all(Load, |id| id).races());
    assert!(!filled().barrier().all(Load, next_subgroups).races());
    assert!(!filled().subgroup_barrier().all(Load, |id| id ^ 1).races());
    let too_narrow = filled().subgroup_barrier().all(Load, next_subgroups).reason().unwrap();
    assert!(too_narrow.contains("from another subgroup, which a subgroup barrier does not wait for"), "{too_narrow}");
}

#[test]
fn a_write_in_a_loops_next_round_is_named_after_the_read() {
    let mut program = filled().barrier().all(Load, next_subgroups).all(Store, |id| id);
    program.sites[2] = program.sites[0].clone();
    assert_eq!(
        program.reason().unwrap(),
        "k.comp:2 reads `tile` and k.comp:1 writes it from another invocation, with no barrier between; \
         put barrier() after line 2, before line 1 next runs"
    );
}

#[test]
fn only_common_bytes_of_shared_memory_race() {
    let bytes = || Program::default().access(Store, 1, |id| Some((id, id)));
    assert!(!bytes().access(Load, 1, |id| Some((id, 0))).races());
    assert!(bytes().access(Load, 2, |id| Some((id & !1, 0))).races());
    let mut in_a_buffer = filled().all(Load, |id| id ^ 1);
    in_a_buffer.sites[0].space = Space::Buffer;
    assert!(!in_a_buffer.races());
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let counted = |program: Program| program.all(Atomic, |_| 0).all(Atomic, |_| 0);
    assert!(!counted(filled().barrier()).barrier().all(Load, |id| id).races());
    assert!(counted(filled()).barrier().all(Load, |id| id).races());
    assert!(counted(filled().barrier()).all(Load, |id| id).races());
}

#[test]
fn a_flag_that_many_set_alike_races_only_with_a_reader_that_has_not_set_it() {
    let flagged = || Program::default().access(Store, 4, |id| (id > 0).then_some((0, 1)));
    assert!(!flagged().one(3, Load, 0).races());
    assert!(flagged().one(0, Load, 0).races());
    assert!(Program::default().all(Store, |_| 0).reason().unwrap().contains("let one invocation write"));
}

#[test]
fn data_may_be_handed_over_through_an_atomic() {
    let announced = || filled().subgroup_barrier().all(Atomic, |_| 9);
    assert!(!announced().one(0, Load, 5).races());
    assert!(announced().one(5, Store, 5).one(0, Load, 5).races());
}

/// One lane's access, as the model sees it.
struct Access<'a> {
    request: usize,
    subgroup: u32,
    site: &'a Site,
    lane: Lane,
}

impl Access<'_> {
    fn covers(&self, byte: u64) -> bool {
        (self.lane.address..self.lane.address + u64::from(self.site.bytes)).contains(&byte)
    }
}

/// The definition, tried on every pair of accesses and every byte.
struct Model<'a>(Vec<Access<'a>>);

impl<'a> Model<'a> {
    fn of(program: &'a Program) -> Self {
        let mut accesses = Vec::new();
        for (request, Request { site, subgroup, lanes }) in program.requests.iter().enumerate() {
            let site = &program.sites[*site];
            accesses.extend(lanes.iter().map(|&lane| Access { request, subgroup: *subgroup, site, lane }));
        }
        Self(accesses)
    }

    /// Those of the same subgroup between the same two barriers.
    fn beside(&self, access: &Access) -> impl Iterator<Item = &Access<'a>> {
        self.0.iter().filter(|other| other.subgroup == access.subgroup && other.lane.barriers == access.lane.barriers)
    }

    fn hands_over(&self, from: &Access, to: &Access) -> bool {
        self.beside(from).any(|other| other.site.kind == Atomic && other.request > from.request)
            && self.beside(to).any(|other| other.site.kind == Atomic && other.request < to.request)
    }

    /// The store that `access` is, or that it reads back. Against `rival` of another subgroup, any lane's counts.
    fn value(&self, access: &Access, rival: &Access, byte: u64) -> Option<(u64, u32, u32)> {
        let is_own = |other: &Access| {
            other.lane.invocation == access.lane.invocation
                && other.lane.subgroup_barriers == access.lane.subgroup_barriers
        };
        let writes = self.beside(access).filter(|other| {
            other.request < access.request
                && other.site.kind != Load
                && other.covers(byte)
                && (rival.subgroup != access.subgroup || is_own(other))
        });
        let write = if access.site.kind == Load { writes.last()? } else { access };
        (write.site.kind == Store).then_some((write.lane.address, write.site.bytes, write.lane.stored))
    }

    fn race(&self, a: &Access, b: &Access) -> bool {
        let is_ordered = a.lane.invocation == b.lane.invocation
            || a.lane.barriers != b.lane.barriers
            || (a.subgroup == b.subgroup && a.lane.subgroup_barriers != b.lane.subgroup_barriers);
        let differ = |byte| self.value(a, b, byte).is_none() || self.value(a, b, byte) != self.value(b, a, byte);
        !is_ordered
            && !matches!((a.site.kind, b.site.kind), (Load, Load) | (Atomic, Atomic))
            && (a.lane.address..a.lane.address + u64::from(a.site.bytes)).any(|byte| b.covers(byte) && differ(byte))
            && !self.hands_over(a, b)
            && !self.hands_over(b, a)
    }

    fn racing_sites(&self) -> Vec<[&Site; 2]> {
        let mut pairs = Vec::new();
        for a in &self.0 {
            pairs.extend(self.0.iter().filter(|b| self.race(a, b)).map(|b| [a.site, b.site]));
        }
        pairs
    }
}

/// Few lanes, places and values, so that programs with and without a race are both common.
fn programs() -> impl Strategy<Value = Program> {
    let kind = prop::sample::select(vec![Load, Load, Store, Store, Atomic]);
    let bytes = prop::sample::select(vec![1, 2, 4, 4, 4, 4, 12]);
    let touch = prop::option::weighted(0.3, (0..2u32, prop::sample::select(vec![0, 0, 0, 0, 0, 1, 2u32])));
    let statement = (0..6, kind, bytes, prop::collection::vec(touch, INVOCATIONS as usize));
    prop::collection::vec(statement, 1..7).prop_map(|statements| {
        let mut program = Program::default();
        for (fence, kind, bytes, touches) in statements {
            program = match fence {
                0 => program.barrier(),
                1 | 2 => program.subgroup_barrier(),
                _ => program,
            };
            program = program.access(kind, bytes, |id| touches[id as usize].map(|(at, value)| (at * bytes, value)));
        }
        program
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..crate::fuzz::seeded() })]

    #[test]
    fn a_race_is_found_if_and_only_if_some_pair_of_accesses_is_one(program in programs()) {
        let model = Model::of(&program);
        match find_race(&program.trace()) {
            Some(race) => prop_assert!(model.racing_sites().contains(&[&race.first, &race.second])),
            None => prop_assert!(model.racing_sites().is_empty()),
        }
    }
}
