//! The plugin client, tested against the scriptable plugin and against real providers.

#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

#[cfg(unix)]
mod action;
mod lifecycle;
mod plugin_calls;
mod plugin_processes;
#[cfg(unix)]
mod plugin_processes_on_unix;
mod plugin_schemas;
mod real_providers;
mod rig;
