//! The JSON documents that other tools read: plans, states, configurations and schemas.

mod causes;
mod checks;
mod config;
mod expressions;
mod identities;
mod modules;
mod plan;
mod provider_keys;
mod roots;
mod schemas;
mod state;
mod values;
mod writer;

pub(crate) use causes::{cause_kind, edit_name};
pub use config::{config_json, module_json};
pub use plan::plan_json;
pub(crate) use plan::{event_name, importing, reason_name};
pub use roots::roots_json;
pub use schemas::schemas_json;
pub(crate) use state::output;
pub use state::{instance_json, outputs_json, state_json};
pub(crate) use writer::Json;
