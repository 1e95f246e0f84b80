//! What runs the engine on a root: plan, apply, import, validate and their relatives.

mod apply;
mod fix;
mod held;
mod inspect;
mod locked;
mod past_provisioners;
mod pending;
mod prepared;
mod query;
mod registries;
mod rounds;
mod saved;
mod saved_variables;
mod stale;
mod survey;
mod unit_inputs;
mod validate;

pub use apply::ApplyOptions;
pub(crate) use apply::require_complete;
pub use locked::{Locked, Planned, Purpose};
pub use prepared::Prepared;
pub use rounds::{Review, Rounds, Verdict};
pub use saved::{SavedPlan, StoredFile, unreadable, write_plan_file};
pub use survey::{Findings, Reading};
