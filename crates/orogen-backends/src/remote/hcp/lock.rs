//! A workspace's lock. The service knows only which user holds it, so the reason tells one user's commands apart.

use orogen_host::http::StatusCode;
use orogen_host::{Attempt, Retry};
use orogen_state::{Error, LockInfo, Result};
use serde_json::json;

use super::api::{Request, complaints, resource_in, successful};
use super::organization::{Organization, Workspace};
use crate::ErrorKind;
use crate::remote::store::{not_held_as, not_released};

/// A lock that is ours.
pub struct Held {
    /// As it was just after the lock was taken.
    workspace: Workspace,
    id: String,
}

impl Held {
    pub fn take(organization: &Organization, workspace: &Workspace, info: &LockInfo) -> Result<Held> {
        let LockInfo { id, operation, who, created, .. } = info;
        let reason = format!("Locked by Orogen for {operation}: {who}, {created}, {id}");
        // The first form is the documented one, and the second is what the peers send.
        let document = json!({ "reason": reason, "data": { "type": "", "attributes": { "reason": reason } } });
        let failed = organization.failed("lock", workspace.name());
        let request = ["workspaces", &workspace.id, "actions", "lock"];
        let response = organization.api.send(&Request::post(&request).body(&document)).map_err(&failed)?;
        if response.status != StatusCode::CONFLICT {
            return Ok(Held { workspace: resource_in(&response).map_err(&failed)?, id: id.clone() });
        }
        let now = fetch(organization, workspace)?;
        // It may be our own, from an attempt whose answer was lost.
        if is_locked(&now) && has_reason(&now, id) {
            return Ok(Held { workspace: now, id: id.clone() });
        }
        Err(Error::Locked(describe(organization, &now).map(Box::new)))
    }

    pub fn confirm(&self, organization: &Organization) -> Result<()> {
        let now = fetch(organization, &self.workspace)?;
        if now.attributes.locked == Some(false) {
            return Err(Error::LockLost("it was released by force, or in the service".into()));
        }
        let is_ours = match (self.workspace.related_id("locked-by"), now.related_id("locked-by")) {
            _ if has_reason(&self.workspace, &self.id) => has_reason(&now, &self.id),
            (Some(then), Some(now)) => then == now,
            _ => true,
        };
        if is_ours { Ok(()) } else { Err(Error::LockLost("someone else has taken it".into())) }
    }

    /// The service refuses while the last state version is pending, which `retry` waits out.
    pub fn release(&self, organization: &Organization, retry: Retry) -> Result<()> {
        let (name, failed) = (self.workspace.name(), organization.failed("unlock", self.workspace.name()));
        let mut is_first = true;
        let released = retry.run(|| {
            // Each attempt asks, since the same user's next command may have the lock by now.
            match self.confirm(organization) {
                Ok(()) => is_first = false,
                Err(Error::LockLost(_)) if !is_first => return Attempt::Final(Ok(())),
                Err(error) => return Attempt::Final(Err(error)),
            }
            let path = ["workspaces", &self.workspace.id, "actions", "unlock"];
            let (outcome, is_pending) = match organization.api.send(&Request::post(&path).retry(Retry::times(0))) {
                Ok(response) => (successful(&response), complaints(&response).contains("pending")),
                Err(cause) => (Err(cause), false),
            };
            match outcome {
                Err(cause) if is_pending || cause.kind() == ErrorKind::Unreachable => {
                    Attempt::transient(Err(failed(cause)))
                }
                outcome => Attempt::Final(outcome.map_err(&failed)),
            }
        });
        released.map_err(|error| not_released(error, &organization.settings.qualified(name)))
    }
}

pub fn holder(organization: &Organization, workspace: &Workspace) -> Result<Option<LockInfo>> {
    Ok(describe(organization, &fetch(organization, workspace)?))
}

pub fn force_release(organization: &Organization, workspace: &Workspace, id: &str) -> Result<()> {
    match holder(organization, workspace)? {
        Some(holder) if holder.id == id => {}
        other => return Err(not_held_as(id, other)),
    }
    // Sent once, since a second attempt could release the next holder's lock.
    let act = |action| {
        let path = ["workspaces", &workspace.id, "actions", action];
        organization.api.call(&Request::post(&path).retry(Retry::times(0)))
    };
    let released = match act("force-unlock") {
        // That takes an administrator, but any user may release a lock of their own.
        Err(cause) if cause.kind() == ErrorKind::NotFound => act("unlock").map_err(|_| cause),
        outcome => outcome,
    };
    released.map_err(|cause| Error::Unlock(organization.failed("unlock", workspace.name())(cause).to_string()))
}

fn fetch(organization: &Organization, workspace: &Workspace) -> Result<Workspace> {
    let fetched = organization.api.one(&Request::get(&["workspaces", &workspace.id]));
    fetched.map_err(organization.failed("read the lock of", workspace.name()))
}

fn is_locked(workspace: &Workspace) -> bool {
    workspace.attributes.locked == Some(true)
}

fn has_reason(workspace: &Workspace, lock_id: &str) -> bool {
    workspace.attributes.locked_reason.as_ref().is_some_and(|reason| reason.contains(lock_id))
}

fn describe(organization: &Organization, workspace: &Workspace) -> Option<LockInfo> {
    is_locked(workspace).then(|| LockInfo {
        id: organization.settings.qualified(workspace.name()),
        path: organization.settings.location(workspace.name()),
        who: workspace.related_id("locked-by").unwrap_or_default().to_owned(),
        info: workspace.attributes.locked_reason.clone().unwrap_or_default(),
        ..LockInfo::default()
    })
}
