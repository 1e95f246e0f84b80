//! The progress of `init`.

use orogen_addr::Dialect;

/// Follows an `init`: its steps, and the downloads within them.
pub trait InitReporter: orogen_install::Reporter {
    /// `dialect` is the root's at that moment. It may change once the state has been read.
    fn step(&self, dialect: Dialect, step: InitStep<'_>);
}

/// See [`InitReporter::step`].
#[derive(Clone, Copy, Debug)]
pub enum InitStep<'a> {
    /// Its source, without credentials.
    CopyingModule(&'a str),
    InitializingBackend,
    /// A backend of this type is new here, or has new settings.
    BackendConfigured(&'a str),
    InstallingModules,
    UpgradingModules,
    InstallingProviders,
    LockFileCreated,
    LockFileUpdated,
}
