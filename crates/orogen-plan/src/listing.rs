//! What a query finds.

use std::sync::Arc;

use orogen_addr::{InstanceKey, ResourceInstance};
use orogen_provider::Schema;
use orogen_value::Value;

/// The results of one instance of a `list` block.
#[derive(Debug, Clone)]
pub struct Listing {
    pub addr: ResourceInstance,
    /// The provider configuration as the block names it, such as `aws.west`.
    pub provider: String,
    pub provider_key: InstanceKey,
    /// That of the managed resource type.
    pub schema: Arc<Schema>,
    pub found: Vec<Found>,
}

/// One object. Its values have their marks, and its name holds no secret of the list's configuration.
#[derive(Debug, Clone)]
pub struct Found {
    pub display_name: String,
    pub identity: Value,
    /// Null unless it was asked for.
    pub state: Value,
    pub generated: Option<Generated>,
}

/// The resource block that would adopt an object.
#[derive(Debug, Clone)]
pub struct Generated {
    pub name: String,
    pub config: Value,
}
