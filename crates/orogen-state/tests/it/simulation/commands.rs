//! The commands other than apply, as a careful user runs them.

use orogen_addr::Target;
use orogen_state::{Error, Ledger, Move, Result, Session, Transfer};

use super::cloud::{move_within, set, some_address, token_named_by, tokens_in};
use super::world::{MACHINES, Place, World};

impl World {
    /// `command` says what it did.
    fn run(&mut self, machine: usize, command: impl FnOnce(&Self, &mut Session) -> Result<String>) {
        if self.applies[machine].is_some() {
            return;
        }
        self.maybe_inject_fault(machine);
        let outcome = self.open(machine).and_then(|mut session| command(self, &mut session));
        self.end_command(machine, outcome.unwrap_or_else(|error| format!("a command failed: {}", error.summary())));
    }

    pub fn recover(&mut self, machine: usize) {
        self.run(machine, |_, session| {
            let Some(name) = session.foreign_journals().first().map(|journal| journal.name.clone()) else {
                return Ok("found nothing to recover".into());
            };
            session.recover_journal(&name)?;
            Ok(format!("recovered a journal, {name}"))
        });
    }

    /// Looks for the object of a pending operation, and imports it or dismisses the operation.
    pub fn settle_pending(&mut self, machine: usize) {
        if !self.is_quiet() {
            return;
        }
        self.run(machine, |world, session| {
            let Some(pending) = session.pending().first().cloned() else { return Ok("found nothing pending".into()) };
            let is_stray =
                |token: &u64| world.cloud.objects.contains_key(token) && !tokens_in(session.state()).contains(token);
            let Some(token) = token_named_by(&pending).filter(is_stray) else {
                session.dismiss(vec![pending.id])?;
                return session.save().map(|()| format!("dismissed {:?}", pending.intent.known));
            };
            let own = &pending.intent.addr;
            let is_alone = session.pending().iter().filter(|other| other.intent.addr == *own).count() == 1;
            let addr = if is_alone && session.state().instance(own).is_none() { own.clone() } else { some_address() };
            if session.state().instance(&addr).is_some() {
                return Ok("found no free address".into());
            }
            let mut state = session.state().clone();
            state.apply(set(&addr, world.cloud.read(token)));
            session.rebase(state)?;
            if addr == *own && is_alone { session.imported(&addr) } else { session.dismiss(vec![pending.id]) }?;
            session.save().map(|()| format!("imported {token}"))
        });
    }

    pub fn move_object(&mut self, machine: usize) {
        self.run(machine, |_, session| {
            let (from, to, mut state) = (some_address(), some_address(), session.state().clone());
            if !move_within(&mut state, &from, &to) {
                return Ok("found nothing to move".into());
            }
            let step = Move { from: &Target::Instance(from.clone()), to: &Target::Instance(to.clone()) };
            session.move_within(state, step)?;
            session.save().map(|()| format!("moved {from} to {to}"))
        });
    }

    /// The file comes from Orogen's `state pull`, or from that of a tool that reads no journal.
    pub fn push(&mut self, machine: usize) {
        self.run(machine, |world, session| {
            let by_peer = fastrand::bool();
            let mut file = world.read_as_peer().filter(|_| by_peer).unwrap_or_else(|| session.to_file());
            move_within(&mut file.state, &some_address(), &some_address());
            file.serial += 5;
            session.overwrite(file, false).map(|()| format!("pushed (from a peer: {by_peer})"))
        });
    }

    /// A migration can carry only the journals that its machine sees.
    pub fn migrate(&mut self, machine: usize) {
        let hides_journals =
            |other: usize| self.keeps_only_copies(other) && !self.machines[other].disk.journals().is_empty();
        let sees_all = self.machines[machine].role != crate::simulated_service::Role::MayNotSeeJournals;
        if !self.is_quiet() || !sees_all || (0..MACHINES).any(|other| other != machine && hides_journals(other)) {
            return;
        }
        let to_local = machine == 0 && self.service().is_some() && fastrand::u8(..3) == 0;
        let destination = if to_local { Place::Local } else { Place::new_remote(&self.clock) };
        self.maybe_inject_fault(machine);
        let mut is_copied = false;
        let outcome = self.open(machine).and_then(|mut old| {
            let options = self.options(&self.machines[machine], self.new_runtime());
            let mut new = self.open_at(&destination, machine, options)?;
            if new.transfer_from(&old)? == Transfer::OlderState {
                return Err(Error::Refused(String::new()));
            }
            new.receive(&old)?;
            is_copied = true;
            if old.keeps_history() {
                old.vacate()?;
                assert_eq!(new.transfer_from(&old)?, Transfer::Nothing, "an emptied state would be copied");
            }
            Ok(())
        });
        if is_copied {
            self.place = destination;
        }
        let said = if is_copied { format!("migrated (to local: {to_local})") } else { "did not migrate".into() };
        self.end_command(machine, format!("{said}: {:?}", outcome.map_err(|error| error.summary())));
    }

    /// Whoever writes next, Orogen or a peer, brings the state up to the new key.
    pub fn change_key(&mut self) {
        if self.is_quiet() {
            self.key += 1;
            self.cloud.is_encryption_on = true;
            self.note(0, "changed the key");
        }
    }

    /// One apply with the fallback, or none if a peer has turned encryption on, must be all that it takes.
    pub fn finish_change_of_key(&mut self, machine: usize) {
        if !self.is_quiet() || self.oldest_key == self.key {
            return;
        }
        let saved = self.open(machine).and_then(|mut session| session.save().map(|()| session.take_warnings()));
        match saved {
            Ok(warnings) if warnings.iter().all(|warning| !warning.summary.contains("was not removed")) => {
                self.oldest_key = self.key;
                self.end_command(machine, "dropped the old key".into());
                self.check_old_keys_are_needless(machine);
            }
            _ => self.end_command(machine, "must keep the old key".into()),
        }
    }
}
