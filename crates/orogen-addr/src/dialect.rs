use std::fmt;
use std::ops::RangeInclusive;

use crate::Version;

/// The tool whose conventions apply where OpenTofu and Terraform differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dialect {
    #[default]
    OpenTofu,
    Terraform,
}

impl Dialect {
    /// The host of a provider or module source that names none.
    pub fn default_registry(self) -> &'static str {
        match self {
            Self::OpenTofu => "registry.opentofu.org",
            Self::Terraform => "registry.terraform.io",
        }
    }

    /// The newest release that Orogen supports, which it gives as its version to wrappers and in what it stores.
    pub fn release(self) -> Version {
        match self {
            Self::OpenTofu => Version::new(1, 13, 0),
            Self::Terraform => Version::new(1, 17, 2),
        }
    }

    /// The minor versions of the 1.x releases whose configurations Orogen reads.
    pub fn supported_minors(self) -> RangeInclusive<u64> {
        let oldest = match self {
            Self::OpenTofu => 6,
            Self::Terraform => 0,
        };
        oldest..=self.release().minor
    }

    /// Every release that those may have had. The newest come first, since they meet nearly every requirement.
    pub fn supported_releases(self) -> impl Iterator<Item = Version> {
        // No series has had this many patch releases.
        const PATCHES: u64 = 30;
        self.supported_minors().rev().flat_map(|minor| (0..PATCHES).map(move |patch| Version::new(1, minor, patch)))
    }

    pub fn product_name(self) -> &'static str {
        match self {
            Self::OpenTofu => "OpenTofu",
            Self::Terraform => "Terraform",
        }
    }

    /// The dialect that this one is not.
    pub fn other(self) -> Self {
        match self {
            Self::OpenTofu => Self::Terraform,
            Self::Terraform => Self::OpenTofu,
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.product_name())
    }
}
