//! Why a change is planned. Causes name things and places, never values.

use std::fmt;

use orogen_addr::ResourceInstance;
use orogen_syntax::Span;
use orogen_value::Str;

use crate::Action;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Str,
    pub line: u32,
}

impl From<&Span> for Place {
    fn from(span: &Span) -> Self {
        Self { file: span.file.name.as_str().into(), line: span.start_pos().line as u32 }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug, Clone)]
pub enum Cause {
    /// The configuration declares an instance that the state does not have.
    NotInState,
    /// The refresh found that the object no longer exists.
    Vanished,
    /// An argument differs from the object, or is unknown. With no links, its own text was edited.
    Argument {
        name: Str,
        place: Option<Place>,
        forces_replacement: bool,
        from: Vec<LinkId>,
    },
    /// The argument matches the last run, and the object was changed outside.
    Drift {
        name: Str,
        place: Option<Place>,
        forces_replacement: bool,
    },
    /// No argument differs, and the provider plans a change all the same.
    Provider {
        names: Vec<Str>,
    },
    /// Only which attributes are sensitive changes.
    Sensitivity,
    Tainted,
    /// A command-line flag, such as `-replace` or `-destroy`.
    Flag(Str),
    /// `replace_triggered_by` names something that changes.
    TriggeredBy {
        addr: ResourceInstance,
        place: Place,
    },
    /// The configuration no longer declares the instance; [`crate::Reason`] says how.
    NotConfigured {
        place: Option<Place>,
        from: Vec<LinkId>,
    },
    /// An earlier replacement left the object behind.
    Deposed,
    /// `create_before_destroy` is forced by a resource, named by its address, that depends on this one.
    ForcedOrder {
        by: String,
        place: Option<Place>,
    },
    /// A read waits for the pending change of something that it depends on.
    WaitsFor {
        addr: ResourceInstance,
    },
    /// The data source belongs to a `check` block, so it is read again after the changes.
    Check,
    /// The read is of a root whose outputs change in the same run.
    Upstream {
        root: Str,
    },
    /// A read waits for the apply of another root, which feeds it through a variable or which it comes after.
    WaitsForRoot {
        root: Str,
    },
    /// Follows [`Cause::NotInState`]: the block, `count`, `for_each` or module call that now declares the instance.
    Declared {
        from: Vec<LinkId>,
    },
    /// An argument differs from the object, although neither it nor anything that it reads was edited.
    Unedited {
        name: Str,
        place: Option<Place>,
        forces_replacement: bool,
    },
}

impl Cause {
    /// The argument that it is about, if any, and whether that forces a replacement.
    pub fn argument(&self) -> Option<(&Str, bool)> {
        match self {
            Self::Argument { name, forces_replacement, .. }
            | Self::Drift { name, forces_replacement, .. }
            | Self::Unedited { name, forces_replacement, .. } => Some((name, *forces_replacement)),
            _ => None,
        }
    }

    pub fn forces_replacement(&self) -> bool {
        self.argument().is_some_and(|(_, forces)| forces)
    }

    /// False for an argument that merely changes along with a replacement, and so does not explain it.
    pub fn decides(&self, action: Action) -> bool {
        self.argument().is_none_or(|(_, forces)| forces || !action.is_replace())
    }
}

/// The origin of a file whose path is secret or unknown.
pub const UNNAMED_FILE: &str = "a file";

/// An index into [`crate::Plan::links`].
pub type LinkId = u32;

/// One hop on the way from an argument back to what changed it. Links are shared between changes.
///
/// Where a source is known to have changed, those that only may have are left out.
#[derive(Debug, Clone)]
pub struct Link {
    /// Such as `module.zone.var.network` or `terraform_data.network.id`.
    pub subject: String,
    pub place: Option<Place>,
    pub kind: LinkKind,
    pub from: Vec<LinkId>,
    /// What is known to have happened to the subject itself since the last complete apply.
    pub edit: Option<Edit>,
    /// The subject without keys or a part, if the link may be the root of a chain.
    pub name: String,
    /// Among links that only may have changed, the lowest rank is the likeliest.
    pub rank: u32,
}

impl Link {
    /// Whether it ends a chain that nothing shows to have changed.
    pub fn is_candidate(&self) -> bool {
        self.from.is_empty() && self.edit.is_none() && matches!(self.kind, LinkKind::Value | LinkKind::Input { .. })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Changed,
    Added,
    Removed,
    /// A module call brings other code than it did.
    Upgraded,
    /// The subject is a part of a value that changed, here or elsewhere.
    Around,
}

#[derive(Debug, Clone)]
pub enum LinkKind {
    /// A local value, module argument or module output that passes a value on. With no sources, the value is
    /// written there.
    Value,
    /// A root module variable or a file, and where its value came from.
    Input { origin: String },
    /// A function that gives another result in every run.
    Volatile,
    /// An instance with a planned change: the chain goes on with that change's causes.
    Change(ResourceInstance),
    /// A data source that gave another result than last time, or an object that drifted.
    Refreshed(ResourceInstance),
    /// A unit's input that a changing output of another root feeds. With no name, it is any of them.
    Upstream { root: Str, output: Option<Str> },
}
