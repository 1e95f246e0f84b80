//! The guarantee, checked on copies so that looking changes nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use orogen_state::{Options, Session};

use super::cloud::{EARLY_SECRET, LATE_SECRET, Token, token_named_by, tokens_in};
use super::world::{MACHINES, Machine, Place, World, cipher};
use crate::simulated_clock::{Clock, SimulatedRuntime};
use crate::simulated_disk::{KILL, STATE};
use crate::simulated_service::{Contents, Role, Service};

fn holds(bytes: &[u8], secret: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(secret)
}

impl World {
    pub fn check(&self) {
        self.check_objects();
        if let Some(service) = self.service() {
            assert!(!service.contents().was_overwritten_blindly, "an acknowledged write was overwritten");
        }
        if self.cloud.is_encryption_on {
            for (name, bytes) in (0..MACHINES).flat_map(|machine| self.files(machine)).chain(self.remote_files()) {
                assert!(!holds(&bytes, LATE_SECRET), "{name} has a secret in the clear");
            }
        }
    }

    /// A machine that has never seen the state must find every object, except where the backend was given no copy
    /// of a journal.
    fn check_objects(&self) {
        let mut lost: BTreeSet<Token> = self.cloud.objects.keys().copied().collect();
        let mut look_from = |machine: &Machine| {
            let found = self.accounted_for(machine);
            lost.retain(|token| !found.contains(token));
        };
        if self.service().is_some() {
            look_from(&Machine::new(Role::Full));
        }
        for (number, machine) in self.machines.iter().enumerate() {
            let has_journals = !machine.disk.journals().is_empty();
            match self.service() {
                None if number == 0 => look_from(machine),
                Some(_) if has_journals && self.keeps_only_copies(number) => look_from(machine),
                Some(_) if has_journals => drop(self.accounted_for(machine)),
                _ => {}
            }
        }
        assert!(lost.is_empty(), "{lost:?} exist, and are neither tracked nor pending");
    }

    /// The objects that are tracked or pending once this machine has recovered every journal.
    fn accounted_for(&self, machine: &Machine) -> BTreeSet<Token> {
        let mut copy = self.open_copy(machine, 0);
        assert!(copy.session.unreadable_journals().is_empty(), "{:?}", copy.session.unreadable_journals());
        while let Some(journal) = copy.session.foreign_journals().first() {
            copy.session.recover_journal(&journal.name.clone()).unwrap();
            copy = copy.reopened();
        }
        let session = copy.session;
        let tracked = tokens_in(session.state());
        let mut found: BTreeSet<Token> = tracked.iter().copied().collect();
        assert_eq!(found.len(), tracked.len(), "an object is tracked twice: {tracked:?}");
        found.extend(session.pending().iter().filter_map(token_named_by));
        found
    }

    fn open_copy(&self, machine: &Machine, oldest_key: u8) -> Replica {
        let clock = Clock::default();
        let place = self.service().map_or(Place::Local, |service| {
            let (down_until, journals_down_until) = (Duration::ZERO, Duration::ZERO);
            let contents = Contents { down_until, journals_down_until, failure_odds: 0, ..service.contents().clone() };
            Place::Remote(Service::new(&clock, contents))
        });
        let machine = Machine { disk: machine.disk.restarted(KILL), role: Role::Full };
        let options = self.options(&machine, SimulatedRuntime::immediate(&clock));
        let options = Options { cipher: cipher(self.key, oldest_key), ..options };
        Replica {
            session: Session::open(place.store(&machine), options.clone(), None).unwrap(),
            place,
            machine,
            options,
        }
    }

    /// What a machine has just saved needs no old key, and neither it nor the backend has a plain copy of anything.
    pub fn check_old_keys_are_needless(&self, machine: usize) {
        if !matches!(self.machines[machine].role, Role::Full | Role::MayNotDelete) {
            return;
        }
        let copy = self.open_copy(&self.machines[machine], self.key);
        let blocking = copy.session.unreadable_journals();
        assert!(blocking.is_empty(), "a change of key is blocked: {blocking:?}");
        // A migration leaves the old place as it is, and one that is killed may not have emptied a local state.
        let is_left_behind = |name: &str| match self.service() {
            Some(service) => {
                name == STATE || name.contains(".orogen-tmp-") || is_journal_of_another_place(name, &service)
            }
            None => name.contains("/state-"),
        };
        for (name, bytes) in self.files(machine).into_iter().chain(self.remote_files()) {
            assert!(is_left_behind(&name) || !holds(&bytes, EARLY_SECRET), "{name} still has a secret in the clear");
        }
    }

    fn files(&self, machine: usize) -> Vec<(String, Vec<u8>)> {
        let files = self.machines[machine].disk.files();
        files.into_iter().map(|(path, bytes)| (path.display().to_string(), bytes)).collect()
    }

    fn remote_files(&self) -> Vec<(String, Vec<u8>)> {
        let Some(service) = self.service() else { return Vec::new() };
        let contents = service.contents();
        let batches = contents.batches.iter().map(|(name, bytes)| (format!("{name:?}"), bytes.clone()));
        batches.chain(contents.state.clone().map(|bytes| ("the state".into(), bytes))).collect()
    }
}

fn is_journal_of_another_place(name: &str, service: &Service) -> bool {
    let own = orogen_state::Revision::of(service.contents().location.as_bytes()).0;
    name.ends_with(".journal") && !name.contains(&own)
}

/// A session on a copy of the world.
struct Replica {
    session: Session,
    place: Place,
    machine: Machine,
    options: Options,
}

impl Replica {
    fn reopened(self) -> Self {
        Self { session: Session::open(self.place.store(&self.machine), self.options.clone(), None).unwrap(), ..self }
    }
}
