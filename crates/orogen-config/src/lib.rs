//! Configuration files as a typed module tree.
//!
//! [`load`] reads a directory and the modules it calls, and reports every mistake that needs no provider's schema.
//! [`TypedBody`] matches what is left to a schema. [`inputs`] gathers the values of root variables, and [`moves`]
//! applies `moved` and `removed` blocks to addresses. Nothing here starts a provider or reads a state.

mod check;
mod config;
mod decode;
mod early;
mod files;
pub mod inputs;
mod load;
mod misspelt;
mod model;
pub mod moves;
mod typed;

pub use config::{Config, ModuleId, ModuleNode, ROOT_MODULE, ResolvedProvider};
pub use decode::load_test_file;
pub use early::{EarlyInputs, EarlyScope, RootVariables};
pub use files::{ConfigFiles, MemoryFiles, join_path, read_source};
pub use load::{
    LoadOptions, LocalModules, MAX_MODULE_DEPTH, MAX_MODULES, ModuleLocation, ModuleLocator, ModuleRequest,
    SavedModule, SharedModules, Snapshot, is_configuration_name, load, load_module, load_module_with_queries,
    load_with_root,
};
pub use model::*;
pub use typed::{BlockGroup, BlockItem, Dynamic, TypedBody, body_traversals};
