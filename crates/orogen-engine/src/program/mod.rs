//! The program: every block of a configuration as a numbered node, with its references resolved.
//!
//! It never changes once compiled. Its graph alone decides cycles, targeting, forced `create_before_destroy`,
//! the deferral of reads and the dependencies that are written to the state.

mod addresses;
mod analysis;
mod bind;
mod departed;
mod deprecations;
mod edges;
mod format1;
mod nodes;
mod reference;
mod traversal;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use orogen_addr::{ConfigResource, InstanceKey, Mode, ProviderConfig, Reference};
use orogen_config::moves::Removals;
use orogen_config::{self as config, Config, ModuleId, ROOT_MODULE, Repetition, ResolvedProvider, TypedBody};
use orogen_host::Files;
use orogen_plan::SchemaSet;
use orogen_provider::Schema;
use orogen_provider::pool::ProviderPool;
use orogen_syntax::{Diagnostics, Span, Traversal};
use orogen_value::{Str, Value};

pub use addresses::misfit;
pub use analysis::Blockers;
pub use bind::resource_schema;
pub use reference::Context;

pub type NodeId = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Validate,
    Plan,
    /// Managed resources' arguments need not fit their schemas.
    Inspect,
    /// Only the built-in provider's blocks are matched to their schemas.
    Survey,
}

pub struct Program<'a> {
    pub config: &'a Config,
    /// Grouped by module.
    pub nodes: Vec<Node<'a>>,
    pub modules: Vec<Names<'a>>,
    pub schemas: SchemaSet,
    pub removals: Removals<'a>,
    /// Every node, each after those that it depends on.
    pub order: Vec<NodeId>,
    /// The place of each resource when addresses are sorted as text, as the state lists dependencies.
    text_rank: OnceLock<Vec<u32>>,
    suggestions: orogen_syntax::Suggestions,
}

pub struct Node<'a> {
    pub module: ModuleId,
    pub kind: Kind<'a>,
    /// Sorted, without repeats.
    pub dependencies: Vec<Dependency>,
    /// The references in its expressions that name another node.
    pub reads: Vec<Read>,
    /// The nodes that its `depends_on` names.
    pub explicit: Vec<NodeId>,
    /// The instances of its own resource that its create-time provisioners name: one by a literal key, or all.
    pub siblings: Vec<(Option<InstanceKey>, Span)>,
    /// Set for resources and actions.
    pub binding: Option<Box<Binding<'a>>>,
    /// Compiling found an error in its references or its body.
    pub is_faulty: bool,
    /// The attributes in its expressions that may be deprecated outputs.
    deprecated_attributes: Vec<(Str, Span)>,
    upstream: OnceLock<Arc<[NodeId]>>,
    stored_dependencies: OnceLock<Arc<[ConfigResource]>>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Variable(&'a config::Variable),
    Local(&'a config::Local),
    Output(&'a config::Output),
    Resource(&'a config::Resource),
    Provider(&'a config::ProviderBlock),
    Check(&'a config::Check),
    Import(&'a config::Import),
    Action(&'a config::Action),
    /// Makes the instances of a call. Everything in the child waits for it.
    Expand {
        call: &'a config::ModuleCall,
        child: ModuleId,
    },
    /// Ends when one output is ready in every instance of a call.
    Export {
        child: ModuleId,
        output: NodeId,
    },
    /// Ends when everything in every instance of a call has.
    Close {
        child: ModuleId,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub node: NodeId,
    /// A literal key: only that instance of the resource is needed.
    pub key: Option<InstanceKey>,
}

pub struct Read {
    pub node: NodeId,
    pub reference: Reference,
    pub traversal: Traversal,
}

/// A block matched to its provider.
pub struct Binding<'a> {
    pub schema: Arc<Schema>,
    pub body: TypedBody,
    pub provider: ResolvedProvider<'a>,
    pub provider_meta: Option<Value>,
}

/// The nodes of one module, by name.
#[derive(Default)]
pub struct Names<'a> {
    pub nodes: Range<NodeId>,
    /// The caller's node that makes this module's instances.
    pub expand: Option<NodeId>,
    pub variables: HashMap<&'a str, NodeId>,
    pub locals: HashMap<&'a str, NodeId>,
    pub outputs: BTreeMap<Str, NodeId>,
    pub resources: HashMap<&'a orogen_addr::Resource, NodeId>,
    pub providers: HashMap<ProviderConfig, NodeId>,
    pub actions: HashMap<(&'a str, &'a str), NodeId>,
    pub calls: HashMap<&'a str, Call<'a>>,
}

pub struct Call<'a> {
    pub child: ModuleId,
    pub expand: NodeId,
    pub close: NodeId,
    pub exports: HashMap<&'a str, NodeId>,
}

impl<'a> Program<'a> {
    /// Except to validate, mistakes that need no schema are reported without starting a plugin. A program that comes
    /// with errors is fit only to be validated, and one with a cycle is not given at all.
    pub fn compile(
        config: &'a Config,
        providers: &ProviderPool,
        files: &Files,
        purpose: Purpose,
    ) -> (Option<Self>, Diagnostics) {
        let (nodes, modules) = nodes::declare(config);
        let (schemas, order, text_rank, suggestions) = Default::default();
        let mut program =
            Self { config, nodes, modules, schemas, removals: Removals::new(config), order, text_rank, suggestions };
        let mut diagnostics = edges::connect(&mut program);
        let cycles = program.sort();
        let is_acyclic = cycles.is_empty();
        diagnostics.extend(cycles);
        let builtin_only = purpose == Purpose::Survey || (diagnostics.has_errors() && purpose != Purpose::Validate);
        diagnostics.extend(bind::bind(&mut program, providers, files, purpose, builtin_only));
        diagnostics.extend(traversal::check_all(&mut program));
        diagnostics.extend(deprecations::check(&program));
        (is_acyclic.then_some(program), diagnostics.finish())
    }

    pub fn node(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id as usize]
    }

    pub fn ids(&self) -> Range<NodeId> {
        0..self.nodes.len() as NodeId
    }

    /// `(a, b)`: `b` depends on `a`.
    pub fn edges(&self) -> impl Iterator<Item = (NodeId, NodeId)> + Clone {
        self.ids().flat_map(|id| self.node(id).dependencies.iter().map(move |dependency| (dependency.node, id)))
    }

    pub fn find_resource(&self, addr: &ConfigResource) -> Option<NodeId> {
        self.modules[self.config.find(&addr.module)?].resources.get(&addr.resource).copied()
    }

    pub fn find_provider(&self, addr: &ProviderConfig) -> Option<NodeId> {
        self.modules[self.config.find(&addr.module)?].providers.get(addr).copied()
    }

    pub fn root_outputs(&self) -> impl Iterator<Item = (NodeId, &'a config::Output)> {
        self.modules[ROOT_MODULE].outputs.values().copied().zip(self.config.root().outputs.values())
    }

    /// The node's block and its binding, if it is a resource.
    pub fn resource(&self, id: NodeId) -> Option<(&'a config::Resource, &Binding<'a>)> {
        let node = self.node(id);
        Some((node.resource()?, node.binding.as_deref()?))
    }

    pub fn config_resource(&self, id: NodeId) -> Option<ConfigResource> {
        let node = self.node(id);
        Some(node.resource()?.addr.in_module(&self.config.modules[node.module].path))
    }

    /// Where the node's block is declared.
    pub fn span(&self, id: NodeId) -> Option<&'a Span> {
        Some(match self.node(id).kind {
            Kind::Variable(variable) => &variable.header,
            Kind::Local(local) => &local.span,
            Kind::Output(output) => &output.header,
            Kind::Resource(resource) => &resource.header,
            Kind::Provider(block) => &block.header,
            Kind::Check(check) => &check.header,
            Kind::Import(import) => &import.header,
            Kind::Action(action) => &action.header,
            Kind::Expand { child, .. } | Kind::Export { child, .. } | Kind::Close { child } => {
                &self.config.call(child)?.1.header
            }
        })
    }
}

pub fn is_remote_state(block: &config::Resource) -> bool {
    let is_named = block.addr.type_name == orogen_provider::builtin::REMOTE_STATE_TYPE;
    is_named && block.addr.mode == Mode::Data && block.provider.is_builtin()
}

impl<'a> Node<'a> {
    fn new(module: ModuleId, kind: Kind<'a>) -> Self {
        Node {
            module,
            kind,
            dependencies: Vec::new(),
            reads: Vec::new(),
            explicit: Vec::new(),
            siblings: Vec::new(),
            binding: None,
            is_faulty: false,
            deprecated_attributes: Vec::new(),
            upstream: OnceLock::new(),
            stored_dependencies: OnceLock::new(),
        }
    }

    pub fn resource(&self) -> Option<&'a config::Resource> {
        match self.kind {
            Kind::Resource(resource) => Some(resource),
            _ => None,
        }
    }

    /// What decides the instances of a resource, action or module call.
    pub fn repetition(&self) -> Option<&'a Repetition> {
        match self.kind {
            Kind::Resource(resource) => Some(&resource.repetition),
            Kind::Action(action) => Some(&action.repetition),
            Kind::Expand { call, .. } => Some(&call.repetition),
            _ => None,
        }
    }

    /// Whether it is a variable, local, output or check: it has no instances and calls no provider.
    pub fn is_named_value(&self) -> bool {
        matches!(self.kind, Kind::Variable(_) | Kind::Local(_) | Kind::Output(_) | Kind::Check(_))
    }

    pub fn is_resource(&self, mode: Mode) -> bool {
        self.resource().is_some_and(|resource| resource.addr.mode == mode)
    }

    pub fn is_remote_state(&self) -> bool {
        self.resource().is_some_and(is_remote_state)
    }

    /// Whether its own block asks for `create_before_destroy`.
    pub fn asks_create_before_destroy(&self) -> bool {
        self.resource().is_some_and(|resource| resource.lifecycle.create_before_destroy == Some(true))
    }
}
