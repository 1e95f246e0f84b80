//! What a provider is to the rest of Orogen: its schemas, its calls, and the rules its answers must obey.
//! Nothing here knows of gRPC, or of how a plugin is launched.

pub mod builtin;
mod calls;
pub mod members;
pub mod pool;
mod provider;
mod provisioner;
pub mod rules;
mod schema;

pub use calls::*;
pub use provider::{Provider, ProviderFactory};
pub use provisioner::{Provisioner, connection_schema};
pub use schema::{
    Attribute, Block, Capabilities, Description, Function, IdentitySchema, NestedAttributes, NestedBlock, Nesting,
    Parameter, Schema, SchemaSet, Schemas,
};
