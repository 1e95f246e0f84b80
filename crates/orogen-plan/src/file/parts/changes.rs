//! Changes, their causes, and the actions that they trigger.

use orogen_value::{Str, Value};

use super::{DeposedKey, Group, InstanceKey, PathStep, ProviderConfig, ResourceInstance};
use crate::file::convert::{Restored, Stores, stored_enum, stored_struct};

stored_enum! {
    PlanMode for crate::PlanMode {
        Normal,
        Destroy,
        RefreshOnly,
    }
}

stored_enum! {
    Action for crate::Action {
        NoOp,
        Create,
        Read,
        Update,
        DeleteThenCreate,
        CreateThenDelete,
        Delete,
        Forget,
        ForgetThenCreate,
    }
}

stored_enum! {
    Reason for crate::Reason {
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
        ForgetBecauseDestroyDisabled,
        ForgetBecauseDestroyDisabledInState,
    }
}

stored_struct! {
    Importing for crate::Importing {
        id: Option<String>,
        #[serde(default)]
        concealed_id: Option<String>,
        identity: Option<Value>,
        generated_config: Option<Value>,
        generated_text: Option<String>,
    }
}

stored_struct! {
    Change for crate::Change {
        addr: ResourceInstance,
        moved_from: Option<ResourceInstance>,
        deposed: Option<DeposedKey>,
        provider: ProviderConfig,
        provider_key: InstanceKey,
        action: Action,
        reason: Option<Reason>,
        before: Value,
        after: Value,
        replace_paths: Vec<Vec<PathStep>>,
        private: Vec<u8>,
        importing: Option<Box<Importing>>,
        causes: Vec<Cause>,
        #[serde(default)]
        planned_identity: Option<Value>,
    }
}

stored_struct! {
    OutputChange for crate::OutputChange {
        name: Str,
        action: Action,
        before: Value,
        after: Value,
        before_sensitive: bool,
        after_sensitive: bool,
        #[serde(default)]
        place: Option<Place>,
        #[serde(default)]
        from: Vec<u32>,
    }
}

stored_struct! {
    RelevantAttribute for crate::RelevantAttribute {
        addr: ResourceInstance,
        path: Vec<PathStep>,
    }
}

stored_struct! {
    Place for crate::Place {
        file: Str,
        line: u32,
    }
}

stored_enum! {
    Cause for crate::Cause {
        NotInState,
        Vanished,
        Argument { name: Str, place: Option<Place>, forces_replacement: bool, from: Vec<u32> },
        Drift { name: Str, place: Option<Place>, forces_replacement: bool },
        Provider { names: Vec<Str> },
        Sensitivity,
        Tainted,
        Flag(flag: Str),
        TriggeredBy { addr: ResourceInstance, place: Place },
        NotConfigured { place: Option<Place>, from: Vec<u32> },
        Deposed,
        ForcedOrder { by: String, place: Option<Place> },
        WaitsFor { addr: ResourceInstance },
        Check,
        Upstream { root: Str },
        Declared { from: Vec<u32> },
        Unedited { name: Str, place: Option<Place>, forces_replacement: bool },
        WaitsForRoot { root: Str },
    }
}

stored_struct! {
    Link for crate::Link {
        subject: String,
        place: Option<Place>,
        kind: LinkKind,
        from: Vec<u32>,
        #[serde(default)]
        edit: Option<Edit>,
        #[serde(default)]
        rank: u32,
        #[serde(default)]
        name: String,
    }
}

stored_enum! {
    Edit for crate::Edit {
        Changed,
        Added,
        Removed,
        Upgraded,
        Around,
    }
}

stored_struct! {
    Remark for crate::Remark {
        is_error: bool,
        summary: String,
        detail: String,
        place: Option<Place>,
        address: Option<String>,
        spans_roots: bool,
    }
}

stored_enum! {
    LinkKind for crate::LinkKind {
        Value,
        Input { origin: String },
        Volatile,
        Change(addr: ResourceInstance),
        Refreshed(addr: ResourceInstance),
        Upstream { root: Str, output: Option<Str> },
    }
}

stored_enum! {
    Hint for crate::Hint {
        Rename { from: ResourceInstance, to: ResourceInstance },
        Transfer { from_root: Str, from: ResourceInstance, to_root: Str, to: ResourceInstance },
    }
}

stored_struct! {
    Invocation for crate::Invocation {
        addr: String,
        type_name: Str,
        name: Str,
        key: InstanceKey,
        group: Group,
        provider: ProviderConfig,
        config: Value,
        trigger: Option<Trigger>,
        #[serde(default, skip_serializing_if = "Basis::is_block")]
        basis: Basis,
    }
}

stored_enum! {
    #[derive(Default)]
    Basis for crate::Basis {
        #[default]
        Block,
        Caller(object: Value),
        Delete { provider_key: InstanceKey, deposed: Option<DeposedKey> },
    }
}

impl Basis {
    fn is_block(&self) -> bool {
        matches!(self, Self::Block)
    }
}

stored_struct! {
    Trigger for crate::Trigger {
        resource: ResourceInstance,
        event: TriggerEvent,
        block_index: usize,
        list_index: usize,
        #[serde(default, skip_serializing_if = "ActionFailure::is_halt")]
        on_failure: ActionFailure,
    }
}

stored_enum! {
    #[derive(Default)]
    ActionFailure for orogen_config::ActionFailure {
        #[default]
        Halt,
        Taint,
        Continue,
    }
}

impl ActionFailure {
    fn is_halt(&self) -> bool {
        matches!(self, Self::Halt)
    }
}

stored_enum! {
    TriggerEvent for crate::TriggerEvent {
        BeforeCreate,
        AfterCreate,
        BeforeUpdate,
        AfterUpdate,
        BeforeDestroy,
        AfterDestroy,
    }
}
