//! A lease that is held for as long as it names a holder.

use std::sync::Arc;

use orogen_state::{Error, LockInfo, Result};
use serde_json::{Value, json};

use super::Labels;
use super::cluster::{Cluster, LEASES};
use crate::remote::store::{Lock, holder_in};

const LOCK_RECORD: &str = "app.terraform.io/lock-info";

pub struct Lease {
    pub cluster: Arc<Cluster>,
    pub name: String,
    pub labels: Labels,
}

fn holder_of(lease: Option<&Value>) -> Option<&str> {
    lease?["spec"]["holderIdentity"].as_str().filter(|id| !id.is_empty())
}

impl Lease {
    /// `false` if the holder is not `from`, or the lease changed meanwhile.
    fn hand_over(&self, from: Option<&str>, to: Option<&LockInfo>) -> Result<bool> {
        let found = self.cluster.get(&LEASES, &self.name)?;
        if holder_of(found.as_ref()) != from {
            return Ok(false);
        }
        let record = to.map(|info| json!(info).to_string());
        let mut lease = LEASES.prepare(found, &self.name, &self.labels, (LOCK_RECORD, record.as_deref()));
        lease["spec"] = json!({ "holderIdentity": to.map(|info| &info.id) });
        match self.cluster.save(&LEASES, &lease) {
            Err(Error::Conflict) => Ok(false),
            saved => saved.map(|_| true),
        }
    }
}

impl Lock for Lease {
    fn acquire(&mut self, info: &LockInfo) -> Result<Option<String>> {
        Ok(self.hand_over(None, Some(info))?.then(|| info.id.clone()))
    }

    fn holder(&mut self) -> Result<Option<LockInfo>> {
        let Some(lease) = self.cluster.get(&LEASES, &self.name)? else { return Ok(None) };
        let record = holder_in(lease["metadata"]["annotations"][LOCK_RECORD].as_str().unwrap_or_default().as_bytes());
        Ok(holder_of(Some(&lease)).map(|id| LockInfo { id: id.to_owned(), ..record }))
    }

    fn release(&mut self, id: &str) -> Result<()> {
        if !self.hand_over(Some(id), None)? && self.holder()?.is_some_and(|holder| holder.id == id) {
            return Err(Error::Unlock(format!("The lease {} was edited while it was being released.", self.name)));
        }
        Ok(())
    }
}
