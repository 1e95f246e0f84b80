//! A plan as data, its file, and the events that planning and applying report.

mod address;
mod cause;
mod change;
mod changed_files;
mod comparison;
mod event;
pub mod file;
mod files_read;
mod listing;
mod origin;
mod outside;
mod plan;
mod remark;
mod roots;
mod steps;
pub mod timings;

pub use address::{Addresses, BlockIndex, BlockName, DeferredAddr, ModuleIndex};
pub use cause::{Cause, Edit, Link, LinkId, LinkKind, Place, UNNAMED_FILE};
pub use change::{Action, Change, Importing, OutputChange, Reason};
pub use changed_files::changed_files;
pub use comparison::{Comparison, Mismatch, Recipes};
pub use event::{EphemeralPhase, Event, Observer, Operation, Silent};
pub use files_read::{Expected, FileRead, FilesRead};
pub use listing::{Found, Generated, Listing};
pub use origin::{BackendSettings, Origin};
pub use outside::OutsideChange;
pub use plan::{
    Basis, Deferred, Fingerprints, Hint, Invocation, Plan, PlanMode, RelevantAttribute, SchemaSet, Trigger,
    TriggerEvent,
};
pub use remark::Remark;
pub use roots::{Plans, RootPlan, file_from_top};
pub use steps::{ChangeId, Expansion, Frame, FrameId, Group, Step, StepId, Steps};
