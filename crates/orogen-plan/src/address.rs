//! How a plan names the blocks of its configuration.

use std::fmt;
use std::str::FromStr;

use orogen_addr::{AddrError, ModuleInstance, ModulePath, Resource, ResourceInstance, Target};
use orogen_value::Str;

/// An index into [`Addresses::modules`].
pub type ModuleIndex = u32;
/// An index into [`Addresses::blocks`].
pub type BlockIndex = u32;

/// The modules and blocks that a plan refers to. Each is listed once, and the rest of the plan holds indexes into
/// these lists. Their order means nothing: apply finds each entry in the configuration by its address.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Addresses {
    pub modules: Vec<ModulePath>,
    pub blocks: Vec<(ModuleIndex, BlockName)>,
}

/// A block, as its own module names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BlockName {
    Variable(Str),
    Local(Str),
    Output(Str),
    Resource(Resource),
    Provider {
        name: Str,
        alias: Option<Str>,
    },
    Check(Str),
    /// An `import` block, by the text of its `to`. Two with `for_each` may have the same, and no step names one.
    Import(Str),
    Action {
        type_name: Str,
        name: Str,
    },
    /// A `module` block.
    Call(Str),
    /// One output of every instance of a `module` block.
    CallOutput {
        call: Str,
        output: Str,
    },
    /// Everything in every instance of a `module` block.
    CallContents(Str),
}

impl fmt::Display for BlockName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Resource(resource) => resource.fmt(f),
            Self::Provider { name, alias: None } => write!(f, "provider.{name}"),
            Self::Provider { name, alias: Some(alias) } => write!(f, "provider.{name}.{alias}"),
            Self::Check(name) => write!(f, "check.{name}"),
            Self::Import(to) => write!(f, "import to {to}"),
            Self::Action { type_name, name } => write!(f, "action.{type_name}.{name}"),
            Self::Call(call) => write!(f, "module.{call}"),
            Self::CallOutput { call, output } => write!(f, "module.{call}.{output}"),
            Self::CallContents(call) => write!(f, "module.{call} (all of it)"),
        }
    }
}

/// What a plan leaves for a later round.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeferredAddr {
    Instance(ResourceInstance),
    /// A resource, module call, action or import, in one instance of its module or, with no keys, in all.
    Block(ModuleInstance, BlockName),
}

impl DeferredAddr {
    /// What `-target` would call it, if it can name it.
    pub fn target(&self) -> Option<Target> {
        match self {
            Self::Instance(addr) => Some(Target::Instance(addr.clone())),
            Self::Block(module, BlockName::Resource(resource)) => Some(Target::Resource(resource.absolute(module))),
            Self::Block(module, BlockName::Call(call)) => {
                Some(Target::Module(module.child(call.clone(), Default::default())))
            }
            Self::Block(..) => None,
        }
    }
}

impl fmt::Display for DeferredAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instance(addr) => addr.fmt(f),
            Self::Block(module, name) if module.is_root() => name.fmt(f),
            Self::Block(module, name) => write!(f, "{module}.{name}"),
        }
    }
}

/// Reads what [`fmt::Display`] writes, which is what a plan of format 1 holds. An instance without a key comes back
/// as its resource.
impl FromStr for DeferredAddr {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        // Each dot may be the one that ends the module's address.
        let after_module = text.match_indices('.').map(|(dot, _)| (&text[..dot], &text[dot + 1..]));
        for (module, rest) in [("", text)].into_iter().chain(after_module) {
            let Some(name) = import_or_action(rest) else { continue };
            if module.is_empty() {
                return Ok(Self::Block(ModuleInstance::root(), name));
            }
            if let Ok(Target::Module(module)) = module.parse() {
                return Ok(Self::Block(module, name));
            }
        }
        Ok(match text.parse()? {
            Target::Instance(addr) => Self::Instance(addr),
            Target::Resource(addr) => Self::Block(addr.module, BlockName::Resource(addr.resource)),
            Target::Module(module) => {
                let call = module.steps().last().map(|(call, _)| call.clone()).unwrap_or_default();
                Self::Block(module.parent().unwrap_or_default(), BlockName::Call(call))
            }
        })
    }
}

fn import_or_action(text: &str) -> Option<BlockName> {
    if let Some(to) = text.strip_prefix("import to ") {
        return Some(BlockName::Import(to.into()));
    }
    let (type_name, name) = text.strip_prefix("action.")?.split_once('.')?;
    Some(BlockName::Action { type_name: type_name.into(), name: name.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deferred_address_is_read_as_it_is_written() {
        for (text, has_target) in [
            ("a.b", true),
            ("module.m[0].data.a.b[\"x.import to y\"]", true),
            ("module.action.a.b", true),
            ("module.m[\"k\"].module.n", true),
            ("module.m.action.a.b", false),
            ("import to a.b[each.key]", false),
            ("module.m.import to module.n.a.b", false),
        ] {
            let addr: DeferredAddr = text.parse().unwrap();
            assert_eq!((addr.to_string().as_str(), addr.target().is_some()), (text, has_target));
        }
    }
}
