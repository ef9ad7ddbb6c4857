//! Which values are needed, which of them are the kernel's own work, and which fuse into one instruction.

use super::program::{Code, Id, Program, Space};
use rspirv::spirv::Op;
use std::collections::HashMap;

/// An integer that has been through so many multiplications, shifts and logic operations in a row is a hash or a
/// random number, whatever it is used for. Indices take fewer.
const SCRAMBLED: u8 = 6;
/// NVIDIA's logic instruction works out any function of so many inputs.
const LOGIC_INPUTS: usize = 3;

/// What becomes of one value.
#[derive(Clone, Copy, Default)]
pub struct Role {
    pub is_live: bool,
    /// False for an integer that only makes addresses and tests.
    pub is_work: bool,
    /// Whether it is done by the instructions of the values that use it.
    pub is_absorbed: bool,
    /// The input that its own instruction works out too.
    pub absorbs: Option<Id>,
    uses: usize,
}

/// The role of each value of a program.
pub struct Selection(Vec<Role>);

impl Selection {
    pub fn of(program: &Program) -> Self {
        let mut selection = Self(vec![Role::default(); program.values.len()]);
        selection.find_live(program);
        selection.find_work(program);
        selection.fuse_floats(program);
        selection.fuse_integers(program);
        selection
    }

    pub fn role(&self, id: Id) -> Role {
        self.0[id]
    }

    pub fn live(&self) -> Vec<Id> {
        (0..self.0.len()).filter(|id| self.0[*id].is_live).collect()
    }

    fn find_live(&mut self, program: &Program) {
        let mut pending = Vec::new();
        // A store to shared memory is needed once a load from its variable is.
        let mut shared_stores: HashMap<usize, Vec<Id>> = HashMap::new();
        for (id, value) in program.values.keys().enumerate() {
            match value.code {
                Code::Effect(Space::Shared(variable)) => shared_stores.entry(variable).or_default().push(id),
                Code::Effect(_) => pending.push(id),
                _ => {}
            }
        }
        self.mark_live(program, pending, &mut shared_stores);
        // A branch that only chooses between values is needed as far as its condition is.
        let is_needed = |id: &Id| program.value(*id).code == Code::Branch && self.0[program.operands(*id)[0]].is_live;
        let branches = (0..self.0.len()).filter(is_needed).collect();
        self.mark_live(program, branches, &mut shared_stores);
    }

    fn mark_live(&mut self, program: &Program, mut pending: Vec<Id>, shared_stores: &mut HashMap<usize, Vec<Id>>) {
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut self.0[id].is_live, true) {
                continue;
            }
            for input in program.operands(id).iter().copied().chain(program.next(id)) {
                self.0[input].uses += 1;
                pending.push(input);
            }
            // An atomic whose result is used loads too.
            let loaded = match program.value(id).code {
                Code::Part(_) => program.value(program.operands(id)[0]).code,
                code @ Code::Load(_) => code,
                _ => continue,
            };
            if let Code::Load(Space::Shared(variable)) | Code::Effect(Space::Shared(variable)) = loaded {
                pending.extend(shared_stores.remove(&variable).unwrap_or_default());
            }
        }
    }

    fn find_work(&mut self, program: &Program) {
        let mixing = mixing(program);
        let mut pending = Vec::new();
        for id in self.live() {
            let value = program.value(id);
            let is_comparison = value.number.bits == 1;
            let is_seed = match value.code {
                Code::Effect(_) => true,
                _ if is_comparison => value.inputs.iter().any(|input| mixing[*input].is_data),
                _ => value.number.is_float || (value.number.is_integer() && mixing[id].depth >= SCRAMBLED),
            };
            if is_seed {
                pending.push(id);
            }
        }
        while let Some(id) = pending.pop() {
            let says_where =
                matches!(program.value(id).code, Code::Tuple | Code::Load(_) | Code::Branch) || program.is_counter(id);
            if !says_where && !std::mem::replace(&mut self.0[id].is_work, true) {
                pending.extend(program.operands(id).iter().copied().chain(program.next(id)));
            }
        }
    }

    /// A product that only sums use is done by them.
    fn fuse_floats(&mut self, program: &Program) {
        let mut takers = vec![0; self.0.len()];
        for id in self.live() {
            let value = program.value(id);
            if !matches!(value.code, Code::Apply(Op::FAdd | Op::FSub)) {
                continue;
            }
            let products = value.inputs.iter().filter(|input| program.pair(**input, Op::FMul).is_some());
            // Of two that are used as often, the one that is worked out in the innermost loop.
            let preference = |input: &&Id| (usize::MAX - self.0[**input].uses, program.facts(**input).scope, **input);
            if let Some(&product) = products.max_by_key(preference) {
                self.0[id].absorbs = Some(product);
                takers[product] += 1;
                self.0[product].is_absorbed = takers[product] == self.0[product].uses;
            }
        }
    }

    fn fuse_integers(&mut self, program: &Program) {
        // The inputs of each logic instruction.
        let mut leaves: HashMap<Id, Vec<Id>> = HashMap::new();
        for id in self.live() {
            let value = program.value(id);
            let Code::Apply(operation) = value.code else { continue };
            let mut own = value.inputs.clone();
            // Taking in one input may make room for another, whose own inputs are the same.
            for &input in value.inputs.iter().chain(&value.inputs) {
                let Code::Apply(inner) = program.value(input).code else { continue };
                let Role { uses, is_absorbed, .. } = self.0[input];
                if uses != 1 || is_absorbed || program.facts(input).scope != program.facts(id).scope {
                    continue;
                }
                let fuses = match leaves.get(&input) {
                    Some(theirs) if is_logic(operation) => take_leaves(&mut own, input, theirs),
                    _ => [id, input].iter().all(|id| self.0[*id].absorbs.is_none()) && pairs_up(operation, inner),
                };
                if fuses {
                    self.0[id].absorbs = Some(input);
                    self.0[input].is_absorbed = true;
                }
            }
            if is_logic(operation) && self.0[id].absorbs.is_none_or(|input| leaves.contains_key(&input)) {
                leaves.insert(id, own);
            }
        }
    }
}

fn is_logic(operation: Op) -> bool {
    use Op::*;
    matches!(operation, BitwiseAnd | BitwiseOr | BitwiseXor | Not | LogicalAnd | LogicalOr | LogicalNot)
}

/// Whether NVIDIA or AMD has one instruction for `outer` of the result of `inner`.
fn pairs_up(outer: Op, inner: Op) -> bool {
    use Op::*;
    match outer {
        IAdd | ISub => matches!(inner, IAdd | ISub | SNegate | Not | IMul | ShiftLeftLogical | ShiftRightLogical),
        BitwiseAnd => inner == ShiftRightLogical,
        _ => false,
    }
}

/// Puts `theirs` in the place of `input`, if a logic instruction can take them all.
fn take_leaves(own: &mut Vec<Id>, input: Id, theirs: &[Id]) -> bool {
    let mut all: Vec<Id> = own.iter().filter(|leaf| **leaf != input).chain(theirs).copied().collect();
    all.sort_unstable();
    all.dedup();
    let fits = all.len() <= LOGIC_INPUTS;
    if fits {
        *own = all;
    }
    fits
}

/// What has gone into an integer.
#[derive(Clone, Copy, Default)]
struct Mixing {
    /// The longest run of operations other than sums, up to [`SCRAMBLED`].
    depth: u8,
    /// Whether something loaded or scrambled has.
    is_data: bool,
}

fn mixing(program: &Program) -> Vec<Mixing> {
    let mut all: Vec<Mixing> = Vec::new();
    for (id, value) in program.values.keys().enumerate() {
        let mut own = Mixing::default();
        match value.code {
            Code::Load(space) | Code::Effect(space) => own.is_data = space != Space::Constant,
            Code::Tuple => {}
            Code::Carried if program.is_counter(id) => own = all[value.inputs[0]],
            Code::Carried => own.depth = SCRAMBLED,
            code => {
                for &input in &value.inputs {
                    own.depth = own.depth.max(all[input].depth);
                    own.is_data |= all[input].is_data;
                }
                let is_mixed = value.number.is_integer() && !matches!(code, Code::Apply(Op::IAdd | Op::ISub));
                own.depth = if value.number.is_float { 0 } else { SCRAMBLED.min(own.depth + u8::from(is_mixed)) };
            }
        }
        own.is_data |= own.depth >= SCRAMBLED;
        all.push(own);
    }
    all
}
