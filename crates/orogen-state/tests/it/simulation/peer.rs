//! Another tool: it reads no journal, and drops what Orogen adds to a state.

use std::path::Path;

use orogen_addr::Dialect;
use orogen_state::disk::Disk;
use orogen_state::{Mutation, State, StateFile};

use super::cloud::{move_within, set, some_address, token_of};
use super::world::{World, cipher};
use crate::simulated_disk::STATE;

impl World {
    /// The stored state as another tool sees it.
    pub fn read_as_peer(&self) -> Option<StateFile> {
        let bytes = match self.service() {
            Some(service) => service.contents().state.clone(),
            None => self.machines[0].disk.read(Path::new(STATE)).ok(),
        };
        let file =
            StateFile::read_supplied(bytes.filter(|bytes| !bytes.is_empty())?, &cipher(self.key, 0), "").unwrap();
        Some(StateFile { lineage: file.lineage, serial: file.serial, ..StateFile::new(file.state) })
    }

    /// It sometimes ignores a remote lock.
    pub fn write_as_peer(&mut self) {
        let is_free = match self.service() {
            Some(service) => service.contents().holder.is_none() || fastrand::bool(),
            None => self.is_quiet(),
        };
        if !is_free {
            return;
        }
        let mut file = self.read_as_peer().unwrap_or_else(|| StateFile::new(State::default()));
        for _ in 0..fastrand::u8(1..4) {
            self.change_as_peer(&mut file.state);
        }
        // A checkout of another branch, or an edit by hand, keeps the serial.
        file.serial += u64::from(fastrand::u8(..4) > 0);
        let bytes = cipher(self.key, 0).encrypt(&file.write(Dialect::OpenTofu).unwrap()).unwrap().into_owned();
        match self.service() {
            Some(service) => service.put(bytes),
            None => {
                let disk = &self.machines[0].disk;
                disk.put(STATE, &bytes);
                disk.put(format!("{STATE}.backup"), &bytes);
                disk.sync_dir(Path::new("/project")).unwrap();
            }
        }
        self.note(0, format!("a peer wrote; the cloud has {:?}", self.cloud.objects.keys()));
    }

    fn change_as_peer(&mut self, state: &mut State) {
        let addr = some_address();
        match (state.object(&addr, None).map(|object| token_of(object)), fastrand::u8(..3)) {
            (None, _) => {
                let token = self.cloud.new_token();
                state.apply(set(&addr, self.cloud.create(token)));
            }
            (Some(token), 0) => state.apply(set(&addr, self.cloud.update(token))),
            (Some(token), 1) => {
                self.cloud.objects.remove(&token);
                state.apply(Mutation::Remove { addr, deposed: None });
            }
            (Some(_), _) => drop(move_within(state, &addr, &some_address())),
        }
    }
}
