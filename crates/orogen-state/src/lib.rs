//! The state: its model, format 4, the journal, encryption, and the stores that hold it.
//!
//! A command opens a [`Session`] on a [`StateStore`]. The session reads the state, replays what a
//! killed run left in its journal, serves as the engine's [`Ledger`], and saves the result.

mod courier;
pub mod disk;
pub mod encryption;
mod error;
mod format;
mod journal;
mod ledger;
mod local;
mod model;
mod runtime;
mod session;
mod store;

pub use error::{Error, Result};
pub use format::{Folded, StateFile, resources_from_json, resources_to_json};
pub use ledger::{Intent, IntentId, Ledger, Mark, MemoryLedger, Operation, Pending};
pub use local::{Backup, LocalPaths, LocalStore, LocalWorkspaces};
pub use model::{
    CheckKind, CheckObject, CheckResults, CheckStatus, InstanceState, LostSecrets, Memo, Moved, Moving, Mutation,
    Object, OutputState, RawJson, Renames, ResourceState, State,
};
pub use runtime::{OsRuntime, Runtime};
pub use session::{Claim, ForeignJournal, HistoryEntry, Move, Options, Session, Stamp, Transfer, UnreadableJournal};
pub use store::{
    DEFAULT_WORKSPACE, LockInfo, LockRequest, RemoteJournals, Revision, StateStore, Stored, Version, Versions,
    Workspaces, ensure_unchanged, is_workspace_name,
};
