//! What an installation tells its caller as it goes.

use std::fmt;

use orogen_addr::{ProviderSource, Version, VersionConstraints};

use crate::{Platform, Result};

/// Receives news from any thread.
pub trait Reporter: Sync {
    fn event(&self, event: Event);

    /// Called as a download starts. The result is told how many bytes have arrived so far, and is dropped at the end.
    fn transfer(&self, _name: &str, _size: Option<u64>) -> Box<dyn Fn(u64) + '_> {
        Box::new(|_| ())
    }

    /// Runs a program that may ask for a password on the terminal, where only one question can be open at a time.
    fn lend_terminal(&self, run: Box<dyn FnOnce() -> Result<()> + '_>) -> Result<()> {
        run()
    }
}

/// A step of an installation. It displays as the line that the peers print for that step.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Finding {
        source: ProviderSource,
        constraints: VersionConstraints,
    },
    ReusingVersion {
        source: ProviderSource,
    },
    AlreadyInstalled {
        source: ProviderSource,
        version: Version,
    },
    LinkedFromCache {
        source: ProviderSource,
        version: Version,
    },
    Installing {
        source: ProviderSource,
        version: Version,
    },
    Installed {
        source: ProviderSource,
        version: Version,
        trust: Trust,
    },
    /// A package was fetched and verified for the lock file or a mirror.
    Retrieved {
        source: ProviderSource,
        version: Version,
        platform: Platform,
        trust: Trust,
    },
    DownloadingModule {
        key: String,
        package: String,
        version: Option<Version>,
    },
    ModuleInstalled {
        key: String,
        dir: String,
    },
}

/// How a package is known to be the right one.
#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    Unauthenticated,
    Checksum,
    /// The registry gave checksums but knows no key for the provider.
    Unsigned,
    Signed {
        key_id: String,
        expired: bool,
    },
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Event::Finding { source, constraints } if constraints.is_empty() => {
                write!(f, "- Finding latest version of {}...", source.for_display())
            }
            Event::Finding { source, constraints } => {
                write!(f, "- Finding {} versions matching \"{constraints}\"...", source.for_display())
            }
            Event::ReusingVersion { source } => {
                write!(f, "- Reusing previous version of {} from the dependency lock file", source.for_display())
            }
            Event::AlreadyInstalled { source, version } => {
                write!(f, "- Using previously-installed {} v{version}", source.for_display())
            }
            Event::LinkedFromCache { source, version } => {
                write!(f, "- Using {} v{version} from the shared cache directory", source.for_display())
            }
            Event::Installing { source, version } => write!(f, "- Installing {} v{version}...", source.for_display()),
            Event::Installed { source, version, trust } => {
                write!(f, "- Installed {} v{version} ({trust})", source.for_display())
            }
            Event::Retrieved { source, version, platform, trust } => {
                write!(f, "- Retrieved {} {version} for {platform} ({trust})", source.for_display())
            }
            Event::DownloadingModule { key, package, version: Some(version) } => {
                write!(f, "Downloading {package} {version} for {key}...")
            }
            Event::DownloadingModule { key, package, version: None } => write!(f, "Downloading {package} for {key}..."),
            Event::ModuleInstalled { key, dir } => write!(f, "- {key} in {dir}"),
        }
    }
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Trust::Unauthenticated => f.write_str("unauthenticated"),
            Trust::Checksum => f.write_str("verified checksum"),
            Trust::Unsigned => f.write_str("verified checksum, not signed"),
            Trust::Signed { key_id, expired: false } => write!(f, "signed, key ID {key_id}"),
            Trust::Signed { key_id, expired: true } => write!(f, "signed, key ID {key_id}, expired"),
        }
    }
}
