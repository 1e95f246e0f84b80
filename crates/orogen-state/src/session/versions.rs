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

    /// `None` if the version is gone, damaged, or encrypted with another key.
    pub fn read_version(&mut self, id: &str) -> Result<Option<StateFile>> {
        match self.fetch_version(id) {
            Err(Error::Invalid { .. } | Error::Encryption(_)) => Ok(None),
            other => other,
        }
    }

    /// Saves a version as a new serial, and returns the two serials.
    pub fn restore_version(&mut self, id: &str) -> Result<(u64, u64)> {
        let missing = format!("The state has no version {id:?}; \"state history\" lists those it has.");
        let old = self.fetch_version(id)?.ok_or(Error::Refused(missing))?;
        let highest = self.serial_of_lost_state()?;
        Ok((old.serial, self.restore_file(old, highest)?))
    }

    pub(super) fn newest_version(&mut self, is_wanted: impl Fn(&StateFile) -> bool) -> Result<Option<StateFile>> {
        for version in self.versions(SEARCHED_VERSIONS)? {
            if let Some(file) = self.read_version(&version.id)?.filter(&is_wanted) {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// The last serial that was written, if the state has since been deleted or damaged.
    pub(super) fn serial_of_lost_state(&mut self) -> Result<Option<u64>> {
        if self.exists() {
            return Ok(None);
        }
        Ok(self.newest_version(|_| true)?.map(|file| file.serial))
    }

    fn fetch_version(&mut self, id: &str) -> Result<Option<StateFile>> {
        let Some(bytes) = self.kept_versions()?.read(id)? else { return Ok(None) };
        Ok(Some(self.decode(bytes, &format!("The version {id} of {}", self.location))?.file))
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
