use std::fmt;

use orogen_value::Str;
use serde::{Deserialize, Serialize};

use crate::{InstanceKey, ModuleInstance, ModulePath};

/// The kind of block that declares a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Ephemeral,
    Data,
    Managed,
    /// A search for objects, in a query file. No state or plan holds one.
    #[serde(skip_deserializing)]
    List,
}

impl Mode {
    /// The name in state and plan JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ephemeral => "ephemeral",
            Self::Data => "data",
            Self::Managed => "managed",
            Self::List => "list",
        }
    }

    /// The block type in the configuration.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Managed => "resource",
            other => other.as_str(),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A resource as its own module refers to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub mode: Mode,
    pub type_name: Str,
    pub name: Str,
}

impl Resource {
    pub fn new(mode: Mode, type_name: impl Into<Str>, name: impl Into<Str>) -> Self {
        Self { mode, type_name: type_name.into(), name: name.into() }
    }

    /// The local name of the provider that the type implies: `aws` for `aws_instance`.
    pub fn implied_provider(&self) -> &str {
        self.type_name.split_once('_').map_or(&self.type_name, |(prefix, _)| prefix)
    }

    pub fn in_module(&self, module: &ModulePath) -> ConfigResource {
        ConfigResource { module: module.clone(), resource: self.clone() }
    }

    pub fn absolute(&self, module: &ModuleInstance) -> AbsResource {
        AbsResource { module: module.clone(), resource: self.clone() }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode != Mode::Managed {
            write!(f, "{}.", self.mode)?;
        }
        f.write_str(&self.type_name)?;
        f.write_str(".")?;
        f.write_str(&self.name)
    }
}

/// A resource block, whichever instances of its module exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConfigResource {
    pub module: ModulePath,
    pub resource: Resource,
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        self.resource.fmt(f)
    }
}

/// A resource in one instance of its module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AbsResource {
    pub module: ModuleInstance,
    pub resource: Resource,
}

impl AbsResource {
    pub fn config(&self) -> ConfigResource {
        ConfigResource { module: self.module.path(), resource: self.resource.clone() }
    }

    pub fn instance(&self, key: InstanceKey) -> ResourceInstance {
        ResourceInstance { resource: self.clone(), key }
    }

    /// Whether [`Self::config`] equals `config`, without building it.
    pub fn is_instance_of(&self, config: &ConfigResource) -> bool {
        self.resource == config.resource && self.module.is_instance_of(&config.module)
    }
}

impl fmt::Display for AbsResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        self.resource.fmt(f)
    }
}

/// One instance of a resource: the address of a real object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceInstance {
    pub resource: AbsResource,
    pub key: InstanceKey,
}

impl ResourceInstance {
    pub fn module(&self) -> &ModuleInstance {
        &self.resource.module
    }

    pub fn mode(&self) -> Mode {
        self.resource.resource.mode
    }

    pub fn type_name(&self) -> &Str {
        &self.resource.resource.type_name
    }

    pub fn name(&self) -> &Str {
        &self.resource.resource.name
    }

    pub fn config(&self) -> ConfigResource {
        self.resource.config()
    }
}

impl fmt::Display for ResourceInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.resource.fmt(f)?;
        self.key.fmt(f)
    }
}
