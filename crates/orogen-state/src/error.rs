use std::io;
use std::path::{Path, PathBuf};

use orogen_syntax::Diagnostic;

use crate::LockInfo;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to read, lock or write a state. It displays as full sentences that quote no state value.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Could not {action} {}: {source}.", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    /// A remote store answered that these credentials may not do this.
    #[error("{0}")]
    Denied(String),

    /// A remote store answered that the bucket, table or other holder of the state is not there.
    #[error("{0}")]
    Missing(String),

    /// A remote store could not be asked, or answered that it cannot serve now. It may have acted all the same.
    #[error("{0}")]
    Unreachable(String),

    /// A request could not be made, as when a sign-in fails.
    #[error("{0}")]
    NotSent(String),

    /// A remote store failed in another way; the text says what was asked and answered.
    #[error("{0}")]
    Backend(String),

    /// A journal may hold objects that the state lacks, so nothing is written.
    #[error("{0}")]
    UnreadableJournal(String),

    #[error("{}", describe_holder(.0.as_deref()))]
    Locked(Option<Box<LockInfo>>),

    #[error("The state lock is no longer held: {0}.")]
    LockLost(String),

    /// A lock could not be released.
    #[error("{0}")]
    Unlock(String),

    #[error("The state was changed by someone else after this command read it, so it was not overwritten.")]
    Conflict,

    #[error("{location} is not a valid state: {problem}.{}", advice.as_ref().map(|text| format!("\n\n{text}")).unwrap_or_default())]
    Invalid { location: String, problem: String, advice: Option<String> },

    #[error("{location} has format version {found}, and this release of Orogen reads version {supported}. {advice}")]
    Version { location: String, found: String, supported: u32, advice: &'static str },

    #[error("The state cannot be encoded: {0}.")]
    Encode(String),

    #[error("{0}")]
    Encryption(String),

    /// The request makes no sense for this state or store.
    #[error("{0}")]
    Refused(String),

    /// The final write failed; `advice` says where the result is and how to bring it back.
    #[error("{cause}\n\n{advice}")]
    Unsaved { cause: Box<Error>, advice: String },
}

impl Error {
    /// For `map_err`: `action` completes "Could not ... PATH".
    pub fn io<'a>(action: &'static str, path: &'a Path) -> impl FnOnce(io::Error) -> Self + 'a {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// Whether the cause is a lack of permission, here or at a remote store.
    pub(crate) fn is_denial(&self) -> bool {
        match self {
            Self::Io { source, .. } => source.kind() == io::ErrorKind::PermissionDenied,
            other => matches!(other, Self::Denied(_)),
        }
    }

    /// A heading for the message.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Io { .. }
            | Self::Denied(_)
            | Self::Missing(_)
            | Self::Unreachable(_)
            | Self::NotSent(_)
            | Self::Backend(_) => "Failed to access the state",
            Self::UnreadableJournal(_) => "A journal cannot be read",
            Self::Locked(_) => "Error acquiring the state lock",
            Self::LockLost(_) => "The state lock was lost",
            Self::Unlock(_) => "Error releasing the state lock",
            Self::Conflict => "The state has changed",
            Self::Invalid { .. } => "Failed to load state",
            Self::Version { .. } => "Unsupported state file format",
            Self::Encryption(_) => "Failed to encrypt or decrypt",
            Self::Refused(_) => "State operation refused",
            Self::Encode(_) | Self::Unsaved { .. } => "Failed to save state",
        }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Diagnostic::error(error.summary(), error.to_string())
    }
}

impl From<Error> for orogen_syntax::Diagnostics {
    fn from(error: Error) -> Self {
        Diagnostic::from(error).into()
    }
}

fn describe_holder(holder: Option<&LockInfo>) -> String {
    let info = holder.map(|info| format!("\n\n{info}")).unwrap_or_default();
    format!(
        "Another command holds the state lock.{info}\n\nWait for it to end, or use -lock-timeout=5m to keep trying. \
         If the holder of a remote lock is gone, release the lock with \"force-unlock ID\"."
    )
}
