//! The plugin client, tested against the scriptable plugin and against real providers.

#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod lifecycle;
mod plugin_calls;
mod plugin_processes;
mod plugin_schemas;
mod real_providers;
mod rig;
