//! A plan as data, its file, and the events that planning and applying report.

mod address;
mod cause;
mod change;
mod changed_files;
mod event;
pub mod file;
mod files_read;
mod listing;
mod origin;
mod plan;
mod roots;
mod steps;

pub use address::{Addresses, BlockIndex, BlockName, DeferredAddr, ModuleIndex};
pub use cause::{Cause, Link, LinkId, LinkKind, Place};
pub use change::{Action, Change, Importing, OutputChange, Reason};
pub use changed_files::changed_files;
pub use event::{EphemeralPhase, Event, Observer, Operation, Silent};
pub use files_read::{Expected, FileRead, FilesRead};
pub use listing::{Found, Generated, Listing};
pub use origin::{BackendSettings, Origin};
pub use plan::{
    Basis, Deferred, Hint, Invocation, Plan, PlanMode, RelevantAttribute, SchemaSet, Trigger, TriggerEvent,
};
pub use roots::{Plans, RootPlan, file_from_top};
pub use steps::{ChangeId, Expansion, Frame, FrameId, Group, Step, StepId, Steps};
