//! What a caller may choose about a root, besides its directory and variables.

use std::sync::Arc;
use std::time::Duration;

use orogen_engine::Parallelism;
use orogen_plan::timings::Timings;

use orogen_addr::Dialect;
use orogen_config::inputs::Flag;
use orogen_host::Cancel;

use crate::backend::StatePaths;
use crate::log::Log;

/// The choices that hold for all that is done with a [`Root`](crate::Root). The default is that of the command line.
#[derive(Clone)]
pub struct RootOptions {
    /// The command that the root is opened for. A Terragrunt unit may depend on it.
    pub command: String,
    /// Settles the dialect, unless `OROGEN_DIALECT` does. Otherwise the lock file or the state decides.
    pub dialect: Option<Dialect>,
    /// Where the root module's files are. The state and the data directory do not move with it.
    pub module_dir: String,
    /// Reads the root module's `.tfquery.hcl` files too: for a query, or to validate them. Such a root cannot plan.
    pub query_files: bool,
    /// `-var` and `-var-file`, in order: the last value wins.
    pub variables: Vec<Flag>,
    /// The same for those that many roots are given. They win, and this root need not declare them.
    pub shared_variables: Vec<Flag>,
    /// What `init` adds to the `backend` block, after its own arguments. Other commands check that it has.
    pub backend_config: Vec<String>,
    /// Start the plugins while the files are parsed, and not when each is first called.
    pub launch_early: bool,
    pub state: StatePaths,
    pub lock: LockOptions,
    /// Change a state in HCP Terraform although its workspace runs another release, which may not read the result.
    pub ignore_remote_version: bool,
    pub parallelism: Parallelism,
    /// Where to note every wait.
    pub timings: Option<Arc<Timings>>,
    /// What the root is called, if it is one of many.
    pub name: String,
    /// Raise it, from any thread, to stop the root's work gracefully.
    pub cancel: Cancel,
    pub log: Log,
    /// A sensitive value does not suppress the output of a provisioner or an action.
    pub show_sensitive: bool,
}

impl Default for RootOptions {
    fn default() -> RootOptions {
        RootOptions {
            command: "plan".into(),
            dialect: None,
            module_dir: ".".into(),
            query_files: false,
            variables: Vec::new(),
            shared_variables: Vec::new(),
            backend_config: Vec::new(),
            launch_early: true,
            state: StatePaths::default(),
            lock: LockOptions::Wait(Duration::ZERO),
            ignore_remote_version: false,
            parallelism: Parallelism::default(),
            timings: None,
            name: String::new(),
            show_sensitive: false,
            cancel: Cancel::default(),
            log: Log::default(),
        }
    }
}

/// How a state is locked.
#[derive(Clone, Copy, Debug)]
pub enum LockOptions {
    /// Takes the lock, and waits this long if someone else holds it.
    Wait(Duration),
    /// Takes no lock, which is unsafe if anyone else may be using the state.
    Skip,
}
