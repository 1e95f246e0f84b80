use std::collections::BTreeMap;
use std::fmt;

use orogen_addr::ProviderSource;
use orogen_syntax::{Body, Expr, Span};
use orogen_value::Str;

use super::VersionRequirement;

/// A `provider` block.
#[derive(Clone)]
pub struct ProviderBlock {
    /// The local name.
    pub name: Str,
    pub alias: Option<Str>,
    pub source: ProviderSource,
    pub header: Span,
    /// What is left for the provider once the meta-arguments are taken out.
    pub body: Body,
    pub for_each: Option<Expr>,
    pub version: Option<VersionRequirement>,
    /// It configures nothing. In a child module such a block gives way to a configuration that the caller passes.
    pub is_empty: bool,
}

/// An entry of `required_providers`.
#[derive(Clone)]
pub struct RequiredProvider {
    /// The local name.
    pub name: Str,
    pub source: ProviderSource,
    pub version: Option<VersionRequirement>,
    /// `configuration_aliases`: the configurations that a caller must pass.
    pub aliases: Vec<Option<Str>>,
    /// The arguments that are not constants, by name, until the loader has evaluated them and decoded the module again.
    pub pending: Vec<(Str, Expr)>,
    pub span: Span,
}

/// The values of the pending arguments in `required_providers`, by local name and argument. `None` is null.
pub type RequirementValues = BTreeMap<(Str, Str), Option<String>>;

/// A `provider_meta` block.
#[derive(Clone)]
pub struct ProviderMeta {
    /// The local name.
    pub name: Str,
    pub header: Span,
    pub body: Body,
}

/// A provider configuration as one module names it: `aws`, `aws.west` or `aws.region[each.key]`.
#[derive(Clone)]
pub struct ProviderRef {
    pub name: Str,
    pub alias: Option<Str>,
    /// Picks an instance of a configuration that has `for_each`.
    pub key: Option<Expr>,
    pub span: Span,
    /// No `provider` argument was written: the name comes from the block's type.
    pub implied: bool,
}

impl ProviderRef {
    /// The default configuration of the provider whose name starts `type_name`.
    pub fn implied_by(type_name: &Str, span: &Span) -> ProviderRef {
        let name = type_name.split_once('_').map_or_else(|| type_name.clone(), |(name, _)| name.into());
        ProviderRef { name, alias: None, key: None, span: span.clone(), implied: true }
    }
}

/// The name and alias, without the key.
impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}
