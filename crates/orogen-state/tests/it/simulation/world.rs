//! The machines, the place of the state, and the keys.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use orogen_state::disk::Disk;
use orogen_state::encryption::{Cipher, Method};
use orogen_state::{Backup, LocalStore, LockRequest, Options, Result, Session, StateStore};

use super::apply::Apply;
use super::cloud::Cloud;
use crate::simulated_clock::{Clock, SimulatedRuntime};
use crate::simulated_disk::{STATE, SimulatedDisk};
use crate::simulated_service::{Contents, Role, Service};
use crate::support::aes;

pub const MACHINES: usize = 3;
const LOCAL_HISTORY: &str = "/project/.orogen/terraform.tfstate.runs";

#[derive(Clone)]
pub enum Place {
    /// A file on the first machine.
    Local,
    Remote(Service),
}

pub struct World {
    pub clock: Clock,
    pub cloud: Cloud,
    pub place: Place,
    pub machines: Vec<Machine>,
    pub applies: Vec<Option<Apply>>,
    /// The current key, where zero is no encryption, and the oldest that is still configured as a fallback.
    pub key: u8,
    pub oldest_key: u8,
    /// One background request in this many stalls. Zero means none.
    pub stall_odds: u32,
    pub log: Vec<String>,
}

pub struct Machine {
    pub disk: SimulatedDisk,
    pub role: Role,
}

impl Machine {
    pub fn new(role: Role) -> Self {
        let disk = SimulatedDisk::default();
        disk.create_dir(Path::new("/project"), false).unwrap();
        disk.sync_dir(Path::new("/")).unwrap();
        Self { disk, role }
    }
}

impl Place {
    /// Two services may have the same location, as two logins to one URL do.
    pub fn new_remote(clock: &Clock) -> Self {
        let location = format!("service-{}", fastrand::u8(..3));
        let has_no_place_for_journals = fastrand::u8(..4) == 0;
        Self::Remote(Service::new(clock, Contents { location, has_no_place_for_journals, ..Contents::default() }))
    }

    pub fn store(&self, machine: &Machine) -> Box<dyn StateStore> {
        let path = Path::new(STATE);
        match self {
            Self::Local => Box::new(LocalStore::on(Arc::new(machine.disk.clone()), path, path, &Backup::Default)),
            Self::Remote(service) => service.client(&machine.disk, machine.role),
        }
    }
}

pub fn cipher(key: u8, oldest_key: u8) -> Cipher {
    if key == 0 {
        return Cipher::default();
    }
    Cipher::new((oldest_key..=key).rev().map(|key| if key == 0 { Method::Unencrypted } else { aes(key) }).collect())
}

impl World {
    pub fn new() -> Self {
        let clock = Clock::default();
        let role = || match fastrand::u8(..16) {
            0..4 => Role::MayNotDelete,
            4 => Role::MayNotWriteJournals,
            5 => Role::MayNotSeeJournals,
            _ => Role::Full,
        };
        Self {
            place: if fastrand::u8(..4) == 0 { Place::Local } else { Place::new_remote(&clock) },
            clock,
            cloud: Cloud::default(),
            machines: (0..MACHINES).map(|_| Machine::new(role())).collect(),
            applies: (0..MACHINES).map(|_| None).collect(),
            key: 0,
            oldest_key: 0,
            stall_odds: 0,
            log: Vec::new(),
        }
    }

    pub fn note(&mut self, machine: usize, what: impl std::fmt::Display) {
        let role = self.machines[machine].role;
        self.log.push(format!("{:8.1} machine {machine} ({role:?}): {what}", self.clock.elapsed().as_secs_f32()));
    }

    /// Mostly one that is in the middle of an apply, if there is one.
    pub fn some_machine(&self) -> usize {
        let busy = self.applies.iter().position(Option::is_some);
        match (&self.place, busy) {
            (Place::Local, _) => 0,
            (Place::Remote(_), Some(busy)) if fastrand::bool() => busy,
            (Place::Remote(_), _) => fastrand::usize(..MACHINES),
        }
    }

    pub fn service(&self) -> Option<Service> {
        match &self.place {
            Place::Local => None,
            Place::Remote(service) => Some(service.clone()),
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.applies.iter().all(Option::is_none)
    }

    /// Whether the backend has no copy of the journals that this machine writes.
    pub fn keeps_only_copies(&self, machine: usize) -> bool {
        let writes_journals = matches!(self.machines[machine].role, Role::Full | Role::MayNotDelete);
        !writes_journals || self.service().is_none_or(|service| service.contents().has_no_place_for_journals)
    }

    pub fn new_runtime(&self) -> Arc<SimulatedRuntime> {
        let odds = if self.service().is_some() { self.stall_odds } else { 0 };
        SimulatedRuntime::new(&self.clock, move || match fastrand::u8(..8) {
            _ if odds > 0 && fastrand::u32(..odds) == 0 => Duration::from_secs(fastrand::u64(3..90)),
            0..2 => Duration::from_millis(fastrand::u64(..1500)),
            _ => Duration::ZERO,
        })
    }

    pub fn options(&self, machine: &Machine, runtime: Arc<SimulatedRuntime>) -> Options {
        Options {
            cipher: cipher(self.key, self.oldest_key),
            histories_to_encrypt: Some(vec![LOCAL_HISTORY.into()]),
            snapshot_interval: Duration::from_secs(4),
            outage_limit: Duration::from_secs(60),
            history_length: 3,
            runtime,
            ..machine.disk.options()
        }
    }

    /// A user who is told that a journal cannot be read brings the old keys back for one command.
    pub fn open_at(&self, place: &Place, machine: usize, mut options: Options) -> Result<Session> {
        let (machine, lock) = (&self.machines[machine], LockRequest::new("test", Duration::ZERO));
        let session = Session::open(place.store(machine), options.clone(), Some(&lock))?;
        if session.unreadable_journals().is_empty() {
            return Ok(session);
        }
        session.close()?;
        options.cipher = cipher(self.key, 0);
        Session::open(place.store(machine), options, Some(&lock))
    }

    pub fn open(&self, machine: usize) -> Result<Session> {
        self.open_at(&self.place, machine, self.options(&self.machines[machine], self.new_runtime()))
    }
}
