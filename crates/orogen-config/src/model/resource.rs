use orogen_addr::ProviderSource;
use orogen_syntax::{Body, Expr, Span, Traversal};
use orogen_value::{Path, Str};

use super::{ActionTrigger, Condition, ProviderRef};

/// A `resource`, `data`, `ephemeral` or `list` block.
#[derive(Clone)]
pub struct Resource {
    pub addr: orogen_addr::Resource,
    pub header: Span,
    pub type_span: Span,
    /// What is left for the provider once the meta-arguments are taken out.
    pub body: Body,
    pub repetition: Repetition,
    pub provider_ref: ProviderRef,
    pub provider: ProviderSource,
    pub depends_on: Vec<Traversal>,
    pub lifecycle: Lifecycle,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    /// Shared by all provisioners, whose own `connection` overrides it argument by argument.
    pub connection: Option<Connection>,
    pub provisioners: Vec<Provisioner>,
    /// The `check` block that holds this data source.
    pub check: Option<Str>,
    /// Set for a `list` block, whose `body` is that of its `config` block.
    pub list: Option<Box<ListArguments>>,
}

impl Resource {
    /// Those of its provisioners, and of all its `connection` blocks.
    pub fn provisioner_bodies(&self) -> impl Iterator<Item = &Body> {
        let connections = self.connection.iter().chain(self.provisioners.iter().flat_map(|it| &it.connection));
        self.provisioners.iter().map(|it| &it.body).chain(connections.map(|it| &it.body))
    }
}

/// What a `list` block asks of its search, whatever the provider.
#[derive(Clone)]
pub struct ListArguments {
    pub include_resource: Option<Expr>,
    pub limit: Option<Expr>,
    pub has_config: bool,
}

/// How many instances a block has.
#[derive(Clone, Default)]
pub enum Repetition {
    #[default]
    Single,
    Count(Expr),
    ForEach(Expr),
    Enabled(Expr),
}

impl Repetition {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Repetition::Single => None,
            Repetition::Count(expr) | Repetition::ForEach(expr) | Repetition::Enabled(expr) => Some(expr),
        }
    }
}

/// The `lifecycle` settings of a managed resource.
#[derive(Clone, Default)]
pub struct Lifecycle {
    /// `None` when it is not written.
    pub create_before_destroy: Option<bool>,
    /// May refer to variables and the like, but not to `count`, `each` or `self`.
    pub prevent_destroy: Option<Expr>,
    pub ignore_changes: IgnoreChanges,
    pub replace_triggered_by: Vec<ReplaceTrigger>,
    /// `destroy = false`: objects are forgotten, not destroyed.
    pub skip_destroy: bool,
    pub action_triggers: Vec<ActionTrigger>,
}

#[derive(Clone)]
pub enum IgnoreChanges {
    Paths(Vec<IgnoredPath>),
    All,
}

impl Default for IgnoreChanges {
    fn default() -> Self {
        IgnoreChanges::Paths(Vec::new())
    }
}

/// One entry of `ignore_changes`. `.a` is an `Attr` and `["a"]` a `Key`, whatever the type they apply to.
#[derive(Clone)]
pub struct IgnoredPath {
    pub path: Path,
    pub span: Span,
}

/// One entry of `replace_triggered_by`. Its keys refer to nothing but `count.index`, `each.key` and `each.value`.
#[derive(Clone)]
pub struct ReplaceTrigger {
    /// A resource of the same module.
    pub resource: orogen_addr::Resource,
    pub key: Option<Expr>,
    /// The part of the object to watch; empty for the whole.
    pub attribute: Vec<Selector>,
    /// The whole entry in native syntax, for its references and its span.
    pub expr: Expr,
}

/// A step of an address whose keys may be computed.
#[derive(Clone)]
pub enum Selector {
    Attr(Str),
    Index(Expr),
}

/// A `provisioner` block.
#[derive(Clone)]
pub struct Provisioner {
    /// `local-exec`, `remote-exec` or `file`.
    pub kind: Str,
    pub header: Span,
    pub body: Body,
    pub when: ProvisionWhen,
    pub on_failure: OnFailure,
    pub connection: Option<Connection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProvisionWhen {
    Create,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    Fail,
    Continue,
}

/// A `connection` block.
#[derive(Clone)]
pub struct Connection {
    pub header: Span,
    pub body: Body,
}
