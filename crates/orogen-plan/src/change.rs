//! What a plan does to one object or output.

use orogen_addr::{DeposedKey, InstanceKey, ProviderConfig, ResourceInstance};
use orogen_value::{Path, Str, Value};

use crate::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    NoOp,
    Create,
    /// A data source that is read during apply.
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    /// Drops the object from the state and leaves it in existence.
    Forget,
    /// Replaces an object that must not be destroyed.
    ForgetThenCreate,
}

impl Action {
    pub fn is_replace(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete | Self::ForgetThenCreate)
    }

    pub fn creates(self) -> bool {
        self == Self::Create || self.is_replace()
    }

    pub fn deletes(self) -> bool {
        matches!(self, Self::Delete | Self::DeleteThenCreate | Self::CreateThenDelete)
    }

    pub fn forgets(self) -> bool {
        matches!(self, Self::Forget | Self::ForgetThenCreate)
    }

    /// Whether apply gives the address a new value.
    pub fn puts(self) -> bool {
        self.creates() || matches!(self, Self::Update | Self::Read)
    }
}

/// The `action_reason` of the plan JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    ReplaceBecauseTainted,
    ReplaceByRequest,
    ReplaceByTriggers,
    ReplaceBecauseCannotUpdate,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
    /// The resource's `lifecycle` says `destroy = false`.
    ForgetBecauseDestroyDisabled,
    /// The block is gone, and the state remembers its `destroy = false`.
    ForgetBecauseDestroyDisabledInState,
}

#[derive(Debug, Clone)]
pub struct Importing {
    /// As it is shown to people.
    pub id: Option<String>,
    /// The real id, if `id` hides it.
    pub concealed_id: Option<String>,
    pub identity: Option<Value>,
    /// No block declares the resource: `-generate-config-out` writes one from this configuration.
    pub generated_config: Option<Value>,
    /// The text of the generated block, once it has been written.
    pub generated_text: Option<String>,
}

/// The planned change of one object. Values carry their sensitive marks, the schema's included.
#[derive(Debug, Clone)]
pub struct Change {
    pub addr: ResourceInstance,
    /// Where the object was before this plan's moves, if elsewhere.
    pub moved_from: Option<ResourceInstance>,
    pub deposed: Option<DeposedKey>,
    pub provider: ProviderConfig,
    pub provider_key: InstanceKey,
    pub action: Action,
    pub reason: Option<Reason>,
    /// Null when there is no object yet.
    pub before: Value,
    /// Null when no object will be left.
    pub after: Value,
    /// The identity that the provider plans for the object, if its type has one. It is only shown.
    pub planned_identity: Option<Value>,
    pub replace_paths: Vec<Path>,
    pub private: Vec<u8>,
    pub importing: Option<Box<Importing>>,
    /// Empty only for [`Action::NoOp`] and for drift.
    pub causes: Vec<Cause>,
}

impl Change {
    /// Whether the views list it. Dropping a data source's last result is not worth a mention.
    pub fn is_shown(&self) -> bool {
        match self.action {
            Action::NoOp => self.moved_from.is_some() || self.importing.is_some(),
            _ if self.upstream().is_some() => false,
            action => self.addr.mode() == orogen_addr::Mode::Managed || action == Action::Read,
        }
    }

    /// The root whose planned outputs it reads. Such a read only brings those into the state, so no view shows it.
    pub fn upstream(&self) -> Option<&Str> {
        match self.causes.first() {
            Some(Cause::Upstream { root }) => Some(root),
            _ => None,
        }
    }
}

/// The planned change of a root module output: no-op, create, update or delete.
#[derive(Debug, Clone)]
pub struct OutputChange {
    pub name: Str,
    pub action: Action,
    /// With no mark but `CONCEALED`; null when the output is new.
    pub before: Value,
    /// With no mark but `CONCEALED`; null when the output goes.
    pub after: Value,
    pub before_sensitive: bool,
    pub after_sensitive: bool,
    /// Where its value is written, and what that comes from, if it is new or differs.
    pub place: Option<crate::Place>,
    pub from: Vec<crate::LinkId>,
}
