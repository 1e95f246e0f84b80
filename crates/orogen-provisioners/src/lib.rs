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

use orogen_host::Env;
use orogen_provider::Provisioner;
use orogen_value::Str;

use runner::{Kind, Runner};

/// Every provisioner, by the name that selects it. Commands run, and files are found, in `env`.
pub fn all(env: &Env) -> BTreeMap<Str, Arc<dyn Provisioner>> {
    [entry::<file::File>(env), entry::<local_exec::LocalExec>(env), entry::<remote_exec::RemoteExec>(env)].into()
}

fn entry<K: Kind>(env: &Env) -> (Str, Arc<dyn Provisioner>) {
    (K::NAME.into(), Arc::new(Runner::<K>::new(env)))
}
