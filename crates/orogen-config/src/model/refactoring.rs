use orogen_addr::{ConfigResource, InstanceKey, ModuleInstance, ModulePath, ProviderSource};
use orogen_syntax::{Expr, Span};
use orogen_value::Str;

use super::{Connection, ProviderRef, Provisioner};

/// A `moved` block. Both ends are modules, or both are resources.
#[derive(Clone)]
pub struct Moved {
    pub from: MoveEndpoint,
    pub to: MoveEndpoint,
    pub header: Span,
}

/// An address relative to the module that holds the block.
#[derive(Clone)]
pub struct MoveEndpoint {
    pub module: ModuleInstance,
    pub resource: Option<(orogen_addr::Resource, InstanceKey)>,
}

/// A `removed` block.
#[derive(Clone)]
pub struct Removed {
    pub from: RemovedTarget,
    pub header: Span,
    /// Destroy the objects, or else forget them. The dialect's default is already applied.
    pub destroy: bool,
    pub connection: Option<Connection>,
    /// Destroy-time provisioners only.
    pub provisioners: Vec<Provisioner>,
}

/// What a `removed` block names, relative to the module that holds it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RemovedTarget {
    Module(ModulePath),
    Resource(ConfigResource),
}

/// An `import` block. It has exactly one of `id` and `identity`.
#[derive(Clone)]
pub struct Import {
    pub to: ImportTarget,
    pub header: Span,
    pub id: Option<Expr>,
    pub identity: Option<Expr>,
    pub for_each: Option<Expr>,
    /// The `provider` argument, if written.
    pub provider_ref: Option<ProviderRef>,
    /// The provider for a target in the block's own module: that of its `resource` block, or else the one that a
    /// generated block would use.
    pub provider: Option<ProviderSource>,
}

/// The `to` of an import, relative to the module that holds the block. Its keys may be computed.
#[derive(Clone)]
pub struct ImportTarget {
    pub module: Vec<(Str, Option<Expr>)>,
    pub resource: orogen_addr::Resource,
    pub key: Option<Expr>,
    pub span: Span,
}

impl ImportTarget {
    /// The block that the address names, for an import written in the module at `base`.
    pub fn config(&self, base: &ModulePath) -> ConfigResource {
        let module = base.steps().iter().chain(self.module.iter().map(|(name, _)| name)).cloned().collect();
        ConfigResource { module, resource: self.resource.clone() }
    }

    /// The expressions of its keys, outermost first.
    pub fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.module.iter().filter_map(|(_, key)| key.as_ref()).chain(&self.key)
    }
}
