//! The requests and answers of a provider's calls. An object that does not exist is a null value.

use std::collections::BTreeMap;
use std::time::SystemTime;

use orogen_addr::ProviderSource;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Path, PathStep, Str, Type, Value, json};

/// A provider's reply. With no value there is at least one error; only `apply_change` gives both.
#[derive(Clone)]
pub struct Answer<T> {
    pub value: Option<T>,
    pub diagnostics: Diagnostics,
}

impl<T> Answer<T> {
    pub fn ok(value: T) -> Self {
        Self { value: Some(value), diagnostics: Diagnostics::default() }
    }

    pub fn failed(diagnostics: impl Into<Diagnostics>) -> Self {
        Self { value: None, diagnostics: diagnostics.into() }
    }

    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Answer<U> {
        Answer { value: self.value.map(f), diagnostics: self.diagnostics }
    }
}

impl<T> From<Result<T, Diagnostic>> for Answer<T> {
    fn from(result: Result<T, Diagnostic>) -> Self {
        result.map_or_else(Self::failed, Self::ok)
    }
}

/// Points a diagnostic at a top-level argument of the configuration that a call was given.
pub fn blame(mut diagnostic: Diagnostic, argument: &str) -> Diagnostic {
    diagnostic.path = Some(vec![PathStep::Attr(argument.into())]);
    diagnostic
}

/// An object as its provider describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct RemoteObject {
    pub state: Value,
    /// The provider's own data, handed back on its next call.
    pub private: Vec<u8>,
    /// Never a null value.
    pub identity: Option<Value>,
}

impl RemoteObject {
    /// An object with no private data and no identity.
    pub fn new(state: Value) -> Self {
        Self { state, private: Vec::new(), identity: None }
    }
}

/// An object as the state file holds it, in a schema that may be older than the provider's.
#[derive(Clone, Copy, Debug)]
pub enum RawState<'a> {
    Json(&'a str),
    /// The form written before Terraform 0.12.
    Flatmap(&'a BTreeMap<String, String>),
}

impl RawState<'_> {
    /// Reads JSON that was written for `ty`.
    pub fn decode(self, ty: &Type) -> Result<Value, Diagnostic> {
        let unreadable = |cause: String| Diagnostic::error("Unreadable object in the state", cause);
        match self {
            RawState::Json(text) => {
                json::decode(text, ty).map_err(|error| unreadable(format!("It does not fit its schema: {error}.")))
            }
            RawState::Flatmap(_) => Err(unreadable("This resource type was never stored in the flat form.".into())),
        }
    }
}

#[derive(Clone, Copy)]
pub struct UpgradeRequest<'a> {
    pub type_name: &'a str,
    pub version: u64,
    pub state: RawState<'a>,
}

#[derive(Clone, Copy)]
pub struct MoveRequest<'a> {
    pub source_provider: &'a ProviderSource,
    pub source_type: &'a str,
    pub source_version: u64,
    pub source_state: RawState<'a>,
    pub source_private: &'a [u8],
    /// The identity's schema version and its JSON.
    pub source_identity: Option<(u64, &'a str)>,
    pub target_type: &'a str,
}

#[derive(Clone, Copy)]
pub struct ReadRequest<'a> {
    pub type_name: &'a str,
    pub state: &'a Value,
    pub private: &'a [u8],
    pub identity: Option<&'a Value>,
    pub provider_meta: Option<&'a Value>,
}

/// For a deletion, `proposed` and `config` are null.
#[derive(Clone, Copy)]
pub struct PlanRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Value,
    pub proposed: &'a Value,
    pub config: &'a Value,
    pub private: &'a [u8],
    pub identity: Option<&'a Value>,
    pub provider_meta: Option<&'a Value>,
}

#[derive(Clone, Debug)]
pub struct Planned {
    pub object: RemoteObject,
    /// Attributes that cannot be updated in place. Providers may list some that do not change.
    pub requires_replace: Vec<Path>,
    /// The provider uses the old SDK, whose breaches of the rules must be tolerated.
    pub legacy_type_system: bool,
}

/// For a deletion, `planned` and `config` are null. `private` and `identity` are the planned ones.
#[derive(Clone, Copy)]
pub struct ApplyRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Value,
    pub planned: &'a Value,
    pub config: &'a Value,
    pub private: &'a [u8],
    pub identity: Option<&'a Value>,
    pub provider_meta: Option<&'a Value>,
}

#[derive(Clone, Debug)]
pub struct Applied {
    pub object: RemoteObject,
    pub legacy_type_system: bool,
    /// The call was sent but no readable answer came, so its outcome is unknown. `object` is the prior one.
    pub lost: bool,
}

impl Applied {
    pub fn new(object: RemoteObject) -> Self {
        Self { object, legacy_type_system: false, lost: false }
    }

    /// The answer to a call whose outcome is unknown.
    pub fn lost(request: &ApplyRequest, diagnostics: impl Into<Diagnostics>) -> Answer<Self> {
        let applied = Self { lost: true, ..Self::new(RemoteObject::new(request.prior.clone())) };
        Answer { value: Some(applied), diagnostics: diagnostics.into() }
    }
}

/// What names the object to import.
#[derive(Clone, Copy, Debug)]
pub enum ImportKey<'a> {
    Id(&'a str),
    Identity(&'a Value),
}

#[derive(Clone, Debug)]
pub struct Imported {
    pub type_name: Str,
    pub object: RemoteObject,
}

#[derive(Clone, Copy)]
pub struct DataRequest<'a> {
    /// The instance that is read. The plugin protocol does not carry it.
    pub addr: Option<&'a orogen_addr::ResourceInstance>,
    pub type_name: &'a str,
    pub config: &'a Value,
    pub provider_meta: Option<&'a Value>,
}

#[derive(Clone, Copy)]
pub struct ListRequest<'a> {
    pub type_name: &'a str,
    pub config: &'a Value,
    /// Asks for whole objects, and not only their identities.
    pub include_resource: bool,
    pub limit: usize,
}

/// An object that a list has found.
#[derive(Clone, Debug)]
pub struct Listed {
    pub display_name: String,
    pub identity: Value,
    /// Null unless it was asked for, and the provider gave it.
    pub state: Value,
}

#[derive(Clone, Debug)]
pub struct Opened {
    pub result: Value,
    pub lease: Lease,
}

/// What keeps an ephemeral resource open. Each renewal and the close take the latest `private`.
#[derive(Clone, Debug, Default)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    pub message: String,
    /// The index of the argument at fault.
    pub argument: Option<usize>,
}

impl FunctionError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), argument: None }
    }
}
