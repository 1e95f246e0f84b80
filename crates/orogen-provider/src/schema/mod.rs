//! The shapes of a provider's configuration, resources, actions and functions.

mod block;
mod paths;

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::Mode;
use orogen_value::{Str, Type};
use serde::{Deserialize, Serialize};

pub use block::{Attribute, Block, NestedAttributes, NestedBlock, Nesting};

/// Documentation that a provider attaches to a part of its schema.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub text: String,
    pub markdown: bool,
}

/// The schema of a resource type, an action or a provider's configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schema {
    pub version: u64,
    pub block: Block,
    pub identity: Option<IdentitySchema>,
}

impl Schema {
    /// A schema at version 0, with no identity.
    pub fn new(block: Block) -> Self {
        Self { version: 0, block, identity: None }
    }
}

/// The attributes that identify a remote object. `required` and `optional` say what an import must give.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IdentitySchema {
    pub version: u64,
    pub block: Block,
}

/// The signature of a provider-defined function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub params: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub return_type: Type,
    pub summary: String,
    pub description: Description,
    pub deprecation_message: String,
}

impl Function {
    /// The parameter that takes the argument at `index`.
    pub fn param_for(&self, index: usize) -> Option<&Parameter> {
        self.params.get(index).or(self.variadic.as_ref())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Str,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub description: Description,
}

/// Optional parts of the protocol that a provider supports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    /// It wants `plan_change` before each deletion.
    pub plan_destroy: bool,
    /// It works without having been asked for its schema.
    pub schema_optional: bool,
    pub move_resource_state: bool,
    pub generate_resource_config: bool,
}

/// All of one provider's schemas. Lookups are cheap after the first for each name; lists are sorted.
pub trait Schemas: Send + Sync {
    fn provider(&self) -> Arc<Schema>;
    fn provider_meta(&self) -> Option<Arc<Schema>>;
    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>>;
    fn type_names(&self, mode: Mode) -> Vec<Str>;
    fn action(&self, type_name: &str) -> Option<Arc<Schema>>;
    fn action_names(&self) -> Vec<Str>;
    fn function(&self, name: &str) -> Option<Arc<Function>>;
    fn function_names(&self) -> Vec<Str>;
    fn capabilities(&self) -> Capabilities;
}

/// Schemas held whole in memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SchemaSet {
    pub provider: Arc<Schema>,
    pub provider_meta: Option<Arc<Schema>>,
    pub managed: BTreeMap<Str, Arc<Schema>>,
    pub data: BTreeMap<Str, Arc<Schema>>,
    pub ephemeral: BTreeMap<Str, Arc<Schema>>,
    pub lists: BTreeMap<Str, Arc<Schema>>,
    pub actions: BTreeMap<Str, Arc<Schema>>,
    pub functions: BTreeMap<Str, Arc<Function>>,
    pub capabilities: Capabilities,
}

impl SchemaSet {
    /// Adds the schema of a resource type.
    pub fn insert(&mut self, mode: Mode, type_name: impl Into<Str>, schema: Arc<Schema>) {
        let types = match mode {
            Mode::Managed => &mut self.managed,
            Mode::Data => &mut self.data,
            Mode::Ephemeral => &mut self.ephemeral,
            Mode::List => &mut self.lists,
        };
        types.insert(type_name.into(), schema);
    }

    fn types(&self, mode: Mode) -> &BTreeMap<Str, Arc<Schema>> {
        match mode {
            Mode::Managed => &self.managed,
            Mode::Data => &self.data,
            Mode::Ephemeral => &self.ephemeral,
            Mode::List => &self.lists,
        }
    }
}

impl Schemas for SchemaSet {
    fn provider(&self) -> Arc<Schema> {
        self.provider.clone()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        self.provider_meta.clone()
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        self.types(mode).get(type_name).cloned()
    }

    fn type_names(&self, mode: Mode) -> Vec<Str> {
        self.types(mode).keys().cloned().collect()
    }

    fn action(&self, type_name: &str) -> Option<Arc<Schema>> {
        self.actions.get(type_name).cloned()
    }

    fn action_names(&self) -> Vec<Str> {
        self.actions.keys().cloned().collect()
    }

    fn function(&self, name: &str) -> Option<Arc<Function>> {
        self.functions.get(name).cloned()
    }

    fn function_names(&self) -> Vec<Str> {
        self.functions.keys().cloned().collect()
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }
}
