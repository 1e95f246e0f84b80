//! What a caller hands to the engine.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{Pattern, ResourceInstance};
use orogen_config::inputs::InputValue;
use orogen_host::{Cancel, Files};
use orogen_plan::PlanMode;
use orogen_provider::builtin::RemoteStateRequest;
use orogen_provider::{ProviderFactory, Provisioner};
use orogen_syntax::Diagnostics;
use orogen_value::{Marks, Str, Value};

/// The world outside the engine.
#[derive(Clone)]
pub struct Host {
    pub providers: Arc<dyn ProviderFactory>,
    pub provisioners: BTreeMap<Str, Arc<dyn Provisioner>>,
    /// What the file functions read, and the directories behind `path.cwd` and `abspath`.
    pub files: Files,
    pub workspace: String,
    pub parallelism: Parallelism,
    /// Only an apply asks for them.
    pub durations: Arc<dyn Fn() -> Durations + Send + Sync>,
    /// Where to note every wait, with the name of the root if there are many.
    pub timings: Option<(Arc<orogen_plan::timings::Timings>, String)>,
    pub cancel: Cancel,
    /// A sensitive value does not suppress the output of a provisioner or an action.
    pub show_sensitive: bool,
    /// Set when other roots are planned in the same run.
    pub upstream: Option<Arc<dyn Upstream>>,
}

/// The most provider calls and provisioners that run at once.
#[derive(Clone, Debug, Default)]
pub struct Parallelism {
    /// In all. Without it, the providers that have no limit share ten, and the rest follows from the limits.
    pub total: Option<usize>,
    /// By a provider's name in the root module, its type or its source address. Its configurations share the limit.
    pub by_provider: BTreeMap<String, usize>,
}

impl Parallelism {
    const DEFAULT: usize = 10;

    /// The limit of all the work that has none of its own.
    pub fn shared(&self) -> usize {
        self.total.unwrap_or(Self::DEFAULT)
    }

    /// Unless it is given, every provider can be at its limit and still leave room for the others.
    pub fn in_all(&self) -> usize {
        match self.by_provider.values().fold(0, |sum: usize, limit| sum.saturating_add(*limit)) {
            sum if sum < Self::DEFAULT => self.shared(),
            sum => self.total.unwrap_or(sum.saturating_add(Self::DEFAULT)),
        }
    }
}

/// How many milliseconds earlier operations took, by [`duration_key`].
pub type Durations = BTreeMap<String, u64>;

pub fn duration_key(type_name: &str, operation: orogen_plan::Operation) -> String {
    format!("{type_name} {operation:?}").to_lowercase()
}

/// The plans of the other roots in a run.
pub trait Upstream: Send + Sync {
    /// `None` if the state belongs to none of them.
    fn planned_outputs(&self, request: &RemoteStateRequest) -> Result<Option<Arc<PlannedOutputs>>, Diagnostics>;
}

/// What a root's state will hold once its plan is applied.
pub struct PlannedOutputs {
    pub root: Str,
    /// With their secrets concealed. Any part may be unknown.
    pub outputs: BTreeMap<Str, Value>,
    /// Objects change in that root or in one that it reads, so a new value may name one that is not there yet.
    pub awaits_objects: bool,
    /// Some output is left for a later round.
    pub is_partial: bool,
}

pub(crate) const OUTPUT_SUPPRESSED: &str = "(output suppressed due to sensitive value in config)";

impl Host {
    /// Whether to keep back what a provisioner or an action with this configuration prints.
    pub(crate) fn suppresses_output_of(&self, config: &Value) -> bool {
        let marks = config.deep_marks();
        marks.contains(Marks::EPHEMERAL) || !(marks.is_empty() || self.show_sensitive)
    }
}

/// The values given for the root module's variables.
pub type Inputs = BTreeMap<Str, InputValue>;

#[derive(Debug, Clone, Default)]
pub struct PlanOptions {
    pub mode: PlanMode,
    /// The `refresh` command: a refresh-only plan that sees the instances as they are declared, stores the outputs
    /// that it can work out, and leaves the others as they are.
    pub keep_outputs: bool,
    /// `-refresh=false`.
    pub skip_refresh: bool,
    /// Refresh only the objects that would change.
    pub minimal_refresh: bool,
    pub targets: Vec<Pattern>,
    pub excludes: Vec<Pattern>,
    pub replace: Vec<ResourceInstance>,
    /// `-generate-config-out`: an import needs no resource block.
    pub generate_config: bool,
    pub allow_deferral: bool,
    /// The plan gets its recipes, without which it is the same as no other. Ask for them if it is to be saved.
    pub with_recipes: bool,
    /// An instance waits only for the instances that it reads by their keys.
    pub by_instance: bool,
    /// `-invoke`: the addresses of actions to run, as written; nothing else is planned.
    pub invoke: Vec<String>,
    /// For the clean-up of a test, and for a plan that is never applied: `prevent_destroy` guards nothing.
    pub ignore_prevent_destroy: bool,
    /// Those that the state holds, by which causes are known for certain. A `Locked` fills them in.
    pub fingerprints: String,
    /// Another root in which objects change first. A data source that has no result for its arguments waits for it.
    pub awaited_root: Option<Str>,
}

#[derive(Debug, Clone)]
pub struct ImportRequest {
    pub addr: ResourceInstance,
    pub id: String,
}

/// The blocks of a configuration by address: resources, providers, variables, locals, outputs and module calls.
#[derive(Debug, Clone, Default)]
pub struct BlockGraph {
    /// Each address, and whether it is a resource.
    pub nodes: Vec<(String, bool)>,
    /// `(a, b)`: `a` refers to `b`.
    pub edges: Vec<(usize, usize)>,
}
