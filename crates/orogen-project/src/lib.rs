//! Orogen as a library: everything between a command line and the engine.
//!
//! A [`Root`] is one root module. It takes its directory and variables from an [`Env`], and never from the process,
//! so any number of roots can run side by side, each on a thread of its own. They share a [`Runtime`]. Warnings and
//! questions go to a [`Frontend`], and progress goes to an [`Observer`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use orogen_project::{ApplyOptions, Env, PlanMode, PlanOptions, Purpose, Root, RootOptions, Runtime};
//! use orogen_project::{Silent, Unattended};
//!
//! # fn main() -> orogen_project::Fallible<()> {
//! let dir = tempfile::tempdir().unwrap();
//! let text = r#"
//!     variable "name" {}
//!     resource "terraform_data" "greeting" { input = "Hello, ${var.name}" }
//!     output "greeting" { value = terraform_data.greeting.output }
//! "#;
//! std::fs::write(dir.path().join("main.tf"), text).unwrap();
//!
//! let runtime = Runtime::default();
//! let env = Env::new(dir.path(), [("TF_VAR_name", "world")]);
//! let root = Root::open(&runtime, env, Arc::new(Unattended::default()), RootOptions::default())?;
//!
//! let mut locked = root.lock(Purpose::Apply(PlanMode::Normal))?;
//! let planned = locked.plan(&PlanOptions::default(), &mut Silent)?;
//! assert_eq!(planned.plan.changes.len(), 1);
//! locked.apply(&planned, &ApplyOptions::default(), &mut Silent)?;
//! assert_eq!(locked.state().outputs["greeting"].value.as_str(), Some("Hello, world"));
//! locked.unlock()
//! # }
//! ```

mod backend;
mod durations;
mod edit;
mod encryption;
mod environment;
mod error;
mod errored;
mod fix;
pub mod format;
mod frontend;
mod git;
mod init;
mod layout;
mod log;
mod providers;
mod root;
mod roots;
mod run;
mod runtime;
mod stack;
mod suite;
mod testing;
mod units;

pub use orogen_addr::{Dialect, Pattern};
pub use orogen_config::inputs::Flag as VariableFlag;
pub use orogen_engine::{Parallelism, PlanOptions};
pub use orogen_host::{Cancel, Env};
pub use orogen_plan::{Event, Listing, Observer, Plan, PlanMode, Silent};
pub use orogen_state::{Session, State};
pub use orogen_syntax::{Diagnostic, Diagnostics};

pub use backend::StatePaths;
pub use edit::{MoveRequest, Selected, Tainting};
pub use environment::{check_variables, requested_dialect};
pub use error::{Fallible, OrError, error};
pub use fix::Proposal;
pub use frontend::{Frontend, Notice, Question, Unattended};
pub use init::{BackendOptions, InitOptions, InitReporter, InitStep, Initialized};
pub use layout::data_dir;
pub use log::Log;
pub use root::{LockOptions, Root, RootOptions, detect_dialect, require_stored};
pub use roots::{
    Account, Entry, Fate, Listed, LockedRoots, PlannedRoots, RootOutputs, Roots, RootsOptions, RootsPlanOptions,
    RootsReview, SavedRoots, Watcher, holds_only_roots,
};
pub use run::{ApplyOptions, Locked, Planned, Purpose, Review, SavedPlan, StoredFile, Verdict};
pub use runtime::Runtime;
pub use stack::with_deep_stack;
pub use suite::{DEFAULT_TEST_DIR, Suite, providers_of};
pub use testing::{Player, TestOptions, Tests, leftover_error};
