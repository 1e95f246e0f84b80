//! Addresses of modules, resources and providers, references to them, and version numbers.
//!
//! Every address is cheap to clone, and prints and sorts as it does in OpenTofu and Terraform.

mod constraints;
mod dialect;
mod key;
pub mod misspelling;
mod module;
mod parse;
mod pattern;
mod pattern_set;
mod provider;
mod reference;
mod resource;
mod target;
mod version;

pub use constraints::VersionConstraints;
pub use dialect::Dialect;
pub use key::{DeposedKey, InstanceKey, Quoted};
pub use module::{ModuleInstance, ModulePath};
pub use parse::AddrError;
pub use pattern::Pattern;
pub use pattern_set::PatternSet;
pub use provider::{ProviderConfig, ProviderSource};
pub use reference::{Reference, Subject};
pub use resource::{AbsResource, ConfigResource, Mode, Resource, ResourceInstance};
pub use target::Target;
pub use version::Version;
