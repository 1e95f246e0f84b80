//! The provisioners `local-exec`, `remote-exec` and `file`.

mod failure;
mod file;
mod lines;
mod local_exec;
mod remote_exec;
mod runner;
mod ssh;

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_provider::Provisioner;
use orogen_value::Str;

use runner::{Kind, Runner};

/// Every provisioner, by the name that selects it.
pub fn all() -> BTreeMap<Str, Arc<dyn Provisioner>> {
    [entry::<file::File>(), entry::<local_exec::LocalExec>(), entry::<remote_exec::RemoteExec>()].into()
}

fn entry<K: Kind>() -> (Str, Arc<dyn Provisioner>) {
    (K::NAME.into(), Arc::new(Runner::<K>::new()))
}
