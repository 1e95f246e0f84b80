//! An apply that uses the ledger as the engine does, a little at each step.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use orogen_addr::{DeposedKey, ResourceInstance};
use orogen_state::{Intent, IntentId, Ledger, Mark, Mutation, Operation, Options, Result, Session};

use super::cloud::{Cloud, Token, intent, set, some_address, token_of};
use super::world::World;
use crate::simulated_clock::SimulatedRuntime;
use crate::simulated_disk::SimulatedDisk;

pub struct Apply {
    session: Session,
    runtime: Arc<SimulatedRuntime>,
    disk: SimulatedDisk,
    calls: Vec<Call>,
    calls_left: usize,
    /// A plan makes one new object for an address at most.
    created_at: BTreeSet<ResourceInstance>,
    is_halted: bool,
    has_waited: Arc<AtomicBool>,
}

struct Call {
    id: IntentId,
    intent: Intent,
    token: Token,
    stage: Stage,
}

enum Stage {
    WaitsFor(Mark),
    /// The provider has acted, and this is the answer that is on its way.
    Done(Vec<Mutation>),
}

impl Apply {
    fn attempt<T>(&mut self, action: impl FnOnce(&mut Session) -> Result<T>) -> Option<T> {
        let outcome = action(&mut self.session).ok();
        self.is_halted |= outcome.is_none();
        outcome
    }

    fn begin_call(&mut self, cloud: &mut Cloud) {
        let addr = some_address();
        if self.calls.iter().any(|call| call.intent.addr == addr) {
            return;
        }
        let instance = self.session.state().instance(&addr).cloned().unwrap_or_default();
        let (deposed, operation, token) = match (instance.deposed.first_key_value(), &instance.current) {
            (Some((key, old)), _) => (Some(*key), Operation::Delete, token_of(old)),
            (None, Some(object)) if fastrand::u8(..3) == 0 => (None, Operation::Delete, token_of(object)),
            (None, Some(object)) if fastrand::bool() => (None, Operation::Update, token_of(object)),
            (None, _) if self.created_at.insert(addr.clone()) => (None, Operation::Create, cloud.new_token()),
            (None, _) => return,
        };
        let intent = intent(&addr, deposed, operation, token);
        let Some(id) = self.attempt(|session| session.begin(intent.clone())) else { return };
        match self.attempt(Session::sync) {
            Some(mark) => self.calls.push(Call { id, intent, token, stage: Stage::WaitsFor(mark) }),
            None => drop(self.attempt(|session| session.record(Some(id), Vec::new()))),
        }
    }

    fn perform(&self, Call { intent, token, .. }: &Call, cloud: &mut Cloud) -> Vec<Mutation> {
        let addr = &intent.addr;
        match intent.operation {
            _ if fastrand::u8(..10) == 0 => Vec::new(),
            Operation::Create if self.session.state().object(addr, None).is_some() => {
                let key = DeposedKey(u32::try_from(*token).unwrap());
                vec![Mutation::Depose { addr: addr.clone(), key }, set(addr, cloud.create(*token))]
            }
            Operation::Create => vec![set(addr, cloud.create(*token))],
            Operation::Update => vec![set(addr, cloud.update(*token))],
            Operation::Delete => {
                cloud.objects.remove(token);
                vec![Mutation::Remove { addr: addr.clone(), deposed: intent.deposed }]
            }
        }
    }

    fn advance_calls(&mut self, cloud: &mut Cloud) {
        for mut call in std::mem::take(&mut self.calls) {
            match call.stage {
                Stage::WaitsFor(_) if self.is_halted => {
                    self.attempt(|session| session.record(Some(call.id), Vec::new()));
                }
                Stage::WaitsFor(mark) if self.session.is_durable(mark) && !self.disk.is_dead() => {
                    call.stage = Stage::Done(self.perform(&call, cloud));
                    self.calls.push(call);
                }
                // The provider died, so the operation stays pending.
                Stage::Done(_) if fastrand::u8(..16) == 0 => {}
                Stage::Done(mutations) if fastrand::u8(..3) > 0 => {
                    self.attempt(|session| session.record(Some(call.id), mutations));
                }
                _ => self.calls.push(call),
            }
        }
    }

    /// False once there is nothing left to do.
    fn work(&mut self, cloud: &mut Cloud) -> bool {
        while self.calls_left > 0 && !self.is_halted && fastrand::bool() {
            self.calls_left -= 1;
            self.begin_call(cloud);
        }
        for _ in 0..fastrand::u8(1..5) {
            self.runtime.clock.advance(Duration::from_millis(fastrand::u64(..900)));
            self.runtime.run_what_is_due();
            self.advance_calls(cloud);
            self.attempt(Session::flush);
            self.attempt(Session::tick);
        }
        !self.calls.is_empty() || (self.calls_left > 0 && !self.is_halted)
    }
}

impl World {
    pub fn start_apply(&mut self, machine: usize) {
        if self.applies[machine].is_some() {
            return;
        }
        self.maybe_inject_fault(machine);
        let (runtime, has_waited) = (self.new_runtime(), Arc::new(AtomicBool::new(false)));
        let waited = Arc::clone(&has_waited);
        let options = Options {
            notify: Arc::new(move |_| waited.store(true, Ordering::Relaxed)),
            ..self.options(&self.machines[machine], Arc::clone(&runtime))
        };
        let begun = self.open_at(&self.place, machine, options).and_then(|mut session| {
            session.begin_apply(true)?;
            let mut refreshed = session.state().clone();
            move_or_refresh(&mut refreshed, &self.cloud);
            session.rebase(refreshed)?;
            Ok(session)
        });
        match begun {
            Ok(session) => {
                let (disk, calls_left) = (self.machines[machine].disk.clone(), fastrand::usize(1..6));
                let (calls, created_at) = Default::default();
                self.applies[machine] =
                    Some(Apply { session, runtime, disk, calls, calls_left, created_at, is_halted: false, has_waited });
                self.note(machine, "began an apply");
            }
            Err(error) => self.end_command(machine, format!("could not begin an apply: {}", error.summary())),
        }
    }

    pub fn continue_apply(&mut self, machine: usize) {
        let Some(mut apply) = self.applies[machine].take() else { return };
        if apply.work(&mut self.cloud) && !apply.disk.is_dead() {
            let calls: Vec<_> = apply.calls.iter().map(|call| (call.intent.operation, call.token)).collect();
            self.note(machine, format!("is at {calls:?}; the cloud has {:?}", self.cloud.objects.keys()));
            self.applies[machine] = Some(apply);
            return;
        }
        let outcome = match apply.session.save() {
            Ok(()) if apply.has_waited.load(Ordering::Relaxed) => "waited out an outage, and saved an apply".to_owned(),
            Ok(()) => "saved an apply".to_owned(),
            Err(error) => format!("failed to save: {}", error.to_string().lines().next().unwrap()),
        };
        drop(apply);
        self.end_command(machine, format!("{outcome}; the cloud has {:?}", self.cloud.objects.keys()));
    }
}

/// What a plan does to the state before the first call.
fn move_or_refresh(state: &mut orogen_state::State, cloud: &Cloud) {
    let addr = some_address();
    match state.object(&addr, None).map(|object| token_of(object)) {
        Some(_) if fastrand::bool() => drop(super::cloud::move_within(state, &addr, &some_address())),
        Some(token) if cloud.objects.contains_key(&token) => state.apply(set(&addr, cloud.read(token))),
        Some(_) => state.apply(Mutation::Remove { addr, deposed: None }),
        None => {}
    }
}
