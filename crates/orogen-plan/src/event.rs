//! What the engine reports while it works.

use std::time::Duration;

use orogen_addr::{DeposedKey, ResourceInstance};
use orogen_value::Value;

use crate::{Invocation, Listing, StepId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Create,
    Read,
    Update,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EphemeralPhase {
    Open,
    Renew,
    Close,
}

/// An attribute that identifies an object, such as `("id", "i-123")`. Never a sensitive one.
type Id<'a> = Option<(&'a str, &'a str)>;

#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    RefreshStart {
        addr: &'a ResourceInstance,
        deposed: Option<DeposedKey>,
        id: Id<'a>,
    },
    RefreshComplete {
        addr: &'a ResourceInstance,
        deposed: Option<DeposedKey>,
        id: Id<'a>,
    },
    ImportStart {
        addr: &'a ResourceInstance,
        id: &'a str,
    },
    /// During apply: the imported object is now in the state.
    Imported {
        addr: &'a ResourceInstance,
        id: &'a str,
    },
    /// During apply: the object has left the state.
    Forgotten {
        addr: &'a ResourceInstance,
    },
    /// Also reports the data sources that are read while planning.
    ApplyStart {
        addr: &'a ResourceInstance,
        deposed: Option<DeposedKey>,
        operation: Operation,
        id: Id<'a>,
    },
    /// Sent only once the result is written.
    ApplyComplete {
        addr: &'a ResourceInstance,
        deposed: Option<DeposedKey>,
        operation: Operation,
        id: Id<'a>,
        elapsed: Duration,
    },
    ApplyErrored {
        addr: &'a ResourceInstance,
        deposed: Option<DeposedKey>,
        operation: Operation,
        elapsed: Duration,
    },
    ProvisionStart {
        addr: &'a ResourceInstance,
        provisioner: &'a str,
    },
    ProvisionOutput {
        addr: &'a ResourceInstance,
        provisioner: &'a str,
        line: &'a str,
    },
    ProvisionEnd {
        addr: &'a ResourceInstance,
        provisioner: &'a str,
        failed: bool,
    },
    EphemeralStart {
        addr: &'a ResourceInstance,
        phase: EphemeralPhase,
    },
    EphemeralEnd {
        addr: &'a ResourceInstance,
        phase: EphemeralPhase,
        failed: bool,
        elapsed: Duration,
    },
    ActionStart {
        invocation: &'a Invocation,
    },
    ActionProgress {
        invocation: &'a Invocation,
        message: &'a str,
    },
    ActionEnd {
        invocation: &'a Invocation,
        /// Why it failed, if it did.
        error: Option<&'a str>,
    },
    ListStart {
        addr: &'a ResourceInstance,
        /// The value of its `config` block, with its marks, if it has one.
        config: Option<&'a Value>,
    },
    ListComplete(&'a Listing),
    /// A step of [`crate::Plan::steps`] began. Every step is reported, joins too.
    StepStart(StepId),
    StepEnd {
        step: StepId,
        failed: bool,
    },
    /// An interruption was noticed: nothing new starts.
    Stopping,
    /// The engine is about to wait for providers: time to flush output and to redraw.
    /// It is sent at least five times a second while the wait lasts.
    Idle,
}

/// Receives events, always on the thread that called the engine.
pub trait Observer {
    fn event(&mut self, event: Event<'_>);

    /// No event follows, and the state is about to be saved. That may take minutes, so show all that is held back.
    fn end(&mut self) {}
}

/// Ignores every event.
pub struct Silent;

impl Observer for Silent {
    fn event(&mut self, _: Event<'_>) {}
}
