//! The plan: everything needed to show it and to apply it.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{DeposedKey, InstanceKey, Mode, ProviderConfig, ProviderSource, ResourceInstance};
use orogen_config::ActionFailure;
use orogen_provider::Schema;
use orogen_state::{CheckResults, Pending, State};
use orogen_value::{Path, Str, Value};

use crate::{Action, Addresses, Change, DeferredAddr, FilesRead, Group, Link, OutputChange, Place, Remark, Steps};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub mode: PlanMode,
    /// One entry per object, unchanged ones too, sorted by address and then by deposed key.
    /// Data sources that were read while planning have none: they are in `prior_state`.
    pub changes: Vec<Change>,
    /// What the refresh found, as updates and deletes, sorted. A refresh-only plan also lists moves, as no-ops.
    pub drift: Vec<Change>,
    /// The data sources that a destroy drops from the state. They are not shown.
    pub discarded: Vec<ResourceInstance>,
    /// Sorted by name.
    pub outputs: Vec<OutputChange>,
    pub invocations: Vec<Invocation>,
    pub deferred: Vec<Deferred>,
    pub checks: Vec<CheckResults>,
    /// The attributes that feed the changes; only their drift is shown.
    pub relevant_attributes: Vec<RelevantAttribute>,
    pub links: Vec<Link>,
    pub hints: Vec<Hint>,
    pub steps: Steps,
    /// What the module and block indexes in `steps`, `invocations` and `files` stand for. Every new plan has it.
    ///
    /// A reader of format 1 leaves it `None` and keeps the numbers as they are stored: the engine then takes the
    /// addresses from that format's frozen numbering of the configuration.
    pub addresses: Option<Addresses>,
    /// The state after upgrades, moves, imports and the refresh: what apply starts from.
    pub prior_state: State,
    /// The root module's variables as given or defaulted, without the ephemeral ones. Only those that come from
    /// another root can be unknown or concealed, and none has any other mark.
    pub variables: BTreeMap<Str, Value>,
    /// Ephemeral variables that were set, and so must be set again to apply.
    pub ephemeral_variables: Vec<Str>,
    pub schemas: SchemaSet,
    /// RFC 3339, in UTC.
    pub timestamp: String,
    /// `-target` or `-exclude` left something out.
    pub targeted: bool,
    /// How many objects `-minimal-refresh` did not check for drift.
    pub unrefreshed: usize,
    /// A refresh-only plan changes what the state records of an object beside its attributes.
    pub records_change: bool,
    pub files: FilesRead,
    /// The operations that earlier runs left unfinished, and that this plan does not import.
    pub pending: Vec<Pending>,
    /// Planning failed: the plan can be shown, and not applied.
    pub errored: bool,
    pub fingerprints: Fingerprints,
    /// Only if they were asked for.
    pub recipes: crate::Recipes,
    /// The warnings and errors that came with the plan.
    pub remarks: Vec<Remark>,
    /// The root module's directory, from the top of its repository. Empty if the plan does not say.
    pub directory: String,
    pub workspace: String,
    /// For a root that runs in a copy of its files: the name of each one's original.
    pub originals: BTreeMap<Str, Str>,
}

/// What the state is to keep of what the plan read. `None` leaves it as it is.
#[derive(Clone, Default)]
pub struct Fingerprints {
    /// From the first change on. They know nothing of what was edited, which some objects will have and others not.
    pub meanwhile: Option<String>,
    /// Once all is applied, unless the plan leaves something out.
    pub afterwards: Option<String>,
}

impl Plan {
    /// Whether applying would change any object, address or output.
    pub fn has_changes(&self) -> bool {
        let acts = |change: &Change| {
            let has_effect = change.action != Action::NoOp && change.upstream().is_none();
            has_effect || change.moved_from.is_some() || change.importing.is_some()
        };
        self.changes.iter().any(acts)
            || self.outputs.iter().any(|output| output.action != Action::NoOp)
            || !self.invocations.is_empty()
    }

    /// Whether there is anything to approve; `-detailed-exitcode` reports this.
    pub fn is_applyable(&self) -> bool {
        let refreshes = || self.records_change || self.drift.iter().any(|drift| drift.action != Action::NoOp);
        let changes_state = !self.discarded.is_empty() || (self.mode == PlanMode::RefreshOnly && refreshes());
        !self.errored && (self.has_changes() || changes_state)
    }

    /// Whether applying would create, update, destroy or read anything.
    pub fn changes_objects(&self) -> bool {
        self.changes.iter().any(|change| change.action.puts() || change.action.deletes())
    }

    /// The old and new address of each object that looks renamed within the root.
    pub fn renames(&self) -> impl Iterator<Item = (&ResourceInstance, &ResourceInstance)> {
        self.hints.iter().filter_map(|hint| match hint {
            Hint::Rename { from, to } => Some((from, to)),
            Hint::Transfer { .. } => None,
        })
    }

    /// Whether the next plan is expected to be empty.
    pub fn is_complete(&self) -> bool {
        !self.errored && !self.targeted && self.deferred.is_empty()
    }

    /// The changes of one instance: that of its current object first.
    pub fn changes_of(&self, addr: &ResourceInstance) -> &[Change] {
        let start = self.changes.partition_point(|change| change.addr < *addr);
        let count = self.changes[start..].iter().take_while(|change| change.addr == *addr).count();
        &self.changes[start..start + count]
    }

    pub fn schema_of(&self, change: &Change) -> Option<&Arc<Schema>> {
        let resource = &change.addr.resource.resource;
        self.schemas.resource(&change.provider.source, resource.mode, &resource.type_name)
    }
}

/// The schemas that a configuration and its state use, so that showing a plan needs no provider.
#[derive(Clone, Default)]
pub struct SchemaSet {
    pub providers: BTreeMap<ProviderSource, Arc<Schema>>,
    pub resources: BTreeMap<(ProviderSource, Mode, Str), Arc<Schema>>,
    pub provisioners: BTreeMap<Str, Arc<Schema>>,
    pub actions: BTreeMap<(ProviderSource, Str), Arc<Schema>>,
}

impl SchemaSet {
    pub fn resource(&self, provider: &ProviderSource, mode: Mode, type_name: &Str) -> Option<&Arc<Schema>> {
        self.resources.get(&(provider.clone(), mode, type_name.clone()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RelevantAttribute {
    pub addr: ResourceInstance,
    /// Empty for the whole object.
    pub path: Path,
}

/// A block that `-allow-deferral` leaves for a later round.
#[derive(Debug, Clone)]
pub struct Deferred {
    pub addr: DeferredAddr,
    /// A clause, such as "its for_each is not known yet".
    pub reason: String,
    pub place: Option<Place>,
}

/// A way to keep an object that the plan destroys.
#[derive(Debug, Clone)]
pub enum Hint {
    /// An object to destroy and one to create look like the same object.
    Rename { from: ResourceInstance, to: ResourceInstance },
    /// The same, where another root creates it.
    Transfer { from_root: Str, from: ResourceInstance, to_root: Str, to: ResourceInstance },
}

impl Hint {
    /// The object that is destroyed.
    pub fn subject(&self) -> &ResourceInstance {
        match self {
            Self::Rename { from, .. } | Self::Transfer { from, .. } => from,
        }
    }
}

/// One run of an `action` block.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// Such as `action.local_command.note["before"]`, with its module in front.
    pub addr: String,
    pub type_name: Str,
    pub name: Str,
    pub key: InstanceKey,
    pub group: Group,
    pub provider: ProviderConfig,
    /// With sensitive marks, and without ephemeral values.
    pub config: Value,
    /// `None` for `-invoke`.
    pub trigger: Option<Trigger>,
    pub basis: Basis,
}

/// Where apply gets the configuration of an invocation.
#[derive(Debug, Clone, Default)]
pub enum Basis {
    /// It evaluates the block again. `caller` is the triggering instance, if there is one.
    #[default]
    Block,
    /// The same, with the object that `-invoke` chose for `caller`.
    Caller(Value),
    /// It takes the plan's, because a delete cannot wait for values that come after it.
    Delete { provider_key: InstanceKey, deposed: Option<DeposedKey> },
}

impl Invocation {
    /// The object whose change triggers it.
    pub fn object(&self) -> Option<(&ResourceInstance, Option<DeposedKey>)> {
        let resource = &self.trigger.as_ref()?.resource;
        match self.basis {
            Basis::Delete { deposed, .. } => Some((resource, deposed)),
            _ => Some((resource, None)),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Trigger {
    pub resource: ResourceInstance,
    pub event: TriggerEvent,
    /// Which `action_trigger` block, and which entry of its `actions`.
    pub block_index: usize,
    pub list_index: usize,
    pub on_failure: ActionFailure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TriggerEvent {
    BeforeCreate,
    AfterCreate,
    BeforeUpdate,
    AfterUpdate,
    BeforeDestroy,
    AfterDestroy,
}

impl TriggerEvent {
    pub fn is_before(self) -> bool {
        matches!(self, Self::BeforeCreate | Self::BeforeUpdate | Self::BeforeDestroy)
    }

    pub fn is_destroy(self) -> bool {
        matches!(self, Self::BeforeDestroy | Self::AfterDestroy)
    }
}
