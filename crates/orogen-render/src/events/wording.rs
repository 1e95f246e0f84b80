//! The words of progress lines, which log parsers rely on.

use std::fmt::{self, Display};
use std::time::Duration;

use orogen_addr::{DeposedKey, Dialect, ResourceInstance};
use orogen_plan::{EphemeralPhase, Invocation, Operation};

use crate::escape::inert;

#[derive(Clone, Copy)]
pub(super) struct Words {
    /// As in "Creating...".
    pub starting: &'static str,
    /// As in "Still creating...".
    pub ongoing: &'static str,
    /// As in "Creation complete".
    pub noun: &'static str,
}

impl Words {
    pub fn of(operation: Operation) -> Self {
        let (starting, ongoing, noun) = match operation {
            Operation::Create => ("Creating", "creating", "Creation"),
            Operation::Read => ("Reading", "reading", "Read"),
            Operation::Update => ("Modifying", "modifying", "Modifications"),
            Operation::Delete => ("Destroying", "destroying", "Destruction"),
        };
        Self { starting, ongoing, noun }
    }

    /// The stream calls reading a data source refreshing it.
    pub fn in_stream(operation: Operation) -> Self {
        match operation {
            Operation::Read => Self { starting: "Refreshing", ongoing: "refreshing", noun: "Refresh" },
            _ => Self::of(operation),
        }
    }

    pub fn ephemeral(phase: EphemeralPhase, dialect: Dialect) -> Self {
        let (starting, ongoing, noun) = match phase {
            EphemeralPhase::Open => ("Opening", "opening", "Open"),
            EphemeralPhase::Renew => ("Renewing", "renewing", "Renew"),
            EphemeralPhase::Close => ("Closing", "closing", "Close"),
        };
        Self { starting, ongoing, noun: if dialect == Dialect::Terraform { starting } else { noun } }
    }
}

pub(super) const STOPPING: &str = "Stopping: nothing new starts, and running operations are asked to end.";

pub(super) fn object(addr: &ResourceInstance, deposed: Option<DeposedKey>) -> impl Display {
    fmt::from_fn(move |f| match deposed {
        Some(key) => write!(f, "{addr} (deposed object {key})"),
        None => addr.fmt(f),
    })
}

/// ` [id=i-123]`, or nothing.
pub(super) fn id_suffix(id: Option<(&str, &str)>) -> impl Display {
    fmt::from_fn(move |f| id.map_or(Ok(()), |(key, value)| write!(f, " [{key}={}]", inert(value))))
}

/// A time in whole seconds, such as `1m5s`.
pub(super) fn seconds(elapsed: Duration) -> impl Display {
    fmt::from_fn(move |f| match elapsed.as_secs() {
        total @ 0..60 => write!(f, "{total}s"),
        total @ 60..3600 => write!(f, "{}m{}s", total / 60, total % 60),
        total => write!(f, "{}h{}m{}s", total / 3600, total / 60 % 60, total % 60),
    })
}

/// An action and what set it off.
pub(super) fn invoked(invocation: &Invocation) -> impl Display {
    fmt::from_fn(move |f| match &invocation.trigger {
        Some(trigger) => write!(f, "{} (triggered by {})", invocation.addr, trigger.resource),
        None => write!(f, "{} (triggered by CLI)", invocation.addr),
    })
}
