use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use orogen_value::Str;
use serde::{Deserialize, Serialize};

use crate::AddrError;

/// A semantic version. Parsing accepts a leading `v` and fills missing numbers with zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    /// Empty for a release.
    pub prerelease: Str,
    pub build: Str,
}

impl Version {
    pub fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self { major, minor, patch, ..Self::default() }
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    /// Compares as semantic versioning does, which ignores the build.
    pub fn precedence(&self, other: &Self) -> Ordering {
        self.numbers()
            .cmp(&other.numbers())
            .then(other.is_prerelease().cmp(&self.is_prerelease()))
            .then_with(|| self.identifiers().cmp(other.identifiers()))
    }

    pub(crate) fn numbers(&self) -> [u64; 3] {
        [self.major, self.minor, self.patch]
    }

    /// `Ok` sorts before `Err`, as numeric identifiers do before the others.
    fn identifiers(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
    }

    /// Also returns how many numbers were written.
    pub(crate) fn parse_partial(text: &str) -> Option<(Self, usize)> {
        let (rest, build) = split_suffix(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (core, prerelease) = split_suffix(rest, '-')?;
        let mut numbers = [0; 3];
        let mut written = 0;
        for part in core.split('.') {
            *numbers.get_mut(written)? = part.parse().ok()?;
            written += 1;
        }
        let [major, minor, patch] = numbers;
        Some((Self { major, minor, patch, prerelease: prerelease.into(), build: build.into() }, written))
    }
}

fn split_suffix(text: &str, separator: char) -> Option<(&str, &str)> {
    let is_identifier = |part: &str| !part.is_empty() && part.bytes().all(|b| b == b'-' || b.is_ascii_alphanumeric());
    match text.split_once(separator) {
        Some(parts) => parts.1.split('.').all(is_identifier).then_some(parts),
        None => Some((text, "")),
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.precedence(other).then_with(|| (&self.prerelease, &self.build).cmp(&(&other.prerelease, &other.build)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Version {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        Self::parse_partial(text)
            .map(|(version, _)| version)
            .ok_or_else(|| AddrError::new(format!("{text:?} is not a version number such as 1.2.3.")))
    }
}

impl TryFrom<String> for Version {
    type Error = AddrError;

    fn try_from(text: String) -> Result<Self, AddrError> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        if self.is_prerelease() {
            write!(f, "-{}", self.prerelease)?;
        }
        if !self.build.is_empty() {
            write!(f, "+{}", self.build)?;
        }
        Ok(())
    }
}
