//! The history of a remote state: the versions that its service has kept.

use super::Session;
use crate::{Error, Result, StateFile, Version, Versions};

/// How far back a serial is looked for. Each version must be downloaded to learn its serial.
const SEARCHED_VERSIONS: usize = 1000;

impl Session {
    /// Newest first.
    pub fn versions(&mut self, limit: usize) -> Result<Vec<Version>> {
        self.kept_versions()?.list(limit)
    }

    /// Its serial, which encryption leaves readable, and its content unless that is damaged or under another key.
    pub fn read_version(&mut self, id: &str) -> Result<(Option<u64>, Option<StateFile>)> {
        let Some(bytes) = self.kept_versions()?.read(id)? else { return Ok((None, None)) };
        Ok((serial_in(&bytes), self.decode_version(id, bytes).ok()))
    }

    /// Saves a version as a new serial, and returns the two serials.
    pub fn restore_version(&mut self, id: &str) -> Result<(u64, u64)> {
        let missing = format!("The state has no version {id:?}; \"state history\" lists those it has.");
        let bytes = self.kept_versions()?.read(id)?.ok_or(Error::Refused(missing))?;
        let (old, highest) = (self.decode_version(id, bytes)?, self.serial_of_lost_state()?);
        Ok((old.serial, self.restore_file(old, highest)?))
    }

    /// The newest that can be read. If all with this serial are damaged or under another key, that is the error.
    pub(super) fn version_with_serial(&mut self, serial: u64) -> Result<Option<StateFile>> {
        let mut failure = None;
        for Version { id, .. } in self.versions(SEARCHED_VERSIONS)? {
            let found = self.kept_versions()?.read(&id)?.filter(|bytes| serial_in(bytes) == Some(serial));
            match found.map(|bytes| self.decode_version(&id, bytes)) {
                Some(Ok(file)) => return Ok(Some(file)),
                Some(Err(error)) => failure = failure.or(Some(error)),
                None => {}
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// The last serial that was written, if the state has since been deleted or damaged.
    /// A version that shows no serial is taken to have had the next.
    pub(super) fn serial_of_lost_state(&mut self) -> Result<Option<u64>> {
        if self.exists() {
            return Ok(None);
        }
        for (newer, Version { id, .. }) in (0..).zip(self.versions(SEARCHED_VERSIONS)?) {
            if let Some(serial) = self.kept_versions()?.read(&id)?.and_then(|bytes| serial_in(&bytes)) {
                return Ok(Some(serial.saturating_add(newer)));
            }
        }
        Ok(None)
    }

    fn decode_version(&self, id: &str, bytes: Vec<u8>) -> Result<StateFile> {
        Ok(self.decode(bytes, &format!("The version {id} of {}", self.location))?.file)
    }

    fn kept_versions(&mut self) -> Result<&mut dyn Versions> {
        self.courier.store()?.store.versions().ok_or_else(|| {
            Error::Refused(
                "This backend keeps no versions of the state. The s3, gcs, azurerm and remote backends and the cloud block do."
                    .into(),
            )
        })
    }
}

fn serial_in(state: &[u8]) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Header {
        serial: u64,
    }
    serde_json::from_slice(state).ok().map(|Header { serial }| serial)
}
