//! The blob of one state. Its lease is the lock, and its metadata names the holder.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use orogen_host::http::{Method, Response};
use orogen_state::{Error, LockInfo, Result, Revision, Stored};

use super::access::Headers;
use super::container::{Container, error_code, headers};
use crate::remote::objects::{Condition, Objects, Role};
use crate::remote::store::{Lock, Slot, UNKNOWN_ID, holder_in};

const LOCK_RECORD: &str = "x-ms-meta-terraformlockid";

#[derive(Clone)]
pub struct Blob {
    pub container: Arc<Container>,
    pub name: String,
    pub takes_snapshots: bool,
}

impl Blob {
    /// The metadata as headers, or `None` if there is no blob. Every write replaces all of it.
    fn metadata(&self) -> Result<Option<Headers>> {
        Ok(self.container.find(Method::HEAD, &self.name)?.map(|found| {
            let entries = found.headers.iter().filter(|(name, _)| name.as_str().starts_with("x-ms-meta-"));
            entries.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned()))).collect()
        }))
    }

    fn call(&self, comp: &str, headers: Headers) -> Result<Response> {
        self.container.call(Method::PUT, &self.name, Some(comp), headers, &[])
    }

    fn set_record(&self, mut metadata: Headers, lease: &str, record: Option<&LockInfo>) -> Result<()> {
        metadata.remove(LOCK_RECORD);
        metadata.extend(record.map(|info| (LOCK_RECORD.into(), STANDARD.encode(info.to_json()))));
        metadata.insert("x-ms-lease-id".into(), lease.into());
        self.container.expect_success("record the lock of", &self.name, self.call("metadata", metadata)?).map(drop)
    }
}

impl Slot for Blob {
    fn read(&mut self) -> Result<Option<Stored>> {
        self.container.get(&self.name, Role::State)
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>, lease: Option<&str>) -> Result<Revision> {
        let lease = Headers::from_iter(lease.map(|id| ("x-ms-lease-id".into(), id.into())));
        let metadata = self.metadata()?;
        if self.takes_snapshots && metadata.is_some() {
            self.container.expect_success("take a snapshot of", &self.name, self.call("snapshot", lease.clone())?)?;
        }
        let mut extra = headers([("x-ms-blob-content-type", "application/json")]);
        extra.extend(metadata.into_iter().flatten().chain(lease));
        self.container.put_with(&self.name, extra, bytes, expected.into())
    }
}

impl Lock for Blob {
    fn acquire(&mut self, info: &LockInfo) -> Result<Option<String>> {
        let metadata = self.metadata()?;
        // Only a blob that exists can be leased. Every tool takes an empty one for no state.
        if metadata.is_none() {
            match self.container.put(&self.name, Role::State, &[], Condition::Absent) {
                Ok(_) | Err(Error::Conflict) => {}
                Err(error) => return Err(error),
            }
        }
        let request =
            [("x-ms-lease-action", "acquire"), ("x-ms-lease-duration", "-1"), ("x-ms-proposed-lease-id", &info.id)];
        let response = self.call("lease", headers(request))?;
        if matches!(error_code(&response), "LeaseAlreadyPresent" | "LeaseIsBreakingAndCannotBeAcquired") {
            return Ok(None);
        }
        self.container.expect_success("lease", &self.name, response)?;
        let record = info.for_path(format!("{}/{}", self.container.name, self.name));
        self.set_record(metadata.unwrap_or_default(), &info.id, Some(&record))?;
        Ok(Some(info.id.clone()))
    }

    fn holder(&mut self) -> Result<Option<LockInfo>> {
        let found = self.container.find(Method::HEAD, &self.name)?;
        Ok(found.filter(|found| found.header("x-ms-lease-status") == Some("locked")).map(|found| {
            holder_in(&STANDARD.decode(found.header(LOCK_RECORD).unwrap_or_default()).unwrap_or_default())
        }))
    }

    fn release(&mut self, id: &str) -> Result<()> {
        let request = if id == UNKNOWN_ID {
            [("x-ms-lease-action", "break"), ("x-ms-lease-break-period", "0")]
        } else {
            self.set_record(self.metadata()?.unwrap_or_default(), id, None)?;
            [("x-ms-lease-action", "release"), ("x-ms-lease-id", id)]
        };
        let response = self.call("lease", headers(request))?;
        // An earlier attempt succeeded, and its answer was lost.
        if matches!(error_code(&response), "LeaseIdMismatchWithLeaseOperation" | "LeaseNotPresentWithLeaseOperation") {
            return Ok(());
        }
        self.container.expect_success("release the lease of", &self.name, response).map(drop)
    }
}
