use orogen_addr::ProviderSource;
use orogen_syntax::{Body, Expr, Span};
use orogen_value::Str;

use super::{ProviderRef, Repetition};
use crate::body_traversals;

/// An `action` block.
#[derive(Clone)]
pub struct Action {
    pub type_name: Str,
    pub name: Str,
    pub header: Span,
    /// The body of its `config` block; empty if it has none.
    pub body: Body,
    pub repetition: Repetition,
    pub provider_ref: ProviderRef,
    pub provider: ProviderSource,
}

impl Action {
    pub fn reads_caller(&self) -> bool {
        body_traversals(&self.body).iter().any(|traversal| traversal.root == "caller")
    }
}

/// An `action_trigger` block in a resource's `lifecycle`.
#[derive(Clone)]
pub struct ActionTrigger {
    pub header: Span,
    pub events: Vec<ActionEvent>,
    pub condition: Option<Expr>,
    pub actions: Vec<ActionRef>,
    pub on_failure: ActionFailure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ActionEvent {
    BeforeCreate,
    AfterCreate,
    BeforeUpdate,
    AfterUpdate,
    BeforeDestroy,
    AfterDestroy,
}

impl ActionEvent {
    pub fn is_destroy(self) -> bool {
        matches!(self, ActionEvent::BeforeDestroy | ActionEvent::AfterDestroy)
    }
}

/// What a failed action does to the resource that triggered it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionFailure {
    Halt,
    Taint,
    Continue,
}

/// `action.TYPE.NAME` or `action.TYPE.NAME[KEY]`, an action of the same module.
#[derive(Clone)]
pub struct ActionRef {
    pub type_name: Str,
    pub name: Str,
    pub key: Option<Expr>,
    pub span: Span,
}
