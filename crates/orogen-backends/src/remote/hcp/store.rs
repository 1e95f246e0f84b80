//! One workspace as a store for a state.

use std::sync::Arc;
use std::time::Duration;

use orogen_host::Retry;
use orogen_state::{Error, LockInfo, Result, Revision, StateStore, Stored, Version, Versions, is_workspace_name};

use super::api::if_found;
use super::lock::{self, Held};
use super::organization::{Organization, Workspace};
use super::settings::Flavor;
use super::upload::{Header, Upload};
use super::versions;
use crate::ErrorKind;
use crate::remote::failure;

/// A write is several requests, and the service processes the version between them.
const PROCESSING_TIME: Duration = Duration::from_secs(15);

pub struct Store {
    organization: Arc<Organization>,
    name: String,
    workspace: Option<Workspace>,
    held: Option<Held>,
    /// The lock was taken for one write alone, since the service takes none without.
    is_held_briefly: bool,
    /// The version that was last read, and ours since. Until the lock is released, any of them may be the current one.
    known: Vec<Option<Revision>>,
    /// That of the state that was last read or written.
    header: Option<Header>,
    /// The last version may stay pending for good, so it is not waited for.
    has_failed_upload: bool,
    snapshot_interval: Option<Duration>,
}

impl Store {
    pub fn new(organization: Arc<Organization>, name: String) -> Store {
        Store {
            organization,
            name,
            workspace: None,
            held: None,
            is_held_briefly: false,
            known: Vec::new(),
            header: None,
            has_failed_upload: false,
            snapshot_interval: None,
        }
    }

    fn find(&mut self) -> Result<Option<Workspace>> {
        if self.workspace.is_none() {
            self.workspace = self.organization.selected(&self.name)?;
        }
        Ok(self.workspace.clone())
    }

    fn find_or_create(&mut self) -> Result<Workspace> {
        match self.find()? {
            Some(workspace) => Ok(workspace),
            None => Ok(self.workspace.insert(self.organization.create(&self.name)?).clone()),
        }
    }

    fn add_version(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        let workspace = self.find_or_create()?;
        let failed = self.organization.failed("write", &self.name);
        let current = versions::current(&self.organization.api, &workspace).map_err(&failed)?.version;
        let (revision, expected) = (current.as_ref().map(|version| Revision(version.id.clone())), expected.cloned());
        if revision != expected && !(self.known.contains(&revision) && self.known.contains(&expected)) {
            return Err(Error::Conflict);
        }

        let header: Header = serde_json::from_slice(bytes)
            .map_err(|_| failure("write", self.location(), "the state has no lineage or no serial"))?;
        // Whoever replaces a state with another has asked for that.
        let is_successor = match &self.header {
            Some(last) => last.lineage == header.lineage && last.serial < header.serial,
            None => current.is_none(),
        };
        let upload = Upload::new(&self.organization, &workspace, bytes, &header, !is_successor);
        let version = match upload.create() {
            Err(cause)
                if self.held.is_some() && matches!(cause.kind(), ErrorKind::Conflict | ErrorKind::Unexpected) =>
            {
                upload.earlier_attempt().map_err(&failed)?.ok_or_else(|| failed(cause))?
            }
            created => created.map_err(&failed)?,
        };
        let revision = Revision(version.id.clone());
        self.known.push(Some(revision.clone()));
        let completed = upload.complete(version);
        self.has_failed_upload = completed.is_err();
        completed.map_err(&failed)?;
        self.header = Some(header);
        Ok(revision)
    }
}

impl StateStore for Store {
    fn location(&self) -> String {
        self.organization.settings.location(&self.name)
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        let Some(workspace) = self.find()? else { return Ok(None) };
        let (api, failed) = (&self.organization.api, self.organization.failed("read", &self.name));
        let current = versions::current(api, &workspace).map_err(&failed)?;
        let stored = match current.version {
            Some(version) => {
                Some(Stored { bytes: version.download(api).map_err(&failed)?, revision: Revision(version.id) })
            }
            None => None,
        };
        self.snapshot_interval = current.snapshot_interval;
        self.known = vec![stored.as_ref().map(|stored| stored.revision.clone())];
        self.header = stored.as_ref().and_then(|stored| serde_json::from_slice(&stored.bytes).ok());
        Ok(stored)
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        if self.held.is_none() {
            match self.lock(&LockInfo::new(&self.organization.env, "state-write", self.organization.dialect)) {
                Ok(()) => self.is_held_briefly = true,
                // The service takes the write if the lock is this user's.
                Err(Error::Locked(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let written = self.add_version(bytes, expected);
        let released = if self.is_held_briefly { self.unlock() } else { Ok(()) };
        written.and_then(|revision| released.map(|()| revision))
    }

    fn lock(&mut self, info: &LockInfo) -> Result<()> {
        let workspace = self.find_or_create()?;
        self.held = Some(Held::take(&self.organization, &workspace, info)?);
        Ok(())
    }

    fn unlock(&mut self) -> Result<()> {
        let retry = if self.has_failed_upload { Retry::times(0) } else { versions::while_processing() };
        let released = self.held.as_ref().map_or(Ok(()), |held| held.release(&self.organization, retry));
        if !matches!(released, Err(Error::Unreachable(_))) {
            (self.held, self.is_held_briefly) = (None, false);
        }
        released
    }

    fn check_lock(&mut self) -> Result<()> {
        self.held.as_ref().map_or(Ok(()), |held| held.confirm(&self.organization))
    }

    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        lock::holder(&self.organization, &self.organization.existing(&self.name)?)
    }

    fn force_unlock(&mut self, id: &str) -> Result<()> {
        lock::force_release(&self.organization, &self.organization.existing(&self.name)?, id)
    }

    fn versions(&mut self) -> Option<&mut dyn Versions> {
        Some(self)
    }

    fn shortest_snapshot_interval(&self) -> Duration {
        match (self.snapshot_interval, self.organization.settings.flavor) {
            (Some(interval), _) => interval,
            (None, Flavor::Cloud) => Duration::MAX,
            (None, Flavor::Remote) => Duration::ZERO,
        }
    }

    fn processing_time(&self) -> Duration {
        PROCESSING_TIME
    }
}

impl Versions for Store {
    fn list(&mut self, limit: usize) -> Result<Vec<Version>> {
        let Some(workspace) = self.find()? else { return Ok(Vec::new()) };
        let found = versions::newest(&self.organization, &workspace, Some("finalized"), limit);
        let mut kept = Vec::new();
        for version in found.map_err(self.organization.failed("list the versions of", &self.name))? {
            let written = version.attributes.created_at.as_ref().and_then(|time| time.parse().ok());
            let written = written
                .ok_or_else(|| failure("list the versions of", self.location(), "one has no time of creation"))?;
            if version.is_finalized() {
                kept.push(Version { id: version.id, written });
            }
        }
        Ok(kept)
    }

    fn read(&mut self, id: &str) -> Result<Option<Vec<u8>>> {
        // The user may have typed the ID, which becomes a segment of a URL.
        let (Some(workspace), true) = (self.find()?, is_workspace_name(id)) else { return Ok(None) };
        let (api, failed) = (&self.organization.api, self.organization.failed("read a version of", &self.name));
        let Some(version) = if_found(versions::by_id(api, id)).map_err(&failed)? else { return Ok(None) };
        if !version.is_finalized() || version.related_id("workspace").is_some_and(|owner| owner != workspace.id) {
            return Ok(None);
        }
        if_found(version.download(api)).map_err(&failed)
    }
}
